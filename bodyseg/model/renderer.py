"""Painting a scene as labelled pixels.

A pixel's code is 8 × its `Part` + its `Clothing`. The rest has clothing 0: background is 8 × its
band, and the occluder is OCCLUDER, plus 8 in its lower half, plus OVER_BODY over the body.
"""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.model.labels import Part
from bodyseg.model.scene import MAX_BANDS, Field, Scene, Stage
from bodyseg.model.shapes import (
    ABSENT,
    CAPSULE,
    ELLIPSE,
    SHAPE,
    SLOTS,
    Slot,
    bounds_of,
    build_shapes,
)
from bodyseg.model.skeleton import LEVELS

OCCLUDER, OVER_BODY = 8 * MAX_BANDS, 16
CODES = 8 * len(Part)
CLOTHING_OF_CODE = (np.arange(CODES) % 8).astype(np.uint8)
PART_OF_CODE = np.where(CLOTHING_OF_CODE, np.arange(CODES) // 8, 0).astype(np.uint8)
IS_OCCLUDER = (CLOTHING_OF_CODE == 0) & (np.arange(CODES) >= OCCLUDER)
IS_HIDDEN = IS_OCCLUDER & (np.arange(CODES) >= OCCLUDER + OVER_BODY)

Rect = tuple[int, int, int, int]
Span = tuple[float, float]
_FAR = 1e9


def render(
    scene: Scene, stage: Stage, shape: tuple[int, int], level: int = LEVELS - 1
) -> np.ndarray:
    """Paint a scene on a grid that covers the stage.

    Parameters
    ----------
    scene, stage : the scene, in the stage's pixels.
    shape : the grid's rows and columns.
    level : parts that join the search after this level are left out.

    Returns
    -------
    uint8 codes, which index `PART_OF_CODE`, `CLOTHING_OF_CODE` and `IS_HIDDEN`.
    """
    state = np.array(scene.state, float)
    shapes, codes = np.zeros(SLOTS, SHAPE), np.empty(shape, np.uint8)
    build_shapes(state, stage, level, shapes)
    paint(state, shapes, stage, (0, 0, shape[1], shape[0]), codes)
    return codes


@lean_kernel
def paint(
    state: np.ndarray, shapes: np.ndarray, stage: Stage, rect: Rect, codes: np.ndarray
) -> None:
    """Repaint one rectangle of `codes`, from back to front."""
    height, width = codes.shape
    x0, y0, x1, y1 = max(rect[0], 0), max(rect[1], 0), rect[2], rect[3]
    for y in range(y0, y1):
        code = _band_code(state, stage.bands, (y + 0.5) / height)
        for x in range(x0, x1):
            codes[y, x] = code
    if state[Field.VERTICAL_BANDS.value]:
        for x in range(x0, x1):
            code = _band_code(state, stage.bands, (x + 0.5) / width)
            for y in range(y0, y1):
                codes[y, x] = code

    waiting = 0
    for slot in range(SLOTS):
        if shapes[slot].kind != ABSENT:
            left, top, right, bottom = pixels_of(bounds_of(shapes[slot]), stage, height, width)
            if left < x1 and right > x0 and top < y1 and bottom > y0:
                waiting |= 1 << slot
    while waiting:
        farthest, depth = 0, math.inf
        for slot in range(SLOTS):
            if waiting >> slot & 1 and shapes[slot].depth < depth:
                farthest, depth = slot, shapes[slot].depth
        waiting &= ~(1 << farthest)
        if farthest == Slot.OCCLUDER.value:
            _paint_occluder(shapes[farthest], stage, rect, codes)
        else:
            _paint_shape(shapes[farthest], stage, rect, codes)


@inner_kernel
def pixels_of(bounds: tuple[float, ...], stage: Stage, height: int, width: int) -> Rect:
    """The pixels of a grid that a box on the stage touches."""
    zoom_x, zoom_y = width / stage.width, height / stage.height
    return (
        int(min(max(bounds[0] * zoom_x, 0.0), width)),
        int(min(max(bounds[1] * zoom_y, 0.0), height)),
        int(min(max(bounds[2] * zoom_x + 1, 0.0), width)),
        int(min(max(bounds[3] * zoom_y + 1, 0.0), height)),
    )


@inner_kernel
def _band_code(state: np.ndarray, bands: int, position: float) -> int:
    code = 0
    for edge in range(bands - 1):
        code += 8 * (state[Field.BAND_EDGES.value + edge] < position)
    return code


@inner_kernel
def _paint_shape(shape: np.record, stage: Stage, rect: Rect, codes: np.ndarray) -> None:
    height, width = codes.shape
    step_x, step_y = stage.width / width, stage.height / height
    _, top, _, bottom = pixels_of(bounds_of(shape), stage, height, width)
    axis, code, beyond = _axis_of(shape), shape.code, shape.beyond
    split_x, split_y, split_at = shape.split_x * step_x, shape.split_y, shape.split_at
    for y in range(max(top, rect[1]), min(bottom, rect[3])):
        first, stop = _columns(_span(shape, axis, (y + 0.5) * step_y), 1 / step_x, rect)
        limit = split_at - split_y * (y + 0.5) * step_y - 0.5 * split_x
        for x in range(first, stop):
            codes[y, np.uint64(x)] = beyond if split_x * x > limit else code


@inner_kernel
def _paint_occluder(occluder: np.record, stage: Stage, rect: Rect, codes: np.ndarray) -> None:
    """Its upper and lower halves are two regions, since it is often a person in two garments."""
    height, width = codes.shape
    axis, middle = _axis_of(occluder), (occluder.y0 + occluder.y1) / 2
    for y in range(rect[1], rect[3]):
        row = (y + 0.5) * stage.height / height
        first, stop = _columns(_span(occluder, axis, row), width / stage.width, rect)
        code = OCCLUDER + 8 * (row > middle)
        for x in range(first, stop):
            codes[y, np.uint64(x)] = code + OVER_BODY * (codes[y, np.uint64(x)] & 7 > 0)


@inner_kernel
def _columns(span: Span, zoom: float, rect: Rect) -> tuple[int, int]:
    """The columns of `rect` whose centres lie in a span."""
    if not span[0] < span[1]:  # also NaN, which must never become an index
        return 0, 0
    first = min(max(span[0] * zoom + 0.5, rect[0]), rect[2])
    return int(first), int(min(max(span[1] * zoom + 0.5, first), rect[2]))


@inner_kernel
def _axis_of(shape: np.record) -> tuple[float, float, float]:
    """A shape's direction and length. The nudge keeps spans clear of dividing by zero."""
    dx, dy = shape.x1 - shape.x0 + 1e-7, shape.y1 - shape.y0 + 2e-7
    length = math.sqrt(dx * dx + dy * dy)
    return dx / length, dy / length, length


@inner_kernel
def _span(shape: np.record, axis: tuple[float, float, float], y: float) -> Span:
    """Where a shape meets one row; empty if the first end is past the second."""
    along_x, along_y, length = axis
    down = y - shape.y0
    if shape.kind == ELLIPSE:
        down -= along_y * length / 2
        major, minor = 4 / length**2, 1 / shape.r0**2
        xx = major * along_x**2 + minor * along_y**2
        room = xx - major * minor * down**2
        if room <= 0:
            return _FAR, -_FAR
        middle = shape.x0 + along_x * length / 2 - (major - minor) * along_x * along_y * down / xx
        return middle - math.sqrt(room) / xx, middle + math.sqrt(room) / xx

    taper = (shape.r1 - shape.r0) / length
    along, across = along_y * down, along_x * down
    span = _clip((-_FAR, _FAR), -along_x, along)
    span = _clip(span, along_x, length - along)
    span = _clip(span, -along_y - taper * along_x, shape.r0 + taper * along - across)
    span = _clip(span, along_y - taper * along_x, shape.r0 + taper * along + across)
    span = (span[0] + shape.x0, span[1] + shape.x0) if span[0] < span[1] else (_FAR, -_FAR)
    if shape.kind == CAPSULE:
        span = _add_disc(span, shape.x0, shape.r0**2 - down**2)
        span = _add_disc(span, shape.x1, shape.r1**2 - (y - shape.y1) ** 2)
    return span


@inner_kernel
def _clip(span: Span, slope: float, limit: float) -> Span:
    """Keep the x for which slope × x ≤ limit."""
    crossing = limit * (1 / slope)
    return (span[0], min(span[1], crossing)) if slope >= 0 else (max(span[0], crossing), span[1])


@inner_kernel
def _add_disc(span: Span, x: float, half_chord_squared: float) -> Span:
    if half_chord_squared <= 0:
        return span
    half_chord = math.sqrt(half_chord_squared)
    return min(span[0], x - half_chord), max(span[1], x + half_chord)


@inner_kernel
def changed_rect(states: np.ndarray, shapes: np.ndarray, stage: Stage, codes: np.ndarray) -> Rect:
    """The pixels in which the renderings of two states, with their shapes, can differ."""
    x0, y0, x1, y1 = _FAR, _FAR, -_FAR, -_FAR
    for slot in range(SLOTS):
        if _differ(shapes[0, slot], shapes[1, slot]):
            for version in range(2):
                if shapes[version, slot].kind != ABSENT:
                    left, top, right, bottom = bounds_of(shapes[version, slot])
                    x0, y0, x1, y1 = min(x0, left), min(y0, top), max(x1, right), max(y1, bottom)
    vertical = Field.VERTICAL_BANDS.value
    for edge in range(-1, stage.bands - 1):
        index = Field.BAND_EDGES.value + edge if edge >= 0 else vertical
        low, high = min(states[0, index], states[1, index]), max(states[0, index], states[1, index])
        if low < high:  # an edge moved or, from 0 to 1, the bands turned
            left, right = (low, high) if states[0, vertical] else (0.0, 1.0)
            top, bottom = (0.0, 1.0) if states[0, vertical] else (low, high)
            x0, x1 = min(x0, left * stage.width), max(x1, right * stage.width)
            y0, y1 = min(y0, top * stage.height), max(y1, bottom * stage.height)
    return pixels_of((x0, y0, x1, y1), stage, codes.shape[0], codes.shape[1])


@inner_kernel
def _differ(a: np.record, b: np.record) -> bool:
    moved = abs(a.x0 - b.x0) + abs(a.y0 - b.y0) + abs(a.r0 - b.r0) + abs(a.depth - b.depth)
    moved += abs(a.x1 - b.x1) + abs(a.y1 - b.y1) + abs(a.r1 - b.r1)
    if a.code != a.beyond:
        moved += abs(a.split_x - b.split_x) + abs(a.split_y - b.split_y)
        moved += abs(a.split_at - b.split_at)
    # Moves that work in the prior's coordinates rebuild every joint, with rounding.
    return moved > 1e-9 or a.kind != b.kind or a.code != b.code or a.beyond != b.beyond
