"""The comparisons of the occlusion paper's figure 6, each a `Recipe` of the same trainer.

    python examples/experiments/part_model.py DATA WORK [--people 1500] [--variants 3] [--only NAME]

Trains each model into WORK, unless it is there already, and prints a table of the part model alone
on val and on the occluded copy of val, with the shipped model as the last row.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.special import expit

from bodyseg.datasets import Person, read_people
from bodyseg.detectors.parts import Mixtures, PartModel, load_part_model
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import occluded_copy
from bodyseg.learning.detector import Recipe, fit_detector

PLAIN = Recipe(synthetic=0, mislabelled=False)
SYNTHETIC = Recipe(mislabelled=False)
FULL = Recipe()
BASELINE = "FMP6.1+syn"
RECIPES = {
    "FMP6": dataclasses.replace(PLAIN, mixtures=Mixtures(6, 1, 0)),
    "FMP6.1": dataclasses.replace(PLAIN, mixtures=Mixtures(6, 1, 1)),
    "FMP6.1+syn": dataclasses.replace(SYNTHETIC, mixtures=Mixtures(6, 1, 1)),
    "FMP6.1+syn+struct": dataclasses.replace(FULL, mixtures=Mixtures(6, 1, 1)),
    "OMP32": PLAIN,
    "OMP32+syn": SYNTHETIC,
    "OMP32+struct": dataclasses.replace(FULL, synthetic=0),
    "OMP32+syn+struct": FULL,
    "OMP12+syn+struct": dataclasses.replace(FULL, mixtures=Mixtures(10, 1, 2)),
    "OMP52+syn+struct": dataclasses.replace(FULL, mixtures=Mixtures(10, 5, 2)),
}
MEASURES = ("PCK", "occlusion-aware PCK", "PCP", "visibility")


def predict(model: PartModel, person: Person) -> np.ndarray:
    """(19, 3) keypoints. A model without hidden states calls them all visible."""
    evidence = model.evidence(person.read_image(), person.box)
    visible = expit(evidence.visibility) if model.scorer.mixtures.hidden else np.ones(19)
    return np.column_stack([evidence.poses[0], visible])


def tallies(model: PartModel, people: list[Person]) -> dict[str, list[measures.Tally]]:
    rows = []
    for person in people:
        found, truth = predict(model, person), person.keypoints
        rows.append(
            (
                measures.pck(found, truth, person.box),
                measures.occlusion_aware_pck(found, truth, person.box),
                measures.pcp(found, truth),
                measures.visibility(found, truth),
            )
        )
    return dict(zip(MEASURES, map(list, zip(*rows, strict=True)), strict=True))


def print_occluder_map(model: PartModel, people: list[Person]) -> None:
    """Precision and recall for the pasted person's pixels inside the box."""
    odds, pasted = [], []
    for person in people:
        image, (x0, y0, x1, y1) = person.read_image(), map(round, person.box)
        found = Image.fromarray(model.evidence(image, person.box).occluder)
        found = found.resize(image.shape[1::-1], Image.Resampling.BILINEAR)
        truth = Image.open(person.mask.parents[1] / "occluder" / person.mask.name)
        odds.append(np.asarray(found)[y0:y1, x0:x1].ravel())
        pasted.append(np.asarray(truth)[y0:y1, x0:x1].ravel() > 0)
    called, pasted = np.concatenate(odds) > 0, np.concatenate(pasted)
    print(
        f"\nOccluder map: precision {pasted[called].mean():.0%}, recall {called[pasted].mean():.0%}"
    )


def val_sets(data: Path, work: Path) -> dict[str, list[Person]]:
    occluded = work / "occluded"
    if not (occluded / "people.jsonl").exists():
        occluded_copy(data, occluded)
    people = [p for p in read_people(data, "val") if p.labelled_by_people("keypoints")]
    sources = sorted({person.source for person in people})
    sets = {source: [p for p in people if p.source == source] for source in sources}
    return sets | {"occluded": read_people(occluded, "val")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--people", type=int, default=1500)
    parser.add_argument("--variants", type=int, default=3)
    parser.add_argument("--only", action="append", choices=RECIPES)
    arguments = parser.parse_args()
    sets = val_sets(arguments.data, arguments.work)
    size = {"people": arguments.people, "variants": arguments.variants}
    results = {}
    for name in [*dict.fromkeys([BASELINE, *(arguments.only or RECIPES)]), "shipped"]:
        folder = None
        if name in RECIPES:
            folder = arguments.work / f"{name}-{arguments.people}x{arguments.variants}"
            if not (folder / "detector.npz").exists():
                recipe = dataclasses.replace(RECIPES[name], **size)
                fit_detector(arguments.data, folder, recipe=recipe)
        results[name] = {key: tallies(load_part_model(folder), sets[key]) for key in sets}
    for key, people in sets.items():
        print(f"\n{key}, {len(people)} people\n")
        print("| model |", " | ".join(MEASURES), f"| occlusion-aware PCK over {BASELINE} |")
        print("|---" * (len(MEASURES) + 2) + "|")
        for name, result in results.items():
            figures = [str(measures.estimate(result[key][measure])) for measure in MEASURES]
            pair = (each[key]["occlusion-aware PCK"] for each in (result, results[BASELINE]))
            print("|", " | ".join([name, *figures, str(measures.estimate_gain(*pair))]), "|")
    print_occluder_map(load_part_model(), sets["occluded"])


if __name__ == "__main__":
    main()
