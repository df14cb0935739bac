"""Moves shaped by the prior: redrawing a subtree, and sliding along a correlation."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.density import Mixture, component_of, from_residual, to_residual
from bodyseg.model.scene import RADII_END, SHAPE_SIZE, Field
from bodyseg.model.skeleton import IN_SUBTREE, JOINTS, Joint
from bodyseg.randomness import choose, normal
from bodyseg.sampling.moves.context import shift_subtree

MAX_GROUP = 14


def _groups() -> np.ndarray:
    """For each joint, its subtree's coordinates, padded with 0.

    The root and chest, whose subtrees no draw would get right at once, stand for the depths.
    """
    groups = np.zeros((JOINTS, MAX_GROUP + 1), int)
    groups[: Joint.NECK, :MAX_GROUP] = np.r_[Field.DEPTHS.span]
    for joint in range(Joint.NECK, JOINTS):
        coordinates = np.flatnonzero(np.repeat(IN_SUBTREE[joint], 2))
        groups[joint, : len(coordinates)] = coordinates
    return groups


_GROUPS = _groups()
WORK_SHAPE = (MAX_GROUP + 3, SHAPE_SIZE)
"""Scratch space for these moves: a Cholesky factor, then three vectors."""


@inner_kernel
def _factor(matrix: np.ndarray, group: np.ndarray, lower: np.ndarray) -> int:
    """Cholesky-factor the group's rows and columns of `matrix`; return the group's size."""
    row = 0
    while group[row]:
        for column in range(row + 1):
            rest = matrix[group[row], group[column]]
            for k in range(column):
                rest -= lower[row, k] * lower[column, k]
            lower[row, column] = math.sqrt(rest) if row == column else rest / lower[column, column]
        row += 1
    return row


@inner_kernel
def _whiten(lower: np.ndarray, size: int, vector: np.ndarray) -> float:
    """Solve lower × x = vector in place, and return |x|²."""
    norm = 0.0
    for row in range(size):
        for k in range(row):
            vector[row] -= lower[row, k] * vector[k]
        vector[row] /= lower[row, row]
        norm += vector[row] ** 2
    return norm


@inner_kernel
def redraw(
    state: np.ndarray,
    joint: int,
    conditional: bool,
    prior: Mixture,
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """Draw a subtree from its marginal prior, or from its prior given the rest of the body."""
    view, component = component_of(state)
    mean, group = prior.mean[view, component], _GROUPS[joint]
    matrix = prior.precision[view, component] if conditional else prior.covariance[view, component]
    residual, white, noise = work[MAX_GROUP], work[MAX_GROUP + 1], work[MAX_GROUP + 2]
    log_factor = to_residual(state, mean, prior.polar, residual)
    size = _factor(matrix, group, work)
    for row in range(size):
        noise[row], white[row] = normal(stream), 0.0 if conditional else residual[group[row]]
        log_factor += 0.5 * noise[row] ** 2
        for column in range(SHAPE_SIZE if conditional else 0):
            white[row] += matrix[group[row], column] * residual[column]
    log_factor -= 0.5 * _whiten(work, size, white)

    for row in range(size - 1, -1, -1):  # replace the old whitened value with the noise
        change = 0.0
        if conditional:
            change = noise[row] - white[row]
            for k in range(row + 1, size):
                change -= work[k, row] * white[k]
            white[row] = change = change / work[row, row]
        else:
            for k in range(row + 1):
                change += work[row, k] * (noise[k] - white[k])
        residual[group[row]] += change
    return log_factor + adopt(state, mean, prior.polar, residual)


@inner_kernel
def slide(
    state: np.ndarray, joint: int, step: float, prior: Mixture, work: np.ndarray, stream: np.ndarray
) -> float:
    """Change one coordinate and all that the prior ties to it, holding one joint still."""
    view, component = component_of(state)
    mean, residual = prior.mean[view, component], work[MAX_GROUP]
    log_factor = to_residual(state, mean, prior.polar, residual)
    coordinate = 2 + choose(stream, RADII_END - 2)
    ties = prior.covariance[view, component, coordinate]
    amount = step * normal(stream) / math.sqrt(ties[coordinate])
    for index in range(2, SHAPE_SIZE):
        residual[index] += amount * ties[index]
    x, y = state[2 * joint], state[2 * joint + 1]
    log_factor += adopt(state, mean, prior.polar, residual)
    shift_subtree(state, 0, x - state[2 * joint], y - state[2 * joint + 1])
    return log_factor


@inner_kernel
def adopt(state: np.ndarray, mean: np.ndarray, polar: bool, residual: np.ndarray) -> float:
    """Give `state` these coordinates; return its share of the Hastings factor, the Jacobian."""
    if not from_residual(residual, mean, polar, state):
        return -math.inf
    return -to_residual(state, mean, polar, residual)
