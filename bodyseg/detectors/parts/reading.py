"""From the scores of placements to keypoints, visibility, maps and masks."""

import functools
from typing import NamedTuple

import numpy as np

from bodyseg.detectors.evidence import USUAL_OCCLUSION
from bodyseg.detectors.parts.features import UNIT, CellGrid
from bodyseg.detectors.parts.inference import IMPOSSIBLE, Parse
from bodyseg.detectors.parts.layout import HAS_PART, OWNER, PARTS, Mixtures

MASK_DETAIL = 2
"""Samples of a mask along a cell's side."""

MASK_SIDE = 7 * MASK_DETAIL
FLOOR = -7.0
"""The lowest score in a keypoint map, whose peak is 0: the model is sometimes quite wrong."""

MASK_RIM = (MASK_SIDE - MASK_DETAIL) // 2
_BELL = np.exp(-0.5 * ((np.arange(MASK_SIDE) - (MASK_SIDE - 1) / 2) / (1.3 * MASK_DETAIL)) ** 2)
_SAY = np.outer(_BELL, _BELL).astype(np.float32)  # how much a part has to say about each sample
_SILENCE = 0.03  # the say of "no opinion", which wins far from every part
_DISTINCT = 2.5  # cells between two placements of a part that count as different
_EVERY_PART = np.arange(len(PARTS))


class Averages(NamedTuple):
    """Means over each mixture's training examples."""

    offsets: np.ndarray  # (19, mixtures, 2) cells from the owning part to the keypoint
    visible: np.ndarray  # (19, mixtures) share in which the keypoint is visible
    masks: np.ndarray  # (parts, mixtures, 2, MASK_SIDE, MASK_SIDE) figure, then occluder


class Calibration(NamedTuple):
    """Turns SVM scores into probabilities."""

    sharpness: np.ndarray  # (): log-probability for each unit of score
    visibility: np.ndarray  # (19, 2) slope and intercept on the log-odds that the mixtures give
    masks: np.ndarray  # (2, 2) the same for figure and occluder
    boxed_masks: np.ndarray  # (2, 2 + TEMPLATE) the same, then a filter that corrects each cell


def log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 0.005) / (1.005 - probability))


class Reading:
    """What the max-marginals on one grid say about one person."""

    def __init__(
        self,
        grid: CellGrid,
        parse: Parse,
        mixtures: Mixtures,
        averages: Averages,
        calibration: Calibration,
    ) -> None:
        self.grid, self._parse = grid, parse
        self._averages, self._calibration = averages, calibration
        self._covered = mixtures.pattern_of == mixtures.patterns
        self.score, self.best = parse.best()
        self._marginals = parse.max_marginals()
        self.shortfall = np.minimum(self._marginals.max(1) - np.float32(self.score), 0)
        """(parts, rows, columns): the best score with a part on a cell, less the best of all."""

    def placements(self, count: int) -> list[np.ndarray]:
        """The best, then each next best that moves some part away from all its earlier places."""
        found, unused = [self.best], self.shortfall.copy()
        while len(found) < count:
            unused[self._squared_distances(found[-1]) < _DISTINCT**2] = -np.inf
            part, y, x = map(int, np.unravel_index(unused.argmax(), unused.shape))
            if unused[part, y, x] * self._calibration.sharpness < 2 * FLOOR:
                break
            mixture = int(self._marginals[part, :, y, x].argmax())
            found.append(self._parse.through(part, (mixture, x, y)))
        return found

    def keypoints(self, placement: np.ndarray) -> np.ndarray:
        """(19, 2) in pixels, each part moved to the mean of the probability around its cell."""
        weights = self._probability * np.exp(self._squared_distances(placement) / -(2 * 1.5**2))
        weights /= weights.sum((1, 2), keepdims=True)
        rows, columns = self.grid.shape
        centres = np.stack([weights.sum(1) @ np.arange(columns), weights.sum(2) @ np.arange(rows)])
        offsets = self._averages.offsets[np.arange(len(OWNER)), placement[OWNER, 0]]
        return self.grid.to_pixels(centres.T[OWNER] + offsets)

    def visibility(self) -> np.ndarray:
        """(19,) log-odds that each keypoint is visible."""
        shares = self._softmax(self._marginals.max((2, 3)))
        slope, intercept = self._calibration.visibility.T
        return slope * log_odds((shares[OWNER] * self._averages.visible).sum(1)) + intercept

    def best_in_and_beyond(self) -> np.ndarray:
        """(2, 19) the best scores with each keypoint inside the picture, and beyond it."""
        beyond = self._covered[:, None, None] & self.grid.at_frame
        sides = (np.where(side, self._marginals, IMPOSSIBLE) for side in (~beyond, beyond))
        return np.array([scores.max((1, 2, 3))[OWNER] for scores in sides])

    def keypoint_maps(self, shape: tuple[int, int]) -> np.ndarray:
        """(19, *shape) log-probabilities less their peak, on the cells of the whole picture."""
        maps = np.full((len(OWNER), *shape), FLOOR, np.float32)
        (x, y), (rows, columns) = self.grid.corner, self.grid.shape
        scores = np.maximum(self.shortfall[OWNER] * self._calibration.sharpness, FLOOR)
        maps[:, y : y + rows, x : x + columns] = scores
        maps[~HAS_PART | self._beyond_frame(self.best)[OWNER]] = 0
        return maps

    def masks(self) -> np.ndarray:
        """Figure and occluder log-odds of the best placement, on the samples of `stamp`."""
        stamped, say = self.stamp([self.best])
        slope, intercept = self._calibration.masks.T[..., None, None]
        return (slope * stamped + intercept) * say

    def boxed_masks(self, placements: list[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
        """The same for a boxed person, over the whole picture, which has `shape` cells.

        A mean mask only knows on which side an occluder is, so each cell's features correct it.
        """
        stamped, say = self.stamp(placements)
        weights = self._calibration.boxed_masks
        by_cell = (weights[:, 2:] @ self.grid.patches().T / UNIT).reshape(2, *self.grid.shape)
        rows, columns = ((np.arange(side) - MASK_RIM) // MASK_DETAIL for side in say.shape)
        correction = by_cell.take(rows, 1, mode="clip").take(columns, 2, mode="clip")
        masks = weights[:, 0, None, None] * stamped + weights[:, 1, None, None] + correction
        whole = np.zeros((2, *(np.multiply(shape, MASK_DETAIL) + 2 * MASK_RIM)), np.float32)
        silent = np.array([0, USUAL_OCCLUSION], np.float32)[:, None, None]
        x, y = self.grid.corner * MASK_DETAIL
        whole[:, y : y + say.shape[0], x : x + say.shape[1]] = (masks - silent) * say
        return whole[:, MASK_RIM:-MASK_RIM, MASK_RIM:-MASK_RIM] + silent

    def stamp(self, placements: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Lay down each part's mean masks, weighted by its mixtures' probability.

        Returns the raw figure and occluder log-odds, and how much the parts have to say (0 to 1),
        on samples that cover the grid and MASK_RIM more on each side.
        """
        size = np.multiply(self.grid.shape, MASK_DETAIL) + 2 * MASK_RIM
        canvas = np.zeros((3, *size), np.float32)
        states = np.concatenate(placements)
        parts = np.tile(_EVERY_PART, len(placements))
        scores = self._marginals[parts, :, states[:, 2], states[:, 1]]
        shares = self._softmax(scores).reshape(len(placements), len(PARTS), -1).swapaxes(0, 1)
        stamps = np.empty((len(PARTS), len(placements), 3, MASK_SIDE, MASK_SIDE), np.float32)
        means = shares @ self._averages.masks.reshape(len(PARTS), shares.shape[-1], -1)
        stamps[:, :, :2] = means.reshape(len(PARTS), -1, 2, MASK_SIDE, MASK_SIDE) * _SAY
        stamps[:, :, 2] = _SAY
        for number, placement in enumerate(placements):
            for part in np.flatnonzero(~self._beyond_frame(placement)).tolist():
                x, y = (placement[part, 1:] * MASK_DETAIL).tolist()
                canvas[:, y : y + MASK_SIDE, x : x + MASK_SIDE] += stamps[part, number]
        say = canvas[2]
        return log_odds(canvas[:2] / (say + 1e-9)), say / (say + _SILENCE * len(placements))

    def mask_corner(self) -> np.ndarray:
        """x, y of the first sample of `masks`, among the samples of the whole picture."""
        return self.grid.corner * MASK_DETAIL - MASK_RIM

    @functools.cached_property
    def _probability(self) -> np.ndarray:
        return np.exp(np.maximum(self.shortfall * self._calibration.sharpness, 3 * FLOOR))

    def _softmax(self, scores: np.ndarray) -> np.ndarray:
        weights = np.exp((scores - scores.max(-1, keepdims=True)) * self._calibration.sharpness)
        return weights / weights.sum(-1, keepdims=True)

    def _squared_distances(self, placement: np.ndarray) -> np.ndarray:
        rows, columns = (np.arange(side, dtype=np.float32) for side in self.grid.shape)
        _, x, y = placement.T[..., None].astype(np.float32)
        return ((rows - y) ** 2)[:, :, None] + ((columns - x) ** 2)[:, None]

    def _beyond_frame(self, placement: np.ndarray) -> np.ndarray:
        """Parts that the frame cuts off wait, fully occluded, on the picture's edge."""
        mixture, x, y = placement.T
        return self._covered[mixture] & self.grid.at_frame[y, x]
