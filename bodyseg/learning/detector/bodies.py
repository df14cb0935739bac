"""What labelled keypoints imply: a body's size, its facing, and places for unplaced joints."""

import numpy as np

from bodyseg.datasets import NOT_PLACED, VISIBLE
from bodyseg.model.labels import Keypoint

# Each joint's predecessor, and its offset down from that one in the statures of a standing person.
_HANGING = {Keypoint.HEAD_TOP: (Keypoint.NECK, -0.145)} | {
    Keypoint[f"{side}_{joint}"]: (Keypoint[above.format(side)], drop)
    for side in ("LEFT", "RIGHT")
    for joint, above, drop in (
        ("SHOULDER", "NECK", 0.04),
        ("ELBOW", "{}_SHOULDER", 0.16),
        ("WRIST", "{}_ELBOW", 0.13),
        ("HIP", "NECK", 0.34),
        ("KNEE", "{}_HIP", 0.22),
        ("ANKLE", "{}_KNEE", 0.22),
    )
}
_BONES = np.array([(joint, above) for joint, (above, drop) in _HANGING.items() if abs(drop) > 0.1])
_LENGTHS = np.array([abs(drop) for _, drop in _HANGING.values() if abs(drop) > 0.1])
_SHOULDERS = [Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER]
_LEFT = [Keypoint.LEFT_SHOULDER, Keypoint.LEFT_HIP]
_RIGHT = [Keypoint.RIGHT_SHOULDER, Keypoint.RIGHT_HIP]
_FEWEST_BONES = 4


def stature(keypoints: np.ndarray) -> float | None:
    """The standing height in pixels, or None if too few bones are placed to tell."""
    keypoints = _with_neck(keypoints)
    placed = (keypoints[_BONES, 2] != NOT_PLACED).all(1)
    if placed.sum() < _FEWEST_BONES or keypoints[Keypoint.NECK, 2] == NOT_PLACED:
        return None
    lengths = np.linalg.norm(keypoints[_BONES[:, 0], :2] - keypoints[_BONES[:, 1], :2], axis=1)
    # Above the median, since foreshortening only ever shortens a bone.
    return float(np.quantile((lengths / _LENGTHS)[placed], 0.6)) or None


def is_whole(keypoints: np.ndarray) -> bool:
    return bool((keypoints[Keypoint.LEFT_HIP : Keypoint.RIGHT_ANKLE + 1, 2] != NOT_PLACED).all())


def completed(keypoints: np.ndarray, height: float) -> np.ndarray:
    """A copy with unplaced joints hanging straight down. They stay marked as not placed."""
    keypoints = _with_neck(keypoints)
    for joint, (above, drop) in _HANGING.items():
        if keypoints[joint, 2] == NOT_PLACED:
            keypoints[joint, :2] = keypoints[above, :2] + (0, drop * height)
    if keypoints[Keypoint.HEAD_TOP, 2] == NOT_PLACED:
        keypoints[Keypoint.HEAD_TOP, 2] = keypoints[Keypoint.NECK, 2]
    return keypoints


def facing(keypoints: np.ndarray, height: float, viewpoint: int | None) -> np.ndarray:
    """How far a completed body faces the camera, and faces image right; each from −1 to 1."""
    breadth = (keypoints[_LEFT, 0] - keypoints[_RIGHT, 0]).sum()
    if viewpoint is not None:
        sideways = np.sin(np.radians(viewpoint))
    elif keypoints[Keypoint.NOSE, 2] != NOT_PLACED:
        middle = keypoints[[Keypoint.NECK, Keypoint.HEAD_TOP], 0].mean()
        sideways = np.tanh((keypoints[Keypoint.NOSE, 0] - middle) / (0.04 * height))
    else:
        sideways = 0.0
    return np.array([np.tanh(breadth / (0.15 * height)), sideways])


def _with_neck(keypoints: np.ndarray) -> np.ndarray:
    """Labels in COCO's style have no neck: put it between the shoulders."""
    keypoints = keypoints.copy()
    if keypoints[Keypoint.NECK, 2] == NOT_PLACED and (keypoints[_SHOULDERS, 2] != NOT_PLACED).all():
        keypoints[Keypoint.NECK] = *keypoints[_SHOULDERS, :2].mean(0), VISIBLE
    return keypoints
