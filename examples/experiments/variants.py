"""What the experiments share: running bodyseg with one thing changed, and printing a table."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bodyseg import Keypoint
from bodyseg.core.threads import one_blas_thread
from bodyseg.datasets import read_people
from bodyseg.evaluation import measures
from bodyseg.evaluation.people import evaluate_people, select
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.images import open_photo
from bodyseg.likelihood.weights import Weights
from bodyseg.pipeline.observing import look_at
from bodyseg.pipeline.person import sample
from bodyseg.pipeline.reading import read_out
from bodyseg.settings import Settings, make_settings
from bodyseg.workers import Workers

GENERATIVE = make_settings(network=False, detector=False, threads=1)
WITH_PARTS = make_settings(network=False, threads=1)
BALANCED = make_settings(threads=1)


@dataclass(frozen=True)
class Variant:
    """A predictor for `evaluate`: the settings, with changes to the plan, weights or evidence."""

    settings: Settings
    plan: dict = field(default_factory=dict)
    weights: Weights | None = None
    edit_subject: Callable = lambda subject: subject

    def look(self, image, box, hints=NO_HINTS):
        photo = open_photo(image)
        return self.edit_subject(look_at(photo, photo.check_box(box), self.settings, hints))

    @one_blas_thread
    def sample(self, image, box, hints=NO_HINTS):
        return sample(self.look(image, box, hints), self.settings, 0, self.weights, **self.plan)

    @one_blas_thread
    def __call__(self, person, image, box, hints=NO_HINTS):
        return read_out(*self.sample(image, box, hints))


def without_rendered_terms(weights):
    """The weights with every term that looks at the rendered body switched off."""
    maps = dict.fromkeys(("figure", "occluder", "clothing", "limbs"), 0.0)
    own = dict.fromkeys(("colour", "skin", "outline", "seams", "box", "area", "outside"), 0.0)
    trust = {name: replace(each, **maps) for name, each in weights.trust.items()}
    return replace(weights, trust=trust, **own)


def worst_joint_hint(keypoints, person):
    """The limb joint that is furthest off, and a hint that puts it right; None if all are near."""
    truth, (x0, y0, x1, y1) = person.keypoints, person.box
    misses = np.hypot(*(keypoints - truth)[:, :2].T) * (truth[:, 2] > 0)
    joint = Keypoint(measures.JOINTS[misses[measures.JOINTS].argmax()])
    if misses[joint] <= measures.PCK_REACH * max(x1 - x0, y1 - y0):
        return None
    return joint, Hints(keypoints={joint: truth[joint, :2]})


def arguments(description, **lists):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="a folder of labelled people")
    parser.add_argument("--limit", type=int, help="take this many people from each source")
    parser.add_argument("--jobs", type=int, help="cores to use; all by default")
    parser.add_argument("--out", default=".", help="the folder for pictures")
    for name, (choices, default) in lists.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(default))
    return parser.parse_args()


def val_people(options, *sources):
    return select(read_people(options.data, "val"), sources, options.limit)


def measure(options, people, predictor):
    return evaluate_people(people, predictor, Workers(options.jobs))


def figure_of(evaluation, group, name):
    """One measure over a group or, for "all", over everyone; NaN if nobody has it."""
    rows = [row for row in evaluation.rows if group in (row.group, "all") and name in row.tallies]
    return float(measures.score(np.sum([r.tallies[name] for r in rows], 0))) if rows else np.nan


def print_row(*cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts).replace("nan", "") + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
