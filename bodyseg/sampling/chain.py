"""One chain: its walker, and running it at a level."""

import functools
from collections.abc import Collection

import numpy as np

from bodyseg.likelihood.canvas import Canvas
from bodyseg.likelihood.terms import TERMS, Term
from bodyseg.model.scene import SHAPE_SIZE, STATE_SIZE
from bodyseg.model.shapes import SHAPE, SLOTS
from bodyseg.model.skeleton import FIRST_LEVEL, JOINTS, LEVELS, Joint
from bodyseg.sampling.metropolis import (
    NOW,
    Column,
    Run,
    Walker,
    adopt_draft,
    begin,
    run_rendered,
)
from bodyseg.sampling.moves.prior_draw import WORK_SHAPE
from bodyseg.sampling.moves.table import COLD_SHARES, FIRST_STEPS, SOFT_SHARES, Move
from bodyseg.sampling.posterior import Level, Posterior, Scorer
from bodyseg.sampling.records import ROW_SIZE
from bodyseg.sampling.running import note_steps
from bodyseg.sampling.slow import run_slowly

NO_POOL = np.empty((0, 2 * JOINTS))
# Steps between returns to Python, where Ctrl-C is noticed.
COMPILED_STRETCH, SLOW_STRETCH = 4096, 32
EXCURSION, SWEEPING_EXCURSION = 100, 8  # its steps, which go much further where there are sweeps


class Chain:
    """A Markov chain on a posterior.

    Parameters
    ----------
    stream : its random state, which it advances; see `new_stream`.
    without : moves to leave out.
    """

    def __init__(
        self, posterior: Posterior, stream: np.ndarray, without: Collection[Move] = ()
    ) -> None:
        self.posterior, self._without = posterior, list(without)
        moves = np.zeros((len(Column), len(Move)))
        moves[Column.STEP] = FIRST_STEPS
        self.walker = Walker(
            states=np.zeros((2, STATE_SIZE)),
            residuals=np.zeros((2, SHAPE_SIZE)),
            shapes=np.zeros((2, SLOTS), SHAPE),
            terms=np.zeros((2, TERMS)),
            rest=np.zeros(2),
            moves=moves,
            work=np.zeros(WORK_SHAPE),
            stream=stream,
        )
        self._scorer: Scorer | None = None

    @property
    def state(self) -> np.ndarray:
        return self.walker.states[NOW].copy()

    @property
    def terms(self) -> np.ndarray:
        return self.walker.terms[NOW].copy()

    @property
    def tallies(self) -> np.ndarray:
        """(2, moves) tries and acceptances since the level began."""
        return self.walker.moves[Column.TRIED :].astype(int)

    def enter(self, level: Level, previous: np.ndarray = NO_POOL) -> None:
        """Begin a level, with points drawn at the one before. Call `place` next."""
        self._target = self.posterior.target(level)
        self._guides = self.posterior.guides(level, previous)
        scorer = self.posterior.scorer(level.size, level.cold)
        if scorer is not self._scorer:
            blank, self.walker.terms[NOW] = scorer.blank
            self._canvas = Canvas(*(array.copy() for array in blank))
            self._scorer, self._cutter = scorer, scorer.cutter
        if self._cutter and not level.cold:
            self._scout = Chain(self.posterior.uncut, self.walker.stream, self._without)
            self._scout.enter(level, previous)
        self.walker.moves[Column.CUMULATIVE_SHARE] = self._shares(level).cumsum()
        self.walker.moves[Column.TRIED :] = 0

    def place(self, state: np.ndarray) -> float:
        """Jump to a state, and return its log-posterior at this level."""
        self.walker.states[NOW] = state
        begin(self._target, self.walker, self._canvas)
        if self._cutter:
            self._canvas.draft[:] = self._cutter.cut(self._canvas.draft)
        adopt_draft(self._target.grid, self.walker, self._canvas)
        self.walker.terms[NOW, Term.OWN] = self.posterior.own.score(self.state)
        return float(self.walker.terms[NOW].sum())

    def advance(self, run: Run) -> np.ndarray:
        """Take steps, and return the (n, ROW_SIZE) records of those that `run` keeps."""
        count = run.stop // run.stride - run.first // run.stride
        records = np.empty((count, ROW_SIZE), np.float32)
        is_slow = self.posterior.is_slow
        loop = (
            functools.partial(run_slowly, self._cutter, self.posterior.own, self._excursion)
            if is_slow
            else run_rendered
        )
        stretch = SLOW_STRETCH if is_slow else COMPILED_STRETCH
        for first in range(run.first, run.stop, stretch):
            part = run._replace(first=first, stop=min(first + stretch, run.stop))
            rest = records[first // run.stride - run.first // run.stride :]
            loop(self._target, self._guides, self.walker, self._canvas, part, rest)
            note_steps(part.stop - first)
        return records

    def _excursion(self, state: np.ndarray) -> float:
        """A surrogate transition: a run of reversible steps under the rendered likelihood."""
        scout = self._scout
        scout.walker.moves[Column.STEP] = self.walker.moves[Column.STEP]
        before = scout.place(state)
        steps = SWEEPING_EXCURSION if self._guides.split.mean.size else EXCURSION
        run, records = Run(0, steps, steps + 1, False), np.empty((0, ROW_SIZE), np.float32)
        run_rendered(scout._target, scout._guides, scout.walker, scout._canvas, run, records)
        state[:] = scout.state
        return before - float(scout.terms.sum())

    def _shares(self, level: Level) -> np.ndarray:
        guides, has_limbs = self._guides, level.parts >= FIRST_LEVEL[Joint.LEFT_KNEE]
        useful = {
            Move.CROSSOVER: has_limbs,
            Move.DEPTH: has_limbs,
            Move.CLOTHING: level.parts > 0,
            Move.OCCLUDER: self.posterior.stage.occluder_chance > 0,
            Move.PARALLEL_EDGES: has_limbs and guides.lines.size,
            Move.KEYPOINT_MAPS: guides.spots.size,
            Move.DETECTED_POSE: guides.poses.size,
            Move.PREVIOUS_LEVEL: guides.previous.size,
            Move.EXCURSION: self._cutter and not level.cold,
            Move.OWN: len(self.posterior.own.moves),
        }
        can_sweep = guides.split.mean.size > 0
        useful |= dict.fromkeys((Move.SWEEP, Move.DETAILS), can_sweep and level.parts == LEVELS - 1)
        shares = (SOFT_SHARES if can_sweep and not level.cold else COLD_SHARES).copy()
        shares[self._without + [move for move, is_useful in useful.items() if not is_useful]] = 0
        return shares
