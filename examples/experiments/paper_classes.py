"""The classes of the body paper's table 1, on CCP val: IoU at three levels of detail."""

import functools

import numpy as np
from variants import GENERATIVE, Variant, arguments, print_header, print_row, val_people

from bodyseg.datasets import IGNORE, UNKNOWN_CLOTHING
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

CLASSES = {  # each as a set of Clothing numbers
    "figure": [1, 2, 3, 4, 5, 6, 7],
    "head": [1, 2],
    "upper body": [3, 4],
    "lower body": [5, 6, 7],
    "hair": [1],
    "face": [2],
    "upper clothes": [3],
    "arms": [4],
    "lower clothes": [5],
    "legs": [6, 7],
    "background": [0],
}
METHODS = {
    "`paper`": Variant(make_settings("paper")),
    "generative model alone": Variant(GENERATIVE),
    "`balanced`": Variant(make_settings(threads=1)),
}


def overlaps(variant, person):
    found = variant(person, person.read_image(), person.box).clothing
    truth = person.read_labels("clothing")
    known = (truth != IGNORE) & (truth != UNKNOWN_CLOTHING)
    pairs = [(np.isin(found[known], c), np.isin(truth[known], c)) for c in CLASSES.values()]
    return [((a & b).sum(), (a | b).sum()) for a, b in pairs]


if __name__ == "__main__":
    options = arguments(__doc__)
    print_header("", *CLASSES)
    for name, variant in METHODS.items():
        each = functools.partial(overlaps, variant)
        shared, joined = np.sum(
            list(Workers(options.jobs).map(each, val_people(options, "ccp"), "person")), 0
        ).T
        print_row(name, *(100 * shared / np.maximum(joined, 1)).tolist())
