import json
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from bodyseg.datasets import read_people
from bodyseg.errors import BodysegError
from bodyseg.evaluation.people import evaluate, noisy_box
from bodyseg.evaluation.viewpoints import Answers, Confusion


@pytest.fixture
def folder(tmp_path):
    """People who fill the upper part of their box, left of the picture's middle."""
    lines = []
    for number, rows in enumerate([20, 10, 5, 2]):
        mask = np.zeros((24, 16), np.uint8)
        mask[:rows, :4] = 1
        Image.fromarray(mask).save(tmp_path / f"{number}.png")
        line = {"id": f"p{number}", "source": "toy", "split": "val", "box": [0, 0, 4, 20]}
        lines.append(line | dict.fromkeys(["image", "mask"], f"{number}.png") | {"viewpoint": 90})
    lines[2]["hard"] = True
    lines[3]["model_labelled"] = ["mask"]
    (tmp_path / "people.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return tmp_path


def fill_the_box(person, image, box):
    mask = np.zeros(image.shape[:2], bool)
    x0, y0, x1, y1 = (max(round(side), 0) for side in box)
    mask[y0:y1, x0:x1] = True
    return SimpleNamespace(mask=mask, viewpoint=90)


def test_hard_people_are_apart_and_model_labels_are_not_measured(folder):
    evaluation = evaluate(folder, fill_the_box, jobs=1)
    summary = evaluation.summary()
    assert (summary["toy"]["figure"].value, summary["toy"]["figure"].size) == (75, 2)
    assert summary["toy hard"]["figure"].value == 25
    assert evaluation.worst("toy", "figure") == [("p1", 50), ("p0", 100)]
    assert "brier" not in summary["toy"]


def test_viewpoint_is_measured_on_the_mirror_image_too(folder):
    def face_the_middle(person, image, box):
        assert image[0, int(box[0]), 0] == 1  # the box has followed the person
        return SimpleNamespace(viewpoint=90 if box[0] == 0 else 270)

    assert evaluate(folder, fill_the_box, jobs=1).summary()["toy"]["viewpoint"].value == 50
    assert evaluate(folder, face_the_middle, jobs=1).summary()["toy"]["viewpoint"].value == 100


def test_box_noise_has_the_stated_size_and_is_the_same_for_every_method(folder):
    person = read_people(folder, "val")[0]
    shifts = np.array([noisy_box(person, 0.03, seed) for seed in range(500)]) - person.box
    assert shifts.std(axis=0) == pytest.approx([0.6] * 4, rel=0.1)
    wild = np.array([noisy_box(person, 0.5, seed) for seed in range(100)])
    assert np.all(wild[:, 2:] > wild[:, :2])
    plain, once, again = (
        evaluate(folder, fill_the_box, box_noise=n, jobs=1) for n in (0, 0.2, 0.2)
    )
    assert once.gain_over(again)["toy"]["figure"].value == 0
    assert once.gain_over(plain)["toy"]["figure"].value < 0


def test_sources_and_limit(folder):
    assert [row.id for row in evaluate(folder, fill_the_box, limit=2, jobs=1).rows] == ["p0", "p1"]
    with pytest.raises(BodysegError, match="unknown source 'tyo'; this split has toy"):
        evaluate(folder, fill_the_box, sources=["tyo"])


def test_always_answering_front_gives_the_published_baseline(data):
    def front(person, image, box):
        return SimpleNamespace(viewpoint=0)

    summary = evaluate(data, front, sources=["viper"], jobs=1).summary()
    assert summary["viper"]["viewpoint"].value == pytest.approx(30.7, abs=0.05)


def test_the_confusion_matrix_s_files(tmp_path):
    confusion = Confusion([Answers("a", [0, 0], [0, 0]), Answers("b", [45, 90], [90, 270])])
    confusion.write(tmp_path, {"seed": 0})
    table = np.loadtxt(tmp_path / "confusion.csv", int, delimiter=",", skiprows=1)
    assert table[:, 0].tolist() == list(range(0, 360, 45))
    assert np.argwhere(table[:, 1:]).tolist() == [[0, 0], [2, 1], [6, 2]]
    percents = np.loadtxt(tmp_path / "accuracy.csv", delimiter=",", skiprows=1, usecols=1)
    assert percents.tolist() == [50, 33.33, 75]
    assert json.loads((tmp_path / "viewpoints.json").read_text())["answers"][1]["found"] == [45, 90]
    assert Image.open(tmp_path / "confusion.png").width > 500
