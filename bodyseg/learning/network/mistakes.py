"""The finder's wrong boxes on its own training photos, as examples of what is not a person."""

from pathlib import Path

import numpy as np

from bodyseg.datasets import THIS_PERSON, Person
from bodyseg.detectors.network import Network
from bodyseg.detectors.network.boxes import box_iou
from bodyseg.detectors.network.canvas import window_around
from bodyseg.learning.network.examples import ANGLES, MASK, Example
from bodyseg.learning.network.scenes import Scene
from bodyseg.model.labels import Keypoint

WRONG_IOU = 0.3
SMALLEST_BOX = 56  # pixels; were the examples all tiny, blur alone would give them away
MOST_PEOPLE = 6  # fuller photos have crowds that nobody boxed
MOST_A_PHOTO = 6
NOBODY = Person(id="", source="", split="train", image=Path(), box=(0, 0, 0, 0))


def find_mistakes(network: Network, scene: Scene) -> list[Example]:
    if len(scene.boxes) > MOST_PEOPLE:
        return []
    boxes, _ = network.propose(scene.picture)
    wrong = box_iou(boxes, scene.boxes).max(1, initial=0) < WRONG_IOU
    large = (boxes[:, 2:] - boxes[:, :2]).max(1) >= SMALLEST_BOX
    return [boxed_example(scene.picture, box) for box in boxes[wrong & large][:MOST_A_PHOTO]]


def boxed_example(picture: np.ndarray, box: np.ndarray) -> Example:
    """An example whose mask fills the box, so that it is cropped as people are."""
    window, corner = window_around(picture, box)
    labels = np.zeros(window.shape, np.uint8)
    x0, y0, x1, y1 = np.rint(box - np.tile(corner, 2)).astype(int).clip(0)
    labels[y0:y1, x0:x1, MASK] = THIS_PERSON
    unplaced = np.zeros((len(Keypoint), 3))
    return Example(NOBODY, window.copy(), labels, unplaced, np.zeros(len(ANGLES)), np.zeros(4))
