"""The score of a placement: templates, springs and biases (Ghiasi et al. 2014, equation 1)."""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.detectors.parts.features import TEMPLATE, UNIT, CellGrid
from bodyseg.detectors.parts.inference import IMPOSSIBLE, Edges, Parse, Tree, padded_size
from bodyseg.detectors.parts.layout import PARENT, Mixtures

REACH = 9
"""The longest offset, in cells along an axis, between a part and its parent."""


class Links(NamedTuple):
    """What the training examples allow between each part and its parent, the parent first."""

    seen: np.ndarray  # (parts, mixtures, mixtures) bool
    rest: np.ndarray  # (parts, shapes, shapes, 2) mean offset of the part, x and y
    limits: np.ndarray  # (parts, shapes, shapes, 2, 2) least and greatest offset on each axis


class PartWeights(NamedTuple):
    """What the SVM learns. A mixture's template is its shape's filter plus its pattern's."""

    filters: np.ndarray  # (parts, filters, TEMPLATE)
    springs: np.ndarray  # (parts, shapes, shapes, 5) for 1, dx, dx², dy, dy² from rest
    pattern_bias: np.ndarray  # (parts, patterns + 1, patterns + 1)
    pair_bias: np.ndarray  # (parts, mixtures, mixtures)
    offset: np.ndarray  # (1,)


class PartScorer:
    """Weights laid out for inference."""

    def __init__(self, mixtures: Mixtures, links: Links, weights: PartWeights) -> None:
        self.mixtures, self.links, self.weights = mixtures, links, weights
        self._filters = weights.filters.reshape(-1, TEMPLATE) / np.float32(UNIT)
        self._filter_pairs = np.stack([mixtures.shape_of, mixtures.shapes + mixtures.pattern_of], 1)
        self.tree = Tree(PARENT, mixtures.shape_of, Edges(self._bias(), self._springs()))

    def responses(self, grid: CellGrid) -> np.ndarray:
        """(parts, filters, cells): every filter at every cell, in one matrix product."""
        responses = (self._filters @ grid.patches().T).reshape(*self.weights.filters.shape[:2], -1)
        responses[0, : self.mixtures.shapes] += self.weights.offset
        return responses

    def parse(self, responses: np.ndarray, shape: tuple[int, int]) -> Parse:
        scores = np.empty((len(PARENT), self.mixtures.count, padded_size(shape)), np.float32)
        _mix(responses, self._filter_pairs, scores)
        return Parse(self.tree, scores, shape)

    def _bias(self) -> np.ndarray:
        shape, pattern = self.mixtures.shape_of, self.mixtures.pattern_of
        bias = self.weights.pair_bias + self.weights.springs[:, shape[:, None], shape, 0]
        bias += self.weights.pattern_bias[:, pattern[:, None], pattern]
        return np.ascontiguousarray(np.where(self.links.seen, bias, IMPOSSIBLE), np.float32)

    def _springs(self) -> np.ndarray:
        offsets = np.arange(-REACH, REACH + 1, dtype=np.float32)
        stretch = offsets - self.links.rest[..., None]
        linear, square = (
            self.weights.springs[..., 1::2, None],
            self.weights.springs[..., 2::2, None],
        )
        allowed = (offsets >= self.links.limits[..., :1]) & (offsets <= self.links.limits[..., 1:])
        scores = np.where(allowed, (linear + square * stretch) * stretch, IMPOSSIBLE)
        return np.ascontiguousarray(scores, np.float32)


@lean_kernel
def _mix(responses: np.ndarray, filter_pairs: np.ndarray, scores: np.ndarray) -> None:
    for part in range(scores.shape[0]):
        for mixture in range(scores.shape[1]):
            shape = responses[part, filter_pairs[mixture, 0]]
            pattern = responses[part, filter_pairs[mixture, 1]]
            for cell in range(shape.size):
                scores[part, mixture, cell] = shape[cell] + pattern[cell]
