"""What a detector hands to the sampler."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.model.labels import VIEWPOINTS, Box, Clothing, Garment, Keypoint, Limb

USUAL_OCCLUSION = -2.2
"""The log-odds that a pixel of a body is hidden, before any evidence."""


@dataclass(frozen=True)
class Evidence:
    """A detector's findings about one person. Give what you have and leave out the rest.

    Each map covers the whole picture that the detector was given, at any resolution.
    Scores are logs: higher is likelier, and 0 everywhere says nothing.

    Attributes
    ----------
    keypoints : (19, h, w) score of each keypoint lying in each cell.
    poses : (n, 19, 2) whole poses worth trying, best first, in the picture's pixels.
    figure : (h, w) log-odds that a pixel shows this person.
    occluder : (h, w) log-odds that a pixel shows something in front of this person. Here it is
        `USUAL_OCCLUSION` that says nothing.
    clothing : (7, h, w) score of each `Clothing` class but background, given the person.
    limbs : (6, h, w) the same for `Limb`.
    visibility : (19,) log-odds that each keypoint is visible.
    viewpoint : (8,) score of each viewpoint.
    in_picture : (19,) log-odds that each keypoint lies inside the picture at all. `keypoints`
        then says where it is if it does.
    whole : (h, w) log-odds that a pixel would show this person with nothing in front.
    bag : (h, w) log-odds that a pixel shows a bag that this person carries.
    garments : (10, h, w) score of each `Garment` but background, given the person or their bag.
    person : the log-odds that the box holds a person at all. Only bodyseg's own detectors' is used.
    quality : the log-odds of the IoU that `figure` is expected to have. The same holds for it.
    """

    keypoints: np.ndarray | None = None
    poses: np.ndarray | None = None
    figure: np.ndarray | None = None
    occluder: np.ndarray | None = None
    clothing: np.ndarray | None = None
    limbs: np.ndarray | None = None
    visibility: np.ndarray | None = None
    viewpoint: np.ndarray | None = None
    in_picture: np.ndarray | None = None
    whole: np.ndarray | None = None
    bag: np.ndarray | None = None
    garments: np.ndarray | None = None
    person: np.ndarray | None = None
    quality: np.ndarray | None = None


Detector = Callable[[np.ndarray, Box], Evidence]
"""Takes an (H, W, 3) uint8 picture of the person's window, and the box in its pixels."""

# The shape of each field; None is any size.
_SHAPES = {
    "keypoints": (len(Keypoint), None, None),
    "poses": (None, len(Keypoint), 2),
    "figure": (None, None),
    "occluder": (None, None),
    "clothing": (len(Clothing) - 1, None, None),
    "limbs": (len(Limb) - 1, None, None),
    "visibility": (len(Keypoint),),
    "viewpoint": (len(VIEWPOINTS),),
    "in_picture": (len(Keypoint),),
    "whole": (None, None),
    "bag": (None, None),
    "garments": (len(Garment) - 1, None, None),
}
MAPS = tuple(name for name, shape in _SHAPES.items() if shape[-2:] == (None, None))
_LARGEST = 1e4  # infinite scores are taken as this


def checked(evidence: object, detector: str) -> Evidence:
    """A user's evidence as finite float arrays, or an error that names the field at fault."""
    if not isinstance(evidence, Evidence):
        raise BodysegError(f"{detector} must return an Evidence, not {type(evidence).__name__}")
    fields = {}
    for name, wanted in _SHAPES.items():
        if getattr(evidence, name) is None:
            continue
        array = np.array(getattr(evidence, name), np.float32)
        fits = array.ndim == len(wanted) and (array.size or name == "poses")
        if not fits or any(w not in (None, n) for w, n in zip(wanted, array.shape, strict=True)):
            shape = ", ".join(str(side or "any") for side in wanted)
            raise BodysegError(f"{detector} gave {name} of shape {array.shape}, not ({shape})")
        if np.isnan(array).any():
            raise BodysegError(f"{detector} gave {name} with NaN in it")
        fields[name] = array.clip(-_LARGEST, _LARGEST)
    return Evidence(**fields)
