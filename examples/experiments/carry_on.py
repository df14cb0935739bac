"""What `fit network` gains on a new kind of photo, and what it keeps.

    python examples/experiments/carry_on.py DATA OUT [--steps N] [--limit 60]

The new source imitates a thermal camera, which no network has seen. A user labels the masks of 200
such photos, made from train people whom the shipped networks never saw. The figures are on val.
"""

import argparse
import json
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageFilter

import bodyseg
from bodyseg.datasets import read_people
from bodyseg.evaluation.people import Predictor, evaluate
from bodyseg.learning.holdout import is_held_out
from bodyseg.learning.network import fit_network

LABELLED = 200
COLUMNS = [
    ("pennfudan", "figure"),
    ("coco", "figure"),
    ("ccp", "clothing"),
    ("ccp", "garments"),
    ("pascal", "limbs"),
    ("coco", "pck"),
    ("viper", "viewpoint"),
]


def thermal(image: np.ndarray) -> np.ndarray:
    """Soft, and in false colours in which dark things glow."""
    grey = np.asarray(Image.fromarray(image).convert("L").filter(ImageFilter.GaussianBlur(1)))
    return matplotlib.colormaps["inferno"](255 - grey, bytes=True)[..., :3].copy()


def write_source(data: str, folder: Path) -> None:
    people = [p for p in read_people(data, "train") if p.labelled_by_people("mask")]
    unseen = [person for person in people if is_held_out(person)]
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for number, index in enumerate(np.random.default_rng(0).permutation(len(unseen))[:LABELLED]):
        person, files = unseen[index], {"image": f"{number}.jpg", "mask": f"{number}.png"}
        Image.fromarray(thermal(person.read_image())).save(folder / files["image"], quality=95)
        Image.fromarray(person.read_labels("mask")).save(folder / files["mask"])
        facts = {"id": f"thermal/{number}", "source": "thermal", "split": "train"}
        lines.append(json.dumps(facts | files | {"box": list(person.box)}) + "\n")
    (folder / "people.jsonl").write_text("".join(lines))


def method(priors: Path | None, is_thermal: bool) -> Predictor:
    def predict(person: object, image: np.ndarray, box: tuple) -> bodyseg.Result:
        shown = thermal(image) if is_thermal else image
        return bodyseg.segment(shown, box, priors=priors, threads=1)

    return predict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--limit", type=int, default=60, help="val people of each source")
    options = parser.parse_args()

    write_source(options.data, options.out / "thermal")
    fit_network(options.out / "thermal", options.out / "priors", steps=options.steps)
    print("| photos | networks |", " | ".join(" ".join(column) for column in COLUMNS), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    sources = {source for source, _ in COLUMNS}
    for photos in ("thermal", "ordinary"):
        for networks, priors in (("shipped", None), ("carried on", options.out / "priors")):
            predict = method(priors, photos == "thermal")
            found = evaluate(options.data, predict, sources=sources, limit=options.limit).summary()
            figures = (f"{found[source][measure].value:.1f}" for source, measure in COLUMNS)
            print(f"| {photos} | {networks} |", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
