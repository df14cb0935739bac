"""Between Pillow's images and arrays of four bytes to a pixel, which copy many times faster."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

_BAND = 1 << 18  # pixels


def row_bands(width: int, height: int) -> Iterator[slice]:
    """A few rows at a time: on a large photo, fresh memory costs more than the work does."""
    rows = max(_BAND // width, 1)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def to_pixels(image: Image.Image) -> np.ndarray:
    """(H, W, 4) uint8: an RGB image's red, green and blue, and a spare byte."""
    pixels = np.empty((image.height, image.width, 4), np.uint8)
    for rows in row_bands(*image.size):
        band = image.crop((0, rows.start, image.width, rows.stop)).tobytes("raw", "RGBX")
        pixels[rows] = np.frombuffer(band, np.uint8).reshape(-1, image.width, 4)
    return pixels


def as_image(pixels: np.ndarray) -> Image.Image:
    """An image that shares such an array's memory, so that drawing on it changes the array."""
    image = Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)
    image.readonly = 0
    return image
