"""Parts of a photo's pixels, as `Photo.halved` gives them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bodyseg.images.bands import row_bands
from bodyseg.masks.regions import Rectangle, Region


def bands_of(photo: np.ndarray, rectangle: Rectangle) -> Iterator[tuple[slice, np.ndarray]]:
    """Some of a rectangle's rows at a time, with their pixels."""
    x0, y0, x1, y1 = rectangle
    for rows in row_bands(x1 - x0, y1 - y0):
        yield rows, np.ascontiguousarray(photo[y0:y1, x0:x1][rows])


def pixels_of(photo: np.ndarray, rectangle: Rectangle) -> np.ndarray:
    """A copy of a rectangle."""
    x0, y0, x1, y1 = rectangle
    return photo[y0:y1, x0:x1].copy()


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
    def of(cls, photo: np.ndarray, rectangle: Rectangle, zone: Region | None) -> "KeptPixels":
        if zone is None:
            return cls(as_words(pixels_of(photo, rectangle)))
        words, done = np.empty(zone.area, np.uint32), 0
        for rows, band in bands_of(photo, rectangle):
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
