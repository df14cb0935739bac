"""Random training pictures of whole scenes, with the finder's targets."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from bodyseg.detectors.network.canvas import padding
from bodyseg.detectors.network.inference import FINDER_STRIDE
from bodyseg.learning.network.augment import recolour, warp
from bodyseg.learning.network.crops import Arrays, Crops, stacked
from bodyseg.learning.network.examples import bounds

BATCH = 8
CANVAS = np.array([288, 256])
SMALLEST_PERSON = 20  # pixels; smaller people count as neither found nor missed
LARGEST_PHOTO = 480
NO_BOXES = np.empty((0, 4))
CENTRE_SPREAD = 0.1  # of the box's sides


class Scene(NamedTuple):
    picture: np.ndarray
    boxes: np.ndarray


def small_scene(picture: np.ndarray, boxes: np.ndarray = NO_BOXES) -> Scene:
    """A scene that is no larger than training can use."""
    size = np.array(picture.shape[1::-1])
    smaller = np.ceil(size * min(LARGEST_PHOTO / size.max(), 1)).astype(int)
    picture = cv2.resize(picture, smaller.tolist(), interpolation=cv2.INTER_AREA)
    return Scene(picture, boxes * np.tile(smaller / size, 2))


def scene_batches(scenes: list[Scene], crops: Crops) -> Iterator[Arrays]:
    """Labelled photos, streets made of cut-out people, and backgrounds."""
    rng = crops.rng
    while True:
        batch = []
        for kind in rng.random(BATCH):
            if scenes and kind < 0.68:
                scene = scenes[rng.integers(len(scenes))]
            else:
                scene = street(crops, people=int(rng.integers(1, 7)) if kind < 0.86 else 0)
            picture, boxes = reframed(scene, rng)
            batch.append({"picture": picture} | box_targets(boxes))
        yield stacked(batch)


def street(crops: Crops, people: int) -> Scene:
    """Cut-out people on a background, the nearer ones larger and in front."""
    rng, size = crops.rng, np.array([320, 256])
    picture = crops.surroundings(size)
    owner = np.zeros(size[::-1], np.uint8)
    horizon, areas = rng.uniform(0.2, 0.5) * size[1], []
    for height in np.sort(rng.uniform(0.2, 0.8, people)) * size[1]:
        person = crops.any_of(crops.cutouts)
        box = bounds(person.figure())
        scale = height / (box[3] - box[1])
        corner = rng.uniform(-0.05, 0.9) * size[0], horizon - height * rng.normal(0.2, 0.05)
        matrix = np.column_stack([scale * np.eye(2), corner - scale * box[:2]])
        alpha = warp(person.figure().astype(np.float32), matrix, np.zeros(owner.shape, np.float32))
        pasted = warp(cv2.GaussianBlur(person.picture, (3, 3), 0.3 / scale), matrix, picture.copy())
        picture = cv2.blendLinear(pasted, picture, alpha, 1 - alpha)
        areas.append(alpha.sum())
        owner[alpha > 0.5] = len(areas)
    figures = (owner == number + 1 for number in range(people))
    boxes = [
        bounds(figure.view(np.uint8))
        for figure, area in zip(figures, areas, strict=True)
        if figure.sum() > 0.15 * area
    ]
    return Scene(picture, np.reshape(boxes, (-1, 4)))


def reframed(scene: Scene, rng: np.random.Generator) -> Scene:
    """The scene zoomed, shifted, recoloured and perhaps mirrored."""
    size = np.array(scene.picture.shape[1::-1])
    scale = 320 / size.max() * np.exp(rng.uniform(-0.3, 0.6) + rng.normal(0, 0.05, 2))
    shift = (CANVAS - scale * size) * rng.random(2)
    if rng.random() < 0.5:
        scale[0], shift[0] = -scale[0], CANVAS[0] - shift[0]
    matrix = np.column_stack([np.diag(scale), shift])
    picture = warp(recolour(scene.picture, rng), matrix, padding(CANVAS))
    corners = np.sort(scene.boxes.reshape(-1, 2, 2) * scale + shift, axis=1)
    return Scene(picture, corners.clip(0, CANVAS).reshape(-1, 4))


def box_targets(boxes: np.ndarray) -> Arrays:
    """Closeness to a box's centre (1 in its own cell), and distances to that box's sides."""
    x, y = ((np.arange(side // FINDER_STRIDE) + 0.5) * FINDER_STRIDE for side in CANVAS)
    x, y = np.meshgrid(x, y)
    closeness, weight = np.zeros((2, *x.shape), np.float32)
    reach, known = np.ones((4, *x.shape), np.float32), np.ones(x.shape, bool)
    for x0, y0, x1, y1 in boxes:
        width, height = x1 - x0, y1 - y0
        distances = np.array([x - x0, y - y0, x1 - x, y1 - y])
        if min(width, height) <= 0:
            continue
        if max(width, height) < SMALLEST_PERSON or min(width, height) < FINDER_STRIDE:
            known &= distances.min(0) < -FINDER_STRIDE / 2
            continue
        offset = ((x - (x0 + x1) / 2) / width) ** 2 + ((y - (y0 + y1) / 2) / height) ** 2
        bump = np.exp((offset.min() - offset) / (2 * CENTRE_SPREAD**2))
        own = (bump > np.maximum(closeness, 0.05)) & (distances.min(0) >= 0)
        reach[:, own], weight[own] = distances[:, own], bump[own] / bump.sum()
        closeness = np.maximum(closeness, bump, dtype=np.float32)
    return {"closeness": closeness, "known": known, "reach": reach, "reach_weight": weight}
