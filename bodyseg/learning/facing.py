"""Fitting the whole-body viewpoint templates, by logistic regression."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from bodyseg.core.storage import PathLike, save_arrays
from bodyseg.datasets import Person
from bodyseg.detectors.facing import FILE_NAME, FORMAT, VERSION, facing_features
from bodyseg.evaluation.people import mirrored_box, noisy_box
from bodyseg.model.labels import VIEWPOINTS

BOX_NOISE = 0.015
INVERSE_RIDGE = 0.02
PEOPLE_MADE_WEIGHT = 3.0  # beside a model-labelled viewpoint


def fit_facing(people: Sequence[Person], out: PathLike) -> None:
    """Write facing.npz, unless some viewpoint has nobody: the shipped templates then stay."""
    rows, views, weights = [], [], []
    for person in people:
        if person.viewpoint is None:
            continue
        image = person.read_image()
        for box in (person.box, noisy_box(person, BOX_NOISE, 0)):
            rows += [facing_features(image, box)]
            rows += [facing_features(image[:, ::-1], mirrored_box(box, image.shape[1]))]
            views += [person.viewpoint, -person.viewpoint % 360]
            weights += [PEOPLE_MADE_WEIGHT if person.labelled_by_people("viewpoint") else 1.0] * 2
    if set(views) != set(VIEWPOINTS):
        return
    features = np.array(rows)
    centre = features.mean(axis=0)
    model = LogisticRegression(C=INVERSE_RIDGE, max_iter=60, tol=1e-3)
    model.fit(features - centre, views, weights)
    # Posed photos crowd the front view. Taking the frequencies out leaves an even prior.
    frequencies = np.bincount(np.array(views) // 45, weights)
    biases = model.intercept_ - model.coef_ @ centre - np.log(frequencies / frequencies.mean())
    arrays = {"templates": model.coef_.astype("f4"), "biases": biases.astype("f4")}
    save_arrays(Path(out) / FILE_NAME, FORMAT, VERSION, arrays)
