"""Quarter turns, so that detectors can see upright a person who lies down or is upside down."""

import dataclasses

import numpy as np

from bodyseg.detectors.evidence import MAPS, Evidence
from bodyseg.model.labels import Box


def turned_points(points: np.ndarray, shape: tuple[int, ...], turn: int) -> np.ndarray:
    """Where (..., 2) points of a picture of this shape are in `np.rot90(picture, turn)`."""
    height, width = shape[:2]
    x, y = np.moveaxis(np.asarray(points, float), -1, 0)
    for _ in range(turn % 4):
        x, y, width, height = y, width - x, height, width
    return np.stack([x, y], axis=-1)


def turned_view(picture: np.ndarray, box: Box, turn: int) -> tuple[np.ndarray, Box]:
    """The picture and the box after `turn` anticlockwise quarter turns."""
    corners = turned_points(np.reshape(box, (2, 2)), picture.shape, turn)
    x0, y0, x1, y1 = np.sort(corners, axis=0).ravel().tolist()
    return np.ascontiguousarray(np.rot90(picture, turn)), (x0, y0, x1, y1)


def turned_back(evidence: Evidence, turned_shape: tuple[int, ...], turn: int) -> Evidence:
    """Evidence about a turned picture, for the picture as it was. The viewpoint stays."""
    if not turn:
        return evidence
    changed = {
        name: np.ascontiguousarray(np.rot90(maps, -turn, axes=(-2, -1)))
        for name in MAPS
        if (maps := getattr(evidence, name)) is not None
    }
    if evidence.poses is not None:
        changed["poses"] = turned_points(evidence.poses, turned_shape, -turn)
    return dataclasses.replace(evidence, **changed)
