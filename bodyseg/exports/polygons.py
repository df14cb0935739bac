"""Masks as COCO's polygons, with few enough corners to be edited by hand."""

import contourpy
import numpy as np

_MOST_CELLS = 1024  # along a mask's longer side; a larger mask is traced on a coarser grid
_TOLERANCE = 0.45  # in cells. A traced edge passes half a cell from the nearest cells' centres
_CELLS_A_TOLERANCE = 512  # but a mask of more cells than this gets a looser one


def polygons_of(mask: np.ndarray, left: int = 0, top: int = 0) -> list[list[float]]:
    """x, y, x, y, ... round each piece of a mask whose corner lies at (left, top).

    COCO has no holes, so each hole is joined to its piece's edge by a slit of no width.
    """
    step = -(-max(mask.shape) // _MOST_CELLS)
    cells = mask[step // 2 :: step, step // 2 :: step]
    if not cells.any():
        step, cells = 1, mask
    tracer = contourpy.contour_generator(z=np.pad(cells, 1), fill_type="OuterOffset")
    tolerance = _TOLERANCE * max(1, max(cells.shape) / _CELLS_A_TOLERANCE)
    polygons = []
    for points, starts in zip(*tracer.filled(0.5, 2), strict=True):
        assert points is not None and starts is not None
        kept = _simplified(points, starts.astype(int), tolerance)
        rings = [ring[:-1] for ring in np.split(points[kept], np.cumsum(kept)[starts[1:-1] - 1])]
        corners = ((_slit(rings[0], rings[1:]) - 0.5) * step).clip(0, mask.shape[::-1])
        polygons.append((corners + np.array([left, top])).ravel().tolist())
    return polygons


def _simplified(points: np.ndarray, starts: np.ndarray, tolerance: float) -> np.ndarray:
    """Which points of some closed rings Douglas and Peucker keep, with all spans split at once."""
    kept = np.zeros(len(points), bool)
    for quarter in range(5):  # so that no ring collapses
        kept[starts[:-1] + (np.diff(starts) - 1) * quarter // 4] = True
    places = points[:, 0] + 1j * points[:, 1]
    while True:
        corners, span = np.flatnonzero(kept), np.cumsum(kept) - 1
        along = np.diff(places[corners], append=0)[span]
        offset = places - places[corners][span]
        share = (offset * along.conj()).real / np.maximum(np.abs(along) ** 2, 1e-9)
        distance = np.abs(offset - share.clip(0, 1) * along)
        farthest = np.maximum.reduceat(distance, corners)
        splits = np.flatnonzero((distance == farthest[span]) & (distance > tolerance))
        if not len(splits):
            return kept
        kept[splits[np.diff(span[splits], prepend=-1) > 0]] = True


def _slit(outer: np.ndarray, holes: list[np.ndarray]) -> np.ndarray:
    for hole in holes:
        gaps = ((outer[:, None] - hole) ** 2).sum(axis=2)
        at, start = np.unravel_index(gaps.argmin(), gaps.shape)
        outer = np.concatenate([outer[: at + 1], hole[start:], hole[: start + 1], outer[at:]])
    return outer
