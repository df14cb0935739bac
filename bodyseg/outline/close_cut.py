"""Cutting the figure again in a finer picture, with the colours on both sides of it."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.cut import contrast_weights
from bodyseg.likelihood.colours import to_lab
from bodyseg.masks.local_gaussians import MOMENTS, add_moments, gaussians, spread
from bodyseg.readout.cutting import cut_figure, doubtful_area
from bodyseg.readout.pinning import Pins, follow_pins

# All were set on train people.
CELLS = 24  # of the colour models, along the picture's longer side
SURE_INSIDE, SURE_OUTSIDE = 2.0, -3.0  # the log-odds from which a pixel teaches its side's colours
NOISE = 2.5  # in levels of 255
PLAIN_SPREAD = 9.0  # a backdrop whose colours vary by this much counts as half plain
BUSY_WEIGHT, PLAIN_WEIGHT = 0.3, 1.0  # of the colours' log-ratio
MOST_AGAINST, MOST_FOR = 9.0, 6.0
SUSPECT = 0.7  # a sure pixel whose colour says this much for the other side may belong there
SMOOTHNESS = 4.0


def cut_closely(pixels: np.ndarray, odds: np.ndarray, pins: Pins | None, size: float) -> np.ndarray:
    """The mask of a picture, given the figure's log-odds from a coarser look.

    Before a plain backdrop, colour can overrule a confident first look. That opens the gap between
    an arm and the body, and brings back a thin limb. `size` is the box's longer side in pixels.
    """
    mask, odds = np.zeros(odds.shape, bool), odds + colour_odds(pixels, odds)
    if pins:
        follow_pins(pins, lambda: to_lab(pixels[..., :3]), size, odds)
        pins.fix_figure(odds)
    if inside := doubtful_area(odds):
        links = contrast_weights(pixels[..., :3].transpose(2, 0, 1)[inside], SMOOTHNESS)
        mask[inside] = cut_figure(odds[inside], links)
    return mask


def colour_odds(pixels: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """What each pixel's colour adds to its log-odds, by a local model of each side."""
    cell, added = max(max(odds.shape) // CELLS, 2), np.zeros(odds.shape, np.float32)
    outside, inside = odds < SURE_OUTSIDE, odds > SURE_INSIDE
    if not (outside[::2, ::2].any() and inside[::2, ::2].any()):
        return added
    for _ in range(2):
        sides = _model(pixels, outside, cell), _model(pixels, inside, cell)
        _compare(pixels, odds, cell, np.stack(sides, axis=2), MOST_AGAINST, MOST_FOR, added)
        if sides[0][..., 4, 1].mean() < (BUSY_WEIGHT + PLAIN_WEIGHT) / 2:
            break
        # A gap or a lost limb teaches its side the other's colour, so learn again without it.
        kept_out, kept_in = outside & (added < SUSPECT), inside & (added > -SUSPECT)
        shares = [
            np.mean(k[::2, ::2][s[::2, ::2]]) for k, s in ((kept_out, outside), (kept_in, inside))
        ]
        if not 0.5 < min(shares) < 0.998:
            break
        outside, inside = kept_out, kept_in
    return added


def _model(pixels: np.ndarray, known: np.ndarray, cell: int) -> np.ndarray:
    """(rows, columns, 5, 3): a mean, an inverse covariance, then a log width and a weight."""
    rows, columns = (-(-side // cell) for side in known.shape)
    moments = np.zeros((1, MOMENTS, rows, columns), np.float32)
    add_moments(pixels, 0, known[::2, ::2].astype(np.uint8), cell, 2, moments)
    means, covariances = gaussians(spread(moments).reshape(MOMENTS, -1).astype(float))
    covariances += NOISE**2 * np.eye(3)
    plain = 1 / (1 + (np.trace(covariances, axis1=1, axis2=2) / (3 * PLAIN_SPREAD**2)) ** 2)
    model = np.zeros((rows * columns, 5, 3), np.float32)
    model[:, 0], model[:, 1:4] = means, np.linalg.inv(covariances)
    model[:, 4, 0] = np.linalg.slogdet(covariances)[1] / 2
    model[:, 4, 1] = BUSY_WEIGHT + (PLAIN_WEIGHT - BUSY_WEIGHT) * plain
    return model.reshape(rows, columns, 5, 3)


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
                        distance += (
                            across * pair[side, 1 + i, j] * (pixels[y, x, j] - pair[side, 0, j])
                        )
                ratio = (4 + distance) / ratio
            log_ratio = pair[0, 4, 0] - pair[1, 4, 0] - 3.5 * np.log(ratio)
            added[y, x] = pair[0, 4, 1] * min(max(log_ratio, -most_against), most_for)
