"""What each component adds, from the network alone to the whole system."""

import collections
import functools
import tempfile
from types import SimpleNamespace

import numpy as np
from variants import (
    BALANCED,
    GENERATIVE,
    WITH_PARTS,
    Variant,
    arguments,
    figure_of,
    measure,
    others_gain,
    print_header,
    print_row,
    print_totals,
    totals,
    val_people,
    without_rendered_terms,
)

from bodyseg.datasets import HIDDEN, read_people
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import occluded_copy
from bodyseg.evaluation.people import select
from bodyseg.grids import argmax, resample, sigmoid, softmax
from bodyseg.hints import NO_HINTS
from bodyseg.images import Window, open_photo
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.readouts import examples_for, fit_readout
from bodyseg.likelihood.weights import VISIBLE_RATE, load_weights
from bodyseg.pipeline.reading import read_out, refined
from bodyseg.readout.linear import Readout
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

NO_PARTS = make_settings(detector=False, threads=1)
NO_SAMPLES = Variant(NO_PARTS, {"chains": 1, "warmup": 1, "steps": 1})
VISIBLE_ODDS = np.log(VISIBLE_RATE / (1 - VISIBLE_RATE))  # the network's are for even odds
FROM_SAMPLES = ("shape", "wide shape", "hidden")
COLUMNS = [(group, "figure") for group in ("pennfudan", "pennfudan hard", "ccp", "coco")]
COLUMNS += [("ccp", "clothing"), ("pascal", "limbs"), ("coco", "pck"), ("lsp", "pck")]
COLUMNS += [
    ("coco", "visibility"),
    ("lsp", "visibility"),
    ("viper", "viewpoint"),
    ("pennfudan", "brier"),
]


def network_alone(person, image, box, hints=NO_HINTS):
    """The network's own answers: thresholded maps, and the peaks of smoothed keypoint maps."""
    subject = NO_SAMPLES.look(image, box, hints)
    evidence = subject.observation.evidence["network"]
    x0, y0, x1, y1 = subject.origin.window
    shape, margins = (y1 - y0, x1 - x0), ((y0, len(image) - y1), (x0, image.shape[1] - x1))
    probability = np.pad(sigmoid(resample(evidence.figure, shape)), margins)
    clothing, limbs = (
        np.pad(argmax(resample(scores, shape)) + 1, margins) * (probability > 0.5)
        for scores in (evidence.clothing, evidence.limbs)
    )
    fine = 2 * np.array(evidence.keypoints.shape[1:])
    heat = resample(softmax(evidence.keypoints, axis=(1, 2)), fine, 2.5)
    cells = np.column_stack(np.divmod(heat.reshape(len(heat), -1).argmax(axis=1), fine[1])[::-1])
    points = Window(x0, y0, x1, y1, *fine[::-1]).to_photo(cells + 0.5)
    whole = evidence.figure if evidence.whole is None else evidence.whole
    return SimpleNamespace(
        mask=probability > 0.5,
        whole=np.pad(resample(whole, shape) > 0, margins),
        probability=probability,
        clothing=clothing,
        limbs=limbs,
        keypoints=np.column_stack([points, sigmoid(evidence.visibility + VISIBLE_ODDS)]),
        viewpoint=45 * int(evidence.viewpoint.argmax()),
    )


class SamplelessReadout(Readout):
    def __call__(self, model, features, shape=None):
        kept = {name: feature for name, feature in features.items() if name not in FROM_SAMPLES}
        return super().__call__(model, kept, shape)


def network_and_cut(coefficients, person, image, box, hints=NO_HINTS):
    cut = read_out(*NO_SAMPLES.sample(image, box, hints), SamplelessReadout(coefficients))
    cut = refined(open_photo(image), cut, NO_PARTS)
    maps = {name: getattr(cut, name) for name in ("mask", "probability", "clothing", "limbs")}
    return SimpleNamespace(**vars(network_alone(person, image, box, hints)) | maps)


def sampleless_examples(coefficients, person):
    seen = {}
    readout = SamplelessReadout(
        coefficients, lambda model, features: seen.update({model: features})
    )
    window = read_out(*NO_SAMPLES.sample(person.read_image(), person.box), readout).maps.window
    random = np.random.default_rng(0)
    return {model: examples_for(model, seen[model], person, window, random) for model in seen}


def refit_without_samples(options):
    """The cut's linear models, fitted afresh so that leaving the samples out is a fair test."""
    people = [person for person in read_people(options.data, "train") if is_held_out(person)]
    people, coefficients = (
        select(people, None, options.limit)[::2],
        load_weights("network").readouts,
    )
    for _ in range(2):
        batches = collections.defaultdict(list)
        each = functools.partial(sampleless_examples, coefficients)
        for examples in Workers(options.jobs).map(each, people, "person"):
            for model in examples.keys() - {"viewpoint", "visibility"}:
                batches[model] += [examples[model]] if examples[model] else []
        coefficients = {
            model: fit_readout(model, batch) for model, batch in batches.items() if batch
        }
    return coefficients


def behind_another(method, pair):
    """Tallies for a person with somebody pasted in front, given that person uncovered too."""
    person, uncovered = pair
    result, truth = method(person, person.read_image(), person.box), person.keypoints
    hidden = np.where(truth[:, [2]] == HIDDEN, truth, 0)
    tallies = {
        "occluded PCK": measures.pck(result.keypoints, truth, person.box),
        "PCK of hidden joints": measures.pck(result.keypoints, hidden, person.box),
        "occluded visibility": measures.visibility(result.keypoints, truth),
    }
    if person.labelled_by_people("mask"):
        tallies["occluded figure"] = measures.figure(result.mask, person.read_labels("mask"))
        tallies["whole"] = measures.figure(result.whole, uncovered.read_labels("mask"))
    return tallies


if __name__ == "__main__":
    tables = ("plain", "occluded")
    options = arguments(__doc__, tables=(tables, tables))
    unrendered = without_rendered_terms(load_weights("network"))
    methods = {
        "network alone": network_alone,
        "+ cut": functools.partial(network_and_cut, refit_without_samples(options)),
        "+ sampler, no rendered terms": Variant(NO_PARTS, weights=unrendered),
        "+ rendered terms": Variant(NO_PARTS),
        "+ part model (`balanced`)": Variant(BALANCED),
        "generative model alone": Variant(GENERATIVE),
        "+ part model (`network=False`)": Variant(WITH_PARTS),
    }
    if "plain" in options.tables:
        people = val_people(options, "pennfudan", "ccp", "coco", "pascal", "lsp", "viper")
        print_header("", *(" ".join(column) for column in COLUMNS))
        for name, method in methods.items():
            evaluation = measure(options, people, method)
            print_row(name, *(figure_of(evaluation, *column) for column in COLUMNS))
    if "occluded" in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            uncovered = {person.id: person for person in read_people(options.data, "val")}
            copies = read_people(occluded_copy(options.data, folder), "val")
            pairs = [(copy, uncovered[copy.id]) for copy in select(copies, None, options.limit)]
            print_totals(
                "",
                {
                    name: totals(options, behind_another, method, pairs)
                    | totals(options, others_gain, method, val_people(options, "lsp"))
                    for name, method in methods.items()
                },
            )
