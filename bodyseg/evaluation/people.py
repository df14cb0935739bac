"""Measuring a method on labelled people whose boxes are given."""

import dataclasses
import functools
import itertools
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.datasets import LabelledPhoto, Person, read_people
from bodyseg.errors import BodysegError
from bodyseg.evaluation import measures
from bodyseg.evaluation.measures import Estimate, Tally
from bodyseg.model.labels import Box
from bodyseg.settings import Settings
from bodyseg.workers import Workers

Predictor = Callable[[Person, np.ndarray, Box], Any]
"""Takes a person, their picture and a box. Returns an object with any of `Result`'s `mask`,
`probability`, `clothing`, `garments`, `limbs`, `keypoints`, `keypoint_samples` and
`viewpoint`."""

Summary = dict[str, dict[str, Estimate]]
"""Each group's estimate of each measure."""

Labelled = TypeVar("Labelled", Person, LabelledPhoto)

LABEL_FIELDS = ("mask", "clothing", "garments", "limbs", "keypoints", "viewpoint")
CIRCLES = (50, 90)


@dataclass(frozen=True)
class Measured:
    """One person's or photo's tallies, and the values that are summarised by their median."""

    id: str
    group: str
    tallies: dict[str, Tally]
    values: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    """What was measured. A group is a source; its hard people are apart, as "SOURCE hard"."""

    rows: list[Measured]

    def tallies(self, group: str, measure: str) -> dict[str, Tally]:
        """The tally of each person in the group who has one, by id."""
        rows = (row for row in self.rows if row.group == group and measure in row.tallies)
        return {row.id: row.tallies[measure] for row in rows}

    def worst(self, group: str, measure: str, count: int = 10) -> list[tuple[str, float]]:
        """The ids and scores of the people with the worst scores."""
        scores = [(i, float(measures.score(t))) for i, t in self.tallies(group, measure).items()]
        return sorted(
            scores, key=lambda each: each[1], reverse=measure in measures.LOWER_IS_BETTER
        )[:count]

    def summary(self) -> Summary:
        """Every measure of every group, with bootstrap intervals."""
        summary: Summary = {row.group: {} for row in self.rows}
        for group, name in self._names("tallies"):
            summary[group][name] = measures.estimate(list(self.tallies(group, name).values()))
        for group, name in self._names("values"):
            rows = (row for row in self.rows if row.group == group and name in row.values)
            summary[group][name] = measures.estimate_median([row.values[name] for row in rows])
        return summary

    def gain_over(self, baseline: "Evaluation") -> Summary:
        """These figures minus the baseline's, on the people in both, with paired intervals."""
        gains: Summary = {}
        for group, name in self._names("tallies"):
            ours, theirs = self.tallies(group, name), baseline.tallies(group, name)
            if shared := [each for each in ours if each in theirs]:
                gain = measures.estimate_gain(
                    [ours[i] for i in shared], [theirs[i] for i in shared]
                )
                gains.setdefault(group, {})[name] = gain
        return gains

    def _names(self, kind: str) -> Iterable[tuple[str, str]]:
        return dict.fromkeys((row.group, name) for row in self.rows for name in getattr(row, kind))


def evaluate(
    data: PathLike,
    method: Settings | Predictor,
    *,
    split: str = "val",
    sources: Collection[str] | None = None,
    limit: int | None = None,
    box_noise: float = 0.0,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Evaluation:
    """Measure a method on a data set, against the labels that people made.

    Parameters
    ----------
    data : a folder with a people.jsonl, or a COCO keypoints file.
    method : bodyseg's settings, or your own `Predictor`.
    sources, limit : take only these sources, and only this many people of each.
    box_noise : the standard deviation of a shift of each side of the box, as a share of its height.
    jobs, scheduler : see `Workers`.

    Examples
    --------
    >>> evaluation = evaluate(DATA, make_settings("fast"), sources=["ccp"])  # doctest: +SKIP
    >>> evaluation.summary()["ccp"]["figure"], evaluation.worst("ccp", "figure")  # doctest: +SKIP
    """
    people = select(read_people(data, split), sources, limit)
    return evaluate_people(people, method, Workers(jobs, scheduler), box_noise=box_noise, seed=seed)


def evaluate_people(
    people: Sequence[Person],
    method: Settings | Predictor,
    workers: Workers,
    *,
    box_noise: float = 0.0,
    seed: int = 0,
) -> Evaluation:
    """As `evaluate`, on people of your choice."""
    people = [each for each in people if any(map(each.labelled_by_people, LABEL_FIELDS))]
    if not people:
        raise BodysegError("none of these people has a label that people made, so none is measured")
    if isinstance(method, Settings):
        method = predictor(workers.settings_for(method, len(people)), seed)
    measure = functools.partial(_measure, method, box_noise, seed)
    return Evaluation(list(workers.map(measure, people, "person")))


def select(
    rows: Sequence[Labelled], sources: Collection[str] | None, limit: int | None
) -> list[Labelled]:
    """The first `limit` people or photos of each of the `sources`; None takes all."""
    known = list(dict.fromkeys(row.source for row in rows))
    for source in sources or ():
        if source not in known:
            raise BodysegError(f"unknown source {source!r}; this split has {', '.join(known)}")
    chosen = (source for source in known if not sources or source in sources)
    return [
        row
        for source in chosen
        for row in itertools.islice((row for row in rows if row.source == source), limit)
    ]


def predictor(settings: Settings, seed: int) -> Predictor:
    """bodyseg itself, as a `Predictor`."""

    def predict(person: Person, image: np.ndarray, box: Box) -> Any:
        from bodyseg.pipeline import segment_with

        return segment_with(image, box, settings, seed)

    return predict


def group_of(person: Person) -> str:
    return f"{person.source} hard" if person.hard else person.source


def noisy_box(person: Person, noise: float, seed: int) -> Box:
    """The person's box with Gaussian noise on each side; the same for every method."""
    x0, y0, x1, y1 = person.box
    random = np.random.default_rng([seed, zlib.crc32(person.id.encode())])
    sides = np.array(person.box) + random.normal(0, noise * (y1 - y0), 4)
    # A narrow box must not turn inside out.
    centre, least = np.array([x0 + x1, y0 + y1]) / 2, np.array([x1 - x0, y1 - y0]) / 8
    left, top = np.minimum(sides[:2], centre - least).tolist()
    right, bottom = np.maximum(sides[2:], centre + least).tolist()
    return left, top, right, bottom


def mirrored_box(box: Box, width: int) -> Box:
    return width - box[2], box[1], width - box[0], box[3]


def _mirrored(person: Person, image: np.ndarray, box: Box) -> tuple[Person, np.ndarray, Box]:
    """A `Predictor`'s arguments for the mirror image. Only the box and viewpoint are kept."""
    width = image.shape[1]
    labels: dict[str, Any] = dict.fromkeys(LABEL_FIELDS)
    labels["viewpoint"] = -(person.viewpoint or 0) % 360
    twin = dataclasses.replace(person, box=mirrored_box(person.box, width), **labels)
    return twin, np.ascontiguousarray(image[:, ::-1]), mirrored_box(box, width)


def _measure(predict: Predictor, box_noise: float, seed: int, person: Person) -> Measured:
    image, box = person.read_image(), noisy_box(person, box_noise, seed)
    start = time.perf_counter()
    result = predict(person, image, box)
    values = {"ms": np.array([1000 * (time.perf_counter() - start)])}

    def both(output: str, label: str) -> bool:
        return person.labelled_by_people(label) and getattr(result, output, None) is not None

    tallies = {}
    for measure, output, label in (
        (measures.figure, "mask", "mask"),
        (measures.brier, "probability", "mask"),
        (measures.clothing, "clothing", "clothing"),
        (measures.garments, "garments", "garments"),
        (measures.limbs, "limbs", "limbs"),
    ):
        if both(output, label):
            tallies[measure.__name__] = measure(getattr(result, output), person.read_labels(label))
    if both("keypoints", "keypoints") and person.keypoints is not None:
        found, truth = np.asarray(result.keypoints), person.keypoints
        tallies["pck"] = measures.pck(found, truth, person.box)
        tallies["pcp"] = measures.pcp(found, truth)
        tallies["visibility"] = measures.visibility(found, truth)
        tallies["occlusion_aware_pck"] = measures.occlusion_aware_pck(found, truth, person.box)
        for mass in CIRCLES if both("keypoint_samples", "keypoints") else ():
            radii = measures.circle_radii(found, result.keypoint_samples, mass / 100)
            tallies[f"inside_{mass}"] = measures.coverage(found, radii, truth)
            values[f"radius_{mass}"] = measures.relative_radii(radii, truth, person.box)
    if both("viewpoint", "viewpoint") and person.viewpoint is not None:
        answers = [result.viewpoint, predict(*_mirrored(person, image, box)).viewpoint]
        tallies["viewpoint"] = measures.viewpoint(answers, [person.viewpoint, -person.viewpoint])
    return Measured(
        person.id,
        group_of(person),
        {name: tally for name, tally in tallies.items() if tally[1].any()},
        {name: value for name, value in values.items() if value.size},
    )
