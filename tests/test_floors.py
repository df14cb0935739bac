"""Accuracy on a fixed few dozen val people and photos, which a change must not lower."""

import numpy as np
import pytest

from bodyseg.datasets import read_people, read_scenes
from bodyseg.evaluation import measures
from bodyseg.evaluation.people import evaluate_people, select
from bodyseg.evaluation.scenes import evaluate_finding
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

METHODS = {
    "fast": ({"preset": "fast"}, 12),
    "balanced": ({}, 12),
    "thorough": ({"preset": "thorough"}, 3),
    "no network": ({"network": False}, 6),
    "paper": ({"preset": "paper"}, 1),
}
# About a point below what was measured, and more where few people or no network make it noisy.
FLOORS = {
    "fast": {"figure": 89.1, "clothing": 74.1, "pck": 86},  # with no cut, 88.9 and 73.2
    "balanced": {"figure": 87.6, "clothing": 82.4, "pck": 87},
    "thorough": {"figure": 86.8, "clothing": 75.5, "pck": 88},
    "no network": {"figure": 84, "clothing": 62, "pck": 79},
    "paper": {"figure": 55, "clothing": 30},
}
FINDING_FLOORS = {
    "fast": {"everyone": 80, "recall": 88},
    "balanced": {"everyone": 85, "recall": 88},
}


def shortfalls(evaluation, floors):
    tallies = {m: [row.tallies[m] for row in evaluation.rows if m in row.tallies] for m in floors}
    scores = {m: round(float(measures.score(np.sum(t, axis=0))), 1) for m, t in tallies.items()}
    return {name: score for name, score in scores.items() if not score >= floors[name]}


@pytest.mark.parametrize("name", METHODS)
def test_boxed_people_score_above_the_floors(data, name):
    options, each = METHODS[name]
    people = select(read_people(data, "val"), ["pennfudan", "ccp", "lsp"], each)
    evaluation = evaluate_people(people, make_settings(**options), Workers(1))
    assert shortfalls(evaluation, FLOORS[name]) == {}


@pytest.mark.parametrize("preset", FINDING_FLOORS)
def test_whole_photos_score_above_the_floors(data, preset):
    scenes = select(read_scenes(data, "val"), ["voc"], 20)
    evaluation = evaluate_finding(scenes, [], make_settings(preset), Workers(1))
    assert shortfalls(evaluation, FINDING_FLOORS[preset]) == {}
