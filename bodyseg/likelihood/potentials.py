"""The body paper's cut of one hypothesis: each rendered segment claims the pixels that suit it."""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, kernel
from bodyseg.cut.expansion import contrast_weights, multilabel_cut
from bodyseg.grids import Shape, resample
from bodyseg.likelihood.colours import PALETTE_SIZE, palette_indices
from bodyseg.likelihood.observation import Observation
from bodyseg.model.renderer import CODES

SMOOTHNESS = 2.5
SHAPE_COST = 8.0  # at the far end of a segment's reach
PSEUDO_COUNT = 0.03  # of each colour in a core, as a share of the mean bin


class Potentials(NamedTuple):
    """Unary costs of each segment of a rendering; infinite beyond the segment's reach."""

    codes: np.ndarray  # (n,) the segments, in increasing order
    start: np.ndarray  # (h, w) the rendering, as indices into `codes`
    core: np.ndarray  # (h, w) bool: the inner half of each segment, which gives its colours
    colour: np.ndarray  # (n, colours)
    costs: np.ndarray  # (n, h, w) colour plus shape


class Cutter:
    """Cuts renderings of one picture at one resolution."""

    def __init__(self, observation: Observation, shape: Shape) -> None:
        lab = resample(observation.lab, shape)
        self.colours = palette_indices(lab, observation.palette)
        self.weights = contrast_weights(lab, SMOOTHNESS)

    def potentials(self, rendering: np.ndarray) -> Potentials:
        return Potentials(*_potentials(rendering, self.colours))

    def cut(self, rendering: np.ndarray) -> np.ndarray:
        """The codes after the cut, which depend on the rendering alone."""
        potentials = self.potentials(rendering)
        return potentials.codes[multilabel_cut(potentials.costs, self.weights, potentials.start)]


@kernel
def _potentials(rendering: np.ndarray, colours: np.ndarray) -> tuple[np.ndarray, ...]:
    height, width = rendering.shape
    codes, start, boxes = _segments(rendering)
    inset = np.empty((height + 2, width + 2), np.float32)
    for y in range(-1, height + 1):
        for x in range(-1, width + 1):
            inner = 0 < y < height - 1 and 0 < x < width - 1
            inner = inner and start[y - 1, x] == start[y, x] == start[y + 1, x]
            inner = inner and start[y, x - 1] == start[y, x] == start[y, x + 1]
            inset[y + 1, x + 1] = math.inf if inner else 1.0
    _spread(inset, (0, 0, width, height))
    radii = np.zeros(len(codes))
    for y in range(height):
        for x in range(width):
            radii[start[y, x]] = max(radii[start[y, x]], inset[y + 1, x + 1])

    widest = 1.0
    for label in range(len(codes)):
        widest = max(widest, radii[label] * (codes[label] & 7 > 0))
    core, colour = np.empty((height, width), np.bool_), np.zeros((len(codes), PALETTE_SIZE))
    for y in range(height):
        for x in range(width):
            core[y, x] = 2 * inset[y + 1, x + 1] >= min(radii[start[y, x]], widest)
            colour[start[y, x], colours[y, x]] += core[y, x]
    costs = np.full((len(codes), height, width), np.inf, np.float32)
    for label in range(len(codes)):
        _to_costs(colour[label])
        # A part may grow to twice its width; the background may eat half of the widest part.
        reach = radii[label] + 1 if codes[label] & 7 else widest / 2 + 1
        _fill_costs(label, start, boxes[label], reach, inset, colour[label], colours, costs[label])
    return codes, start, core, colour, costs


@kernel
def _segments(rendering: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The codes in a rendering, the rendering as indices into them, and the box around each."""
    height, width = rendering.shape
    boxes = np.zeros((CODES, 4), np.int64)
    for y in range(height):
        for x in range(width):
            box = boxes[rendering[y, x]]
            if box[3] == 0:
                box[0], box[1] = x, y
            box[0], box[2], box[3] = min(box[0], x), max(box[2], x + 1), y + 1
    codes, index_of, count = np.empty(CODES, np.uint8), np.empty(CODES, np.uint8), 0
    for code in range(CODES):
        if boxes[code, 3]:
            codes[count], index_of[code] = code, count
            for side in range(4):
                boxes[count, side] = boxes[code, side]
            count += 1
    start = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            start[y, x] = index_of[rendering[y, x]]
    return codes[:count], start, boxes


@inner_kernel
def _to_costs(histogram: np.ndarray) -> None:
    total = 1.0
    for count in histogram:
        total += count
    for colour in range(PALETTE_SIZE):
        histogram[colour] = -math.log(histogram[colour] / total + PSEUDO_COUNT / PALETTE_SIZE)


@inner_kernel
def _fill_costs(
    label: int,
    start: np.ndarray,
    box: np.ndarray,
    reach: float,
    distance: np.ndarray,
    colour_costs: np.ndarray,
    colours: np.ndarray,
    costs: np.ndarray,
) -> None:
    height, width = start.shape
    x0, y0 = max(box[0] - int(reach), 0), max(box[1] - int(reach), 0)
    x1, y1 = min(box[2] + int(reach), width), min(box[3] + int(reach), height)
    for y in range(y0 - 1, y1 + 1):
        for x in range(x0 - 1, x1 + 1):
            inside = y0 <= y < y1 and x0 <= x < x1 and start[y, x] == label
            distance[y + 1, x + 1] = 0.0 if inside else math.inf
    _spread(distance, (x0, y0, x1, y1))
    for y in range(y0, y1):
        for x in range(x0, x1):
            if distance[y + 1, x + 1] <= reach:
                shape_cost = SHAPE_COST * distance[y + 1, x + 1] / reach
                costs[y, x] = shape_cost + colour_costs[colours[y, x]]


@inner_kernel
def _spread(distance: np.ndarray, rect: tuple[int, int, int, int]) -> None:
    """A two-pass chamfer distance transform of `rect`, in an array with a border of one pixel."""
    x0, y0, x1, y1 = rect
    for step in (1, -1):
        for row in range(y1 - y0):
            y = y0 + 1 + row if step > 0 else y1 - row
            here, before = distance[y, x0:], distance[y - step, x0:]
            for x in range(x1 - x0):
                corner = min(before[x], before[x + 2]) + np.float32(1.4142)
                here[x + 1] = min(here[x + 1], before[x + 1] + np.float32(1), corner)
            nearest = here[0] if step > 0 else here[x1 - x0 + 1]
            for column in range(x1 - x0):
                x = 1 + column if step > 0 else x1 - x0 - column
                here[x] = nearest = min(here[x], nearest + np.float32(1))
