"""Borrowing a limb from a pool of poses: a detector's best, or the previous level's draws."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field
from bodyseg.model.skeleton import Joint
from bodyseg.randomness import choose, normal, uniform
from bodyseg.sampling.moves.context import carry_to

SPREADS = (
    0.015,
    0.04,
    0.15,
)  # shares of the scale; the widest is the floor that lets a limb return


@inner_kernel
def _log_density(state: np.ndarray, first: int, last: int, pool: np.ndarray) -> float:
    scale, joints, density = math.exp(state[Field.LOG_SCALE.value]), 1 + (last > first), 1e-300
    for pose in range(len(pool)):
        distance = 0.0
        for joint in range(first, last + 1, 2):
            for index in range(2 * joint, 2 * joint + 2):
                distance += ((state[index] - pool[pose, index]) / scale) ** 2
        for spread in SPREADS:
            density += math.exp(-0.5 * distance / spread**2) / spread ** (2 * joints)
    return math.log(density)


@inner_kernel
def borrow(state: np.ndarray, joint: int, pool: np.ndarray, stream: np.ndarray) -> float:
    """Carry a joint near to where one pose has it and, for an elbow or knee, often the next."""
    is_middle = joint - joint % 2 in (Joint.LEFT_ELBOW.value, Joint.LEFT_KNEE.value)
    last = joint + 2 if is_middle and uniform(stream) < 0.7 else joint
    log_factor = _log_density(state, joint, last, pool)
    pose = pool[choose(stream, len(pool))]
    spread = SPREADS[choose(stream, len(SPREADS))] * math.exp(state[Field.LOG_SCALE.value])
    for moved in range(joint, last + 1, 2):
        x = pose[2 * moved] + spread * normal(stream)
        carry_to(state, moved, x, pose[2 * moved + 1] + spread * normal(stream))
    return log_factor - _log_density(state, joint, last, pool)
