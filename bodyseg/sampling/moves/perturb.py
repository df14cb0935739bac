"""Local perturbations of position, angle, length and width."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field
from bodyseg.model.skeleton import IN_SUBTREE, JOINTS, MIRRORED_JOINT, PARENT, PARTS, Joint
from bodyseg.randomness import choose, normal, uniform
from bodyseg.sampling.moves.context import shift_subtree


@inner_kernel
def nudge_joint(state: np.ndarray, joint: int, step: float, stream: np.ndarray) -> float:
    """Move one joint, changing the parts on both sides of it. Hands, feet and face ride along."""
    step *= math.exp(state[Field.LOG_SCALE.value])
    dx, dy = step * normal(stream), step * normal(stream)
    is_wrist = Joint.LEFT_WRIST.value <= joint <= Joint.RIGHT_WRIST.value
    if is_wrist or joint >= Joint.LEFT_ANKLE.value:
        shift_subtree(state, joint, dx, dy)
    else:
        state[2 * joint] += dx
        state[2 * joint + 1] += dy
    return 0.0


@inner_kernel
def shift(state: np.ndarray, joint: int, step: float, stream: np.ndarray) -> float:
    """Change one part's length and angle, carrying its subtree."""
    step *= math.exp(state[Field.LOG_SCALE.value])
    shift_subtree(state, joint, step * normal(stream), step * normal(stream))
    return 0.0


@inner_kernel
def swing(state: np.ndarray, joint: int, step: float, stream: np.ndarray) -> float:
    """Turn a part and its subtree about the part's near end."""
    is_limb = PARENT[joint] > Joint.CHEST.value
    angle = step * normal(stream) * (1.0 if is_limb else 0.3)
    cos, sin = math.cos(angle), math.sin(angle)
    x, y = state[2 * PARENT[joint]], state[2 * PARENT[joint] + 1]
    for other in range(joint, JOINTS):
        if IN_SUBTREE[joint, other]:
            dx, dy = state[2 * other] - x, state[2 * other + 1] - y
            state[2 * other], state[2 * other + 1] = (
                x + cos * dx - sin * dy,
                y + sin * dx + cos * dy,
            )
    return 0.0


@inner_kernel
def widen(state: np.ndarray, joint: int, step: float, stream: np.ndarray) -> float:
    """Change a part's width, alone or with its twin's."""
    if not 1 <= joint <= PARTS:
        joint = 1 + choose(stream, 3)  # torso, neck or head, whose widths matter most
    change = step * normal(stream)
    state[Field.LOG_RADII.value + joint - 1] += change
    if MIRRORED_JOINT[joint] != joint and uniform(stream) < 0.5:
        state[Field.LOG_RADII.value + MIRRORED_JOINT[joint] - 1] += change
    return 0.0


@inner_kernel
def zoom(state: np.ndarray, joint: int, step: float, stream: np.ndarray) -> float:
    """Grow or shrink the body about one of its joints; or change only its nominal scale."""
    change = step * normal(stream)
    state[Field.LOG_SCALE.value] += change
    if uniform(stream) < 0.5:
        return 0.0
    factor, x, y = math.exp(change), state[2 * joint], state[2 * joint + 1]
    for other in range(JOINTS):
        state[2 * other] = x + factor * (state[2 * other] - x)
        state[2 * other + 1] = y + factor * (state[2 * other + 1] - y)
    for part in range(PARTS):
        state[Field.LOG_RADII.value + part] += change
    return 2 * (JOINTS - 1) * change
