"""Cutting the figure again in a finer picture, with the colours on both sides of it."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.cut import contrast_weights
from bodyseg.masks.local_gaussians import MOMENTS, add_moments, gaussians, spread
from bodyseg.readout.cutting import cut_figure, doubtful_area

# All were set on train people.
CELLS = 24  # of the colour models, along the picture's longer side
SURE_INSIDE, SURE_OUTSIDE = 2.0, -3.0  # the log-odds from which a pixel teaches its side's colours
NOISE = 2.5  # in levels of 255
PLAIN_SPREAD = 9.0  # a backdrop whose colours vary by this much counts as half plain
BUSY_WEIGHT, PLAIN_WEIGHT = 0.3, 1.0  # of the colours' log-ratio
MOST_AGAINST, MOST_FOR = 9.0, 5.0
SMOOTHNESS = 4.0


def cut_closely(pixels: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The mask of a picture, given the figure's log-odds from a coarser look.

    Before a plain backdrop, colour can overrule a confident first look. That opens the gap between
    an arm and the body, and brings back a thin limb.
    """
    mask, odds = np.zeros(odds.shape, bool), odds + colour_odds(pixels, odds)
    if inside := doubtful_area(odds):
        links = contrast_weights(pixels[..., :3].transpose(2, 0, 1)[inside], SMOOTHNESS)
        mask[inside] = cut_figure(odds[inside], links)
    return mask


def colour_odds(pixels: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """What each pixel's colour adds to its log-odds, by a local model of each side."""
    cell = max(max(odds.shape) // CELLS, 2)
    cells = (-(-odds.shape[0] // cell), -(-odds.shape[1] // cell))
    sides = (odds < SURE_OUTSIDE) + np.uint8(2) * (odds > SURE_INSIDE)
    moments = np.zeros((2, MOMENTS, *cells), np.float32)
    add_moments(pixels, sides, cell, 2, moments)
    added = np.zeros(odds.shape, np.float32)
    if not moments[:, 0].any(axis=(1, 2)).all():
        return added
    moments = spread(moments).reshape(2, MOMENTS, -1)
    models = np.empty((moments.shape[2], 2, 5, 3), np.float32)
    for side in range(2):
        means, covariances = gaussians(moments[side].astype(float))
        covariances += NOISE**2 * np.eye(3)
        models[:, side, 0], models[:, side, 1:4] = means, np.linalg.inv(covariances)
        models[:, side, 4, 0] = np.linalg.slogdet(covariances)[1] / 2
        plain = 1 / (1 + (np.trace(covariances, axis1=1, axis2=2) / (3 * PLAIN_SPREAD**2)) ** 2)
        models[:, side, 4, 1] = BUSY_WEIGHT + (PLAIN_WEIGHT - BUSY_WEIGHT) * plain
    _compare(pixels, odds, cell, models.reshape(*cells, 2, 5, 3), MOST_AGAINST, MOST_FOR, added)
    return added


@lean_kernel
def _compare(
    pixels: np.ndarray,
    odds: np.ndarray,
    cell: int,
    models: np.ndarray,
    most_against: float,
    most_for: float,
    added: np.ndarray,
) -> None:
    """The weighted log-ratio of two Student densities, whose tails forgive a third colour."""
    for y in range(odds.shape[0]):
        for x in range(odds.shape[1]):
            if odds[y, x] < -most_for - 2:
                continue
            pair, ratio = models[y // cell, int(x * (1 / cell) + 1e-6)], np.float32(1)
            for side in range(2):
                distance = np.float32(0)
                for i in range(3):
                    for j in range(3):
                        across = pixels[y, x, i] - pair[side, 0, i]
                        distance += across * pair[side, 1 + i, j] * (pixels[y, x, j] - pair[side, 0, j])
                ratio = (4 + distance) / ratio
            log_ratio = pair[0, 4, 0] - pair[1, 4, 0] - 3.5 * np.log(ratio)
            added[y, x] = pair[0, 4, 1] * min(max(log_ratio, -most_against), most_for)
