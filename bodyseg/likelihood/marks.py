"""The likelihood's terms that need no rendering: keypoint maps, viewpoint scores and the box."""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field, Stage
from bodyseg.model.shapes import ABSENT, Slot, bounds_of
from bodyseg.model.skeleton import JOINT_OF_KEYPOINT

# How far a side strays from the body, as a share of the box's size: in a tight box, a loose one,
# and now and then by much more, when a bag sticks out or a table hides the legs.
TIGHT_SPREAD, LOOSE_SPREAD, STRAY_SPREAD = 0.015, 0.04, 0.1
STRAY_CHANCE = 0.03
CUT_OFF_DENSITY = 2.0  # of any overhang on a side that lies on the photo's frame


class Marks(NamedTuple):
    """Weighted scores of a scene's geometry."""

    heat: np.ndarray  # (19, h, w) over the stage; (19, 0, 0) with no keypoint maps
    off_map: np.ndarray  # (19,) the score of a keypoint beyond the stage
    viewpoint: np.ndarray  # (8,)
    box: np.ndarray  # (2, 4): the box, and whether each of its sides lies on the photo's frame
    box_weight: float


@inner_kernel
def keypoint_score(marks: Marks, stage: Stage, state: np.ndarray) -> float:
    score = marks.viewpoint[int(state[Field.VIEWPOINT.value])]
    count, height, width = marks.heat.shape
    for keypoint in range(count if height else 0):
        joint = JOINT_OF_KEYPOINT[keypoint]
        x, y = state[2 * joint] / stage.width, state[2 * joint + 1] / stage.height
        if not (0 <= x < 1 and 0 <= y < 1):
            score += marks.off_map[keypoint]
            continue
        x, y = max(x * width - 0.5, 0.0), max(y * height - 0.5, 0.0)
        left, top, heat = int(x), int(y), marks.heat[keypoint]
        right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
        upper = heat[top, left] + (x - left) * (heat[top, right] - heat[top, left])
        lower = heat[bottom, left] + (x - left) * (heat[bottom, right] - heat[bottom, left])
        score += upper + (y - top) * (lower - upper)
    return score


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
    box, on_frame = marks.box[0], marks.box[1]
    size, extent = max(box[2] - box[0], box[3] - box[1]), body_extent(shapes)
    tight = loose = 1.0
    for side in range(4):
        overhang = (extent[side] - box[side]) / size * (1 if side >= 2 else -1)
        stray = STRAY_CHANCE / (2 * STRAY_SPREAD) / (1 + (overhang / (2 * STRAY_SPREAD)) ** 2) ** 2
        stray += CUT_OFF_DENSITY * on_frame[side] * (overhang > 0)
        tight *= stray + 0.4 / TIGHT_SPREAD * math.exp(-0.5 * (overhang / TIGHT_SPREAD) ** 2)
        loose *= stray + 0.4 / LOOSE_SPREAD * math.exp(-0.5 * (overhang / LOOSE_SPREAD) ** 2)
    return marks.box_weight * math.log(0.5 * (tight + loose))
