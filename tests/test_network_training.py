"""The parts of `fit_network`, on a made-up person."""

import json

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")

from bodyseg.datasets import VISIBLE, read_people  # noqa: E402
from bodyseg.detectors.network import load_network  # noqa: E402
from bodyseg.detectors.network.canvas import CANVASES, CELL  # noqa: E402
from bodyseg.detectors.network.inference import decode_boxes, open_session  # noqa: E402
from bodyseg.errors import BodysegError  # noqa: E402
from bodyseg.learning.network import augment, crops, fit_network  # noqa: E402
from bodyseg.learning.network.backbone import Backbone, Conv  # noqa: E402
from bodyseg.learning.network.depthwise import DepthwiseConvolution  # noqa: E402
from bodyseg.learning.network.examples import facing_angle, read_example  # noqa: E402
from bodyseg.learning.network.export import Published, export  # noqa: E402
from bodyseg.learning.network.losses import keypoint_loss  # noqa: E402
from bodyseg.learning.network.models import PersonNetwork  # noqa: E402
from bodyseg.learning.network.muon import orthogonalised  # noqa: E402
from bodyseg.learning.network.scenes import box_targets  # noqa: E402
from bodyseg.learning.network.training import Training  # noqa: E402
from bodyseg.model.labels import Keypoint  # noqa: E402


@pytest.fixture
def folder(tmp_path):
    """A white block on black, larger than training keeps, with a red spot on its left wrist."""
    mask = np.zeros((600, 400), np.uint8)
    mask[50:550, 100:300] = 1
    picture = np.dstack([mask * 255] * 3)
    picture[180:220, 230:270] = (255, 0, 0)
    Image.fromarray(picture).save(tmp_path / "person.png")
    Image.fromarray(mask).save(tmp_path / "mask.png")
    keypoints = [[0, 0, 0]] * len(Keypoint)
    keypoints[Keypoint.LEFT_WRIST] = [250, 200, VISIBLE]
    line = {"id": "block", "source": "blocks", "split": "train", "image": "person.png"}
    person = {"box": [100, 50, 300, 550], "mask": "mask.png", "keypoints": keypoints}
    (tmp_path / "people.jsonl").write_text(json.dumps(line | person | {"viewpoint": 90}))
    (tmp_path / "scenes.jsonl").write_text(json.dumps(line | {"boxes": [person["box"]]}))
    (tmp_path / "backgrounds" / "train").mkdir(parents=True)
    for name in "ab":
        Image.new("RGB", (80, 60)).save(tmp_path / "backgrounds" / "train" / f"{name}.png")
    return tmp_path


@pytest.mark.parametrize(("kernel", "stride"), [(3, 1), (3, 2), (5, 1), (5, 2)])
def test_depthwise_gradients_equal_torchs(kernel, stride):
    torch.manual_seed(0)
    x = torch.randn(2, 5, 8, 7, requires_grad=True)
    weight = torch.randn(5, 1, kernel, kernel, requires_grad=True)
    reference = torch.conv2d(x, weight, None, stride, kernel // 2, 1, 5)
    slope = torch.randn_like(reference)
    ours = torch.autograd.grad(DepthwiseConvolution.apply(x, weight, stride), (x, weight), slope)
    torch.testing.assert_close(ours, torch.autograd.grad(reference, (x, weight), slope))


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muons_direction_is_near_that_of_the_svd(shape):
    torch.manual_seed(0)
    matrix = 50 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    aligned = left.T @ orthogonalised(matrix).float() @ right.T
    assert aligned.numpy() == pytest.approx(np.eye(6), abs=0.35)


def test_targets_follow_the_picture_through_every_augmentation(folder, monkeypatch):
    monkeypatch.setattr(crops, "recolour", lambda picture, rng: picture)
    example = read_example(read_people(folder, "train")[0])
    source = crops.Crops([example], [np.zeros((60, 80, 3), np.uint8)], np.random.default_rng(0))
    sides = set()
    for crop in (source.draw(CANVASES) for _ in range(150)):
        seen = np.flatnonzero(crop["visibility"] & crop["placed"] & bool(crop["person"]))
        for joint in seen:
            x, y = (crop["keypoints"][joint] * CELL).astype(int)
            red, green, _ = crop["picture"][y, x].astype(int)
            assert red > green + 60
            sides.add((joint, 45 * crop["viewpoint"].argmax()))
        if crop["person"]:
            assert (crop["picture"][::2, ::2, 0][crop["figure"] == 255] > 128).mean() > 0.98
    assert sides == {(Keypoint.LEFT_WRIST, 90), (Keypoint.RIGHT_WRIST, 270)}


def test_warp_measures_from_pixel_corners():
    matrix = np.array([[2.0, 0, 1], [0, 2, 0]])
    warped = augment.warp(np.uint8([[1, 2]]), matrix, np.full((2, 6), 9, np.uint8), smooth=False)
    assert warped.tolist() == [[9, 1, 1, 2, 2, 9]] * 2


@pytest.mark.parametrize(("left_x", "nose_x", "degrees"), [(4, 0, 0), (0, 3, 90), (0, -3, -90)])
def test_facing_angle_of_worked_poses(left_x, nose_x, degrees):
    keypoints = np.zeros((len(Keypoint), 3))
    keypoints[Keypoint.NOSE] = nose_x, -3, VISIBLE
    keypoints[[Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER]] = (left_x, 0, 2), (-left_x, 0, 2)
    keypoints[[Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP]] = 0, 10, VISIBLE
    assert np.degrees(facing_angle(keypoints)) == pytest.approx(degrees)


def test_the_keypoint_loss_vanishes_only_on_the_right_maps():
    y, x = torch.meshgrid(torch.arange(9) + 0.5, torch.arange(12) + 0.5, indexing="ij")
    right = (-((x - 7.2) ** 2 + (y - 3.0) ** 2) / (2 * 1.1**2)).expand(1, 19, 9, 12)
    batch = {"keypoints": torch.tensor([7.2, 3.0]).expand(1, 19, 2), "keypoint_weight": 1}
    placed, unplaced = ({"placed": torch.full((1, 19), flag)} for flag in (True, False))
    assert keypoint_loss(right, batch | placed) == pytest.approx(0, abs=1e-4)
    assert keypoint_loss(right * 0, batch | unplaced) == pytest.approx(0, abs=1e-4)
    assert keypoint_loss(right.flip(3), batch | placed) > 1


def test_box_targets_decode_to_their_boxes():
    boxes = np.array([[10.0, 20, 61, 150], [100, 90, 250, 201]])
    targets = box_targets(np.vstack([boxes, [270, 5, 275, 15]]))
    found, _ = decode_boxes(targets["closeness"] == 1, targets["reach"])
    assert found == pytest.approx(boxes)
    assert not targets["known"][1, 34] and targets["known"][5, 5]


def test_the_exported_network_equals_torchs_at_another_size(tmp_path):
    torch.manual_seed(0)
    model = PersonNetwork()
    picture, guide = torch.randint(256, (4, 96, 64, 3)).byte(), torch.rand(4, 3, 24, 16)
    with torch.no_grad():
        for _ in range(10):  # settle the normalisation, or the signal would die away
            model(picture, guide)
        expected = Published(model).eval()(picture[:1], guide[:1])
    export(model, tmp_path / "network.onnx")
    inputs = {"picture": picture[:1].numpy(), "guide": guide[:1].numpy()}
    outputs = open_session(tmp_path / "network.onnx").run(list(expected), inputs)
    for output, value in zip(outputs, expected.values(), strict=True):
        assert output == pytest.approx(value.numpy(), abs=0.02)


def small_training(checkpoint):
    torch.manual_seed(0)
    model = torch.nn.Sequential(Conv(3, 4, 3, dense=True), Conv(4, 4, 3))
    return Training(model, lambda m, b: {"loss": (m(b["x"]) - 1).square().mean()}, checkpoint, 60)


def test_resumed_training_equals_unbroken_training(tmp_path):
    batches = [{"x": x} for x in np.random.default_rng(0).normal(size=(20, 2, 3, 6, 6)).astype("f")]
    whole = small_training(tmp_path / "checkpoint")
    for number, batch in enumerate(batches):
        if number == 10:
            whole.save()
        whole.step(batch)
    resumed = small_training(tmp_path / "checkpoint")
    for batch in batches[10:]:
        resumed.step(batch)
    for one, other in (whole.model, resumed.model), (whole.average, resumed.average):
        torch.testing.assert_close(one.state_dict(), other.state_dict(), rtol=0, atol=1e-7)


def test_a_damaged_checkpoint_is_named(tmp_path):
    (tmp_path / "checkpoint").write_bytes(b"half a file")
    with pytest.raises(BodysegError, match=r"cannot resume from .*checkpoint"):
        small_training(tmp_path / "checkpoint")


def test_fitting_writes_networks_that_run(folder, monkeypatch):
    monkeypatch.setattr(Backbone, "load_imagenet", lambda self: None)
    monkeypatch.setattr(crops, "BATCH", 2)
    fit_network(folder, folder / "out", minutes=0.01)
    assert sorted(path.name for path in (folder / "out").iterdir()) == [
        "finder.onnx",
        "network.onnx",
    ]
    network, picture = load_network(folder / "out"), np.zeros((100, 60, 3), np.uint8)
    assert np.isfinite(network.evidence(picture, (10, 10, 50, 90)).keypoints).all()
    assert network.propose(picture)[0].shape[1] == 4


def test_data_without_masks_is_refused_before_training(folder):
    person = json.loads((folder / "people.jsonl").read_text())
    del person["mask"]
    (folder / "people.jsonl").write_text(json.dumps(person))
    with pytest.raises(BodysegError, match="no train people with masks"):
        fit_network(folder, folder / "out")
