"""The kinematic tree: a root, 19 parts, and five face points that ride on the head."""

from enum import IntEnum

import numpy as np

from bodyseg.model.labels import Keypoint, mirror_table


class Joint(IntEnum):
    """The tree's points. Each of 1 to 19 is the far end of one part, and stands for it.

    CHEST ends the torso, NECK the neck, HEAD_TOP the head, a KNEE an upper leg, and so on.
    """

    ROOT = 0
    CHEST = 1
    NECK = 2
    HEAD_TOP = 3
    LEFT_SHOULDER = 4
    RIGHT_SHOULDER = 5
    LEFT_ELBOW = 6
    RIGHT_ELBOW = 7
    LEFT_WRIST = 8
    RIGHT_WRIST = 9
    LEFT_FINGERS = 10
    RIGHT_FINGERS = 11
    LEFT_HIP = 12
    RIGHT_HIP = 13
    LEFT_KNEE = 14
    RIGHT_KNEE = 15
    LEFT_ANKLE = 16
    RIGHT_ANKLE = 17
    LEFT_TOES = 18
    RIGHT_TOES = 19
    NOSE = 20
    LEFT_EYE = 21
    RIGHT_EYE = 22
    LEFT_EAR = 23
    RIGHT_EAR = 24


JOINTS = len(Joint)
PARTS = 19
LEVELS = 6

# A parent always comes before its children.
PARENT = np.array(
    [0, 0, 1, 2, 1, 1, 4, 5, 6, 7, 8, 9, 0, 0, 12, 13, 14, 15, 16, 17, 3, 20, 20, 3, 3]
)
# The level at which each part joins the search: torso, head, thighs, shins, upper arms, the rest.
FIRST_LEVEL = np.array([0, 0, 1, 1, 0, 0, 4, 4, 5, 5, 5, 5, 0, 0, 2, 2, 3, 3, 5, 5, 5, 5, 5, 5, 5])
FACE_TURNS = np.radians(
    [0, 25, -25, 90, -90]
)  # of nose, eyes and ears, round from the head's front
MIRRORED_JOINT = mirror_table(Joint)
JOINT_OF_KEYPOINT = np.array([Joint[keypoint.name] for keypoint in Keypoint])
KEYPOINT_OF_JOINT = np.array([Keypoint.__members__.get(joint.name, -1) for joint in Joint])


def _subtrees() -> np.ndarray:
    inside = np.eye(JOINTS, dtype=bool)
    for joint in range(1, JOINTS):
        inside[:, joint] |= inside[:, PARENT[joint]]
    return inside


IN_SUBTREE = _subtrees()
"""IN_SUBTREE[a, b]: b is a or hangs from it."""


def _points_of_keypoints() -> np.ndarray:
    mix = np.zeros((JOINTS, len(Keypoint)))
    mix[JOINT_OF_KEYPOINT, np.arange(len(Keypoint))] = 1
    mix[Joint.ROOT] = mix[[Joint.LEFT_HIP, Joint.RIGHT_HIP]].mean(axis=0)
    mix[Joint.CHEST] = mix[[Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER]].mean(axis=0)
    for tip in (Joint.LEFT_FINGERS, Joint.RIGHT_FINGERS, Joint.LEFT_TOES, Joint.RIGHT_TOES):
        onward = 0.35 if tip < Joint.LEFT_HIP else 0.15
        mix[tip] = (1 + onward) * mix[PARENT[tip]] - onward * mix[PARENT[PARENT[tip]]]
    return mix


_POINTS_OF_KEYPOINTS = _points_of_keypoints()


def points_from_keypoints(keypoints: np.ndarray) -> np.ndarray:
    """(..., 25, 2) joints for (..., 19, 2) keypoints; hands and feet continue their limbs."""
    return _POINTS_OF_KEYPOINTS @ keypoints
