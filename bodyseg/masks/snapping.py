"""Carrying labels to a finer picture, with their borders where that picture shows them."""

from collections.abc import Iterable, Iterator

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.images import Window
from bodyseg.masks.enlarging import spline_taps, unanimous

COLOUR_SPREAD = 24.0  # in levels of 255; far above a camera's noise, so that it moves no border


def snap_labels(
    labels: np.ndarray, coarse: np.ndarray, place: Window, bands: Iterable[tuple[slice, np.ndarray]]
) -> Iterator[np.ndarray]:
    """A uint8 label for each pixel of a fine picture, voted by the nine nearest coarse labels.

    A label's vote is the greater, the nearer its cell and the more alike the two colours.
    `place` says where the coarse picture lies in the fine one, which comes and goes in bands.
    """
    agreed, votes = unanimous(labels), np.zeros(256)
    for rows, fine in bands:
        snapped = np.empty(fine.shape[:2], np.uint8)
        down = _taps(np.r_[rows] - place.y0, place.zoom[1], place.height)
        across = _taps(np.arange(fine.shape[1]) - place.x0, place.zoom[0], place.width)
        _vote(labels, agreed, coarse, fine, down, across, votes, snapped)
        yield snapped


def _taps(pixels: np.ndarray, zoom: float, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Flatter than a spline, so that a cell beyond the nearest can win by its colour."""
    nearest, weights = spline_taps(pixels, zoom, length)
    return nearest, np.sqrt(weights)


@lean_kernel
def _vote(
    labels: np.ndarray,
    agreed: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    rows: tuple[np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray],
    votes: np.ndarray,
    snapped: np.ndarray,
) -> None:
    height, width = labels.shape
    for y in range(snapped.shape[0]):
        row = rows[0][y]
        own, settled, out = labels[row], agreed[row], snapped[y]
        for x in range(len(out)):
            column = np.uint64(columns[0][x])
            out[x] = winner = own[column]
            if settled[column]:
                continue
            for counting in range(2):
                for tap in range(9):
                    v = min(max(row + tap // 3 - 1, 0), height - 1)
                    u = min(max(columns[0][x] + tap % 3 - 1, 0), width - 1)
                    label = labels[v, u]
                    if counting:
                        distance = 0.0
                        for channel in range(3):
                            distance += (float(fine[y, x, channel]) - coarse[v, u, channel]) ** 2
                        nearness = rows[1][y, tap // 3] * columns[1][x, tap % 3]
                        votes[label] += nearness / (1 + distance / COLOUR_SPREAD**2) ** 2
                        winner = label if votes[label] > votes[winner] else winner
                    else:
                        votes[label] = 0
            out[x] = winner
