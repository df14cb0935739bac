"""From a picture to grids of cell features, at the scales where a person may be."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from bodyseg.core.jit import lean_kernel
from bodyseg.detectors.parts.cues import (
    COLOURS,
    LIGHTNESS,
    colour_contrasts,
    colour_numbers,
    edges_below,
    position,
)
from bodyseg.detectors.parts.hog import CELL, hog
from bodyseg.model.labels import Box

STATURE = 24
"""Cells from a standing person's head to their feet."""

WINDOW = 5
"""Cells along a template's side."""

GRADIENT_CHANNELS = 19  # principal components of the 31 HOG channels
_COLOUR_CHANNELS = 5  # skin, lightness and the box's three colour contrasts
CHANNELS = GRADIENT_CHANNELS + _COLOUR_CHANNELS
CONTEXT = 24  # at the frame (1), place in the box (12), the box's size (3), edges below it (8)
TEMPLATE = WINDOW * WINDOW * CHANNELS + CONTEXT
UNIT = 64
"""Features are stored as int8 multiples of 1 / UNIT, so that a training set fits in memory."""

RIM = WINDOW // 2
_BOX_LEVEL_STEP = 1.45
# How many scales are tried, and the cells across the narrowest box that can hold a close-up.
_IN_THE_OPEN, _ON_THE_FRAME = (3, 7), (4, 4)
_LEVELS_AN_OCTAVE = 4


class Encoder(NamedTuple):
    """What feature extraction learned from the training pictures."""

    hog_mean: np.ndarray  # (31,)
    hog_axes: np.ndarray  # (31, GRADIENT_CHANNELS)
    skin: np.ndarray  # (COLOURS,) how much likelier a colour is on a face than elsewhere, 0 to 1


class CellGrid(NamedTuple):
    """The cells on which a part may be centred, at one scale."""

    appearance: np.ndarray  # (rows + 2 RIM, columns + 2 RIM, CHANNELS) int8
    context: np.ndarray  # (rows, columns, CONTEXT) int8: features of the centre cell alone
    corner: np.ndarray  # x, y of the first cell among the cells of the whole picture
    cell: np.ndarray  # a cell's width and height in the picture's pixels

    @property
    def shape(self) -> tuple[int, int]:
        return self.context.shape[0], self.context.shape[1]

    @property
    def at_frame(self) -> np.ndarray:
        """Which cells lie along the picture's edge."""
        return self.context[..., 0] != 0

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        """Convert x, y; whole numbers of cells are cell centres."""
        return (cells + self.corner + 0.5) * self.cell

    def to_cells(self, pixels: np.ndarray) -> np.ndarray:
        return pixels / self.cell - self.corner - 0.5

    def crop(self, low: np.ndarray, high: np.ndarray) -> "CellGrid":
        """The cells from x, y `low` up to but not including `high`, as far as there are any."""
        (x0, y0), (x1, y1) = np.maximum(low, 0), np.minimum(high, self.shape[::-1])
        appearance = self.appearance[y0 : y1 + 2 * RIM, x0 : x1 + 2 * RIM].copy()
        context = self.context[y0:y1, x0:x1].copy()
        return CellGrid(appearance, context, np.add(self.corner, (x0, y0)), self.cell)

    def patches(self) -> np.ndarray:
        """(cells, TEMPLATE) float32, in multiples of 1 / UNIT: what a filter multiplies."""
        rows, columns = self.shape
        patches = np.empty((rows, columns, TEMPLATE), np.float32)
        lines = self.appearance.reshape(rows + 2 * RIM, -1).astype(np.float32)
        windows = sliding_window_view(lines, (WINDOW, WINDOW * CHANNELS))[:, ::CHANNELS]
        patches[..., :-CONTEXT].reshape(windows.shape)[...] = windows
        patches[..., -CONTEXT:] = self.context
        return patches.reshape(-1, TEMPLATE)


def reaches_frame(box: Box, frame: float) -> bool:
    """Whether a box ends within a cell of the picture's lower edge, which is at this height."""
    return frame - box[3] < max(box[2] - box[0], box[3] - box[1]) / STATURE


def box_cell_sizes(box: Box, frame: float = math.inf) -> list[float]:
    """The scales tried for a boxed person: a whole body, and close-ups if the box is wide.

    A box that reaches the `frame` may hold any share of a body, however narrow it is.
    """
    shorter, longer = sorted((box[2] - box[0], box[3] - box[1]))
    levels, narrowest = _ON_THE_FRAME if reaches_frame(box, frame) else _IN_THE_OPEN
    sizes = [longer / STATURE * _BOX_LEVEL_STEP**level for level in range(levels)]
    return sizes[:1] + [size for size in sizes[1:] if shorter / size >= narrowest]


def pyramid(image: Image.Image, smallest: float, encoder: Encoder) -> Iterator[CellGrid]:
    """Grids for people from `smallest` pixels tall to twice the picture's height."""
    size = smallest / STATURE
    while size * STATURE <= 2 * image.height and size * WINDOW <= image.width:
        yield encode(image, size, encoder)
        size *= 2 ** (1 / _LEVELS_AN_OCTAVE)


def resample(image: Image.Image, cell_size: float) -> np.ndarray:
    """The picture resized to a whole number of cells, each about `cell_size` of its pixels."""
    width, height = (max(1, round(side / cell_size)) * CELL for side in image.size)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))


def encode(
    image: Image.Image, cell_size: float, encoder: Encoder, box: Box | None = None
) -> CellGrid:
    """The grid of a whole picture or, given a box, of the box and one cell around it."""
    pixels = resample(image, cell_size)
    gradients = hog(pixels)
    rows, columns = gradients.shape[:2]
    cell = np.divide(image.size, (columns, rows))
    colours = colour_numbers(pixels)
    context = np.zeros((rows, columns, CONTEXT), np.float32)
    context[[0, -1], :, 0] = context[:, [0, -1], 0] = 1
    per_colour = np.zeros((COLOURS, _COLOUR_CHANNELS), np.float32)
    per_colour[:, 0], per_colour[:, 1] = 2 * (encoder.skin - 0.3), LIGHTNESS
    if box is not None:
        low, high = np.divide(box[:2], cell), np.divide(box[2:], cell)
        across = (np.arange(columns) + 0.5 - low[0]) / (high[0] - low[0])
        down = (np.arange(rows) + 0.5 - low[1]) / (high[1] - low[1])
        by_column, by_row = position(across, down)
        context[..., 1:6], context[..., 6:13] = by_column, by_row[:, None]
        width, height = (high - low) / STATURE
        context[..., 13:16] = 2 * (width - 0.5), 2 * (height - 0.9), 3 * (max(width, height) - 1)
        context[..., 16:] = edges_below(pixels, across, down)
        per_colour[:, 2:] = colour_contrasts(colours, across, down)
    features = np.zeros((rows, columns, CHANNELS), np.float32)
    features[..., :GRADIENT_CHANNELS] = (gradients - encoder.hog_mean) @ encoder.hog_axes
    _add_cell_means(colours, per_colour, features)
    appearance = np.zeros((rows + 2 * RIM, columns + 2 * RIM, CHANNELS), np.int8)
    appearance[RIM:-RIM, RIM:-RIM] = _quantised(features)
    grid = CellGrid(appearance, _quantised(context), np.zeros(2, int), cell)
    if box is None:
        return grid
    return grid.crop(np.rint(low - 1).astype(int), np.rint(high + 1).astype(int))


def _quantised(features: np.ndarray) -> np.ndarray:
    return np.rint(features * UNIT).clip(-127, 127).astype(np.int8)


@lean_kernel
def _add_cell_means(colours: np.ndarray, per_colour: np.ndarray, features: np.ndarray) -> None:
    for y in range(colours.shape[0]):
        for x in range(colours.shape[1]):
            colour, cell = per_colour[colours[y, x]], features[y // CELL, x // CELL]
            for channel in range(_COLOUR_CHANNELS):
                cell[GRADIENT_CHANNELS + channel] += colour[channel] * np.float32(1 / CELL**2)
