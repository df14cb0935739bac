"""How good cut-outs and garments are, on val.

    python examples/experiments/cut_outs.py DATA [MEASURE ...] [--preset balanced] [--limit 20]

The measures are edge, rim, gaps, garments and lengths; docs/cut-outs.md defines them.
"""

import argparse
import io
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

import bodyseg
from bodyseg import Garment
from bodyseg.datasets import Person, read_people
from bodyseg.evaluation import measures
from bodyseg.exports import cut_out

Segment = Callable[..., bodyseg.Result]

FASHION = ("fashionista", "ccp")
GREEN, LIGHT, GREY = (20, 200, 60), (235, 233, 228), 128
GREEN_EXCESS = 20  # levels by which green must pass red and blue to show as a rim
RIM_DEPTH = 2
LEAST_GAP = 100


def over_backdrop(person: Person, colour: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The person and their bag before a backdrop, as a JPEG with a lens's blur; and the mask."""
    truth = person.read_labels("mask") > 0
    alpha = ndimage.gaussian_filter(truth.astype(float), 0.7)[..., None]
    light = np.linspace(4, -4, len(truth))[:, None, None]
    backdrop = colour + light + np.random.default_rng(0).normal(0, 2, (*truth.shape, 3))
    mixed = alpha * person.read_image() + (1 - alpha) * backdrop
    file = io.BytesIO()
    Image.fromarray(mixed.round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
    return np.asarray(Image.open(file)), truth


def green_rim(picture: np.ndarray, original: np.ndarray) -> np.ndarray:
    """The share of the outline with a pixel beside it that shows green over grey."""
    alpha = picture[..., 3:] / 255
    shown = alpha * picture[..., :3] + (1 - alpha) * GREY
    is_green, was_green = (
        each[..., 1] - each[..., ::2].max(axis=-1) > GREEN_EXCESS
        for each in (shown, original.astype(int))
    )
    mask = alpha[..., 0] > 0.5
    outline = mask & ~ndimage.binary_erosion(mask, border_value=1)
    rim = ndimage.maximum_filter(is_green & ~was_green, 2 * RIM_DEPTH + 1)
    return measures.share((rim & outline).sum(), outline.sum())


def filled_gaps(mask: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of the enclosed gaps of which the mask holds more than half."""
    gaps, count = ndimage.label(ndimage.binary_fill_holes(truth) & ~truth)
    areas, held = (np.bincount(gaps.ravel(), w, count + 1)[1:] for w in (None, mask.ravel()))
    return measures.share((held > areas / 2)[areas >= LEAST_GAP].sum(), (areas >= LEAST_GAP).sum())


def of_sources(people: Sequence[Person], sources: Sequence[str]) -> list[Person]:
    return [person for person in people if person.source in sources]


def edge(people: Sequence[Person], segment: Segment) -> None:
    tallies = {"no box": [], "box given": [], "the hard mask, box given": []}
    for person in of_sources(people, ["portrait"]):
        image, truth = person.read_image(), person.read_labels("mask")
        for name, box in zip(tallies, (None, person.box), strict=False):
            result = segment(image, box)
            alpha = np.asarray(cut_out(image, result))[..., 3] / 255
            tallies[name].append(measures.edge_error(alpha, truth))
        tallies["the hard mask, box given"].append(measures.edge_error(result.mask * 1.0, truth))
    for name, tally in tallies.items():
        print(f"| edge error, {name} | {measures.estimate(tally)} |")


def rim(people: Sequence[Person], segment: Segment) -> None:
    tallies = []
    for person in of_sources(people, FASHION):
        image, _ = over_backdrop(person, GREEN)
        picture = np.asarray(cut_out(image, segment(image, person.box)))
        tallies.append(green_rim(picture, person.read_image()))
    print(f"| green rim | {measures.estimate(tallies)} |")


def gaps(people: Sequence[Person], segment: Segment) -> None:
    tallies = []
    for person in of_sources(people, FASHION):
        image, truth = over_backdrop(person, LIGHT)
        if filled_gaps(truth, truth)[1]:
            tallies.append(filled_gaps(segment(image, person.box).mask, truth))
    if tallies:
        print(f"| filled gaps, of {np.sum(tallies, 0)[1, 0]:.0f} | {measures.estimate(tallies)} |")


def garments(people: Sequence[Person], segment: Segment) -> None:
    for source in FASHION:
        tallies = [
            measures.garments(segment(p.read_image(), p.box).garments, p.read_labels("garments"))
            for p in of_sources(people, [source])
        ]
        overlap, union = np.sum(tallies, axis=0)
        each = zip(list(Garment)[1:], 100 * overlap / np.maximum(union, 1), strict=True)
        classes = ", ".join(f"{garment.name.lower()} {iou:.1f}" for garment, iou in each)
        print(f"| garments, {source} | {measures.estimate(tallies)}: {classes} |")


def lengths(people: Sequence[Person], segment: Segment) -> None:
    tallies = []
    for person in of_sources(people, FASHION):
        one, other = (segment(person.read_image(), person.box, seed=seed) for seed in (0, 1))
        changed = (one.sleeves, one.trousers) != (other.sleeves, other.trousers)
        tallies.append(measures.share(changed, 1))
    print(f"| the seed changes sleeves or trousers | {measures.estimate(tallies)} |")


def main() -> None:
    known = {measure.__name__: measure for measure in (edge, rim, gaps, garments, lengths)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("measures", nargs="*", choices=[*known, []])
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--priors")
    parser.add_argument("--limit", type=int, help="use only this many people of each source")
    options = parser.parse_args()

    def segment(image: np.ndarray, box: object, seed: int = 0) -> bodyseg.Result:
        return bodyseg.segment(image, box, preset=options.preset, priors=options.priors, seed=seed)

    everyone = read_people(options.data, "val")
    people = [p for s in (*FASHION, "portrait") for p in of_sources(everyone, [s])[: options.limit]]
    print("| measure | % |\n|---|---|")
    for name in options.measures or known:
        known[name](people, segment)


if __name__ == "__main__":
    main()
