"""Random training crops of people, with their targets."""

from collections.abc import Iterator

import cv2
import numpy as np

from bodyseg.datasets import HIDDEN, NOT_PLACED, VISIBLE
from bodyseg.detectors.network.canvas import (
    CANVASES,
    CELL,
    box_guide,
    known_facts,
    nearest_canvas,
    padding,
    window_size,
)
from bodyseg.learning.network import augment
from bodyseg.learning.network.augment import warp
from bodyseg.learning.network.examples import (
    ANGLES,
    COVERED,
    CUT_OFF,
    MASK,
    PLANES,
    PROBABLY_CUT_OFF,
    TRUSTED,
    Example,
)
from bodyseg.learning.network.lighting import recolour, refocus
from bodyseg.learning.network.material import Material
from bodyseg.model.labels import VIEWPOINTS, Keypoint

CANVAS_UNITS = {"large": 16, "small": 32}  # the trunks need sides that are multiples of these
NOBODY_SHARE = 0.06
GUESSED_SHARE = 0.4
TURNED_SHARE = 0.1
TOLD_VIEWPOINT_SHARE = 0.08
HIDDEN_WEIGHT = 3.0  # people mark about one joint in eight as hidden

Arrays = dict[str, np.ndarray]


def stacked(crops: list[Arrays]) -> Arrays:
    return {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}


def zoomed_canvases(size: str, zoom: float) -> np.ndarray:
    unit = CANVAS_UNITS[size]
    return unit * np.rint(CANVASES[size] * zoom / unit).astype(int)


def crop_batches(
    material: Material, size: int, canvases: np.ndarray, rng: np.random.Generator
) -> Iterator[Arrays]:
    """Endless batches, each with crops of one canvas."""
    waiting: dict[tuple[int, ...], list[Arrays]] = {}
    while True:
        crop = draw_crop(material, canvases, rng)
        queue = waiting.setdefault(crop["picture"].shape, [])
        queue.append(crop)
        if len(queue) == size:
            yield stacked(queue)
            queue.clear()


def draw_crop(material: Material, canvases: np.ndarray, rng: np.random.Generator) -> Arrays:
    guessed, is_person = rng.random() < GUESSED_SHARE, rng.random() > NOBODY_SHARE
    rotation = cv2.getRotationMatrix2D((0, 0), any_tilt(rng), 1)
    if is_person:
        example = altered(material, rng)
        box = jittered_box(example, rotation, rng)
        box = guess_at(box, rng) if guessed else box
    else:
        example, corners = nobody(material, rng)
        centre, half = corners.mean(0) @ rotation[:, :2].T, (corners[1] - corners[0]) / 2
        box = np.concatenate([centre - half, centre + half])
    matrix, box, canvas = placement(box, rotation, canvases, rng)
    behind = padding(canvas) if rng.random() < 0.7 else material.surroundings(canvas, rng)
    told = example.viewpoint.sum() > 0.4 and rng.random() < TOLD_VIEWPOINT_SHARE
    facts = known_facts(guessed, VIEWPOINTS[example.viewpoint.argmax()] if told else None)
    return targets(example, matrix, canvas) | {
        "picture": refocus(warp(recolour(example.picture, rng), matrix, behind), rng),
        "guide": box_guide(box, canvas),
        "facts": facts,
        "person": np.array(is_person, np.float32),
    }


def any_tilt(rng: np.random.Generator) -> float:
    """Degrees anticlockwise."""
    tilt = rng.normal(0, rng.choice([0, 8, 25], p=[0.4, 0.45, 0.15]))
    return tilt + 90 * rng.integers(1, 4) * (rng.random() < TURNED_SHARE)


def altered(material: Material, rng: np.random.Generator) -> Example:
    """Somebody who may have been moved elsewhere, joined by others, hidden or cut off."""
    example = material.person(rng)
    size, is_fashion = example.picture.shape[1::-1], example.by_people("garments")
    if is_fashion and rng.random() < 0.09:
        augment.bare_midriff(example, rng)
    if is_fashion and rng.random() < 0.15:
        augment.darken_skin(example, rng)
    if is_fashion and rng.random() < 0.06:
        augment.drain_colour(example)
    # Fashion photos have blurred backgrounds, which give the outline away.
    if example.by_people("mask") and rng.random() < (0.25 if is_fashion else 0.05):
        keep = augment.feathered(example.labels[..., MASK] != 0)
        example.picture = augment.blend(
            example.picture, material.surroundings(size, rng, 0.4), keep
        )
    unhidden = example.copy()
    for in_front, chance in ((False, 0.2), (True, 0.18)):
        if rng.random() < chance * (1 if example.upright else 0.6):
            augment.paste_person(example, material.cutout(rng), in_front, rng)
    if rng.random() < 0.08:
        augment.paste_object(example, material.surroundings(size, rng), rng)
    if example.figure().sum() < 0.3 * unhidden.figure().sum():
        example = unhidden
    if rng.random() < 0.22:
        augment.cut_off(example, rng)
    return example


def nobody(material: Material, rng: np.random.Generator) -> tuple[Example, np.ndarray]:
    """A photo with the (2, 2) corners of a box that holds no one: on a thing, or beside people."""
    for _ in range(10):
        photos = material.scenes if rng.random() < 0.6 else material.backgrounds
        if not photos:
            continue
        picture, _, who = photos[rng.integers(len(photos))]
        room = np.array(who.shape[::-1])
        size = room * (rng.uniform(0.15, 1) * np.exp(rng.normal(0, 0.3, 2))).clip(0.08, 1)
        if rng.random() < 0.4:
            size[0] = min(size[0], size[1] * rng.uniform(0.25, 0.6))  # the shape of a pedestrian
        corners = (room - size) * rng.random(2) + np.array([(0, 0), size])
        x0, y0, x1, y1 = np.ceil(corners).astype(int).ravel()
        if not who[y0:y1, x0:x1].any():
            break
    else:
        picture, corners = material.surroundings((160, 240), rng), np.array([(20, 25), (140, 215)])
    labels = np.zeros((*picture.shape[:2], len(PLANES)), np.uint8)
    trust = np.array([field == "mask" for field in TRUSTED], float)
    unplaced = np.zeros((len(Keypoint), 3))
    return Example(picture, labels, unplaced, trust, 0 * ANGLES, np.zeros(4)), corners


def jittered_box(example: Example, rotation: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box as a user would draw it, on the rotated example."""
    outlines, _ = cv2.findContours(example.figure(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    points = (np.concatenate(outlines)[:, 0] + 0.5) @ rotation[:, :2].T
    box = np.concatenate([points.min(0) - 0.5, points.max(0) + 0.5])
    size = np.tile(box[2:] - box[:2], 2)
    if rotation[0, 0] > 0.7 and rng.random() < 0.8:
        box += example.slack
    noise = rng.choice([0.003, 0.015, 0.035], p=[0.6, 0.2, 0.2]) * size.max()
    box += rng.normal(0, noise, 4).clip(-0.25 * size, 0.25 * size)
    if rng.random() < 0.06:
        box += rng.uniform(0, 0.15, 4) * size.max() * (-1, -1, 1, 1)
    box[2:] = np.maximum(box[2:], box[:2] + 4)
    return box


def guess_at(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box as the finder might give it: it may leave limbs out, or take in too much."""
    cuts = rng.uniform(-0.15, 0.4, 4) * (rng.random(4) < rng.choice([0.1, 0.5]))
    return box + cuts * np.tile(box[2:] - box[:2], 2) * (1, 1, -1, -1)


def placement(
    box: np.ndarray, rotation: np.ndarray, canvases: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The map from the example to a canvas, the box on that canvas, and its size."""
    window = window_size(box) * np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.05, 2))
    canvas = nearest_canvas(window * np.exp(rng.normal(0, 0.07, 2)), canvases)
    scale = canvas / window
    shift = canvas * rng.normal(0.5, 0.02, 2) - scale * (box[:2] + box[2:]) / 2
    matrix = np.column_stack([scale[:, None] * rotation[:, :2], shift])
    return matrix, box * np.tile(scale, 2) + np.tile(shift, 2), canvas


def targets(example: Example, matrix: np.ndarray, canvas: np.ndarray) -> Arrays:
    """The labels on the canvas, with the maps at half its resolution."""
    width, height = canvas // 2
    labels = np.zeros((height, width, len(PLANES)), np.uint8)
    figure = warp(example.figure() * np.uint8(255), matrix, np.zeros(canvas[::-1], np.uint8))
    x, y = matrix[:, :2] @ example.upward()
    turns = np.exp(8 * np.cos(np.arctan2(x, -y) - np.arange(4) * np.pi / 2))
    return joint_targets(example, matrix, canvas) | {
        "figure": cv2.resize(figure, (width, height), interpolation=cv2.INTER_AREA),
        "labels": warp(example.labels, matrix / 2, labels, smooth=False),
        "trust": example.trust.astype(np.float32),
        "viewpoint": example.viewpoint.astype(np.float32),
        "turn": (turns / turns.sum()).astype(np.float32),
    }


def joint_targets(example: Example, matrix: np.ndarray, canvas: np.ndarray) -> Arrays:
    joints = example.keypoints[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    state, trust = example.keypoints[:, 2], example.trust[TRUSTED.index("keypoints")]
    placed = (state > 0) & (joints > 0).all(1) & (joints < canvas).all(1)
    # A model calls too few joints hidden, pasted occluders are too easy to count in full, and
    # the people with garment labels have every joint marked as visible.
    knows_hidden = example.by_people("keypoints") and not example.by_people("garments")
    visibility_weight = np.where(state == HIDDEN, HIDDEN_WEIGHT, 1) * (0.05 + knows_hidden)
    visibility_weight[(state <= NOT_PLACED) | (state == COVERED)] = 0.5
    # An unplaced arm is as often behind the body as beyond the frame.
    is_leg = np.arange(len(Keypoint)) >= Keypoint.LEFT_HIP
    in_picture_weight = np.where(state == PROBABLY_CUT_OFF, 0.2 + 0.6 * is_leg, state != NOT_PLACED)
    return {
        "keypoints": (joints / CELL).astype(np.float32),
        "placed": placed,
        "keypoint_weight": np.float32(
            trust * np.where(placed, 1, 0.03 + 0.05 * (state == CUT_OFF))
        ),
        "visibility": placed & (state == VISIBLE),
        "visibility_weight": np.float32(visibility_weight * (trust > 0)),
        "in_picture_weight": np.float32(in_picture_weight * trust),
    }
