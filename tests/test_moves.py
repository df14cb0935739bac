"""Every move leaves a known distribution, the prior, unchanged."""

import functools

import numpy as np
import pytest

import bodyseg
from bodyseg import BodysegError, Joint
from bodyseg.likelihood.marks import Marks
from bodyseg.model.prior import load_prior
from bodyseg.model.scene import POINTS_END, Stage
from bodyseg.model.skeleton import JOINTS
from bodyseg.randomness import new_stream
from bodyseg.sampling.invariance import DRIFT_LIMIT, measure_drift
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.prior_draw import WORK_SHAPE
from bodyseg.sampling.moves.table import FIRST_STEPS, Move
from bodyseg.sampling.slow import propose

STAGE = Stage(40.0, 40.0, min_scale=50.0, max_scale=70.0, occluder_chance=0.4)
DRAWS = 4000
STEPS = {Move.PARALLEL_EDGES: 8, Move.KEYPOINT_MAPS: 30}  # most take one
STEPS |= dict.fromkeys((Move.SLIDE, Move.VIEWPOINT, Move.DETECTED_POSE, Move.PREVIOUS_LEVEL), 4)
IN_PYTHON = (Move.EXCURSION, Move.OWN)  # test_sampler.py has these
CARTESIAN = (Move.SWEEP, Move.DETAILS)
CASES = [("default", move) for move in Move if move not in IN_PYTHON]
CASES += [("paper", move) for _, move in CASES if move not in CARTESIAN]
ASYMMETRIC = [
    Move.ZOOM,
    Move.MARGINAL,
    Move.CONDITIONAL,
    Move.OCCLUDER,
    Move.PARALLEL_EDGES,
    Move.KEYPOINT_MAPS,
    Move.DETECTED_POSE,
    Move.PREVIOUS_LEVEL,
    *CARTESIAN,
]


@functools.cache
def exact_draws(model):
    generator = np.random.default_rng(1)
    return np.array([load_prior(model).draw(STAGE, generator).state for _ in range(DRAWS)])


@functools.cache
def lopsided_setting(model):
    """Guides that all favour the left of the stage, so that a missing factor shows as a drift."""
    prior, states = load_prior(model), exact_draws(model)
    slope = np.exp(-0.6 * np.arange(10.0)) * np.ones((10, 1))
    lines = np.ones((2, 8, 10, 10), np.float32) * np.arange(1, 9)[:, None, None] ** 4 * slope**0.5
    spots = np.tile((slope.cumsum() / slope.sum()).reshape(10, 10), (19, 1, 1))
    pool = states[states[:, 0] < 10][:12, :POINTS_END].copy()
    heat = np.tile(0.5 * np.log(slope, dtype=np.float32), (19, 1, 1))
    scores = (heat, np.resize([-0.5, 0.2, 0.2], 19), np.zeros(19, bool), np.linspace(0, 1, 8))
    marks = Marks(*scores, np.zeros((2, 4)), 0.0, 1.0, 8.0)
    components = np.arange(1.0, prior.weights.size + 1).cumsum()
    found = (lines.astype(np.float32), spots, pool, pool)
    return (
        prior.mixture,
        STAGE,
        Guides(5, np.arange(JOINTS), *found, prior.split, marks, components),
    )


def checked(model, move, keep_factor=True):
    generator, setting = np.random.default_rng(int(move)), lopsided_setting(model)
    stream, work = new_stream(generator), np.zeros(WORK_SHAPE)

    def edit(state):
        factor = propose(int(move), FIRST_STEPS[move], state, setting, work, stream)
        return factor if keep_factor or factor == -np.inf else 0.0

    draws = exact_draws(model)
    return measure_drift(load_prior(model), STAGE, draws, edit, STEPS.get(move, 1), generator)


@pytest.mark.parametrize(("model", "move"), CASES, ids=lambda case: getattr(case, "name", case))
def test_move_leaves_the_prior_unchanged(model, move):
    assert checked(model, move)


@pytest.mark.parametrize("move", ASYMMETRIC, ids=lambda move: move.name)
def test_dropping_the_hastings_factor_is_caught(move):
    assert checked("default", move, keep_factor=False).drift > DRIFT_LIMIT


@pytest.mark.parametrize("move", [Move.VIEWPOINT, Move.SLIDE, Move.ZOOM], ids=lambda m: m.name)
def test_a_factor_is_the_jacobian_found_by_differences(move):
    """With its random numbers fixed, each of these moves is a smooth map of the joints."""
    setting, work, factors = lopsided_setting("paper"), np.zeros(WORK_SHAPE), []
    for seed, state in enumerate(exact_draws("paper")[:30]):
        states = state + 1e-6 * np.eye(POINTS_END + 1, len(state), -1)
        for each in states[::-1]:
            stream = new_stream(np.random.default_rng(seed))
            factor = propose(int(move), FIRST_STEPS[move], each, setting, work, stream)
        if factor > -np.inf:
            slopes = (states[1:] - states[0])[:, :POINTS_END] / 1e-6
            assert factor == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-3)
            factors.append(factor)
    assert np.abs(factors).max() > 0.03


def test_a_move_without_a_branch_is_an_error():
    state, stream = exact_draws("default")[0].copy(), np.ones(1, np.uint64)
    with pytest.raises(NotImplementedError, match="no branch"):
        propose(len(Move), 0.0, state, lopsided_setting("default"), np.zeros(WORK_SHAPE), stream)


def stretch_forearm(scene, generator, jacobian=True):
    change = generator.normal(0, 0.4)
    elbow, wrist = scene.points[[Joint.LEFT_ELBOW, Joint.LEFT_WRIST]]
    scene.points[[Joint.LEFT_WRIST, Joint.LEFT_FINGERS]] += (np.exp(change) - 1) * (wrist - elbow)
    return scene, 2 * change * jacobian


def test_the_public_check_passes_a_right_move_and_names_the_drift_of_a_wrong_one():
    assert str(bodyseg.check_move(stretch_forearm, draws=2000)).startswith("Passed")
    wrong = bodyseg.check_move(functools.partial(stretch_forearm, jacobian=False), draws=2000)
    assert not wrong and wrong.statistic == "the length of the bone to left_wrist"
    idle = bodyseg.check_move(lambda scene, generator: (scene, 0.0), draws=100)
    assert not idle and str(idle).startswith("Undecided")
    with pytest.raises(BodysegError, match="must return a Scene"):
        bodyseg.check_move(lambda scene, generator: scene, draws=1)
