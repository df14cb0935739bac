"""How a person's window is laid out for the network, in training and in use alike."""

import numpy as np
from PIL import Image

from bodyseg.hints import ANY_CLOTHING, Hints
from bodyseg.images import MARGIN
from bodyseg.model.labels import Box, Keypoint

CANVASES = {
    "large": np.array([(176, 352), (224, 304), (256, 256), (304, 224)]),
    "small": np.array([(128, 256), (160, 224), (192, 192), (224, 160)]),
}
"""Widths and heights of near-equal area: a square would spend most pixels beside a pedestrian."""
PADDING = (124, 116, 104)
"""The colour of everything outside the photo."""
CELL = 4
"""Canvas pixels to a cell of the box guide and of the coarser output maps."""
FINDER_STRIDE = 8
FACTS = 4
STROKE_SPACING = 12  # canvas pixels
FIRST_PIXEL = 1
FIRST_JOINT = FIRST_PIXEL + ANY_CLOTHING + 1
"""A hinted point's kind: 0 for none, then each label of `Hints.pixels`, then each keypoint."""
POINT_CHANNELS = np.eye(FIRST_JOINT + len(Keypoint), dtype=np.float32)[:, FIRST_PIXEL:].copy()
POINT_CHANNELS[FIRST_PIXEL + 1 : FIRST_JOINT, ANY_CLOTHING] = 1  # clothing is on the person


def window_size(box: Box | np.ndarray) -> np.ndarray:
    """Width and height of the box with its margin."""
    size = np.array([box[2] - box[0], box[3] - box[1]], float)
    return size + 2 * MARGIN * size.max()


def nearest_canvas(size: np.ndarray, canvases: np.ndarray) -> np.ndarray:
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


def known_facts(guessed: bool, viewpoint: int | None) -> np.ndarray:
    """Whether the box is only a guess and, if it is known, the viewpoint."""
    angle, known = np.radians(viewpoint or 0), viewpoint is not None
    return np.array([guessed, known, known * np.cos(angle), known * np.sin(angle)], np.float32)


def hinted_points(hints: Hints) -> np.ndarray:
    """(n, 3) x and y in cells, and the kind, of hints that are in the canvas's pixels."""
    if not hints:
        return np.zeros((1, 3), np.float32)
    pixels, labels = hints.pixels
    # The network has learned from clicks, so a stroke becomes a row of them.
    squares = np.column_stack([pixels // STROKE_SPACING, labels])
    kept = np.unique(squares, axis=0, return_index=True)[1]
    joints = np.column_stack([hints.joints / CELL, FIRST_JOINT + np.arange(len(Keypoint))])
    marks = np.column_stack([(pixels[kept] + 0.5) / CELL, FIRST_PIXEL + labels[kept]])
    placed = joints[~np.isnan(joints[:, 0])]
    return np.concatenate([np.zeros((1, 3)), marks, placed], dtype=np.float32)


def place(
    picture: np.ndarray, size: np.ndarray, corner: np.ndarray, canvas: np.ndarray
) -> np.ndarray:
    """A canvas with the picture stretched to `size` and its top-left at `corner`."""
    (x, y), (width, height) = corner, size
    placed = padding(canvas)
    resized = Image.fromarray(picture).resize((width, height), Image.Resampling.BILINEAR)
    placed[y : y + height, x : x + width] = resized
    return placed
