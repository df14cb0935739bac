"""Every move leaves a known distribution, the prior, unchanged.

Exact draws from the prior each take Metropolis–Hastings steps. If the move is reversible, the
pair (before, after) is as likely as (after, before), so every statistic rises as often as it falls.
"""

import functools

import numpy as np
import pytest

from bodyseg.model.density import log_prior
from bodyseg.model.prior import load_prior
from bodyseg.model.scene import SHAPE_SIZE, Field, Stage, points_of
from bodyseg.model.skeleton import JOINTS, PARENT
from bodyseg.randomness import new_stream
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.prior_draw import WORK_SHAPE
from bodyseg.sampling.moves.table import FIRST_STEPS, Move, propose

STAGE = Stage(40.0, 40.0, min_scale=60.0, max_scale=70.0, occluder_chance=0.4)
DRAWS = 5000
STEPS = {Move.PARALLEL_EDGES: 8, Move.KEYPOINT_MAPS: 16, Move.SLIDE: 8}  # others take one
LIMIT = 4.6  # standard errors; about 200 statistics are tried for each move
ASYMMETRIC = [
    Move.ZOOM,
    Move.MARGINAL,
    Move.CONDITIONAL,
    Move.OCCLUDER,
    Move.PARALLEL_EDGES,
    Move.KEYPOINT_MAPS,
    Move.DETECTED_POSE,
    Move.PREVIOUS_LEVEL,
]


@functools.cache
def exact_draws(model):
    generator = np.random.default_rng(1)
    return np.array([load_prior(model).draw(STAGE, generator).state for _ in range(DRAWS)])


def lopsided_guides(states):
    """Guides that all favour the left of the stage, so that a missing factor shows as a drift."""
    slope = np.exp(-0.4 * np.arange(10.0)) * np.ones((10, 1))
    lines = np.ones((2, 8, 10, 10), np.float32) * np.arange(1, 9)[:, None, None] ** 2 * slope
    spots = np.tile((slope.cumsum() / slope.sum()).reshape(10, 10), (19, 1, 1))
    pool = states[states[:, 0] < 10][:12, : 2 * JOINTS].copy()
    return Guides(5, np.arange(JOINTS), lines.astype(np.float32), spots, pool, pool)


def statistics(states, log_priors):
    bones = points_of(states) - points_of(states)[:, PARENT]
    plain = np.delete(states, Field.GAZE, axis=1)
    totals = [log_priors, points_of(states)[..., 0].sum(axis=1), np.cos(states[:, Field.GAZE])]
    return np.column_stack([plain, bones.reshape(len(states), -1), np.hypot(*bones.T).T, *totals])


def worst_drift(model, move, keep_factor=True, stretch=1.0):
    """The largest imbalance of rises and falls in any statistic, in standard errors."""
    mixture, before = load_prior(model).mixture, exact_draws(model)
    setting = (mixture, STAGE, lopsided_guides(before))
    generator = np.random.default_rng(int(move))
    stream, work, residual = new_stream(generator), np.zeros(WORK_SHAPE), np.empty(SHAPE_SIZE)
    after, old, new = before.copy(), np.empty(DRAWS), np.empty(DRAWS)
    for index in range(DRAWS):
        old[index] = new[index] = log_prior(mixture, STAGE, before[index], residual)
        for threshold in np.log(generator.random(STEPS.get(move, 1))):
            state = after[index].copy()
            factor = propose(int(move), FIRST_STEPS[move] * stretch, state, setting, work, stream)
            if factor > -np.inf:
                proposed = log_prior(mixture, STAGE, state, residual)
                if threshold < proposed - new[index] + factor * keep_factor:
                    after[index], new[index] = state, proposed
    assert (after != before).any(axis=1).sum() > 40, "the move is hardly ever accepted"
    change = statistics(after, new) - statistics(before, old)
    signs = np.sign(change) * (np.abs(change) > 1e-9)
    return np.max(np.abs(signs.sum(axis=0)) / np.sqrt(np.abs(signs).sum(axis=0) + 1))


@pytest.mark.parametrize("model", ["default", "paper"])
@pytest.mark.parametrize("move", list(Move), ids=lambda move: move.name)
def test_move_leaves_the_prior_unchanged(model, move):
    assert worst_drift(model, move) < LIMIT


@pytest.mark.parametrize("move", ASYMMETRIC, ids=lambda move: move.name)
def test_dropping_the_hastings_factor_is_caught(move):
    assert worst_drift("default", move, keep_factor=False) > LIMIT


def test_dropping_the_polar_jacobian_is_caught():
    assert worst_drift("paper", Move.SLIDE, stretch=5.0) < LIMIT
    assert worst_drift("paper", Move.SLIDE, keep_factor=False, stretch=5.0) > LIMIT
