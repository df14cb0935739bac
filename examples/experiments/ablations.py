"""What each move, the hierarchy and each likelihood term contribute, with no network.

Changes to the search keep the posterior, so they are also compared by the chains' mean
cold log-posterior, which is far less noisy than accuracy.
"""

import dataclasses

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

from bodyseg.likelihood.weights import load_weights
from bodyseg.sampling.levels import LADDER
from bodyseg.sampling.moves.table import COLD_SHARES, Move
from bodyseg.workers import Workers

DETECTOR_MOVES = (Move.KEYPOINT_MAPS, Move.DETECTED_POSE)
DATA_DRIVEN = (*DETECTOR_MOVES, Move.PARALLEL_EDGES)
UNUSED = (Move.EXCURSION, Move.OWN)
SHORT = {"chains": 4, "warmup": 900, "steps": 8}
FLAT = [LADDER[-2]._replace(share=1 - LADDER[-1].share), LADDER[-1]]
SEARCHES = {
    "one level": {"ladder": FLAT},
    "one level, twice the steps": {"ladder": FLAT, "warmup": 1800},
    "no population": {"ladder": [level._replace(population=1) for level in LADDER]},
    **{
        f"no `{move.name}`": {"without": [move]}
        for move in Move
        if COLD_SHARES[move] and move not in UNUSED
    },
    "no data-driven move": {"without": DATA_DRIVEN},
}
# Detected starts make the big jumps that data-driven moves would, so these do without them.
JUMPS = {
    "no data-driven move": {"without": DATA_DRIVEN},
    "the same, twice the steps": {"without": DATA_DRIVEN, "warmup": 1800},
    "parallel edges": {"without": DETECTOR_MOVES},
    "all data-driven moves": {},
    "and detected starts": {"detected_starts": True},
}
TERMS = {
    "colour homogeneity": {"colour": 0.0},
    "learned skin and hair colours": {"skin": 0.0},
    "edges": {"outline": 0.0, "seams": 0.0},
    "box": {"box": 0.0, "outside": 0.0},
}


def log_posteriors(person):
    """The chains' mean log-posterior under each search, less that under the full one."""
    plans = [SHORT | change for change in ({}, *SEARCHES.values())]
    traces = (
        Variant(WITH_PARTS, plan).sample(person.read_image(), person.box)[1] for plan in plans
    )
    full, *others = (trace.sharpest.log_posterior.mean() for trace in traces)
    return np.array(others) - full


if __name__ == "__main__":
    options = arguments(__doc__)
    people = val_people(options, "pennfudan", "ccp", "lsp")
    gains = np.array(list(Workers(options.jobs).map(log_posteriors, people, "person")))
    print_header("search", "change in log-posterior", "standard error")
    for name, column in zip(SEARCHES, gains.T, strict=True):
        print_row(name, float(column.mean()), float(column.std() / np.sqrt(len(column))))

    print_header("from prior starts, with", "LSP PCK")
    for name, change in JUMPS.items():
        variant = Variant(WITH_PARTS, SHORT | {"detected_starts": False} | change)
        print_row(
            name, figure_of(measure(options, val_people(options, "lsp"), variant), "lsp", "pck")
        )

    weights = load_weights("generative")
    columns = [("pennfudan", "figure"), ("ccp", "figure"), ("ccp", "clothing"), ("lsp", "pck")]
    print_header("term left out", *(" ".join(column) for column in columns))
    for name, change in {"none": {}, **TERMS}.items():
        variant = Variant(GENERATIVE, weights=dataclasses.replace(weights, **change))
        evaluation = measure(options, people, variant)
        print_row(name, *(figure_of(evaluation, *column) for column in columns))
