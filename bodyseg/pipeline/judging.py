"""Whether a followed box holds a person, whether they are new, and what the finder adds to them."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

import numpy as np

from bodyseg.detectors.network.boxes import intersections
from bodyseg.grids import resample, sigmoid
from bodyseg.images import Window, carried
from bodyseg.model.labels import Box
from bodyseg.pipeline.glancing import Glance
from bodyseg.pipeline.scanning import Anyone

# All were set on held-out train scenes. A score is a logistic regression on three log-odds.
SCORE_WEIGHTS, SCORE_BIAS, DOUBT = (1.25, 0.75, 0.75), -3.4, 0.005
MOSTLY_SEEN = 0.6  # of a mask, that others already hold
SAME_PERSON_OVERLAP = 0.5  # of the smaller mask
SAME_NECK = 0.3  # of the root of its area
SLIGHT_DISSENT, DISSENT_GAIN = 0.3, 4.0  # a gap in probability, and the log-odds for a whole one
MOST_AGAINST = 0.75  # in log-odds; the finder learned from masks that leave out many skirts


@dataclasses.dataclass(frozen=True, eq=False)
class Found:
    """A person's first look, the probability that they are one, and how much they stand out."""

    glance: Glance
    score: float
    prominence: float
    seen_in: Anyone | None = None


def judged(glance: Glance, proposed: float, anyone: Anyone | None) -> Found:
    """Weigh the finder's score, its map under the mask, and the person network's verdict."""
    if not len(glance.points):
        return Found(glance, 0.0, 0.0)
    agreed = _chances(anyone, glance.grid)[glance.mask].mean() if anyone else proposed
    chances = np.array([proposed, agreed, glance.look.score]) * (1 - 2 * DOUBT) + DOUBT
    score = float(sigmoid(np.log(chances / (1 - chances)) @ SCORE_WEIGHTS + SCORE_BIAS))
    return Found(glance, score, score * math.sqrt(glance.area), anyone)


def admit(found: Found, people: list[Found]) -> None:
    """Add somebody new, or put a fuller view of somebody in the place of the first."""
    glance = found.glance
    near = _near(glance.tight_box, people)
    if _held(glance.points, near).mean() > MOSTLY_SEEN:
        return
    same = next((other for other in near if _same_person(glance, other.glance)), None)
    if not same:
        people.append(found)
    elif glance.area > same.glance.area:
        people[people.index(same)] = found


def unexplained(anyone: Anyone, people: Sequence[Found]) -> np.ndarray:
    """The cells in which the finder sees somebody, and that none of the people cover."""
    return _not_held(anyone.odds > 0, anyone.window, people)


def dissent(person: Found, people: Sequence[Found]) -> np.ndarray | None:
    """What the finder adds to the log-odds of a person's figure, over their window.

    Its cells are coarse, so it is heard only where it is well away from a blurred copy of the mask.
    """
    if not person.seen_in:
        return None
    grid, mask = person.glance.grid, person.glance.mask
    cell = max(float((grid.zoom / person.seen_in.window.zoom).mean()), 1.0)
    gap = _chances(person.seen_in, grid) - resample(mask, mask.shape, cell)
    gap -= gap.clip(-SLIGHT_DISSENT, SLIGHT_DISSENT)
    others = [other for other in people if other is not person]
    gap *= (gap < 0) | _not_held(gap > 0, grid, others)
    return np.maximum(DISSENT_GAIN * gap, -MOST_AGAINST)


def _chances(anyone: Anyone, grid: Window) -> np.ndarray:
    return sigmoid(carried(*anyone, grid))


def _not_held(cells: np.ndarray, grid: Window, people: Sequence[Found]) -> np.ndarray:
    left = cells.copy()
    left[cells] = ~_held(grid.to_photo(np.argwhere(cells)[:, ::-1] + 0.5), _near(grid[:4], people))
    return left


def _held(points: np.ndarray, people: Sequence[Found]) -> np.ndarray:
    """Whether each of (n, 2) points of the photo is in somebody's mask."""
    held = np.zeros(len(points), bool)
    for person in people:
        held |= person.glance.holds(points)
    return held


def _near(box: Box, people: Sequence[Found]) -> list[Found]:
    boxes = np.reshape([person.glance.tight_box for person in people], (-1, 4))
    return list(itertools.compress(people, intersections(np.array([box]), boxes)[0]))


def _same_person(one: Glance, other: Glance) -> bool:
    smaller, larger = sorted((one, other), key=lambda glance: glance.area)
    if larger.holds(smaller.points).mean() <= SAME_PERSON_OVERLAP:
        return False
    if not smaller.holds(smaller.neck[None])[0]:  # a piece of somebody, with no neck of its own
        return True
    return math.dist(one.neck, other.neck) < SAME_NECK * math.sqrt(smaller.area)
