"""The names and numbers of keypoints, pixel classes and viewpoints."""

from enum import IntEnum

import numpy as np

Box = tuple[float, float, float, float]
"""x0, y0, x1, y1, with (0, 0) at the top-left corner of the top-left pixel."""

VIEWPOINTS = (0, 45, 90, 135, 180, 225, 270, 315)
"""Degrees: 0 faces the camera, 90 faces image right, 180 faces away."""


class Keypoint(IntEnum):
    """COCO's 17, then neck and head top. Left and right are the person's own."""

    NOSE = 0
    LEFT_EYE = 1
    RIGHT_EYE = 2
    LEFT_EAR = 3
    RIGHT_EAR = 4
    LEFT_SHOULDER = 5
    RIGHT_SHOULDER = 6
    LEFT_ELBOW = 7
    RIGHT_ELBOW = 8
    LEFT_WRIST = 9
    RIGHT_WRIST = 10
    LEFT_HIP = 11
    RIGHT_HIP = 12
    LEFT_KNEE = 13
    RIGHT_KNEE = 14
    LEFT_ANKLE = 15
    RIGHT_ANKLE = 16
    NECK = 17
    HEAD_TOP = 18


class Clothing(IntEnum):
    """What covers a pixel. A coat is UPPER; a dress or suit is split at the waist."""

    BACKGROUND = 0
    HAIR = 1
    FACE = 2
    UPPER = 3
    ARMS = 4
    LOWER = 5
    LEGS = 6
    SHOES = 7


class Garment(IntEnum):
    """What a pixel shows. A coat is a TOP, and shorts are TROUSERS."""

    BACKGROUND = 0
    HAIR = 1
    SKIN = 2
    HAT = 3
    TOP = 4
    DRESS = 5
    SKIRT = 6
    TROUSERS = 7
    SHOES = 8
    BAG = 9
    SCARF = 10


class Limb(IntEnum):
    """Body parts, whichever side they are on. Hands and feet go with the lower limbs."""

    BACKGROUND = 0
    HEAD = 1
    TORSO = 2
    UPPER_ARM = 3
    LOWER_ARM = 4
    UPPER_LEG = 5
    LOWER_LEG = 6


class Part(IntEnum):
    """Body parts with their side."""

    BACKGROUND = 0
    HEAD = 1
    TORSO = 2
    LEFT_UPPER_ARM = 3
    RIGHT_UPPER_ARM = 4
    LEFT_LOWER_ARM = 5
    RIGHT_LOWER_ARM = 6
    LEFT_HAND = 7
    RIGHT_HAND = 8
    LEFT_UPPER_LEG = 9
    RIGHT_UPPER_LEG = 10
    LEFT_LOWER_LEG = 11
    RIGHT_LOWER_LEG = 12
    LEFT_FOOT = 13
    RIGHT_FOOT = 14


def mirror_table(names: type[IntEnum]) -> np.ndarray:
    """For each member, the number of the member on the body's other side."""
    other_side = {"LEFT": "RIGHT", "RIGHT": "LEFT"}
    words = (member.name.split("_") for member in names)
    return np.array([names["_".join([other_side.get(w[0], w[0]), *w[1:]])] for w in words])


MIRRORED_KEYPOINT = mirror_table(Keypoint)
FACE_POINTS = slice(Keypoint.NOSE, Keypoint.RIGHT_EAR + 1)
LIMB_JOINTS = slice(Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_ANKLE + 1)
"""The shoulders, elbows, wrists, hips, knees and ankles."""
LEG_JOINTS = slice(Keypoint.LEFT_KNEE, Keypoint.RIGHT_ANKLE + 1)
LIMB_OF_PART = np.array([0, 1, 2, 3, 3, 4, 4, 4, 4, 5, 5, 6, 6, 6, 6], np.uint8)
