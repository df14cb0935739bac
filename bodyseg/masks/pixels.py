"""A photo's pixels as arrays, four bytes to a pixel, which numpy copies many times faster.

They are read in bands of rows: on a large photo, fresh memory costs more than the work does.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from bodyseg.masks.regions import Rectangle, Region

_BAND = 1 << 18  # pixels


def row_bands(width: int, height: int) -> Iterator[slice]:
    rows = max(_BAND // width, 1)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def bands_of(image: Image.Image, rectangle: Rectangle) -> Iterator[tuple[slice, np.ndarray]]:
    """Some of a rectangle's rows at a time, with their pixels."""
    x0, y0, x1, y1 = rectangle
    for rows in row_bands(x1 - x0, y1 - y0):
        band = image.crop((x0, y0 + rows.start, x1, y0 + rows.stop)).tobytes("raw", "RGBX")
        yield rows, np.frombuffer(bytearray(band), np.uint8).reshape(-1, x1 - x0, 4)


def pixels_of(
    image: Image.Image, rectangle: Rectangle, out: np.ndarray | None = None
) -> np.ndarray:
    """(h, w, 4) uint8: a rectangle's red, green and blue, and a spare byte."""
    x0, y0, x1, y1 = rectangle
    pixels = np.empty((y1 - y0, x1 - x0, 4), np.uint8) if out is None else out
    for rows, band in bands_of(image, rectangle):
        pixels[rows] = band
    return pixels


def as_words(pixels: np.ndarray) -> np.ndarray:
    """An (h, w) view with one number for each pixel."""
    return pixels.view(np.uint32)[..., 0]


@dataclass(frozen=True, eq=False)
class KeptPixels:
    """Some pixels of a rectangle of a photo, so that a matte can be made after the photo is gone.

    `zone` says which, in the rectangle's own coordinates; None is all of them.
    """

    words: np.ndarray
    zone: Region | None = None

    @classmethod
    def of(cls, image: Image.Image, rectangle: Rectangle, zone: Region | None) -> "KeptPixels":
        if zone is None:
            return cls(as_words(pixels_of(image, rectangle)))
        words, done = np.empty(zone.area, np.uint32), 0
        for rows, band in bands_of(image, rectangle):
            kept = as_words(band)[zone.to_mask((0, rows.start, zone.size[0], rows.stop))]
            words[done : done + len(kept)] = kept
            done += len(kept)
        return cls(words, zone)

    def restored(self) -> np.ndarray:
        """A copy of the pixels, black outside the zone."""
        if self.zone is None:
            return self.words[..., None].copy().view(np.uint8)
        pixels = np.zeros((*self.zone.size[::-1], 4), np.uint8)
        as_words(pixels)[self.zone.to_mask()] = self.words
        return pixels
