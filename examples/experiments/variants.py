"""What the experiments share: running bodyseg with one thing changed, and printing a table."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bodyseg.datasets import read_people
from bodyseg.evaluation import measures
from bodyseg.evaluation.people import evaluate_people, select
from bodyseg.images import open_photo
from bodyseg.likelihood.weights import Weights
from bodyseg.pipeline.observing import look_at
from bodyseg.pipeline.person import plan_for, posterior_for, trace_of
from bodyseg.pipeline.reading import read_out
from bodyseg.sampling.levels import search
from bodyseg.settings import Settings, make_settings
from bodyseg.workers import Workers

GENERATIVE = make_settings(network=False, detector=False, threads=1)
WITH_PARTS = make_settings(network=False, threads=1)


@dataclass(frozen=True)
class Variant:
    """A predictor for `evaluate`: the settings, with changes to the plan, weights or stage."""

    settings: Settings
    plan: dict = field(default_factory=dict)
    weights: Weights | None = None
    stage: dict = field(default_factory=dict)
    edit_subject: Callable = lambda subject: subject

    def prepare(self, image, box):
        photo = open_photo(image)
        subject = self.edit_subject(look_at(photo, photo.check_box(box), self.settings))
        posterior = posterior_for(subject.observation, self.settings, self.weights)
        posterior.stage = posterior.stage._replace(**self.stage)
        return subject, posterior

    def sample(self, image, box):
        subject, posterior = self.prepare(image, box)
        found = search(posterior, plan_for(self.settings)._replace(**self.plan), seed=0)
        return posterior, trace_of(posterior, found, subject.origin)

    def __call__(self, person, image, box):
        return read_out(*self.sample(image, box))


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="a folder of labelled people")
    parser.add_argument("--limit", type=int, help="take this many people from each source")
    parser.add_argument("--jobs", type=int, help="cores to use; all by default")
    parser.add_argument("--out", default=".", help="the folder for pictures")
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
