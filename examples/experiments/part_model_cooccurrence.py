"""Which parts are hidden together, as in the occlusion paper's figures 4 and 5.

    python examples/experiments/part_model_cooccurrence.py DATA OCCLUDED FIGURE.png

OCCLUDED is the folder that `occluded_copy(DATA, OCCLUDED)` writes; it is made if it is missing.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from bodyseg.datasets import NOT_PLACED, THIS_PERSON, VISIBLE, Person, read_people
from bodyseg.datasets.occlusion import LabelledPicture
from bodyseg.detectors.parts import PartModel, load_part_model
from bodyseg.detectors.parts.layout import PARTS
from bodyseg.evaluation.occluded import occluded_copy
from bodyseg.learning.detector import bodies
from bodyseg.learning.detector.examples import FIGURE, OCCLUDER, SHOWN, View, truth_of
from bodyseg.model.labels import Keypoint

NAMES = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
JOINTS = [Keypoint[f"{side}_{name}".upper()] for side in ("left", "right") for name in NAMES]
SHOULDERS, ELBOWS = ([PARTS.index(f"{s}_{n}") for s in ("left", "right")] for n in NAMES[:2])


def true_states(model: PartModel, person: Person) -> np.ndarray:
    """Each part's occlusion state: the pattern whose mean occluder is nearest, or a hidden one."""
    subject, mixtures = LabelledPicture.read(person), model.scorer.mixtures
    labels = np.where(subject.mask == THIS_PERSON, FIGURE, 0)
    pasted = Image.open(person.mask.parents[1] / "occluder" / person.mask.name)
    labels[np.asarray(pasted) > 0] = OCCLUDER
    stature = bodies.stature(subject.keypoints)
    subject = subject._replace(keypoints=bodies.completed(subject.keypoints, stature))
    grids = model.box_grids(Image.fromarray(subject.image), subject.box)
    truth = truth_of(View(subject, labels, stature, np.zeros(2)), grids, 0)
    means = model.averages.masks[:, : mixtures.visible, 1]
    patterns = means.reshape(len(PARTS), mixtures.poses, -1, *means.shape[-2:]).mean(1)
    nearest = ((patterns - (truth.masks == OCCLUDER)[:, None]) ** 2).sum((2, 3)).argmin(1)
    return np.where(truth.states == SHOWN, nearest, mixtures.patterns + truth.states - 1)


def found_states(model: PartModel, person: Person) -> tuple[np.ndarray, np.ndarray]:
    """The same states in the best placement, and which keypoints are called visible."""
    mixtures = model.scorer.mixtures
    reading = model.read_best(model.box_grids(Image.fromarray(person.read_image()), person.box))
    chosen = reading.best[:, 0]
    hidden = chosen - mixtures.visible
    states = np.where(hidden < 0, mixtures.pattern_of[chosen], mixtures.patterns + hidden)
    return states, reading.visibility() >= 0


def visible_given_hidden(visible: np.ndarray, placed: np.ndarray) -> np.ndarray:
    hidden = (placed & ~visible).astype(float)
    return (placed & visible).T @ hidden / np.maximum(placed.T @ hidden, 1)


def elbow_given_shoulder(states: np.ndarray, count: int) -> np.ndarray:
    table = np.zeros((count, count))
    np.add.at(table, (states[:, ELBOWS], states[:, SHOULDERS]), 1)
    return table / np.maximum(table.sum(0), 1)


def pattern_names(model: PartModel) -> list[str]:
    mixtures = model.scorer.mixtures
    names = ["clear"]
    for pattern in range(1, mixtures.patterns):
        occluder = model.averages.masks[:, pattern : mixtures.visible : mixtures.patterns, 1]
        left, right = (half.mean() for half in np.split(occluder, 2, axis=-1))
        names.append("occluder at left" if left > right else "occluder at right")
    return [*names, "self-occluded", "fully occluded"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in ("data", "occluded", "figure"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    if not arguments.occluded.exists():
        occluded_copy(arguments.data, arguments.occluded)
    model, people = load_part_model(), read_people(arguments.occluded, "val")
    marks = np.array([person.keypoints[JOINTS, 2] for person in people])
    states, visible = map(np.array, zip(*(found_states(model, p) for p in people), strict=True))
    columns = {
        "labels": (marks == VISIBLE, np.array([true_states(model, p) for p in people])),
        "part model": (visible[:, JOINTS], states),
    }
    joints, patterns = [j.name.lower().replace("_", " ") for j in JOINTS], pattern_names(model)
    figure, axes = plt.subplots(2, 2, figsize=(10, 9), layout="constrained", sharey="row")
    for (top, bottom), (title, (visible, states)) in zip(axes.T, columns.items(), strict=True):
        panels = (
            (top, visible_given_hidden(visible, marks != NOT_PLACED), joints),
            (bottom, elbow_given_shoulder(states, len(patterns)), patterns),
        )
        for ax, table, ticks in panels:
            image = ax.imshow(table, vmin=0, vmax=1, cmap="cividis")
            ax.set_xticks(range(len(ticks)), ticks, rotation=45, ha="right")
            ax.set_yticks(range(len(ticks)), ticks)
        top.set_title(f"P(row visible | column hidden): {title}")
        bottom.set_title(f"P(elbow's row | shoulder's column): {title}")
    figure.colorbar(image, ax=axes, shrink=0.5, label="probability")
    figure.savefig(arguments.figure, dpi=80)


if __name__ == "__main__":
    main()
