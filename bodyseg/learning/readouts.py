"""Fitting the linear readouts by maximum likelihood, which also calibrates them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.datasets import IGNORE, Person
from bodyseg.grids import resample, softmax
from bodyseg.images import Window
from bodyseg.likelihood.weights import Coefficients
from bodyseg.model.labels import VIEWPOINTS, Clothing, Limb
from bodyseg.readout.linear import Features

PIXELS_PER_PERSON = 500
RIDGE = 0.5
MODEL_LABEL_WEIGHT = 0.25  # of a model-labelled map beside one that people made


class Examples(NamedTuple):
    """Choices among classes, each class with its own row of features."""

    names: tuple[str, ...]
    features: np.ndarray  # (n, classes, features)
    answers: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)


def examples_for(
    model: str, features: Features, person: Person, window: Window, generator: np.random.Generator
) -> Examples | None:
    """What one person teaches one readout, if they have the label that it predicts."""
    kind = model.split()[0]
    field = {"figure": "mask", "probability": "mask", "visibility": "keypoints"}.get(kind, kind)
    weight = 1.0 if person.labelled_by_people(field) else MODEL_LABEL_WEIGHT
    if getattr(person, field) is None or (kind == "visibility" and weight < 1):
        return None
    if kind == "viewpoint":
        rows = np.stack(list(features.values()), axis=-1)[None]
        answers = np.array([VIEWPOINTS.index(person.viewpoint)])
    elif kind == "visibility":
        assert person.keypoints is not None
        placed = person.keypoints[:, 2] > 0
        rows = _against_zero(np.stack(list(features.values()), axis=-1)[placed, None])
        answers = (person.keypoints[placed, 2] == 2).astype(int)
    else:
        rows, answers = _pixels(field, features, person, window, generator)
    return Examples(tuple(features), rows.astype(np.float32), answers, np.full(len(rows), weight))


def _pixels(
    field: str, features: Features, person: Person, window: Window, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    shape = (window.height, window.width)
    whole = Image.fromarray(person.read_labels(field))
    labels = np.asarray(whole.resize(shape[::-1], Image.Resampling.NEAREST, window[:4]))
    classes = {"mask": 1, "clothing": len(Clothing) - 1, "limbs": len(Limb) - 1}[field]
    usable = labels != IGNORE if field == "mask" else (labels >= 1) & (labels <= classes)
    pixels = generator.permutation(np.flatnonzero(usable))[:PIXELS_PER_PERSON]
    ys, xs = np.divmod(pixels, window.width)
    maps = (np.broadcast_to(resample(f, shape), (classes, *shape)) for f in features.values())
    rows = np.stack([each[:, ys, xs].T for each in maps], axis=-1)
    if field == "mask":
        return _against_zero(rows), (labels[ys, xs] == 1).astype(int)
    return rows, labels[ys, xs].astype(int) - 1


def _against_zero(rows: np.ndarray) -> np.ndarray:
    """A yes-or-no choice, as two classes of which "no" has no features."""
    return np.concatenate([np.zeros_like(rows), rows], axis=1)


def fit_readout(model: str, batches: Iterable[Examples]) -> Coefficients:
    """Conditional logistic regression, by Newton's method."""
    names, *columns = zip(*batches, strict=True)
    features, answers, weights = (np.concatenate(column) for column in columns)
    if not model.startswith(("figure", "probability", "viewpoint")):
        # The measures count small classes as much as large ones. Visibility is set to even odds.
        counts = np.bincount(answers, weights)
        weights = weights * (counts.mean() / counts[answers]) ** (
            1.0 if model == "visibility" else 0.3
        )
    rows, chosen = (
        features.reshape(-1, features.shape[-1]),
        features[np.arange(len(answers)), answers],
    )
    coefficients = np.zeros(features.shape[-1])
    for _ in range(20):
        chances = softmax((rows @ coefficients.astype(np.float32)).reshape(features.shape[:2]), 1)
        expected = np.einsum("nc,ncf->nf", chances, features)
        gradient = weights @ (chosen - expected) - RIDGE * coefficients
        centred = (features - expected[:, None]).reshape(rows.shape)
        curvature = (centred * (chances * weights[:, None]).reshape(-1, 1)).T @ centred
        step = np.linalg.solve(curvature + RIDGE * np.eye(len(gradient)), gradient)
        coefficients += step
        if np.abs(step).max() < 1e-3:
            break
    return dict(zip(names[0], coefficients.round(4).tolist(), strict=True))
