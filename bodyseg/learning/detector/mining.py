"""Finding the constraints that an example violates most."""

import numpy as np

from bodyseg.detectors.parts.features import STATURE, CellGrid
from bodyseg.detectors.parts.layout import PARTS
from bodyseg.detectors.parts.scoring import PartScorer
from bodyseg.learning.detector.examples import SHOWN, Example, Truth

# The margin owed for each part that is wrong in each way.
_MISPLACED = 0.1
_FALSELY_HIDDEN = 0.03
_FALSELY_SHOWN = 0.1  # dearer, as hidden parts are rare and a tree would rather count one leg twice
_WRONG_PATTERN = 0.02
_MISPLACED_HIDDEN = 0.06
_MISS = (0.04 * STATURE, 0.12 * STATURE)  # cells off at which "misplaced" begins, and is complete
_STEPS = np.mgrid[-1:2, -1:2].reshape(2, -1).T
_HIDDEN_REACH = 1.0  # cells that a hidden part may move from its label
_EVERY_PART = np.arange(len(PARTS))


def nearby_states(truth: Truth, grid: CellGrid, mixtures: np.ndarray) -> np.ndarray:
    """(parts, 9, 3): each part in its own mixture, on the cells near its labelled centre.

    A shown part keeps to the four nearest cells. A hidden one may go further, since what it
    sees is the occluder.
    """
    reach = np.where(truth.states == SHOWN, 0.5, _HIDDEN_REACH)[:, None, None]
    cells = np.clip(
        np.rint(truth.centres[:, None] + reach * _STEPS), 0, np.subtract(grid.shape[::-1], 1)
    )
    return np.dstack([np.repeat(mixtures[:, None], len(_STEPS), 1), cells]).astype(np.int16)


def hardest_negative(scorer: PartScorer, grid: CellGrid) -> np.ndarray:
    """The best placement on a background."""
    return scorer.parse(scorer.responses(grid), grid.shape).best()[1]


def worst_mislabelling(
    scorer: PartScorer, example: Example, right: np.ndarray
) -> tuple[int, np.ndarray, float]:
    """The grid, placement and loss for which score + loss is highest on a person."""
    truth, mixtures = example.truth, scorer.mixtures
    assert truth is not None
    true_grid = example.grids[truth.level]
    centres = true_grid.to_pixels(truth.centres)
    weight = truth.placed * np.where(truth.states == SHOWN, _MISPLACED, _MISPLACED_HIDDEN)
    # Every loss is a function of one filter and one cell, so it is added to the responses.
    hidden = np.arange(mixtures.shapes) >= mixtures.poses
    by_shape = np.where(
        right[:, :1] < mixtures.visible, _FALSELY_HIDDEN * hidden, _FALSELY_SHOWN * ~hidden
    )
    by_pattern = _WRONG_PATTERN * (
        np.arange(mixtures.patterns + 1) != mixtures.pattern_of[right[:, :1]]
    )
    by_filter = np.hstack([by_shape, by_pattern]).astype(np.float32)
    found = []
    for level, grid in enumerate(example.grids):
        by_cell = (weight[:, None] * _missed(grid, centres, true_grid.cell.mean())).astype(
            np.float32
        )
        responses = scorer.responses(grid)
        responses += by_filter[..., None]
        responses[:, mixtures.shapes :] += by_cell[:, None]
        total, placement = scorer.parse(responses, grid.shape).best()
        mixture, x, y = placement.T
        loss = (
            by_cell[_EVERY_PART, y * grid.shape[1] + x]
            + by_shape[_EVERY_PART, mixtures.shape_of[mixture]]
            + by_pattern[_EVERY_PART, mixtures.pattern_of[mixture]]
        )
        found.append((total, level, placement, float(loss.sum())))
    return max(found, key=lambda one: one[0])[1:]


def _missed(grid: CellGrid, centres: np.ndarray, cell_size: float) -> np.ndarray:
    """(parts, cells): from 0 near each part's true centre to 1 far from it."""
    x, y = grid.to_cells(centres).T[..., None]
    rows, columns = grid.shape
    squares = ((np.arange(rows) - y) ** 2)[:, :, None] + ((np.arange(columns) - x) ** 2)[:, None]
    cells_off = np.sqrt(squares.reshape(len(centres), -1)) * (grid.cell.mean() / cell_size)
    return np.clip((cells_off - _MISS[0]) / (_MISS[1] - _MISS[0]), 0, 1)
