"""Finding the people in a whole photo with the networks, by following and judging each box."""

import math
from collections.abc import Iterator

import numpy as np

from bodyseg.detectors.network.boxes import box_iou
from bodyseg.hints import Hints
from bodyseg.images import Photo, Window, carried
from bodyseg.model.labels import Box
from bodyseg.pipeline.glancing import Glance, box_around, follow
from bodyseg.pipeline.judging import Found, admit, judged, unexplained
from bodyseg.pipeline.plain_finding import find_without_network, is_pedestrian_crop
from bodyseg.pipeline.scanning import Anyone, scan, scans, smallest_person
from bodyseg.settings import Settings

# All were set on held-out train scenes.
LOWEST_SCORE = 0.6
WEAKEST_CHECKED = 0.3
WEAK, LEAST_UNEXPLAINED = 0.5, 0.15  # a weak box is checked only if this much of it shows somebody
UNPROPOSED, WHOLE_CROP = 0.5, 0.65  # stand in for the finder's score on a box from elsewhere
SMALLEST_CHECKED = 0.6  # of the smallest size that is looked for
ALREADY_SEEN_IOU = 0.7
LEAST_LEFT_OVER = 16  # cells of the finder's map


def find_people(photo: Photo, settings: Settings, seed: int, only_one: bool = False) -> list[Found]:
    """Everyone, the most prominent first. With `only_one`, those behind may be left out."""
    if settings.network:
        found = _find(photo, settings, only_one)
    else:
        found = [
            Found(Glance(photo, box, settings), score, score * math.sqrt(_area(box)))
            for box, score in find_without_network(photo, settings, seed)
        ]
    return sorted(found, key=lambda person: -person.prominence)


def find_hinted(photo: Photo, settings: Settings, seed: int, hints: Hints) -> Glance | None:
    """The person whom the hints mean; if none lies on a person, the most prominent."""
    points = hints.on_person
    if not len(points):
        found = find_people(photo, settings, seed, only_one=True)
        boxes = np.reshape([person.glance.box for person in found[:1]], (-1, 4))
    else:
        if settings.network:
            boxes, scores = scan(photo, settings)[:2]
        else:
            plain = find_without_network(photo, settings, seed)
            boxes, scores = (
                np.reshape([b for b, _ in plain], (-1, 4)),
                np.array([s for _, s in plain]),
            )
        boxes = _meant(boxes, scores, points, photo)
    if not len(boxes):
        return None
    box = box_around(boxes[0], hints.marked_on_person)
    return (
        follow(photo, box, settings, hints)
        if settings.network
        else Glance(photo, box, settings, hints)
    )


def _meant(boxes: np.ndarray, scores: np.ndarray, points: np.ndarray, photo: Photo) -> np.ndarray:
    """(1, 4) the box that suits the points best or, if they are in none, one round them."""
    centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    some = points[:: -(-len(points) // 100), None]
    off_centre = np.square(np.abs((some - centres) / halves).max(axis=2)).mean(axis=0)
    # The points' density if they were spread over the box, thinning out toward its sides.
    fits = np.log(scores**3 / np.sqrt(halves.prod(axis=1))) - 2 * off_centre
    if (near := off_centre < 1.3).any():
        return boxes[near][[fits[near].argmax()]]
    reach = min(photo.size) / 6
    corners = np.array([points.min(axis=0) - reach, points.max(axis=0) + reach])
    return corners.clip(0, photo.size).reshape(1, 4)


def _find(photo: Photo, settings: Settings, only_one: bool) -> list[Found]:
    people: list[Found] = []
    tried = set()
    for box, proposed, anyone in _candidates(photo, settings, people, only_one):
        if box in tried:
            continue
        tried.add(box)
        if only_one and any(person.prominence > math.sqrt(_area(box)) for person in people):
            continue
        seen = np.reshape([person.glance.tight_box for person in people], (-1, 4))
        if (box_iou(np.array([box]), seen) > ALREADY_SEEN_IOU).any():
            continue
        if proposed < WEAK and _unexplained_share(box, anyone, people) < LEAST_UNEXPLAINED:
            continue
        found = judged(follow(photo, box, settings), proposed, anyone)
        if found.score >= LOWEST_SCORE:
            admit(found, people)
    return people


def _unexplained_share(box: Box, anyone: Anyone | None, people: list[Found]) -> float:
    if not anyone:
        return 0.0
    window = Window(*box, 12, 12)  # type: ignore[arg-type]
    return float(unexplained(Anyone(carried(*anyone, window), window), people).mean())


def _candidates(
    photo: Photo, settings: Settings, people: list[Found], only_one: bool
) -> Iterator[tuple[Box, float, Anyone | None]]:
    """The finder's boxes and scores; then boxes on what it saw of anyone whom `people` lacks."""
    least = SMALLEST_CHECKED * min(smallest_person(photo, settings), max(photo.size) / 2)
    for scanned in scans(photo, settings) if only_one else [scan(photo, settings)]:
        sides = scanned.boxes[:, 2:] - scanned.boxes[:, :2]
        usable = (scanned.scores >= WEAKEST_CHECKED) & (sides.max(axis=1) >= least)
        for n in np.flatnonzero(usable):
            yield tuple(scanned.boxes[n].tolist()), float(scanned.scores[n]), scanned.seen_in[n]
        if any(person.prominence > scanned.still_hidden for person in people):
            break
    known = -1
    # A patch may hold several people, who come out one at a time.
    while (overview := scanned.overview) and len(people) > known:
        known = len(people)
        yield from ((box, UNPROPOSED, overview) for box in _left_over(photo, overview, people))
    if not people and is_pedestrian_crop(photo):
        yield (0, 0, *photo.size), WHOLE_CROP, None


def _left_over(photo: Photo, anyone: Anyone, people: list[Found]) -> Iterator[Box]:
    left = unexplained(anyone, people)
    # Only whole squares of four count, which clears the fringe round those who were found.
    left[:-1, :-1] &= left[1:, :-1] & left[:-1, 1:] & left[1:, 1:]
    if np.count_nonzero(left) < LEAST_LEFT_OVER:
        return
    from scipy import ndimage  # slow to import, and seldom needed

    patches, _ = ndimage.label(left)
    for number, (rows, columns) in enumerate(ndimage.find_objects(patches), 1):
        if np.count_nonzero(patches == number) >= LEAST_LEFT_OVER:
            corners = np.array([(columns.start, rows.start), (columns.stop + 1, rows.stop + 1)])
            yield tuple(anyone.window.to_photo(corners).clip(0, photo.size).ravel().tolist())


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
