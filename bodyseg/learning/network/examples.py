"""Labelled people, decoded once and held in memory for training."""

from dataclasses import dataclass, replace
from enum import IntEnum

import cv2
import numpy as np

from bodyseg.datasets import (
    IGNORE,
    NOT_PLACED,
    OTHER_PERSON,
    THIS_PERSON,
    UNKNOWN_CLOTHING,
    LabelledPhoto,
    Person,
)
from bodyseg.model.labels import (
    LIMB_JOINTS,
    MIRRORED_KEYPOINT,
    VIEWPOINTS,
    Clothing,
    Garment,
    Keypoint,
    Limb,
)

PLANES = ("mask", "clothing", "limbs", "garments")
MASK, CLOTHING, LIMBS, GARMENTS = range(len(PLANES))
TRUSTED = (*PLANES, "keypoints")
MODEL_LABEL_TRUST = 0.4

COVERED, CUT_OFF, PROBABLY_CUT_OFF = 0.5, -1, -2
"""States of a keypoint beside the labels' 0, 1 and 2: hidden or cut off by augmentation, and not
placed on a person whom the photo's frame cuts."""
CONTEXT = 0.25  # kept round the box, as a share of its longer side, so that crops can be turned
LARGEST_PERSON = 320
SMALLEST_IN_SCENE = 40
FEWEST_SKIN_PIXELS = 50
SKIN_HUE_SPREAD = 0.1  # in the logarithms of the ratios of red, green and blue
ANGLES = np.radians(VIEWPOINTS)
# How much more often a person is drawn for each label that people made.
EXTRA_DRAWS = {"mask": 0.7, "garments": 1.3, "limbs": 0.7, "keypoints": 0.8, "viewpoint": 1.5}
RARE_GARMENT_DRAWS = {Garment.SCARF: 4.0, Garment.HAT: 1.5, Garment.SKIRT: 1.0, Garment.DRESS: 0.7}
SHOULDERS = [Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER]
HIPS = [Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP]


class Pasted(IntEnum):
    """What augmentation writes in the mask, after `THIS_PERSON` and `OTHER_PERSON`."""

    BEHIND = 3
    IN_FRONT = 4
    OVER_PERSON = 5


@dataclass
class Example:
    """A person's picture and labels."""

    picture: np.ndarray
    labels: np.ndarray
    """The `PLANES`, stacked."""
    keypoints: np.ndarray
    trust: np.ndarray
    """In each of `TRUSTED`: 1 if people labelled it, 0 if nobody did."""
    viewpoint: np.ndarray
    """A distribution over the viewpoints, times the trust in it."""
    slack: np.ndarray
    """The labelled box minus the mask's own."""
    upright: bool = False
    draws: float = 1.0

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
        return replace(
            self,
            picture=cv2.flip(self.picture, 1),
            labels=cv2.flip(self.labels, 1),
            keypoints=keypoints,
            viewpoint=np.roll(self.viewpoint[::-1], 1),
            slack=self.slack[[2, 1, 0, 3]] * (-1, 1, -1, 1),
        )

    def figure(self) -> np.ndarray:
        return (self.labels[..., MASK] == THIS_PERSON).view(np.uint8)

    def by_people(self, field: str) -> bool:
        return bool(self.trust[TRUSTED.index(field)] == 1)

    def upward(self) -> np.ndarray:
        """The way from the lower body to the shoulders or, failing those, the picture's own up."""
        placed = self.keypoints[:, 2] > 0
        lower = np.arange(Keypoint.LEFT_HIP, Keypoint.RIGHT_ANKLE + 1)
        ends = [self.keypoints[some, :2][placed[some]] for some in (SHOULDERS, lower)]
        return ends[0].mean(0) - ends[1].mean(0) if all(map(len, ends)) else np.array([0, -1.0])


def bounds(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask)
    return np.array([x, y, x + width, y + height], float)


def read_example(person: Person) -> Example:
    picture = person.read_image()
    planes = [
        np.full(picture.shape[:2], IGNORE, np.uint8)
        if getattr(person, field) is None
        else person.read_labels(field)
        for field in PLANES
    ]
    labels = np.dstack(planes)
    keypoints = np.zeros((len(Keypoint), 3)) if person.keypoints is None else person.keypoints
    split_at_waist(labels, keypoints)
    if not person.labelled_by_people("clothing"):
        doubt_bare_chest(picture, labels[..., CLOTHING])
    trust = [
        person.labelled_by_people(field) or MODEL_LABEL_TRUST * (getattr(person, field) is not None)
        for field in TRUSTED
    ]
    draws = 0.6 + sum(n for field, n in EXTRA_DRAWS.items() if person.labelled_by_people(field))
    slack = person.box - bounds((planes[MASK] == THIS_PERSON).view(np.uint8))
    viewpoint = viewpoint_target(person, keypoints)
    example = Example(picture, labels, keypoints, np.array(trust, float), viewpoint, slack)
    draws += sum(n for kind, n in RARE_GARMENT_DRAWS.items() if (planes[GARMENTS] == kind).any())
    # Few people are labelled at the size at which users bring them.
    draws += 3 * (min(person.box[2] - person.box[0], person.box[3] - person.box[1]) > 220)
    return compact(replace(example, upright=person.upright, draws=draws))


def examples_in_scene(photo: LabelledPhoto) -> list[Example]:
    """Everyone who is outlined in a whole photo, with their real surroundings."""
    if photo.instances is None:
        return []
    picture, instances = photo.read_image(), photo.read_instances()
    labels = np.full((*instances.shape, len(PLANES)), IGNORE, np.uint8)
    others = np.where(instances == IGNORE, IGNORE, OTHER_PERSON * (instances > 0))
    if photo.limbs is not None:
        labels[..., LIMBS] = limbs = photo.read_limbs()
        others[(limbs > 0) & (limbs != IGNORE)] = OTHER_PERSON
    poses = photo.keypoints
    poses = np.zeros((len(photo.boxes), len(Keypoint), 3)) if poses is None else poses
    examples = []
    for number, (box, keypoints) in enumerate(zip(photo.boxes, poses, strict=True), 1):
        size = (box[2:] - box[:2]).max()
        if size >= SMALLEST_IN_SCENE and (own := instances == number).any():
            labels[..., MASK] = np.where(own, THIS_PERSON, others)
            trust = np.array([True, False, photo.limbs is not None, False, keypoints.any()], float)
            example = Example(picture, labels, keypoints, trust, 0 * ANGLES, np.zeros(4))
            example.draws = min(size / 100, 1.5) * (1 + 0.5 * trust[LIMBS])
            examples.append(compact(example))
    return examples


def split_at_waist(labels: np.ndarray, keypoints: np.ndarray) -> None:
    """Dresses and suits are upper clothes above the waist, and lower clothes below it."""
    clothing, limbs = labels[..., CLOTHING], labels[..., LIMBS]
    unknown = clothing == UNKNOWN_CLOTHING
    clothing[unknown] = IGNORE
    if (limbs == IGNORE).all() and keypoints[HIPS, 2].all():
        below = np.arange(len(labels))[:, None] > keypoints[HIPS, 1].mean()
        limbs = np.where(below, Limb.UPPER_LEG, Limb.TORSO)
    clothing[unknown & (limbs >= Limb.TORSO) & (limbs <= Limb.LOWER_ARM)] = Clothing.UPPER
    clothing[unknown & (limbs >= Limb.UPPER_LEG) & (limbs <= Limb.LOWER_LEG)] = Clothing.LOWER


def doubt_bare_chest(picture: np.ndarray, clothing: np.ndarray) -> None:
    """A model calls every chest clothed, so ignore a top that has the colour of its wearer."""
    skin, top = np.isin(clothing, (Clothing.FACE, Clothing.ARMS)), clothing == Clothing.UPPER
    if min(skin.sum(), top.sum()) < FEWEST_SKIN_PIXELS:
        return
    colours = np.log(picture + 16.0)
    own, worn = np.median(colours[skin], axis=0), np.median(colours[top], axis=0)
    is_coloured = own[0] - own[2] > 2 * SKIN_HUE_SPREAD
    if is_coloured and np.ptp(worn - own) < SKIN_HUE_SPREAD and abs(worn - own).max() < 0.5:
        clothing[top] = IGNORE


def compact(example: Example) -> Example:
    """Only the person and their context, at no more pixels than training can use."""
    box, frame = bounds(example.figure()), np.array(example.picture.shape[1::-1])
    side = max((box[2:] - box[:2]).max(), 1)
    low = np.maximum(box[:2] - CONTEXT * side, 0).astype(int)
    high = np.minimum(box[2:] + CONTEXT * side + 1, frame).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    smaller = np.ceil((high - low) * min(LARGEST_PERSON / side, 1)).astype(int)
    zoom = smaller / (high - low)
    keypoints = example.keypoints.astype(float)
    keypoints[:, :2] = (keypoints[:, :2] - low) * zoom
    if min(*box[:2], *(frame - box[2:])) <= 0.02 * side:
        states = keypoints[LIMB_JOINTS, 2]
        states[states == NOT_PLACED] = PROBABLY_CUT_OFF
    picture, labels, size = example.picture[window], example.labels[window], smaller.tolist()
    return replace(
        example,
        picture=cv2.resize(picture, size, interpolation=cv2.INTER_AREA),
        labels=cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT),
        keypoints=keypoints,
        slack=example.slack * np.tile(zoom, 2),
    )


def viewpoint_target(person: Person, keypoints: np.ndarray) -> np.ndarray:
    if person.viewpoint is None:
        angle, sharpness, trust = facing_angle(keypoints), 3, 0.2
    elif person.labelled_by_people("viewpoint"):
        angle, sharpness, trust = np.radians(person.viewpoint), 11, 2.0
    else:
        angle, sharpness, trust = np.radians(person.viewpoint), 9, 0.5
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
