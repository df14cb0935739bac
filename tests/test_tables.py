"""people.csv and coco.json cover the whole output folder, whichever run or version filled it."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bodyseg.batch import Album, Batch, find_photos
from bodyseg.datasets.spreadsheets import read_boxes
from bodyseg.exports import Outputs
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

RELEASED = Path(__file__).parent / "released" / "output-folder"
SETTINGS = make_settings("fast", steps=60)
BOX = (27, 3, 92, 96)
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def add(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(RELEASED / "photos" / "boxed.jpg", name)


def run(*inputs, boxes=(BOX,), **outputs):
    photos, batch = find_photos(inputs), Batch(Path("results"), SETTINGS, 0, Outputs(**outputs))
    return list(batch.run(photos, dict.fromkeys(photos, boxes), Workers(1)))


def rows():
    with open("results/people.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def names():
    return [i["file_name"] for i in json.loads(Path("results/coco.json").read_text())["images"]]


def check_masks(kinds):
    """pycocotools fills each annotation to its pixels in the label maps, and none is missing."""
    dataset = pytest.importorskip("pycocotools.coco").COCO("results/coco.json")
    assert len(dataset.imgs) <= len(dataset.anns) == len(dataset.dataset["annotations"])
    for row in rows():
        folder = Path("results", row["folder"])
        person = np.asarray(Image.open(folder / "people.png")) == int(row["number"])
        wanted = {1: person} if person.any() else {}
        for kind, first in kinds.items():
            labels = np.asarray(Image.open(folder / f"{kind}.png")) * person
            wanted |= {first + n: labels == n for n in np.unique(labels).tolist() if n}
        everyones = dataset.imgToAnns[int(row["image_id"])]
        own = [a for a in everyones if a["person"] == int(row["number"])]
        assert [a["category_id"] for a in own] == list(wanted)
        assert [len(a["keypoints"]) for a in own] == [51 * (category == 1) for category in wanted]
        for annotation, mask in zip(own, wanted.values(), strict=True):
            assert annotation["category_id"] in dataset.cats
            assert isinstance(annotation["segmentation"], list) and annotation["iscrowd"] == 0
            assert annotation["area"] == mask.sum()
            assert (dataset.annToMask(annotation) != mask).sum() <= 4 + 0.05 * mask.sum()


def test_the_tables_cover_earlier_runs_with_any_categories():
    add("in/a/x.jpg", "in/b/x.jpg", "later/y.jpg")
    run("in", boxes=[BOX, (0, 0, 40, 96)])
    check_masks({})
    run("later", categories=["garments", "parts"])
    check_masks({"garments": 100, "parts": 200})
    assert names() == ["a/x.jpg", "b/x.jpg", "y.jpg"]
    assert [row["number"] for row in rows()] == list("12121")
    (person,), row = json.loads(Path("results/y/people.json").read_text())["people"], rows()[-1]
    for column in ("score", "quality", "viewpoint", "sleeves", "trousers"):
        assert row[column] == str(person[column])
    assert tuple(float(row[side]) for side in ("x0", "y0", "x1", "y1")) == BOX


def test_names_are_unique_and_outlast_a_run_on_one_photo():
    add("in/a/x.jpg", "in/b/x.jpg")
    run("in/a")
    run("in/b")
    assert names() == ["a/x.jpg", "b/x.jpg"]
    assert all(outcome.reused for outcome in run("in/a", "in/b"))
    run("in/a/x.jpg", boxes=[(20, 3, 92, 96)])
    assert names() == ["a/x.jpg", "b/x.jpg"]


def test_moved_photos_keep_their_results_and_no_file_tells_where_they_are(tmp_path):
    add("private/in/a/x.jpg")
    run(tmp_path / "private/in", trace=True)
    Path("private").rename("secret")
    assert [outcome.reused for outcome in run("secret/in", boxes=(), trace=True)] == [True]
    assert names() == ["a/x.jpg"]
    stored = b"".join(path.read_bytes() for path in Path("results").rglob("*") if path.is_file())
    assert not any(word.encode() in stored for word in ("private", "secret", tmp_path.name))


def test_awkward_names_stay_text_and_come_back_as_boxes():
    awkward = ["'a.jpg", "-1,2.jpg", "=1+1.jpg", "@zoë 写真.jpg", "coco.json.jpg"]
    add(*(f"in/{name}" for name in awkward))
    run("in", files=["none"])
    assert names() == awkward
    assert [row["file"] for row in rows()] == [f"'{name}" for name in awkward[:4]] + awkward[4:]
    assert rows()[2]["folder"] == "'=1+1"
    photos = [Path("in", name) for name in awkward]
    assert read_boxes("results/people.csv", photos) == {photo: [BOX] for photo in photos}


def test_a_table_that_the_user_wrote_or_edited_is_kept():
    add("x.jpg", "results/coco.json")
    run("x.jpg")
    Path("results/people.csv").write_text("mine")
    run("x.jpg")
    run("x.jpg", boxes=[(20, 3, 92, 96)])
    assert Path("results/coco.kept-1.json").read_bytes() == Path("x.jpg").read_bytes()
    assert [path.read_text() for path in Path("results").glob("people.kept*")] == ["mine"]


def test_photos_that_cannot_give_a_category_are_counted(caplog):
    add("x.jpg", "y.jpg")
    run("x.jpg", files=["overlay"])
    run("y.jpg", categories=["parts"])
    assert "lacks the parts annotations of 1 of the photos, such as 'x.jpg'" in caplog.text


@pytest.fixture
def released(tmp_path):
    """What bodyseg 0.1 made of two copies of scikit-image's astronaut, one with a box."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for stamp in tmp_path.rglob(".bodyseg.json"):
        fields = json.loads(stamp.read_text())
        photo = tmp_path / fields["photo"].removeprefix("/PLACE/")
        stamp.write_text(json.dumps(fields | {"photo": str(photo.resolve())}))


def test_a_released_folder_joins_the_tables_unchanged(released, tmp_path):
    add("new.jpg")
    run("new.jpg", categories=["parts"])
    assert names() == ["2024/found.jpg", "boxed.jpg", "new.jpg"]
    assert [bool(row["quality"]) for row in rows()] == [False, False, True]
    check_masks({"parts": 200})
    for path in RELEASED.glob("results/*/[!.]*"):
        assert path.relative_to(RELEASED).read_bytes() == path.read_bytes()
    assert tmp_path.name not in Path("results/boxed/.bodyseg.json").read_text()


def test_a_released_folder_is_redone_in_place_with_its_given_box(released):
    Path("results/boxed/notes.txt").write_text("mine")
    entries = Album(Batch(Path("results"), SETTINGS), find_photos(["photos"])).entries()
    assert [(e.people, e.corrected, e.behind) for e in entries] == [(1, False, False)] * 2
    assert [outcome.folder.name for outcome in run("photos", boxes=())] == ["boxed", "2024_found"]
    assert tuple(float(rows()[-1][side]) for side in ("x0", "y0", "x1", "y1")) == BOX
    assert Path("results/boxed/notes.txt").exists()
    assert not list(Path("results").rglob("*.kept-*"))


def test_what_a_killed_released_run_left_is_recovered(released):
    Path("results/boxed/notes.txt").write_text("mine")
    Path("results/boxed").rename(f"results/.bodyseg-replaced-{'a' * 16}-{'b' * 32}")
    Path(f"results/.bodyseg-partial-{'a' * 16}-{'c' * 32}").mkdir()
    run("photos/boxed.jpg")
    assert Path("results/boxed/notes.txt").exists()
    assert not list(Path("results").glob(".bodyseg-*"))
