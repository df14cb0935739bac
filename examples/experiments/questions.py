"""What the posterior's answers are worth, on val, with the box given.

    python examples/experiments/questions.py DATA [MEASURE ...] [--preset balanced]

The measures are clicks, draws (with quality) and whole; docs/draws.md defines them.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import ndimage, stats

import bodyseg
from bodyseg.datasets import IGNORE, THIS_PERSON, Person, read_people
from bodyseg.datasets import occlusion as pasting
from bodyseg.evaluation import measures
from bodyseg.evaluation.occluded import COVER

Segment = Callable[..., bodyseg.Result]

CLICKS, DRAWS, MISS_COST = 5, 32, 20


def iou(mask: np.ndarray, truth: np.ndarray) -> float:
    return float(measures.score(measures.figure(mask, truth)))


def spread_over(people: Sequence[Person], source: str, count: int) -> list[Person]:
    own = [p for p in people if p.source == source and p.labelled_by_people("mask") and not p.hard]
    return [own[i] for i in np.unique(np.linspace(0, len(own) - 1, count).astype(int))]


def clicked(person: Person, segment: Segment) -> Iterator[float]:
    """The IoU after no click, then after each click at the pixel deepest inside an error."""
    image, truth = person.read_image(), person.read_labels("mask")
    marks: dict[str, list[tuple[int, int]]] = {"person": [], "background": []}
    for _ in range(CLICKS + 1):
        mask = segment(image, person.box, hints=bodyseg.Hints(**marks)).mask
        yield iou(mask, truth)
        errors = [~mask & (truth == THIS_PERSON), mask & (truth != THIS_PERSON) & (truth != IGNORE)]
        depths = np.array([ndimage.distance_transform_edt(np.pad(each, 1)) for each in errors])
        kind, y, x = np.unravel_index(depths.argmax(), depths.shape)
        if depths.any():
            marks[list(marks)[kind]].append((x - 1, y - 1))


def clicks(people: Sequence[Person], segment: Segment) -> None:
    scores = np.mean([list(clicked(p, segment)) for p in spread_over(people, "coco", 60)], axis=0)
    print("| IoU after 0 to 5 clicks |", ", ".join(f"{score:.1f}" for score in scores), "|")


def interval_cost(low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(high - low + MISS_COST * np.abs(truth - truth.clip(low, high))))


def drawn_figures(result: bodyseg.Result, truth: np.ndarray) -> list[float]:
    """Log areas (true, the mask's, two quantiles), IoUs (the mask's, best, mean) and ms a draw."""
    start = time.process_time()
    masks = [draw.mask for draw in result.draws(DRAWS)]
    milliseconds = 1e3 * (time.process_time() - start) / DRAWS
    true, own, *areas = (
        np.log(np.count_nonzero(mask & (truth != IGNORE)) + 1)
        for mask in (truth == THIS_PERSON, result.mask, *masks)
    )
    scores = [iou(mask, truth) for mask in masks]
    overlaps = iou(result.mask, truth), max(scores), np.mean(scores)
    return [true, own, *np.quantile(areas, [0.05, 0.95]), *overlaps, milliseconds]


def draw_measures(figures: Sequence[Sequence[float]]) -> dict[str, float]:
    true, own, low, high, mask, best, mean, milliseconds = np.transpose(figures)
    fixed = min(interval_cost(own - width, own + width, true) for width in np.abs(true - own))
    return {
        "area coverage": 100 * np.mean((low <= true) & (true <= high)),
        "interval cost": 100 * interval_cost(low, high, true) / fixed,
        "best draw − mask": np.mean(best - mask),
        "average draw − mask": np.mean(mean - mask),
        "ms a draw": np.median(milliseconds),
    }


def draws(people: Sequence[Person], segment: Segment) -> None:
    figures, stated, true = [], [], []
    for person in spread_over(people, "coco", 100) + spread_over(people, "pennfudan", 50):
        result, truth = segment(person.read_image(), person.box), person.read_labels("mask")
        figures.append(drawn_figures(result, truth))
        stated.append(100 * result.quality)
        true.append(iou(result.mask, truth))
    found = draw_measures(figures)
    found["quality rank"] = 100 * stats.spearmanr(stated, true).statistic
    found["quality error"] = np.abs(np.subtract(stated, true)).mean()
    for name, value in found.items():
        print(f"| {name} | {value:.1f} |")


def pasted_pairs(people: Sequence[Person]) -> Iterator[tuple[pasting.LabelledPicture, np.ndarray]]:
    """Each of the people behind another of them, with their uncovered mask."""
    cutouts = [pasting.cut_out(p.read_image(), p.read_labels("mask")) for p in people]
    for number, person in enumerate(people):
        others, generator = cutouts[:number] + cutouts[number + 1 :], np.random.default_rng(number)
        subject = pasting.LabelledPicture.read(person)
        if others and (pasted := pasting.occlude(subject, others, generator, COVER)):
            yield pasted[0], subject.mask


def whole(people: Sequence[Person], segment: Segment) -> None:
    pedestrians = [p for p in spread_over(people, "pennfudan", 100) if pasting.can_occlude(p)]
    scores = []
    for covered, truth in pasted_pairs(pedestrians):
        result = segment(covered.image, pasting.visible_box(covered, "pennfudan"))
        scores.append([iou(result.whole, truth), iou(result.mask, truth)])
    if scores:  # it takes two pedestrians
        print("| whole | {:.1f} |\n| the mask alone | {:.1f} |".format(*np.mean(scores, axis=0)))


def main() -> None:
    known = {measure.__name__: measure for measure in (clicks, draws, whole)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("measures", nargs="*", choices=[*known, []])
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--priors")
    parser.add_argument("--limit", type=int, help="use only this many people of each source")
    parser.add_argument("--no-network", action="store_true")
    options = parser.parse_args()
    settings = {"preset": options.preset, "priors": options.priors}
    settings |= {"network": not options.no_network}

    def segment(image: np.ndarray, box: object, **others: object) -> bodyseg.Result:
        return bodyseg.segment(image, box, **settings, **others)

    people = read_people(options.data, "val")
    if options.limit:
        people = [p for s in ("coco", "pennfudan") for p in spread_over(people, s, options.limit)]
    print("| measure | value |\n|---|---|")
    for name in options.measures or known:
        known[name](people, segment)


if __name__ == "__main__":
    main()
