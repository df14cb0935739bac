"""Turning SVM scores into probabilities, on train people whom the SVM never saw."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logsumexp

from bodyseg.datasets import NOT_PLACED, VISIBLE
from bodyseg.detectors.parts.layout import CENTRES, HAS_PART, OWNER
from bodyseg.detectors.parts.model import PartModel
from bodyseg.detectors.parts.reading import FLOOR, Calibration
from bodyseg.detectors.parts.scoring import Scorer
from bodyseg.learning.detector.examples import FIGURE, OCCLUDER, Example, View
from bodyseg.learning.occlusion import values_at

UNCALIBRATED = Calibration(
    sharpness=np.array(10, np.float32),
    visibility=np.tile(np.float32([1, 0]), (len(OWNER), 1)),
    masks=np.tile(np.float32([1, 0]), (2, 1)),
)
# Evidence of hiding is weak and hidden joints are few, so at their true odds hardly any would be
# called hidden. They count twice.
_HIDDEN_WEIGHT = 2
_FALSE_ALARMS = 0.01  # of the pieces of background; a whole photo's pyramid is about 80 of them
_PULL = 3.0  # towards leaving log-odds as they are, which decides when the examples are few


def zero_at_backgrounds(scorer: Scorer, backgrounds: Sequence[Example]) -> Scorer:
    """Shift all scores so that few pieces of background reach 0.

    The SVM's own margin is no guide, since a fresh search beats the placements that it kept.
    """
    grids = (example.grids[0] for example in backgrounds)
    best = [scorer.parse(scorer.responses(grid), grid.shape).root_scores.max() for grid in grids]
    offset = scorer.weights.offset - np.float32(np.quantile(best, 1 - _FALSE_ALARMS))
    return Scorer(scorer.mixtures, scorer.links, scorer.weights._replace(offset=offset))


def calibrate(model: PartModel, views: Sequence[View]) -> PartModel:
    """Fit the sharpness of the maps, then slopes and intercepts for visibility and masks."""
    sharp = UNCALIBRATED._replace(sharpness=np.array(_sharpness(model, views), np.float32))
    model = dataclasses.replace(model, calibration=sharp)
    visibility, masks, labels = [], [], []
    for view in views:
        evidence = model.evidence(view.subject.image, view.subject.box)
        assert evidence.figure is not None and evidence.occluder is not None
        visibility.append(evidence.visibility)
        spoken = np.argwhere(evidence.occluder != 0)[::7]
        masks.append(np.stack([evidence.figure, evidence.occluder])[:, *spoken.T])
        pixels = (spoken + 0.5) * np.divide(view.labels.shape, evidence.figure.shape)
        labels.append(values_at(view.labels, pixels[:, ::-1]))
    marks = np.stack([view.subject.keypoints[:, 2] for view in views])
    per_keypoint = zip(np.transpose(visibility), (marks == VISIBLE).T, strict=True)
    per_mask = zip(np.hstack(masks), np.hstack(labels) == [[FIGURE], [OCCLUDER]], strict=True)
    visibility_lines, mask_lines = (
        np.array([_line(*pair) for pair in pairs], np.float32) for pairs in (per_keypoint, per_mask)
    )
    visibility_lines[:, 1] -= np.log(_HIDDEN_WEIGHT)
    calibration = Calibration(sharp.sharpness, visibility_lines, mask_lines)
    return dataclasses.replace(model, calibration=calibration)


def _sharpness(model: PartModel, views: Sequence[View]) -> float:
    """The scale under which the keypoint maps give the true cells the highest likelihood."""
    maps, at_truth = [], []
    for view in views:
        subject = view.subject
        reading = model.read_best(model.box_grids(Image.fromarray(subject.image), subject.box))
        parts = OWNER[HAS_PART & (subject.keypoints[:, 2] != NOT_PLACED)]
        cells = reading.grid.to_cells(CENTRES @ subject.keypoints[:, :2]) + 0.5
        maps.append(reading.shortfall[parts].reshape(len(parts), -1))
        at_truth.append([values_at(reading.shortfall[part], cells[[part]])[0] for part in parts])
    truths = np.concatenate(at_truth)

    def surprise(sharpness: float) -> float:
        totals = sum(logsumexp(np.maximum(sharpness * m, FLOOR), axis=1).sum() for m in maps)
        return totals - np.maximum(sharpness * truths, FLOOR).sum()

    return minimize_scalar(surprise, bounds=(1, 60), options={"xatol": 0.2}).x


def _line(log_odds: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """Slope and intercept of a logistic regression."""
    inputs = np.column_stack([log_odds, np.ones(len(log_odds))])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        scores, change = inputs @ line, line - (1, 0)
        value = np.logaddexp(0, scores).sum() - scores[happened].sum() + _PULL * change @ change
        return value, (expit(scores) - happened) @ inputs + 2 * _PULL * change

    return minimize(loss, (1.0, 0.0), jac=True, method="L-BFGS-B").x
