"""A scene: one body, its clothes, the background and an occluder, as one flat array."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import VIEWPOINTS, Part
from bodyseg.model.models import MAX_BANDS, Model
from bodyseg.model.skeleton import JOINT_OF_KEYPOINT, JOINTS, PARENT, PARTS, Joint

_JOINT_NAMES = [joint.name.lower() for joint in Joint]


class Field(IntEnum):
    """The one table of a state. Each line names a field's entries, or none for a single number.

    A member's value is where it starts, which follows from the lines before it. Positions and
    sizes are in pixels.
    """

    entries: tuple[str, ...]

    def __new__(cls, *entries: str) -> "Field":
        start = sum(len(field.entries) for field in cls.__members__.values())
        field = int.__new__(cls, start)
        field._value_, field.entries = start, entries or ("",)
        return field

    POINTS = tuple(f"{joint} {axis}" for joint in _JOINT_NAMES for axis in "xy")
    LOG_RADII = tuple(_JOINT_NAMES[1 : PARTS + 1])  # of the parts, at their far ends
    SLEEVE = ()  # how far the cloth reaches: 1 is the elbow or knee, 2 the wrist or ankle
    TROUSER = ()
    HEM = ()  # where upper clothes end: 0 at the hips, 1 at the knees, below 0 on the torso
    SKIRT = ()  # above 0 the lower clothes are a skirt, and this is its flare
    HAIR = ()  # how far hair hangs from the head's centre, in head lengths
    HAIRLINE = ()
    GAZE = ()  # the head's viewpoint, in radians
    DEPTHS = tuple(part.name.lower() for part in Part if part)  # higher is nearer
    LOG_SCALE = ()  # about the person's standing height. Fields before it are the body's shape
    VIEWPOINT = ()  # 0 to 7
    COMPONENT = ()  # of that viewpoint's mixture
    VERTICAL_BANDS = ()  # 0 or 1
    BAND_EDGES = tuple(map(str, range(MAX_BANDS - 1)))  # shares of the picture, in any order
    OCCLUDED = ()  # 0 or 1
    OCCLUDER = ("x0", "y0", "x1", "y1", "radius")  # a capsule
    END = ()

    @property
    def span(self) -> slice:
        """The field's entries in a state."""
        return slice(int(self), self + len(self.entries))


SHAPE_SIZE = int(Field.LOG_SCALE)
STATE_SIZE = int(Field.END)
POINTS_END, RADII_END = Field.POINTS.span.stop, Field.LOG_RADII.span.stop
LENGTH_NAMES = ("short", "medium", "long")
LENGTH_REACHES = np.array([0.5, 1.2, 2.0])


class Stage(NamedTuple):
    """The picture that scenes are set in, and the rules that they follow there."""

    width: float
    height: float
    min_scale: float
    max_scale: float
    bands: int = MAX_BANDS
    occluder_chance: float = 0.2
    plain: bool = False  # the body paper's wardrobe: no hems, skirts, coats or long hair

    @classmethod
    def of(cls, model: Model, size: tuple[float, float], scales: tuple[float, float]) -> "Stage":
        return cls(*size, *scales, model.bands, model.occluder_chance, model.plain)


@inner_kernel
def wrap(angle: float) -> float:
    """The same angle in [-pi, pi)."""
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@inner_kernel
def copy_values(source: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(source)):
        out[index] = source[index]


def points_of(states: np.ndarray) -> np.ndarray:
    """A (..., 25, 2) view of the joints of one state or of many."""
    return states[..., Field.POINTS.span].reshape(*states.shape[:-1], JOINTS, 2)


def keypoints_of(states: np.ndarray) -> np.ndarray:
    return points_of(states)[..., JOINT_OF_KEYPOINT, :]


@dataclass(frozen=True, eq=False)
class Scene:
    """A readable view of one state; `Field` gives the layout."""

    state: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """(25, 2), in the order of `Joint`."""
        return points_of(self.state)

    @property
    def keypoints(self) -> np.ndarray:
        """(19, 2), in the order of `Keypoint`."""
        return keypoints_of(self.state)

    @property
    def lengths(self) -> np.ndarray:
        """Of the 19 parts."""
        return np.hypot(*self._bones.T)[1:]

    @property
    def widths(self) -> np.ndarray:
        return 2 * np.exp(self.state[Field.LOG_RADII.span])

    @property
    def angles(self) -> np.ndarray:
        """Degrees clockwise from each part's parent; from straight up for the root's children."""
        headings = np.degrees(np.arctan2(self._bones[:, 0], -self._bones[:, 1]))
        headings[0] = 0
        return (headings - headings[PARENT[: PARTS + 1]] + 180)[1:] % 360 - 180

    @property
    def layers(self) -> list[Part]:
        """The visible parts, from back to front."""
        return [Part(i + 1) for i in np.argsort(self.state[Field.DEPTHS.span])]

    @property
    def viewpoint(self) -> int:
        return VIEWPOINTS[int(self.state[Field.VIEWPOINT])]

    @property
    def sleeves(self) -> str:
        return self._length_name(Field.SLEEVE)

    @property
    def trousers(self) -> str:
        return self._length_name(Field.TROUSER)

    def transformed(self, zoom: np.ndarray | float, shift: np.ndarray | float = 0.0) -> "Scene":
        """The scene with every position multiplied by `zoom` and then moved by `shift`."""
        state = self.state.astype(float)
        size = float(np.exp(np.mean(np.log(zoom))))
        ends = state[Field.OCCLUDER : Field.OCCLUDER + 4].reshape(2, 2)
        for positions in (points_of(state), ends):
            positions[:] = positions * zoom + shift
        state[Field.OCCLUDER + 4] *= size
        state[Field.LOG_RADII.span] += math.log(size)
        state[Field.LOG_SCALE] += math.log(size)
        return Scene(state)

    @property
    def _bones(self) -> np.ndarray:
        return (self.points - self.points[PARENT])[: PARTS + 1]

    def _length_name(self, field: Field) -> str:
        return LENGTH_NAMES[np.abs(LENGTH_REACHES - self.state[field]).argmin()]
