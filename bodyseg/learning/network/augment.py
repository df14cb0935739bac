"""Random changes to training pictures: colour, neighbours, occluders and the photo's frame."""

import cv2
import numpy as np

from bodyseg.datasets import NOT_PLACED, OTHER_PERSON, VISIBLE
from bodyseg.learning.network.examples import COVERED, MASK, Example, bounds

LUMA = np.array([0.299, 0.587, 0.114])


def warp(
    source: np.ndarray, matrix: np.ndarray, onto: np.ndarray, smooth: bool = True
) -> np.ndarray:
    """Draw `source` over `onto`. `matrix` maps coordinates whose origin is a pixel's corner."""
    centred = matrix.copy()
    centred[:, 2] += (matrix[:, :2].sum(1) - 1) / 2
    flags = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cv2.warpAffine(source, centred, onto.shape[1::-1], onto, flags, cv2.BORDER_TRANSPARENT)


def recolour(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another camera on another day: saturation, tint, exposure, contrast and sharpness."""
    saturation = 0 if rng.random() < 0.04 else np.exp(rng.normal(0, 0.25))
    mixing = saturation * np.eye(3) + (1 - saturation) * LUMA
    tint = rng.normal(0, 0.04, (3, 3))
    mixing += tint - tint.mean(1, keepdims=True) + np.diag(rng.normal(0, 0.04, 3))
    levels = np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.22))
    levels = (levels - 0.45) * np.exp(rng.normal(-0.03, 0.17)) + rng.normal(0.45, 0.05)
    picture = cv2.transform(picture, mixing.astype(np.float32))
    picture = cv2.LUT(picture, (255 * levels).clip(0, 255).astype(np.uint8))
    focus = rng.random()
    if focus < 0.25:
        blurred = cv2.GaussianBlur(picture, (5, 5), rng.uniform(0.5, 1.3))
        # Training pictures are small, so they come out softer on the canvas than real photos.
        return blurred if focus < 0.08 else cv2.addWeighted(picture, 1.7, blurred, -0.7, 0)
    return picture


def paste_person(
    example: Example, other: Example, in_front: bool, rng: np.random.Generator
) -> None:
    """Stand `other` beside the person: larger and lower if nearer, as on level ground."""
    box, other_figure = bounds(example.figure()), other.figure()
    other_box = bounds(other_figure)
    size, other_size = box[2:] - box[:2], other_box[2:] - other_box[:2]
    nearness = rng.uniform(0.95, 1.5) if in_front else rng.uniform(0.6, 1.05)
    scale = nearness * size.max() / other_size[1]
    offset = rng.choice([-1, 1]) * rng.uniform(0.3, 0.9) * (size[0] + scale * other_size[0]) / 2
    top = box[1] + size[1] * (rng.normal(0, 0.06) + in_front * rng.exponential(0.12))
    left = (box[0] + box[2]) / 2 + offset - scale * other_size[0] / 2
    matrix = np.column_stack([scale * np.eye(2), (left, top) - scale * other_box[:2]])
    alpha = warp(other_figure.astype(np.float32), matrix, np.zeros(example.labels.shape[:2], "f4"))
    if not in_front:
        alpha[example.labels[..., MASK] != 0] = 0
    cover(example, warp(other.picture, matrix, example.picture.copy()), alpha)


def paste_object(example: Example, texture: np.ndarray, rng: np.random.Generator) -> None:
    """Hide some of the person behind a random polygon cut from `texture`."""
    box = bounds(example.figure())
    size = box[2:] - box[:2]
    centre = box[:2] + size * (rng.random(), rng.uniform(0.3, 1.1))
    corners = centre + rng.uniform(-1, 1, (7, 2)) * size.max() * rng.uniform(0.1, 0.45, 2)
    alpha = np.zeros(example.labels.shape[:2], np.float32)
    cv2.fillConvexPoly(alpha, cv2.convexHull(corners.astype(np.int32)), (1,))
    cover(example, texture, cv2.GaussianBlur(alpha, (3, 3), 0.6))


def cover(example: Example, picture: np.ndarray, alpha: np.ndarray) -> None:
    example.picture = cv2.blendLinear(picture, example.picture, alpha, 1 - alpha)
    example.labels[..., MASK][alpha > 0.5] = OTHER_PERSON
    x, y = example.keypoints[:, :2].astype(int).clip(0, np.array(alpha.shape[::-1]) - 1).T
    example.keypoints[(alpha[y, x] > 0.5) & (example.keypoints[:, 2] == VISIBLE), 2] = COVERED


def cut_off(example: Example, rng: np.random.Generator) -> None:
    """End the photo across the person: mostly a half-length picture, sometimes at a side."""
    box = bounds(example.figure())
    size = box[2:] - box[:2]
    frame = np.array([0, 0, *example.labels.shape[1::-1]])
    side = rng.choice(4, p=[0.14, 0.07, 0.14, 0.65])
    depth = rng.uniform(0, (0.4, 0.12, 0.4, 0.65)[side]) * size[side % 2]
    frame[side] = box[side] + (depth if side < 2 else -depth)
    window = np.s_[frame[1] : frame[3], frame[0] : frame[2]]
    example.picture, example.labels = example.picture[window].copy(), example.labels[window].copy()
    joints = example.keypoints[:, :2]
    example.keypoints[((joints < frame[:2]) | (joints > frame[2:])).any(1), 2] = NOT_PLACED
    joints -= frame[:2]
    example.slack = example.slack * (np.arange(4) != side)
