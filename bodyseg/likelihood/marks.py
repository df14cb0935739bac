"""The likelihood's terms that need no rendering: keypoint maps, viewpoint scores and the box."""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import Keypoint
from bodyseg.model.scene import Field, Stage
from bodyseg.model.shapes import ABSENT, Slot, bounds_of
from bodyseg.model.skeleton import JOINT_OF_KEYPOINT, MIRRORED_JOINT

# How far a side strays from the body, as a share of the box's size: in a tight box, a loose one,
# and now and then by much more, when a bag sticks out or a table hides the legs.
TIGHT_SPREAD, LOOSE_SPREAD, STRAY_SPREAD = 0.015, 0.04, 0.1
STRAY_CHANCE = 0.03


class Marks(NamedTuple):
    """Weighted scores of a scene's geometry."""

    heat: np.ndarray  # (19, h, w) over the stage; (19, 0, 0) with no keypoint maps
    off_map: np.ndarray  # (19,) the score of a keypoint beyond the stage
    held: np.ndarray  # (19,) bool: the keypoints that the user placed, which never move
    viewpoint: np.ndarray  # (8,); minus infinity for those that a hint rules out
    box: np.ndarray  # (2, 4): the box, and the density of any overhang past each of its sides
    box_weight: float
    apart: float  # what it costs to put both knees, or both ankles, in one place
    apart_reach: float  # in pixels: the distance at which that cost ends


@inner_kernel
def heat_at(marks: Marks, stage: Stage, keypoint: int, x: float, y: float) -> float:
    """The score of one keypoint lying at a point."""
    _, height, width = marks.heat.shape
    x, y = x / stage.width, y / stage.height
    if not (0 <= x < 1 and 0 <= y < 1):
        return marks.off_map[keypoint]
    if not height:
        return 0.0
    x, y = max(x * width - 0.5, 0.0), max(y * height - 0.5, 0.0)
    left, top, heat = np.uint64(x), np.uint64(y), marks.heat[keypoint]
    right, bottom = np.uint64(min(x + 1, width - 1)), np.uint64(min(y + 1, height - 1))
    upper = heat[top, left] + (x - left) * (heat[top, right] - heat[top, left])
    lower = heat[bottom, left] + (x - left) * (heat[bottom, right] - heat[bottom, left])
    return upper + (y - top) * (lower - upper)


@inner_kernel
def apartness(marks: Marks, keypoint: int, dx: float, dy: float) -> float:
    """The score of a keypoint lying this far from its twin.

    Each map is made without regard to the other, so two that are unsure which leg is which would
    often choose the same one.
    """
    if not Keypoint.LEFT_KNEE.value <= keypoint <= Keypoint.RIGHT_ANKLE.value:
        return 0.0
    return -marks.apart * min(max(2 - 2 * (dx * dx + dy * dy) / marks.apart_reach**2, 0.0), 1.0)


@inner_kernel
def keypoint_score(marks: Marks, stage: Stage, state: np.ndarray) -> float:
    score = marks.viewpoint[int(state[Field.VIEWPOINT.value])]
    for keypoint in range(len(JOINT_OF_KEYPOINT)):
        joint = JOINT_OF_KEYPOINT[keypoint]
        x, y, twin = state[2 * joint], state[2 * joint + 1], 2 * MIRRORED_JOINT[joint]
        score += heat_at(marks, stage, keypoint, x, y)
        score += 0.5 * apartness(marks, keypoint, x - state[twin], y - state[twin + 1])
    return score


@inner_kernel
def keeps_held(marks: Marks, state: np.ndarray, proposal: np.ndarray) -> bool:
    """Whether a proposal leaves the placed keypoints alone. Undoes any rounding in them."""
    for keypoint in range(len(JOINT_OF_KEYPOINT)):
        joint = JOINT_OF_KEYPOINT[keypoint]
        for index in range(2 * joint, 2 * joint + 2 * marks.held[keypoint]):
            if not abs(proposal[index] - state[index]) < 1e-7:
                return False
            proposal[index] = state[index]
    return True


@inner_kernel
def body_extent(shapes: np.ndarray) -> tuple[float, float, float, float]:
    """The box around the body, with the limbs and head that have yet to join the search."""
    x0, y0, x1, y1 = math.inf, math.inf, -math.inf, -math.inf
    for slot in range(Slot.OCCLUDER.value):
        shape = shapes[slot]
        if slot < Slot.SHOULDERS.value:
            left, top = shape.x1 - shape.r1, shape.y1 - shape.r1
            right, bottom = shape.x1 + shape.r1, shape.y1 + shape.r1
        elif shape.kind != ABSENT or slot == Slot.HEAD.value:
            left, top, right, bottom = bounds_of(shape)
        else:
            continue
        x0, y0, x1, y1 = min(x0, left), min(y0, top), max(x1, right), max(y1, bottom)
    return x0, y0, x1, y1


@inner_kernel
def box_score(marks: Marks, shapes: np.ndarray) -> float:
    """log p(box | body), with the box's tightness summed out."""
    box, cut_off = marks.box[0], marks.box[1]
    size, extent = max(box[2] - box[0], box[3] - box[1]), body_extent(shapes)
    tight = loose = 1.0
    for side in range(4):
        overhang = (extent[side] - box[side]) / size * (1 if side >= 2 else -1)
        stray = STRAY_CHANCE / (2 * STRAY_SPREAD) / (1 + (overhang / (2 * STRAY_SPREAD)) ** 2) ** 2
        stray += cut_off[side] * (overhang > 0)
        tight *= stray + 0.4 / TIGHT_SPREAD * math.exp(-0.5 * (overhang / TIGHT_SPREAD) ** 2)
        loose *= stray + 0.4 / LOOSE_SPREAD * math.exp(-0.5 * (overhang / LOOSE_SPREAD) ** 2)
    return marks.box_weight * math.log(0.5 * (tight + loose))
