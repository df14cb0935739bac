"""The prior as one run needs it: wider beside a network's maps, and turned with the person."""

import functools

import numpy as np

from bodyseg.grids import softmax
from bodyseg.model.prior import SHAPE_COORDINATES, Block, Prior
from bodyseg.model.scene import POINTS_END, SHAPE_SIZE
from bodyseg.model.skeleton import JOINTS, PARENT, PARTS
from bodyseg.model.split import KEYPOINT_ENTRIES, POINTS_OF_BONES


@functools.lru_cache(maxsize=4)
def loosened(prior: Prior, slack: float) -> Prior:
    """The prior with the keypoints' standard deviations multiplied by `slack`.

    The details keep their spread given the keypoints, so that the body still holds together.
    """
    if slack == 1:
        return prior
    covariance = prior.mixture.covariance[..., 2:, 2:]
    factors = np.where(SHAPE_COORDINATES < POINTS_END, slack, 1.0)
    explained, weights = covariance, len(prior.weights) * prior.weights
    if not prior.mixture.polar:
        marked = POINTS_OF_BONES[KEYPOINT_ENTRIES, 2:]
        apart = marked[2:] - np.tile(marked[:2], (len(marked) // 2 - 1, 1))
        ties = apart @ covariance
        explained = ties.swapaxes(-1, -2) @ np.linalg.solve(ties @ apart.T, ties)
        # Once poses hardly count, a viewpoint would win just for having the narrowest Gaussians.
        peaks = np.logaddexp.reduce(prior.split.log_weight, axis=1, keepdims=True)
        weights = weights * len(weights) * softmax((slack**-2 - 1) * peaks)
    covariance = covariance + explained * (np.outer(factors, factors) - 1)
    block = Block(SHAPE_COORDINATES, weights, prior.mixture.mean[..., 2:], covariance)
    return Prior([block], prior.mixture.polar)


def rotation(turn: int) -> np.ndarray:
    """The matrix that takes an upright person's (x, y) to those of one with this `turn`."""
    return np.linalg.matrix_power(np.array([[0.0, -1.0], [1.0, 0.0]]), turn)


@functools.lru_cache(maxsize=4)
def turned(prior: Prior, turn: int) -> Prior:
    """The prior of people whom `turn` anticlockwise quarter turns would stand upright."""
    if turn == 0:
        return prior
    mixture, change = prior.mixture, np.eye(SHAPE_SIZE)
    mean = mixture.mean.copy()
    for joint in range(1, JOINTS):
        if not (mixture.polar and joint <= PARTS):
            change[2 * joint : 2 * joint + 2, 2 * joint : 2 * joint + 2] = rotation(turn)
        elif PARENT[joint] == 0:
            mean[..., 2 * joint + 1] += turn * np.pi / 2
    covariance = (change @ mixture.covariance @ change.T)[..., 2:, 2:]
    weights = len(prior.weights) * prior.weights
    block = Block(SHAPE_COORDINATES, weights, (mean @ change.T)[..., 2:], covariance)
    return Prior([block], mixture.polar)
