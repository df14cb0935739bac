"""One chain: its walker, and running it at a level."""

from collections.abc import Collection

import numpy as np

from bodyseg.likelihood.canvas import Canvas
from bodyseg.likelihood.terms import TERMS
from bodyseg.model.scene import SHAPE_SIZE, STATE_SIZE
from bodyseg.model.shapes import SHAPE, SLOTS
from bodyseg.model.skeleton import FIRST_LEVEL, JOINTS, Joint
from bodyseg.sampling.metropolis import (
    NOW,
    Column,
    Run,
    Walker,
    adopt_draft,
    begin,
    run_cut,
    run_rendered,
)
from bodyseg.sampling.moves.prior_draw import WORK_SHAPE
from bodyseg.sampling.moves.table import FIRST_STEPS, SHARES, Move
from bodyseg.sampling.posterior import Level, Posterior
from bodyseg.sampling.records import ROW_SIZE

NO_POOL = np.empty((0, 2 * JOINTS))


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
        self._size: float | None = None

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
        self._scorer = self.posterior.scorer(level.size)
        if level.size != self._size:
            blank, self.walker.terms[NOW] = self._scorer.blank
            self._canvas, self._size = Canvas(*(array.copy() for array in blank)), level.size
        self.walker.moves[Column.CUMULATIVE_SHARE] = self._shares(level).cumsum()
        self.walker.moves[Column.TRIED :] = 0

    def place(self, state: np.ndarray) -> float:
        """Jump to a state, and return its log-posterior at this level."""
        self.walker.states[NOW] = state
        begin(self._target, self.walker, self._canvas)
        if self._scorer.cutter:
            self._canvas.draft[:] = self._scorer.cutter.cut(self._canvas.draft)
        adopt_draft(self._target.grid, self.walker, self._canvas)
        return float(self.walker.terms[NOW].sum())

    def advance(self, run: Run) -> np.ndarray:
        """Take steps, and return the (n, ROW_SIZE) records of those that `run` keeps."""
        count = run.stop // run.stride - run.first // run.stride
        records = np.empty((count, ROW_SIZE), np.float32)
        arguments = (self._target, self._guides, self.walker, self._canvas, run, records)
        if self._scorer.cutter:
            run_cut(self._scorer.cutter, *arguments)
        else:
            run_rendered(*arguments)
        return records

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
        }
        shares = SHARES.copy()
        shares[self._without + [move for move, is_useful in useful.items() if not is_useful]] = 0
        return shares
