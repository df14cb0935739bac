"""The part of a photo in which one person is studied."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.model.labels import Box

MARGIN = 0.12
"""The surroundings on each side of a box, as a share of its longer side."""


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

    def with_shape(self, shape: tuple[int, ...]) -> "Window":
        """The same rectangle, for a map with these rows and columns."""
        return self._replace(width=shape[1], height=shape[0])

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        return (points - (self.x0, self.y0)) * self.zoom

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return points / self.zoom + (self.x0, self.y0)

    def box_in_picture(self, box: Box | np.ndarray) -> Box:
        x0, y0, x1, y1 = self.to_picture(np.reshape(box, (2, 2))).ravel().tolist()
        return x0, y0, x1, y1


def carried(values: np.ndarray, source: Window, target: Window) -> np.ndarray:
    """A map of one window's picture in another's. Where that reaches farther, its edge goes on."""
    reach = np.array(source.box_in_picture(target[:4]))
    margin = math.ceil(max(*-reach[:2], *(reach[2:] - source[4:]), 0)) + 1
    padded, box = Image.fromarray(np.pad(values, margin, mode="edge")), tuple(reach + margin)
    return np.array(padded.resize(target[4:], Image.Resampling.BILINEAR, box))


def window_around(
    photo_size: tuple[int, ...], box: Box | np.ndarray, working_size: float | None = None
) -> Window:
    """The box and its margin, as far as the photo reaches.

    The box's longer side gets `working_size` pixels in the picture; by default, those that it has.
    """
    size = max(box[2] - box[0], box[3] - box[1])
    x0, y0 = (max(math.floor(side - MARGIN * size), 0) for side in box[:2])
    x1, y1 = (
        min(math.ceil(s + MARGIN * size), end) for s, end in zip(box[2:], photo_size, strict=True)
    )
    zoom = (working_size or size) / size
    width, height = (max(round(side * zoom), 8) for side in (x1 - x0, y1 - y0))
    return Window(x0, y0, x1, y1, width, height)
