import dataclasses
import sys

import numpy as np
import pytest
import skimage.data
from scipy.signal import lfilter

import bodyseg
from bodyseg import BodysegError, Keypoint
from bodyseg.model.scene import STATE_SIZE, Field
from bodyseg.model.skeleton import Joint
from bodyseg.sampling import THOROUGH_STEPS, mixing
from bodyseg.sampling.diagnostics import diagnose, to_arviz
from bodyseg.sampling.trace import ROW_SIZE

pytestmark = pytest.mark.filterwarnings(r"ignore:\s*ArviZ is undergoing:FutureWarning")
WRIST_Y = 2 * Joint.LEFT_WRIST + 1


@pytest.fixture(scope="module")
def result():
    settings = {"network": False, "detector": False, "chains": 4, "warmup": 200, "steps": 400}
    return bodyseg.segment(skimage.data.astronaut(), box=(150, 15, 365, 400), **settings)


@pytest.fixture
def ideal():
    """Records of independent draws, all at one viewpoint."""
    records = np.random.default_rng(0).normal(size=(8, 400, ROW_SIZE)).astype("f4")
    records[..., Field.VIEWPOINT] = 2
    return records


def judged(result, records):
    samples = result.trace.samples._replace(records=records)
    return diagnose(dataclasses.replace(result.trace, samples=samples))


def correlated(shape, correlation, seed=1):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape), axis=1)


@pytest.mark.parametrize(("chains", "count"), [(2, 4), (2, 9), (3, 14), (4, 101), (8, 400)])
def test_figures_agree_with_arviz(chains, count):
    arviz = pytest.importorskip("arviz")
    shape, numbers = (chains, count), np.arange(chains)[:, None]
    cases = [correlated(shape, value, seed) for value in (-0.6, 0, 0.7, 0.99) for seed in (1, 2)]
    cases += [cases[2] + numbers, cases[2] * (1 + 3 * numbers), np.exp(4 * cases[4])]
    draws = np.stack(cases, axis=-1)
    np.testing.assert_allclose(mixing.rhat(draws), [arviz.rhat(case) for case in cases])
    bulk = [arviz.ess(case, method="bulk") for case in cases]
    np.testing.assert_allclose(mixing.ess_bulk(draws), bulk)
    if count > 9:  # in fewer draws a tail can be empty, which ArviZ counts as perfect
        tail = [arviz.ess(case, method="tail", prob=mixing.TAILS) for case in cases]
        np.testing.assert_allclose(mixing.ess_tail(draws), tail)


def test_effective_size_of_an_autoregression():
    expected = 8 * 4000 * (1 - 0.8) / (1 + 0.8)
    assert mixing.ess_bulk(correlated((8, 4000), 0.8)) == pytest.approx(expected, rel=0.1)


def test_a_constant_has_no_effective_size():
    still = np.full((4, 100), 0.1)
    assert np.isnan([mixing.rhat(still), mixing.ess_bulk(still), mixing.ess_tail(still)]).all()


def test_independent_draws_have_converged(result, ideal):
    diagnosis = judged(result, ideal)
    assert diagnosis.converged and not diagnosis.advice
    assert diagnosis.rhat.shape == diagnosis.ess.shape == (len(Keypoint),)
    assert str(diagnosis).startswith("Converged on the pose and the viewpoint: 8 chains of 400")


def test_the_keypoint_on_which_chains_disagree_is_named(result, ideal):
    ideal[:4, :, WRIST_Y] += 3
    diagnosis = judged(result, ideal)
    assert not diagnosis.converged
    assert np.flatnonzero(diagnosis.rhat > 1.1).tolist() == [Keypoint.LEFT_WRIST]
    assert "disagree on the left wrist (" in str(diagnosis)
    assert "steps=4000 (--steps 4000), or bodyseg.resume(trace, 3600)" in str(diagnosis)
    assert 'preset="thorough"' in str(diagnosis)
    assert "warmup=" not in str(diagnosis)


def test_slow_chains_that_agree_need_more_steps(result, ideal):
    ideal[..., WRIST_Y] = np.sin(np.arange(400) * np.pi / 100 + np.arange(8)[:, None])
    diagnosis = judged(result, ideal)
    assert diagnosis.rhat.max() < 1.1 and not diagnosis.converged
    assert "too few independent samples of the left wrist" in str(diagnosis)
    assert [sentence[:10] for sentence in diagnosis.advice] == ["Try steps="]


@pytest.mark.parametrize("frozen_from", [0, 150])
def test_a_stuck_chain_does_not_look_converged(result, ideal, frozen_from):
    ideal[3, frozen_from:, WRIST_Y] = 0.6
    assert mixing.rhat(ideal[..., WRIST_Y]) < 1.1 and mixing.ess_bulk(ideal[..., WRIST_Y]) > 100
    diagnosis = judged(result, ideal)
    assert not diagnosis.converged and diagnosis.ess[Keypoint.LEFT_WRIST] == 0
    assert "Chain 3 is stuck for half the run or more on the left wrist." in diagnosis.findings


def test_chains_stuck_at_one_place_do_not_look_converged(result, ideal):
    ideal[:] = ideal[0, 0]
    assert not judged(result, ideal).converged


def test_a_rising_log_posterior_asks_for_more_warmup(result, ideal):
    ideal[..., STATE_SIZE] += np.linspace(0, 20, 400)
    text = str(judged(result, ideal))
    assert "log-posterior has not converged" in text and "warmup=800" in text


def test_viewpoints_are_judged_as_categories(result, ideal):
    ideal[..., Field.VIEWPOINT] = np.random.default_rng(2).choice([7, 0, 1], ideal.shape[:2])
    assert judged(result, ideal).viewpoint.converged
    ideal[..., Field.VIEWPOINT] = np.arange(8)[:, None] % 2
    assert "viewpoint has not converged (chains keep to different" in str(judged(result, ideal))


def test_the_verdict_says_which_of_pose_and_viewpoint_converged(result, ideal):
    ideal[..., Field.VIEWPOINT] = np.arange(8)[:, None] % 2
    diagnosis = judged(result, ideal)
    assert diagnosis.converged and diagnosis.advice
    assert diagnosis.verdict == "Converged on the pose, but not on the viewpoint"
    assert "mask" in diagnosis.meaning


@pytest.mark.parametrize("common", [[2], [2, 3]])
def test_a_long_visit_to_a_rare_viewpoint_is_not_judged(result, ideal, common):
    ideal[..., Field.VIEWPOINT] = np.random.default_rng(2).choice(common, ideal.shape[:2])
    ideal[0, :150, Field.VIEWPOINT] = 6  # 4.7% of the samples
    assert not judged(result, ideal).unsettled
    ideal[1, :150, Field.VIEWPOINT] = 7  # rare too, but together they count
    assert judged(result, ideal).unsettled == ["viewpoint"]


def test_thorough_is_not_advised_after_thorough(result, ideal):
    ideal[:4, :, WRIST_Y] += 3
    diagnosis = judged(result, ideal)
    assert "--preset thorough" in str(diagnosis)
    assert "thorough" not in str(dataclasses.replace(diagnosis, steps=THOROUGH_STEPS))


def test_one_chain_or_a_few_draws_prove_nothing(result, ideal):
    lone, short = judged(result, ideal[:1]), judged(result, ideal[:, :3])
    assert not lone.converged and "chains=4" in str(lone)
    assert not short.converged and "steps=" in str(short)
    assert "nan" not in str(lone) + str(short)


def test_arviz_reads_a_real_trace(result, every_pose):
    arviz = pytest.importorskip("arviz")
    data, diagnosis = to_arviz(result.trace), diagnose(result.trace)
    points = np.stack([data.posterior["x"], data.posterior["y"]], axis=-1)
    np.testing.assert_allclose(points, every_pose(result), atol=1e-3)
    np.testing.assert_array_equal(data.sample_stats["lp"], result.trace.samples.log_posterior)
    assert data.posterior["draw"][-1] == 400

    moving = ~diagnosis.stuck.any(axis=0)
    assert moving.any()
    theirs = arviz.rhat(data, var_names=["x", "y"])
    np.testing.assert_allclose(np.maximum(theirs["x"], theirs["y"])[moving], diagnosis.rhat[moving])
    assert "x[left wrist]" in arviz.summary(data, var_names=["x"], kind="stats").index


def test_errors_name_their_cause(result, monkeypatch):
    with pytest.raises(BodysegError, match=r"result\.trace.*not Result"):
        diagnose(result)
    monkeypatch.setitem(sys.modules, "arviz", None)
    with pytest.raises(BodysegError, match="pip install arviz"):
        to_arviz(result.trace)
