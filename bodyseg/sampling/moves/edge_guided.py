"""Aiming limbs along parallel edges."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Stage
from bodyseg.model.skeleton import PARENT, Joint
from bodyseg.randomness import choose_weighted, uniform
from bodyseg.sampling.moves.context import carry_to

DIRECTIONS = 32
FLOOR = 0.001
_SINES = np.sin(2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_COSINES = np.cos(2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
ENDS = np.array(
    [Joint[f"{s}_{j}"] for j in ("KNEE", "ANKLE", "ELBOW", "WRIST") for s in ("LEFT", "RIGHT")]
)


@inner_kernel
def _aim_part(
    state: np.ndarray,
    joint: int,
    drawing: bool,
    lines: np.ndarray,
    stage: Stage,
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """The log-chance of the direction of the part that ends at `joint`, drawn anew if `drawing`.

    A direction is as likely as the detector's response at the part's midpoint. Lengths stay.
    """
    x, y = state[2 * PARENT[joint]], state[2 * PARENT[joint] + 1]
    dx, dy = state[2 * joint] - x, state[2 * joint + 1] - y
    length, maps = math.sqrt(dx * dx + dy * dy), lines[int(joint >= Joint.LEFT_HIP.value)]
    orientations, height, width = maps.shape
    weights, cumulative, total = work[0], work[1, :DIRECTIONS], 0.0
    # Limbs mostly hang; favouring that wastes fewer tries.
    for way in range(DIRECTIONS):
        column = (x + 0.5 * length * _SINES[way]) / stage.width * width
        row = (y - 0.5 * length * _COSINES[way]) / stage.height * height
        weights[way] = FLOOR
        if 0 <= column < width and 0 <= row < height:
            orientation = (way * 2 * orientations + DIRECTIONS // 2) // DIRECTIONS % orientations
            weights[way] += maps[orientation, int(row), int(column)]
        weights[way] *= 1.4 - _COSINES[way]
        cumulative[way] = total = total + weights[way]
    way = int(math.atan2(dx, -dy) / (2 * math.pi) * DIRECTIONS + DIRECTIONS + 0.5) % DIRECTIONS
    if drawing:
        way = choose_weighted(stream, cumulative)
        angle = (way + uniform(stream) - 0.5) * 2 * math.pi / DIRECTIONS
        carry_to(state, joint, x + length * math.sin(angle), y - length * math.cos(angle))
    return math.log(weights[way] / total)


@inner_kernel
def aim_limb(
    state: np.ndarray,
    joint: int,
    lines: np.ndarray,
    stage: Stage,
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """Aim one part or, half the time for an upper arm or leg, the part below it as well."""
    is_upper = joint - joint % 2 in (Joint.LEFT_ELBOW.value, Joint.LEFT_KNEE.value)
    last = joint + 2 if is_upper and uniform(stream) < 0.5 else joint
    log_factor = 0.0
    for drawing in range(2):  # the old directions' chances, then the new ones as they are drawn
        for end in range(joint, last + 1, 2):
            log_chance = _aim_part(state, end, drawing == 1, lines, stage, work, stream)
            log_factor += -log_chance if drawing else log_chance
    return log_factor
