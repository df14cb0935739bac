"""What a user knows about one person: pixels that are or are not theirs, joints, the viewpoint."""

import dataclasses
import functools
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bodyseg.errors import BodysegError, advice
from bodyseg.model.labels import MIRRORED_KEYPOINT, VIEWPOINTS, Clothing, Keypoint

ANY_CLOTHING = len(Clothing)
"""Among `Hints.pixels`, the label of a pixel that is the person, whatever they wear there."""
MOST_PIXELS = 1_000_000  # that one person's strokes may run over
_FARTHEST = 1e6

_CLOTHING = [member.name.lower() for member in Clothing if member]
_KEYPOINTS = [member.name.lower() for member in Keypoint]
_LABEL_NAMES = ["background", *_CLOTHING, "person"]


@dataclass(frozen=True)
class Hints:
    """Facts that a result must obey. Coordinates are the photo's pixels.

    Attributes
    ----------
    person, background : marks on the person, and on what is not this person. A mark is a point
        (x, y) or a stroke, which is a list of points and covers every pixel between them.
    clothing : marks for each lower-case name of `Clothing`. They are on the person too.
    keypoints : a point for each lower-case name of `Keypoint`.
    viewpoint : 0, 45, ... 315.

    Examples
    --------
    >>> hints = Hints(person=[(40, 60), [(10, 10), (12, 10)]], keypoints={"nose": (41, 20)})
    >>> hints.pixels[0].tolist()
    [[10, 10], [11, 10], [12, 10], [40, 60]]
    """

    person: Any = ()
    background: Any = ()
    clothing: Mapping[str, Any] = field(default_factory=dict)
    keypoints: Mapping[str, Any] = field(default_factory=dict)
    viewpoint: int | None = None

    def __post_init__(self) -> None:
        clothing = _named(self.clothing, "clothing", _CLOTHING)
        keypoints = _named(self.keypoints, "keypoints", _KEYPOINTS)
        if self.viewpoint is not None and not (
            np.ndim(self.viewpoint) == 0 and self.viewpoint in VIEWPOINTS
        ):
            raise BodysegError(f"viewpoint must be one of {VIEWPOINTS}, not {self.viewpoint!r}")
        tidy = {
            "person": _strokes(self.person, "person"),
            "background": _strokes(self.background, "background"),
            "clothing": {name: s for name, marks in clothing if (s := _strokes(marks, name))},
            "keypoints": {name: _point(point, name) for name, point in keypoints},
            "viewpoint": None if self.viewpoint is None else int(self.viewpoint),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def __bool__(self) -> bool:
        marks = self.person or self.background or self.clothing or self.keypoints
        return bool(marks) or self.viewpoint is not None

    @functools.cached_property
    def pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """The (n, 2) x and y of each marked pixel, and its `Clothing` or `ANY_CLOTHING`.

        A pixel comes once for each label that it has.
        """
        rows = [np.empty((0, 3), int)]
        for label, strokes in self._labelled_strokes():
            for stroke in strokes:
                along = _pixels_along(np.array(stroke))
                rows.append(np.column_stack([along, np.full(len(along), label)]))
        marked = np.unique(np.concatenate(rows), axis=0)
        return marked[:, :2], marked[:, 2]

    @property
    def joints(self) -> np.ndarray:
        """(19, 2) the placed keypoints; NaN for the others."""
        return np.array([self.keypoints.get(name, (np.nan, np.nan)) for name in _KEYPOINTS])

    @property
    def marked_on_person(self) -> np.ndarray:
        """(n, 2) the centres of the pixels that are marked as the person or their clothing."""
        pixels, labels = self.pixels
        return pixels[labels != Clothing.BACKGROUND] + 0.5

    @property
    def on_person(self) -> np.ndarray:
        """(n, 2) every point that says where the person is: their marks and placed joints."""
        placed = np.reshape(list(self.keypoints.values()), (-1, 2))
        return np.concatenate([self.marked_on_person, placed])

    def mirrored(self, width: float) -> "Hints":
        """The hints for the mirror image of a picture of this width."""
        flipped = self.mapped(lambda points: points * (-1, 1) + (width, 0))
        twins = dict(zip(_KEYPOINTS, np.take(_KEYPOINTS, MIRRORED_KEYPOINT), strict=True))
        return dataclasses.replace(
            flipped,
            keypoints={twins[name]: point for name, point in flipped.keypoints.items()},
            viewpoint=None if self.viewpoint is None else -self.viewpoint % 360,
        )

    def mapped(self, transform: Callable[[np.ndarray], np.ndarray]) -> "Hints":
        """The hints in other coordinates. `transform` takes and gives (n, 2) points."""
        if not self:
            return self

        def moved(strokes: Any) -> list[np.ndarray]:
            return [transform(np.array(stroke)) for stroke in strokes]

        return Hints(
            moved(self.person),
            moved(self.background),
            {name: moved(strokes) for name, strokes in self.clothing.items()},
            {name: transform(np.array([point]))[0] for name, point in self.keypoints.items()},
            self.viewpoint,
        )

    def to_json(self) -> dict[str, Any]:
        """The fields that are set, ready for `json.dump`."""
        values = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        return {name: value for name, value in values.items() if value or value == 0}

    @classmethod
    def from_json(cls, stored: object) -> "Hints":
        return cls(**dict(_named(stored, "hints", [each.name for each in dataclasses.fields(cls)])))

    def _labelled_strokes(self) -> list[tuple[int, Any]]:
        worn = [(int(Clothing[name.upper()]), strokes) for name, strokes in self.clothing.items()]
        return [(ANY_CLOTHING, self.person), (int(Clothing.BACKGROUND), self.background), *worn]


def checked_hints(hints: Hints | None, photo_size: tuple[int, int]) -> Hints:
    """The hints, if they lie in a photo of this width and height and do not contradict."""
    if hints is None:
        return NO_HINTS
    if not isinstance(hints, Hints):
        raise BodysegError(f"hints must be a bodyseg.Hints, not {type(hints).__name__}")
    marks = [(_LABEL_NAMES[label], s) for label, some in hints._labelled_strokes() for s in some]
    for name, stroke in marks + [(name, [point]) for name, point in hints.keypoints.items()]:
        for x, y in stroke:
            if not (0 <= x < photo_size[0] and 0 <= y < photo_size[1]):
                raise BodysegError(
                    f"the {name} hint at ({x:g}, {y:g}) lies outside the photo, "
                    f"which is {photo_size[0]} × {photo_size[1]} pixels"
                )
    if sum(np.abs(np.diff(s, axis=0)).max(axis=1).sum() + 1 for _, s in marks) > MOST_PIXELS:
        raise BodysegError(f"the strokes run over more than the limit of {MOST_PIXELS:,} pixels")
    pixels, labels = hints.pixels
    twice = np.flatnonzero((pixels[1:] == pixels[:-1]).all(axis=1))
    for index in twice[(labels[twice] == 0) | (labels[twice + 1] != ANY_CLOTHING)]:
        (x, y), (one, other) = pixels[index], labels[index : index + 2]
        raise BodysegError(
            f"the hints contradict each other: the pixel ({x}, {y}) is marked as both "
            f"{_LABEL_NAMES[one]} and {_LABEL_NAMES[other]}"
        )
    return hints


def _named(values: object, what: str, names: list[str]) -> list[tuple[str, Any]]:
    if not isinstance(values, Mapping):
        raise BodysegError(f"{what} must be a dictionary, not {reprlib.repr(values)}")
    items = [(str(getattr(key, "name", key)).lower(), value) for key, value in values.items()]
    for name, _ in items:
        if name not in names:
            raise BodysegError(f"unknown name {name!r} in {what}; {advice(name, names)}")
    return items


def _points(value: object) -> np.ndarray:
    """(n, 2) finite points, or none if `value` is anything else."""
    try:
        points = np.array(value, float, ndmin=2)
    except (TypeError, ValueError, OverflowError):
        return np.empty((0, 2))
    usable = points.shape[1:] == (2,) and (np.abs(points) < _FARTHEST).all()
    return points if usable else np.empty((0, 2))


def _point(value: object, name: str) -> tuple[float, ...]:
    if len(points := _points(value)) != 1:
        raise BodysegError(f"the {name} hint must be a point (x, y), not {reprlib.repr(value)}")
    return tuple(points[0].tolist())


def _strokes(marks: object, name: str) -> tuple[tuple[tuple[float, ...], ...], ...]:
    """Every mark as a stroke, which may have a single point."""
    strokes = [_points(mark) for mark in (marks if isinstance(marks, Iterable) else [None])]
    if not all(map(len, strokes)):
        raise BodysegError(
            f"the {name} hints must be a list of points or strokes, such as [(120, 80)], "
            f"not {reprlib.repr(marks)}"
        )
    return tuple(tuple(map(tuple, stroke.tolist())) for stroke in strokes)


def _pixels_along(stroke: np.ndarray) -> np.ndarray:
    corners = np.floor(stroke)
    travelled = np.cumsum([0, *np.abs(np.diff(corners, axis=0)).max(axis=1)])
    steps = np.arange(travelled[-1] + 1)
    return np.rint([np.interp(steps, travelled, axis) for axis in corners.T]).astype(int).T


NO_HINTS = Hints()
