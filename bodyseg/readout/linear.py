"""Small linear models that weigh what the samples, the colours and the detectors say."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bodyseg.grids import Shape, resample
from bodyseg.likelihood.weights import Coefficients

Features = dict[str, np.ndarray]
"""Arrays by name. A detector's are named "detector.field"."""

# For features that no fit has seen, such as the maps of a user's detector.
_UNFITTED = {"figure": 0.5, "clothing": 0.5, "limbs": 0.5, "visibility": 0.5, "viewpoint": 1.0}
_UNFITTED |= {"shape": 0.7, "colour": 1.0, "score": 1.0, "prior": 0.2, "on top": 1.0}
_UNFITTED |= {"garments": 0.7, "alike": 0.3, "expected": 1.0, "covered body": 1.0}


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
        by_size: dict[tuple[int, ...], np.ndarray] = {}
        for name, feature in features.items():
            weight = fitted.get(name, _UNFITTED.get(name.rpartition(".")[2], 0.0))
            term = np.float32(weight) * feature
            if term.shape in by_size:
                by_size[term.shape] += term
            else:
                by_size[term.shape] = term
        terms = (
            resample(term, shape) if shape and term.shape[-2:] != (1, 1) else term
            for term in by_size.values()
        )
        return functools.reduce(np.add, terms)


def class_biases(classes: int) -> Features:
    """A feature for each class but the first, to add to maps of shape (classes, h, w)."""
    rows = np.eye(classes, dtype=np.float32)[:, :, None, None]
    return {f"bias {index}": rows[index] for index in range(1, classes)}
