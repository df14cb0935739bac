"""Random training crops of people, with their targets."""

from collections.abc import Iterator

import cv2
import numpy as np

from bodyseg.datasets import HIDDEN, IGNORE, NOT_PLACED, OTHER_PERSON, THIS_PERSON, VISIBLE
from bodyseg.detectors.network.canvas import (
    CELL,
    box_guide,
    nearest_canvas,
    padding,
    window_size,
)
from bodyseg.learning.network.augment import cut_off, paste_object, paste_person, recolour, warp
from bodyseg.learning.network.examples import CLOTHING, COVERED, LIMBS, MASK, Example, draw_weight

BATCH = 16
SHARES = {"person": 0.92, "nobody": 0.015, "misplaced": 0.015, "mistake": 0.05}
MODEL_LABEL_TRUST = 0.6
HIDDEN_WEIGHT = 7.0  # people mark about one joint in eight as hidden

Arrays = dict[str, np.ndarray]


def stacked(crops: list[Arrays]) -> Arrays:
    return {name: np.stack([crop[name] for crop in crops]) for name in crops[0]}


class Crops:
    """An endless source of batches. `backgrounds` are photos without people."""

    def __init__(
        self, examples: list[Example], backgrounds: list[np.ndarray], rng: np.random.Generator
    ) -> None:
        self.examples, self.backgrounds, self.rng = examples, backgrounds, rng
        self.cumulative = np.cumsum([draw_weight(example.person) for example in examples])
        whole = [e for e in examples if e.person.upright and e.person.labelled_by_people("mask")]
        self.cutouts = whole or examples
        self.mistakes: list[Example] = []
        """The finder's wrong boxes, which teach the person score more than random ones."""

    def batches(self, canvases: np.ndarray) -> Iterator[Arrays]:
        """Each batch has crops of one canvas."""
        waiting: dict[tuple[int, ...], list[Arrays]] = {}
        while True:
            crop = self.draw(canvases)
            queue = waiting.setdefault(crop["picture"].shape, [])
            queue.append(crop)
            if len(queue) == BATCH:
                yield stacked(queue)
                queue.clear()

    def draw(self, canvases: np.ndarray) -> Arrays:
        rng = self.rng
        kind = rng.choice(list(SHARES), p=list(SHARES.values()))
        if kind == "mistake" and self.mistakes:
            example = self.any_of(self.mistakes)
        else:
            index = np.searchsorted(self.cumulative, rng.uniform(0, self.cumulative[-1]))
            example = self.altered(self.examples[index])
            kind = "nobody" if kind == "mistake" else kind
        spread = 5 if example.person.upright else 12
        degrees = rng.normal(0, spread) * rng.choice([0, 1, 2.5], p=[0.35, 0.55, 0.1])
        rotation = cv2.getRotationMatrix2D((0, 0), degrees, 1)
        box = self.jittered_box(example, rotation)
        if kind == "misplaced":
            box = misplaced(box, rng)
        matrix, box, canvas = self.placement(box, rotation, canvases)
        source = example.picture
        if kind == "nobody":
            source = self.surroundings(source.shape[1::-1])
        behind = padding(canvas) if rng.random() < 0.6 else self.surroundings(canvas)
        picture = warp(recolour(source, rng), matrix, behind)
        crop = targets(example, matrix, canvas)
        fits = kind == "person"
        for name in ("trust", "keypoint_weight", "visibility_weight", "viewpoint"):
            crop[name] = (crop[name] * fits).astype(np.float32)
        return crop | {
            "picture": picture,
            "guide": box_guide(box, canvas),
            "person": np.array(fits, np.float32),
        }

    def any_of(self, examples: list[Example]) -> Example:
        example = examples[self.rng.integers(len(examples))]
        return example.mirrored() if self.rng.random() < 0.5 else example

    def surroundings(self, size: np.ndarray | tuple[int, ...]) -> np.ndarray:
        """A random piece of a background, of this width and height."""
        photo = self.backgrounds[self.rng.integers(len(self.backgrounds))]
        room = np.array(photo.shape[1::-1])
        extent = np.ceil(np.array(size) * (room / size).min() * self.rng.uniform(0.4, 0.99)).astype(
            int
        )
        x, y = self.rng.integers(room - extent + 1)
        piece = photo[y : y + extent[1], x : x + extent[0]]
        return recolour(cv2.resize(piece, (int(size[0]), int(size[1]))), self.rng)

    def altered(self, original: Example) -> Example:
        """A copy that may be mirrored, moved elsewhere, joined by others, hidden or cut off."""
        rng, person = self.rng, original.person
        example = original.mirrored() if rng.random() < 0.5 else original.copy()
        if person.labelled_by_people("clothing") and rng.random() < 0.25:
            # Fashion photos have blurred backgrounds, which give the outline away.
            keep = cv2.GaussianBlur((example.labels[..., MASK] != 0).astype("f4"), (3, 3), 0.6)
            elsewhere = self.surroundings(keep.shape[::-1])
            example.picture = cv2.blendLinear(example.picture, elsewhere, keep, 1 - keep)
        unhidden = example.copy()
        for in_front, chance in ((False, 0.25), (True, 0.18)):
            if rng.random() < chance * (1 if person.upright else 0.5):
                paste_person(example, self.any_of(self.cutouts), in_front, rng)
        if rng.random() < 0.08:
            paste_object(example, self.surroundings(example.picture.shape[1::-1]), rng)
        if rng.random() < 0.16:
            cut_off(example, rng)
        enough_left = example.figure().sum() > 0.3 * unhidden.figure().sum()
        return example if enough_left else unhidden

    def jittered_box(self, example: Example, rotation: np.ndarray) -> np.ndarray:
        rng = self.rng
        outlines, _ = cv2.findContours(example.figure(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        points = (np.concatenate(outlines)[:, 0] + 0.5) @ rotation[:, :2].T
        box = np.concatenate([points.min(0) - 0.5, points.max(0) + 0.5])
        size = np.tile(box[2:] - box[:2], 2)
        if rng.random() < 0.8:
            box += example.slack
        noise = rng.choice([0.004, 0.015, 0.035], p=[0.5, 0.25, 0.25]) * size.max()
        box += rng.normal(0, noise, 4).clip(-0.25 * size, 0.25 * size)
        if rng.random() < 0.06:
            box += rng.uniform(0, 0.12, 4) * size.max() * (-1, -1, 1, 1)
        box[2:] = np.maximum(box[2:], box[:2] + 4)
        return box

    def placement(
        self, box: np.ndarray, rotation: np.ndarray, canvases: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The map from the example to a canvas, the box on that canvas, and its size."""
        rng = self.rng
        window = window_size(box) * np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.04, 2))
        canvas = nearest_canvas(window * np.exp(rng.normal(0, 0.07, 2)), canvases)
        scale = canvas / window
        shift = canvas * rng.normal(0.5, 0.015, 2) - scale * (box[:2] + box[2:]) / 2
        matrix = np.column_stack([scale[:, None] * rotation[:, :2], shift])
        return matrix, box * np.tile(scale, 2) + np.tile(shift, 2), canvas


def misplaced(box: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A box on a piece of the person, or beside them."""
    size = box[2:] - box[:2]
    if rng.random() < 0.6:
        piece = size * (rng.uniform(0.3, 0.9), rng.uniform(0.25, 0.45))
        corner = box[:2] + (size - piece) * (rng.random(), rng.uniform(0.2, 1))
        return np.concatenate([corner, corner + piece])
    axis = rng.integers(2)
    return box + np.tile(np.eye(2)[axis] * size * rng.choice([-1, 1]) * rng.uniform(0.55, 0.8), 2)


def targets(example: Example, matrix: np.ndarray, canvas: np.ndarray) -> Arrays:
    """The labels on the canvas, at the strides of the network's outputs."""
    width, height = canvas // 2
    fine = warp(example.labels, matrix / 2, np.zeros((height, width, 3), np.uint8), smooth=False)
    coarse = np.zeros((height // 2, width // 2, 3), np.uint8)
    coarse = warp(example.labels, matrix / CELL, coarse, smooth=False)
    figure = warp(example.figure() * np.uint8(255), matrix, np.zeros(canvas[::-1], np.uint8))
    by_people = example.person.labelled_by_people
    trust = [
        1 if by_people(field) else MODEL_LABEL_TRUST for field in ("mask", "clothing", "limbs")
    ]
    return joint_targets(example, matrix, canvas) | {
        "figure": cv2.resize(figure, (width, height), interpolation=cv2.INTER_AREA),
        "known": fine[..., MASK] != IGNORE,
        "occluder": coarse[..., MASK] == OTHER_PERSON,
        "clothing": np.where(fine[..., MASK] == THIS_PERSON, fine[..., CLOTHING], 0),
        "limbs": np.where(coarse[..., MASK] == THIS_PERSON, coarse[..., LIMBS], 0),
        "trust": np.array(trust),
        "viewpoint": example.viewpoint,
    }


def joint_targets(example: Example, matrix: np.ndarray, canvas: np.ndarray) -> Arrays:
    joints = example.keypoints[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    state = example.keypoints[:, 2]
    placed = (state != NOT_PLACED) & (joints > 0).all(1) & (joints < canvas).all(1)
    labelled = example.person.keypoints is not None
    by_people = example.person.labelled_by_people("keypoints")
    keypoint_weight = np.where(placed, 1 if by_people else MODEL_LABEL_TRUST, 0.05)
    # A model calls too few joints hidden, and pasted occluders are too easy to count in full.
    visibility_weight = np.where(state == HIDDEN, HIDDEN_WEIGHT, 1) * (1 if by_people else 0.15)
    visibility_weight[(state == NOT_PLACED) | (state == COVERED)] = 0.7
    return {
        "keypoints": (joints / CELL).astype(np.float32),
        "placed": placed,
        "keypoint_weight": keypoint_weight * labelled,
        "visibility": state == VISIBLE,
        "visibility_weight": visibility_weight * labelled,
    }
