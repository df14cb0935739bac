"""Fitting the linear readouts by maximum likelihood, which also calibrates them."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.datasets import IGNORE, OTHER_PERSON, VISIBLE, Person
from bodyseg.evaluation import measures
from bodyseg.grids import resample, softmax
from bodyseg.images import Window
from bodyseg.likelihood.weights import Coefficients
from bodyseg.model.labels import LIMB_JOINTS, VIEWPOINTS, Clothing, Garment, Limb
from bodyseg.readout.linear import Features
from bodyseg.result import Result, WindowMaps

PIXELS_PER_PERSON = 500
RIDGE = 0.5
MODEL_LABEL_WEIGHT = 0.25  # of a model-labelled map beside one that people made
QUALITY_WEIGHT = 20.0  # one IoU says more than one yes or no
ALL_MARKED_VISIBLE = ("fashionista",)


class Examples(NamedTuple):
    """Choices among classes, each class with its own row of features."""

    names: tuple[str, ...]
    features: np.ndarray  # (n, classes, features)
    answers: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)


def examples_of(
    result: Result,
    seen: Mapping[str, Features],
    person: Person,
    generator: np.random.Generator,
    uncovered: Person | None = None,
) -> dict[str, Examples]:
    """What one person teaches each readout whose label they have.

    Parameters
    ----------
    seen : the features that each readout was given while `result` was made.
    uncovered : if somebody was pasted in front of `person`, the person before that.
    """
    window, examples = result.maps.window, {}
    labels = functools.cache(lambda field: _in_window(person.read_labels(field), window))
    for model, features in seen.items():
        if model == "quality":
            batch = _quality(features, result, person)
        elif model == "hidden":
            batch = _hidden(features, person, uncovered, result.maps, generator)
        else:
            batch = _examples(model, features, person, labels, generator)
        if batch is not None:
            examples[model] = batch
    return examples


def examples_for(
    model: str, features: Features, person: Person, window: Window, generator: np.random.Generator
) -> Examples | None:
    """What one person teaches one readout that predicts one of their labels."""
    if model in ("quality", "hidden"):
        return None
    labels = functools.cache(lambda field: _in_window(person.read_labels(field), window))
    return _examples(model, features, person, labels, generator)


def _examples(
    model: str,
    features: Features,
    person: Person,
    labels: Callable[[str], np.ndarray],
    generator: np.random.Generator,
) -> Examples | None:
    kind = model.split()[0]
    field = {"figure": "mask", "probability": "mask", "visibility": "keypoints"}.get(kind, kind)
    weight = 1.0 if person.labelled_by_people(field) else MODEL_LABEL_WEIGHT
    if getattr(person, field) is None:
        return None
    if kind == "viewpoint":
        rows = np.stack(list(features.values()), axis=-1)[None]
        answers = np.array([VIEWPOINTS.index(person.viewpoint)])
    elif kind == "visibility":
        assert person.keypoints is not None
        if weight < 1 or person.source in ALL_MARKED_VISIBLE:
            return None
        placed = person.keypoints[:, 2] > 0
        placed[LIMB_JOINTS.stop :] = False  # a model placed the neck and the head's top
        rows = _against_zero(np.stack(list(features.values()), axis=-1)[placed, None])
        answers = (person.keypoints[placed, 2] == VISIBLE).astype(int)
    elif field == "mask":
        rows, answers = _yes_or_no(features, labels(field) == 1, labels(field) != IGNORE, generator)
    else:
        classes = len({"clothing": Clothing, "limbs": Limb, "garments": Garment}[field]) - 1
        usable = (labels(field) >= 1) & (labels(field) <= classes)
        rows, pixels = _sampled(features, usable, classes, generator)
        answers = labels(field)[pixels].astype(int) - 1
    return Examples(tuple(features), rows.astype(np.float32), answers, np.full(len(rows), weight))


def _quality(features: Features, result: Result, person: Person) -> Examples | None:
    """An IoU is learned as that share of a yes, and the rest of a no."""
    if not person.labelled_by_people("mask"):
        return None
    overlap, union = measures.figure(result.mask, person.read_labels("mask")).ravel()
    iou = overlap / max(union, 1)
    rows = _against_zero(np.tile(np.concatenate(list(features.values())), (2, 1, 1)))
    weights = QUALITY_WEIGHT * np.array([1 - iou, iou])
    return Examples(tuple(features), rows.astype(np.float32), np.arange(2), weights)


def _hidden(
    features: Features,
    person: Person,
    uncovered: Person | None,
    maps: WindowMaps,
    generator: np.random.Generator,
) -> Examples | None:
    """Only a pasted person hides pixels that are known. Upright people stand for the unhidden."""
    if person.mask is None or not person.upright:
        return None
    shown, whole = (
        _in_window(p.read_labels("mask"), maps.window) for p in (person, uncovered or person)
    )
    if uncovered is None and (shown == OTHER_PERSON).any():
        return None
    rows, answers = _yes_or_no(features, whole == 1, (whole != IGNORE) & ~maps.mask, generator)
    weight = 1.0 if uncovered else MODEL_LABEL_WEIGHT
    return Examples(tuple(features), rows.astype(np.float32), answers, np.full(len(rows), weight))


def _in_window(labels: np.ndarray, window: Window) -> np.ndarray:
    return np.asarray(
        Image.fromarray(labels).resize(window[4:], Image.Resampling.NEAREST, window[:4])
    )


def _yes_or_no(
    features: Features, truth: np.ndarray, usable: np.ndarray, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    rows, pixels = _sampled(features, usable, 1, generator)
    return _against_zero(rows), truth[pixels].astype(int)


def _sampled(
    features: Features, usable: np.ndarray, classes: int, generator: np.random.Generator
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """(n, classes, features) at some of the usable pixels, and their rows and columns."""
    places = np.flatnonzero(usable)
    places = generator.choice(places, min(PIXELS_PER_PERSON, len(places)), replace=False)
    y, x = pixels = np.divmod(places, usable.shape[1])
    columns = (
        f.reshape(-1, 1) if f.shape[-2:] == (1, 1) else resample(f, usable.shape)[..., y, x]
        for f in features.values()
    )
    return np.stack([np.broadcast_to(c, (classes, len(y))).T for c in columns], axis=-1), pixels


def _against_zero(rows: np.ndarray) -> np.ndarray:
    """A yes-or-no choice, as two classes of which "no" has no features."""
    return np.concatenate([np.zeros_like(rows), rows], axis=1)


def fit_readout(model: str, batches: Iterable[Examples]) -> Coefficients:
    """Conditional logistic regression, by Newton's method."""
    names, *columns = zip(*batches, strict=True)
    features, answers, weights = (np.concatenate(column) for column in columns)
    if model.startswith(("clothing", "limbs", "garments")) and len(answers):
        # The measures count small classes as much as large ones.
        counts = np.bincount(answers, weights)
        weights = weights * (counts.mean() / counts[answers]) ** 0.3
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
