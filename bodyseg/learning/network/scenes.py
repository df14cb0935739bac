"""Random training pictures of whole scenes, with the finder's targets."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from bodyseg.detectors.network.canvas import FINDER_STRIDE, padding
from bodyseg.learning.network import augment
from bodyseg.learning.network.augment import warp
from bodyseg.learning.network.crops import Arrays, altered, stacked
from bodyseg.learning.network.examples import MASK, bounds
from bodyseg.learning.network.lighting import recolour, refocus
from bodyseg.learning.network.material import (
    BOXED,
    NO_BOXES,
    NOBODY,
    UNBOXED,
    UNKNOWN,
    Material,
    Snapshot,
)

CANVASES = np.array([(384, 288), (288, 384), (320, 320)])
SMALLEST_PERSON = 20  # pixels; smaller people count as neither found nor missed
CENTRE_SPREAD = 0.17  # of the box's sides
TURNED_SHARE = 0.16
TILED_SHARE = 0.22


def scene_batches(material: Material, size: int, rng: np.random.Generator) -> Iterator[Arrays]:
    """Endless batches of photos, single people, streets of cut-out people, and backgrounds."""
    while True:
        canvas = rng.choice(CANVASES, p=[0.55, 0.3, 0.15])
        scenes = (tiled(material, canvas, rng) for _ in range(size))
        yield stacked([{"picture": refocus(s.picture, rng)} | box_targets(s) for s in scenes])


def any_snapshot(material: Material, rng: np.random.Generator) -> Snapshot:
    kind = rng.random()
    if kind < 0.64 and material.scenes:
        snapshot = material.scenes[rng.integers(len(material.scenes))]
    elif 0.64 <= kind < 0.76 and material.backgrounds:
        snapshot = material.backgrounds[rng.integers(len(material.backgrounds))]
    elif kind > 0.91:
        snapshot = street(material, rng)
    else:
        snapshot = single(material, rng)
    for _ in range(rng.integers(1, 4) if rng.random() < TURNED_SHARE else 0):
        x0, y0, x1, y1 = snapshot.boxes.T
        width = snapshot.who.shape[1]
        picture, who = (cv2.rotate(each, cv2.ROTATE_90_COUNTERCLOCKWISE) for each in snapshot[::2])
        snapshot = Snapshot(picture, np.column_stack([y0, width - x1, y1, width - x0]), who)
    return snapshot


def single(material: Material, rng: np.random.Generator) -> Snapshot:
    """One person, often close up. Their bystanders have no labels."""
    example = altered(material, rng)
    box, mask = bounds(example.figure()), example.labels[..., MASK]
    x0, y0, x1, y1 = box.astype(int)
    who = np.full(mask.shape, UNKNOWN, np.uint8)
    who[y0:y1, x0:x1][mask[y0:y1, x0:x1] == 0] = NOBODY
    who[example.figure() > 0] = BOXED
    return Snapshot(example.picture, box[None], who)


def street(material: Material, rng: np.random.Generator) -> Snapshot:
    """Cut-out people on a background, the nearer ones larger and in front."""
    size = np.array([352, 288])
    picture, owner = material.surroundings(size, rng, 0.25), np.zeros(size[::-1], np.uint8)
    horizon, areas = rng.uniform(0.15, 0.5) * size[1], []
    heights = rng.uniform(0.6, 1, rng.integers(2, 9)) * rng.uniform(0.25, 1.4) * size[1]
    for height in np.sort(heights):
        person = material.cutout(rng)
        box = bounds(person.figure())
        scale = height / max(box[3] - box[1], 1.5 * (box[2] - box[0]))
        corner = rng.uniform(-0.05, 0.9) * size[0], horizon - height * rng.normal(0.2, 0.05)
        matrix = np.column_stack([scale * np.eye(2), corner - scale * box[:2]])
        alpha = warp(person.figure().astype(np.float32), matrix, np.zeros(owner.shape, np.float32))
        pasted = warp(cv2.GaussianBlur(person.picture, (3, 3), 0.3 / scale), matrix, picture.copy())
        picture = augment.blend(pasted, picture, alpha)
        areas.append(alpha.sum())
        owner[alpha > 0.5] = len(areas)
    figures = (owner == number + 1 for number in range(len(areas)))
    boxes = [
        bounds(figure.view(np.uint8))
        for figure, area in zip(figures, areas, strict=True)
        if figure.sum() > 0.1 * area
    ]
    return Snapshot(picture, np.reshape(boxes, (-1, 4)), (owner > 0) * np.uint8(BOXED))


def tiled(material: Material, canvas: np.ndarray, rng: np.random.Generator) -> Snapshot:
    """One photo or, for the sake of small people, four."""
    if rng.random() > TILED_SHARE:
        return reframed(any_snapshot(material, rng), canvas, rng)
    picture, who, boxes = padding(canvas), np.zeros(canvas[::-1], np.uint8), [NO_BOXES]
    splits = (canvas * rng.uniform(0.3, 0.7, 2)).astype(int)
    columns, rows = (((0, split), (split, end)) for split, end in zip(splits, canvas, strict=True))
    for (x0, x1), (y0, y1) in itertools.product(columns, rows):
        tile = reframed(any_snapshot(material, rng), np.array([x1 - x0, y1 - y0]), rng)
        picture[y0:y1, x0:x1], who[y0:y1, x0:x1] = tile.picture, tile.who
        boxes.append(tile.boxes + np.array([x0, y0, x0, y0]))
    return Snapshot(picture, np.concatenate(boxes), who)


def reframed(snapshot: Snapshot, canvas: np.ndarray, rng: np.random.Generator) -> Snapshot:
    """The photo zoomed, shifted, recoloured and perhaps mirrored."""
    size = np.array(snapshot.who.shape[::-1])
    zoom = rng.uniform(-0.25, 0.2) if rng.random() < 0.6 else rng.uniform(0.2, 0.8)
    scale = np.sqrt(canvas.prod() / size.prod()) * np.exp(zoom + rng.normal(0, 0.06, 2))
    shift = (canvas - scale * size) * rng.random(2)
    if rng.random() < 0.5:
        scale[0], shift[0] = -scale[0], canvas[0] - shift[0]
    matrix = np.column_stack([np.diag(scale), shift])
    picture = recolour(snapshot.picture, rng)
    if scale[1] < 0.7:
        picture = cv2.GaussianBlur(picture, (5, 5), 0.35 / scale[1])
    who = warp(snapshot.who, matrix, np.zeros(canvas[::-1], np.uint8), smooth=False)
    corners = np.sort(snapshot.boxes.reshape(-1, 2, 2) * scale + shift, axis=1).clip(0, canvas)
    # What the frame leaves of a box may be empty, or hold only a corner of the person.
    boxes = []
    for x0, y0, x1, y1 in np.rint(corners).astype(int).reshape(-1, 4):
        if (shown := who[y0:y1, x0:x1] != NOBODY).any():
            boxes.append(bounds(shown.view(np.uint8)) + np.array([x0, y0, x0, y0]))
    return Snapshot(warp(picture, matrix, padding(canvas)), np.reshape(boxes, (-1, 4)), who)


def box_targets(snapshot: Snapshot) -> Arrays:
    """Each cell's closeness to a box's centre, its distances to that box's sides, and whether
    it shows anyone."""
    who = snapshot.who[FINDER_STRIDE // 2 :: FINDER_STRIDE, FINDER_STRIDE // 2 :: FINDER_STRIDE]
    y, x = (np.indices(who.shape, np.float32) + 0.5) * FINDER_STRIDE
    closeness, weight = np.zeros((2, *who.shape), np.float32)
    reach = np.ones((4, *who.shape), np.float32)
    # Someone with no box may have their centre just beside their pixels.
    unboxed = ((who == UNBOXED) | (who == UNKNOWN)).view(np.uint8)
    known = cv2.dilate(unboxed, np.ones((3, 3), np.uint8)) == 0
    for x0, y0, x1, y1 in snapshot.boxes.astype(np.float32):
        width, height = x1 - x0, y1 - y0
        distances = np.array([x - x0, y - y0, x1 - x, y1 - y])
        if max(width, height) < SMALLEST_PERSON or min(width, height) < FINDER_STRIDE:
            known &= distances.min(0) < -FINDER_STRIDE / 2
            continue
        offset = ((x - (x0 + x1) / 2) / width) ** 2 + ((y - (y0 + y1) / 2) / height) ** 2
        bump = np.exp(np.maximum((offset.min() - offset) / (2 * CENTRE_SPREAD**2), -20))
        own = (bump > np.maximum(closeness, 0.03)) & (distances.min(0) >= 0)
        reach[:, own], closeness[own] = distances[:, own], bump[own]
        weight[own] = bump.sum() ** -0.6  # so that a large person does not outweigh a crowd
    return {
        "closeness": closeness,
        "known": known | (closeness > 0),
        "reach": reach,
        "cell_weight": weight,
        "anyone": (who == BOXED) | (who == UNBOXED),
        "anyone_known": (who == BOXED) | (who == UNBOXED) | (who == NOBODY),
    }
