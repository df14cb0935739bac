"""Released result files open whole, and damaged ones never reach a kernel."""

import zlib
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import bodyseg
from bodyseg import BodysegError, Clothing, Garment, Hints
from bodyseg.exports import cut_out

RELEASED = Path(__file__).parent / "released" / "result.npz"  # version 1, of this photo
PHOTO, BOX = skimage.data.astronaut()[::2, ::2], (10, 8, 182, 256)
MAPS = ("mask", "alpha", "probability", "clothing", "garments", "parts", "occluder", "whole")


def test_a_version_1_result_gives_what_it_gave():
    old = bodyseg.load(RELEASED)
    sums = {"mask": 3145300625, "clothing": 2194674048, "parts": 1468215212}
    sums |= {"limbs": 947275023, "occluder": 3617033963}
    assert {name: zlib.crc32(getattr(old, name).tobytes()) for name in sums} == sums
    assert old.probability.sum() == pytest.approx(25815.193)
    assert old.keypoints[0] == pytest.approx([115.35532754, 59.36439468, 0.98668])
    assert (old.sleeves, old.trousers, old.score, old.box) == ("medium", "long", 1, BOX)
    assert old.trace.samples.states.shape[:2] == (2, 4)


def test_a_version_1_result_answers_the_newer_questions(tmp_path):
    bodyseg.load(RELEASED).save(tmp_path / "again.npz")
    for old in map(bodyseg.load, (RELEASED, tmp_path / "again.npz")):
        assert np.array_equal(old.garments == Garment.TOP, old.clothing == Clothing.UPPER)
        assert np.array_equal(old.alpha > 0.5, old.mask)
        assert (old.whole >= old.mask | old.occluder).all()
        assert 0.8 < old.quality < 1 and not old.hints and old.sleeves == "medium"
        areas = [draw.region.area / old.region.area for draw in old.draws(4)]
        assert len(set(areas)) == 4 and areas == pytest.approx([1] * 4, abs=0.2)
        assert cut_out(PHOTO, old, "hair").getbbox()[3] < 100


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("result") / "new.npz"
    settings = {"preset": "fast", "working_size": 64, "warmup": 20, "steps": 4, "refine_above": 1}
    result = bodyseg.segment(PHOTO, BOX, hints=Hints(person=[(100, 200)]), **settings)
    result.save(path)
    return result, path


def test_a_new_result_comes_back_the_same(saved):
    result, loaded = saved[0], bodyseg.load(saved[1])
    assert result.borders is not None
    for one, other in [(result, loaded), (result.draws(1)[0], loaded.draws(1)[0])]:
        for name in (*MAPS, "keypoints", "quality", "sleeves"):
            assert np.array_equal(getattr(one, name), getattr(other, name))


def damaged(array, generator):
    edits = [
        lambda a: a // 2,
        lambda a: a * 3,
        lambda a: a.astype(np.int64) * -1000,
        lambda a: a * 1e30,
        lambda a: a * np.nan,
        lambda a: np.roll(a, 1),
        lambda a: a.T,
        lambda a: a[None],
        lambda a: np.atleast_1d(a)[:-1],
        lambda a: np.atleast_1d(a)[:0],
        lambda a: np.array("text"),
    ]
    edit = edits[generator.integers(0 if array.dtype.kind in "biuf" else 5, len(edits))]
    return edit(array)


@pytest.mark.parametrize("version", [1, 2])
def test_a_damaged_result_is_refused_by_name_or_still_works(version, saved, tmp_path):
    arrays, path = dict(np.load(RELEASED if version == 1 else saved[1])), tmp_path / "edited.npz"
    names, generator = [n for n in arrays if "/" not in n], np.random.default_rng(version)
    refused = 0
    for name in names * 5:
        # Half the time there is no trace, whose own checks would catch some edits.
        kept = arrays if generator.random() < 0.5 else {n: arrays[n] for n in names}
        np.savez(path, **kept | {name: damaged(arrays[name], generator)})
        try:
            result = bodyseg.load(path)
        except BodysegError as error:
            assert "edited.npz" in str(error)
            refused += 1
        else:
            for each in (result, *result.draws(1)):
                assert {getattr(each, name).shape for name in MAPS} == {result.size[::-1]}
    assert refused > 2.5 * len(names)


def test_a_halved_size_is_refused(tmp_path):
    arrays = dict(np.load(RELEASED))
    np.savez(tmp_path / "halved.npz", **arrays | {"size": arrays["size"] // 2})
    with pytest.raises(BodysegError, match="do not fit together"):
        bodyseg.load(tmp_path / "halved.npz")
