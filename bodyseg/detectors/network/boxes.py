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


def distinct_boxes(boxes: np.ndarray, scores: np.ndarray, same_iou: float) -> list[int]:
    """Indices, best first, of the boxes that repeat no better one that is kept."""
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if not (box_iou(boxes[[index]], boxes[kept]) > same_iou).any():
            kept.append(int(index))
    return kept
