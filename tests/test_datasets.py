import json
import re

import numpy as np
import pytest
from PIL import Image

from bodyseg.datasets import read_backgrounds, read_people, read_scenes
from bodyseg.errors import BodysegError
from bodyseg.model.labels import Keypoint

LINE = {"split": "val", "image": "a.png", "box": [2, 3, 10, 20]}


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (16, 24), "red").save(tmp_path / "a.png")
    return tmp_path


def write(folder, *lines):
    text = (line if isinstance(line, str) else json.dumps(line) for line in lines)
    (folder / "people.jsonl").write_text("\ufeff" + "\r\n".join(text), encoding="utf-8")


@pytest.mark.parametrize("name", ["turned.tif", "turned.jpg"])
def test_labels_fit_a_turned_photo_as_it_shows(folder, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (24, 16)).save(folder / name, exif=exif)
    Image.new("L", (16, 24), 1).save(folder / "mask.png")
    write(folder, LINE | {"image": name, "mask": "mask.png"})
    (person,) = read_people(folder, "val")
    assert person.read_labels("mask").shape == person.read_image().shape[:2] == (24, 16)


def test_only_the_split_image_and_box_are_required(folder):
    write(folder, LINE | {"mask": None, "notes": "mine"}, "", LINE | {"split": "train"}, LINE)
    first, second = read_people(folder, "val")
    assert first.id != second.id
    assert first.box == (2, 3, 10, 20)
    assert first.read_image()[0, 0].tolist() == [255, 0, 0]
    assert not first.labelled_by_people("mask")
    assert read_scenes(folder, "val") == read_backgrounds(folder, "val") == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"split": "val", ', "not valid JSON"),
        ("[1]", "one JSON object"),
        ({"split": "val", "image": "a.png"}, "'box' is missing"),
        (LINE | {"image": "b.png"}, r"b\.png is missing"),
        (LINE | {"limbs": "b.png"}, r"limbs file .*b\.png is missing"),
        (LINE | {"box": [1, 2, 3]}, "box must be 4 numbers"),
        (LINE | {"box": [1, 2, 3, float("nan")]}, "box must be 4 numbers"),
        (LINE | {"box": [9, 2, 3, 8]}, "is empty"),
        (LINE | {"keypoints": [[1, 1, 2]] * 17}, "19 × 3"),
        (LINE | {"keypoints": [[1, 1, 0.7]] * 19}, "v must be"),
        (LINE | {"viewpoint": 30}, "viewpoint must be one of"),
        (LINE | {"view_point": 45}, "did you mean 'viewpoint'"),
        (LINE | {"upright": "no"}, "true or false"),
        (LINE | {"id": "first"}, "earlier line"),
    ],
)
def test_a_bad_line_is_named(folder, line, cause):
    write(folder, LINE | {"id": "first"}, "", line)
    with pytest.raises(BodysegError, match=rf"people\.jsonl, line 3: .*{cause}"):
        read_people(folder, "val")


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (Image.new("L", (8, 8), 1), "is 8 × 8, but its image is 16 × 24"),
        (Image.new("RGB", (16, 24)), "grey or indexed"),
        (Image.new("L", (16, 24), 9), "holds 9"),
        (Image.fromarray(255 * np.eye(24, 16, dtype=np.uint8)), "mark the person with 1"),
    ],
)
def test_a_bad_label_map_is_named(folder, mask, cause):
    mask.save(folder / "mask.png")
    write(folder, LINE | {"mask": "mask.png"})
    with pytest.raises(BodysegError, match=rf"line 1: .*mask\.png.*{cause}"):
        read_people(folder, "val")[0].read_labels("mask")


def test_missing_data_is_named(folder):
    with pytest.raises(BodysegError, match=r"cannot read .*people\.jsonl"):
        read_people(folder, "val")
    write(folder, LINE)
    with pytest.raises(BodysegError, match="no people in the split 'train'"):
        read_people(folder, "train")
    (folder / "a.png").write_bytes(b"no picture")
    with pytest.raises(BodysegError, match=r"line 1: .*a\.png"):
        read_people(folder, "val")[0].read_image()


@pytest.fixture
def coco(tmp_path):
    """COCO's own layout, with a red person 640 pixels tall, a neighbour and a crowd."""
    (tmp_path / "annotations").mkdir()
    (tmp_path / "val2017").mkdir()
    picture = np.zeros((800, 600, 3), np.uint8)
    picture[64:704, 200:400, 0] = 255
    for name in ("a.png", "empty.png"):
        Image.fromarray(picture).save(tmp_path / "val2017" / name)
    common = {"image_id": 1, "category_id": 5}
    crowd = {"size": [800, 600], "counts": [800 * 140, 800 * 20, 800 * 440]}
    content = {
        "images": [
            {"id": 1, "file_name": "a.png", "width": 600, "height": 800},
            {"id": 2, "file_name": "empty.png", "width": 600, "height": 800},
        ],
        "categories": [{"id": 5, "keypoints": ["right_wrist", "tail", "nose"]}, {"id": 6}],
        "annotations": [
            common
            | {
                "id": 7,
                "bbox": [200, 64, 200, 640],
                "keypoints": [236, 100, 1, 5, 5, 2, 0, 0, 0],
                "segmentation": [[200, 64, 400, 64, 400, 704, 200, 704]],
            },
            common
            | {"id": 8, "bbox": [420, 0, 20, 20], "segmentation": [[420, 0, 440, 0, 440, 20]]},
            common | {"id": 9, "bbox": [140, 0, 20, 800], "iscrowd": 1, "segmentation": crowd},
            {"id": 10, "image_id": 2, "category_id": 6, "bbox": [0, 0, 90, 90]},
        ],
    }

    def save():
        path = tmp_path / "annotations" / "person_keypoints_val2017.json"
        path.write_text(json.dumps(content))
        return path

    return content, save


def test_a_coco_person_is_a_crop_like_any_other(coco):
    pytest.importorskip("pycocotools")
    path = coco[1]()
    (person,) = read_people(path, "train")
    image, mask = person.read_image(), person.read_labels("mask")
    assert person.box == (32, 32, 132, 352)
    assert np.array_equal(mask == 1, image[..., 0] > 127)
    assert (mask[1, 150], mask[200, 6]) == (2, 255)
    assert person.keypoints[Keypoint.RIGHT_WRIST].tolist() == [50, 50, 1]
    assert np.count_nonzero(person.keypoints[:, 2]) == 1
    assert (person.clothing, person.limbs, person.viewpoint) == (None, None, None)
    (scene,) = read_scenes(path, "train")
    assert scene.boxes.tolist() == [[200, 64, 400, 704], [420, 0, 440, 20]]
    assert [each.name for each in read_backgrounds(path, "train")] == ["empty.png"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c.pop("images"), "not a COCO keypoints file"),
        (lambda c: c["categories"][0].pop("keypoints"), "no category lists keypoints"),
        (lambda c: c["annotations"][0].pop("bbox"), "annotation 7: the field 'bbox' is missing"),
        (lambda c: c["annotations"][0].update(keypoints=[1]), "annotation 7: keypoints must be 9"),
        (lambda c: c["annotations"][0].update(image_id=3), "annotation 7: no image has the id 3"),
        (lambda c: c["images"][0].update(file_name="b.png"), "image 1: the image file"),
        (lambda c: c["images"][0].update(width=300, height=400), "600 × 800. It has been resized"),
        (lambda c: c["images"][0].update(width=800, height=600), "It has been turned"),
    ],
)
def test_a_bad_coco_entry_is_named(coco, spoil, cause):
    content, save = coco
    spoil(content)
    with pytest.raises(BodysegError, match=re.escape(cause)):
        read_people(save(), "train")
