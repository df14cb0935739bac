"""Resampling stacks of maps, and the arithmetic of log-probabilities on them."""

import numpy as np

from bodyseg.core.jit import inner_kernel, kernel

Shape = tuple[int, int]


def resample(maps: np.ndarray, shape: Shape, blur: float = 1.0) -> np.ndarray:
    """Resample the last two axes with a triangle filter, `blur` times as wide as is needed."""
    maps = np.require(maps, np.float32, ["C", "W"])
    if maps.shape[-2:] == tuple(shape) and blur == 1.0:
        return maps
    stack = maps.reshape(-1, *maps.shape[-2:])
    return _resample(stack, int(shape[0]), int(shape[1]), blur).reshape(*maps.shape[:-2], *shape)


@kernel
def _resample(maps: np.ndarray, height: int, width: int, blur: float) -> np.ndarray:
    # Each pass mixes whole rows, which vectorises; transposing turns columns into rows.
    _, old_height, old_width = maps.shape
    columns = np.empty((old_width, old_height), np.float32)
    mixed = np.empty((width, old_height), np.float32)
    rows = np.empty((old_height, width), np.float32)
    out = np.empty((len(maps), height, width), np.float32)
    for index in range(len(maps)):
        _transpose(maps[index], columns)
        _mix_rows(columns, mixed, blur)
        _transpose(mixed, rows)
        _mix_rows(rows, out[index], blur)
    return out


@inner_kernel
def _transpose(source: np.ndarray, out: np.ndarray) -> None:
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = source[x, y]


@inner_kernel
def _mix_rows(source: np.ndarray, out: np.ndarray, blur: float) -> None:
    step = len(source) / len(out)
    reach = max(step, 1.0) * blur
    for y in range(len(out)):
        centre = (y + 0.5) * step - 0.5
        first, stop = max(int(centre - reach + 1), 0), min(int(centre + reach) + 1, len(source))
        total = 0.0
        for row in range(first, stop):
            total += max(reach - abs(row - centre), 0.0)
        for x in range(out.shape[1]):
            out[y, x] = 0
        for row in range(first, stop):
            weight = np.float32(max(reach - abs(row - centre), 0.0) / total)
            for x in range(out.shape[1]):
                out[y, x] += weight * source[row, x]


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))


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
