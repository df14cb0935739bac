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
def _cell_probability(cumulative: np.ndarray, cell: int) -> float:
    return cumulative[cell] - (cumulative[cell - 1] if cell else 0.0)


@inner_kernel
def jump_to_maps(state: np.ndarray, spots: np.ndarray, stage: Stage, stream: np.ndarray) -> float:
    """Draw a joint from its map; for an elbow or knee, half the time the next joint too."""
    first = _JOINTS[choose(stream, len(_JOINTS))]
    pair = first - first % 2
    is_middle = pair in (Joint.LEFT_ELBOW.value, Joint.LEFT_KNEE.value)
    last = first + 2 if is_middle and uniform(stream) < 0.5 else first
    _, height, width = spots.shape
    log_factor = 0.0
    for joint in range(first, last + 1, 2):
        cumulative = spots[KEYPOINT_OF_JOINT[joint]].reshape(height * width)
        x, y = state[2 * joint] / stage.width, state[2 * joint + 1] / stage.height
        if not (0 <= x < 1 and 0 <= y < 1):
            return -math.inf  # no draw could bring it back there
        old, new = int(y * height) * width + int(x * width), choose_weighted(stream, cumulative)
        log_factor += math.log(
            _cell_probability(cumulative, old) / _cell_probability(cumulative, new)
        )
        x = (new % width + uniform(stream)) * stage.width / width
        y = (new // width + uniform(stream)) * stage.height / height
        if joint - joint % 2 in (Joint.LEFT_WRIST.value, Joint.LEFT_ANKLE.value):
            carry_to(state, joint, x, y)
        else:
            state[2 * joint], state[2 * joint + 1] = x, y
    return log_factor
