"""The likelihood's pixel terms, kept up to date as labels change."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.likelihood.colours import PALETTE_SIZE
from bodyseg.likelihood.terms import TERMS, Term
from bodyseg.model.labels import LIMB_OF_PART, Clothing
from bodyseg.model.renderer import (
    CLOTHING_OF_CODE,
    CODES,
    IS_HIDDEN,
    IS_OCCLUDER,
    OVER_BODY,
    PART_OF_CODE,
    Rect,
)
from bodyseg.model.scene import MAX_BANDS

CONCENTRATION = 10.0  # of the Dirichlet prior on each region's histogram
UNSEEN = PALETTE_SIZE  # the colour of a pixel that somebody else covers


class Plane(IntEnum):
    """Where things start in `Grid.planes`. Plane 0 is zero, for background."""

    CLOTHING = 1
    OCCLUDER = 8
    LIMBS = 9
    RIGHT_EDGE = 15  # how much the edge to the next pixel speaks for a boundary
    LOWER_EDGE = 16
    HIDDEN = 17  # for the occluder's pixels that lie over the body
    END = 18


# Face, arms and legs share a histogram: one person has one skin.
REGION_OF_CLOTHING = np.array([0, 0, 1, 2, 1, 3, 1, 4])
BODY_REGIONS = 5
REGIONS = BODY_REGIONS + MAX_BANDS + 2
REGION_OF_CODE = np.where(
    CLOTHING_OF_CODE,
    REGION_OF_CLOTHING[CLOTHING_OF_CODE],
    BODY_REGIONS + (np.arange(CODES) - OVER_BODY * IS_HIDDEN) // 8,
).astype(np.uint8)
CLASS_PLANE = np.where(IS_OCCLUDER, Plane.OCCLUDER, CLOTHING_OF_CODE).astype(np.uint8)
LIMB_PLANE = np.where(PART_OF_CODE, LIMB_OF_PART[PART_OF_CODE] + Plane.LIMBS - 1, 0).astype("u1")
LIMB_PLANE[IS_HIDDEN] = Plane.HIDDEN


class Grid(NamedTuple):
    """What one resolution of the picture says about each pixel, already weighted."""

    colours: np.ndarray  # (h, w) palette indices
    planes: np.ndarray  # (18, h, w); see Plane
    boundary: np.ndarray  # (8, 8) weight of an edge between two Clothing classes
    logs: np.ndarray  # (2, pixels + 1): the next pixel's log-count, in a bin and in a region


class Canvas(NamedTuple):
    """A chain's labels, with what it takes to score a change and to take it back."""

    codes: np.ndarray
    draft: np.ndarray  # where a proposal is painted
    counts: np.ndarray  # (regions, colours + 1); the last column is the region's total
    undo: np.ndarray  # (pixels, 3): row, column and old code of each changed pixel


def count_logs(pixels: int, weight: float) -> np.ndarray:
    """Adding a pixel to a collapsed Dirichlet score adds logs[0, in bin] − logs[1, in region]."""
    pseudo_counts = np.array([[CONCENTRATION / PALETTE_SIZE], [CONCENTRATION]])
    return weight * np.log(np.arange(pixels + 1) + pseudo_counts)


def boundary_weights(outline: float, seams: float) -> np.ndarray:
    weights = np.full((len(Clothing), len(Clothing)), seams, np.float32)
    weights[0] = weights[:, 0] = outline
    np.fill_diagonal(weights, 0)
    return weights


def blank_canvas(grid: Grid) -> tuple[Canvas, np.ndarray]:
    """A canvas that is all one background band, and its terms."""
    counts = np.zeros((REGIONS, PALETTE_SIZE + 1), np.uint32)
    seen = grid.colours[grid.colours != UNSEEN]
    in_bins = np.bincount(seen, minlength=PALETTE_SIZE)
    counts[REGION_OF_CODE[0]] = *in_bins, seen.size
    terms = np.zeros(TERMS)
    running = np.concatenate([[0], np.cumsum(grid.logs[0, : in_bins.max()])])
    terms[Term.COLOUR] = running[in_bins].sum() - grid.logs[1, : seen.size].sum()
    codes, draft = np.zeros((2, *grid.colours.shape), np.uint8)
    return Canvas(codes, draft, counts, np.empty((codes.size, 3), np.uint16)), terms


@inner_kernel
def apply_draft(grid: Grid, canvas: Canvas, rect: Rect, change: np.ndarray) -> int:
    """Take over the draft's labels inside `rect`, and write the change of each pixel term.

    Returns the number of pixels that changed.
    """
    codes, draft, planes = canvas.codes, canvas.draft, grid.planes
    colour = pixels = edges = 0.0
    changed = 0
    for y in range(max(rect[1], 0), rect[3]):
        for x in range(max(rect[0], 0), rect[2]):
            old, new = codes[y, x], draft[y, x]
            if old == new:
                continue
            canvas.undo[changed, 0], canvas.undo[changed, 1], canvas.undo[changed, 2] = y, x, old
            changed += 1
            codes[y, x] = new
            colour += _recount(grid.logs, canvas.counts, grid.colours[y, x], old, new)
            pixels += np.float64(planes[CLASS_PLANE[new], y, x]) - planes[CLASS_PLANE[old], y, x]
            pixels += np.float64(planes[LIMB_PLANE[new], y, x]) - planes[LIMB_PLANE[old], y, x]
            if (old ^ new) & 7:
                edges += _edge_change(grid, codes, y, x, old)
    change[Term.COLOUR.value], change[Term.PIXELS.value] = colour, pixels
    change[Term.EDGES.value] = edges
    return changed


@inner_kernel
def undo_draft(grid: Grid, canvas: Canvas, changed: int) -> None:
    for index in range(changed):
        y, x, old = canvas.undo[index, 0], canvas.undo[index, 1], canvas.undo[index, 2]
        _recount(grid.logs, canvas.counts, grid.colours[y, x], canvas.codes[y, x], old)
        canvas.codes[y, x] = old


@inner_kernel
def _recount(logs: np.ndarray, counts: np.ndarray, colour: int, old: int, new: int) -> float:
    """Move one pixel between regions; return the change in colour homogeneity."""
    source, target = REGION_OF_CODE[old], REGION_OF_CODE[new]
    if source == target or colour == UNSEEN:
        return 0.0
    counts[source, colour] -= 1
    counts[source, PALETTE_SIZE] -= 1
    change = logs[0, counts[target, colour]] - logs[1, counts[target, PALETTE_SIZE]]
    change -= logs[0, counts[source, colour]] - logs[1, counts[source, PALETTE_SIZE]]
    counts[target, colour] += 1
    counts[target, PALETTE_SIZE] += 1
    return change


@inner_kernel
def _edge_change(grid: Grid, codes: np.ndarray, y: int, x: int, old: int) -> float:
    height, width = codes.shape
    was, now, change = old & 7, codes[y, x] & 7, 0.0
    for way in range(4):
        vertical, step = way & 1, (way & 2) - 1
        other_y, other_x = y + step * vertical, x + step * (1 - vertical)
        if 0 <= other_y < height and 0 <= other_x < width:
            other = codes[other_y, other_x] & 7
            edge = grid.planes[Plane.RIGHT_EDGE.value + vertical, min(y, other_y), min(x, other_x)]
            change += np.float64(edge) * (grid.boundary[now, other] - grid.boundary[was, other])
    return change
