"""Resampling a photo's bytes. The filters are Pillow's, whose loops take four times as long."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import triangle_taps
from bodyseg.model.labels import Box


def halved(pixels: np.ndarray) -> np.ndarray:
    """The mean of each square of four of (H, W, 4) pixels. An odd last row or column is kept."""
    height, width = (-(-side // 2) for side in pixels.shape[:2])
    out = np.empty((height, width, 4), np.uint8)
    _halve(
        pixels.view(np.uint32).reshape(pixels.shape[:2]), out.view(np.uint32).reshape(height, -1)
    )
    return out


def resized(pixels: np.ndarray, size: tuple[int, int], box: Box | None = None) -> np.ndarray:
    """A box of a picture with three or more channels, as RGB of this width and height."""
    (height, width, channels), out = pixels.shape, np.empty((size[1], size[0], 3), np.uint8)
    x0, y0, x1, y1 = map(float, box or (0, 0, width, height))
    down = triangle_taps(y0, (y1 - y0) / size[1], int(size[1]), height, 1.0)
    across = triangle_taps(x0, (x1 - x0) / size[0], int(size[0]), width, 1.0)
    rows = np.require(pixels, np.uint8, ["C", "W"]).reshape(height, -1)
    _resize(rows, channels, down, across, np.empty(rows.shape[1], np.float32), out)
    return out


@lean_kernel
def _halve(words: np.ndarray, out: np.ndarray) -> None:
    """Two channels at a time are summed in one word, with a byte of room above each."""
    height, width = words.shape
    lanes, half = np.uint32(0x00FF00FF), np.uint32(0x00020002)
    for y in range(len(out)):
        upper, lower = words[2 * y], words[min(2 * y + 1, height - 1)]
        for x in range(out.shape[1]):
            left, right = np.uint64(2 * x), np.uint64(min(2 * x + 1, width - 1))
            a, b, c, d = upper[left], upper[right], lower[left], lower[right]
            even = (a & lanes) + (b & lanes) + (c & lanes) + (d & lanes) + half
            odd = (a >> 8 & lanes) + (b >> 8 & lanes) + (c >> 8 & lanes) + (d >> 8 & lanes) + half
            out[y, x] = even >> 2 & lanes | (odd >> 2 & lanes) << 8


@lean_kernel
def _resize(
    rows: np.ndarray,
    channels: int,
    down: tuple[np.ndarray, np.ndarray],
    across: tuple[np.ndarray, np.ndarray],
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    spans, weights = across
    start, stop = channels * spans[0, 0], channels * (spans[-1, 0] + spans[-1, 1])
    used = line[start:stop]
    for y in range(len(out)):
        for index in range(len(used)):
            used[index] = 0
        for tap in range(down[0][y, 1]):
            weight, row = down[1][y, tap], rows[down[0][y, 0] + tap, start:stop]
            for index in range(len(used)):
                used[index] += weight * np.float32(row[index])
        for x in range(out.shape[1]):
            red = green = blue = np.float32(0.5)
            taps, mixed = weights[x], line[channels * spans[x, 0] :]
            for tap in range(spans[x, 1]):
                at = np.uint64(channels * tap)
                red += taps[tap] * mixed[at]
                green += taps[tap] * mixed[at + np.uint64(1)]
                blue += taps[tap] * mixed[at + np.uint64(2)]
            out[y, x, 0], out[y, x, 1] = np.int32(red), np.int32(green)
            out[y, x, 2] = np.int32(blue)
