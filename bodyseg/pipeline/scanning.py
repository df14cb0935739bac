"""Scanning a photo with the finders: once as a whole, and then ever closer for smaller people."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bodyseg.detectors.network import Finder, load_finder
from bodyseg.detectors.network.boxes import distinct_boxes
from bodyseg.detectors.network.canvas import FINDER_STRIDE
from bodyseg.images import Photo, Window
from bodyseg.masks.regions import Rectangle
from bodyseg.settings import Settings

# Pixels in the view of the whole photo, by the finder's size.
WHOLE_AREA = {"large": 384 * 288, "small": 320 * 240}
LONGEST_WHOLE = 512
CLEAR_SIZE = 36  # pixels along a person whom a finder sees well
WORTH_A_CLOSER_LOOK, LARGEST_STEP = 1.3, 3.3  # ratios between the zooms of two scans
TILE = 640
SAME_PROPOSAL_IOU = 0.6
# The large finder's heights in pixels, and the share that they lack on held-out train people.
SHORTFALL = (285, 320), (0.0, 0.18)


class Scan(NamedTuple):
    """In the photo's pixels."""

    boxes: np.ndarray
    scores: np.ndarray
    anyone: np.ndarray  # log-odds that each cell shows a person
    cell: np.ndarray  # its width and height
    still_hidden: float  # the longest side of the boxes that closer looks may add


def smallest_person(photo: Photo, settings: Settings) -> float:
    """The longer side of the smallest people who are looked for. Smaller ones may be found too."""
    return settings.smallest_person or float(
        np.clip(math.sqrt(math.prod(photo.size)) / 25, 56, 160)
    )


def scan(photo: Photo, settings: Settings) -> Scan:
    """Boxes that may hold a person, best first."""
    *_, last = scans(photo, settings)
    return last


def scans(photo: Photo, settings: Settings) -> Iterator[Scan]:
    """`scan` after each look, so that whoever wants only the largest person can stop early."""
    finder = load_finder(settings.priors, settings.network_size, settings.threads)
    zoom = math.sqrt(WHOLE_AREA[finder.session.size] / math.prod(photo.size))
    zoom = min(zoom, LONGEST_WHOLE / max(photo.size))
    whole = _window((0, 0, *photo.size), zoom)
    boxes, scores, anyone = finder.propose(photo.picture(whole))
    if finder.session.size == "large":
        boxes = _at_full_height(boxes)
    found = [(_in_photo(boxes, whole), scores)]
    if not anyone.size:  # a finder of format 1, which sees close-ups only from farther off
        for shrink in (1.5, 2.3):
            far = _window((0, 0, *photo.size), zoom / shrink)
            boxes, scores, _ = finder.propose(photo.picture(far))
            found.append((_in_photo(boxes, far), scores))

    def so_far(still_hidden: float) -> Scan:
        boxes, scores = (np.concatenate(column) for column in zip(*found, strict=True))
        kept = distinct_boxes(boxes, scores, SAME_PROPOSAL_IOU)
        return Scan(boxes[kept], scores[kept], anyone, FINDER_STRIDE / whole.zoom, still_hidden)

    closer = CLEAR_SIZE / smallest_person(photo, settings) / zoom
    if closer > WORTH_A_CLOSER_LOOK:
        yield so_far(2 * CLEAR_SIZE / zoom)
        # The small finder's time grows no faster than the area, and DINOv2's does.
        finder = load_finder(settings.priors, "small", settings.threads)
        count = math.ceil(math.log(closer, LARGEST_STEP))
        step = closer ** (1 / count)
        for number in range(1, count + 1):
            found += _scan_tiles(photo, finder, zoom * step**number, 2 * CLEAR_SIZE * step)
    yield so_far(0)


def _at_full_height(boxes: np.ndarray) -> np.ndarray:
    """The large finder stops short of a tall person's head and feet, which costs a second look."""
    heights = boxes[:, 3] - boxes[:, 1]
    return boxes + np.outer(heights * np.interp(heights, *SHORTFALL), (0, -0.5, 0, 0.5))


def _scan_tiles(
    photo: Photo, finder: Finder, zoom: float, longest: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """People up to `longest` pixels at this zoom. Tiles overlap so that each lies whole in one."""
    for x0, y0, x1, y1 in _tiles(photo.size, TILE / zoom, longest / zoom):
        tile = _window((x0, y0, x1, y1), zoom)
        boxes, scores, _ = finder.propose(photo.picture(tile))
        at_edge = np.abs(boxes - (0, 0, tile.width, tile.height)) < FINDER_STRIDE / 2
        is_cut = (at_edge & np.not_equal(tile[:4], (0, 0, *photo.size))).any(axis=1)
        wanted = ~is_cut & ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= longest)
        yield _in_photo(boxes[wanted], tile), scores[wanted]


def _tiles(size: tuple[int, int], side: float, overlap: float) -> list[Rectangle]:
    """Rectangles with at most the area of a square of this side, and the least area in all."""
    choices = []
    for stretch in (1, 1.4, 2, 1 / 1.4):
        across = _spans(size[0], side * stretch, overlap)
        down = _spans(size[1], side**2 / max(across[0][1], side / 2), overlap)
        choices.append([(x0, y0, x1, y1) for x0, x1 in across for y0, y1 in down])
    return min(choices, key=lambda tiles: len(tiles) * tiles[0][2] * tiles[0][3])


def _spans(length: int, most: float, overlap: float) -> list[tuple[int, int]]:
    count = max(math.ceil((length - overlap) / (most - overlap)), 1)
    starts = np.linspace(0, length - overlap, count + 1)
    return [(round(a), round(b + overlap)) for a, b in itertools.pairwise(starts)]


def _window(sides: tuple[int, ...], zoom: float) -> Window:
    x0, y0, x1, y1 = sides
    return Window(x0, y0, x1, y1, *(max(round(side * zoom), 1) for side in (x1 - x0, y1 - y0)))


def _in_photo(boxes: np.ndarray, window: Window) -> np.ndarray:
    corners = window.to_photo(boxes.reshape(-1, 2, 2))
    return corners.clip(window[:2], window[2:4]).reshape(-1, 4)
