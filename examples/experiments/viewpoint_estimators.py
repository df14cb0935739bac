"""Viewpoint accuracy on VIPeR val and its mirror images, by each estimator."""

import functools

import numpy as np
from variants import GENERATIVE, WITH_PARTS, Variant, arguments, print_header, print_row, val_people

from bodyseg.sampling.viewpoint import viewpoint_scores
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

ESTIMATORS = ("visits", "flat", "exponential")


def hits(settings, person):
    image, right = person.read_image(), []
    for picture, truth in ((image, person.viewpoint), (image[:, ::-1], -person.viewpoint % 360)):
        result = Variant(settings)(person, picture, person.box)
        scores = [viewpoint_scores(result.trace, method) for method in ESTIMATORS]
        right.append(45 * np.argmax([*scores, result.viewpoint_probabilities], axis=1) == truth)
    return right


if __name__ == "__main__":
    options = arguments(__doc__)
    print_header("", *ESTIMATORS, "default")
    for name, settings in {
        "generative model alone": GENERATIVE,
        "`network=False`": WITH_PARTS,
        "`balanced`": make_settings(threads=1),
    }.items():
        each = functools.partial(hits, settings)
        right = list(Workers(options.jobs).map(each, val_people(options, "viper"), "person"))
        print_row(name, *(100 * np.mean(right, axis=(0, 1))).tolist())
