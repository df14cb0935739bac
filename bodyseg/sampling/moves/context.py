"""What a move may use.

Every move edits `state`, which starts as a copy of the chain's, and returns its log Hastings
factor: log q(old | new) − log q(new | old), with any Jacobian. Minus infinity rejects.
"""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.likelihood.marks import Marks
from bodyseg.model.skeleton import IN_SUBTREE, JOINTS
from bodyseg.model.split import Split


class Guides(NamedTuple):
    """What the picture and the earlier levels suggest. Guides steer proposals, never the target."""

    level: int
    joints: np.ndarray  # those that move at this level; repeats come up more often
    lines: np.ndarray  # (2, orientations, h, w) parallel edges, for arms and for legs
    spots: np.ndarray  # (19, h, w) running sum over each keypoint's cells, ending at 1
    poses: np.ndarray  # (n, 50) points of the detectors' best poses
    previous: np.ndarray  # (n, 50) points drawn at the previous level
    split: Split
    marks: Marks
    components: np.ndarray  # running sum of the chances of trying each viewpoint and component


@inner_kernel
def shift_subtree(state: np.ndarray, joint: int, dx: float, dy: float) -> None:
    for other in range(joint, JOINTS):
        if IN_SUBTREE[joint, other]:
            state[2 * other] += dx
            state[2 * other + 1] += dy


@inner_kernel
def carry_to(state: np.ndarray, joint: int, x: float, y: float) -> None:
    """Put a joint at a point, taking along all that hangs from it."""
    shift_subtree(state, joint, x - state[2 * joint], y - state[2 * joint + 1])
