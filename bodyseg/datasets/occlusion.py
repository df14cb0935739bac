"""Synthetic occlusion: a cut-out person pasted in front of another, on the same ground plane."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.datasets import HIDDEN, OTHER_PERSON, THIS_PERSON, VISIBLE, Person
from bodyseg.model.labels import Box

_BOXED_BY_JOINTS = ("lsp",)  # such boxes take in hidden joints too, so an occluder leaves them be
_FURTHEST_DROP = 0.6  # of the occluder's feet below the person's, in the person's statures
_GROWTH = (0.2, 1.0)  # size gained for each unit of drop: 1 for a camera at eye level, less above
_STATURE_SPREAD = 0.05
_OCCLUDERS_TRIED = 20
_SHIFTS_TRIED = 8


class Cutout(NamedTuple):
    """A standing person, cropped to their mask."""

    colours: Image.Image
    alpha: Image.Image


class LabelledPicture(NamedTuple):
    """A labelled picture of one person: (H, W, 3) image, (H, W) mask and (19, 3) keypoints."""

    image: np.ndarray
    mask: np.ndarray
    keypoints: np.ndarray
    box: Box

    @classmethod
    def read(cls, person: Person) -> "LabelledPicture":
        assert person.keypoints is not None
        return cls(person.read_image(), person.read_labels("mask"), person.keypoints, person.box)


def can_occlude(person: Person) -> bool:
    """Whole, upright, and outlined by people, so that the pasted contour is a real one."""
    return person.upright and not person.hard and person.labelled_by_people("mask")


def tight_box(figure: np.ndarray) -> tuple[int, int, int, int]:
    """The box around the true pixels of a map that has some."""
    rows, columns = np.flatnonzero(figure.any(1)), np.flatnonzero(figure.any(0))
    return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1


def visible_box(subject: LabelledPicture, source: str) -> Box:
    """The box that a labeller of this source would give an occluded person."""
    return subject.box if source in _BOXED_BY_JOINTS else tight_box(subject.mask == THIS_PERSON)


def cut_out(image: np.ndarray, mask: np.ndarray) -> Cutout:
    """Lift the person (1 in `mask`) out of `image`."""
    figure = mask == THIS_PERSON
    box = tight_box(figure)
    alpha = Image.fromarray(figure.astype(np.uint8) * 255)
    return Cutout(Image.fromarray(image).crop(box), alpha.crop(box))


def occlude(
    subject: LabelledPicture,
    cutouts: Sequence[Cutout],
    rng: np.random.Generator,
    cover: tuple[float, float] = (0.2, 0.5),
    stature: float | None = None,
) -> tuple[LabelledPicture, np.ndarray] | None:
    """Paste one of `cutouts` in front of a person.

    The occluder's feet go below the person's, and its size grows linearly with that drop,
    as it does for someone nearer the camera on level ground.

    Parameters
    ----------
    subject : the person to hide.
    cutouts : the occluders to draw from.
    rng : the source of every random choice.
    cover : the least and greatest share of the person's pixels to hide.
    stature : the person's standing height in pixels; by default the box's height.

    Returns
    -------
    The subject with its image, mask and keypoint visibility updated, and the (H, W) bool mask
    of the occluder; or None if no try hid the right share. The box is left as it was.
    """
    figure = subject.mask == THIS_PERSON
    area = np.count_nonzero(figure)
    x0, y0, x1, y1 = subject.box
    stature = stature or y1 - y0
    for _ in range(_OCCLUDERS_TRIED if area else 0):
        cutout = cutouts[int(rng.integers(len(cutouts)))]
        drop = rng.uniform(0.02, _FURTHEST_DROP)
        height = stature * (1 + rng.uniform(*_GROWTH) * drop) * rng.normal(1, _STATURE_SPREAD)
        width = height * cutout.alpha.width / cutout.alpha.height
        size = max(1, round(width)), max(1, round(height))
        top = round(y0 + stature * (1 + drop) - height)
        alpha = cutout.alpha.resize(size, Image.Resampling.BILINEAR)
        for left in rng.uniform(x0 - width, x1, _SHIFTS_TRIED).astype(int).tolist():
            frame = (-left, -top, figure.shape[1] - left, figure.shape[0] - top)
            occluder = np.asarray(alpha.crop(frame)) > 127
            if cover[0] <= np.count_nonzero(occluder & figure) / area <= cover[1]:
                image = Image.fromarray(subject.image)
                image.paste(cutout.colours.resize(size), (left, top), alpha)
                return _relabelled(subject, np.asarray(image), occluder), occluder
    return None


def _relabelled(
    subject: LabelledPicture, image: np.ndarray, occluder: np.ndarray
) -> LabelledPicture:
    keypoints = subject.keypoints.copy()
    keypoints[(keypoints[:, 2] == VISIBLE) & values_at(occluder, keypoints), 2] = HIDDEN
    mask = np.where(occluder, np.uint8(OTHER_PERSON), subject.mask)
    return LabelledPicture(image, mask, keypoints, subject.box)


def values_at(labels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A map's value under each point, or under the nearest pixel for points outside it."""
    x, y = np.clip(points[:, :2], 0, np.subtract(labels.shape[1::-1], 1)).astype(int).T
    return labels[y, x]
