"""The posterior over one person's scenes, at each level of the search."""

import copy
import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from bodyseg.detectors.parallel_edges import ORIENTATIONS, parallel_edges
from bodyseg.grids import resample, softmax
from bodyseg.likelihood.canvas import Canvas, Grid, blank_canvas
from bodyseg.likelihood.colours import PALETTE_SIZE, palette_indices
from bodyseg.likelihood.marks import Marks
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.potentials import Cutter
from bodyseg.likelihood.weighing import make_grid, make_marks, warm_grid, warm_marks
from bodyseg.likelihood.weights import Weights
from bodyseg.model.adapting import loosened, turned
from bodyseg.model.models import MODELS, Model
from bodyseg.model.prior import Prior
from bodyseg.model.scene import Stage
from bodyseg.model.skeleton import FIRST_LEVEL, JOINTS, LEVELS, Joint, points_from_keypoints
from bodyseg.sampling.metropolis import Target
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.own import Own

SPOT_FLOOR = 0.02  # the share of keypoint-map proposals that go anywhere
VIEW_FLOOR = 0.03  # the least chance, roughly, that a sweep tries each viewpoint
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
    cold: bool = True  # whether the terms count in full, without `temperature` and `softening`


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
    own : the user's terms and moves.
    """

    def __init__(
        self,
        observation: Observation,
        prior: Prior,
        weights: Weights,
        *,
        model: Model = MODELS["default"],
        likelihood: str = "rendered",
        own: Own | None = None,
    ) -> None:
        if observation.box is None:  # the chains are then only there to find the person
            weights = dataclasses.replace(weights, temperature=1.0, softening=1.0)
        self.observation, self.weights = observation, weights
        self.prior = turned(loosened(prior, weights.slack), observation.turn)
        self.model, self.likelihood, self.own = model, likelihood, own or Own()
        height, width = map(float, observation.shape)
        # A close-up's box holds a small part of the height; with no box, the person may be far off.
        smallest, largest = (0.5, 8.0) if observation.box else (0.25, 3.0)
        scales = (smallest * observation.size, largest * observation.size)
        self.stage = Stage.of(model, (width, height), scales)
        self.cold_marks = make_marks(observation, weights)
        self.marks = warm_marks(self.cold_marks, weights)
        self._spots: dict[bool, np.ndarray] = {}
        self._grids: dict[float, Grid] = {}
        self._scorers: dict[tuple[float, bool], Scorer] = {}

    @property
    def is_slow(self) -> bool:
        """Whether each step needs Python."""
        return self.likelihood == "cut" or bool(self.own.terms or self.own.moves)

    @functools.cached_property
    def uncut(self) -> "Posterior":
        """The same posterior on the rendered labels, and without the user's terms and moves."""
        uncut = copy.copy(self)
        uncut.likelihood, uncut.own, uncut._scorers = "rendered", Own(), {}
        return uncut

    def outlined(self, gain: float) -> "Posterior":
        """The same posterior with the detectors' figure maps counting `gain` times as much."""
        trusts = {name: self.weights.trust_in(name) for name in self.observation.evidence}
        trust = {k: dataclasses.replace(v, figure=gain * v.figure) for k, v in trusts.items()}
        outlined = copy.copy(self)
        outlined.weights = dataclasses.replace(self.weights, trust=trust)
        outlined._grids, outlined._scorers = {}, {}
        return outlined

    def scorer(self, size: float, cold: bool = True) -> Scorer:
        if size not in self._grids:
            self._grids[size] = make_grid(self.observation, self.weights, size)
        if (size, cold) not in self._scorers:
            grid = self._grids[size] if cold else warm_grid(self._grids[size], self.weights)
            is_cut = self.likelihood == "cut"
            cutter = Cutter(self.observation, grid.colours.shape) if is_cut else None
            self._scorers[size, cold] = Scorer(grid, blank_canvas(grid), cutter)
        return self._scorers[size, cold]

    def target(self, level: Level) -> Target:
        marks, grid = self._marks(level.cold), self.scorer(level.size, level.cold).grid
        return Target(self.prior.mixture, self.stage, marks, grid, level.parts)

    def guides(self, level: Level, previous: np.ndarray) -> Guides:
        found = (self.lines, self.spots(level.cold), self.poses, previous)
        surrogate = (self.prior.split, self._marks(level.cold), self.components)
        return Guides(level.parts, _MOVING[level.parts], *found, *surrogate)

    def _marks(self, cold: bool) -> Marks:
        return self.cold_marks if cold else self.marks

    def spots(self, cold: bool) -> np.ndarray:
        """(19, h, w) the running sum of each keypoint's chances over the cells."""
        # A network's maps are sharp enough to propose from at any temperature.
        cold = cold and not self.observation.is_guided
        heat = self._marks(cold).heat
        if not heat.size:
            return np.empty(heat.shape)
        if cold not in self._spots:
            chances = softmax(heat, axis=(1, 2)).reshape(len(heat), -1) + SPOT_FLOOR / heat[0].size
            cumulative = chances.cumsum(axis=1, dtype=float)
            self._spots[cold] = (cumulative / cumulative[:, -1:]).reshape(heat.shape)
        return self._spots[cold]

    @functools.cached_property
    def components(self) -> np.ndarray:
        views = softmax(self.marks.viewpoint) + VIEW_FLOOR * np.isfinite(self.marks.viewpoint)
        within = self.prior.weights / self.prior.weights.sum(axis=1, keepdims=True)
        return (views[:, None] * within + 1e-9).cumsum()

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
