"""Factored pose × occlusion clusters, and what can be counted once every part has a mixture."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2, vq

from bodyseg.datasets import NOT_PLACED, VISIBLE
from bodyseg.detectors.parts.features import CellGrid
from bodyseg.detectors.parts.layout import OWNER, PARENT, PARTS, Mixtures
from bodyseg.detectors.parts.reading import MASK_SIDE, Averages
from bodyseg.detectors.parts.scoring import REACH, Links
from bodyseg.learning.detector.examples import COVERED, FIGURE, OCCLUDER, SHOWN, Truth

# How many cells of offset a quarter turn of the body is worth. Left and right are told apart
# only if the clusters of the trunk keep the facing.
_TRUNK = ("neck", "head", "belly", "pelvis", "shoulder", "hip")
_FACING_WEIGHT = [2.0 if any(word in part for word in _TRUNK) else 0.8 for part in PARTS]
_NEAR = slice(2, MASK_SIDE - 2)  # the samples of a mask that lie under the template
_LEAST_COVER = 0.12  # of a template, for an occluder to count
_CLUSTERED = 6000  # examples, which are plenty to place the centres
_RAREST_PAIR = 0.001  # rarer pairs of shapes are dropped, each being a distance transform
_SPRING_LENGTH = 2.3  # standard deviations


def assign_mixtures(
    truths: Sequence[Truth], mixtures: Mixtures, rng: np.random.Generator
) -> np.ndarray:
    """(examples, parts): cluster poses and occluder masks apart, then cross the two."""
    centres = np.stack([truth.centres for truth in truths])
    facing = np.stack([truth.facing for truth in truths])
    states = np.stack([truth.states for truth in truths])
    patterns = _patterns(truths, states == SHOWN, mixtures.patterns, rng)
    assigned = np.empty(states.shape, int)
    for part in range(len(PARTS)):
        neighbours = np.union1d(np.flatnonzero(part == PARENT), PARENT[part])
        offsets = (centres[:, neighbours] - centres[:, [part]]).reshape(len(truths), -1)
        geometry = np.hstack([offsets, _FACING_WEIGHT[part] * facing])
        shown = states[:, part] == SHOWN
        pose = _cluster(geometry, shown, mixtures.poses, rng)
        assigned[:, part] = pose * mixtures.patterns + patterns[:, part]
        if mixtures.hidden:
            assigned[~shown, part] = mixtures.visible
            assigned[states[:, part] == COVERED, part] = mixtures.count - 1
    return assigned


def _patterns(
    truths: Sequence[Truth], shown: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """(examples, parts). All parts use the same clusters, so they can share what they learn."""
    occluders = np.stack([truth.masks[:, _NEAR, _NEAR] == OCCLUDER for truth in truths])
    partly = shown & (occluders.mean((2, 3)) > _LEAST_COVER)
    patterns = np.zeros(shown.shape, int)
    if count > 1 and partly.any():
        outlines = occluders[partly].reshape(partly.sum(), -1).astype(np.float32)
        patterns[partly] = 1 + _cluster(outlines, np.ones(len(outlines), bool), count - 1, rng)
    return patterns


def count_links(placements: np.ndarray, mixtures: Mixtures) -> tuple[Links, np.ndarray, np.ndarray]:
    """The pairs and offsets seen in (examples, parts, 3) placements.

    Also returns, for each part and pair of shapes, the variance of the offset on each axis
    and the probability of the part's shape given its parent's.
    """
    parts = np.arange(len(PARTS))
    own, above = placements[..., 0], placements[:, PARENT, 0]
    offsets = placements[..., 1:] - placements[:, PARENT, 1:]
    pair = (parts, mixtures.shape_of[above], mixtures.shape_of[own])
    counts = np.zeros((len(PARTS), mixtures.shapes, mixtures.shapes))
    sums, squares = np.zeros((2, *counts.shape, 2))
    np.add.at(counts, pair, 1)
    np.add.at(sums, pair, offsets)
    rest = sums / np.maximum(counts, 1)[..., None]
    np.add.at(squares, pair, (offsets - rest[pair]) ** 2)
    variance = (squares + 2) / (counts[..., None] + 2)
    length = _SPRING_LENGTH * np.sqrt(variance)
    limits = np.stack([np.ceil(rest - length - 0.2), np.floor(rest + length + 0.2)], -1)
    seen = np.zeros((len(PARTS), mixtures.count, mixtures.count), bool)
    seen[parts, above, own] = True
    shape = mixtures.shape_of
    seen &= counts[:, shape[:, None], shape] >= _RAREST_PAIR * len(placements)
    links = Links(seen, rest.astype(np.float32), limits.clip(-REACH, REACH).astype(np.int8))
    return links, variance, (counts + 1) / (counts + 1).sum(-1, keepdims=True)


def average(
    truths: Sequence[Truth], grids: Sequence[CellGrid], assigned: np.ndarray, mixtures: Mixtures
) -> Averages:
    """Each mixture's mean masks, and its keypoints' mean offsets and visibility."""
    keypoints = np.stack([truth.keypoints for truth in truths])
    offsets = np.stack(
        [
            g.to_cells(t.keypoints[:, :2]) - t.centres[OWNER]
            for t, g in zip(truths, grids, strict=True)
        ]
    )
    every = np.ones(len(truths), bool)
    mean_offsets, visible = [], []
    for keypoint, part in enumerate(OWNER):
        marks, mixture = keypoints[:, keypoint, 2], assigned[:, part]
        mean_offsets.append(_means(offsets[:, keypoint], mixture, marks != NOT_PLACED, mixtures))
        visible.append(_means((marks == VISIBLE)[:, None], mixture, every, mixtures)[:, 0])
    masks = np.empty((len(PARTS), mixtures.count, 2, MASK_SIDE, MASK_SIDE), np.float32)
    for part in range(len(PARTS)):
        labels = np.stack([truth.masks[part].ravel() for truth in truths])
        # A covered part whose occluder is unlabelled, or is the frame, would teach "no occluder".
        known = np.array([truth.states[part] != COVERED for truth in truths])
        known |= (labels == OCCLUDER).any(1)
        for layer, label in enumerate((FIGURE, OCCLUDER)):
            means = _means(labels == label, assigned[:, part], known, mixtures)
            masks[part, :, layer] = means.reshape(-1, MASK_SIDE, MASK_SIDE)
    # Rounded, so that the file compresses.
    return Averages(np.stack(mean_offsets), np.stack(visible), np.rint(masks * 256) / 256)


def _means(
    values: np.ndarray, mixture: np.ndarray, used: np.ndarray, mixtures: Mixtures
) -> np.ndarray:
    """The mean row of each mixture, which starts from one imagined example at the overall mean."""
    where = (mixture, np.arange(len(values)))
    members = sparse.csr_array((used.astype(np.float32), where), (mixtures.count, len(values)))
    sums, counts = members @ values.astype(np.float32), members.sum(1)[:, None]
    return (sums + sums.sum(0) / max(counts.sum(), 1)) / (counts + 1)


def _cluster(
    points: np.ndarray, fitted: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Each point's nearest of `count` k-means centres, which are fitted to the marked points."""
    sample = rng.permutation(points[fitted] if fitted.any() else points)[:_CLUSTERED]
    count = min(count, len(np.unique(sample, axis=0)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # an empty one is unused
        centres, _ = kmeans2(sample, count, iter=20, minit="++", seed=rng)
    return vq(points, centres)[0]
