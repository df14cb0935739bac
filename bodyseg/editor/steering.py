"""The hints that would turn a result into one of its other plausible answers."""

import numpy as np
from scipy.ndimage import distance_transform_edt
from skimage.feature import peak_local_max

from bodyseg.hints import Hints
from bodyseg.model.labels import FACE_POINTS, Clothing, Keypoint
from bodyseg.result import Result

_LEAST_DEPTH = 1.9  # working pixels inside a difference: thinner ones only move the edge
_SPACING, _MASK_POINTS, _CLASS_POINTS = 8, 6, 2
_LEAST_MOVE = 0.06  # of the box's longer side


def hints_towards(result: Result, other: Result) -> Hints:
    """Points deep inside each patch where the two differ, and the joints that have moved far."""
    mine, theirs = result.maps, other.maps

    def points_in(patches: np.ndarray, most: int = _MASK_POINTS) -> list[list[float]]:
        depth = distance_transform_edt(np.pad(patches, 1))[1:-1, 1:-1]
        peaks = peak_local_max(depth, _SPACING, _LEAST_DEPTH, exclude_border=False, num_peaks=most)
        return mine.window.to_photo(peaks[:, ::-1] + 0.5).round(1).tolist()

    relabelled = mine.mask & theirs.mask & (mine.clothing != theirs.clothing)
    places = other.keypoints[:, :2]
    reach = _LEAST_MOVE * np.subtract(result.box[2:], result.box[:2]).max()
    moved = np.linalg.norm(places - result.keypoints[:, :2], axis=1) > reach
    moved &= ((places >= 0) & (places < result.size)).all(axis=1) & (other.keypoints[:, 2] >= 0.5)
    moved[FACE_POINTS] = False  # they follow the head
    return Hints(
        person=points_in(theirs.mask & ~mine.mask),
        background=points_in(mine.mask & ~theirs.mask),
        clothing={
            kind.name: points_in(relabelled & (theirs.clothing == kind), _CLASS_POINTS)
            for kind in Clothing
            if kind
        },
        keypoints={joint.name: places[joint] for joint in Keypoint if moved[joint]},
        viewpoint=other.viewpoint if other.viewpoint != result.viewpoint else None,
    )
