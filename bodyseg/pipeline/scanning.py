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


class Anyone(NamedTuple):
    """A finder's log-odds that each cell of a window shows a person."""

    odds: np.ndarray
    window: Window


class Scan(NamedTuple):
    """In the photo's pixels. A finder of format 1 gives None for `Anyone`."""

    boxes: np.ndarray
    scores: np.ndarray
    seen_in: list[Anyone | None]  # for each box, the look that proposed it
    overview: Anyone | None = None  # the look at the whole photo
    still_hidden: float = 0  # the longest side of the boxes that closer looks may add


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
    found = [_look(photo, finder, _window((0, 0, *photo.size), zoom))]
    overview = found[0].overview
    if not overview:  # a finder of format 1, which sees close-ups only from farther off
        found += [_look(photo, finder, _window((0, 0, *photo.size), zoom / n)) for n in (1.5, 2.3)]

    def so_far(still_hidden: float) -> Scan:
        boxes = np.concatenate([each.boxes for each in found])
        scores = np.concatenate([each.scores for each in found])
        seen_in = [anyone for each in found for anyone in each.seen_in]
        kept = distinct_boxes(boxes, scores, SAME_PROPOSAL_IOU)
        return Scan(boxes[kept], scores[kept], [seen_in[n] for n in kept], overview, still_hidden)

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


def _look(photo: Photo, finder: Finder, view: Window, longest: float = math.inf) -> Scan:
    """One pass, less the boxes that are too long or that the view cuts."""
    boxes, scores, odds = finder.propose(photo.picture(view))
    at_edge = np.abs(boxes - (0, 0, view.width, view.height)) < FINDER_STRIDE / 2
    is_cut = (at_edge & np.not_equal(view[:4], (0, 0, *photo.size))).any(axis=1)
    wanted = ~is_cut & ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= longest)
    if finder.session.size == "large":
        boxes = _at_full_height(boxes)
    anyone, cells = None, odds.shape[::-1]
    if odds.size:  # the last cells may reach past the view
        x1, y1 = view.to_photo(FINDER_STRIDE * np.array(cells)).round().astype(int).tolist()
        anyone = Anyone(odds, Window(view.x0, view.y0, x1, y1, *cells))
    return Scan(_in_photo(boxes[wanted], view), scores[wanted], [anyone] * wanted.sum(), anyone)


def _at_full_height(boxes: np.ndarray) -> np.ndarray:
    """The large finder stops short of a tall person's head and feet, which costs a second look."""
    heights = boxes[:, 3] - boxes[:, 1]
    return boxes + np.outer(heights * np.interp(heights, *SHORTFALL), (0, -0.5, 0, 0.5))


def _scan_tiles(photo: Photo, finder: Finder, zoom: float, longest: float) -> list[Scan]:
    """People up to `longest` pixels at this zoom. Tiles overlap so that each lies whole in one."""
    tiles = _tiles(photo.size, TILE / zoom, longest / zoom)
    return [_look(photo, finder, _window(tile, zoom), longest) for tile in tiles]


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
