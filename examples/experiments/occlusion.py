"""What the part model and the occluder layer do for the sampler, with no network."""

import dataclasses
import tempfile

from variants import (
    BALANCED,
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
from bodyseg.evaluation.occluded import occluded_copy
from bodyseg.evaluation.people import select
from bodyseg.sampling.moves.table import Move

MEASURES = ("occlusion_aware_pck", "pcp", "visibility", "figure")


def blind_to_occluders(subject):
    """Without the part model's occluder mask, which is the layer's evidence."""
    evidence = subject.observation.evidence
    blind = {name: dataclasses.replace(each, occluder=None) for name, each in evidence.items()}
    return subject._replace(observation=dataclasses.replace(subject.observation, evidence=blind))


if __name__ == "__main__":
    options = arguments(__doc__)
    methods = {
        "generative model alone": Variant(GENERATIVE),
        "+ part model, no occluder layer": Variant(
            WITH_PARTS, {"without": [Move.OCCLUDER]}, edit_subject=blind_to_occluders
        ),
        "+ part model and occluder layer": Variant(WITH_PARTS),
        "`balanced`": Variant(BALANCED),
    }
    with tempfile.TemporaryDirectory() as folder:
        occluded = read_people(occluded_copy(options.data, folder), "val")
        print_header("occluded copy", *MEASURES)
        for name, variant in methods.items():
            evaluation = measure(options, select(occluded, None, options.limit), variant)
            print_row(name, *(figure_of(evaluation, "all", each) for each in MEASURES))

    quarter = {"warmup": WITH_PARTS.warmup // 4, "steps": WITH_PARTS.steps // 4}
    print_header("LSP val", "PCK")
    for name, variant in {
        "generative model alone": Variant(GENERATIVE),
        "+ part model, a quarter of the steps": Variant(WITH_PARTS, quarter),
        "+ part model": Variant(WITH_PARTS),
    }.items():
        print_row(
            name, figure_of(measure(options, val_people(options, "lsp"), variant), "lsp", "pck")
        )
