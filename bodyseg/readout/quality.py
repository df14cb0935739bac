"""How good a mask is likely to be."""

import numpy as np

from bodyseg.grids import resample, sigmoid, softmax
from bodyseg.likelihood.observation import Observation
from bodyseg.masks.regions import Region
from bodyseg.model.labels import Box
from bodyseg.readout.labelling import Labels
from bodyseg.readout.linear import Readout
from bodyseg.readout.silhouettes import Silhouettes
from bodyseg.sampling.trace import Origin

LEAST_GAP, USUAL_GAP = 0.02, 0.1


def expected_iou(mask: np.ndarray, probability: np.ndarray) -> float:
    """The IoU that calibrated probabilities expect of a mask; 0 for an empty one."""
    overlap = float(probability[mask].sum())
    return overlap / max(np.count_nonzero(mask) + float(probability.sum()) - overlap, 1)


def mask_quality(
    labels: Labels, drawn: Silhouettes, observation: Observation, origin: Origin, readout: Readout
) -> float:
    """The expected IoU, corrected for the signs of an error that the probabilities miss."""
    mask, probability, occluder = labels.mask, labels.probability, labels.occluder
    area = np.count_nonzero(mask)
    if not area:
        return 0.0
    edge = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    doubt = float((probability * (1 - probability)).sum())
    photo_size = np.subtract(origin.box[2:], origin.box[:2]).max()
    features = {
        "expected": _log_odds(expected_iou(mask, probability)),
        "doubt": np.log((doubt + 1) / (edge + 1)),
        "agreement": _log_odds(expected_iou(mask, resample(drawn.body, mask.shape))),
        "hidden": np.sqrt(min(np.count_nonzero(occluder) / area, 1)),
        "small": np.log(max(200 / photo_size, 1)),
        # A found box is drawn round the mask, and so cannot speak for it or against it.
        "box gap": 0.0 if origin.guess else np.log(_gap(mask, observation.bounds) / USUAL_GAP),
        "bias": 1.0,
    }
    for name, odds in observation.maps("bag"):
        features[f"{name}.bags"] = np.sqrt(_mean_within(sigmoid(odds), mask))
    for name, scores in observation.maps("clothing"):
        features[f"{name}.sureness"] = _mean_within(softmax(scores).max(axis=0), mask) - 1
    features |= {f"{name}.quality": odds for name, odds in observation.maps("quality")}
    return float(sigmoid(readout("quality", {k: np.array([v]) for k, v in features.items()}))[0])


def _gap(mask: np.ndarray, box: Box) -> float:
    """How far the mask's sides are from the box's in all, as shares of the box's sides."""
    sides = np.tile(np.subtract(box[2:], box[:2]), 2)
    return float(np.abs(np.subtract(Region.from_mask(mask).bounds, box) / sides).sum()) + LEAST_GAP


def _mean_within(values: np.ndarray, mask: np.ndarray) -> float:
    return float(resample(values, mask.shape)[mask].mean())


def _log_odds(share: float) -> float:
    return float(np.log((share + 0.002) / (1.002 - share)))
