"""Small linear models that weigh what the samples, the colours and the detectors say."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bodyseg.grids import Shape, resample
from bodyseg.likelihood.weights import Coefficients

Features = dict[str, np.ndarray]
"""Arrays by name. A detector's are named "detector.field"."""

# For features that no fit has seen, such as the maps of a user's detector.
_UNFITTED = {"figure": 0.5, "clothing": 0.5, "limbs": 0.5, "visibility": 0.5, "viewpoint": 1.0}
_UNFITTED |= {"shape": 0.7, "colour": 1.0, "score": 1.0, "prior": 0.2, "on top": 1.0}
_UNFITTED |= {"garments": 0.7, "alike": 0.3, "expected": 1.0, "covered body": 1.0}
_UNFITTED["whole"] = 1.0
_UNFITTED["dissent"] = 1.0  # the fits are given boxes, so no finder runs in them


@dataclass(frozen=True)
class Readout:
    """Applies each model by its name. `watch`, for fitting, sees the features given to each."""

    coefficients: Mapping[str, Coefficients]
    watch: Callable[[str, Features], None] | None = None

    def __call__(self, model: str, features: Features, shape: Shape | None = None) -> np.ndarray:
        """The features' weighted sum. Maps may differ in size, and are brought to `shape`."""
        if self.watch:
            self.watch(model, features)
        fitted = self.coefficients.get(model, {})
        total: Any = np.float32(0)
        # From the smallest map up, so that the sum is enlarged once and not each of its terms.
        for name, feature in sorted(features.items(), key=lambda item: _area(item[1])):
            weight = fitted.get(name, _UNFITTED.get(name.rpartition(".")[2], 0.0))
            term = np.float32(weight) * feature
            if shape and _area(term) > shape[0] * shape[1]:
                term = resample(term, shape)
            if shape and _area(total) > 1:
                total = resample(total, term.shape[-2:])
            total = total + term
        return resample(total, shape) if shape and _area(total) > 1 else total


def _area(maps: np.ndarray) -> int:
    return math.prod(maps.shape[-2:])


def class_biases(classes: int) -> Features:
    """A feature for each class but the first, to add to maps of shape (classes, h, w)."""
    rows = np.eye(classes, dtype=np.float32)[:, :, None, None]
    return {f"bias {index}": rows[index] for index in range(1, classes)}
