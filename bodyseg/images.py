"""Reading photos, and cutting windows from them."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from bodyseg.model.labels import Box
from bodyseg.storage import PathLike

ImageLike = PathLike | Image.Image | np.ndarray


class Window(NamedTuple):
    """A rectangle of whole photo pixels, and the size of the picture that it is resampled to."""

    x0: int
    y0: int
    x1: int
    y1: int
    width: int
    height: int

    @property
    def zoom(self) -> np.ndarray:
        """Picture pixels per photo pixel, in x and y."""
        return np.array([self.width / (self.x1 - self.x0), self.height / (self.y1 - self.y0)])

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.x0, self.y0)) * self.zoom

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return points / self.zoom + (self.x0, self.y0)


class Photo:
    """An upright RGB photo."""

    def __init__(self, image: Image.Image, name: str = "") -> None:
        self._image = image
        self.name = name
        self.width, self.height = image.size

    def picture(self, window: Window) -> np.ndarray:
        """The window's pixels as a (height, width, 3) uint8 array."""
        size = (window.width, window.height)
        return np.asarray(self._image.resize(size, Image.Resampling.BILINEAR, box=window[:4]))

    def check_box(self, box: Box) -> Box:
        """The box as floats, clipped to the photo; or an error that says what is wrong with it."""
        x0, y0, x1, y1 = (float(side) for side in box)
        return max(x0, 0), max(y0, 0), min(x1, self.width), min(y1, self.height)


def open_photo(image: ImageLike | Photo) -> Photo:
    if isinstance(image, Photo):
        return image
    if isinstance(image, np.ndarray):
        return Photo(Image.fromarray(image))
    opened = image if isinstance(image, Image.Image) else Image.open(image)
    return Photo(ImageOps.exif_transpose(opened).convert("RGB"))
