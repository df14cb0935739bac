"""How a person's window is laid out for the network, in training and in use alike."""

import numpy as np
from PIL import Image

from bodyseg.model.labels import Box

CANVASES = np.array([(128, 256), (160, 224), (192, 192), (224, 160)])
"""Widths and heights of near-equal area: a square would spend most pixels beside a pedestrian."""
MARGIN = 0.12
"""The surroundings shown on each side of the box, as a share of its longer side."""
PADDING = (124, 116, 104)
"""The colour of everything outside the photo."""
CELL = 4
"""Canvas pixels to a cell of the box guide and of the coarser output maps."""


def window_size(box: Box | np.ndarray) -> np.ndarray:
    """Width and height of the box with its margin."""
    size = np.array([box[2] - box[0], box[3] - box[1]], float)
    return size + 2 * MARGIN * size.max()


def nearest_canvas(size: np.ndarray, canvases: np.ndarray = CANVASES) -> np.ndarray:
    """The canvas that stretches a window of this width and height least."""
    return canvases[np.abs(np.log(canvases[:, 0] / canvases[:, 1] * size[1] / size[0])).argmin()]


def padding(canvas: np.ndarray) -> np.ndarray:
    """An empty picture of this width and height."""
    row = np.tile(np.array(PADDING, np.uint8), (1, canvas[0], 1))
    return row.repeat(canvas[1], axis=0)


def box_guide(box: np.ndarray, canvas: np.ndarray) -> np.ndarray:
    """(3, h, w): how much of each cell the box covers, and the cell's x and y within the box."""
    cover, position = [], []
    for axis in range(2):
        centres = np.arange(canvas[axis] // CELL) + 0.5
        low, high = box[axis] / CELL, box[axis + 2] / CELL
        cover.append((np.minimum(centres - low, high - centres) + 0.5).clip(0, 1))
        position.append((2 * centres - low - high) / (high - low))
    inside = cover[1][:, None] * cover[0]
    return np.array([inside, inside * position[0], inside * position[1][:, None]], np.float32)


def window_around(picture: np.ndarray, box: Box | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of a picture within the box's margin, and the x and y of its top-left corner."""
    centre, reach = np.add(box[:2], box[2:]) / 2, window_size(box) / 2
    low, high = np.rint([centre - reach, centre + reach]).clip(0, picture.shape[1::-1]).astype(int)
    return picture[low[1] : high[1], low[0] : high[0]], low


def place(
    picture: np.ndarray, size: np.ndarray, corner: np.ndarray, canvas: np.ndarray
) -> np.ndarray:
    """A canvas with the picture stretched to `size` and its top-left at `corner`."""
    (x, y), (width, height) = corner, size
    placed = padding(canvas)
    resized = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR)
    placed[y : y + height, x : x + width] = resized
    return placed
