"""The measures of accuracy, as tallies that sum over people.

A tally is a (2, classes) array: what was achieved, and what could have been. A measure is the mean
over the classes of the ratio of their sums, in percent. Predicted keypoints are (19, 3) with the
probability of being visible; true ones are (19, 3) with v: 2 visible, 1 hidden, 0 not placed.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from bodyseg.datasets import HIDDEN, IGNORE, NOT_PLACED, THIS_PERSON, UNKNOWN_CLOTHING, VISIBLE
from bodyseg.likelihood.weights import VISIBLE_RATE
from bodyseg.model.labels import LIMB_JOINTS, VIEWPOINTS, Box, Clothing, Garment, Keypoint, Limb

Tally = np.ndarray

JOINTS = np.arange(len(Keypoint))[LIMB_JOINTS]
BONES = np.array(
    [
        (Keypoint[f"{side}_{start}"], Keypoint[f"{side}_{end}"])
        for side in ("LEFT", "RIGHT")
        for start, end in (
            ("SHOULDER", "ELBOW"),
            ("ELBOW", "WRIST"),
            ("HIP", "KNEE"),
            ("KNEE", "ANKLE"),
        )
    ]
)
PCK_REACH = 0.1
EDGE_REACH = 8
LOWER_IS_BETTER = ("brier", "edge_error", "ruined", "give_a_person")
RESAMPLES = 2000


class Estimate(NamedTuple):
    """A figure, its 95% bootstrap interval, and the number of people or photos behind it."""

    value: float
    low: float
    high: float
    size: int

    def __str__(self) -> str:
        return f"{self.value:.1f} ({self.low:.1f} to {self.high:.1f})"


def share(achieved: float, possible: float) -> Tally:
    """The tally of a measure with one class."""
    return np.array([[achieved], [possible]], float)


def figure(mask: np.ndarray, truth: np.ndarray) -> Tally:
    """IoU of a bool mask with a `mask` label map."""
    counted = truth != IGNORE
    return _overlap(mask[counted] > 0, truth[counted] == THIS_PERSON, [True])


def brier(probability: np.ndarray, truth: np.ndarray) -> Tally:
    """Mean squared error of the figure probability, per pixel."""
    counted = truth != IGNORE
    errors = probability[counted].astype(float) - (truth[counted] == THIS_PERSON)
    return share(np.sum(errors**2), errors.size)


def clothing(labels: np.ndarray, truth: np.ndarray) -> Tally:
    """Mean IoU over hair, face, upper, arms, lower, and legs with shoes."""
    counted = (truth != IGNORE) & (truth != UNKNOWN_CLOTHING)
    found, true = (np.minimum(each[counted], int(Clothing.LEGS)) for each in (labels, truth))
    return _overlap(found, true, range(Clothing.HAIR, Clothing.LEGS + 1))


def garments(labels: np.ndarray, truth: np.ndarray) -> Tally:
    """Mean IoU over the ten garment classes."""
    counted = truth != IGNORE
    return _overlap(labels[counted], truth[counted], range(Garment.HAIR, len(Garment)))


def edge_error(alpha: np.ndarray, truth: np.ndarray) -> Tally:
    """Mean absolute error of a matte within 8 pixels of the outline of a `mask` label map."""
    figure = truth == THIS_PERSON
    distance = ndimage.distance_transform_edt(figure) + ndimage.distance_transform_edt(~figure)
    near = (distance <= EDGE_REACH) & (truth != IGNORE)
    return share(np.abs(alpha[near] - figure[near]).sum(), near.sum())


def limbs(labels: np.ndarray, truth: np.ndarray) -> Tally:
    """Mean IoU over the six limb classes."""
    counted = truth != IGNORE
    return _overlap(labels[counted], truth[counted], range(Limb.HEAD, Limb.LOWER_LEG + 1))


def pck(keypoints: np.ndarray, truth: np.ndarray, box: Box) -> Tally:
    """The share of the placed joints found within a tenth of the box's longer side."""
    joints = _placed_joints(truth)
    return share(np.sum(_within_reach(keypoints, truth, box)[joints]), len(joints))


def visibility(keypoints: np.ndarray, truth: np.ndarray) -> Tally:
    """The mean of two rates: hidden joints called hidden, and visible ones called visible."""
    called_visible = _called_visible(keypoints)[JOINTS]
    hidden, visible = truth[JOINTS, 2] == HIDDEN, truth[JOINTS, 2] == VISIBLE
    right = [np.sum(hidden & ~called_visible), np.sum(visible & called_visible)]
    return np.array([right, [hidden.sum(), visible.sum()]], float)


def occlusion_aware_pck(keypoints: np.ndarray, truth: np.ndarray, box: Box) -> Tally:
    """As `pck`, but a visible joint must be called visible, and a hidden one only called hidden."""
    called_visible = _called_visible(keypoints)
    found = called_visible & _within_reach(keypoints, truth, box)
    right = np.where(truth[:, 2] == VISIBLE, found, ~called_visible)
    joints = _placed_joints(truth)
    return share(np.sum(right[joints]), len(joints))


def pcp(keypoints: np.ndarray, truth: np.ndarray) -> Tally:
    """The share of upper and lower arms and legs with both ends within half their true length."""
    bones = BONES[np.all(truth[BONES, 2] != NOT_PLACED, axis=1)]
    lengths = np.linalg.norm(truth[bones[:, 0], :2] - truth[bones[:, 1], :2], axis=1)
    worse_end = _misses(keypoints, truth)[bones].max(axis=1)
    return share(np.sum(worse_end <= lengths / 2), len(bones))


def circle_radii(keypoints: np.ndarray, samples: np.ndarray, mass: float) -> np.ndarray:
    """The radius of the circle round each keypoint that holds `mass` of its (n, 19, 2) samples."""
    return np.quantile(np.linalg.norm(samples - keypoints[:, :2], axis=2), mass, axis=0)


def coverage(keypoints: np.ndarray, radii: np.ndarray, truth: np.ndarray) -> Tally:
    """The share of the placed joints that lie inside their keypoint's circle."""
    joints = _placed_joints(truth)
    return share(np.sum((_misses(keypoints, truth) <= radii)[joints]), len(joints))


def relative_radii(radii: np.ndarray, truth: np.ndarray, box: Box) -> np.ndarray:
    """The placed joints' radii in percent of the box's longer side, for `estimate_median`."""
    return 100 * radii[_placed_joints(truth)] / _longer_side(box)


def viewpoint(found: Sequence[int], truth: Sequence[int], within: int = 0) -> Tally:
    """The share of viewpoints that are at most `within` degrees off."""
    off = np.abs((np.subtract(found, truth) + 180) % 360 - 180)
    return share(np.sum(off <= within), len(truth))


def viewpoint_per_class(found: Sequence[int], truth: Sequence[int]) -> Tally:
    """The mean, over the true viewpoints, of the share that is exactly right."""
    counts = confusion(found, truth)
    return np.array([np.diag(counts), counts.sum(axis=1)], float)


def confusion(found: Sequence[int], truth: Sequence[int]) -> np.ndarray:
    """(8, 8) counts, with a row for each true viewpoint and a column for each one found."""
    counts = np.zeros((len(VIEWPOINTS), len(VIEWPOINTS)), int)
    for one_found, one_true in zip(found, truth, strict=True):
        counts[VIEWPOINTS.index(one_true), VIEWPOINTS.index(one_found)] += 1
    return counts


def score(tally: Tally) -> np.ndarray:
    """The percentage that (..., 2, classes) tallies stand for. Empty classes are left out."""
    achieved, possible = tally[..., 0, :], tally[..., 1, :]
    with np.errstate(invalid="ignore"):
        return 100 * np.nansum(achieved / possible, axis=-1) / np.sum(possible > 0, axis=-1)


def estimate(tallies: Sequence[Tally]) -> Estimate:
    """A measure over people, one tally each, with an interval from resampling the people."""
    return _with_interval(score(np.sum(tallies, axis=0)), _resampled_scores(tallies), len(tallies))


def estimate_gain(tallies: Sequence[Tally], baseline: Sequence[Tally]) -> Estimate:
    """How far one method is above another on the same people, with a paired interval."""
    gain = score(np.sum(tallies, axis=0)) - score(np.sum(baseline, axis=0))
    resampled = _resampled_scores(tallies) - _resampled_scores(baseline)
    return _with_interval(gain, resampled, len(tallies))


def estimate_median(values: Sequence[np.ndarray]) -> Estimate:
    """The median of several values a person, with an interval from resampling the people."""
    pooled = np.concatenate(values)
    owners = np.repeat(np.arange(len(values)), [len(each) for each in values])
    order = np.argsort(pooled)
    below = (np.cumsum(counts[owners[order]]) for counts in _resamples(len(values)))
    medians = [pooled[order[np.searchsorted(each, each[-1] / 2)]] for each in below]
    return _with_interval(np.median(pooled), np.array(medians), len(values))


def _resamples(size: int) -> np.ndarray:
    """How often each resample draws each person. Always the same, which pairs comparisons."""
    return np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), RESAMPLES)


def _resampled_scores(tallies: Sequence[Tally]) -> np.ndarray:
    return score(np.tensordot(_resamples(len(tallies)), np.array(tallies), axes=1))


def _with_interval(value: np.ndarray | np.floating, resampled: np.ndarray, size: int) -> Estimate:
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high), size)


def _overlap(found: np.ndarray, true: np.ndarray, classes: Sequence[int]) -> Tally:
    pairs = [(found == each, true == each) for each in classes]
    return np.array([(np.sum(a & b), np.sum(a | b)) for a, b in pairs], float).T


def _placed_joints(truth: np.ndarray) -> np.ndarray:
    return JOINTS[truth[JOINTS, 2] != NOT_PLACED]


def _called_visible(keypoints: np.ndarray) -> np.ndarray:
    """Likelier than a joint is in general, which balances the two kinds of error."""
    return keypoints[:, 2] >= VISIBLE_RATE


def _misses(keypoints: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.linalg.norm(keypoints[:, :2] - truth[:, :2], axis=1)


def _within_reach(keypoints: np.ndarray, truth: np.ndarray, box: Box) -> np.ndarray:
    return _misses(keypoints, truth) <= PCK_REACH * _longer_side(box)


def _longer_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])
