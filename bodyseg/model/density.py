"""The prior's density, and the change between a state and the prior's own coordinates."""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.model.scene import MAX_BANDS, POINTS_END, RADII_END, SHAPE_SIZE, Field, Stage, wrap
from bodyseg.model.skeleton import JOINTS, PARENT, PARTS

HORIZONTAL_CHANCE = 0.8
OCCLUDER_RADII = (0.04, 0.25)  # shares of the stage's longer side
OCCLUDER_MARGIN = 0.2  # how far past the stage its ends may lie, in the same unit


class Mixture(NamedTuple):
    """Gaussians over a body's shape, indexed by viewpoint and component.

    Coordinates are in the order of `Field`, with sizes divided by the scale. Each joint becomes
    the vector from its parent or, if `polar`, that vector's length and its turn from the parent's.
    """

    log_weight: np.ndarray  # with the Gaussian's normalising constant
    mean: np.ndarray
    covariance: np.ndarray
    precision: np.ndarray
    polar: bool


@inner_kernel
def component_of(state: np.ndarray) -> tuple[int, int]:
    return int(state[Field.VIEWPOINT.value]), int(state[Field.COMPONENT.value])


@inner_kernel
def _heading(state: np.ndarray, joint: int) -> float:
    """Clockwise from straight up."""
    if joint == 0:
        return 0.0
    parent = PARENT[joint]
    dx, dy = state[2 * joint] - state[2 * parent], state[2 * joint + 1] - state[2 * parent + 1]
    return math.atan2(dx, -dy)


@lean_kernel
def to_residual(state: np.ndarray, mean: np.ndarray, polar: bool, out: np.ndarray) -> float:
    """Write a state's coordinates less `mean`; return the log-Jacobian of that change."""
    log_scale = state[Field.LOG_SCALE.value]
    shrink = math.exp(-log_scale)
    log_jacobian = -2 * (JOINTS - 1) * log_scale
    out[0] = out[1] = 0.0  # the root's position is no part of the shape
    for joint in range(1, JOINTS):
        x, parent = 2 * joint, PARENT[joint]
        first = (state[x] - state[2 * parent]) * shrink
        second = (state[x + 1] - state[2 * parent + 1]) * shrink
        out[x + 1] = second - mean[x + 1]
        if polar and joint <= PARTS:
            first = math.sqrt(first * first + second * second)
            out[x + 1] = wrap(_heading(state, joint) - _heading(state, parent) - mean[x + 1])
            log_jacobian -= math.log(first)
        out[x] = first - mean[x]
    for index in range(POINTS_END, SHAPE_SIZE):
        out[index] = state[index] - mean[index] - log_scale * (index < RADII_END)
    out[Field.GAZE.value] = wrap(out[Field.GAZE.value])
    return log_jacobian


@lean_kernel
def from_residual(residual: np.ndarray, mean: np.ndarray, polar: bool, state: np.ndarray) -> bool:
    """Undo `to_residual`, keeping root and scale. False if no state has these coordinates."""
    log_scale = state[Field.LOG_SCALE.value]
    scale = math.exp(log_scale)
    possible = abs(residual[Field.GAZE.value]) <= math.pi
    for joint in range(1, JOINTS):
        x, parent = 2 * joint, PARENT[joint]
        dx, dy = residual[x] + mean[x], residual[x + 1] + mean[x + 1]
        if polar and joint <= PARTS:
            possible = possible and dx > 0 and abs(residual[x + 1]) <= math.pi
            heading = dy + _heading(state, parent)
            dx, dy = dx * math.sin(heading), -dx * math.cos(heading)
        state[x] = state[2 * parent] + scale * dx
        state[x + 1] = state[2 * parent + 1] + scale * dy
    for index in range(POINTS_END, SHAPE_SIZE):
        state[index] = residual[index] + mean[index] + log_scale * (index < RADII_END)
    return possible


@inner_kernel
def distance_change(precision: np.ndarray, old: np.ndarray, new: np.ndarray) -> float:
    """new' P new − old' P old, at a cost that grows with the number of coordinates that differ."""
    change = 0.0
    for row in range(SHAPE_SIZE):
        if abs(new[row] - old[row]) > 1e-12:
            pull = 0.0
            for column in range(SHAPE_SIZE):
                pull += precision[row, column] * (new[column] + old[column])
            change += (new[row] - old[row]) * pull
    return change


@inner_kernel
def log_gaussian(mixture: Mixture, view: int, component: int, residual: np.ndarray) -> float:
    """One component's weighted log-density."""
    precision, distance = mixture.precision[view, component], 0.0
    for row in range(SHAPE_SIZE):
        pull = 0.0
        for column in range(SHAPE_SIZE):
            pull += precision[row, column] * residual[column]
        distance += residual[row] * pull
    return mixture.log_weight[view, component] - 0.5 * distance


@inner_kernel
def log_setting(state: np.ndarray, stage: Stage) -> float:
    """The log-prior of all but the shape, up to a constant: flat inside its limits."""
    size = max(stage.width, stage.height)
    inside = stage.min_scale <= math.exp(state[Field.LOG_SCALE.value]) <= stage.max_scale
    capsule = state[Field.OCCLUDER.value :]
    for axis in range(2):
        extent = stage.height if axis else stage.width
        inside &= abs(state[axis] - extent / 2) <= stage.max_scale / 2
        for end in range(2):
            offset = abs(capsule[2 * end + axis] - extent / 2)
            inside &= offset <= extent / 2 + OCCLUDER_MARGIN * size
    inside &= OCCLUDER_RADII[0] * size <= capsule[4] <= OCCLUDER_RADII[1] * size
    for edge in range(MAX_BANDS - 1):
        inside &= 0 <= state[Field.BAND_EDGES.value + edge] <= 1
    if not inside:
        return -math.inf
    chance = 1 - HORIZONTAL_CHANCE if state[Field.VERTICAL_BANDS.value] else HORIZONTAL_CHANCE
    chance *= stage.occluder_chance if state[Field.OCCLUDED.value] else 1 - stage.occluder_chance
    return math.log(chance)


@lean_kernel
def log_prior(mixture: Mixture, stage: Stage, state: np.ndarray, residual: np.ndarray) -> float:
    """The log-prior of a state, up to a constant. Leaves its coordinates in `residual`."""
    view, component = component_of(state)
    log_jacobian = to_residual(state, mixture.mean[view, component], mixture.polar, residual)
    log_shape = log_gaussian(mixture, view, component, residual)
    return log_shape + log_jacobian + log_setting(state, stage)
