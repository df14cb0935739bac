"""The 31-channel histogram of oriented gradients of Felzenszwalb et al. (2010)."""

import functools
import math

import numpy as np

from bodyseg.core.jit import lean_kernel

CELL = 5
"""Pixels along a cell's side."""

HOG_CHANNELS = 31
_DIRECTIONS = 18
_AXES = _DIRECTIONS // 2
_CLIP = 0.2
_FAINT = 400.0  # added to each block's energy, so that JPEG noise in a flat area stays faint


def hog(pixels: np.ndarray) -> np.ndarray:
    """Describe each cell of a picture by its gradients.

    Parameters
    ----------
    pixels : (rows × CELL, columns × CELL, 3) uint8.

    Returns
    -------
    (rows, columns, 31) float32: 18 signed directions, 9 unsigned ones, then the strength of
    the gradients under each of the four normalising blocks.
    """
    rows, columns = pixels.shape[0] // CELL, pixels.shape[1] // CELL
    votes = np.zeros((rows + 2, columns + 2, _DIRECTIONS), np.float32)
    _vote(pixels, _direction_table(), votes)
    unsigned = votes[1:-1, 1:-1, :_AXES] + votes[1:-1, 1:-1, _AXES:]
    energy = np.einsum("yxd,yxd->yx", unsigned, unsigned)
    energy = energy.take(np.arange(-1, rows + 1), 0, mode="clip")
    energy = energy.take(np.arange(-1, columns + 1), 1, mode="clip")
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    channels = np.zeros((rows, columns, HOG_CHANNELS), np.float32)
    _normalise(votes, 1 / np.sqrt(blocks + _FAINT), channels)
    return channels


@functools.cache
def _direction_table() -> np.ndarray:
    """The nearest direction to each gradient, at [dy + 255, dx + 255]."""
    steps = np.arange(-255, 256, dtype=np.float32)
    turns = np.arctan2(steps[:, None], steps) / (2 * np.pi)
    return (np.rint(turns * _DIRECTIONS).astype(np.int8) % _DIRECTIONS).astype(np.uint8)


@lean_kernel
def _vote(pixels: np.ndarray, directions: np.ndarray, votes: np.ndarray) -> None:
    """Share each pixel's strongest gradient among its four nearest cells; `votes` has a rim."""
    for y in range(1, pixels.shape[0] - 1):
        down = (y + 0.5) / CELL + 0.5
        row = int(down)
        down -= row
        for x in range(1, pixels.shape[1] - 1):
            strongest = dx = dy = np.int64(0)
            for channel in range(3):
                gx = np.int64(pixels[y, x + 1, channel]) - np.int64(pixels[y, x - 1, channel])
                gy = np.int64(pixels[y + 1, x, channel]) - np.int64(pixels[y - 1, x, channel])
                if gx * gx + gy * gy > strongest:
                    strongest, dx, dy = gx * gx + gy * gy, gx, gy
            direction = directions[dy + 255, dx + 255]
            size = math.sqrt(strongest)
            across = (x + 0.5) / CELL + 0.5
            column = int(across)
            across -= column
            votes[row, column, direction] += size * (1 - down) * (1 - across)
            votes[row, column + 1, direction] += size * (1 - down) * across
            votes[row + 1, column, direction] += size * down * (1 - across)
            votes[row + 1, column + 1, direction] += size * down * across


@lean_kernel
def _normalise(votes: np.ndarray, gains: np.ndarray, channels: np.ndarray) -> None:
    for y in range(channels.shape[0]):
        for x in range(channels.shape[1]):
            for block in range(4):
                gain = gains[y + block // 2, x + block % 2]
                total = 0.0
                for axis in range(_AXES):
                    forward = votes[y + 1, x + 1, axis] * gain
                    backward = votes[y + 1, x + 1, axis + _AXES] * gain
                    both = min(forward + backward, _CLIP)
                    forward, backward = min(forward, _CLIP), min(backward, _CLIP)
                    channels[y, x, axis] += forward / 2
                    channels[y, x, axis + _AXES] += backward / 2
                    channels[y, x, axis + _DIRECTIONS] += both / 2
                    total += forward + backward
                channels[y, x, _DIRECTIONS + _AXES + block] = total / math.sqrt(_DIRECTIONS)
