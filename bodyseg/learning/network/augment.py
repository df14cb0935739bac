"""Random changes to a training example: its skin, neighbours, occluders and the photo's frame."""

import cv2
import numpy as np

from bodyseg.datasets import THIS_PERSON, VISIBLE
from bodyseg.learning.network.examples import (
    CLOTHING,
    COVERED,
    CUT_OFF,
    GARMENTS,
    HIPS,
    MASK,
    SHOULDERS,
    Example,
    Pasted,
    bounds,
)
from bodyseg.model.labels import Clothing, Garment

SMALLEST_PIECE = 48  # pixels of a person that the frame leaves


def warp(
    source: np.ndarray, matrix: np.ndarray, onto: np.ndarray, smooth: bool = True
) -> np.ndarray:
    """Draw `source` over `onto`. `matrix` maps coordinates whose origin is a pixel's corner."""
    centred = matrix.copy()
    centred[:, 2] += (matrix[:, :2].sum(1) - 1) / 2
    flags = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return cv2.warpAffine(source, centred, onto.shape[1::-1], onto, flags, cv2.BORDER_TRANSPARENT)


def blend(picture: np.ndarray, onto: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(picture, onto, alpha, 1 - alpha)


def feathered(mask: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)


def darken_skin(example: Example, rng: np.random.Generator) -> None:
    """Few of the people with garment labels have dark skin."""
    shade = rng.uniform(0.35, 0.8) ** np.array([0.85, 1.05, 1.15])
    darker = cv2.transform(example.picture, np.diag(shade))
    skin = example.labels[..., GARMENTS] == Garment.SKIN
    example.picture = blend(darker, example.picture, feathered(skin))


def drain_colour(example: Example) -> None:
    """Telling skin from cloth by its shape alone takes more practice than other labels do."""
    grey = cv2.cvtColor(example.picture, cv2.COLOR_RGB2GRAY)
    example.picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def bare_midriff(example: Example, rng: np.random.Generator) -> None:
    """Paint a band of the top in the person's own skin colour, since few of them show any."""
    garments, torso = example.labels[..., GARMENTS], example.keypoints[SHOULDERS + HIPS]
    skin = example.picture[garments == Garment.SKIN]
    if len(skin) < 50 or not (torso[:, 2] > 0).all():
        return
    (_, neck), (middle, hips) = torso[:2, :2].mean(0), torso[2:, :2].mean(0)
    y, x = np.ogrid[: garments.shape[0], : garments.shape[1]]
    across, down = (x - middle) / max(hips - neck, 1), (y - neck) / max(hips - neck, 1)
    level = rng.uniform(0.45, 0.7) if rng.random() < 0.7 else -0.1  # or the whole chest
    hem = level + rng.normal(0, 0.1) * across + rng.normal(0, 0.4) * across**2
    band = (garments == Garment.TOP) & (down > hem) & (down < 1) & (np.abs(across) < 0.32)
    shading = cv2.resize(rng.normal(1, 0.1, (24, 12)), garments.shape[::-1]) * (1.1 - 2 * across**2)
    painted = (shading[..., None] * np.median(skin, axis=0)).clip(0, 255).astype(np.uint8)
    example.picture = blend(painted, example.picture, feathered(band))
    garments[band], example.labels[..., CLOTHING][band] = Garment.SKIN, Clothing.FACE


def paste_person(
    example: Example, other: Example, in_front: bool, rng: np.random.Generator
) -> None:
    """Stand `other` beside the person: larger and lower if nearer, as on level ground."""
    box, other_figure = bounds(example.figure()), other.figure()
    other_box = bounds(other_figure)
    size, other_size = box[2:] - box[:2], other_box[2:] - other_box[:2]
    nearness = rng.uniform(0.95, 1.5) if in_front else rng.uniform(0.6, 1.05)
    scale = nearness * size.max() / other_size[1]
    offset = rng.choice([-1, 1]) * rng.uniform(0.1, 0.9) * (size[0] + scale * other_size[0]) / 2
    top = box[1] + size[1] * (rng.normal(0, 0.06) + in_front * rng.exponential(0.15))
    left = (box[0] + box[2]) / 2 + offset - scale * other_size[0] / 2
    matrix = np.column_stack([scale * np.eye(2), (left, top) - scale * other_box[:2]])
    alpha = warp(other_figure.astype(np.float32), matrix, np.zeros(example.labels.shape[:2], "f4"))
    if not in_front:
        alpha[example.labels[..., MASK] != 0] = 0
    cover(example, warp(other.picture, matrix, example.picture.copy()), alpha, in_front)


def paste_object(example: Example, texture: np.ndarray, rng: np.random.Generator) -> None:
    """Hide some of the person behind a random polygon cut from `texture`."""
    box = bounds(example.figure())
    size = box[2:] - box[:2]
    centre = box[:2] + size * (rng.random(), rng.uniform(0.3, 1.1))
    corners = centre + rng.uniform(-1, 1, (7, 2)) * size.max() * rng.uniform(0.1, 0.45, 2)
    alpha = np.zeros(example.labels.shape[:2], np.float32)
    cv2.fillConvexPoly(alpha, cv2.convexHull(corners.astype(np.int32)), (1,))
    cover(example, texture, cv2.GaussianBlur(alpha, (3, 3), 0.6), in_front=True)


def cover(example: Example, picture: np.ndarray, alpha: np.ndarray, in_front: bool) -> None:
    example.picture = blend(picture, example.picture, alpha)
    mask, covered = example.labels[..., MASK], alpha > 0.5
    hides = np.isin(mask[covered], (THIS_PERSON, Pasted.OVER_PERSON))
    mask[covered] = Pasted.IN_FRONT + hides if in_front else Pasted.BEHIND
    x, y = example.keypoints[:, :2].astype(int).clip(0, np.array(alpha.shape[::-1]) - 1).T
    example.keypoints[covered[y, x] & (example.keypoints[:, 2] == VISIBLE), 2] = COVERED


def cut_off(example: Example, rng: np.random.Generator) -> None:
    """End the photo across the person: mostly a half-length or a close-up, and at any side."""
    box = bounds(example.figure())
    size = box[2:] - box[:2]
    sides = rng.random(4) < (0.2, 0.15, 0.2, 0.75)
    depths = rng.uniform(0, (0.4, 0.5 if rng.random() < 0.2 else 0.08, 0.4, 0.8)) * sides
    inner = (box + depths * np.tile(size, 2) * (1, 1, -1, -1)).astype(int)
    x0, y0, x1, y1 = frame = np.where(sides, inner, (0, 0, *example.labels.shape[1::-1]))
    window = np.s_[y0:y1, x0:x1]
    if (inner[2:] - inner[:2]).max() < SMALLEST_PIECE or example.figure()[window].sum() < 400:
        return
    example.picture, example.labels = example.picture[window].copy(), example.labels[window].copy()
    joints, states = example.keypoints[:, :2], example.keypoints[:, 2]
    states[((joints < frame[:2]) | (joints > frame[2:])).any(1) & (states > 0)] = CUT_OFF
    joints -= frame[:2]
    example.slack = example.slack * ~sides
