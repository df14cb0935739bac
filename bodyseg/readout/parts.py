"""Each pixel's limb, and its side."""

import numpy as np

from bodyseg.grids import Shape, argmax, resample
from bodyseg.model.labels import LIMB_OF_PART, Limb

SIDE_BLUR = 3.0

IN_LIMB = (np.arange(1, len(Limb))[:, None] == LIMB_OF_PART[1:]).astype(np.float32)
"""(6, 14) whether each part belongs to each limb."""
CAN_WEAR = np.array(
    [  # none, hair, face, upper, arms, lower, legs, shoes
        [0, 1, 1, 0, 0, 0, 0, 0],  # head
        [0, 0, 0, 1, 0, 1, 0, 0],  # torso
        [0, 0, 0, 1, 1, 0, 0, 0],  # upper arm
        [0, 0, 0, 1, 1, 0, 0, 0],  # lower arm
        [0, 0, 0, 0, 0, 1, 1, 0],  # upper leg
        [0, 0, 0, 0, 0, 1, 1, 1],  # lower leg
    ],
    np.float32,
)
"""Whether a limb usually shows a class of clothing."""
_MEMBERS = [np.flatnonzero(row).astype(np.uint8) for row in IN_LIMB]


def with_sides(limbs: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """Each pixel's `Part`: of those in its `Limb`, the one that the (14, h, w) shares put there."""
    small: Shape = drawn.shape[1:]  # type: ignore[assignment]
    nearness = resample(drawn, small, SIDE_BLUR)
    # Far from every part of a limb, a wide blur still knows which is nearer.
    nearness += 1e-3 * resample(resample(drawn, (6, 6), 2.0), small)
    choices = np.array([1 + parts[argmax(nearness[parts])] for parts in _MEMBERS])
    rows, columns = ((2 * np.arange(n) + 1) * m // (2 * n) for n, m in zip(limbs.shape, small))  # noqa: B905
    cells = rows[:, None] * small[1] + columns
    return choices.take(cells + (limbs - 1) * np.intp(small[0] * small[1]))
