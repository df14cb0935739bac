"""Measuring on whole photos: finding people, and segmenting given boxes in their surroundings."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bodyseg.datasets import IGNORE, THIS_PERSON, LabelledPhoto, Person
from bodyseg.errors import NoPersonFound
from bodyseg.evaluation import measures
from bodyseg.evaluation.measures import Tally
from bodyseg.evaluation.people import Evaluation, Measured, group_of
from bodyseg.model.labels import Box
from bodyseg.settings import Settings
from bodyseg.workers import Workers

LEAST_HEIGHT = 100
MATCHING_IOU = 0.5
LEAST_COVER, RUINED_BELOW = 0.02, 70
WHOLE_PHOTO_SOURCES = ("portrait", "fashionista")
"""Sources whose people are each the subject of a whole photo."""
_SAME_PERSON_IOU = 0.8
_THUMBNAIL = (32, 32)


def evaluate_finding(
    scenes: Sequence[LabelledPhoto],
    backgrounds: Sequence[Path],
    settings: Settings,
    workers: Workers,
    seed: int = 0,
) -> Evaluation:
    """How well `segment_people` does with no boxes, and how many backgrounds give a person.

    Scenes without an `instances` map are left out. See `match_people` and `match_everyone` for
    what counts. Backgrounds whose names start with a word and a dash are a group of their own.
    """
    photos = [*(scene for scene in scenes if scene.instances), *backgrounds]
    measure = functools.partial(_find, workers.settings_for(settings, len(photos)), seed)
    return Evaluation(list(workers.map(measure, photos, "photo")))


def evaluate_prominent(
    people: Sequence[Person], settings: Settings, workers: Workers, seed: int = 0
) -> Evaluation:
    """The figure and edge error of `segment` with no box, on people who are a photo's subject."""
    people = [person for person in people if person.labelled_by_people("mask")]
    measure = functools.partial(_prominent, workers.settings_for(settings, len(people)), seed)
    return Evaluation(list(workers.map(measure, people, "photo")))


def match_everyone(masks: Sequence[np.ndarray], instances: np.ndarray) -> dict[str, Tally]:
    """One photo's IoU of all masks with all labelled people, and whether that ruins it.

    Ignored pixels count as people here: they are those who touch and could not be told apart.
    """
    everyone = measures.figure(sum(masks, np.zeros(instances.shape, int)), instances > 0)
    counts = (instances > 0).mean() >= LEAST_COVER
    is_ruined = counts and float(measures.score(everyone)) < RUINED_BELOW
    return {"everyone": everyone, "ruined": measures.share(is_ruined, counts)}


def match_people(masks: Sequence[np.ndarray], instances: np.ndarray) -> dict[str, Tally]:
    """One photo's recall and precision, for people at least 100 pixels tall.

    A match has a mask IoU of 0.5 or more. A mask is not held against precision if it matches a
    shorter person, or matches nobody and is itself shorter or lies mostly on ignored pixels.
    """
    counted = instances != IGNORE
    numbers = [number for number in np.unique(instances[counted]) if number]
    unmatched = {number: instances == number for number in numbers}
    wanted = sum(_height(truth) >= LEAST_HEIGHT for truth in unmatched.values())
    right = wrong = 0
    for mask in masks:
        ious = {number: _iou(mask & counted, truth) for number, truth in unmatched.items()}
        best = max(ious, key=ious.__getitem__, default=None)
        if best is not None and ious[best] >= MATCHING_IOU:
            right += _height(unmatched.pop(best)) >= LEAST_HEIGHT
        elif _height(mask) >= LEAST_HEIGHT and counted[mask].mean() >= 0.5:
            wrong += 1
    return {
        "recall": measures.share(right, wanted),
        "precision": measures.share(right, right + wrong),
    }


def evaluate_in_scenes(
    people: Sequence[Person],
    scenes: Sequence[LabelledPhoto],
    settings: Settings,
    workers: Workers,
    seed: int = 0,
) -> Evaluation:
    """The figure measure with each person's box given on their whole scene in place of their crop.

    People are in the scene whose id is theirs up to its last "-". Those in no scene are left out;
    the rest keep their ids and weights, so `gain_over` compares them with `evaluate`'s.
    """
    by_id = {scene.id: scene for scene in scenes if scene.instances}
    placed = [
        (person, scene, index)
        for person in people
        if person.labelled_by_people("mask")
        and (scene := by_id.get(person.id.rsplit("-", 1)[0])) is not None
        and (index := _place_in_scene(person, scene)) is not None
    ]
    measure = functools.partial(_segment, workers.settings_for(settings, len(placed)), seed)
    return Evaluation(list(workers.map(measure, placed, "person")))


def _find(settings: Settings, seed: int, photo: LabelledPhoto | Path) -> Measured:
    from bodyseg.pipeline import segment_people_with

    if isinstance(photo, Path):
        anyone = bool(segment_people_with(photo, None, settings, seed))
        word, dash, _ = photo.name.partition("-")
        group = f"backgrounds {word}" if dash and word.isalpha() else "backgrounds"
        return Measured(photo.name, group, {"give_a_person": measures.share(anyone, 1)})
    masks = [
        result.mask for result in segment_people_with(photo.read_image(), None, settings, seed)
    ]
    instances = photo.read_instances()
    tallies = match_everyone(masks, instances) | match_people(masks, instances)
    return Measured(photo.id, photo.source, {name: t for name, t in tallies.items() if t[1].any()})


def _prominent(settings: Settings, seed: int, person: Person) -> Measured:
    from bodyseg.pipeline import segment_with

    truth = person.read_labels("mask")
    try:
        result = segment_with(person.read_image(), None, settings, seed)
        mask, alpha = result.mask, result.alpha
    except NoPersonFound:
        mask = alpha = np.zeros(truth.shape)
    tallies = {
        "figure": measures.figure(mask, truth),
        "edge_error": measures.edge_error(alpha, truth),
    }
    return Measured(person.id, person.source, tallies)


def _segment(settings: Settings, seed: int, placed: tuple[Person, LabelledPhoto, int]) -> Measured:
    from bodyseg.pipeline import segment_with

    person, scene, index = placed
    box, instances = tuple(scene.boxes[index]), scene.read_instances()
    truth = np.where(instances == IGNORE, IGNORE, instances == index + 1)
    tally = measures.figure(segment_with(scene.read_image(), box, settings, seed).mask, truth)
    # Crops of tall people were scaled down, and so count for less in the sums.
    return Measured(person.id, group_of(person), {"figure": tally * _area(person.box) / _area(box)})


def _place_in_scene(person: Person, scene: LabelledPhoto) -> int | None:
    """Which of the scene's boxes holds the same silhouette as the person's."""
    own = _thumbnail(person.read_labels("mask") == THIS_PERSON, person.box)
    instances = scene.read_instances()
    ious = [_iou(own, _thumbnail(instances == n, box)) for n, box in enumerate(scene.boxes, 1)]
    return int(np.argmax(ious)) if max(ious, default=0) >= _SAME_PERSON_IOU else None


def _thumbnail(mask: np.ndarray, box: Box) -> np.ndarray:
    inside = Image.fromarray(mask).crop(tuple(box))  # type: ignore[arg-type]
    return np.asarray(inside.resize(_THUMBNAIL, Image.Resampling.NEAREST))


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    return int(np.count_nonzero(one & other)) / (int(np.count_nonzero(one | other)) or 1)


def _height(mask: np.ndarray) -> int:
    rows = np.flatnonzero(mask.any(axis=1))
    return int(rows[-1] - rows[0] + 1) if len(rows) else 0


def _area(box: Sequence[float]) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
