"""A photo's pixels as arrays, four bytes to a pixel, which numpy copies many times faster."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from bodyseg.masks.regions import Rectangle, Region

_BAND = 64  # rows that are converted at a time, so that no whole second copy is made


def pixels_of(image: Image.Image, rectangle: Rectangle) -> np.ndarray:
    """(h, w, 4) uint8: a rectangle's red, green and blue, and a spare byte."""
    x0, y0, x1, y1 = rectangle
    pixels = np.empty((y1 - y0, x1 - x0, 4), np.uint8)
    for top in range(y0, y1, _BAND):
        band = image.crop((x0, top, x1, min(top + _BAND, y1))).tobytes("raw", "RGBX")
        pixels[top - y0 : top - y0 + _BAND].reshape(-1)[:] = np.frombuffer(band, np.uint8)
    return pixels


def as_words(pixels: np.ndarray) -> np.ndarray:
    """An (h, w) view with one number for each pixel."""
    return pixels.view(np.uint32)[..., 0]


@dataclass(frozen=True, eq=False)
class KeptPixels:
    """Some of a picture's pixels, so that a matte can be made after the photo is gone."""

    zone: Region
    words: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray, zone: Region) -> "KeptPixels":
        return cls(zone, as_words(pixels)[zone.to_mask()])

    def restored(self) -> np.ndarray:
        """The pixels, black outside the zone."""
        pixels = np.zeros((*self.zone.size[::-1], 4), np.uint8)
        as_words(pixels)[self.zone.to_mask()] = self.words
        return pixels
