"""A photo, upright and in sRGB, at every resolution."""

import math
import os
import reprlib
from pathlib import Path

import numpy as np
from PIL import Image

from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.images.bands import to_pixels
from bodyseg.images.decoding import decode_array, decode_file, decode_image
from bodyseg.images.windows import Window
from bodyseg.model.labels import Box

ImageLike = PathLike | Image.Image | np.ndarray


class Photo:
    """An upright RGB photo. Get one from `open_photo`.

    Attributes
    ----------
    name : the file's name without its folder, or "" if it came from no file.
    width, height : its size as a viewer shows it.
    """

    def __init__(self, image: Image.Image, name: str = "") -> None:
        self._pyramid = {0: to_pixels(image)}
        self.name = name
        self.width, self.height = image.size

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def halved(self, times: int) -> np.ndarray:
        """The photo with one pixel for each square of 2 ** times. Shared: do not change it.

        It is (h, w, 4) uint8: red, green, blue and a spare byte.
        """
        if times not in self._pyramid:
            from bodyseg.images.shrinking import halved  # numba is slow to import

            self._pyramid[times] = halved(self.halved(times - 1))
        return self._pyramid[times]

    def picture(self, window: Window) -> np.ndarray:
        """The pixels of a window inside the photo, as a (height, width, 3) uint8 array."""
        from bodyseg.images.shrinking import resized

        x0, y0, x1, y1, width, height = window
        # Leave a factor of two to the filter, which then hides the blocks of the halving.
        shrink = min((x1 - x0) / width, (y1 - y0) / height)
        # From the whole photo, where filtering costs most, a factor of 1.5 has to do.
        times = max(int(shrink >= 3), math.floor(math.log2(shrink)) - 1)
        box = (x0 / 2**times, y0 / 2**times, x1 / 2**times, y1 / 2**times)
        return resized(self.halved(times), (width, height), box)

    def check_box(self, box: Box) -> Box:
        """The box as floats, clipped to the photo; or an error that says what is wrong with it."""
        try:
            sides = np.asarray(box, float)
        except (TypeError, ValueError, OverflowError):
            sides = np.empty(0)
        if sides.shape != (4,) or not np.isfinite(sides).all():
            raise BodysegError(
                f"a box is four finite numbers (x0, y0, x1, y1), not {reprlib.repr(box)}"
            )
        x0, y0, x1, y1 = sides.tolist()
        named = f"the box ({x0:g}, {y0:g}, {x1:g}, {y1:g})"
        if x1 <= x0 or y1 <= y0:
            raise BodysegError(
                f"{named} is empty: give (x0, y0, x1, y1) with x1 > x0 and y1 > y0, "
                "not a width and a height"
            )
        if min(x1 - x0, y1 - y0) <= 1:
            raise BodysegError(f"{named} is a pixel or less across: give pixels, not fractions")
        x0, y0 = max(x0, 0.0), max(y0, 0.0)
        x1, y1 = min(x1, float(self.width)), min(y1, float(self.height))
        if min(x1 - x0, y1 - y0) < 1:
            raise BodysegError(
                f"{named} lies outside {self.name or 'the photo'}, "
                f"which is {self.width} × {self.height} pixels"
            )
        return x0, y0, x1, y1


def open_photo(image: ImageLike | Photo) -> Photo:
    """The upright sRGB picture that a viewer shows for `image`.

    Parameters
    ----------
    image : a path; a PIL image; or an RGB, RGBA or grey array of uint8, uint16 or floats in 0 to 1.

    Raises
    ------
    BodysegError
        If it is missing, damaged, not a photo, or larger than 150 megapixels.
    """
    if isinstance(image, Photo):
        return image
    if isinstance(image, np.ndarray):
        return Photo(decode_array(image))
    if isinstance(image, Image.Image):
        return Photo(decode_image(image))
    if isinstance(image, str | os.PathLike):
        return Photo(decode_file(image), Path(image).name)
    raise BodysegError(
        f"a photo is a path, a PIL image or a NumPy array, not {type(image).__name__}"
    )
