"""Redrawing, in part, a group of the details from their prior given the keypoints."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.density import Mixture, component_of
from bodyseg.model.scene import POINTS_END, RADII_END, SHAPE_SIZE, Field
from bodyseg.model.split import DETAIL_ENTRIES, DETAILS, Split, read_details, write_details
from bodyseg.randomness import choose, normal

# The unmarked joints, the widths, the clothes with the head, and the depths.
_EDGES = np.searchsorted(DETAIL_ENTRIES, [0, POINTS_END, RADII_END, Field.DEPTHS, SHAPE_SIZE])


@inner_kernel
def refresh(
    state: np.ndarray,
    step: float,
    prior: Mixture,
    split: Split,
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """A preconditioned Crank–Nicolson step, which is a fresh draw when `step` reaches 1."""
    (view, component), group = component_of(state), choose(stream, len(_EDGES) - 1)
    root, inverse_root = split.root[view, component], split.inverse_root[view, component]
    offsets, changes, scratch = work[0], work[1], work[2]
    read_details(split, prior, state, scratch, offsets)
    step, log_factor = min(step, 1.0), 0.0
    for row in range(_EDGES[group], _EDGES[group + 1]):
        old = 0.0
        for column in range(DETAILS):
            old += inverse_root[row, column] * offsets[column]
        new = math.sqrt(1 - step * step) * old + step * normal(stream)
        changes[row] = new - old
        log_factor += 0.5 * (new * new - old * old)
    for row in range(DETAILS):
        for column in range(_EDGES[group], _EDGES[group + 1]):
            offsets[row] += root[row, column] * changes[column]
    return log_factor if write_details(split, prior, state, scratch, offsets) else -math.inf
