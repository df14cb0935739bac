"""Pixel hints in a window's picture: the cells that they fix, and how far their word carries."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import Shape, resample
from bodyseg.hints import ANY_CLOTHING, Hints
from bodyseg.model.labels import Clothing

FIXED = 30.0  # log-odds that no sum of links can overturn
MARGIN = 4.0  # the log-odds for a hint's label beside the hint
REACH = 0.12  # of the box's longer side: over this distance a hint's word falls to 1/e
CONTRAST = 50.0  # and so it does over this much change of Lab colour along the way
GRAIN = 1.5  # steps of colour below this are noise


class Pins(NamedTuple):
    """Hinted cells, each with its `Clothing` or `ANY_CLOTHING`."""

    y: np.ndarray
    x: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, hints: Hints, shape: Shape) -> "Pins":
        """From hints in the picture's pixels. A cell that holds several obeys one of them."""
        pixels, labels = hints.pixels
        inside = ((pixels >= 0) & (pixels < shape[::-1])).all(axis=1)
        (x, y), labels = pixels[inside].T, labels[inside]
        by_strength = np.argsort(labels % ANY_CLOTHING == 0, kind="stable")
        _, first = np.unique((y * shape[1] + x)[by_strength], return_index=True)
        return cls(*(each[by_strength[first]] for each in (y, x, labels)))

    def where(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.y[chosen], self.x[chosen]

    def fix_figure(self, figure: np.ndarray) -> None:
        figure[self.y, self.x] = np.where(self.labels == Clothing.BACKGROUND, -FIXED, FIXED)

    def fix_classes(self, scores: np.ndarray, can_be: np.ndarray) -> None:
        """`can_be` says, for each row of scores, which of the hints' labels allow it."""
        scores[:, self.y, self.x] -= 1e3 * ~can_be[:, self.labels]


def follow_pins(
    pins: Pins,
    lab: Callable[[], np.ndarray],
    size: float,
    figure: np.ndarray | None = None,
    classes: np.ndarray | None = None,
) -> None:
    """Add to the scores what each hint says about the pixels that are joined to it in colour.

    A hint adds as much as its own pixel lacked, so one that a detector has taken in changes little.
    `lab` gives the picture's colours, and is called only if some pixel lacked something.
    """
    on = pins.labels != Clothing.BACKGROUND
    wanted = []
    if figure is not None:
        odds = figure[pins.y, pins.x]
        wanted += [(figure, 1, on, odds), (figure, -1, ~on, -odds)]
    if classes is not None:
        scores = classes[:, pins.y, pins.x]
        for label in np.unique(pins.labels[on & (pins.labels != ANY_CLOTHING)]):
            lead = scores[label - 1] - np.delete(scores, label - 1, 0).max(axis=0)
            wanted.append((classes[label - 1], 1, pins.labels == label, lead))
    fading = functools.cache(lambda: _fading(lab(), size))
    for target, sign, chosen, lead in wanted:
        word = np.zeros(target.shape, np.float32)
        word[pins.where(chosen)] = (MARGIN - lead[chosen]).clip(0, 20)
        if word.any():
            _carry(word, fading())
            target += sign * word


def _fading(lab: np.ndarray, size: float) -> np.ndarray:
    """(4, H, W) the share of a word that passes to a pixel from three above it and its left."""
    height, width = lab.shape[1:]
    lab = resample(lab, (height, width), 2.0)  # so that a cloth's weave is no barrier
    padded = np.pad(lab, ((0, 0), (1, 1), (1, 1)), mode="edge")
    costs = []
    for dy, dx in ((-1, -1), (-1, 0), (-1, 1), (0, -1)):
        other = padded[:, 1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
        contrast = np.maximum(np.sqrt(np.square(lab - other).sum(axis=0)) - GRAIN, 0)
        costs.append(np.hypot(dy, dx) / (REACH * size) + contrast / CONTRAST)
    return np.exp(-np.array(costs, np.float32))


@lean_kernel
def _carry(word: np.ndarray, fading: np.ndarray) -> None:
    """The strongest word to reach each pixel by any path, in sweeps down and up."""
    height, width = word.shape
    for sweep in range(4):
        for row in range(height):
            y = height - 1 - row if sweep & 1 else row
            for column in range(width):
                x = width - 1 - column if sweep & 1 else column
                for way in range(4):
                    v, u = (y, x - 1) if way == 3 else (y - 1, x + way - 1)
                    if v >= 0 and 0 <= u < width:
                        word[y, x] = max(word[y, x], word[v, u] * fading[way, y, x])
                        word[v, u] = max(word[v, u], word[y, x] * fading[way, y, x])
