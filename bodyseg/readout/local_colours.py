"""Colour histograms of this person and of their surroundings, under a soft labelling."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import resample
from bodyseg.likelihood.canvas import BODY_REGIONS, REGION_OF_CLOTHING
from bodyseg.likelihood.colours import PALETTE_SIZE

CELLS = 10  # local histograms along the box's longer side
LOCAL_BLUR = 1.8
SMOOTHING = 0.05  # the share of each histogram that is the picture's own


def colour_evidence(
    colours: np.ndarray, figure: np.ndarray, classes: np.ndarray, cell: float
) -> tuple[np.ndarray, np.ndarray]:
    """What each pixel's colour says, given beliefs about all the pixels.

    Parameters
    ----------
    colours : (H, W) palette indices.
    figure, classes : (h, w) and (7, h, w) probabilities of the person, and of each class if so,
        at half the resolution, rounded up.
    cell : the side of a local histogram's cell, in pixels.

    Returns
    -------
    by_class : (7, colours) each colour's log-probability in each class.
    ratios : (2, H, W) each pixel's log-ratio of person to nearby surroundings, with the
        person's colours taken by class and taken nearby.
    """
    height, width = colours.shape
    cells = (max(round(height / cell), 2), max(round(width / cell), 2))
    regions = np.zeros((BODY_REGIONS, PALETTE_SIZE), np.float32)
    local = np.zeros((2, PALETTE_SIZE, *cells), np.float32)
    _count(colours, figure, classes, regions, local)
    overall = local.sum(axis=(0, 2, 3)) + 1
    overall /= overall.sum()
    regions += overall
    by_class = _smoothed(regions.T, overall[:, None]).T[REGION_OF_CLOTHING[1:]].copy()
    local = resample(local, cells, LOCAL_BLUR) + 0.25 * overall[:, None, None]
    local = _smoothed(local.transpose(1, 2, 3, 0), overall[:, None, None, None]).copy()
    ratios = np.empty((2, height, width), np.float32)
    _ratios(colours, classes, by_class, local, ratios)
    return np.log(by_class), np.log(ratios, out=ratios)


def _smoothed(counts: np.ndarray, overall: np.ndarray) -> np.ndarray:
    return (1 - SMOOTHING) * counts / counts.sum(axis=0) + SMOOTHING * overall


@lean_kernel
def _count(
    colours: np.ndarray,
    figure: np.ndarray,
    classes: np.ndarray,
    regions: np.ndarray,
    local: np.ndarray,
) -> None:
    height, width = figure.shape
    rows, columns = local.shape[2:]
    for y in range(height):
        for x in range(width):
            # Doubtful pixels count for little, or each side would learn the other's colours.
            inside, outside = figure[y, x] ** 3, (1 - figure[y, x]) ** 3
            colour, row, column = (
                colours[2 * y, 2 * x],
                y * rows // height,
                int(x * (columns / width)),
            )
            local[0, colour, row, column] += outside
            if inside > 0.01:
                local[1, colour, row, column] += inside
                for label in range(len(classes)):
                    share = classes[label, y, x]
                    regions[REGION_OF_CLOTHING[label + 1], colour] += inside * share * share


@lean_kernel
def _ratios(
    colours: np.ndarray,
    classes: np.ndarray,
    by_class: np.ndarray,
    local: np.ndarray,
    out: np.ndarray,
) -> None:
    height, width = colours.shape
    rows, columns = local.shape[1:3]
    for y in range(height):
        down = min(max((y + 0.5) * rows / height - 0.5, 0.0), rows - 1.001)
        row = np.uint64(down)
        down = np.float32(down - row)
        for x in range(width):
            across = min(max((x + 0.5) * (columns / width) - 0.5, 0.0), columns - 1.001)
            column, colour = np.uint64(across), colours[y, x]
            across = np.float32(across - column)
            for side in range(2):
                top, bottom = (
                    local[colour, row, column:, side],
                    local[colour, row + np.uint64(1), column:, side],
                )
                upper = top[0] + across * (top[1] - top[0])
                lower = bottom[0] + across * (bottom[1] - bottom[0])
                out[side, y, x] = upper + down * (lower - upper)
            mixed = np.float32(0)
            for label in range(len(classes)):
                mixed += classes[label, y >> 1, x >> 1] * by_class[label, colour]
            surroundings = out[0, y, x]
            out[0, y, x], out[1, y, x] = mixed / surroundings, out[1, y, x] / surroundings
