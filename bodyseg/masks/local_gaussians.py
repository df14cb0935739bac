"""The mean and covariance of the colours around each place, from the pixels that are known."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import resample

MOMENTS = 10
"""The count, three sums of colours, and six sums of their products."""
_FIRST, _SECOND = np.triu_indices(3)
_PRODUCT_AT = np.array([[4, 5, 6], [5, 7, 8], [6, 8, 9]])
_FARTHER = 0.03  # the weight of each coarser level, beside the one before it


@lean_kernel
def add_moments(
    picture: np.ndarray, left: int, sides: np.ndarray, cell: int, step: int, moments: np.ndarray
) -> None:
    """Add every `step`th pixel from column `left` on to its cell of (sides, MOMENTS, h, w).

    For each such pixel, `sides` is 0 to leave it out, and otherwise 1 more than its side.
    """
    for v in range(sides.shape[0]):
        for u in range(sides.shape[1]):
            if sides[v, u]:
                sums = moments[sides[v, u] - 1, :, v * step // cell, u * step // cell]
                colour = picture[v * step, left + u * step]
                sums[0] += 1
                for channel in range(3):
                    sums[1 + channel] += colour[channel] - np.float32(128)
                for pair in range(6):
                    first = colour[_FIRST[pair]] - np.float32(128)
                    sums[4 + pair] += first * (colour[_SECOND[pair]] - np.float32(128))


def spread(moments: np.ndarray) -> np.ndarray:
    """Blur the moments, and fill the cells that have none from ever wider surroundings."""
    rows, columns = shape = moments.shape[-2:]
    near = resample(moments, shape, 2.0)
    if max(shape) <= 2:
        return near
    return near + _FARTHER * resample(
        spread(resample(moments, (-(-rows // 2), -(-columns // 2)))), shape
    )


def gaussians(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 3) means and (n, 3, 3) covariances of (MOMENTS, n) moments."""
    averages = (moments / (moments[0] + 1e-20)).T
    means = averages[:, 1:4]
    return means + 128, averages[:, _PRODUCT_AT] - means[:, :, None] * means[:, None]
