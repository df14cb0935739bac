"""From each pixel's scores to the costs of a graph cut."""

from typing import Any

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.cut import multilabel_cut
from bodyseg.cut.expansion import Expansions

# A cut may not give a pixel a label this far behind, which makes it quick. The second serves the
# weak links that go with a network's maps, and changes no measure on held-out train people.
RULED_OUT, SOON_RULED_OUT = 4.5, 2.5
LEAST_ODDS, SUREST = 0.2, 8.0


def log_odds_of(mask: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The log-odds of the person, held within bounds and on the side that the cut chose."""
    chance = probability.astype(np.float32).clip(1e-5, 1 - 1e-5)
    odds = np.log(chance / (1 - chance))
    return np.where(mask, odds.clip(LEAST_ODDS, SUREST), odds.clip(-SUREST, -LEAST_ODDS))


def doubtful_area(figure: np.ndarray) -> Any:
    """The index of the rectangle in which the person may be, or None."""
    possible = figure > -1
    rows, columns = (np.flatnonzero(possible.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return None
    return np.s_[..., max(rows[0] - 2, 0) : rows[-1] + 3, max(columns[0] - 2, 0) : columns[-1] + 3]


def best_two(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The uint8 indices of the highest of a few maps and of the next, and the gap between them."""
    best, second = np.zeros((2, *scores.shape[1:]), np.uint8)
    top, next_best = scores[0].copy(), scores[0] - np.float32(1e3)
    for number in range(1, len(scores)):
        wins = scores[number] > top
        np.maximum(second, (scores[number] > next_best) * np.uint8(number), out=second)
        second += (best - second) * wins
        np.maximum(best, wins * np.uint8(number), out=best)
        np.maximum(next_best, np.minimum(scores[number], top), out=next_best)
        np.maximum(top, scores[number], out=top)
    return best, second, top - next_best


def cut_classes(
    mask: np.ndarray,
    classes: np.ndarray,
    best: np.ndarray,
    links: np.ndarray,
    sharpness: float,
    ruled_out: float,
) -> np.ndarray:
    """Each pixel's row of `classes`: by a cut inside the mask, and outside it the best.

    Parameters
    ----------
    classes, best : (n, H, W) scores given the person, and the row of the highest.
    links : see `multilabel_cut`.
    sharpness : the scale of the classes' costs.
    ruled_out : a class this far behind the best is not tried.
    """
    costs = np.empty((len(classes) + 1, *mask.shape), np.float32)
    _fill_costs(np.array(mask), np.array(classes), float(sharpness), ruled_out, costs)
    labels = multilabel_cut(costs, links, (best + 1) * mask, cycles=1)
    return np.where(mask, labels - 1, best)


def cut_figure(figure: np.ndarray, links: np.ndarray, ruled_out: float = RULED_OUT) -> np.ndarray:
    """The cheapest mask, given each pixel's log-odds of the person."""
    costs = np.zeros((2, *figure.shape), np.float32)
    costs[0] = np.where(figure < ruled_out, figure, np.inf)
    # From all that may be the person, one expansion of the background is the exact answer.
    problem = Expansions(costs, links, figure > -ruled_out)
    problem.expand(0)
    return problem.labels > 0


@lean_kernel
def _fill_costs(
    mask: np.ndarray, classes: np.ndarray, sharpness: float, ruled_out: float, costs: np.ndarray
) -> None:
    """Label 0 is for all that is outside the mask. A class costs its shortfall from the best."""
    count, height, width = classes.shape
    never, gain = np.float32(np.inf), np.float32(sharpness)
    for y in range(height):
        inside, top = mask[y], costs[0, y]
        for x in range(width):
            top[x] = -never
        for label in range(count):
            for x in range(width):
                top[x] = max(top[x], classes[label, y, x])
        for label in range(count):
            for x in range(width):
                shortfall = top[x] - classes[label, y, x]
                possible = (shortfall < ruled_out) & inside[x]
                costs[label + 1, y, x] = gain * shortfall if possible else never
        for x in range(width):
            top[x] = never if inside[x] else 0
