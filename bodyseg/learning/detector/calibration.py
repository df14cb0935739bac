"""Turning SVM scores into probabilities, on train people whom the SVM never saw."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logsumexp

from bodyseg.datasets import NOT_PLACED, VISIBLE
from bodyseg.datasets.occlusion import values_at
from bodyseg.detectors.parts.features import TEMPLATE, UNIT
from bodyseg.detectors.parts.layout import CENTRES, HAS_PART, OWNER
from bodyseg.detectors.parts.model import MASKED_POSES, PartModel
from bodyseg.detectors.parts.reading import FLOOR, MASK_DETAIL, MASK_RIM, Calibration, Reading
from bodyseg.detectors.parts.scoring import PartScorer
from bodyseg.learning.detector.examples import FIGURE, OCCLUDER, Example, View

UNCALIBRATED = Calibration(
    sharpness=np.array(10, np.float32),
    visibility=np.eye(1, 2, dtype=np.float32).repeat(len(OWNER), 0),
    masks=np.eye(1, 2, dtype=np.float32).repeat(2, 0),
    boxed_masks=np.eye(1, 2 + TEMPLATE, dtype=np.float32).repeat(2, 0),
)
# Evidence of hiding is weak and hidden joints are few, so at their true odds hardly any would be
# called hidden. They count twice.
_HIDDEN_WEIGHT = 2
_FALSE_ALARMS = 0.08  # of the pieces of background; a rarer share would rest on a handful of them
_PULL = 3.0  # towards leaving log-odds as they are, which decides when the examples are few
_FEATURE_PULL = 50.0
_ONE_CELL_IN = 3


def zero_at_backgrounds(scorer: PartScorer, backgrounds: Sequence[Example]) -> PartScorer:
    """Shift all scores so that few pieces of background reach 0.

    The SVM's own margin is no guide, since a fresh search beats the placements that it kept.
    """
    grids = (example.grids[0] for example in backgrounds)
    best = [scorer.parse(scorer.responses(grid), grid.shape).root_scores.max() for grid in grids]
    offset = scorer.weights.offset - np.float32(np.quantile(best, 1 - _FALSE_ALARMS))
    return PartScorer(scorer.mixtures, scorer.links, scorer.weights._replace(offset=offset))


def calibrate(model: PartModel, views: Sequence[View]) -> PartModel:
    """Fit the sharpness of the maps, then logistic regressions for visibility and the masks."""
    sharp = UNCALIBRATED._replace(sharpness=np.array(_sharpness(model, views), np.float32))
    model = dataclasses.replace(model, calibration=sharp)
    odds, samples = [], []
    for view in views:
        reading = _read(model, view)
        odds.append(reading.visibility())
        samples.append(_mask_samples(reading, view))
    visible = np.stack([view.subject.keypoints[:, 2] == VISIBLE for view in views])
    visibility = np.stack(
        [_regress(*pair) for pair in zip(np.stack(odds).T, visible.T, strict=True)]
    )
    visibility[:, 1] -= np.log(_HIDDEN_WEIGHT)
    stamped, patches, labels = map(np.concatenate, zip(*samples, strict=True))
    layers = (stamped[:, 0], labels == FIGURE), (stamped[:, 1], labels == OCCLUDER)
    masks = np.stack([_regress(*layer) for layer in layers])
    boxed_masks = np.stack([_regress(*layer, patches) for layer in layers])
    calibration = Calibration(sharp.sharpness, visibility, masks, boxed_masks)
    return dataclasses.replace(model, calibration=calibration)


def _read(model: PartModel, view: View) -> Reading:
    return model.read_best(model.box_grids(Image.fromarray(view.subject.image), view.subject.box))


def _mask_samples(reading: Reading, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The stamped log-odds, the features and the true label of some of the cells near a part."""
    stamped, say = reading.stamp(reading.placements(MASKED_POSES))
    inner = slice(MASK_RIM, -MASK_RIM, MASK_DETAIL)
    y, x = np.argwhere(say[inner, inner] > 0.5)[::_ONE_CELL_IN].T
    patches = reading.grid.patches()[y * reading.grid.shape[1] + x] / UNIT
    labels = values_at(view.labels, reading.grid.to_pixels(np.column_stack([x, y])))
    return stamped[:, inner, inner][:, y, x].T, patches, labels


def _sharpness(model: PartModel, views: Sequence[View]) -> float:
    """The scale under which the keypoint maps give the true cells the highest likelihood."""
    maps, at_truth = [], []
    for view in views:
        subject = view.subject
        reading = _read(model, view)
        parts = OWNER[HAS_PART & (subject.keypoints[:, 2] != NOT_PLACED)]
        cells = reading.grid.to_cells(CENTRES @ subject.keypoints[:, :2]) + 0.5
        maps.append(reading.shortfall[parts].reshape(len(parts), -1))
        at_truth.append([values_at(reading.shortfall[part], cells[[part]])[0] for part in parts])
    truths = np.concatenate(at_truth)

    def surprise(sharpness: float) -> float:
        totals = sum(logsumexp(np.maximum(sharpness * m, FLOOR), axis=1).sum() for m in maps)
        return totals - np.maximum(sharpness * truths, FLOOR).sum()

    return minimize_scalar(surprise, bounds=(1, 60), options={"xatol": 0.2}).x


def _regress(log_odds: np.ndarray, happened: np.ndarray, *features: np.ndarray) -> np.ndarray:
    """Logistic regression: slope, intercept, then a weight for each of any further features."""
    inputs = np.column_stack([log_odds, np.ones_like(log_odds), *features]).astype(np.float32)
    start = np.eye(1, inputs.shape[1])[0]
    pull = np.where(np.arange(len(start)) < 2, _PULL, _FEATURE_PULL)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores, change = (inputs @ weights.astype(np.float32)).astype(float), weights - start
        value = np.logaddexp(0, scores).sum() - scores[happened].sum() + pull @ change**2
        return value, (expit(scores) - happened).astype(np.float32) @ inputs + 2 * pull * change

    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100})
    return fitted.x.astype(np.float32)
