"""One Metropolis–Hastings step, and the compiled loop that repeats it.

A step is judged in two stages. The terms that need no rendering come first, and whatever part
of their log-ratio lies beyond ±EARLY_MARGIN is judged at once; the rest waits for the pixels.
The split is an odd function of the log-ratio, so detailed balance holds (delayed acceptance),
and a hopeless proposal costs no rendering.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.likelihood.canvas import Canvas, Grid, apply_draft, undo_draft
from bodyseg.likelihood.marks import Marks, box_score, keeps_held, keypoint_score
from bodyseg.likelihood.terms import EARLY_TERMS, LATE_TERMS, TERMS, Term
from bodyseg.model.density import (
    Mixture,
    component_of,
    distance_change,
    log_gaussian,
    log_prior,
    log_setting,
    to_residual,
)
from bodyseg.model.renderer import Rect, changed_rect, paint
from bodyseg.model.scene import STATE_SIZE, Stage, copy_values
from bodyseg.model.shapes import SLOTS, build_shapes
from bodyseg.randomness import accept, choose_weighted
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.table import FIRST_STEPS, propose

EARLY_MARGIN = 3.0
TARGET_ACCEPTANCE = 0.3
MOST_GROWTH = 50.0  # of a step size, which nothing else limits where every step is accepted
NOW, NEXT = 0, 1


class Target(NamedTuple):
    """The distribution that one level samples."""

    prior: Mixture
    stage: Stage
    marks: Marks
    grid: Grid
    level: int


class Column(IntEnum):
    """The rows of `Walker.moves`, each with a value for every move."""

    CUMULATIVE_SHARE = 0
    STEP = 1
    TRIED = 2
    ACCEPTED = 3


class Walker(NamedTuple):
    """A chain at work. Where there are two of a thing, they are NOW and NEXT."""

    states: np.ndarray
    residuals: np.ndarray
    shapes: np.ndarray
    terms: np.ndarray  # the log-posterior's terms now, and the change that is proposed
    rest: np.ndarray  # the log-prior less its Gaussian
    moves: np.ndarray
    work: np.ndarray
    stream: np.ndarray


class Run(NamedTuple):
    """Which steps to take, and which to record."""

    first: int
    stop: int
    stride: int  # a step is recorded when the steps taken are a multiple of this
    adapt: bool


@lean_kernel
def begin(target: Target, walker: Walker, canvas: Canvas) -> None:
    """Score the walker's state but for its pixels, and paint it as the draft."""
    state, shapes, terms = walker.states[NOW], walker.shapes[NOW], walker.terms[NOW]
    view, component = component_of(state)
    residual = walker.residuals[NOW]
    terms[Term.PRIOR.value] = log_prior(target.prior, target.stage, state, residual)
    mean = target.prior.mean[view, component]
    walker.rest[NOW] = to_residual(state, mean, target.prior.polar, residual)
    walker.rest[NOW] += log_setting(state, target.stage)
    build_shapes(state, target.stage, target.level, shapes)
    terms[Term.KEYPOINTS.value] = keypoint_score(target.marks, target.stage, state)
    terms[Term.BOX.value] = box_score(target.marks, shapes)
    paint(state, shapes, target.stage, _whole(canvas), canvas.draft)


@lean_kernel
def adopt_draft(grid: Grid, walker: Walker, canvas: Canvas) -> None:
    """Finish `begin`: make the draft the walker's labels."""
    apply_draft(grid, canvas, _whole(canvas), walker.terms[NEXT])
    for term in LATE_TERMS:
        walker.terms[NOW, term] += walker.terms[NEXT, term]


@inner_kernel
def _whole(canvas: Canvas) -> Rect:
    return np.int64(0), np.int64(0), canvas.codes.shape[1], canvas.codes.shape[0]  # type: ignore[return-value]


@inner_kernel
def pick_move(walker: Walker) -> int:
    """Choose the next move, and make the proposal a copy of the state for it to edit."""
    copy_values(walker.states[NOW], walker.states[NEXT])
    return choose_weighted(walker.stream, walker.moves[Column.CUMULATIVE_SHARE.value])


@inner_kernel
def open_step(target: Target, walker: Walker, log_ratio: float) -> float:
    """Judge the first stage of a proposal with this log Hastings factor; return what is left."""
    prior, stage = target.prior, target.stage
    state, proposal, change = walker.states[NOW], walker.states[NEXT], walker.terms[NEXT]
    walker.rest[NEXT] = log_setting(proposal, stage)
    if not (
        log_ratio + walker.rest[NEXT] > -math.inf and keeps_held(target.marks, state, proposal)
    ):
        return -math.inf

    old, new = walker.residuals[NOW], walker.residuals[NEXT]
    view, component = component_of(proposal)
    walker.rest[NEXT] += to_residual(proposal, prior.mean[view, component], prior.polar, new)
    old_view, old_component = component_of(state)
    if view == old_view and component == old_component:
        gain = -0.5 * distance_change(prior.precision[view, component], old, new)
    else:
        gain = log_gaussian(prior, view, component, new)
        gain -= walker.terms[NOW, Term.PRIOR.value] - walker.rest[NOW]
    change[Term.PRIOR.value] = gain + walker.rest[NEXT] - walker.rest[NOW]
    build_shapes(proposal, stage, target.level, walker.shapes[NEXT])
    change[Term.KEYPOINTS.value] = keypoint_score(target.marks, stage, proposal)
    change[Term.BOX.value] = box_score(target.marks, walker.shapes[NEXT])
    for term in EARLY_TERMS:
        if term != Term.PRIOR.value:
            change[term] -= walker.terms[NOW, term]
        log_ratio += change[term]
    later = min(max(log_ratio, -EARLY_MARGIN), EARLY_MARGIN)
    return later if accept(log_ratio - later, walker.stream) else -math.inf


@inner_kernel
def close_step(grid: Grid, walker: Walker, canvas: Canvas, rect: Rect, log_ratio: float) -> bool:
    """Judge the second stage on the draft inside `rect`; keep the proposal or take it back."""
    changed = apply_draft(grid, canvas, rect, walker.terms[NEXT])
    for term in LATE_TERMS:
        log_ratio += walker.terms[NEXT, term]
    if not accept(log_ratio, walker.stream):
        undo_draft(grid, canvas, changed)
        return False
    copy_values(walker.states[NEXT], walker.states[NOW])
    copy_values(walker.residuals[NEXT], walker.residuals[NOW])
    for slot in range(SLOTS):
        walker.shapes[NOW, slot] = walker.shapes[NEXT, slot]
    for term in range(TERMS):
        walker.terms[NOW, term] += walker.terms[NEXT, term]
    walker.rest[NOW] = walker.rest[NEXT]
    return True


@inner_kernel
def note_step(
    walker: Walker, run: Run, step: int, move: int, accepted: bool, records: np.ndarray
) -> None:
    """Count the step, adapt during warm-up, and record state, terms, move and outcome in a row."""
    walker.moves[Column.TRIED.value, move] += 1
    walker.moves[Column.ACCEPTED.value, move] += accepted
    if run.adapt:
        rate = 0.5 / math.sqrt(4 + walker.moves[Column.TRIED.value, move])
        size = walker.moves[Column.STEP.value, move]
        size *= math.exp(rate * (accepted - TARGET_ACCEPTANCE))
        walker.moves[Column.STEP.value, move] = min(size, MOST_GROWTH * FIRST_STEPS[move])
    if (step + 1) % run.stride == 0:
        row = records[step // run.stride - run.first // run.stride]
        for index in range(STATE_SIZE):
            row[index] = walker.states[NOW, index]
        for term in range(TERMS):
            row[STATE_SIZE + term] = walker.terms[NOW, term]
        row[STATE_SIZE + TERMS], row[STATE_SIZE + TERMS + 1] = move, accepted


@lean_kernel
def run_rendered(
    target: Target, guides: Guides, walker: Walker, canvas: Canvas, run: Run, records: np.ndarray
) -> None:
    """Score the rendered labels, repainting only where the scene changed."""
    setting, proposal = (target.prior, target.stage, guides), walker.states[NEXT]
    for step in range(run.first, run.stop):
        move = pick_move(walker)
        size = walker.moves[Column.STEP.value, move]
        log_factor = propose(move, size, proposal, setting, walker.work, walker.stream)
        log_ratio = open_step(target, walker, log_factor)
        accepted = log_ratio > -math.inf
        if accepted:
            rect = changed_rect(walker.states, walker.shapes, target.stage, canvas.codes)
            paint(walker.states[NEXT], walker.shapes[NEXT], target.stage, rect, canvas.draft)
            accepted = close_step(target.grid, walker, canvas, rect, log_ratio)
        note_step(walker, run, step, move, accepted, records)
