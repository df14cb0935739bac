"""A scene: one body, its clothes, the background and an occluder, as one flat array."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import VIEWPOINTS, Part
from bodyseg.model.skeleton import JOINT_OF_KEYPOINT, JOINTS, PARENT, PARTS


class Field(IntEnum):
    """Where each quantity starts in a state. Positions and sizes are in pixels."""

    POINTS = 0  # x, y of each Joint
    LOG_RADII = 50  # of the 19 parts, at their far ends
    SLEEVE = 69  # how far the cloth reaches: 1 is the elbow or knee, 2 the wrist or ankle
    TROUSER = 70
    HEM = 71  # where upper clothes end: 0 at the hips, 1 at the knees, below 0 on the torso
    SKIRT = 72  # above 0 the lower clothes are a skirt, and this is its flare
    HAIR = 73  # how far hair hangs from the head's centre, in head lengths
    HAIRLINE = 74
    GAZE = 75  # the head's viewpoint, in radians
    DEPTHS = 76  # of each Part but background; higher is nearer
    LOG_SCALE = 90  # about the person's standing height. Fields before it are the body's shape
    VIEWPOINT = 91  # 0 to 7
    COMPONENT = 92  # of that viewpoint's mixture
    VERTICAL_BANDS = 93  # 0 or 1
    BAND_EDGES = 94  # shares of the picture, in any order
    OCCLUDED = 101  # 0 or 1
    OCCLUDER = 102  # a capsule: x0, y0, x1, y1 and radius
    END = 107


SHAPE_SIZE = int(Field.LOG_SCALE)
STATE_SIZE = int(Field.END)
MAX_BANDS = 8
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
    return states[..., : Field.LOG_RADII].reshape(*states.shape[:-1], JOINTS, 2)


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
        return 2 * np.exp(self.state[Field.LOG_RADII : Field.SLEEVE])

    @property
    def angles(self) -> np.ndarray:
        """Degrees clockwise from each part's parent; from straight up for the root's children."""
        headings = np.degrees(np.arctan2(self._bones[:, 0], -self._bones[:, 1]))
        headings[0] = 0
        return (headings - headings[PARENT[: PARTS + 1]] + 180)[1:] % 360 - 180

    @property
    def layers(self) -> list[Part]:
        """The visible parts, from back to front."""
        return [Part(i + 1) for i in np.argsort(self.state[Field.DEPTHS : Field.LOG_SCALE])]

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
        size = float(np.mean(zoom))
        ends = state[Field.OCCLUDER : Field.OCCLUDER + 4].reshape(2, 2)
        for positions in (points_of(state), ends):
            positions[:] = positions * zoom + shift
        state[Field.OCCLUDER + 4] *= size
        state[Field.LOG_RADII : Field.SLEEVE] += math.log(size)
        state[Field.LOG_SCALE] += math.log(size)
        return Scene(state)

    @property
    def _bones(self) -> np.ndarray:
        return (self.points - self.points[PARENT])[: PARTS + 1]

    def _length_name(self, field: Field) -> str:
        return LENGTH_NAMES[np.abs(LENGTH_REACHES - self.state[field]).argmin()]
