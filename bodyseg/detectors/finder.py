"""Everyone in a photo: the finder proposes boxes, and the person network checks each one."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from bodyseg.detectors.network import Network
from bodyseg.detectors.network.boxes import box_iou, distinct
from bodyseg.detectors.network.canvas import window_around

LOWEST_SCORE = 0.66  # chosen on train photos that the networks never saw
SMALLEST_PERSON = 32  # pixels along the box's longer side
MOST_CHECKED = 64
SAME_BOX_IOU = 0.6
# Stands in for the finder's score on a box from elsewhere, which the check must then rate 0.92.
UNPROPOSED_SCORE = LOWEST_SCORE**2 / 0.92
SAME_PERSON_OVERLAP = 0.5  # of the smaller mask


class Sighting(NamedTuple):
    box: np.ndarray
    score: float
    mask: np.ndarray
    """Covers the whole picture."""


def find_boxes(
    picture: np.ndarray, network: Network, candidates: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Box each person once.

    Parameters
    ----------
    picture : (H, W, 3) uint8
        A whole photo, at most about 640 pixels on its longer side.
    network : Network
    candidates : (n, 4), optional
        More boxes to check, best first, such as the part model's.

    Returns
    -------
    boxes : (n, 4) x0, y0, x1, y1, tight on what is visible of each person, best first.
    scores : (n,) from `LOWEST_SCORE` to 1.
    """
    boxes, proposed = network.propose(picture)
    if candidates is not None:
        extra = np.reshape(candidates, (-1, 4)).clip(0, np.tile(picture.shape[1::-1], 2))
        extra = extra[box_iou(extra, boxes).max(1, initial=0) < SAME_BOX_IOU]
        boxes = np.concatenate([boxes, extra])
        proposed = np.concatenate([proposed, np.full(len(extra), UNPROPOSED_SCORE)])
    sides = boxes[:, 2:] - boxes[:, :2]
    usable = (sides.max(1) >= SMALLEST_PERSON) & (sides.min(1) >= 2)
    usable &= proposed >= LOWEST_SCORE**2  # no check could lift the others far enough
    order = [index for index in np.argsort(-proposed, kind="stable") if usable[index]]
    checked = (check(picture, network, boxes[i], proposed[i]) for i in order[:MOST_CHECKED])
    sightings = [sighting for sighting in checked if sighting.score >= LOWEST_SCORE]
    boxes = np.reshape([sighting.box for sighting in sightings], (-1, 4))
    scores = np.array([sighting.score for sighting in sightings])
    kept = distinct(scores, same_person(sightings))
    return boxes[kept], scores[kept]


def check(picture: np.ndarray, network: Network, box: np.ndarray, proposed: float) -> Sighting:
    """Segment the person in a box, tighten the box on them, and score the result.

    The score is the geometric mean of the finder's and the person network's.
    """
    window, corner = window_around(picture, box)
    evidence, fits = network.examine(window, box - np.tile(corner, 2))
    assert evidence.figure is not None
    (x, y), (height, width) = corner, window.shape[:2]
    figure = Image.fromarray(evidence.figure).resize((width, height), Image.Resampling.BILINEAR)
    inside = np.asarray(figure) > 0
    mask = np.zeros(picture.shape[:2], bool)
    if not inside.any():
        return Sighting(box, 0.0, mask)
    mask[y : y + height, x : x + width] = inside
    columns, rows = np.flatnonzero(inside.any(0)) + x, np.flatnonzero(inside.any(1)) + y
    tight = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1], float)
    return Sighting(tight, float(np.sqrt(proposed * fits)), mask)


def same_person(sightings: list[Sighting]) -> np.ndarray:
    """(n, n): which pairs of masks are mostly the same pixels."""
    packed = [np.packbits(sighting.mask) for sighting in sightings]
    shared = [[np.bitwise_count(one & other).sum() for other in packed] for one in packed]
    overlaps = np.reshape(shared, (len(packed), len(packed)))
    areas = overlaps.diagonal()
    return overlaps > SAME_PERSON_OVERLAP * np.minimum(areas[:, None], areas)
