"""The chains' records and where they stand, and reading both back by name."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bodyseg.grids import softmax
from bodyseg.likelihood.terms import TERMS, Term
from bodyseg.model.layout import (
    FARTHEST,
    STATE_NAMES,
    Arrays,
    places_of,
    rearranged,
    require,
    states_by_name,
    stored_array,
    stored_names,
)
from bodyseg.model.scene import POINTS_END, STATE_SIZE, Scene
from bodyseg.model.skeleton import LEVELS
from bodyseg.sampling.moves.table import FIRST_STEPS, Move

ROW_SIZE = STATE_SIZE + TERMS + 2
USUAL_SPREADS = 2.0  # of the log-posterior within a chain, which chains that agree stay within
STUCK_GAP = 30.0  # a chain this much further below the best gets 1/e of its share
MOST_LEVELS, LARGEST_PICTURE = 64, 4096

NAMES = {
    "state": STATE_NAMES,
    "term": [term.name.lower() for term in Term],
    "move": [move.name.lower() for move in Move],
}
# Version 1 stored no names, and had these.
_FIRST_TERMS = ("prior", "keypoints", "box", "colour", "pixels", "edges")
_FIRST_MOVES = (
    *("joint", "shift", "swing", "width", "zoom", "slide", "crossover", "depth", "marginal"),
    *("conditional", "viewpoint", "clothing", "background", "occluder", "parallel_edges"),
    *("keypoint_maps", "detected_pose", "previous_level"),
)


class LevelTrace(NamedTuple):
    """The thinned steps of every chain at one level. A chain's particles follow one another.

    Attributes
    ----------
    level : from 0, the torso alone, to 5, the whole body.
    size : pixels along the box's longer side at this level.
    steps : (n,) how many steps each chain had taken at this level by each record.
    records : (chains, n, ROW_SIZE) float32; read it through the properties.
    tallies : (chains, 2, moves) tries and acceptances of each `Move`, over all steps.
    cold : whether the rendered terms counted for more here than they do in the samples.
    """

    level: int
    size: float
    steps: np.ndarray
    records: np.ndarray
    tallies: np.ndarray
    cold: bool = False

    @property
    def states(self) -> np.ndarray:
        """(chains, n, STATE_SIZE) scenes in the picture's pixels; see `Field`."""
        return self.records[..., :STATE_SIZE]

    @property
    def terms(self) -> np.ndarray:
        """(chains, n, TERMS) the log-posterior's terms; see `Term`."""
        return self.records[..., STATE_SIZE:-2]

    @property
    def log_posterior(self) -> np.ndarray:
        return self.terms.sum(axis=-1)

    @property
    def moves(self) -> np.ndarray:
        """(chains, n) the `Move` that each recorded step tried."""
        return self.records[..., -2].astype(int)

    @property
    def accepted(self) -> np.ndarray:
        return self.records[..., -1] > 0

    @property
    def best(self) -> Scene:
        """The record with the highest posterior, in the picture's pixels."""
        return Scene(self.states.reshape(-1, STATE_SIZE)[self.log_posterior.argmax()].astype(float))

    def thinned(self, most: int) -> np.ndarray:
        """(n, STATE_SIZE) at most `most` states, spread evenly over the steps.

        Chains get equal shares, but for one whose log-posterior keeps below the range that the
        best one covers: it is stuck in a mode with little mass, and gets less.
        """
        (chains, length, _), scores = self.records.shape, self.log_posterior
        means = scores.mean(axis=1, dtype=float)
        gaps = means.max() - means - USUAL_SPREADS * scores.std(axis=1, dtype=float).mean()
        shares = softmax(-np.fmax(gaps, 0) / STUCK_GAP)
        count, edges = min(most, scores.size), length * np.arange(chains + 1)
        rows = np.interp((np.arange(count) + 0.5) / count, [0, *shares.cumsum()], edges)
        return self.states[np.divmod(rows.astype(int), length)].astype(float)


class Checkpoint(NamedTuple):
    """Where the chains stand, each field with a row for every chain."""

    states: np.ndarray  # float64
    streams: np.ndarray  # the random state
    step_sizes: np.ndarray
    pools: np.ndarray  # the previous level's draws
    taken: np.ndarray  # steps since warm-up


class Reader:
    """Checks a stored trace's arrays, and puts their columns in the present order."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, self.source = arrays, getattr(arrays, "path", "the trace")
        self.states = stored_names(arrays, "state_names", self.source)
        self.terms, self.moves = (
            places_of(stored_names(arrays, f"{k}_names", self.source, first), NAMES[k], self.source)
            for k, first in (("term", _FIRST_TERMS), ("move", _FIRST_MOVES))
        )
        self.chains = len(self.array("taken", (None,)))
        require(self.chains, self.source, "it has no chains")

    def array(
        self,
        name: str,
        shape: Sequence[int | None],
        limits: tuple[float, float] | None = None,
        whole: bool = False,
    ) -> np.ndarray:
        return stored_array(self.arrays, name, shape, self.source, limits, whole)

    def whole(self, name: str, low: int, high: int) -> int:
        return int(self.array(name, (), (low, high), whole=True))

    def level(self, number: int) -> LevelTrace:
        steps = self.array(f"steps{number}", (None,), (1, 2**62), whole=True)
        size = len(self.states)
        shape = (self.chains, len(steps), size + len(self.terms) + 2)
        rows = self.array(f"records{number}", shape).astype(np.float32)
        terms, moves = rows[..., size:-2], rows[..., -2]
        require(np.isfinite(terms).all(), self.source, "its log-posterior is not finite")
        require(np.isin(moves, range(len(self.moves))).all(), self.source, "a move has no name")
        columns = (
            states_by_name(rows[..., :size], self.states, self.source),
            rearranged(terms, self.terms, np.zeros(TERMS)),
            self.moves[moves.astype(int)][..., None],
            rows[..., -1:] > 0,
        )
        shape = (self.chains, 2, len(self.moves))
        tallies = self.array(f"tallies{number}", shape, (0, 2**62), whole=True)
        return LevelTrace(
            self.whole(f"level{number}", 0, LEVELS - 1),
            float(self.array(f"size{number}", (), (1, LARGEST_PICTURE))),
            steps,
            np.concatenate(columns, axis=-1, dtype=np.float32),
            rearranged(tallies, self.moves, np.zeros(len(Move))),
            f"cold{number}" in self.arrays and bool(self.array(f"cold{number}", (), (0, 1))),
        )

    def checkpoint(self) -> Checkpoint:
        states = self.array("states", (self.chains, len(self.states))).astype(float)
        step_sizes = self.array("step_sizes", (self.chains, len(self.moves)), (0, 1e300))
        points = [name for name in self.states if name.startswith("points ")]
        pools = self.array("pools", (self.chains, None, len(points)), (-FARTHEST, FARTHEST))
        places = places_of(points, STATE_NAMES, self.source)
        return Checkpoint(
            states_by_name(states, self.states, self.source),
            self.array("streams", (self.chains, 1), whole=True).astype(np.uint64),
            rearranged(step_sizes.astype(float), self.moves, FIRST_STEPS),
            rearranged(pools.astype(float), places, np.zeros(POINTS_END)),
            self.array("taken", (self.chains,), (1, 2**53), whole=True).astype(int),
        )
