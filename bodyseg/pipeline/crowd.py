"""Several people in one photo: who stands in front, and who is hidden by whom."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from bodyseg.core.threads import cores
from bodyseg.detectors.network.boxes import intersections
from bodyseg.grids import resample, sigmoid
from bodyseg.images import Photo
from bodyseg.masks.regions import Region
from bodyseg.pipeline.observing import Subject
from bodyseg.pipeline.person import infer
from bodyseg.pipeline.reading import refined
from bodyseg.result import Result
from bodyseg.sampling.running import in_threads
from bodyseg.settings import Settings

WORTH_REDOING = 0.03  # of a person's area: less cover than this leaves their posterior as it is
LEAST_CHANCE = 0.05  # that a pixel shows a person, however sure their own result is that it doesn't
INDEPENDENT_PIXELS = 150  # that a person's pixels are worth as evidence, since errors come in blots
FEET_ODDS = 1.0  # the prior log-odds that whoever stands clearly lower in the photo is nearer


def shared_among(settings: Settings, people: int) -> Settings:
    """The settings for each of some people who are worked on at once."""
    return dataclasses.replace(settings, threads=1) if people > 1 else settings


def segment_together(
    photo: Photo, subjects: Sequence[Subject], settings: Settings, seed: int
) -> list[Result]:
    """A result for each subject, in their order. No pixel belongs to two people.

    Everyone is first seen alone, which settles their depths. Then each person whom others cover
    is sampled again with those pixels known to be hidden.
    """
    each = shared_among(settings, len(subjects))

    def alone(subject: Subject) -> Result:
        return subject.scored(infer(subject, each, seed))

    def among_others(person: int) -> Result:
        result, subject = first[person], subjects[person]
        nearer = [first[other] for other in neighbours[person] if depths[other] < depths[person]]
        covered, maps = _cover(result, nearer), result.maps
        if (covered & (maps.mask | maps.occluder)).sum() > WORTH_REDOING * maps.mask.sum():
            observation = dataclasses.replace(subject.observation, covered=covered)
            result = alone(subject._replace(observation=observation))
        return dataclasses.replace(refined(photo, result, each), depth=int(depths[person]))

    first = in_threads(alone, subjects, cores(settings.threads))
    neighbours, order = _neighbours(first), front_to_back(first, subjects)
    depths = np.argsort(order)
    exclusive = make_exclusive(in_threads(among_others, order, cores(settings.threads)))
    return [exclusive[depth] for depth in depths]


def front_to_back(results: Sequence[Result], subjects: Sequence[Subject]) -> list[int]:
    """Indices, nearest first. Where nobody overlaps, lower feet are nearer."""
    in_front_of: list[dict[int, float]] = [{} for _ in results]
    against = np.zeros(len(results))
    whole = functools.cache(lambda person: _whole(results[person], subjects[person]))
    for one, others in enumerate(_neighbours(results)):
        for other in (other for other in others if other > one):
            odds = odds_in_front(results[one], results[other], whole(one), whole(other))
            near, far = (one, other) if odds > 0 else (other, one)
            in_front_of[near][far] = abs(odds)
            against[far] += abs(odds)
    by_feet = np.argsort([-result.box[3] for result in results], kind="stable")
    order = []
    for _ in results:
        order.append(nearest := int(by_feet[against[by_feet].round(6).argmin()]))
        against[nearest] = np.inf
        for far, odds in in_front_of[nearest].items():
            against[far] -= odds
    return order


def _whole(result: Result, subject: Subject) -> np.ndarray:
    """The chance that each pixel of the window would show the person with nothing in front."""
    maps = result.maps
    guesses = [
        sigmoid(resample(odds, maps.mask.shape)) for _, odds in subject.observation.maps("whole")
    ]
    return np.max([maps.mask | maps.occluder, *guesses], axis=0) * maps.mask.any()


def odds_in_front(one: Result, other: Result, whole: np.ndarray, other_whole: np.ndarray) -> float:
    """The log-odds that `one` is the nearer of two people.

    Where both whole bodies lie, one order says that the photo shows `one`, and the other order
    that it shows `other`. Each person's figure probability says how well that fits.
    """
    mine, theirs = one.maps, other.maps
    both = whole * _seen_from(one, other, other_whole)
    if both.max() < LEAST_CHANCE:
        return 0.0
    chances = np.array([mine.probability, _seen_from(one, other, theirs.probability)])
    shows_one, shows_other = (both * np.log(chances + LEAST_CHANCE)).sum(axis=(1, 2))
    evidence = (shows_one - shows_other) * INDEPENDENT_PIXELS / (np.count_nonzero(mine.mask) + 1)
    drop = (one.box[3] - other.box[3]) / (one.box[3] - one.box[1])
    return float(evidence + FEET_ODDS * np.tanh(10 * drop))


def make_exclusive(results: Iterable[Result]) -> list[Result]:
    """Give each pixel to whomever the user marked there, or else to the first of the results,
    ordered front to back, that claims it.

    What a person loses becomes part of their `occluder`.
    """
    exclusive = list(results)
    marked = [result.hinted(True) for result in exclusive if result.hints]
    for person, others in enumerate(_neighbours(exclusive)):
        result = exclusive[person]
        region, taken = result.region, result.taken or Region.empty(result.size)
        for pixels in marked:
            taken |= (region & pixels) - result.hinted(True)
        for other in (other for other in others if other < person):
            taken |= region & exclusive[other].region
        exclusive[person] = dataclasses.replace(result, taken=taken) if taken else result
    return exclusive


def _neighbours(results: Sequence[Result]) -> list[list[int]]:
    """For each person, the others whose windows meet theirs."""
    windows = np.reshape([result.maps.window[:4] for result in results], (-1, 4))
    meeting = (np.flatnonzero(intersections(window[None], windows)[0]) for window in windows)
    return [others[others != person].tolist() for person, others in enumerate(meeting)]


def _cover(result: Result, others: Sequence[Result]) -> np.ndarray:
    covered = np.zeros(result.maps.mask.shape, bool)
    for other in others:
        covered |= _seen_from(result, other, other.maps.mask)
    return covered


def _seen_from(result: Result, other: Result, values: np.ndarray) -> np.ndarray:
    """One of the other person's maps on this person's grid; zero beyond the other's window."""
    mine, theirs = result.maps.window, other.maps.window
    steps = np.repeat(np.arange(max(mine.width, mine.height))[:, None] + 0.5, 2, axis=1)
    cells = np.floor(theirs.to_picture(mine.to_photo(steps))).clip(-1, values.shape[::-1])
    cells = cells.astype(int) + 1
    return np.pad(values, 1)[np.ix_(cells[: mine.height, 1], cells[: mine.width, 0])]
