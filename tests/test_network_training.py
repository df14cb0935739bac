"""The parts of `fit_network`, on a made-up person."""

import json
import shutil

import numpy as np
import pytest
import skimage.data
from PIL import Image

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")

from bodyseg.core.storage import model_file  # noqa: E402
from bodyseg.datasets import IGNORE, VISIBLE, read_people  # noqa: E402
from bodyseg.detectors.network import load_network  # noqa: E402
from bodyseg.detectors.network.canvas import (  # noqa: E402
    CANVASES,
    CELL,
    FIRST_JOINT,
    FIRST_PIXEL,
)
from bodyseg.detectors.network.finder import decode_boxes  # noqa: E402
from bodyseg.detectors.network.sessions import open_session  # noqa: E402
from bodyseg.errors import BodysegError  # noqa: E402
from bodyseg.hints import ANY_CLOTHING  # noqa: E402
from bodyseg.learning.network import (  # noqa: E402
    augment,
    crops,
    dino,
    fit,
    fit_network,
    hinting,
    scenes,
    shortcuts,
    trunks,
)
from bodyseg.learning.network.examples import (  # noqa: E402
    doubt_bare_chest,
    facing_angle,
    read_example,
)
from bodyseg.learning.network.export import Published, export, load_exported  # noqa: E402
from bodyseg.learning.network.losses import keypoint_loss  # noqa: E402
from bodyseg.learning.network.material import BOXED, Material, Snapshot, read_material  # noqa: E402
from bodyseg.learning.network.mobilenet import Conv  # noqa: E402
from bodyseg.learning.network.models import FinderNetwork, PersonNetwork  # noqa: E402
from bodyseg.learning.network.muon import orthogonalised  # noqa: E402
from bodyseg.learning.network.recipe import CARRY_ON, Round, Schedule  # noqa: E402
from bodyseg.learning.network.training import Training  # noqa: E402
from bodyseg.model.labels import Clothing, Keypoint  # noqa: E402
from bodyseg.workers import Workers  # noqa: E402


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


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muons_direction_is_near_that_of_the_svd(shape):
    torch.manual_seed(0)
    matrix = 50 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    aligned = left.T @ orthogonalised(matrix).float() @ right.T
    assert aligned.numpy() == pytest.approx(np.eye(6), abs=0.35)


def test_targets_follow_the_picture_through_every_augmentation(folder, monkeypatch):
    for name in ("recolour", "refocus"):
        monkeypatch.setattr(crops, name, lambda picture, rng: picture)
    material = Material([read_example(read_people(folder, "train")[0])], [], [])
    rng, sides, turns = np.random.default_rng(0), set(), set()
    for crop in (crops.draw_crop(material, CANVASES["large"], rng) for _ in range(150)):
        for joint in np.flatnonzero(crop["visibility"]):
            x, y = (crop["keypoints"][joint] * CELL).astype(int)
            red, green, _ = crop["picture"][y, x].astype(int)
            assert red > green + 60
            sides.add((joint, 45 * crop["viewpoint"].argmax()))
            # The wrist is in the block's upper half, so the turn must bring it above the middle.
            middle = np.argwhere(crop["figure"] > 127).mean(axis=0)[::-1] * 2
            offset = complex(*((x, y) - middle)) * (-1j) ** crop["turn"].argmax()
            turns.add((crop["turn"].argmax(), offset.imag < 0))
        if crop["person"]:
            assert (crop["picture"][::2, ::2, 0][crop["figure"] == 255] > 128).mean() > 0.97
        else:
            assert not crop["figure"].any()
    assert sides == {(Keypoint.LEFT_WRIST, 90), (Keypoint.RIGHT_WRIST, 270)}
    assert {(1, True), (2, True), (3, True)} <= turns


def test_boxes_follow_a_scene_through_every_augmentation(monkeypatch):
    monkeypatch.setattr(scenes, "recolour", lambda picture, rng: picture)
    who = np.zeros((240, 320), np.uint8)
    who[30:200, 60:130] = BOXED
    scene = Snapshot(np.dstack([who * 255] * 3), np.array([[60.0, 30, 130, 200]]), who)
    monkeypatch.setattr(scenes, "single", lambda material, rng: scene)
    monkeypatch.setattr(scenes, "street", lambda material, rng: scene)
    material, rng = Material([], [scene], []), np.random.default_rng(0)
    for _ in range(40):
        picture, boxes, _ = scenes.tiled(material, np.array([384, 288]), rng)
        boxed = np.zeros(picture.shape[:2], bool)
        for x0, y0, x1, y1 in boxes.astype(int):
            boxed[y0:y1, x0:x1] = True
        assert (boxed != (picture[..., 0] > 160)).sum() <= 0.1 * boxed.sum() + 200


def test_the_simulated_user_clicks_inside_mistakes_and_moves_the_worst_joint():
    torch.manual_seed(0)
    wrong, labels = torch.zeros(2, 40, 30, dtype=bool), torch.full((2, 40, 30), ANY_CLOTHING)
    wrong[0, 20:36, 4:16] = True
    (x, y, kind), (_, _, none) = hinting.click(wrong, labels, 1)[:, 0].tolist()
    assert 2 < x < 8 and 10 < y < 18 and (kind, none) == (FIRST_PIXEL + ANY_CLOTHING, 0)

    maps, truth = torch.zeros(1, 19, 60, 60), torch.full((1, 19, 2), 0.5)
    truth[0, Keypoint.LEFT_KNEE] = torch.tensor([50.0, 40.0])
    batch = {"keypoints": truth, "placed": True, "keypoint_weight": torch.ones(1, 19)}
    assert hinting.place(maps, batch)[0, 0].tolist() == [50, 40, FIRST_JOINT + Keypoint.LEFT_KNEE]


def test_a_hint_keeps_its_place_when_it_changes_sides_with_its_labels():
    torch.manual_seed(0)
    places = torch.arange(38.0).reshape(19, 2).expand(400, 19, 2)
    batch = {name: places[..., 0] for name in hinting.JOINT_TARGETS} | {"keypoints": places}
    ankle = [*places[0, Keypoint.LEFT_ANKLE], FIRST_JOINT + Keypoint.LEFT_ANKLE]
    points = torch.tensor([[0, 0, 0], [3, 4, FIRST_PIXEL], ankle]).repeat(400, 1, 1)
    points[200:, 2, 2] = 0
    moved, labels = hinting.exchange_sides(points, batch)
    joints = moved[:200, 2, 2].long() - FIRST_JOINT
    assert (labels["keypoints"][range(200), joints] == points[:200, 2, :2]).all()
    assert (labels["placed"] == labels["keypoints"][..., 0]).all()
    assert (moved[:, :2] == points[:, :2]).all()
    changed = (labels["keypoints"] != places).any(2)
    assert changed[:200].float().mean(0)[13:17] == pytest.approx([0.25] * 4, abs=0.08)
    assert not changed[:, :13].any() and not changed[200:].any()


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
    right = (-((x - 7.2) ** 2 + (y - 3.0) ** 2) / (2 * 1.3**2)).expand(1, 19, 9, 12)
    batch = {"keypoints": torch.tensor([7.2, 3.0]).expand(1, 19, 2), "keypoint_weight": 1}
    placed, unplaced = ({"placed": torch.full((1, 19), flag)} for flag in (True, False))
    assert keypoint_loss(right, batch | placed) == pytest.approx(0, abs=1e-4)
    assert keypoint_loss(right * 0, batch | unplaced) == pytest.approx(0, abs=1e-4)
    assert keypoint_loss(right.flip(3), batch | placed) > 1


def test_box_targets_decode_to_their_boxes():
    boxes = np.array([[10.0, 20, 61, 150], [100, 90, 250, 201]])
    nobody = np.zeros((256, 288), np.uint8)
    targets = scenes.box_targets(Snapshot(None, np.vstack([boxes, [270, 5, 275, 15]]), nobody))
    found, _ = decode_boxes(targets["closeness"] == 1, targets["reach"])
    assert found == pytest.approx(boxes)
    assert not targets["known"][1, 34] and targets["known"][5, 5]


@pytest.mark.parametrize("size", ["large", "small"])
def test_an_exported_network_equals_torchs_and_can_be_read_back(tmp_path, size):
    torch.manual_seed(0)
    model, path = PersonNetwork(size), tmp_path / "network.onnx"
    inputs = {
        "picture": torch.randint(256, (2, 96, 64, 3)).byte(),
        "guide": torch.rand(2, 3, 24, 16),
        "points": torch.tensor([[3.0, 4, 1], [9, 20, 9], [5, 5, 15]]).expand(2, 3, 3),
        "facts": torch.rand(2, 4),
    }
    torch.nn.init.normal_(model.stance.answer.weight, std=0.1)
    for module in model.modules():
        module.momentum = 1.0  # settles the normalisation at once, or the signal would die away
    with torch.no_grad():
        model(**inputs)
        expected = Published(model).eval()(*inputs.values())
        export(model, size, path)
        load_exported(again := PersonNetwork(size), path)
        read_back = Published(again).eval()(*inputs.values())
    outputs = open_session(path, "network", 1).run(**{k: v[0].numpy() for k, v in inputs.items()})
    assert outputs.keys() == expected.keys()
    for name, value in expected.items():
        assert np.abs(outputs[name] - value[0].numpy()).mean() < 0.03, name
        assert (read_back[name] - value).abs().mean() < 0.03, name


def small_training(checkpoint, signature="same", settling=0):
    torch.manual_seed(0)
    model = torch.nn.ModuleDict({"only": torch.nn.Sequential(Conv(3, 4, 3, dense=True))})

    def lesson(batch):
        return {"only": (model["only"](batch["x"]) - 1).square().mean()}

    schedule = Schedule(20, 2, 0.01, True, muon=True)
    return Training(model, lesson, schedule, checkpoint, signature, settling)


def test_resumed_training_equals_unbroken_training(tmp_path):
    batches = [{"x": x} for x in torch.randn(20, 2, 3, 6, 6)]
    whole = small_training(tmp_path / "checkpoint")
    for number, batch in enumerate(batches):
        if number == 10:
            whole.save()
        whole.step(batch)
    resumed = small_training(tmp_path / "checkpoint")
    for batch in batches[10:]:
        resumed.step(batch)
    assert resumed.is_over
    torch.testing.assert_close(
        whole.models.state_dict(), resumed.models.state_dict(), rtol=0, atol=1e-7
    )


def test_normalisation_keeps_its_statistics_while_training_settles(tmp_path):
    training, means = small_training(tmp_path / "checkpoint", settling=0.25), []
    for x in torch.randn(20, 2, 3, 6, 6):
        training.step({"x": x})
        means.append(training.models["only"][0].norm.running_mean[0].item())
    assert len(set(means[:15])) == 15 and len(set(means[14:])) == 1


def test_a_fresh_network_starts_from_the_finder_and_keeps_its_finished_rounds(
    folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(trunks.Trunk, "load_pretrained", lambda self: None)
    exported, out = [], tmp_path / "out"
    monkeypatch.setattr(fit, "export", lambda model, size, path: exported.append(model))
    first, second = (Round(1, 2, 1e-9, afresh=True, zoom=0.5, seed=seed) for seed in (1, 2))

    def fit_rounds(*rounds):
        fit.School(folder, out, {"network-small": rounds}).fit("network-small")
        return [path.stat().st_mtime_ns for path in sorted(out.glob("checkpoints/*"))]

    with pytest.raises(BodysegError, match=r"builds on .*finder-small.onnx, so fit that first"):
        fit_rounds(first)
    out.mkdir()
    for name in ("finder-small.onnx", "network.onnx"):
        shutil.copy(model_file(name), out)
    one, two = fit_rounds(first), fit_rounds(first, second)
    assert len(two) == 2 and two[:1] == one
    load_exported(finder := FinderNetwork("small"), out / "finder-small.onnx")
    torch.testing.assert_close(
        *(each.trunk.mobilenet.first.conv.weight for each in (exported[-1], finder))
    )
    with pytest.raises(BodysegError, match="other data or settings"):
        fit_rounds(second, second)


def test_sampled_gradients_are_unbiased_and_use_few_tokens():
    torch.manual_seed(0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((2, 50, 3), (4, 3), (4,))]
    pull = torch.randn(2, 50, 4) * torch.rand(2, 50, 1) ** 2 + 0.05
    exact = torch.autograd.grad(torch.nn.functional.linear(*inputs), inputs, pull)
    tries = [
        torch.autograd.grad(shortcuts.SampledLinear.apply(*inputs), inputs, pull)
        for _ in range(1500)
    ]
    estimates = [torch.stack(each) for each in zip(*tries, strict=True)]
    for estimate, truth in zip(estimates, exact, strict=True):
        assert ((estimate.mean(0) - truth).abs() <= 4.5 * estimate.std(0) / 1500**0.5 + 1e-4).all()
    assert estimates[0].any(-1).float().mean() == pytest.approx(shortcuts.KEPT_TOKENS, abs=0.02)


def test_a_frozen_block_gives_nearly_the_same_in_8_bits_and_is_restored():
    torch.manual_seed(0)
    block, tokens = dino.Block(64, 0).eval().requires_grad_(False), torch.randn(3, 9, 64)
    exact = block(tokens)
    with shortcuts.shortcuts(block):
        error = (block(tokens) - exact).norm() / (exact - tokens).norm()
    assert 0 < error < 0.05
    assert (block(tokens) == exact).all()


@pytest.mark.parametrize(
    ("skin", "top", "label"),
    [
        ((200, 150, 120), (170, 128, 100), IGNORE),
        ((200, 150, 120), (170, 170, 170), Clothing.UPPER),
        ((150, 150, 150), (150, 150, 150), Clothing.UPPER),  # a grey photo says nothing
    ],
)
def test_a_model_labelled_top_is_doubted_only_if_it_has_the_skins_colour(skin, top, label):
    picture = np.uint8([[skin] * 60, [top] * 60])
    clothing = np.uint8([[Clothing.FACE] * 60, [Clothing.UPPER] * 60])
    doubt_bare_chest(picture, clothing)
    assert clothing.tolist() == [[Clothing.FACE] * 60, [label] * 60]


def test_a_damaged_or_foreign_checkpoint_is_named(tmp_path):
    small_training(tmp_path / "checkpoint").save()
    with pytest.raises(BodysegError, match="other data or settings"):
        small_training(tmp_path / "checkpoint", "other")
    (tmp_path / "checkpoint").write_bytes(b"half a file")
    with pytest.raises(BodysegError, match=r"cannot resume from .*checkpoint"):
        small_training(tmp_path / "checkpoint")


def test_data_without_masks_is_refused_before_training(folder):
    person = json.loads((folder / "people.jsonl").read_text())
    del person["mask"]
    (folder / "people.jsonl").write_text(json.dumps(person))
    with pytest.raises(BodysegError, match="no train people with masks"):
        read_material(folder, Workers(1))


def test_carrying_on_from_a_coco_file_learns_its_masks_and_keeps_the_pose(tmp_path, monkeypatch):
    """The labels call the whole box the person, and say nothing of joints or garments."""
    photo, box = skimage.data.astronaut(), (20, 15, 365, 512)
    Image.fromarray(photo).save(tmp_path / "a.png")
    person = {"image_id": 1, "category_id": 1, "bbox": [20, 15, 345, 497], "id": 1}
    labels = {
        "images": [{"id": 1, "file_name": "a.png", "width": 512, "height": 512}],
        "categories": [{"id": 1, "name": "person", "keypoints": ["nose"]}],
        "annotations": [person | {"segmentation": [[20, 15, 365, 15, 365, 512, 20, 512]]}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    monkeypatch.setitem(CARRY_ON, "network", (Round(4, 1, 5e-4, afresh=False, taught=True),))
    monkeypatch.setitem(CARRY_ON, "network-small", (Round(1, 1, 1e-5, afresh=False, taught=True),))
    monkeypatch.setitem(CARRY_ON, "finder", (Schedule(1, 1, 1e-5, afresh=False),))
    fit_network(tmp_path / "labels.json", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.onnx"))) == 4

    before, after = (
        load_network(p).evidence(photo[:, :425], box) for p in (None, tmp_path / "out")
    )
    backdrop = np.s_[8:30, 10:30]  # the flag, inside the box
    assert after.figure[backdrop].mean() > before.figure[backdrop].mean()
    noses = (np.argwhere(e.keypoints[0] == e.keypoints[0].max())[0] for e in (before, after))
    assert np.abs(np.subtract(*noses)).max() <= 2
    assert (after.garments.argmax(0) == before.garments.argmax(0))[before.figure > 0].mean() > 0.8
