"""The viewpoint confusion matrix of a data set or of a CSV file of photos."""

import csv
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.datasets import Person, read_people
from bodyseg.datasets.records import blame, read_picture
from bodyseg.datasets.spreadsheets import LabelledView, read_viewpoints
from bodyseg.errors import BodysegError, NoPersonFound
from bodyseg.evaluation import measures
from bodyseg.evaluation.measures import Estimate, Tally
from bodyseg.evaluation.people import mirrored_box
from bodyseg.evaluation.report import write_report
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.settings import Settings
from bodyseg.workers import Workers

FILES = ("confusion.png", "confusion.csv", "accuracy.csv", "viewpoints.json")
_CAPTIONS = {"overall": "overall", "mean_per_class": "mean per class", "within_45": "within 45°"}


@dataclass(frozen=True)
class Answers:
    """The viewpoints of one photo and, after them, of its mirror image."""

    photo: str
    found: list[int]
    truth: list[int]
    nobody_found: bool = False


@dataclass(frozen=True)
class Confusion:
    """The answers for every photo. A photo and its mirror image are resampled together."""

    answers: list[Answers]

    def counts(self) -> np.ndarray:
        """(8, 8) counts, with a row for each true viewpoint and a column for each one found."""
        return np.sum([measures.confusion(a.found, a.truth) for a in self.answers], axis=0)

    def accuracies(self) -> dict[str, Estimate]:
        """Overall, mean-per-class and within-45° accuracy, in percent."""
        tallies: dict[str, Callable[[list[int], list[int]], Tally]] = {
            "overall": measures.viewpoint,
            "mean_per_class": measures.viewpoint_per_class,
            "within_45": functools.partial(measures.viewpoint, within=45),
        }
        return {
            name: measures.estimate([tally(each.found, each.truth) for each in self.answers])
            for name, tally in tallies.items()
        }

    def write(self, out: Path, run: dict[str, Any]) -> None:
        """Write `FILES` into an existing folder. `run` says how the answers were made."""
        from bodyseg.plotting.confusion import save_confusion

        picture, matrix, accuracy, report = (out / name for name in FILES)
        counts, accuracies = self.counts(), self.accuracies()
        with atomic_write(picture) as scratch:
            captions = [f"{_CAPTIONS[name]}: {each}" for name, each in accuracies.items()]
            save_confusion(counts, "Accuracy in % (95% interval)\n" + "\n".join(captions), scratch)
        rows = [[true, *row] for true, row in zip(VIEWPOINTS, counts.tolist(), strict=True)]
        _write_csv(matrix, [["true", *(f"found_{each}" for each in VIEWPOINTS)], *rows])
        rows = [[name, *np.round(each[:3], 2), each.size] for name, each in accuracies.items()]
        _write_csv(accuracy, [["measure", "percent", "low", "high", "photos"], *rows])
        answers = [vars(each) for each in self.answers]
        write_report(report, run, {"accuracy": {"all": accuracies}}, answers=answers)


def read_views(data: PathLike, split: str = "val") -> Sequence[Person | LabelledView]:
    """The rows of a CSV file, or those of a data set's people whose viewpoint people labelled."""
    if Path(data).is_file() and Path(data).suffix.lower() not in (".json", ".jsonl"):
        return read_viewpoints(data)
    people = [each for each in read_people(data, split) if each.labelled_by_people("viewpoint")]
    if not people:
        raise BodysegError(f"nobody in the split {split!r} of {data} has a people-made viewpoint")
    return people


def measure_viewpoints(
    views: Sequence[Person | LabelledView],
    settings: Settings,
    workers: Workers,
    *,
    mirrors: bool = True,
    seed: int = 0,
) -> Confusion:
    """Find the viewpoint of each of `views` and, with `mirrors`, of its mirror image.

    Without a box, the most prominent person is taken, as `segment` does. If nobody is found, the
    whole picture is the box.
    """
    answer = functools.partial(_answer, workers.settings_for(settings, len(views)), mirrors, seed)
    return Confusion(list(workers.map(answer, views, "photo")))


def _answer(settings: Settings, mirrors: bool, seed: int, view: Person | LabelledView) -> Answers:
    from bodyseg.pipeline import segment_with

    if isinstance(view, Person):
        picture = view.read_image()
    else:
        with blame(view.origin):
            picture = read_picture(view.image)
    height, width = picture.shape[:2]
    sides = [(picture, view.box, view.viewpoint or 0)]
    if mirrors:
        flipped = np.ascontiguousarray(picture[:, ::-1])
        sides.append((flipped, view.box and mirrored_box(view.box, width), -sides[0][2] % 360))
    found, nobody_found = [], False
    for shown, box, _ in sides:
        with blame(view.origin):
            try:
                result = segment_with(shown, box, settings, seed)
            except NoPersonFound:
                result = segment_with(shown, (0, 0, width, height), settings, seed)
                nobody_found = True
        found.append(result.viewpoint)
    return Answers(str(view.image), found, [truth for *_, truth in sides], nobody_found)


def _write_csv(path: Path, rows: list[list[Any]]) -> None:
    with atomic_write(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
