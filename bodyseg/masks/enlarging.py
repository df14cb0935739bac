"""Carrying maps from a window's picture to the photo's pixels, without blocks."""

import math

import numpy as np

from bodyseg.core.jit import kernel, lean_kernel
from bodyseg.grids import resample, triangle_taps
from bodyseg.images import Window
from bodyseg.masks.regions import Region

# However a pixel's neighbours vote, its centre keeps its label by this much: thin limbs survive.
_OWN_LABEL_MARGIN = 0.1
_SAME = np.arange(256, dtype=np.uint8)


def enlarge_mask(mask: np.ndarray, window: Window, size: tuple[int, int], step: int = 1) -> Region:
    """The window's mask with a smooth edge, on a grid of `size` cells of `step` photo pixels.

    The edge is where the blurred mask, interpolated bilinearly, crosses one half. Crossings are
    solved for row by row, so the work does not grow with the window's area.
    """
    left, top, right, bottom = (math.ceil(side / step - 0.5) for side in window[:4])
    right, bottom = min(right, size[0]), min(bottom, size[1])
    rows = (np.arange(top, bottom) + 0.5) * step
    heights = (rows - window.y0) * window.zoom[1] - 0.5
    row, column = _crossings(np.require(mask, bool, ["C", "W"]), heights).T
    x = np.ceil((column / window.zoom[0] + window.x0) / step - 0.5).clip(left, right)
    return Region.from_ends(size, row + top, x.astype(np.int64))


@kernel
def _crossings(mask: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """(n, 2): the index of a height, and an x at which the edge crosses it; infinite at a side."""
    height, width = mask.shape
    field, line = np.empty((height, width), np.float32), np.empty(width + 2, np.float32)
    for y in range(height):
        upper, own, lower = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = np.float32(upper[x]) + np.float32(2 * own[x]) + np.float32(lower[x])
        line[0], line[width + 1] = line[1], line[width]
        for x in range(width):
            lean = (line[x] + 2 * line[x + 1] + line[x + 2]) / 16 - 0.5
            field[y, x] = max(lean, _OWN_LABEL_MARGIN) if own[x] else min(lean, -_OWN_LABEL_MARGIN)
    found, count = np.empty((len(heights) * (width + 1), 2)), 0
    for row in range(len(heights)):
        at = min(max(heights[row], 0.0), height - 1)
        above, below, share = field[int(at)], field[min(int(at) + 1, height - 1)], at % 1
        before = 0.0
        for x in range(width + 1):
            after = above[x] + share * (below[x] - above[x]) if x < width else 0.0
            if (before > 0) != (after > 0):
                inner = x - 0.5 + before / (before - after)
                found[count, 0] = row
                found[count, 1] = -np.inf if x == 0 else np.inf if x == width else inner
                count += 1
            before = after
    return found[:count]


def grown(mask: np.ndarray, pixels: int) -> np.ndarray:
    """The mask with every pixel that is at most this many rows and columns away."""
    return resample(mask, mask.shape, pixels + 1.0) > 0


def enlarge_values(values: np.ndarray, window: Window) -> np.ndarray:
    """A map of the window, resampled as float32 to the window's size in the photo."""
    return resample(values, (window.y1 - window.y0, window.x1 - window.x0))


def enlarge_levels(values: np.ndarray, window: Window) -> np.ndarray:
    """`enlarge_values` for values from 0 to 255, rounded to uint8 without a large map of floats."""
    height, width = window.y1 - window.y0, window.x1 - window.x0
    wide, levels = resample(values, (len(values), width)), np.empty((height, width), np.uint8)
    spans, weights = triangle_taps(0.0, len(values) / height, height, len(values), 1.0)
    _mix_to_levels(wide, spans, weights, np.empty(width, np.float32), levels)
    return levels


@lean_kernel
def _mix_to_levels(
    rows: np.ndarray, spans: np.ndarray, weights: np.ndarray, line: np.ndarray, levels: np.ndarray
) -> None:
    for y in range(len(levels)):
        for x in range(len(line)):
            line[x] = 0.5
        for tap in range(spans[y, 1]):
            weight, row = weights[y, tap], rows[spans[y, 0] + tap]
            for x in range(len(line)):
                line[x] += weight * row[x]
        for x in range(len(line)):
            levels[y, x] = np.int32(line[x])


def paint_labels(
    canvas: np.ndarray,
    region: Region,
    labels: np.ndarray,
    window: Window,
    table: np.ndarray = _SAME,
) -> None:
    """Fill the region of a photo-sized uint8 canvas with `table[labels]`, enlarged."""
    x0, y0, x1, y1 = region.bounds
    corner = np.array([x0, y0])
    columns = spline_taps(np.arange(x0, x1) - window.x0, window.zoom[0], window.width)
    rows = spline_taps(np.arange(y0, y1) - window.y0, window.zoom[1], window.height)
    padded = np.pad(labels.astype(np.uint8), 1, mode="edge")
    runs = np.stack(region.runs(), axis=1)
    _vote(canvas, runs, corner, (padded, unanimous(labels), table), rows, columns, np.zeros(256))


def unanimous(labels: np.ndarray) -> np.ndarray:
    """Whether each pixel's eight neighbours all have its label."""
    across = np.ones(labels.shape, bool)
    same = labels[:, 1:] == labels[:, :-1]
    across[:, 1:] = same
    across[:, :-1] &= same
    agreed, same = across.copy(), labels[1:] == labels[:-1]
    agreed[1:] &= same & across[:-1]
    agreed[:-1] &= same & across[1:]
    return agreed


def spline_taps(pixels: np.ndarray, zoom: float, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest cell, and quadratic B-spline weights for the three cells around it."""
    place = np.clip((pixels + 0.5) * zoom - 0.5, 0, length - 1)
    nearest = np.rint(place).astype(np.int64)
    offset = place - nearest
    weights = [(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2]
    return nearest, np.stack(weights, axis=1)


@lean_kernel
def _vote(
    canvas: np.ndarray,
    runs: np.ndarray,
    corner: np.ndarray,
    cells: tuple[np.ndarray, ...],
    rows: tuple[np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray],
    votes: np.ndarray,
) -> None:
    padded, agreed, table = cells
    for run in range(len(runs)):
        y = runs[run, 0]
        for x in range(runs[run, 1], runs[run, 2]):
            row, column = y - corner[1], x - corner[0]
            top, left = rows[0][row], columns[0][column]
            winner = padded[top + 1, left + 1]
            if not agreed[top, left]:
                for tap in range(9):
                    votes[padded[top + tap // 3, left + tap % 3]] = 0.0
                for tap in range(9):
                    label = padded[top + tap // 3, left + tap % 3]
                    votes[label] += rows[1][row, tap // 3] * columns[1][column, tap % 3]
                    if votes[label] > votes[winner]:
                        winner = label
            canvas[y, x] = table[winner]
