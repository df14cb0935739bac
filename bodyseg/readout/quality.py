"""How good a mask is likely to be."""

import numpy as np

from bodyseg.grids import resample, sigmoid
from bodyseg.readout.labelling import Labels
from bodyseg.readout.linear import Readout
from bodyseg.readout.silhouettes import Silhouettes


def expected_iou(mask: np.ndarray, probability: np.ndarray) -> float:
    """The IoU that calibrated probabilities expect of a mask; 0 for an empty one."""
    overlap = float(probability[mask].sum())
    return overlap / max(np.count_nonzero(mask) + float(probability.sum()) - overlap, 1)


def mask_quality(labels: Labels, drawn: Silhouettes, photo_size: float, readout: Readout) -> float:
    """The expected IoU, corrected for the signs of an error that the probabilities miss.

    `photo_size` is the number of the photo's pixels along the box's longer side.
    """
    mask, probability, occluder = labels.mask, labels.probability, labels.occluder
    area = np.count_nonzero(mask)
    if not area:
        return 0.0
    edge = np.count_nonzero(mask[1:] != mask[:-1]) + np.count_nonzero(mask[:, 1:] != mask[:, :-1])
    doubt = float((probability * (1 - probability)).sum())
    features = {
        "expected": _log_odds(expected_iou(mask, probability)),
        "doubt": np.log((doubt + 1) / (edge + 1)),
        "agreement": _log_odds(expected_iou(mask, resample(drawn.body, mask.shape))),
        "hidden": np.sqrt(min(np.count_nonzero(occluder) / area, 1)),
        "small": np.log(max(200 / photo_size, 1)),
        "bias": 1.0,
    }
    return float(sigmoid(readout("quality", {k: np.array([v]) for k, v in features.items()}))[0])


def _log_odds(share: float) -> float:
    return float(np.log((share + 0.002) / (1.002 - share)))
