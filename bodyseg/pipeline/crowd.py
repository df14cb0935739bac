"""Several people in one photo: who stands in front, and who is hidden by whom."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from bodyseg.images import Photo
from bodyseg.masks.regions import Region
from bodyseg.pipeline.observing import Subject
from bodyseg.pipeline.person import infer
from bodyseg.pipeline.reading import refined
from bodyseg.result import Result
from bodyseg.settings import Settings

WORTH_REDOING = 0.03  # of a person's area: less cover than this leaves their posterior as it is
CLEAR_LEAD = 0.05  # in mean probability over the disputed pixels


def segment_together(
    photo: Photo, subjects: Sequence[Subject], settings: Settings, seed: int
) -> list[Result]:
    """A result for each subject, in their order. No pixel belongs to two people.

    Everyone is first seen alone, which settles their depths. Then, from front to back, each
    person whom others cover is sampled again with those pixels known to be hidden.
    """
    results = [infer(subject, settings, seed) for subject in subjects]
    order = front_to_back(results)
    for depth, person in enumerate(order):
        covered = _cover(results[person], [results[other] for other in order[:depth]])
        maps = results[person].maps
        if (covered & (maps.mask | maps.occluder)).sum() > WORTH_REDOING * maps.mask.sum():
            observation = dataclasses.replace(subjects[person].observation, covered=covered)
            results[person] = infer(
                subjects[person]._replace(observation=observation), settings, seed
            )
    exclusive = make_exclusive(refined(photo, results[person], settings) for person in order)
    return [
        dataclasses.replace(exclusive[depth], depth=int(depth), score=subject.score)
        for depth, subject in zip(np.argsort(order), subjects, strict=True)
    ]


def front_to_back(results: Sequence[Result]) -> list[int]:
    """Indices, nearest first. Disputed pixels go to whoever is surer of them; failing that, the
    person whose feet are lower in the photo is nearer."""
    lead = np.zeros((len(results), len(results)))
    for a, b in itertools.combinations(range(len(results)), 2):
        mine = results[a].maps
        disputed = mine.mask & _cover(results[a], [results[b]])
        if disputed.any():
            theirs = _seen_from(results[a], results[b], results[b].maps.probability)
            margin = (mine.probability - theirs)[disputed].mean()
            lead[a, b] = margin if abs(margin) > CLEAR_LEAD else 0
    lead = np.maximum(lead - lead.T, 0)
    order, waiting = [], sorted(range(len(results)), key=lambda index: -results[index].box[3])
    while waiting:
        order.append(waiting.pop(int(lead[np.ix_(waiting, waiting)].sum(axis=0).argmin())))
    return order


def _cover(result: Result, others: Sequence[Result]) -> np.ndarray:
    covered = np.zeros(result.maps.mask.shape, bool)
    x0, y0, x1, y1 = result.maps.window[:4]
    for other in others:
        window = other.maps.window
        if window.x0 < x1 and x0 < window.x1 and window.y0 < y1 and y0 < window.y1:
            covered |= _seen_from(result, other, other.maps.mask)
    return covered


def _seen_from(result: Result, other: Result, values: np.ndarray) -> np.ndarray:
    """One of the other person's maps on this person's grid; zero beyond the other's window."""
    mine, theirs = result.maps.window, other.maps.window
    steps = np.repeat(np.arange(max(mine.width, mine.height))[:, None] + 0.5, 2, axis=1)
    cells = np.floor(theirs.to_picture(mine.to_photo(steps))).clip(-1, values.shape[::-1])
    cells = cells.astype(int) + 1
    return np.pad(values, 1)[np.ix_(cells[: mine.height, 1], cells[: mine.width, 0])]


def make_exclusive(results: Iterable[Result]) -> list[Result]:
    """Give each pixel to the first of the results, ordered front to back, that claims it;
    or to whomever the user marked there.

    What a person loses becomes part of their `occluder`.
    """
    results = list(results)
    if not results:
        return []
    marked = Region.empty(results[0].size)
    for result in results:
        marked |= result.hinted(True)
    exclusive: list[Result] = []
    for result in results:
        region, taken = result.region, result.taken or Region.empty(result.size)
        if marked:
            taken |= (region & marked) - result.hinted(True)
        for in_front in exclusive:
            if _windows_meet(in_front, result):
                taken |= region & in_front.region
        exclusive.append(dataclasses.replace(result, taken=taken) if taken else result)
    return exclusive


def _windows_meet(first: Result, second: Result) -> bool:
    a, b = first.maps.window, second.maps.window
    return a.x0 < b.x1 and b.x0 < a.x1 and a.y0 < b.y1 and b.y0 < a.y1
