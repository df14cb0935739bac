"""What the experiments share: running bodyseg with one thing changed, and printing a table."""

import argparse
import collections
import functools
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


def others_gain(method, person):
    """For someone with a wrong joint: the other eleven's gain in PCK once the worst is placed."""
    image, truth = person.read_image(), person.keypoints.copy()
    before = method(person, image, person.box).keypoints
    if measures.score(measures.pck(before, truth, person.box)) == 100:
        return {}
    misses = np.hypot(*(before - truth)[:, :2].T) * (truth[:, 2] > 0)
    worst = Keypoint(measures.JOINTS[misses[measures.JOINTS].argmax()])
    hints = Hints(keypoints={worst: truth[worst, :2].clip(0, np.subtract(image.shape[1::-1], 1))})
    after, truth[worst, 2] = method(person, image, person.box, hints).keypoints, 0
    old, new = (measures.pck(keypoints, truth, person.box) for keypoints in (before, after))
    return {"others' gain": measures.share((new - old)[0, 0], old[1, 0])}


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


def totals(options, study, method, people):
    """The percentages of the tallies that `study(method, person)` gives by name."""
    sums = collections.defaultdict(int)
    for tallies in Workers(options.jobs).map(functools.partial(study, method), people, "person"):
        for name, tally in tallies.items():
            sums[name] += tally
    return {name: float(measures.score(tally)) for name, tally in sums.items()}


def print_totals(title, rows):
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print_header(title, *columns)
    for name, row in rows.items():
        print_row(name, *(row.get(column, "") for column in columns))


def print_row(*cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts).replace("nan", "") + " |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---" * len(names) + "|")
