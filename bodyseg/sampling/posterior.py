"""The posterior over one person's scenes, at each level of the search."""

import functools
from typing import NamedTuple

import numpy as np

from bodyseg.detectors.parallel_edges import ORIENTATIONS, parallel_edges
from bodyseg.grids import resample, softmax
from bodyseg.likelihood.canvas import Canvas, Grid, blank_canvas
from bodyseg.likelihood.colours import PALETTE_SIZE, palette_indices
from bodyseg.likelihood.observation import Observation, make_grid, make_marks
from bodyseg.likelihood.potentials import Cutter
from bodyseg.likelihood.weights import Weights
from bodyseg.model.models import MODELS, Model
from bodyseg.model.prior import Prior, loosened
from bodyseg.model.skeleton import FIRST_LEVEL, JOINTS, LEVELS, Joint, points_from_keypoints
from bodyseg.sampling.metropolis import Target
from bodyseg.sampling.moves.context import Guides

SPOT_FLOOR = 0.02  # the share of keypoint-map proposals that go anywhere
LINE_SIZE = 48  # the box's longer side for the parallel-edge detector
LINE_FLOOR = 0.15  # a limb of the right colour is worth a try even without edges
LIMB_SIZES = ((0.032, 0.15), (0.048, 0.2))  # radius and length of arms and legs, in heights

# Parts move most at the level where they join; at the last, limbs move more than face and hands.
_MOVING = [
    np.repeat(np.arange(JOINTS), (level >= FIRST_LEVEL) + 2 * (level == FIRST_LEVEL))
    for level in range(LEVELS - 1)
]
_LIMBS = [*np.flatnonzero(FIRST_LEVEL < LEVELS - 1), Joint.LEFT_WRIST, Joint.RIGHT_WRIST]
_MOVING.append(np.array([*range(JOINTS), *_LIMBS]))


class Level(NamedTuple):
    """One rung of the search."""

    parts: int  # parts that join after this level are not rendered
    size: float  # pixels along the box's longer side
    population: int = 1  # particles that each chain carries here
    share: float = 1.0  # of the warm-up's steps


class Scorer(NamedTuple):
    """All that depends on a resolution."""

    grid: Grid
    blank: tuple[Canvas, np.ndarray]
    cutter: Cutter | None


class Posterior:
    """prior × likelihood for one observation.

    Parameters
    ----------
    model : its wardrobe, bands and occluder apply.
    likelihood : "rendered" or "cut".
    """

    def __init__(
        self,
        observation: Observation,
        prior: Prior,
        weights: Weights,
        *,
        model: Model = MODELS["default"],
        likelihood: str = "rendered",
    ) -> None:
        self.observation, self.weights = observation, weights
        self.prior = loosened(prior, weights.slack)
        self.model, self.likelihood = model, likelihood
        height, width = map(float, observation.shape)
        # A close-up's box holds a small part of the height; with no box, the person may be far off.
        smallest, largest = (0.5, 8.0) if observation.box else (0.25, 3.0)
        self.stage = model.stage(
            width, height, smallest * observation.size, largest * observation.size
        )
        self.marks = make_marks(observation, weights)
        self._scorers: dict[float, Scorer] = {}

    def scorer(self, size: float) -> Scorer:
        if size not in self._scorers:
            grid = make_grid(self.observation, self.weights, size)
            is_cut = self.likelihood == "cut"
            cutter = Cutter(self.observation, grid.colours.shape) if is_cut else None
            self._scorers[size] = Scorer(grid, blank_canvas(grid), cutter)
        return self._scorers[size]

    def target(self, level: Level) -> Target:
        grid = self.scorer(level.size).grid
        return Target(self.prior.mixture, self.stage, self.marks, grid, level.parts)

    def guides(self, level: Level, previous: np.ndarray) -> Guides:
        joints = _MOVING[level.parts]
        return Guides(level.parts, joints, self.lines, self.spots, self.poses, previous)

    @functools.cached_property
    def spots(self) -> np.ndarray:
        heat = self.marks.heat
        if not heat.size:
            return np.empty(heat.shape)
        chances = softmax(heat, axis=(1, 2)).reshape(len(heat), -1) + SPOT_FLOOR / heat[0].size
        cumulative = chances.cumsum(axis=1, dtype=float)
        return (cumulative / cumulative[:, -1:]).reshape(heat.shape)

    @functools.cached_property
    def lines(self) -> np.ndarray:
        """Parallel edges; none where a detector has already marked out the limbs."""
        if self.observation.is_guided:
            return np.empty((len(LIMB_SIZES), ORIENTATIONS, 0, 0), np.float32)
        shape = self.observation.shape_at(LINE_SIZE)
        lab = resample(self.observation.lab, shape)
        lines = [parallel_edges(lab, *np.multiply(size, LINE_SIZE)) for size in LIMB_SIZES]
        # Backgrounds are full of parallel edges, but their colours also show outside the box.
        colours = palette_indices(lab, self.observation.palette)
        outside = self.observation.outside_box(shape)
        in_each = (
            np.bincount(colours.ravel(), w.ravel(), PALETTE_SIZE) for w in (1 - outside, outside)
        )
        within, beyond = ((counts + 0.3) / (counts + 0.3).sum() for counts in in_each)
        likeness = ((within / (within + beyond))[colours] * (1 - outside)).astype(np.float32)
        return (np.array(lines) + LINE_FLOOR) * resample(likeness, shape, 1.5) ** 4

    @functools.cached_property
    def poses(self) -> np.ndarray:
        """(n, 50) the points of the detectors' poses."""
        found = [points_from_keypoints(poses) for _, poses in self.observation.maps("poses")]
        return np.concatenate([np.empty((0, JOINTS, 2)), *found]).reshape(-1, 2 * JOINTS)
