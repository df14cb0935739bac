"""What a person's box tells beyond gradients: where a cell lies, and whose colours it has.

Positions are fractions of the box: `across` for each column of cells and `down` for each row.
"""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.detectors.parts.hog import CELL

COLOURS = 16**3
LIGHTNESS = np.indices((16, 16, 16)).mean(0).ravel() / 10 - 0.7
"""Of each colour, about 0 on average."""

_ACROSS_KNOTS, _DOWN_KNOTS = np.linspace(0, 1, 5), np.linspace(0, 1, 7)
_SIDESTEPS = np.linspace(-4, 4, 5)  # cells
_RARE = 4  # pixels; a colour with fewer says little


def colour_numbers(pixels: np.ndarray) -> np.ndarray:
    """Each pixel's bin among COLOURS."""
    levels = (pixels >> 4).astype(np.uint16)
    return levels[..., 0] << 8 | levels[..., 1] << 4 | levels[..., 2]


def position(across: np.ndarray, down: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bases for piecewise-linear functions of position: (columns, 5) and (rows, 7)."""

    def tents(positions: np.ndarray, knots: np.ndarray) -> np.ndarray:
        return np.maximum(0, 1 - np.abs(positions[:, None] - knots) / knots[1])

    return tents(across, _ACROSS_KNOTS), tents(down, _DOWN_KNOTS)


def colour_contrasts(colours: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """(COLOURS, 3), each from −1 to 1: how much commoner a colour is in one region than another.

    The box's middle against its surroundings finds the person. Its top against its foot, and
    the low surroundings against the high, find what stands in front and so reaches lower.
    """
    down = down[:, None]
    middle = ((down > 0) & (down < 1)) * np.maximum(0, 1 - (2 * across - 1) ** 2)
    outside = middle == 0
    firsts = middle**2, ~outside & (down < 0.35), outside & (down > 0.3)
    seconds = (1 - middle) ** 3, outside | (down > 0.6), outside & (down < 0.2)
    regions = np.stack(firsts + seconds, -1, dtype=np.float32)
    regions /= regions.sum((0, 1)) * CELL**2 + 1
    histograms = np.zeros((COLOURS, regions.shape[-1]), np.float32)
    _add_histograms(colours, regions, histograms)
    first, second = np.split(histograms.T.copy(), 2)
    return ((first - second) / (first + second + _RARE / colours.size)).T


def edges_below(pixels: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """(columns, 8): upright edges under the box, where only a nearer thing can continue.

    Their strength at five steps to the side; its mean; its trend across the box; and that
    trend towards the column's own side.
    """
    strip = pixels[np.searchsorted(down, 1.02) * CELL :, :, 1].astype(np.float32)
    if not len(strip):
        return np.zeros((len(across), 8))
    edges = np.abs(np.diff(strip, append=strip[:, -1:])).reshape(len(strip), -1, CELL)
    strength = np.log1p(edges.mean((0, 2)) / 3) - 0.8
    columns = np.arange(len(across))
    bells = np.exp(-0.5 * (columns[:, None, None] + _SIDESTEPS[:, None] - columns) ** 2)
    side = np.clip(2 * across - 1, -1, 1)
    trend = 2 * np.mean(strength * side)
    overall = np.broadcast_to((strength.mean(), trend), (len(across), 2))
    return np.column_stack([bells @ strength / 2.5, overall, trend * side])


@lean_kernel
def _add_histograms(colours: np.ndarray, cell_weights: np.ndarray, histograms: np.ndarray) -> None:
    for y in range(colours.shape[0]):
        for x in range(colours.shape[1]):
            colour, weights = colours[y, x], cell_weights[y // CELL, x // CELL]
            for region in range(6):
                histograms[colour, region] += weights[region]
