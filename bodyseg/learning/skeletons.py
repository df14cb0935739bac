"""A first guess at a labelled person's whole scene, from their keypoints alone."""

import math

import numpy as np

from bodyseg.datasets import Person
from bodyseg.model.labels import FACE_POINTS, LIMB_JOINTS, Keypoint, Part, mirror_table
from bodyseg.model.scene import STATE_SIZE, Field, points_of
from bodyseg.model.skeleton import (
    FACE_TURNS,
    MIRRORED_JOINT,
    PARENT,
    PARTS,
    Joint,
    points_from_keypoints,
)

# For the 19 parts, in heights, of a person who faces the camera.
_RADII = np.array([0.095, 0.09, 0.052, *np.repeat([0.038, 0.03, 0.022, 0.02], 2)])
_RADII = np.concatenate([_RADII, np.repeat([0.056, 0.04, 0.027, 0.022], 2)])
# For head and torso, then each limb's parts: how far out to the side and to the front they are.
_SIDEWAYS = np.array([0, 0, *np.outer([2, 2, 2, 0.6, 0.6, 0.6], [1, -1]).ravel()])
_FORWARD = np.array([0, 0, *np.repeat([0, 0.5, 0.7, 0, 0, 0], 2)])
_NEARER = np.array([1, 0, *np.repeat([0.5, 0.8, 1, -0.5, -0.5, -0.3], 2)])
# Of nose, eyes and ears above the head's centre, in head lengths.
_FACE_HEIGHTS = np.array([-0.05, 0.08, 0.08, 0.0, 0.0])
_MIRRORED_PART = mirror_table(Part)[1:] - 1


def has_whole_skeleton(person: Person) -> bool:
    """Whether all twelve limb joints are placed."""
    return person.keypoints is not None and bool(person.keypoints[LIMB_JOINTS, 2].all())


def guess_state(person: Person) -> np.ndarray:
    """A state in the photo's pixels, with typical widths, clothes and depths."""
    assert person.keypoints is not None
    keypoints, placed = person.keypoints[:, :2].copy(), person.keypoints[:, 2] > 0
    points = points_from_keypoints(keypoints)
    spine = points[Joint.CHEST] - points[Joint.ROOT]
    for keypoint, onward in ((Keypoint.NECK, 0.15), (Keypoint.HEAD_TOP, 0.65)):
        if not placed[keypoint]:
            keypoints[keypoint] = points[Joint.CHEST] + onward * spine
    points = points_from_keypoints(keypoints)
    lengths = np.hypot(*(points - points[PARENT]).T)
    thigh, shin = (lengths[j : j + 2].max() for j in (Joint.LEFT_KNEE, Joint.LEFT_ANKLE))
    scale = 1.04 * (lengths[Joint.CHEST : Joint.HEAD_TOP + 1].sum() + thigh + shin)

    up = spine / (np.hypot(*spine) + 1e-9)
    right = np.array([-up[1], up[0]])
    degrees = person.viewpoint
    if degrees is None:
        degrees = _viewpoint_of(points, placed[Keypoint.NOSE], right, scale)
    turn = math.radians(degrees)
    head = points[Joint.HEAD_TOP] - points[Joint.NECK]
    face = points[Joint.NECK] + np.outer(0.5 + _FACE_HEIGHTS, head)
    face += np.outer(0.045 * scale * np.sin(turn + FACE_TURNS), right)
    points[Joint.NOSE :] = np.where(placed[FACE_POINTS, None], points[Joint.NOSE :], face)
    points[Joint.LEFT_TOES : Joint.NOSE] += 0.05 * scale * math.sin(turn) * right

    state = np.zeros(STATE_SIZE)
    points_of(state)[:] = points
    state[Field.LOG_RADII.span] = np.log(_RADII * scale)
    state[Field.LOG_RADII :][:2] -= 0.15 * math.sin(turn) ** 2
    state[[Field.SLEEVE, Field.TROUSER, Field.SKIRT, Field.GAZE]] = 1.3, 1.7, -0.6, turn
    depths = _NEARER - _SIDEWAYS * math.sin(turn) + _FORWARD * math.cos(turn)
    state[Field.DEPTHS.span] = depths
    state[Field.LOG_SCALE], state[Field.VIEWPOINT] = math.log(scale), degrees // 45
    return state


def _viewpoint_of(points: np.ndarray, has_nose: bool, right: np.ndarray, scale: float) -> int:
    """From how wide the shoulders look, and which side of the head the nose is on."""
    across = (points[Joint.LEFT_SHOULDER] - points[Joint.RIGHT_SHOULDER]) @ right
    turn = math.degrees(math.acos(np.clip(across / (0.19 * scale), -1, 1)))
    ahead = points[Joint.NOSE] - (points[Joint.NECK] + points[Joint.HEAD_TOP]) / 2
    if not has_nose:
        ahead = points[Joint.LEFT_WRIST : Joint.LEFT_FINGERS].mean(axis=0) - points[Joint.CHEST]
    return round(math.copysign(turn, ahead @ right) / 45) % 8 * 45


def mirror_state(state: np.ndarray) -> np.ndarray:
    """The same body as a mirror shows it, about x = 0."""
    mirrored = state.copy()
    points_of(mirrored)[:] = points_of(state)[MIRRORED_JOINT] * (-1, 1)
    radii, depths = state[Field.LOG_RADII.span], state[Field.DEPTHS.span]
    mirrored[Field.LOG_RADII.span] = radii[MIRRORED_JOINT[1 : PARTS + 1] - 1]
    mirrored[Field.DEPTHS.span] = depths[_MIRRORED_PART]
    mirrored[Field.GAZE], mirrored[Field.VIEWPOINT] = (
        -state[Field.GAZE],
        -state[Field.VIEWPOINT] % 8,
    )
    return mirrored
