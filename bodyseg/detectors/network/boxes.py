"""Overlaps of boxes, and the removal of duplicates."""

import numpy as np


def intersections(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n, m) areas shared by (n, 4) and (m, 4) boxes."""
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, 2:], others[:, 2:])
    return (high - low).clip(0).prod(2)


def box_iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(n, m) intersections over unions."""
    shared = intersections(boxes, others)
    areas, other_areas = ((some[:, 2:] - some[:, :2]).prod(1) for some in (boxes, others))
    return shared / np.maximum(areas[:, None] + other_areas - shared, 1e-9)


def distinct(scores: np.ndarray, duplicates: np.ndarray) -> list[int]:
    """Indices, best first, that are no duplicate of a better one kept. `duplicates` is (n, n)."""
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if not duplicates[index, kept].any():
            kept.append(int(index))
    return kept
