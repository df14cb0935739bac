"""Putting joints where detectors' keypoint maps are high."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import LIMB_JOINTS
from bodyseg.model.scene import Stage
from bodyseg.model.skeleton import JOINT_OF_KEYPOINT, KEYPOINT_OF_JOINT, Joint
from bodyseg.randomness import choose, choose_weighted, uniform
from bodyseg.sampling.moves.context import carry_to

# Limbs are the hard part, so they come up more often than face points.
_ARM_JOINTS = np.arange(Joint.LEFT_ELBOW, Joint.RIGHT_WRIST + 1)
_JOINTS = np.concatenate([JOINT_OF_KEYPOINT, JOINT_OF_KEYPOINT[LIMB_JOINTS], _ARM_JOINTS])


@inner_kernel
def chance_of(cumulative: np.ndarray, index: int) -> float:
    return cumulative[index] - (cumulative[index - 1] if index else 0.0)


@inner_kernel
def draw_spot(
    spots: np.ndarray, stage: Stage, keypoint: int, stream: np.ndarray
) -> tuple[float, float]:
    """A point drawn from a keypoint's map."""
    _, height, width = spots.shape
    row = choose_weighted(stream, spots[keypoint, :, width - 1])
    before = spots[keypoint, row - 1, width - 1] if row else 0.0
    cumulative = spots[keypoint, row]
    target, column = before + uniform(stream) * (cumulative[width - 1] - before), 0
    for index in range(width - 1):  # counting vectorises, and so beats a search
        column += cumulative[index] <= target
    x, y = column + uniform(stream), row + uniform(stream)
    return x * stage.width / width, y * stage.height / height


@inner_kernel
def spot_density(spots: np.ndarray, stage: Stage, keypoint: int, x: float, y: float) -> float:
    """The density of `draw_spot` at a point."""
    _, height, width = spots.shape
    column, row = x / stage.width * width, y / stage.height * height
    if not (0 <= column < width and 0 <= row < height):
        return 0.0
    chance = chance_of(spots[keypoint].reshape(height * width), int(row) * width + int(column))
    return chance * height * width / (stage.width * stage.height)


@inner_kernel
def jump_to_maps(state: np.ndarray, spots: np.ndarray, stage: Stage, stream: np.ndarray) -> float:
    """Draw a joint from its map; for an elbow or knee, half the time the next joint too."""
    first = _JOINTS[choose(stream, len(_JOINTS))]
    pair = first - first % 2
    is_middle = pair in (Joint.LEFT_ELBOW.value, Joint.LEFT_KNEE.value)
    last = first + 2 if is_middle and uniform(stream) < 0.5 else first
    log_factor = 0.0
    for joint in range(first, last + 1, 2):
        keypoint = KEYPOINT_OF_JOINT[joint]
        old = spot_density(spots, stage, keypoint, state[2 * joint], state[2 * joint + 1])
        if old == 0:
            return -math.inf  # no draw could bring it back there
        x, y = draw_spot(spots, stage, keypoint, stream)
        log_factor += math.log(old / spot_density(spots, stage, keypoint, x, y))
        if joint - joint % 2 in (Joint.LEFT_WRIST.value, Joint.LEFT_ANKLE.value):
            carry_to(state, joint, x, y)
        else:
            state[2 * joint], state[2 * joint + 1] = x, y
    return log_factor
