"""The whole chain: its scores against plain formulas, and its draws against known answers."""

import dataclasses
import itertools

import numpy as np
import pytest
from scipy import special, stats

from bodyseg import Evidence, Keypoint
from bodyseg.likelihood.canvas import CONCENTRATION, REGION_OF_CODE, UNSEEN, Plane
from bodyseg.likelihood.colours import PALETTE_SIZE, load_colour_table
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.terms import Term
from bodyseg.likelihood.weights import Weights, load_weights
from bodyseg.model.labels import LIMB_JOINTS, LIMB_OF_PART, MIRRORED_KEYPOINT
from bodyseg.model.models import MODELS
from bodyseg.model.prior import load_prior
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, IS_OCCLUDER, PART_OF_CODE, render
from bodyseg.model.scene import STATE_SIZE, Field, Scene, Stage, keypoints_of
from bodyseg.randomness import new_stream
from bodyseg.readout.keypoints import keypoint_modes
from bodyseg.sampling.chain import Chain
from bodyseg.sampling.invariance import measure_drift
from bodyseg.sampling.levels import GUIDED_LADDER, Plan, search
from bodyseg.sampling.metropolis import Run
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.own import Own
from bodyseg.sampling.posterior import Level, Posterior
from bodyseg.sampling.records import ROW_SIZE, LevelTrace
from bodyseg.sampling.starts import draw_start

SHAPE = (200, 130)
STAGE = Stage(130.0, 200.0, 100.0, 200.0)
SKIN = (215, 160, 130)
PAINTS = np.array(
    [(0, 0, 0), (60, 40, 30), SKIN, (200, 30, 40), SKIN, (30, 50, 140), SKIN, (9, 9, 9)]
)
FLAT = Weights(colour=0, skin=0, outline=0, seams=0, box=0, area=0, outside=0, occluder=0)


def drawn_person(seed, model="default"):
    """A standing person drawn from the prior, painted over noisy bands: the scene and its view."""
    random, state = np.random.default_rng(seed), np.zeros(Field.END)
    state[:2], state[Field.LOG_SCALE] = (65, 100), np.log(160)
    state[Field.BAND_EDGES : Field.OCCLUDED] = random.random(7)
    while not load_prior(model).fill_shape(state, (0, 0), random):
        pass
    codes = render(Scene(state), STAGE, SHAPE)
    body = CLOTHING_OF_CODE[codes] > 0
    bands = random.integers((60, 130, 60), (140, 220, 160), (8, 3))[codes // 8 % 8]
    picture = np.where(body[..., None], PAINTS[CLOTHING_OF_CODE[codes]], bands)
    picture = (picture + random.normal(0, 6, picture.shape)).clip(0, 255).astype(np.uint8)
    ys, xs = np.nonzero(body)
    box = (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
    return Scene(state), Observation(picture, box, load_colour_table(model))


def pixel_terms_from_scratch(codes, grid, colour_weight):
    colour, pseudo = 0.0, CONCENTRATION / PALETTE_SIZE
    for region in np.unique(REGION_OF_CODE[codes]):
        inside = grid.colours[(REGION_OF_CODE[codes] == region) & (grid.colours != UNSEEN)]
        counts = np.bincount(inside, minlength=PALETTE_SIZE)
        colour += (special.gammaln(counts + pseudo) - special.gammaln(pseudo)).sum()
        colour -= special.gammaln(counts.sum() + CONCENTRATION) - special.gammaln(CONCENTRATION)
    classes, limbs = CLOTHING_OF_CODE[codes], LIMB_OF_PART[PART_OF_CODE[codes]]
    planes = grid.planes.astype(float)
    pixels = planes[Plane.OCCLUDER][IS_OCCLUDER[codes]].sum()
    pixels += planes[Plane.HIDDEN][IS_HIDDEN[codes]].sum()
    pixels += sum(planes[Plane.CLOTHING + c - 1][classes == c].sum() for c in range(1, 8))
    pixels += sum(planes[Plane.LIMBS + c - 1][limbs == c].sum() for c in range(1, 7))
    edges = (
        grid.boundary[classes[:, :-1], classes[:, 1:]] * planes[Plane.RIGHT_EDGE, :, :-1]
    ).sum()
    edges += (grid.boundary[classes[:-1], classes[1:]] * planes[Plane.LOWER_EDGE, :-1]).sum()
    return colour_weight * colour, pixels, edges


@pytest.mark.parametrize("level", [0, 3, 5])
@pytest.mark.parametrize(("model", "likelihood"), [("default", "rendered"), ("paper", "cut")])
def test_incremental_scores_equal_scores_from_scratch(model, likelihood, level):
    random, (_, observation) = np.random.default_rng(level), drawn_person(level, model)
    noise = Evidence(limbs=random.normal(size=(6, 20, 13)), keypoints=random.random((19, 9, 7)))
    covered = np.zeros(SHAPE, bool)
    covered[150:, :50] = True
    observation = dataclasses.replace(observation, evidence={"noise": noise}, covered=covered)
    # Hot, and with the occluder free, so that every kind of move gets accepted.
    weights = Weights(temperature=3, softening=10, occluder=0, apart=1)
    options = {"model": MODELS[model], "likelihood": likelihood}
    posterior = Posterior(observation, load_prior(model), weights, **options)
    chain, fresh = (Chain(posterior, new_stream(random)) for _ in range(2))
    for each in (chain, fresh):
        each.enter(Level(level, 48, cold=False))
    chain.place(draw_start(posterior, random))
    grid, _, cutter = posterior.scorer(48, cold=False)
    for _ in range(8):
        chain.advance(Run(0, 15 if cutter else 400, 1, False))
        scene = Scene(chain.state)
        codes = render(scene, posterior.stage, grid.colours.shape, level)
        codes = cutter.cut(codes) if cutter else codes
        expected = pixel_terms_from_scratch(codes, grid, weights.colour / 30 * (64 / 48) ** 2)
        assert chain.terms[[Term.COLOUR, Term.PIXELS, Term.EDGES]] == pytest.approx(
            expected, abs=1e-4
        )
        prior = posterior.prior.log_density(scene, posterior.stage)
        assert chain.terms[Term.PRIOR] == pytest.approx(prior)
        fresh.place(scene.state)
        assert chain.terms == pytest.approx(fresh.terms, abs=1e-6)
    assert chain.tallies[1].sum() > 15


def test_chains_keep_a_posterior_that_importance_sampling_gives():
    """Both stages of a step and the keypoint term, against reweighted draws from the prior."""
    random, prior = np.random.default_rng(0), load_prior()
    heat = np.zeros((19, 10, 10))
    heat[Keypoint.LEFT_WRIST] = 0.3 * np.arange(10)
    evidence = {"mine": Evidence(keypoints=heat, viewpoint=np.linspace(0, 2, 8))}
    observation = dataclasses.replace(drawn_person(0)[1], evidence=evidence)
    posterior = Posterior(observation, prior, dataclasses.replace(FLAT, outside=0.01))
    posterior.stage = STAGE
    chain = Chain(posterior, new_stream(random))
    chain.enter(Level(5, 24))
    draws, log_weights = [], []
    for _ in range(6000):
        draws.append(prior.draw(STAGE, random).state)
        log_weights.append(chain.place(draws[-1]) - chain.terms[Term.PRIOR])
    before = np.array(draws)[random.choice(len(draws), 1500, p=special.softmax(log_weights))]
    after, changes = [], []
    for state in before:
        start = chain.place(state)
        chain.advance(Run(0, 150, 150, False))
        after.append(chain.state)
        changes.append(chain.terms.sum() - start)
    assert np.std(changes) > 3
    assert abs(stats.ttest_1samp(changes, 0).statistic) < 4
    moved = keypoints_of(np.array(after) - before)[:, Keypoint.LEFT_WRIST, 0]
    assert abs(stats.ttest_1samp(moved, 0).statistic) < 4


def test_the_sampler_recovers_poses_drawn_from_the_model():
    misses = []
    for seed in range(6):
        scene, observation = drawn_person(seed)
        posterior = Posterior(observation, load_prior(), load_weights("generative"))
        samples = search(posterior, Plan(chains=6, warmup=4000, steps=1), seed).warmup[-2]
        # Flat paint hardly shows front from back, so either naming of the sides will do.
        namings = (samples.best.keypoints, samples.best.keypoints[MIRRORED_KEYPOINT])
        errors = [np.hypot(*(found - scene.keypoints)[LIMB_JOINTS].T) / 160 for found in namings]
        misses.append(min(errors, key=np.mean))
    assert np.median(misses) < 0.03
    assert np.mean(np.array(misses) < 0.1) > 0.85


def test_threads_do_not_change_the_samples():
    posterior = Posterior(drawn_person(0)[1], load_prior(), load_weights("generative"))
    one, three = (search(posterior, Plan(3, 200, 100, threads=n), 5).samples for n in (1, 3))
    assert np.array_equal(one.records, three.records)


@pytest.mark.parametrize("term", ["colour", "skin", "outline"])
def test_each_pixel_term_counts_once_in_a_step(term):
    """Between two scenes that differ in one term by 1, a chain spends its time as 1 to e."""
    scene, observation = drawn_person(0)
    scene.state[Field.OCCLUDER.span] = 0, 0, 0, 0, 20
    other = scene.state.copy()
    other[Field.TROUSER] -= 0.3

    def swap(current, generator):
        return Scene((scene.state + other) - current.state), prior_gap * (
            1 if current.state[Field.TROUSER] > other[Field.TROUSER] + 0.1 else -1
        )

    def chain_with(weight):
        weights = dataclasses.replace(FLAT, **{term: weight}, seams=weight * (term == "outline"))
        posterior = Posterior(observation, load_prior(), weights, own=Own(moves=[swap]))
        chain = Chain(posterior, np.ones(1, np.uint64), [m for m in Move if m != Move.OWN])
        chain.enter(Level(5, 48))
        return chain

    prior_gap = -np.diff([load_prior().log_density(Scene(s), STAGE) for s in (scene.state, other)])[
        0
    ]
    gap = chain_with(1.0).place(scene.state) - chain_with(1.0).place(other) - prior_gap
    chain = chain_with(1 / abs(gap))
    chain.place(scene.state)
    trousers = chain.advance(Run(0, 1500, 1, False))[:, Field.TROUSER]
    share = np.mean(trousers > other[Field.TROUSER] + 0.1)
    assert share == pytest.approx(special.expit(np.sign(gap)), abs=0.04)


def test_the_compiled_loop_samples_a_posterior_that_can_be_summed():
    """With two bands and the rest still, only one edge and the bands' direction vary."""
    scene, observation = drawn_person(1)
    posterior = Posterior(observation, load_prior(), dataclasses.replace(FLAT, colour=0.004))
    posterior.stage = STAGE._replace(bands=2)
    chain = Chain(posterior, np.ones(1, np.uint64), [m for m in Move if m != Move.BACKGROUND])
    chain.enter(Level(5, 32))
    scores, colours, state = [], [], scene.state.copy()
    state[Field.OCCLUDER.span] = 0, 0, 0, 0, 20
    for vertical, edge in itertools.product((0, 1), np.linspace(0.001, 0.999, 400)):
        state[[Field.VERTICAL_BANDS, Field.BAND_EDGES]] = vertical, edge
        scores.append(chain.place(state))
        colours.append(chain.terms[Term.COLOUR])
    chances = special.softmax(scores)
    mean = chances @ colours
    spread = np.sqrt(chances @ (colours - mean) ** 2)
    records = chain.advance(Run(0, 200_000, 20, False))
    assert spread > 0.5
    assert records[:, STATE_SIZE + Term.COLOUR].mean() == pytest.approx(mean, abs=0.15 * spread)


def test_excursions_keep_the_posterior_of_the_cut():
    """With every pixel term off, the cut's posterior is the prior, whatever the scout samples."""
    prior, random = load_prior("paper"), np.random.default_rng(0)
    posterior = Posterior(drawn_person(0)[1], prior, FLAT, model=MODELS["paper"], likelihood="cut")
    posterior.stage = STAGE
    posterior.uncut.marks = posterior.marks._replace(viewpoint=np.linspace(0, 7, 8))
    chain = Chain(posterior, new_stream(random))
    chain.enter(Level(5, 16, cold=False))
    before = np.array([prior.draw(STAGE, random).state for _ in range(1500)])
    assert measure_drift(prior, STAGE, before, chain._excursion, 1, random)
    unweighed = measure_drift(prior, STAGE, before, lambda s: 0 * chain._excursion(s), 1, random)
    assert not unweighed


def test_chains_that_agree_get_equal_shares_and_a_stuck_one_gets_few():
    records = np.zeros((3, 200, ROW_SIZE), np.float32)
    records[..., 0] = np.arange(3)[:, None]
    records[..., STATE_SIZE] = np.random.default_rng(0).normal([[0], [-6], [3]], 8, (3, 200))
    level = LevelTrace(5, 40.0, np.arange(200), records, np.zeros(0))
    assert np.bincount(level.thinned(90)[:, 0].astype(int)).tolist() == [30, 30, 30]
    records[1, :, STATE_SIZE] -= 150
    assert np.sum(level.thinned(90)[:, 0] == 1) <= 1


def test_left_and_right_swapped_gets_its_share_and_the_ankles_keep_apart():
    """Maps that are 70% sure which leg is which, and a prior too loose to care."""
    scene, observation = drawn_person(0)
    ankles = [Keypoint.LEFT_ANKLE, Keypoint.RIGHT_ANKLE]
    points = scene.keypoints
    points[ankles, 0] = 65 + np.array([14, -14])
    cells = np.stack(np.meshgrid(np.arange(65), np.arange(100)), -1) * 2 + 1
    peaks = np.exp(-0.5 * ((cells - points[:, None, None]) ** 2).sum(-1) / 2.5**2) + 1e-12
    peaks[ankles] = 0.7 * peaks[ankles] + 0.3 * peaks[ankles[::-1]]
    evidence = {"mine": Evidence(keypoints=np.log(peaks))}
    weights = dataclasses.replace(FLAT, slack=30.0, apart=5.0)
    posterior = Posterior(
        dataclasses.replace(observation, evidence=evidence), load_prior(), weights
    )
    samples = search(posterior, Plan(4, 200, 2500, GUIDED_LADDER), 0).samples
    poses = keypoints_of(samples.states).reshape(-1, 19, 2)
    left, right = (poses[:, ankle, 0] > 65 for ankle in ankles)
    assert np.mean(np.hypot(*np.diff(poses[:, ankles], axis=1)[:, 0].T) < 8) < 0.02
    assert np.mean(right & ~left) == pytest.approx(0.09 / 0.58, abs=0.04)
    assert keypoint_modes(poses, 160)[ankles] == pytest.approx(points[ankles], abs=2)


def test_the_mode_of_ankles_that_are_close_and_often_swapped_keeps_them_apart():
    random = np.random.default_rng(0)
    poses = random.normal(0, 1.5, (400, 19, 2))
    sides = random.choice((-6, 6), 400)
    poses[:, Keypoint.LEFT_ANKLE, 0] += sides
    poses[:, Keypoint.RIGHT_ANKLE, 0] -= sides
    left, right = keypoint_modes(poses, 100)[[Keypoint.LEFT_ANKLE, Keypoint.RIGHT_ANKLE], 0]
    assert abs(left - right) == pytest.approx(12, abs=1)
