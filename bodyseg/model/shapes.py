"""Turning a scene into the convex shapes that the renderer paints."""

import math
from enum import IntEnum

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.model.labels import Clothing, Part
from bodyseg.model.scene import LENGTH_REACHES, Field, Stage
from bodyseg.model.skeleton import FIRST_LEVEL, PARENT, Joint

ABSENT, CAPSULE, TRAPEZOID, ELLIPSE = range(4)

# A shape runs from a start to an end, with a radius at each (an ellipse has one). A line splits
# it: pixels with split_x * x + split_y * y > split_at get `beyond`, the others `code`.
SHAPE = np.dtype(
    [(name, "f8") for name in ("x0", "y0", "r0", "x1", "y1", "r1", "split_x", "split_y")]
    + [("split_at", "f8"), ("depth", "f8"), ("kind", "i4"), ("code", "i2"), ("beyond", "i2")],
    align=True,
)


class Slot(IntEnum):
    """Each shape's row. At equal depth, later rows are painted over earlier ones."""

    LIMBS = 0  # twelve, in the order of Part
    SHOULDERS = 12  # two
    PELVIS = 14
    TRUNK = 15
    SKIRT = 16  # above and below the knee
    COAT = 18
    HAIR = 19  # a fall on each side
    HEAD = 21
    OCCLUDER = 22
    END = 23


SLOTS = int(Slot.END)
JOINT_OF_LIMB = np.r_[Joint.LEFT_ELBOW : Joint.LEFT_HIP, Joint.LEFT_KNEE : Joint.NOSE]
_FIRST_LIMB = int(Part.LEFT_UPPER_ARM)
_HAIR, _FACE, _UPPER, _ARMS, _LOWER, _LEGS, _SHOES = range(Clothing.HAIR, Clothing.SHOES + 1)
# A pixel's code is 8 × its part + its clothing.
_HEAD, _TORSO, _THIGH, _SHIN = (
    8 * int(part) for part in (Part.HEAD, Part.TORSO, Part.LEFT_UPPER_LEG, Part.LEFT_LOWER_LEG)
)

Point = tuple[float, float, float]  # x, y, radius


@lean_kernel
def build_shapes(state: np.ndarray, stage: Stage, level: int, shapes: np.ndarray) -> None:
    """Fill `shapes` with the parts that have joined the search by `level`."""
    _build_limbs(state, stage.plain, level, shapes)
    _build_torso(state, stage.plain, shapes)
    _build_head(state, stage.plain, shapes)
    _build_drapes(state, shapes)
    capsule = state[Field.OCCLUDER.value :]
    occluder = shapes[Slot.OCCLUDER.value]
    start, end = (capsule[0], capsule[1], capsule[4]), (capsule[2], capsule[3], capsule[4])
    _place(occluder, start, end, 1e9)
    occluder.kind = CAPSULE if state[Field.OCCLUDED.value] else ABSENT

    has_head = level >= FIRST_LEVEL[Joint.HEAD_TOP.value]
    has_drapes = level >= FIRST_LEVEL[Joint.LEFT_KNEE.value] and not stage.plain
    for slot in range(Slot.SKIRT.value, Slot.OCCLUDER.value):
        if not (has_head if slot >= Slot.HAIR.value else has_drapes):
            shapes[slot].kind = ABSENT


@inner_kernel
def _joint(state: np.ndarray, joint: int) -> Point:
    radius = math.exp(state[Field.LOG_RADII.value + max(joint, 1) - 1])
    return state[2 * joint], state[2 * joint + 1], radius


@inner_kernel
def _between(a: Point, b: Point, share: float) -> Point:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inner_kernel
def _place(shape: np.record, start: Point, end: Point, depth: float) -> None:
    shape.x0, shape.y0, shape.r0 = start
    shape.x1, shape.y1, shape.r1 = end
    shape.depth = depth


@inner_kernel
def _split_across(shape: np.record, start: Point, end: Point, share: float) -> None:
    """Split at right angles to start → end, `share` of the way along."""
    dx, dy = end[0] - start[0], end[1] - start[1]
    shape.split_x, shape.split_y = dx, dy
    shape.split_at = dx * (start[0] + share * dx) + dy * (start[1] + share * dy)


@inner_kernel
def _reach(value: float, plain: bool) -> float:
    """How far a sleeve or trouser leg goes; the plain wardrobe has three lengths."""
    if not plain:
        return value
    short, medium, long = LENGTH_REACHES[0], LENGTH_REACHES[1], LENGTH_REACHES[2]
    return short if 2 * value < short + medium else medium if 2 * value < medium + long else long


@inner_kernel
def _build_limbs(state: np.ndarray, plain: bool, level: int, shapes: np.ndarray) -> None:
    for limb in range(len(JOINT_OF_LIMB)):
        shape, joint, part = shapes[limb], JOINT_OF_LIMB[limb], _FIRST_LIMB + limb
        is_leg, segment = limb >= 6, limb % 6 // 2
        start, end = _joint(state, PARENT[joint]), _joint(state, joint)
        # A thigh's round end stays below the waist.
        top = _between(start, end, 0.2 if is_leg and segment == 0 else 0.0)
        _place(shape, top, end, state[Field.DEPTHS.value + part - 1])
        shape.kind = CAPSULE if level >= FIRST_LEVEL[joint] else ABSENT
        cloth, skin = (_LOWER, _LEGS) if is_leg else (_UPPER, _ARMS)
        if segment == 2:
            cloth = skin = _SHOES if is_leg else _ARMS
        reach = state[Field.TROUSER.value if is_leg else Field.SLEEVE.value]
        covered = _reach(reach, plain) - segment
        _split_across(shape, start, end, min(max(covered, -0.5), 1.0))
        shape.code = 8 * part + (cloth if covered > -0.5 * (segment == 0) else skin)
        shape.beyond = 8 * part + (cloth if covered >= 1 else skin)


@inner_kernel
def _build_torso(state: np.ndarray, plain: bool, shapes: np.ndarray) -> None:
    """A trapezoid, with an ellipse at the pelvis and one from the neck to each shoulder."""
    root, neck = _joint(state, Joint.ROOT.value), _joint(state, Joint.NECK.value)
    chest = (state[2 * Joint.CHEST.value], state[2 * Joint.CHEST.value + 1], neck[2])
    depth = state[Field.DEPTHS.value + Part.TORSO.value - 1]
    dx, dy = chest[0] - root[0], chest[1] - root[1]
    across = root[2] / (math.sqrt(dx * dx + dy * dy) + 1e-9)
    left = (root[0] - across * dy, root[1] + across * dx, 0.55 * root[2])
    right = (root[0] + across * dy, root[1] - across * dx, 0.55 * root[2])
    _place(shapes[Slot.PELVIS.value], left, right, depth)
    _place(shapes[Slot.TRUNK.value], root, _between(chest, neck, 0.3), depth)
    collar = _between(chest, neck, 0.8)
    for side in range(2):
        shoulder = _joint(state, Joint.LEFT_SHOULDER.value + side)
        tip = _between(collar, shoulder, 1.25)
        base = _between(collar, shoulder, -0.25)
        start, end = (base[0], base[1], shoulder[2]), (tip[0], tip[1], shoulder[2])
        _place(shapes[Slot.SHOULDERS.value + side], start, end, depth)
    waist = 1.0 if plain else 1.0 + 0.8 * state[Field.HEM.value]
    for slot in range(Slot.SHOULDERS.value, Slot.SKIRT.value):
        shape = shapes[slot]
        shape.kind = TRAPEZOID if slot == Slot.TRUNK.value else ELLIPSE
        _split_across(shape, chest, root, waist if slot >= Slot.PELVIS.value else 2.0)
        shape.code, shape.beyond = _TORSO + _UPPER, _TORSO + _LOWER


@inner_kernel
def _build_head(state: np.ndarray, plain: bool, shapes: np.ndarray) -> None:
    """An ellipse whose hairline turns with the gaze, between two falls of hair."""
    neck, top = _joint(state, Joint.NECK.value), _joint(state, Joint.HEAD_TOP.value)
    gaze, radius = state[Field.GAZE.value], top[2]
    if plain:  # eight renditions
        gaze = math.floor(gaze / (math.pi / 4) + 0.5) * math.pi / 4
    facing = math.cos(gaze)
    head = shapes[Slot.HEAD.value]
    chin, centre = _between(top, neck, 1.1), _between(top, neck, 0.5)
    _place(head, top, (chin[0], chin[1], radius), state[Field.DEPTHS.value + Part.HEAD.value - 1])
    dx, dy = neck[0] - top[0], neck[1] - top[1]
    length = math.sqrt(dx * dx + dy * dy) + 1e-9
    down, sideways = 2 / length**2, 0.9 * math.sin(gaze) / (length * radius)
    head.split_x, head.split_y = down * dx + sideways * dy, down * dy - sideways * dx
    hairline = 0.1 - 0.55 * facing + (0.0 if plain else state[Field.HAIRLINE.value])
    head.split_at = head.split_x * centre[0] + head.split_y * centre[1] + hairline
    head.kind, head.code, head.beyond = ELLIPSE, _HEAD + _HAIR, _HEAD + _FACE

    fall = 0.0 if plain else state[Field.HAIR.value]
    if fall > 0:
        head.depth = max(head.depth, state[Field.DEPTHS.value + Part.TORSO.value - 1])
    thickness = radius * (0.55 - 0.15 * facing)
    for side in range(2):
        hair = shapes[Slot.HAIR.value + side]
        aside = ((2 * side - 1) * 0.7 * abs(facing) - 0.5 * math.sin(gaze)) * radius / length
        x, y = centre[0] + aside * dy, centre[1] - aside * dx
        _place(hair, (x, y, thickness), (x + fall * dx, y + fall * dy, thickness), head.depth)
        hair.kind = CAPSULE if fall > 0 else ABSENT
        hair.code = hair.beyond = _HEAD + _HAIR


@inner_kernel
def _spanning(state: np.ndarray, left_joint: int, flare: float) -> Point:
    """The middle of a pair of joints, with the radius that cloth around both would have."""
    left, right = _joint(state, left_joint), _joint(state, left_joint + 1)
    x, y, radius = _between(left, right, 0.5)
    return x, y, math.sqrt((left[0] - x) ** 2 + (left[1] - y) ** 2) + radius * (1 + flare)


@inner_kernel
def _build_drapes(state: np.ndarray, shapes: np.ndarray) -> None:
    """Skirts and coats: cloth that spans both legs."""
    flare, reach = state[Field.SKIRT.value], state[Field.TROUSER.value]
    root = _joint(state, Joint.ROOT.value)
    knees = _spanning(state, Joint.LEFT_KNEE.value, max(flare, 0.0))
    ankles = _spanning(state, Joint.LEFT_ANKLE.value, 2 * max(flare, 0.0))
    depth = state[Field.DEPTHS.value + Part.TORSO.value - 1]
    for part in range(Part.LEFT_UPPER_LEG.value, Part.LEFT_FOOT.value):
        depth = max(depth, state[Field.DEPTHS.value + part - 1])
    left, right = _joint(state, Joint.LEFT_KNEE.value), _joint(state, Joint.RIGHT_KNEE.value)
    for piece in range(3):  # the skirt to the knee, the skirt below it, the coat
        shape, is_coat = shapes[Slot.SKIRT.value + piece], piece == 2
        start, end = (knees, ankles) if piece == 1 else (root, knees)
        share = state[Field.HEM.value] if is_coat else (reach - piece) * (flare > 0)
        _place(shape, _between(start, end, -0.1), _between(start, end, min(share, 1.0)), depth)
        shape.kind = TRAPEZOID if share > 0 else ABSENT
        _split_across(shape, left, right, 0.5)
        shape.code = (_SHIN if piece == 1 else _THIGH) + (_UPPER if is_coat else _LOWER)
        shape.beyond = shape.code + 8


@inner_kernel
def bounds_of(shape: np.record) -> tuple[float, float, float, float]:
    """x0, y0, x1, y1 of the smallest upright box around a shape."""
    dx, dy = shape.x1 - shape.x0, shape.y1 - shape.y0
    reach_x = reach_y = 1.0
    if shape.kind != CAPSULE:
        length = math.sqrt(dx * dx + dy * dy) + 1e-9
        reach_x, reach_y = abs(dy) / length, abs(dx) / length
    if shape.kind == ELLIPSE:
        x, y = shape.x0 + dx / 2, shape.y0 + dy / 2
        half_x = math.sqrt(dx * dx / 4 + (shape.r0 * reach_x) ** 2)
        half_y = math.sqrt(dy * dy / 4 + (shape.r0 * reach_y) ** 2)
        return x - half_x, y - half_y, x + half_x, y + half_y
    return (
        min(shape.x0 - shape.r0 * reach_x, shape.x1 - shape.r1 * reach_x),
        min(shape.y0 - shape.r0 * reach_y, shape.y1 - shape.r1 * reach_y),
        max(shape.x0 + shape.r0 * reach_x, shape.x1 + shape.r1 * reach_x),
        max(shape.y0 + shape.r0 * reach_y, shape.y1 + shape.r1 * reach_y),
    )
