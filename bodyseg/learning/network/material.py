"""All that the networks are trained on, in memory."""

import itertools
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.datasets import IGNORE, LabelledPhoto, read_backgrounds, read_people, read_scenes
from bodyseg.datasets.records import read_picture
from bodyseg.errors import BodysegError
from bodyseg.learning.holdout import HELD_OUT_BACKGROUNDS, is_held_out
from bodyseg.learning.network.examples import Example, examples_in_scene, read_example
from bodyseg.learning.network.lighting import backdrop, recolour
from bodyseg.workers import Workers

LARGEST_PHOTO = 512
SMALLEST_MASK = 64  # pixels
CHUNK = 100  # files that a worker reads at a time
NO_BOXES = np.empty((0, 4))
NOBODY, BOXED, UNBOXED, BOXED_PERHAPS, UNKNOWN = range(5)
"""What a pixel of a `Snapshot` shows: `BOXED_PERHAPS` lies in a box that has no outline."""


class Snapshot(NamedTuple):
    """A whole photo, its people's boxes, and who is at each pixel."""

    picture: np.ndarray
    boxes: np.ndarray
    who: np.ndarray


@dataclass
class Material:
    examples: list[Example]
    scenes: list[Snapshot]
    backgrounds: list[Snapshot]

    def __post_init__(self) -> None:
        self._cumulative = np.cumsum([example.draws for example in self.examples])
        outlined = [example for example in self.examples if example.by_people("mask")]
        whole = [example for example in outlined if example.upright]
        self._cutouts = whole + outlined[::4] or self.examples

    def person(self, rng: np.random.Generator) -> Example:
        """A copy of somebody, mirrored half the time."""
        index = self._cumulative.searchsorted(rng.uniform(0, self._cumulative[-1]))
        return (
            self.examples[index].mirrored() if rng.random() < 0.5 else self.examples[index].copy()
        )

    def cutout(self, rng: np.random.Generator) -> Example:
        """Somebody with a true outline, to paste. Not a copy."""
        example = self._cutouts[rng.integers(len(self._cutouts))]
        return example.mirrored() if rng.random() < 0.5 else example

    def surroundings(self, size: Any, rng: np.random.Generator, plain: float = 0.1) -> np.ndarray:
        """A piece of a background of this width and height or, with the chance `plain`, a wall."""
        size = int(size[0]), int(size[1])
        if not self.backgrounds or rng.random() < plain:
            return backdrop(size, rng)
        photo = self.backgrounds[rng.integers(len(self.backgrounds))].picture
        room = np.array(photo.shape[1::-1])
        extent = np.ceil(np.array(size) * (room / size).min() * rng.uniform(0.4, 0.99)).astype(int)
        x, y = rng.integers(room - extent + 1)
        return recolour(cv2.resize(photo[y : y + extent[1], x : x + extent[0]], size), rng)


def read_material(data: PathLike, workers: Workers) -> Material:
    """The train split, less what is held out."""
    people = [person for person in read_people(data, "train") if not is_held_out(person)]
    examples = _read_all(read_example, [p for p in people if p.mask is not None], workers)
    examples = [example for example in examples if example.figure().sum() >= SMALLEST_MASK]
    if not examples:
        raise BodysegError(f"{data} has no train people with masks, which the network needs")
    if left_out := len(people) - len(examples):
        logging.getLogger("bodyseg").warning("Leaving out %d people with no usable mask.", left_out)
    photos = [photo for photo in read_scenes(data, "train") if not is_held_out(photo)]
    paths = [
        p for n, p in enumerate(read_backgrounds(data, "train"), 1) if n % HELD_OUT_BACKGROUNDS
    ]
    examples += itertools.chain(*_read_all(examples_in_scene, photos, workers))
    return Material(
        examples, _read_all(read_snapshot, photos, workers), _read_all(_read_empty, paths, workers)
    )


def _read_all(read: Callable[[Any], Any], items: Sequence[Any], workers: Workers) -> list[Any]:
    chunks = [items[start : start + CHUNK] for start in range(0, len(items), CHUNK)]
    lists = workers.map(lambda chunk: list(map(read, chunk)), chunks, "hundred", warm_up=list)
    return list(itertools.chain(*lists))


def read_snapshot(photo: LabelledPhoto) -> Snapshot:
    picture = photo.read_image()
    who = np.zeros(picture.shape[:2], np.uint8)
    instances = photo.read_instances() if photo.instances else who.copy()
    for number, (x0, y0, x1, y1) in enumerate(photo.boxes.clip(0).astype(int), 1):
        if not (instances[y0:y1, x0:x1] == number).any():
            who[y0:y1, x0:x1] = BOXED_PERHAPS
    who[instances > 0] = BOXED
    who[instances == IGNORE] = UNKNOWN
    if photo.limbs:
        limbs = photo.read_limbs()
        who[(who == UNKNOWN) & (limbs > 0) & (limbs != IGNORE)] = UNBOXED
    return _shrunk(Snapshot(picture, photo.boxes, who))


def _read_empty(path: Path) -> Snapshot:
    picture = read_picture(path)
    return _shrunk(Snapshot(picture, NO_BOXES, np.zeros(picture.shape[:2], np.uint8)))


def _shrunk(snapshot: Snapshot) -> Snapshot:
    size = np.array(snapshot.who.shape[::-1])
    smaller = np.ceil(size * min(LARGEST_PHOTO / size.max(), 1)).astype(int)
    return Snapshot(
        cv2.resize(snapshot.picture, smaller.tolist(), interpolation=cv2.INTER_AREA),
        snapshot.boxes * np.tile(smaller / size, 2),
        cv2.resize(snapshot.who, smaller.tolist(), interpolation=cv2.INTER_NEAREST_EXACT),
    )
