"""`segment`, `segment_people` and `resume`, on a real photo."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Clothing, Evidence, Keypoint, Part
from bodyseg.core.storage import model_file
from bodyseg.sampling.levels import MAX_RECORDS
from bodyseg.sampling.viewpoint import viewpoint_scores

PHOTO = skimage.data.astronaut()
BOX = (20, 15, 365, 512)
NOSE, CHEST, FLAG, SHUTTLE = (124, 224), (330, 200), (100, 40), (150, 430)  # row, column
QUICK = {"chains": 2, "warmup": 200, "steps": 100}
ALONE = {"network": False, "detector": False}


def assert_same(one, other):
    for name in ("mask", "clothing", "parts", "probability", "keypoints", "keypoint_samples"):
        assert np.array_equal(getattr(one, name), getattr(other, name)), name


@pytest.mark.parametrize("preset", ["fast", "balanced"])
@pytest.mark.parametrize("box", [BOX, None])
def test_the_astronaut_is_segmented(preset, box):
    result = bodyseg.segment(PHOTO, box, preset=preset)
    assert (result.clothing[NOSE], result.parts[NOSE]) == (Clothing.FACE, Part.HEAD)
    assert (result.clothing[CHEST], result.parts[CHEST]) == (Clothing.UPPER, Part.TORSO)
    assert result.probability[CHEST] > 0.9 > 0.1 > result.probability[SHUTTLE]
    assert not result.mask[FLAG]
    assert np.hypot(*(result.keypoints[Keypoint.NOSE, 1::-1] - NOSE)) < 20
    assert result.keypoints[Keypoint.NOSE, 2] > 0.5 > result.keypoints[Keypoint.LEFT_ANKLE, 2]
    assert result.viewpoint in (315, 0, 45)


@pytest.mark.parametrize(
    "options", [ALONE, {"network": False}, {"preset": "paper"}, {"likelihood": "cut"}]
)
@pytest.mark.parametrize("box", [(0, 20, 250, 480), None])
def test_every_configuration_gives_a_consistent_result(options, box):
    # A pedestrian's crop, since the part model alone misses a close-up such as the astronaut.
    crop = skimage.data.camera()[30:, 30:280]
    result = bodyseg.segment(crop, box, **options, chains=2, warmup=100, steps=20)
    mask = result.mask
    assert mask.sum() > 1000
    assert np.array_equal(result.clothing > 0, mask) and np.array_equal(result.parts > 0, mask)
    assert not (result.occluder & mask).any()
    assert result.viewpoint_probabilities.sum() == pytest.approx(1)
    assert np.isfinite(result.keypoint_samples).all() and result.keypoint_samples.std(axis=0).any()
    for method in ("visits", "flat", "exponential"):
        assert viewpoint_scores(result.trace, method).sum() == pytest.approx(1)


def test_the_seed_alone_decides_the_result():
    first = bodyseg.segment(PHOTO, BOX, **QUICK, threads=1)
    assert_same(first, bodyseg.segment(Image.fromarray(PHOTO), BOX, **QUICK, threads=2))
    assert_same(first, bodyseg.segment_people(PHOTO, [BOX], **QUICK)[0])
    assert not np.array_equal(
        first.keypoints, bodyseg.segment(PHOTO, BOX, **QUICK, seed=1).keypoints
    )


@pytest.mark.parametrize(
    ("options", "first", "more"),
    [({}, 50, 251), (ALONE, 9000, 30_000), ({"preset": "paper"}, 10, 15)],
)
def test_a_resumed_run_equals_one_long_run(tmp_path, options, first, more):
    options = {**options, "chains": 2, "warmup": 100}
    bodyseg.segment(PHOTO, BOX, steps=first, **options).trace.save(tmp_path / "trace.npz")
    resumed = bodyseg.resume(bodyseg.load_trace(tmp_path / "trace.npz"), more, PHOTO)
    whole = bodyseg.segment(PHOTO, BOX, steps=first + more, **options)
    assert_same(resumed, whole)
    for name in ("steps", "states", "tallies"):
        assert np.array_equal(
            getattr(resumed.trace.samples, name), getattr(whole.trace.samples, name)
        )
    assert whole.trace.samples.log_posterior.size <= MAX_RECORDS


def test_resuming_with_other_models_is_refused(tmp_path):
    trace = bodyseg.segment(PHOTO, BOX, **ALONE, **QUICK).trace
    shutil.copy(model_file("pose-paper.npz"), tmp_path / "pose.npz")
    with pytest.raises(BodysegError, match="other fitted models"):
        bodyseg.resume(trace, 10, priors=tmp_path)


def test_a_short_or_newer_trace_is_named(tmp_path):
    path = tmp_path / "trace.npz"
    bodyseg.segment(PHOTO, BOX, **ALONE, **QUICK).trace.save(path)
    np.savez(tmp_path / "newer.npz", **{**np.load(path), "version": 99})
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(BodysegError, match=r"trace\.npz is cut short"):
        bodyseg.load_trace(path)
    with pytest.raises(BodysegError, match=r"newer\.npz .* newer bodyseg"):
        bodyseg.load_trace(tmp_path / "newer.npz")


def test_a_users_keypoint_map_moves_the_joint():
    def wrist_at_top_left(picture, box):
        maps = np.zeros((19, 20, 20))
        maps[Keypoint.RIGHT_WRIST] = -np.inf
        maps[Keypoint.RIGHT_WRIST, 12, 2] = 0
        return Evidence(keypoints=maps)

    result = bodyseg.segment(PHOTO, BOX, **ALONE, detectors=[wrist_at_top_left] * 4, steps=1500)
    window = result.maps.window
    wanted = window.to_photo(np.array([2.5 / 20 * window.width, 12.5 / 20 * window.height]))
    assert np.hypot(*(result.keypoints[Keypoint.RIGHT_WRIST, :2] - wanted)) < 25


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (None, "must return an Evidence"),
        (Evidence(keypoints=np.zeros((17, 8, 8))), r"keypoints of shape \(17, 8, 8\)"),
        (Evidence(figure=np.full((8, 8), np.nan)), "NaN"),
    ],
)
def test_bad_evidence_is_named(returned, cause):
    with pytest.raises(BodysegError, match=cause):
        bodyseg.segment(PHOTO, BOX, **ALONE, detectors=[lambda picture, box: returned])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "quick"}, "unknown preset"),
        ({"chain": 3}, "did you mean 'chains'"),
        ({"steps": 0}, "steps must be"),
        ({"likelihood": "exact"}, "likelihood must be"),
        ({"network": "no"}, "True or False"),
        ({"priors": "no such folder"}, "priors must be a folder"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_settings_are_named(options, cause):
    with pytest.raises(BodysegError, match=cause):
        bodyseg.segment(PHOTO, BOX, **options)


@pytest.mark.parametrize(
    "name", ["pose.npz", "colours.npz", "weights.json", "network.onnx", "detector.npz"]
)
def test_a_damaged_model_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(model_file(name).read_bytes()[:500])
    with pytest.raises(BodysegError, match=name):
        bodyseg.segment(PHOTO, BOX, priors=tmp_path)


@pytest.mark.parametrize("options", [{}, ALONE, {"network": False}, {"preset": "paper"}])
@pytest.mark.parametrize(
    ("size", "box"),
    [((2, 2), (0, 0, 2, 2)), ((3, 900), (0, 0, 900, 3)), ((900, 90), (40, 0, 42, 900))],
)
def test_flat_pictures_and_odd_boxes_give_a_result(options, size, box):
    result = bodyseg.segment(np.zeros((*size, 3), np.uint8), box, **options, warmup=10, steps=1)
    assert result.mask.shape == size
    assert np.isfinite(result.keypoints).all() and np.isfinite(result.probability).all()


def test_a_photo_without_people_gives_nobody():
    assert bodyseg.segment_people(skimage.data.coffee()) == []
    with pytest.raises(bodyseg.NoPersonFound):
        bodyseg.segment(skimage.data.rocket())


def test_the_person_in_front_is_the_others_occluder():
    alone = bodyseg.segment(PHOTO, BOX).mask
    pair = np.pad(PHOTO, ((0, 0), (0, 120), (0, 0)), mode="edge")
    ys, xs = np.nonzero(alone[:-60, :400])
    pair[ys + 60, xs + 220] = PHOTO[ys, xs, ::-1]  # in other colours, lower and to the right
    behind, in_front = bodyseg.segment_people(pair, [BOX, (240, 75, 585, 512)])
    assert (in_front.depth, behind.depth) == (0, 1)
    assert not (behind.mask & in_front.mask).any()
    overlap = np.pad(alone, ((0, 0), (0, 120))) & in_front.mask
    assert overlap.sum() > 5000 and behind.occluder[overlap].mean() > 0.25


def test_running_the_network_leaves_no_telemetry(tmp_path):
    code = "from bodyseg.detectors.network import load_network as load; import numpy as np\n"
    code += "load().evidence(np.zeros((90, 40, 3), np.uint8), (0, 0, 40, 90))"
    clean = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    subprocess.run([sys.executable, "-c", code], check=True, env=clean | {"HOME": str(tmp_path)})
    assert [path for path in tmp_path.rglob("*") if "onnxruntime" in path.name] == []
