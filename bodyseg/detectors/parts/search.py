"""People in a whole photo: peaks of the root's score, thinned so that each person has one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from bodyseg.detectors.parts.features import CellGrid
from bodyseg.detectors.parts.inference import IMPOSSIBLE, Parse
from bodyseg.detectors.parts.layout import Mixtures
from bodyseg.detectors.parts.reading import MASK_DETAIL, Reading
from bodyseg.model.labels import Box

MOST_PEOPLE = 50
_PEAKS_A_GRID = 50
_LIMB_RADIUS = 2.0  # cells that a part claims around its centre
_MOST_SHARED = 0.4  # of a candidate's visible parts that stronger people may already have claimed


@dataclass(frozen=True)
class Detection:
    """One person found in a photo.

    Attributes
    ----------
    score : the part model's score; higher is surer.
    box : x0, y0, x1, y1 around what is visible of the person.
    keypoints : (19, 2) x and y.
    visibility : (19,) probability that each keypoint is visible.
    window : x0, y0, x1, y1 of the pixels that `labels` covers.
    labels : (y1 − y0, x1 − x0) uint8: 0 ground, 1 figure, 2 occluder.
    """

    score: float
    box: Box
    keypoints: np.ndarray
    visibility: np.ndarray
    window: tuple[int, int, int, int]
    labels: np.ndarray


class Candidate(NamedTuple):
    score: float
    grid: CellGrid
    placement: np.ndarray


def candidates(grid: CellGrid, parse: Parse, threshold: float) -> list[Candidate]:
    """The best placement at each of the highest local peaks of the root's score."""
    by_mixture = parse.root_scores
    scores, mixtures = by_mixture.max(0), by_mixture.argmax(0)
    nearby = sliding_window_view(np.pad(scores, 1, mode="edge"), (3, 3)).max((2, 3))
    peaks = np.argwhere((scores == nearby) & (scores >= max(threshold, IMPOSSIBLE / 10)))
    peaks = peaks[np.argsort(-scores[tuple(peaks.T)])[:_PEAKS_A_GRID]]
    return [
        Candidate(float(scores[y, x]), grid, parse.through(0, (mixtures[y, x], x, y)))
        for y, x in peaks.tolist()
    ]


def strongest_apart(found: list[Candidate], mixtures: Mixtures) -> list[Candidate]:
    """Drop candidates whose visible parts lie on a stronger one. Boxes may overlap freely."""
    kept: list[Candidate] = []
    claimed, radii = np.empty((0, 2)), np.empty(0)
    for one in sorted(found, key=lambda one: -one.score):
        visible = one.placement[one.placement[:, 0] < mixtures.visible]
        centres = one.grid.to_pixels(visible[:, 1:])
        radius = _LIMB_RADIUS * one.grid.cell.mean()
        distances = np.linalg.norm(centres[:, None] - claimed, axis=-1)
        shared = (distances < np.maximum(radii, radius)).any(1)
        if shared.sum() < _MOST_SHARED * len(visible):
            kept.append(one)
            claimed = np.concatenate([claimed, centres])
            radii = np.concatenate([radii, np.full(len(centres), radius)])
        if len(kept) == MOST_PEOPLE:
            break
    return kept


def describe(reading: Reading, size: tuple[int, int]) -> Detection:
    """Put a reading into the pixels of a photo of this width and height."""
    masks = reading.masks()
    sample = reading.grid.cell / MASK_DETAIL
    origin = reading.mask_corner() * sample
    low = np.maximum(np.ceil(origin), 0).astype(int)
    high = np.minimum(origin + masks.shape[:0:-1] * sample, size).astype(int)
    region = np.clip([(low - origin) / sample, (high - origin) / sample], 0, masks.shape[:0:-1])
    figure, occluder = (
        np.asarray(
            Image.fromarray(mask).resize(
                (high - low).tolist(), Image.Resampling.BILINEAR, tuple(region.ravel())
            )
        )
        for mask in masks
    )
    labels = (figure > 0).astype(np.uint8)
    labels[occluder > np.maximum(figure, 0)] = 2
    keypoints, visibility = reading.keypoints(reading.best), reading.visibility()
    shown = labels == 1
    if shown.any():
        columns, rows = np.flatnonzero(shown.any(0)), np.flatnonzero(shown.any(1))
        box = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]) + np.tile(low, 2)
    else:
        box = np.concatenate([low, high])
    x0, y0, x1, y1 = box.astype(float).tolist()
    window = (int(low[0]), int(low[1]), int(high[0]), int(high[1]))
    probability = 1 / (1 + np.exp(-visibility))
    return Detection(reading.score, (x0, y0, x1, y1), keypoints, probability, window, labels)
