"""The shipped person networks."""

import re

import numpy as np
import pytest
from skimage import data as photos

from bodyseg.core.storage import model_file
from bodyseg.datasets import IGNORE, read_people
from bodyseg.detectors.network import load_finder, load_network
from bodyseg.detectors.network.boxes import box_iou, distinct_boxes
from bodyseg.detectors.network.canvas import PADDING, box_guide
from bodyseg.detectors.network.person import Look, averaged
from bodyseg.detectors.turning import turned_points, turned_view
from bodyseg.errors import BodysegError
from bodyseg.model.labels import MIRRORED_KEYPOINT, Clothing, Keypoint, Limb

# Read off scikit-image's astronaut.
BOX = (20, 15, 365, 512)
NOSE, CHEEK, HAIR, CHEST, FLAG = (224, 125), (200, 130), (225, 40), (200, 330), (40, 60)


@pytest.fixture(scope="module")
def network():
    return load_network()


@pytest.fixture(scope="module")
def astronaut():
    return photos.astronaut()[:, :425]


def at(maps, point, picture):
    x, y = np.multiply(point, maps.shape[:-3:-1]) // picture.shape[1::-1]
    return maps[..., y, x]


def test_the_astronaut_is_read_rightly(network, astronaut):
    evidence = network.evidence(astronaut, BOX)
    assert at(evidence.figure, CHEST, astronaut) > 2 > -2 > at(evidence.figure, FLAG, astronaut)
    for point, clothing in (CHEEK, Clothing.FACE), (HAIR, Clothing.HAIR), (CHEST, Clothing.UPPER):
        assert 1 + at(evidence.clothing, point, astronaut).argmax() == clothing
    assert 1 + at(evidence.limbs, CHEST, astronaut).argmax() == Limb.TORSO
    nose = evidence.keypoints[Keypoint.NOSE]
    cell = np.array(np.unravel_index(nose.argmax(), nose.shape))
    assert ((cell + 0.5) / nose.shape * astronaut.shape[:2])[::-1] == pytest.approx(NOSE, abs=15)
    assert evidence.visibility[Keypoint.NOSE] > 0 > evidence.visibility[Keypoint.LEFT_ANKLE]
    assert evidence.viewpoint.argmax() in (7, 0, 1)


@pytest.mark.parametrize("mirror", [False, True])
def test_class_scores_are_log_probabilities(network, astronaut, mirror):
    evidence = network.evidence(astronaut, BOX, mirror)
    for scores in evidence.clothing, evidence.limbs, evidence.viewpoint:
        assert scores.dtype == np.float32
        assert np.exp(scores).sum(0) == pytest.approx(1, abs=1e-4)
    assert 0.9 < np.exp(evidence.keypoints[Keypoint.NOSE]).sum() < 1.0001


def test_with_mirror_a_mirrored_picture_gives_mirrored_evidence(network, astronaut):
    one = network.evidence(astronaut, BOX, mirror=True)
    other = network.evidence(astronaut[:, ::-1], (425 - 365, 15, 425 - 20, 512), mirror=True)
    assert other.figure[:, ::-1] == pytest.approx(one.figure, abs=0.05)
    assert other.keypoints[MIRRORED_KEYPOINT, :, ::-1] == pytest.approx(one.keypoints, abs=0.05)
    assert other.visibility[MIRRORED_KEYPOINT] == pytest.approx(one.visibility, abs=0.05)
    assert other.viewpoint[[0, 7, 6, 5, 4, 3, 2, 1]] == pytest.approx(one.viewpoint, abs=0.05)


def test_passes_are_averaged_by_their_say_at_the_first_ones_resolution():
    fine = {"figure": np.full((4, 4), 2.0), "keypoints": np.log(np.full((1, 4, 4), 1 / 16))}
    coarse = {"figure": np.full((2, 2), -2.0), "keypoints": np.log(np.full((1, 2, 2), 1 / 4))}
    fine["viewpoint"], coarse["viewpoint"] = np.log([[0.9, 0.1], [0.1, 0.9]])
    mean = averaged([fine, coarse | {"quality": np.array(1.5)}], [3, 1])
    assert mean["figure"] == pytest.approx(np.ones((4, 4)))
    assert np.exp(mean["keypoints"]) == pytest.approx(np.full((1, 4, 4), 1 / 16))
    assert np.exp(mean["viewpoint"]) == pytest.approx([0.7, 0.3]) and mean["quality"] == 1.5


@pytest.mark.parametrize("seed", range(12))
def test_maps_cover_the_picture_and_none_of_the_padding(seed):
    class Echo:
        size = "large" if seed % 2 else "small"

        def run(self, picture, **others):
            shown = (picture != PADDING).any(2).astype(np.float32)
            self.cells = shown.sum() / 4
            return {"keypoints": shown[None, ::4, ::4], "figure": shown[::2, ::2], "person": 0}

    rng = np.random.default_rng(seed)
    size = rng.integers(1, 300, 2)
    corners = np.sort(rng.uniform(-0.1, 1.1, (2, 2)) * size, axis=0)
    echo = Echo()
    evidence = Look(echo, np.zeros((*size[::-1], 3), np.uint8), tuple(corners.ravel())).evidence()
    assert evidence.figure.all() and evidence.keypoints.all()
    assert evidence.figure.size == echo.cells


def test_box_guide_by_hand():
    cover, across, down = box_guide(np.array([4, 0, 14, 8]), np.array([16, 12]))
    assert cover.tolist() == [[0, 1, 1, 0.5], [0, 1, 1, 0.5], [0, 0, 0, 0]]
    assert across[0] == pytest.approx([0, -0.6, 0.2, 0.5])
    assert down[:, 1] == pytest.approx([-0.5, 0.5, 0])


def test_overlaps_and_duplicates_by_hand():
    boxes = np.array([[0, 0, 4, 2], [1, 0, 5, 2], [2, 0, 6, 2]])
    assert box_iou(boxes, boxes)[0] == pytest.approx([1, 3 / 5, 1 / 3])
    assert distinct_boxes(boxes, np.array([3, 2, 1]), 0.5) == [0, 2]
    assert distinct_boxes(boxes, np.array([2, 3, 1]), 0.5) == [1]


@pytest.mark.parametrize("turn", [1, 2, 3, -1])
def test_points_and_boxes_turn_with_the_picture(turn):
    picture = np.zeros((5, 8, 3), np.uint8)
    picture[1:3, 2:7] = 1
    picture[1, 6] = 2
    turned, (x0, y0, x1, y1) = turned_view(picture, (2, 1, 7, 3), turn)
    assert turned[int(y0) : int(y1), int(x0) : int(x1)].sum() == picture.sum()
    assert (x1 - x0) * (y1 - y0) == 10
    x, y = turned_points(np.array([6.5, 1.5]), picture.shape, turn).astype(int)
    assert turned[y, x, 0] == 2


def test_the_score_tells_a_person_from_a_cup(network, astronaut):
    assert Look(network.session, astronaut, BOX).score > 0.5
    assert Look(network.session, photos.coffee()[:340, 135:445], (35, 20, 275, 300)).score < 0.5


@pytest.mark.parametrize("box", [(5, 5, 5, 50), (0, 0, np.nan, 100)])
def test_a_useless_box_is_refused(network, astronaut, box):
    with pytest.raises(BodysegError, match="empty or lies outside"):
        network.evidence(astronaut, box)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda model: model[: len(model) // 2], "cut short"),
        (lambda model: b"", "cut short"),
        (lambda model: model_file("finder.onnx").read_bytes(), "is not a bodyseg network"),
        (lambda model: re.sub(rb"version\x12\x01\d", b"version\x12\x019", model), "format 9"),
    ],
)
def test_a_bad_model_file_is_named(tmp_path, astronaut, spoil, message):
    (tmp_path / "network.onnx").write_bytes(spoil(model_file("network.onnx").read_bytes()))
    with pytest.raises(BodysegError, match=rf"network\.onnx.*{message}"):
        load_network(tmp_path).evidence(astronaut, BOX)


def test_an_unreadable_model_file_is_named(tmp_path):
    (tmp_path / "finder.onnx").mkdir()
    with pytest.raises(BodysegError, match=r"cannot read .*finder\.onnx"):
        load_finder(tmp_path)


def test_pedestrians_are_segmented(network, data):
    shared = either = 0
    people = [person for person in read_people(data, "val") if person.source == "pennfudan"]
    for person in people[::4]:
        truth = person.read_labels("mask")
        figure = network.evidence(person.read_image(), person.box).figure
        y, x = (
            ((np.arange(pixels) + 0.5) * cells / pixels).astype(int)
            for pixels, cells in zip(truth.shape, figure.shape, strict=True)
        )
        found = (figure[y][:, x] > 0) & (truth != IGNORE)
        shared += (found & (truth == 1)).sum()
        either += (found | (truth == 1)).sum()
    assert shared / either > 0.85
