"""What a detector hands to the sampler."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bodyseg.model.labels import Box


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
    occluder : (h, w) log-odds that a pixel shows something in front of this person.
    clothing : (7, h, w) score of each `Clothing` class but background, given the person.
    limbs : (6, h, w) the same for `Limb`.
    visibility : (19,) log-odds that each keypoint is visible.
    viewpoint : (8,) score of each viewpoint.
    """

    keypoints: np.ndarray | None = None
    poses: np.ndarray | None = None
    figure: np.ndarray | None = None
    occluder: np.ndarray | None = None
    clothing: np.ndarray | None = None
    limbs: np.ndarray | None = None
    visibility: np.ndarray | None = None
    viewpoint: np.ndarray | None = None


Detector = Callable[[np.ndarray, Box], Evidence]
"""Takes an (H, W, 3) uint8 picture of the person's window, and the box in its pixels."""
