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
from bodyseg.settings import Settings

# Pixels in the view of the whole photo, by the finder's size.
WHOLE_AREA = {"large": 384 * 288, "small": 320 * 240}
LONGEST_WHOLE = 512
CLEAR_SIZE = 36  # pixels along a person whom a finder sees well
WORTH_A_CLOSER_LOOK, LARGEST_STEP = 1.3, 2.6  # ratios between the zooms of two scans
TILE = 768
SAME_PROPOSAL_IOU = 0.6


class Scan(NamedTuple):
    """In the photo's pixels."""

    boxes: np.ndarray
    scores: np.ndarray
    anyone: np.ndarray  # log-odds that each cell shows a person
    cell: np.ndarray  # its width and height


def smallest_person(photo: Photo, settings: Settings) -> float:
    """The longer side of the smallest people who are looked for. Smaller ones may be found too."""
    return settings.smallest_person or float(
        np.clip(math.sqrt(math.prod(photo.size)) / 25, 56, 160)
    )


def scan(photo: Photo, settings: Settings) -> Scan:
    """Boxes that may hold a person, best first."""
    finder = load_finder(settings.priors, settings.network_size, settings.threads)
    zoom = math.sqrt(WHOLE_AREA[finder.session.size] / math.prod(photo.size))
    zoom = min(zoom, LONGEST_WHOLE / max(photo.size))
    whole = _window((0, 0, *photo.size), zoom)
    first = finder.propose(photo.picture(whole))
    found = [(_in_photo(first.boxes, whole), first.scores)]
    if not first.anyone.size:  # a finder of format 1, which sees close-ups only from farther off
        for shrink in (1.5, 2.3):
            far = _window((0, 0, *photo.size), zoom / shrink)
            boxes, scores, _ = finder.propose(photo.picture(far))
            found.append((_in_photo(boxes, far), scores))
    closer = CLEAR_SIZE / smallest_person(photo, settings) / zoom
    if closer > WORTH_A_CLOSER_LOOK:
        # The small finder's time grows no faster than the area, and DINOv2's does.
        finder = load_finder(settings.priors, "small", settings.threads)
        scans = math.ceil(math.log(closer, LARGEST_STEP))
        step = closer ** (1 / scans)
        for number in range(1, scans + 1):
            found += _scan_tiles(photo, finder, zoom * step**number, 2 * CLEAR_SIZE * step)
    boxes, scores = (np.concatenate(column) for column in zip(*found, strict=True))
    kept = distinct_boxes(boxes, scores, SAME_PROPOSAL_IOU)
    return Scan(boxes[kept], scores[kept], first.anyone, FINDER_STRIDE / whole.zoom)


def _scan_tiles(
    photo: Photo, finder: Finder, zoom: float, longest: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """People up to `longest` pixels at this zoom. Tiles overlap so that each lies whole in one."""
    spans = (_spans(side, TILE / zoom, longest / zoom) for side in photo.size)
    for (x0, x1), (y0, y1) in itertools.product(*spans):
        tile = _window((x0, y0, x1, y1), zoom)
        boxes, scores, _ = finder.propose(photo.picture(tile))
        at_edge = np.abs(boxes - (0, 0, tile.width, tile.height)) < FINDER_STRIDE / 2
        is_cut = (at_edge & np.not_equal(tile[:4], (0, 0, *photo.size))).any(axis=1)
        wanted = ~is_cut & ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= longest)
        yield _in_photo(boxes[wanted], tile), scores[wanted]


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
