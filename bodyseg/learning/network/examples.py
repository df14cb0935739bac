"""Labelled people, decoded once and held in memory for training."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from bodyseg.datasets import IGNORE, THIS_PERSON, UNKNOWN_CLOTHING, Person
from bodyseg.detectors.network.canvas import window_around
from bodyseg.model.labels import MIRRORED_KEYPOINT, VIEWPOINTS, Clothing, Keypoint, Limb

MASK, CLOTHING, LIMBS = range(3)
COVERED = 0.5
"""The state of a keypoint that augmentation hid, beside the labels' 0, 1 and 2."""
LARGEST_WINDOW = 320
ANGLES = np.radians(VIEWPOINTS)
# How much more often a person is drawn for each label that people made.
EXTRA_DRAWS = {"mask": 0.4, "clothing": 0.9, "limbs": 0.3, "keypoints": 0.6, "viewpoint": 0.3}


@dataclass
class Example:
    """A person's picture and labels. `labels` stacks the mask, clothing and limbs."""

    person: Person
    picture: np.ndarray
    labels: np.ndarray
    keypoints: np.ndarray
    viewpoint: np.ndarray
    """A distribution over the viewpoints, times the trust in it."""
    slack: np.ndarray
    """The labelled box minus the mask's own."""

    def copy(self) -> "Example":
        return replace(
            self,
            picture=self.picture.copy(),
            labels=self.labels.copy(),
            keypoints=self.keypoints.copy(),
        )

    def mirrored(self) -> "Example":
        keypoints = self.keypoints[MIRRORED_KEYPOINT]
        keypoints[:, 0] = self.picture.shape[1] - keypoints[:, 0]
        return Example(
            self.person,
            cv2.flip(self.picture, 1),
            cv2.flip(self.labels, 1),
            keypoints,
            np.roll(self.viewpoint[::-1], 1),
            self.slack[[2, 1, 0, 3]] * (-1, 1, -1, 1),
        )

    def figure(self) -> np.ndarray:
        return (self.labels[..., MASK] == THIS_PERSON).view(np.uint8)


def bounds(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask)
    return np.array([x, y, x + width, y + height], float)


def draw_weight(person: Person) -> float:
    extra = sum(more for field, more in EXTRA_DRAWS.items() if person.labelled_by_people(field))
    return 1 + extra + 0.4 * person.upright


def read_example(person: Person) -> Example:
    picture = person.read_image()
    mask, clothing, limbs = (
        np.full(picture.shape[:2], IGNORE, np.uint8)
        if getattr(person, field) is None
        else person.read_labels(field).copy()
        for field in ("mask", "clothing", "limbs")
    )
    # Dresses and suits are split at the waist.
    unknown = clothing == UNKNOWN_CLOTHING
    clothing[unknown] = IGNORE
    clothing[unknown & (limbs >= Limb.TORSO) & (limbs <= Limb.LOWER_ARM)] = Clothing.UPPER
    clothing[unknown & (limbs >= Limb.UPPER_LEG) & (limbs <= Limb.LOWER_LEG)] = Clothing.LOWER
    keypoints = np.zeros((len(Keypoint), 3)) if person.keypoints is None else person.keypoints
    slack = person.box - bounds((mask == THIS_PERSON).view(np.uint8))
    labels = np.dstack([mask, clothing, limbs])
    viewpoint = viewpoint_target(person, keypoints)
    return compact(Example(person, picture, labels, keypoints, viewpoint, slack))


def compact(example: Example) -> Example:
    """Only the person's window, at no more pixels than training can use."""
    box = np.array(example.person.box)
    picture, corner = window_around(example.picture, box)
    labels, _ = window_around(example.labels, box)
    size = np.array(picture.shape[1::-1])
    smaller = np.ceil(size * min(LARGEST_WINDOW / size.max(), 1)).astype(int)
    keypoints = example.keypoints.astype(float)
    keypoints[:, :2] = (keypoints[:, :2] - corner) * smaller / size
    return replace(
        example,
        picture=cv2.resize(picture, smaller.tolist(), interpolation=cv2.INTER_AREA),
        labels=cv2.resize(labels, smaller.tolist(), interpolation=cv2.INTER_NEAREST_EXACT),
        keypoints=keypoints,
        slack=example.slack * np.tile(smaller / size, 2),
    )


def viewpoint_target(person: Person, keypoints: np.ndarray) -> np.ndarray:
    if person.viewpoint is None:
        angle, sharpness, trust = facing_angle(keypoints), 3, 0.25
    elif person.labelled_by_people("viewpoint"):
        angle, sharpness, trust = np.radians(person.viewpoint), 11, 1.5
    else:
        angle, sharpness, trust = np.radians(person.viewpoint), 9, 0.7
    if angle is None:
        return np.zeros(len(ANGLES))
    density = np.exp(sharpness * np.cos(ANGLES - angle))
    return trust * density / density.sum()


def facing_angle(keypoints: np.ndarray) -> float | None:
    """A rough viewpoint from the shoulders' foreshortening and the side that the nose is on."""
    torso = keypoints[
        [Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER, Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP]
    ]
    if not torso[:, 2].all():
        return None
    neck = torso[:2, :2].mean(0)
    down = torso[2:, :2].mean(0) - neck
    rightward = np.array([down[1], -down[0]]) / (down @ down + 1e-6)
    frontal_width = 0.65  # between the shoulders, in torso lengths
    angle = np.arccos(np.clip((torso[0, :2] - torso[1, :2]) @ rightward / frontal_width, -1, 1))
    nose = keypoints[Keypoint.NOSE]
    if not nose[2]:
        return np.pi if angle > 0.7 * np.pi else None
    return float(np.copysign(angle, (nose[:2] - neck) @ rightward))
