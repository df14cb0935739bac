"""A closer look at a large person: the network again, on overlapping parts of them."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from bodyseg.detectors.evidence import Evidence
from bodyseg.grids import resample
from bodyseg.hints import Hints
from bodyseg.masks.regions import Rectangle, Region
from bodyseg.model.labels import Box
from bodyseg.readout.cutting import SUREST

Examiner = Callable[[np.ndarray, Box, Hints], Evidence]
"""Takes an RGB picture, with a person's box and the hints in its pixels."""

# All were set on held-out train people.
SHARE = 0.6  # of the person's longer side that each part spans
SURROUNDINGS = 0.04  # of that side, shown around the person
FEATHER = 0.15  # of a part's side: so near a cut, its word fades, since it lacks context there
TRUST = 0.6  # in the closer look, beside the first


def look_closer(
    examine: Examiner, pixels: np.ndarray, odds: np.ndarray, hints: Hints
) -> np.ndarray:
    """The figure's log-odds in a picture, moved towards what each part of it shows."""
    moved, weights = np.zeros((2, *odds.shape), np.float32)
    for (x0, y0, x1, y1), weight in _parts(odds > 0):
        area = np.s_[y0:y1, x0:x1]
        box = Region.from_mask(odds[area] > 0).bounds
        if min(box[2] - box[0], box[3] - box[1]) < 2:
            continue
        seen = examine(pixels[area][..., :3].copy(), box, hints.mapped(lambda xy: xy - (x0, y0)))  # noqa: B023
        closer = np.max(
            [resample(m, weight.shape) for m in (seen.figure, seen.bag) if m is not None], axis=0
        )
        moved[area] += weight * (closer.clip(-SUREST, SUREST) - odds[area])
        weights[area] += weight
    return odds + TRUST * moved / np.maximum(weights, 1)


def _parts(mask: np.ndarray) -> Iterator[tuple[Rectangle, np.ndarray]]:
    """Two or four rectangles that cover the person, each with the weights of its pixels."""
    x0, y0, x1, y1 = Region.from_mask(mask).bounds
    size = max(x1 - x0, y1 - y0)
    across, down = _spans(x0, x1, size, mask.shape[1]), _spans(y0, y1, size, mask.shape[0])
    for (left, right, wide), (top, bottom, tall) in itertools.product(across, down):
        yield (left, top, right, bottom), np.outer(tall, wide)


def _spans(start: int, stop: int, size: int, end: int) -> list[tuple[int, int, np.ndarray]]:
    around = round(SURROUNDINGS * size)
    first, last = max(start - around, 0), min(stop + around, end)
    length = round(SHARE * size) + around
    if last - first < 1.25 * length:
        return [(first, last, np.ones(last - first, np.float32))]
    rising = np.minimum(np.arange(length, dtype=np.float32) / (FEATHER * length), 1)
    return [(first, first + length, rising[::-1]), (last - length, last, rising)]
