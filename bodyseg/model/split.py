"""The prior as a marginal over the keypoints, times a conditional over the body's details.

The details are all the rest of the shape: the joints that no detector marks, the widths, the
clothes and the depths. Positions are divided by the scale, and so are widths.
"""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.density import Mixture, component_of
from bodyseg.model.scene import POINTS_END, RADII_END, SHAPE_SIZE, Field, wrap
from bodyseg.model.skeleton import IN_SUBTREE, JOINT_OF_KEYPOINT

KEYPOINT_ENTRIES = (2 * JOINT_OF_KEYPOINT[:, None] + (0, 1)).ravel()
DETAIL_ENTRIES = np.setdiff1d(np.arange(SHAPE_SIZE), KEYPOINT_ENTRIES)
MARKED, DETAILS = len(KEYPOINT_ENTRIES), len(DETAIL_ENTRIES)
UNMARKED = POINTS_END - MARKED  # the first details are the other joints' coordinates

POINTS_OF_BONES = np.eye(SHAPE_SIZE)
POINTS_OF_BONES[:POINTS_END, :POINTS_END] = np.kron(IN_SUBTREE.T, np.eye(2))


class Split(NamedTuple):
    """Indexed like a `Mixture`. Given keypoints y, the details are centre + slopes y + root u,
    with u standard normal."""

    log_weight: np.ndarray  # of the marginal, with its normalising constant
    mean: np.ndarray
    precision: np.ndarray  # indifferent to where the body stands
    centre: np.ndarray
    slopes: np.ndarray
    root: np.ndarray  # lower triangular
    inverse_root: np.ndarray


NO_SPLIT = Split(*(np.empty((0,) * dimensions) for dimensions in (2, 3, 4, 3, 4, 4, 4)))


def split_of(mixture: Mixture) -> Split:
    """`NO_SPLIT` for a polar prior, which is not Gaussian in the keypoints."""
    if mixture.polar:
        return NO_SPLIT
    bones_of_points = np.linalg.inv(POINTS_OF_BONES)
    precision = bones_of_points.T @ mixture.precision @ bones_of_points
    mean = mixture.mean @ POINTS_OF_BONES.T
    marked, details = precision[..., KEYPOINT_ENTRIES, :], precision[..., DETAIL_ENTRIES, :]
    covariance = np.linalg.inv(details[..., DETAIL_ENTRIES])
    slopes, root = -covariance @ details[..., KEYPOINT_ENTRIES], np.linalg.cholesky(covariance)
    fields = (
        mixture.log_weight + np.log(np.diagonal(root, axis1=-2, axis2=-1)).sum(axis=-1),
        mean[..., KEYPOINT_ENTRIES],
        marked[..., KEYPOINT_ENTRIES] + marked[..., DETAIL_ENTRIES] @ slopes,
        mean[..., DETAIL_ENTRIES] - (slopes @ mean[..., KEYPOINT_ENTRIES, None])[..., 0],
        slopes,
        root,
        np.linalg.inv(root),
    )
    return Split(*map(np.ascontiguousarray, fields))


@inner_kernel
def multiply(matrix: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for row in range(matrix.shape[0]):
        total = 0.0
        for column in range(matrix.shape[1]):
            total += matrix[row, column] * vector[column]
        out[row] = total


@inner_kernel
def _expect(split: Split, state: np.ndarray, scratch: np.ndarray, out: np.ndarray) -> None:
    """The details' mean given the keypoints, in the state's own units."""
    view, component = component_of(state)
    log_scale = state[Field.LOG_SCALE.value]
    scale = math.exp(log_scale)
    for index in range(MARKED):
        scratch[index] = state[KEYPOINT_ENTRIES[index]] / scale
    multiply(split.slopes[view, component], scratch, out)
    for index in range(DETAILS):
        out[index] += split.centre[view, component, index]
        if index < UNMARKED:
            out[index] *= scale
        elif DETAIL_ENTRIES[index] < RADII_END:
            out[index] += log_scale


@inner_kernel
def read_details(
    split: Split, prior: Mixture, state: np.ndarray, scratch: np.ndarray, offsets: np.ndarray
) -> None:
    """Write the details' offsets from their mean given the keypoints."""
    view, component = component_of(state)
    ahead = prior.mean[view, component, Field.GAZE.value]
    state[Field.GAZE.value] = ahead + wrap(state[Field.GAZE.value] - ahead)
    _expect(split, state, scratch, offsets)
    shrink = math.exp(-state[Field.LOG_SCALE.value])
    for index in range(DETAILS):
        offset = state[DETAIL_ENTRIES[index]] - offsets[index]
        offsets[index] = offset * shrink if index < UNMARKED else offset


@inner_kernel
def write_details(
    split: Split, prior: Mixture, state: np.ndarray, scratch: np.ndarray, offsets: np.ndarray
) -> bool:
    """Undo `read_details`. False if no state has these offsets."""
    expected, scale = scratch[MARKED:], math.exp(state[Field.LOG_SCALE.value])
    _expect(split, state, scratch, expected)
    for index in range(DETAILS):
        offset = offsets[index] * scale if index < UNMARKED else offsets[index]
        state[DETAIL_ENTRIES[index]] = expected[index] + offset
    view, component = component_of(state)
    return abs(state[Field.GAZE.value] - prior.mean[view, component, Field.GAZE.value]) <= math.pi
