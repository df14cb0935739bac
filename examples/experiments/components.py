"""What each component adds, from the network alone to the whole system."""

import collections
import functools
from types import SimpleNamespace

import numpy as np
from variants import (
    GENERATIVE,
    WITH_PARTS,
    Variant,
    arguments,
    figure_of,
    measure,
    print_header,
    print_row,
    val_people,
)

from bodyseg.datasets import read_people
from bodyseg.evaluation.people import select
from bodyseg.grids import argmax, resample, sigmoid, softmax
from bodyseg.images import Window, open_photo
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.readouts import examples_for, fit_readout
from bodyseg.likelihood.weights import load_weights
from bodyseg.pipeline.reading import read_out, refined
from bodyseg.readout.linear import Readout
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

NO_PARTS = make_settings(detector=False, threads=1)
NO_SAMPLES = Variant(NO_PARTS, {"chains": 1, "warmup": 1, "steps": 1})
FROM_SAMPLES = ("shape", "wide shape", "hidden")
COLUMNS = [(group, "figure") for group in ("pennfudan", "pennfudan hard", "ccp", "coco")]
COLUMNS += [("ccp", "clothing"), ("pascal", "limbs"), ("coco", "pck"), ("lsp", "pck")]
COLUMNS += [
    ("coco", "visibility"),
    ("lsp", "visibility"),
    ("viper", "viewpoint"),
    ("pennfudan", "brier"),
]


def network_alone(person, image, box):
    """The network's own answers: thresholded maps, and the peaks of smoothed keypoint maps."""
    subject = NO_SAMPLES.look(image, box)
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
    return SimpleNamespace(
        mask=probability > 0.5,
        probability=probability,
        clothing=clothing,
        limbs=limbs,
        keypoints=np.column_stack([points, sigmoid(evidence.visibility)]),
        viewpoint=45 * int(evidence.viewpoint.argmax()),
    )


class SamplelessReadout(Readout):
    def __call__(self, model, features, shape=None):
        kept = {name: feature for name, feature in features.items() if name not in FROM_SAMPLES}
        return super().__call__(model, kept, shape)


def network_and_cut(coefficients, person, image, box):
    cut = read_out(*NO_SAMPLES.sample(image, box), SamplelessReadout(coefficients))
    cut = refined(open_photo(image), cut, NO_PARTS)
    maps = {name: getattr(cut, name) for name in ("mask", "probability", "clothing", "limbs")}
    return SimpleNamespace(**vars(network_alone(person, image, box)) | maps)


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
        coefficients = {model: fit_readout(model, batch) for model, batch in batches.items()}
    return coefficients


if __name__ == "__main__":
    options = arguments(__doc__)
    methods = {
        "network alone": network_alone,
        "+ cut": functools.partial(network_and_cut, refit_without_samples(options)),
        "+ sampler": NO_PARTS,
        "+ part model (`balanced`)": make_settings(),
        "generative model alone": GENERATIVE,
        "+ part model (`network=False`)": WITH_PARTS,
    }
    print_header("", *(" ".join(column) for column in COLUMNS))
    for name, method in methods.items():
        evaluation = measure(options, val_people(options), method)
        print_row(name, *(figure_of(evaluation, *column) for column in COLUMNS))
