"""Traces, priors, colours and weights: released files open, and damaged ones are refused."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import bodyseg
from bodyseg import BodysegError, Keypoint
from bodyseg.core.storage import model_file
from bodyseg.likelihood.colours import load_colour_table
from bodyseg.likelihood.terms import Term
from bodyseg.likelihood.weights import load_weights, write_weights
from bodyseg.model import layout
from bodyseg.model.prior import load_prior
from bodyseg.model.renderer import render
from bodyseg.model.scene import Field, Scene
from bodyseg.sampling.moves.table import Move

RELEASED = Path(__file__).parent / "released"  # version-1 files, from scikit-image's astronaut
PHOTO, BOX = skimage.data.astronaut(), (20, 15, 365, 512)
TINY = {"network": False, "detector": False, "chains": 2, "warmup": 20, "steps": 4}


@pytest.fixture(scope="module")
def trace():
    return bodyseg.segment(PHOTO, BOX, working_size=64, **TINY).trace


def test_a_version_1_trace_and_prior_give_the_figures_that_they_gave():
    old = bodyseg.load_trace(RELEASED / "trace.npz")
    assert old.best.keypoints[Keypoint.LEFT_WRIST] == pytest.approx((37.30385, 51.25022))
    assert old.best.viewpoint == 45
    first = old.samples.terms[0, 0]
    assert first[[Term.BOX, Term.EDGES, Term.OWN]] == pytest.approx((7.105643, -39.748142, 0))
    assert list(old.samples.moves[0, :3]) == [Move.SWING, Move.SHIFT, Move.CONDITIONAL]
    assert old.samples.tallies[:, 0, Move.CONDITIONAL].sum() == 2
    density = load_prior("paper", RELEASED / "priors").log_density(old.best, old.stage)
    assert density == pytest.approx(-17.900144)


def test_version_1_weights_serve_the_small_network_and_give_real_rates():
    weights = load_weights("small", RELEASED / "priors")
    assert (weights.slack, weights.trust["network"].keypoints) == (3.75, 3.28)
    assert weights.readouts["visibility"]["bias"] == pytest.approx(-2.8009 + np.log(9))
    result = bodyseg.segment(PHOTO, BOX, preset="fast", priors=RELEASED / "priors")
    assert np.hypot(*(result.keypoints[Keypoint.NOSE, :2] - (224, 124))) < 20
    assert result.mask[330, 200] and not result.mask[100, 40]


def test_a_trace_loads_by_name(trace):
    stored = trace.to_arrays()
    states, terms, moves = (len(stored[f"{kind}_names"]) for kind in ("state", "term", "move"))
    columns = [*np.arange(states)[::-1], *np.arange(states, states + terms)[::-1], -2, -1]
    for name in ("state_names", "term_names", "move_names", "states", "step_sizes"):
        stored[name] = stored[name][..., ::-1]
    stored["pools"] = stored["pools"][..., ::-1]
    for number in range(len(trace.levels)):
        stored[f"tallies{number}"] = stored[f"tallies{number}"][..., ::-1]
        records = stored[f"records{number}"] = stored[f"records{number}"][..., columns]
        records[..., -2] = moves - 1 - records[..., -2]
    loaded = bodyseg.Trace.from_arrays(stored)
    for ours, theirs in zip(
        (*trace.levels, trace.checkpoint), (*loaded.levels, loaded.checkpoint), strict=True
    ):
        assert all(map(np.array_equal, ours, theirs))


def test_a_scene_from_before_a_field_was_added_keeps_its_other_fields(trace):
    stored = {k: np.delete(v, Field.HEM) for k, v in layout.scene_arrays(trace.best).items()}
    expected = trace.best.state
    expected[Field.HEM] = 0
    assert np.array_equal(layout.load_scene(stored, "old").state, expected)
    stored["scene_names"][60] = "tail"
    with pytest.raises(BodysegError, match="'tail', which this bodyseg does not know"):
        layout.load_scene(stored, "new")


def test_a_prior_loads_by_name(tmp_path):
    prior, path = load_prior("paper"), tmp_path / "pose-paper.npz"
    prior.save(path)
    stored = dict(np.load(path))
    stored["names"][[Field.SLEEVE, Field.HAIR]] = "hair", "sleeve"
    np.savez(path, **stored)
    means = load_prior("paper", tmp_path).mixture.mean
    assert np.array_equal(means[..., Field.HAIR], prior.mixture.mean[..., Field.SLEEVE])


def spoiled(array, random):
    """Each way of damaging one array."""
    yield from (array[None], np.array("text"), np.array([]))
    if array.ndim:
        yield from (array[:-1], array[..., :-1], array[..., :0])
    if array.dtype.kind in "iuf" and array.size:
        for value in (np.nan, np.inf, -1e30, 1e9, -3, 200):
            changed = array.astype(int if array.dtype.kind != "f" and abs(value) < 1e18 else float)
            changed.flat[random.integers(array.size)] = value
            yield changed
        yield array * 100


def test_a_damaged_trace_is_refused_or_harmless(trace):
    random, stored, refused = np.random.default_rng(0), trace.to_arrays(), 0
    edits = [{name: bad} for name, array in stored.items() for bad in spoiled(array, random)]
    about = json.loads(str(stored["about"]))
    for part, fields in about.items():
        for name in fields:
            for value in (None, "text", -5, 1e300, [], [9, 9, 0, 0], {}):
                edits.append(
                    {"about": np.array(json.dumps(about | {part: fields | {name: value}}))}
                )
    for edit in edits:
        try:
            loaded = bodyseg.Trace.from_arrays(stored | edit)
        except BodysegError:
            refused += 1
            continue
        for state in (*loaded.thinned(2), loaded.checkpoint.states[0]):
            render(Scene(state), loaded.stage, (16, 16))
    assert refused > 0.75 * len(edits)
    with pytest.raises(BodysegError, match="a scene has"):
        bodyseg.Trace.from_arrays(stored | {"states": stored["states"] * 1000})


def test_a_checkpoint_beyond_the_prior_is_refused(trace):
    stored = trace.to_arrays()
    stored["states"] = stored["states"].copy()
    stored["states"][:, Field.COMPONENT] = 99
    with pytest.raises(BodysegError, match="damaged"):
        bodyseg.resume(bodyseg.Trace.from_arrays(stored), 4)


def test_a_damaged_prior_is_refused_or_finite(tmp_path):
    random, path, refused = np.random.default_rng(0), tmp_path / "pose-paper.npz", 0
    stored = dict(np.load(RELEASED / "priors" / path.name))
    names = ["polar", "blocks", "coordinates1", "weights1", "means1", "covariances1"]
    edits = [{name: bad} for name in names for bad in spoiled(stored[name], random)]
    for edit in edits:
        np.savez(path, **stored | edit)
        try:
            assert all(np.isfinite(part).all() for part in load_prior("paper", tmp_path).mixture)
        except BodysegError as error:
            refused += path.name in str(error)
        path.unlink()
    assert refused > 0.9 * len(edits)


def test_a_damaged_table_of_colours_is_refused(tmp_path):
    stored = dict(np.load(model_file("colours.npz")))
    table = stored["log_ratios"]
    for number, bad in enumerate((table[1:], table[:, 1:], table * np.nan, table + 1e9)):
        (folder := tmp_path / str(number)).mkdir()
        np.savez(folder / "colours.npz", **stored | {"log_ratios": bad})
        with pytest.raises(BodysegError, match=r"colours\.npz is damaged"):
            load_colour_table("default", folder)


@pytest.mark.parametrize("value", [None, "1", -1, float("nan"), 1e300, [1]])
@pytest.mark.parametrize("name", ["temperature", "slack", "smoothness", "trust", "readouts"])
def test_a_damaged_weight_is_refused(tmp_path, name, value):
    write_weights(path := tmp_path / "weights.json", {"parts": load_weights("parts")})
    stored = json.loads(path.read_text())
    stored["configurations"]["parts"][name] = value
    path.write_text(json.dumps(stored))
    with pytest.raises(BodysegError, match=r"weights\.json is damaged"):
        load_weights("parts", tmp_path)


def test_a_priors_folder_needs_a_model(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(BodysegError, match="holds no fitted model"):
        bodyseg.Settings(priors=tmp_path)
    shutil.copy(model_file("weights.json"), tmp_path)
    assert bodyseg.Settings(priors=tmp_path).priors == tmp_path
