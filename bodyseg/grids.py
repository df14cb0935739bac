"""Resampling stacks of maps, and the arithmetic of log-probabilities on them."""

import numpy as np

from bodyseg.core.jit import inner_kernel, kernel

Shape = tuple[int, int]


def resample(maps: np.ndarray, shape: Shape, blur: float = 1.0) -> np.ndarray:
    """Resample the last two axes with a triangle filter, `blur` times as wide as is needed."""
    maps = np.ascontiguousarray(maps, np.float32)
    if not maps.flags.writeable:  # numba would compile the kernel again for these
        maps = maps.copy()
    if maps.shape[-2:] == tuple(shape) and blur == 1.0:
        return maps
    stack = maps.reshape(-1, *maps.shape[-2:])
    return _resample(stack, int(shape[0]), int(shape[1]), blur).reshape(*maps.shape[:-2], *shape)


@kernel
def triangle_taps(
    start: float, step: float, count: int, length: int, blur: float
) -> tuple[np.ndarray, np.ndarray]:
    """For `count` cells, each `step` wide from `start` on, which of `length` pixels they mix.

    Returns each cell's first pixel and its number of pixels, and those pixels' weights.
    """
    reach = max(step, 1.0) * blur
    spans, weights = np.empty((count, 2), np.int64), np.empty((count, int(2 * reach) + 2), "f4")
    for cell in range(count):
        centre = start + (cell + 0.5) * step - 0.5
        first, stop = max(int(centre - reach + 1), 0), min(int(centre + reach) + 1, length)
        spans[cell, 0], spans[cell, 1], total = first, stop - first, 0.0
        for pixel in range(first, stop):
            total += max(reach - abs(pixel - centre), 0.0)
        for pixel in range(first, stop):
            weights[cell, pixel - first] = max(reach - abs(pixel - centre), 0.0) / total
    return spans, weights


@kernel
def _resample(maps: np.ndarray, height: int, width: int, blur: float) -> np.ndarray:
    # Each pass mixes whole rows, which vectorises; transposing turns columns into rows. That is
    # the slow part, and so is done when the rows are fewest.
    _, old_height, old_width = maps.shape
    down = triangle_taps(0.0, old_height / height, height, old_height, blur)
    across = triangle_taps(0.0, old_width / width, width, old_width, blur)
    fewest, shrinks = min(height, old_height), height < old_height
    columns, mixed = np.empty((old_width, fewest), np.float32), np.empty((width, fewest), "f4")
    rows = np.empty((fewest, old_width if shrinks else width), np.float32)
    out = np.empty((len(maps), height, width), np.float32)
    for index in range(len(maps)):
        if shrinks:
            _mix_rows(maps[index], rows, down)
        _transpose(rows if shrinks else maps[index], columns)
        _mix_rows(columns, mixed, across)
        _transpose(mixed, out[index] if shrinks else rows)
        if not shrinks:
            _mix_rows(rows, out[index], down)
    return out


@inner_kernel
def _transpose(source: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = source[x, y]


@inner_kernel
def _mix_rows(source: np.ndarray, out: np.ndarray, taps: tuple[np.ndarray, np.ndarray]) -> None:
    spans, weights = taps
    for y in range(len(out)):
        for x in range(out.shape[1]):
            out[y, x] = 0
        for tap in range(spans[y, 1]):
            weight, row = weights[y, tap], source[spans[y, 0] + tap]
            for x in range(out.shape[1]):
                out[y, x] += weight * row[x]


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.maximum(np.minimum(log_odds, 30), -30)))


def softmax(scores: np.ndarray, axis: int | tuple[int, ...] = 0) -> np.ndarray:
    # The floor keeps denormal numbers, which are slow, out of everything downstream.
    weights = np.exp(np.maximum(scores - scores.max(axis, keepdims=True), -40))
    weights /= weights.sum(axis, keepdims=True)
    return weights


def argmax(maps: np.ndarray) -> np.ndarray:
    """The uint8 index of the highest of a few maps; numpy's is slow across the first axis."""
    best, index = maps[0].copy(), np.zeros(maps.shape[1:], np.uint8)
    for number in range(1, len(maps)):
        np.maximum(index, (maps[number] > best) * np.uint8(number), out=index)
        np.maximum(best, maps[number], out=best)
    return index
