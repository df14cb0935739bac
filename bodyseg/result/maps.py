"""One person's maps at the working resolution."""

from dataclasses import dataclass

import numpy as np

from bodyseg.core.later import Patient
from bodyseg.grids import resample
from bodyseg.images import Window
from bodyseg.model.labels import Clothing, Garment
from bodyseg.readout.outfits import code_of

HAIR_REACH = 0.04  # how far hair strays from the outline, as a share of the head's size


@dataclass(frozen=True, eq=False)
class WindowMaps(Patient):
    """One person's maps at the working resolution, each (window.height, window.width).

    The maps after `probability` may be made only when one of them is first read.

    Attributes
    ----------
    window : where they lie in the photo.
    picture : the photo's pixels there, RGB uint8.
    mask, probability : bool and float32: is this pixel this person?
    clothing, parts, garments : uint8, the best class but background at every pixel, also outside
        the mask, so that they can be read under any outline. On a bag, clothing is 0.
    occluder : bool: does something else hide the person here?
    rival, lead : uint8 and float32: the second-best outfit code, and the log-odds against it.
    """

    window: Window
    picture: np.ndarray
    mask: np.ndarray
    probability: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    occluder: np.ndarray
    garments: np.ndarray
    rival: np.ndarray
    lead: np.ndarray

    @property
    def outfit(self) -> np.ndarray:
        """Each pixel's clothing and garment as one code; see `readout.outfits`."""
        return code_of(self.clothing, self.garments)

    @property
    def head_size(self) -> float:
        """The square root of the area of the hair and the face, in the picture's pixels."""
        head = (self.clothing == Clothing.HAIR) | (self.clothing == Clothing.FACE)
        return float(np.count_nonzero(head & self.mask) ** 0.5)

    @property
    def fringe(self) -> np.ndarray:
        """How many of the picture's pixels hair may stray from the outline at each place."""
        hair, reach = self.mask & (self.garments == Garment.HAIR), HAIR_REACH * self.head_size
        return reach * (5 * resample(hair, hair.shape, 2 + 2 * reach)).clip(0, 1)
