"""Training examples: jittered, mirrored, occluded and cut views of people, and backgrounds."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.datasets import HIDDEN, NOT_PLACED, OTHER_PERSON, THIS_PERSON, VISIBLE, Person
from bodyseg.datasets.occlusion import Cutout, LabelledPicture, occlude, values_at, visible_box
from bodyseg.datasets.records import read_picture
from bodyseg.detectors.parts.features import STATURE, CellGrid, Encoder, box_cell_sizes, encode
from bodyseg.detectors.parts.layout import CENTRES, HAS_PART, OWNER, PARTS
from bodyseg.detectors.parts.reading import MASK_DETAIL, MASK_SIDE
from bodyseg.learning.detector import bodies
from bodyseg.learning.detector.recipe import Recipe
from bodyseg.learning.readouts import ALL_MARKED_VISIBLE
from bodyseg.model.labels import MIRRORED_KEYPOINT

SHOWN, SELF_OCCLUDED, COVERED = range(3)
GROUND, FIGURE, OCCLUDER = range(3)

_BOXED = 0.8  # the share of people shown with their box; the rest teach whole-photo detection
_BOX_NOISE = 0.02  # of the longer side, on each side
_COVER = (0.1, 0.55)
_KEPT = (0.3, 1.1)  # of the box's height, above a moved frame; from 1 on, the feet stand on it
_STATURES = (0.72 * STATURE, 1.4 * STATURE)  # in cells; what the templates can absorb
_TILE = 32  # cells along the side of a piece of background
_IS_JOINT = np.isin(np.arange(len(PARTS)), OWNER[HAS_PART])
_MASK_STEPS = (np.arange(MASK_SIDE) - (MASK_SIDE - 1) / 2) / MASK_DETAIL


class Truth(NamedTuple):
    """A person's labels, on the grid whose scale suits them."""

    level: int  # which of the example's grids that is
    keypoints: np.ndarray  # (19, 3) in pixels, completed
    centres: np.ndarray  # (parts, 2) in cells, moved onto the grid if they were off it
    placed: np.ndarray  # (parts,) whether the centre was labelled rather than guessed
    states: np.ndarray  # (parts,) SHOWN, SELF_OCCLUDED or COVERED
    masks: np.ndarray  # (parts, MASK_SIDE, MASK_SIDE) GROUND, FIGURE or OCCLUDER
    facing: np.ndarray  # (2,)


class Example(NamedTuple):
    """The grids of one picture. A background has no truth."""

    grids: list[CellGrid]
    truth: Truth | None = None


class View(NamedTuple):
    """One way of showing a person."""

    subject: LabelledPicture
    labels: np.ndarray  # (H, W) GROUND, FIGURE or OCCLUDER
    stature: float
    facing: np.ndarray


def is_usable(person: Person) -> bool:
    """Whether the labels say which joints show, and give a size that suits a scale of the box."""
    if person.keypoints is None or person.mask is None or person.source in ALL_MARKED_VISIBLE:
        return False
    stature = bodies.stature(person.keypoints)
    if stature is None:
        return False
    sizes = box_cell_sizes(person.box, len(person.read_labels("mask")))
    return _level(stature, sizes) is not None


def views(
    person: Person, cutouts: Sequence[Cutout], recipe: Recipe, rng: np.random.Generator
) -> Iterator[View]:
    """Endless views of a usable person: mirrored in turn, some behind a cutout, some cut off."""
    original = LabelledPicture.read(person)
    stature = bodies.stature(original.keypoints)
    assert stature is not None
    original = original._replace(keypoints=bodies.completed(original.keypoints, stature))
    facing = bodies.facing(original.keypoints, stature, person.viewpoint)
    sides = [(original, facing), (_mirrored(original), facing * (1, -1))]
    cut_off = recipe.cut_off * bodies.is_whole(original.keypoints)
    sides = sides[:: rng.choice((1, -1))]
    while True:
        for subject, facing in sides:
            labels = _labels(subject)
            if rng.random() < recipe.synthetic and (
                pasted := occlude(subject, cutouts, rng, _COVER, stature)
            ):
                subject = pasted[0]._replace(box=visible_box(pasted[0], person.source))
                labels[pasted[1]] = OCCLUDER
            if rng.random() < cut_off:
                subject = _cut_off(subject, min(rng.uniform(*_KEPT), 1), person.source)
            yield View(subject, labels[: len(subject.mask)], stature, facing)


def person_example(view: View, encoder: Encoder, rng: np.random.Generator) -> Example | None:
    """Encode a view, with a noisy box or none. None if the box left it with no suitable scale."""
    image = Image.fromarray(view.subject.image)
    if rng.random() > _BOXED:
        grids = [encode(image, view.stature / STATURE * rng.uniform(0.91, 1.1), encoder)]
        return Example(grids, truth_of(view, grids, 0))
    box = np.array(view.subject.box, float)
    noise = rng.normal(0, _BOX_NOISE * max(box[2:] - box[:2]), 4)
    x0, y0, x1, y1 = np.clip(box + noise, 0, image.size * 2).tolist()
    if x1 - x0 < 1 or y1 - y0 < 1:
        return None
    sizes = box_cell_sizes((x0, y0, x1, y1), image.height)
    level = _level(view.stature, sizes)
    if level is None:
        return None
    grids = [encode(image, size, encoder, (x0, y0, x1, y1)) for size in sizes]
    return Example(grids, truth_of(view, grids, level))


def background_examples(
    path: Path, count: int, boxed: float, encoder: Encoder, rng: np.random.Generator
) -> Iterator[Example]:
    """Pieces of a photo without people, at all scales. The share `boxed` get a box."""
    image = Image.fromarray(read_picture(path))
    for _ in range(count):
        side = min(image.size) * np.exp(rng.uniform(np.log(0.25), 0))
        x, y = rng.uniform(0, np.subtract(image.size, side))
        tile = image.crop((x, y, x + side, y + side))
        box = None
        if rng.random() < boxed:
            half = np.array([rng.uniform(0.3, 0.9), 1]) * STATURE / _TILE * side / 2
            box = (*(side / 2 - half), *(side / 2 + half))
        yield Example([encode(tile, side / _TILE, encoder, box)])


def _level(stature: float, cell_sizes: list[float]) -> int | None:
    in_cells = stature / np.array(cell_sizes)
    level = int(np.abs(np.log(in_cells / (1.05 * STATURE))).argmin())
    return level if _STATURES[0] <= in_cells[level] <= _STATURES[1] else None


def _mirrored(subject: LabelledPicture) -> LabelledPicture:
    width = subject.mask.shape[1]
    keypoints = subject.keypoints[MIRRORED_KEYPOINT]
    keypoints[:, 0] = width - keypoints[:, 0]
    x0, y0, x1, y1 = subject.box
    image, mask = subject.image[:, ::-1].copy(), subject.mask[:, ::-1].copy()
    return LabelledPicture(image, mask, keypoints, (width - x1, y0, width - x0, y1))


def _cut_off(subject: LabelledPicture, kept: float, source: str) -> LabelledPicture:
    """The picture, ending after this share of the box; unchanged if that leaves nobody."""
    x0, y0, x1, y1 = subject.box
    frame = min(math.ceil(y0 + kept * (y1 - y0)), len(subject.mask))
    mask, keypoints = subject.mask[:frame], subject.keypoints.copy()
    if not (mask == THIS_PERSON).any():
        return subject
    keypoints[keypoints[:, 1] >= frame, 2] = NOT_PLACED
    cut = LabelledPicture(subject.image[:frame], mask, keypoints, (x0, y0, x1, frame))
    return cut._replace(box=visible_box(cut, source))


def _labels(subject: LabelledPicture) -> np.ndarray:
    """Other people count as occluders if they lie over a hidden joint of this one."""
    labels = (subject.mask == THIS_PERSON).astype(np.uint8)
    hidden = subject.keypoints[subject.keypoints[:, 2] == HIDDEN]
    if (values_at(subject.mask, hidden) == OTHER_PERSON).any():
        labels[subject.mask == OTHER_PERSON] = OCCLUDER
    return labels


def truth_of(view: View, grids: list[CellGrid], level: int) -> Truth:
    """A view's labels on one of its grids."""
    grid, keypoints = grids[level], view.subject.keypoints
    pixels = CENTRES @ keypoints[:, :2]
    in_frame = ((pixels >= 0) & (pixels <= view.labels.shape[::-1])).all(1)
    under = np.where(in_frame, values_at(view.labels, pixels), GROUND)
    shown_share = CENTRES @ (keypoints[:, 2] == VISIBLE)
    # Parts between joints stay shown on the body, which lets the facing pass through them.
    between = np.select([under == FIGURE, under == OCCLUDER], [True, False], shown_share > 0.99)
    shown = np.where(_IS_JOINT, shown_share > 0, between)
    states = np.select([shown, under == FIGURE], [SHOWN, SELF_OCCLUDED], COVERED)
    centres = np.clip(grid.to_cells(pixels), 0, np.subtract(grid.shape[::-1], 1))
    samples = grid.to_pixels(np.rint(centres)[:, None] + _MASK_STEPS[:, None])
    x, y = (
        np.clip(samples, 0, np.subtract(view.labels.shape[::-1], 1)).astype(int).transpose(2, 0, 1)
    )
    masks = view.labels[y[:, :, None], x[:, None]]
    placed = CENTRES @ (keypoints[:, 2] == NOT_PLACED) == 0
    return Truth(level, keypoints, centres, placed, states, masks, view.facing)
