"""The loop over steps in Python, for what cannot be compiled: cuts, and users' terms and moves.

It takes the same steps as `run_rendered`, through the same two stages.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.likelihood.canvas import Canvas
from bodyseg.likelihood.potentials import Cutter
from bodyseg.likelihood.terms import Term
from bodyseg.model.renderer import paint
from bodyseg.randomness import uniform
from bodyseg.sampling import metropolis
from bodyseg.sampling.metropolis import (
    NEXT,
    NOW,
    Column,
    Run,
    Target,
    Walker,
)
from bodyseg.sampling.moves import table
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.own import Own


def run_slowly(
    cutter: Cutter | None,
    own: Own,
    excursion: Callable[[np.ndarray], float],
    target: Target,
    guides: Guides,
    walker: Walker,
    canvas: Canvas,
    run: Run,
    records: np.ndarray,
) -> None:
    """With a `cutter`, score the labels that it makes of each rendering.

    `excursion` is that move: it edits a state and returns the log Hastings factor.
    """
    whole = (0, 0, canvas.codes.shape[1], canvas.codes.shape[0])
    rendering, proposed = np.empty((2, *canvas.codes.shape), np.uint8)
    paint(walker.states[NOW], walker.shapes[NOW], target.stage, whole, rendering)
    own_score = own.score(walker.states[NOW])
    for step in range(run.first, run.stop):
        move, log_factor = _propose(own, excursion, target, guides, walker)
        log_ratio = open_step(target, walker, log_factor)
        accepted = log_ratio > -math.inf
        if accepted:
            paint(walker.states[NEXT], walker.shapes[NEXT], target.stage, whole, proposed)
            if np.array_equal(proposed, rendering):
                canvas.draft[:] = canvas.codes
            else:
                canvas.draft[:] = cutter.cut(proposed) if cutter else proposed
            proposed_score = own.score(walker.states[NEXT])
            walker.terms[NEXT, Term.OWN] = proposed_score - own_score
            accepted = close_step(target.grid, walker, canvas, whole, log_ratio)
        if accepted:
            rendering[:] = proposed
            walker.terms[NOW, Term.OWN] = own_score = proposed_score
        note_step(walker, run, step, move, accepted, records)


def _propose(
    own: Own,
    excursion: Callable[[np.ndarray], float],
    target: Target,
    guides: Guides,
    walker: Walker,
) -> tuple[int, float]:
    move, proposal, stream = pick_move(walker), walker.states[NEXT], walker.stream
    if move == Move.EXCURSION:
        return move, excursion(proposal)
    if move == Move.OWN:
        # Seeded from the chain's own stream, which is all that a trace stores.
        generator = np.random.default_rng(int(uniform(stream) * 2**52))
        return move, own.propose(proposal, target.prior.log_weight.shape[1], generator)
    setting, step = (target.prior, target.stage, guides), walker.moves[Column.STEP, move]
    return move, propose(move, step, proposal, setting, walker.work, stream)


# Python's ways into the inner kernels. They are slow to compile, so only this loop has them.


@lean_kernel
def pick_move(walker: Walker) -> int:
    return metropolis.pick_move(walker)


@lean_kernel
def propose(
    move: int, step: float, state: np.ndarray, setting: Any, work: np.ndarray, stream: np.ndarray
) -> float:
    return table.propose(move, step, state, setting, work, stream)


@lean_kernel
def open_step(*arguments: Any) -> float:
    return metropolis.open_step(*arguments)


@lean_kernel
def close_step(*arguments: Any) -> bool:
    return metropolis.close_step(*arguments)


@lean_kernel
def note_step(*arguments: Any) -> None:
    metropolis.note_step(*arguments)
