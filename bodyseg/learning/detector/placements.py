"""Kernels over the features of one placement, read straight from the stored grids."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, kernel, lean_kernel
from bodyseg.detectors.parts.features import CHANNELS, CONTEXT, RIM, UNIT, WINDOW, CellGrid
from bodyseg.detectors.parts.scoring import PartWeights

_LINE = WINDOW * CHANNELS
# How freely each kind of weight moves: its variance under the SVM's prior, a template's being 1.
_CONTEXT_RATE = 4.0
_SHARED_RATE = 0.2
_BIAS_RATE = 6.0
_PAIR_RATE = 2.0
_SPRING_RATES = (0.5, 0.1)  # linear, square
_OFFSET_RATE = 100.0


class Pool(NamedTuple):
    """Every training grid, end to end."""

    appearance: np.ndarray
    context: np.ndarray
    layout: np.ndarray  # (grids, 3): start in each of the two, and columns

    @classmethod
    def gather(cls, lists: Sequence[list[CellGrid]]) -> "Pool":
        """Copy in the grids, replacing each in its list by a view, which frees its memory."""
        sizes = np.array([(g.appearance.size, g.context.size) for gs in lists for g in gs])
        columns = [grid.shape[1] for grids in lists for grid in grids]
        appearance, context = (np.empty(total, np.int8) for total in sizes.sum(0))
        layout = np.column_stack([sizes.cumsum(0) - sizes, columns])
        starts = iter(layout.tolist())
        for grids in lists:
            for level, grid in enumerate(grids):
                first, second, _ = next(starts)
                views = (
                    _move(grid.appearance, appearance[first:]),
                    _move(grid.context, context[second:]),
                )
                grids[level] = CellGrid(*views, grid.corner, grid.cell)
        return cls(appearance, context, layout)


def _move(array: np.ndarray, space: np.ndarray) -> np.ndarray:
    view = space[: array.size].reshape(array.shape)
    view[...] = array
    return view


class Structure(NamedTuple):
    """The fixed side of the model, as the kernels need it."""

    parent: np.ndarray
    shape_of: np.ndarray
    pattern_of: np.ndarray
    rest: np.ndarray


@inner_kernel
def _line(weights: np.ndarray, features: np.ndarray, size: int, step: float) -> float:
    """Add `step` × features to the weights or, if `step` is 0, return their dot product."""
    total = np.float32(0)
    if step:
        gain = np.float32(step / UNIT)
        for i in range(size):
            weights[i] += gain * np.float32(features[i])
    else:
        for i in range(size):
            total += weights[i] * np.float32(features[i])
    return float(total) / UNIT


@inner_kernel
def _template(
    weights: PartWeights, structure: Structure, pool: Pool, where: tuple, step: float
) -> float:
    """`_line` over the template of one part, given as grid, part, mixture, x and y."""
    grid, part, mixture, x, y = where
    appearance, context, columns = pool.layout[grid]
    pattern = weights.springs.shape[1] + structure.pattern_of[mixture]
    total = 0.0
    for term in range(3):
        # An occluder looks alike on every part, so one more bank of filters is shared by all.
        bank, move = (part, step) if term < 2 else (len(structure.parent), step * _SHARED_RATE)
        taps = weights.filters[bank, pattern if term else structure.shape_of[mixture]]
        for row in range(WINDOW):
            start = appearance + ((y + row) * (columns + 2 * RIM) + x) * CHANNELS
            total += _line(taps[row * _LINE :], pool.appearance[start:], _LINE, move)
        start = context + (y * columns + x) * CONTEXT
        total += _line(taps[WINDOW * _LINE :], pool.context[start:], CONTEXT, move * _CONTEXT_RATE)
    return total


@inner_kernel
def _link(weights: PartWeights, structure: Structure, where: tuple, step: float) -> float:
    """The same for one edge, given as part, parent's mixture, mixture, dx and dy."""
    part, above, own, dx, dy = where
    shapes = part, structure.shape_of[above], structure.shape_of[own]
    patterns = part, structure.pattern_of[above], structure.pattern_of[own]
    spring, rest = weights.springs[shapes], structure.rest[shapes]
    total = spring[0] + weights.pattern_bias[patterns] + weights.pair_bias[part, above, own]
    spring[0] += step * _BIAS_RATE
    weights.pattern_bias[patterns] += step * _BIAS_RATE
    weights.pair_bias[part, above, own] += step * _PAIR_RATE
    for axis in range(2):
        stretch = (dy if axis else dx) - rest[axis]
        total += (spring[1 + 2 * axis] + spring[2 + 2 * axis] * stretch) * stretch
        spring[1 + 2 * axis] += step * _SPRING_RATES[0] * stretch
        spring[2 + 2 * axis] += step * _SPRING_RATES[1] * stretch * stretch
    return total


@lean_kernel
def visit(
    weights: PartWeights,
    structure: Structure,
    pool: Pool,
    grid: int,
    placement: np.ndarray,
    step: float,
) -> float:
    """With `step` 0, return a placement's score. Otherwise move the weights along its features."""
    total = weights.offset[0]
    weights.offset[0] += step * _OFFSET_RATE
    for part in range(len(placement)):
        mixture, x, y = placement[part, 0], placement[part, 1], placement[part, 2]
        total += _template(weights, structure, pool, (grid, part, mixture, x, y), step)
        if part:
            above = placement[structure.parent[part]]
            total += _link(
                weights, structure, (part, above[0], mixture, x - above[1], y - above[2]), step
            )
    return total


@kernel
def relocate(
    weights: PartWeights, structure: Structure, pool: Pool, grid: int, choices: np.ndarray
) -> np.ndarray:
    """The best placement among (parts, choices, 3) states, by one template for each state."""
    parts, count = choices.shape[:2]
    scores = np.zeros((parts, count))
    winners = np.zeros((parts, count), np.int64)
    for part in range(parts - 1, -1, -1):
        for choice in range(count):
            state = choices[part, choice]
            where = grid, part, state[0], state[1], state[2]
            scores[part, choice] += _template(weights, structure, pool, where, 0.0)
        parent = structure.parent[part]
        for choice in range(count if part else 1):
            above, best = choices[parent, choice], -math.inf
            for own in range(count):
                state, score = choices[part, own], scores[part, own]
                if part:
                    edge = part, above[0], state[0], state[1] - above[1], state[2] - above[2]
                    score += _link(weights, structure, edge, 0.0)
                if score > best:
                    best, winners[part, choice] = score, own
            if part:
                scores[parent, choice] += best
    chosen = np.zeros(parts, np.int64)
    for part in range(parts):
        chosen[part] = winners[part, chosen[structure.parent[part]]]
    return chosen
