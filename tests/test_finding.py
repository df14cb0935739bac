"""Whole photos with no box: who is found, once, and whole."""

from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Hints, Keypoint
from bodyseg.datasets.spreadsheets import read_viewpoints
from bodyseg.detectors.network.boxes import box_iou
from bodyseg.evaluation.viewpoints import measure_viewpoints
from bodyseg.images import open_photo
from bodyseg.pipeline.glancing import follow
from bodyseg.pipeline.scanning import _spans
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

PHOTO = skimage.data.astronaut()
BOX, NOSE, CHEST = (20, 15, 365, 512), (224, 124), (200, 330)
PAIR = np.hstack([PHOTO[:, :425], PHOTO[:, :425]])


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture(scope="module")
def upright():
    return bodyseg.segment(PHOTO)


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_each_person_is_found_once(preset):
    found = bodyseg.segment_people(PAIR, preset=preset)
    truth = np.array([BOX, np.add(BOX, (425, 0, 425, 0))])
    assert len(found) == 2
    assert (box_iou(truth, np.array([person.box for person in found])).max(axis=1) > 0.7).all()


@pytest.mark.parametrize("turn", [1, 2, 3])
def test_a_turned_photo_gives_the_upright_answer_turned(upright, turn):
    result = bodyseg.segment(np.rot90(PHOTO, turn))
    assert iou(np.rot90(result.mask, -turn), upright.mask) > 0.9
    nose = np.zeros(PHOTO.shape[:2])
    nose[NOSE[::-1]] = 1
    expected = np.argwhere(np.rot90(nose, turn))[0, ::-1]
    assert np.hypot(*(result.keypoints[Keypoint.NOSE, :2] - expected)) < 20
    assert result.trace.origin.turn == 4 - turn


def test_a_guessed_box_on_the_face_grows_to_the_whole_person():
    glance = follow(open_photo(PHOTO), (150, 30, 300, 260), make_settings())
    assert box_iou(np.array([glance.tight_box]), np.array([BOX])) > 0.75


def test_small_people_all_over_a_wide_photo_are_found():
    photo = Image.fromarray(skimage.data.gravel()).convert("RGB").resize((6000, 900))
    person = Image.fromarray(skimage.data.camera()).convert("RGB").resize((300, 300))
    places = [(100 + 1100 * number, 110 * number) for number in range(6)]
    for place in places:
        photo.paste(person, place)
    found = bodyseg.segment_people(photo, preset="fast")
    corners = sorted((round(one.box[0]), round(one.box[1])) for one in found)
    assert len(corners) == 6 and np.abs(np.subtract(corners, places)).max() < 70


@pytest.mark.parametrize("seed", range(10))
def test_whatever_fits_the_overlap_lies_whole_in_a_tile(seed):
    random = np.random.default_rng(seed)
    length, overlap = int(random.integers(1, 9000)), random.uniform(50, 400)
    spans = np.array(_spans(length, 1000, overlap))
    assert spans[0, 0] == 0 and spans[-1, 1] == length and np.diff(spans).max() <= 1001
    assert (spans[:-1, 1] - spans[1:, 0] >= overlap - 1).all()


@pytest.mark.parametrize("name", ["coffee", "rocket", "chelsea"])
def test_a_box_on_nothing_has_a_low_score_and_no_mask(name):
    photo = getattr(skimage.data, name)()
    result = bodyseg.segment(photo, (150, 20, 330, 290))
    assert result.score < 0.2 and not result.mask.any()
    assert bodyseg.segment_people(photo) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 640), (700, 2)])
def test_nobody_is_found_in_a_sliver(shape):
    assert bodyseg.segment_people(np.zeros((*shape, 3), np.uint8), preset="fast") == []


def test_an_ensemble_adds_a_second_network_and_never_the_same_one_again():
    def probability(**options):
        return bodyseg.segment(PHOTO, BOX, preset="fast", **options).probability

    assert np.array_equal(probability(ensemble=True), probability())
    large = {"network_size": "large"}
    assert not np.array_equal(probability(ensemble=True, **large), probability(**large))


def test_a_box_on_a_person_has_a_high_score():
    assert bodyseg.segment(PHOTO, BOX, preset="fast").score > 0.9


@pytest.mark.parametrize("shift", [0, 425])
def test_with_no_box_a_hint_says_who_is_meant(shift):
    chest = (CHEST[0] + shift, CHEST[1])
    mask = bodyseg.segment(PAIR, hints=Hints(person=[chest]), preset="fast").mask
    assert mask[NOSE[1], NOSE[0] + shift] and not mask[NOSE[1], NOSE[0] + 425 - shift]


def test_each_person_needs_a_box_or_a_hint_on_them():
    with pytest.raises(BodysegError, match="2 boxes but 1 hints"):
        bodyseg.segment_people(PAIR, [BOX, BOX], hints=[None])
    with pytest.raises(BodysegError, match="who is meant"):
        bodyseg.segment_people(PAIR, [None], hints=[Hints(viewpoint=0)])


def test_a_found_persons_run_resumes_with_the_same_evidence(tmp_path):
    options = {"preset": "fast", "warmup": 8}
    bodyseg.segment(PHOTO, steps=8, **options).trace.save(tmp_path / "trace.npz")
    resumed = bodyseg.resume(bodyseg.load_trace(tmp_path / "trace.npz"), 8, PHOTO)
    whole = bodyseg.segment(PHOTO, steps=16, **options)
    assert np.array_equal(resumed.keypoint_samples, whole.keypoint_samples)
    assert np.array_equal(resumed.probability, whole.probability)


def test_a_pedestrians_crop_has_one_viewpoint_by_either_way(tmp_path):
    crop = skimage.data.camera()[40:, 30:270]
    Image.fromarray(crop).save(tmp_path / "crop.png")
    (tmp_path / "views.csv").write_text("file,viewpoint\ncrop.png,90\n")
    views = read_viewpoints(tmp_path / "views.csv")
    (answers,) = measure_viewpoints(views, make_settings("fast"), Workers(1)).answers
    assert answers.found == [
        bodyseg.segment(c, preset="fast").viewpoint for c in (crop, crop[:, ::-1])
    ]


@pytest.mark.parametrize("preset", ["fast", "balanced"])
def test_a_users_networks_of_format_1_are_still_what_runs(preset):
    """Release 0.1.0 exported these toys: one finds red spots, and the other fills the box."""
    photo = np.full((288, 384, 3), 90, np.uint8)
    photo[140:156, 190:206] = (255, 0, 0)
    own = Path(__file__).parent / "released" / "networks"
    (result,) = bodyseg.segment_people(photo, preset=preset, priors=own)
    assert result.mask[125:170, 175:220].all() and not result.mask[:70].any()
