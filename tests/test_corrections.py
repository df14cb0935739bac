"""Boxes and corrections are obeyed by every later run, and are never lost."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bodyseg import Hints
from bodyseg.batch import Album, Batch, Conflict, Person, find_photos, last_method
from bodyseg.errors import BodysegError
from bodyseg.exports import Outputs
from bodyseg.images import open_photo
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

BATCH = Batch(Path("out"), make_settings("fast", steps=60))
PHOTO, HINTS = Path("a.png"), Path("out/a/hints.json")
LEFT, RIGHT = (8, 4, 32, 60), (48, 4, 72, 60)
MARKED = Hints(person=[(20.5, 30)], keypoints={"nose": (20, 9)}, viewpoint=0)


def draw(seed=0):
    picture = np.random.default_rng(seed).integers(150, 200, (64, 80, 3), np.uint8)
    picture[4:60, 12:28] //= 4
    picture[4:60, 52:68] //= 4
    Image.fromarray(picture).save(PHOTO)


@pytest.fixture(autouse=True)
def album(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw()
    return Album(BATCH, find_photos([PHOTO]))


def run(*boxes, clear=False, **changes):
    batch = dataclasses.replace(BATCH, **changes)
    (outcome,) = batch.run(find_photos([PHOTO]), {PHOTO: boxes}, Workers(1), clear)
    return outcome


def correct(album, *people):
    return album.save(PHOTO, people, album.corrections(PHOTO).revision)


def written_boxes():
    return [tuple(p["box"]) for p in json.loads(Path("out/a/people.json").read_text())["people"]]


def test_a_given_box_is_kept_until_it_is_replaced_or_cleared():
    run(LEFT)
    assert run().reused
    assert not run(seed=1).reused
    assert written_boxes() == [LEFT]
    run(RIGHT)
    assert written_boxes() == [RIGHT]
    run(clear=True)
    assert RIGHT not in written_boxes()
    assert not list(HINTS.parent.glob("hints*"))


def test_corrections_reach_the_model_and_outlast_the_same_boxes(album, monkeypatch):
    run(LEFT, RIGHT)
    assert not album.entry(PHOTO).corrected
    correct(album, Person(LEFT, MARKED))
    assert album.entry(PHOTO).corrected and album.entry(PHOTO).behind
    asked = []
    monkeypatch.setattr("bodyseg.pipeline.segment_people_with", lambda *a: asked.append(a) or [])
    assert run(LEFT, RIGHT, seed=1).notes == ()
    assert [(call[1], call[4]) for call in asked] == [([LEFT], [MARKED])]
    assert album.is_current(PHOTO)


def test_new_boxes_inherit_hints_and_the_rest_are_kept_aside(album):
    correct(album, Person(LEFT, MARKED), Person(RIGHT, Hints(viewpoint=90)))
    before = HINTS.read_bytes()
    (note,) = run((9, 4, 33, 60)).notes
    assert album.corrections(PHOTO).people == (Person((9, 4, 33, 60), MARKED),)
    assert "a/hints.old-1.json" in note
    assert Path("out/a/hints.old-1.json").read_bytes() == before


def test_a_box_outside_the_photo_costs_only_itself():
    (note,) = run((100, 0, 140, 50), LEFT).notes
    assert "lies outside a.png" in note
    assert "lies outside a.png" in run((100, 0, 140, 50)).error
    assert "finite" in run((0, 0, np.nan, 50), RIGHT).error
    assert run().reused
    assert written_boxes() == [LEFT]


def test_with_everyone_deleted_nobody_is_searched_for(album, monkeypatch):
    correct(album)
    monkeypatch.setattr("bodyseg.pipeline.segment_people_with", None)
    assert run()[2:5] == (0, False, None)


def test_a_second_tab_cannot_overwrite_the_first(album):
    other_tab = Album(BATCH, find_photos([PHOTO]))
    seen = other_tab.corrections(PHOTO)
    saved = correct(album, Person(None, MARKED))
    with pytest.raises(Conflict):
        other_tab.save(PHOTO, [Person(RIGHT)], seen.revision)
    with pytest.raises(Conflict):
        other_tab.write(PHOTO, open_photo(PHOTO), [], seen)
    assert other_tab.corrections(PHOTO) == saved


def test_a_correction_made_during_a_run_is_followed_by_that_run(album, monkeypatch):
    run(LEFT)
    segment = Batch.segment

    def correct_meanwhile(*arguments):
        correct(album, Person(RIGHT))
        return segment(*arguments)

    monkeypatch.setattr(Batch, "segment", correct_meanwhile)
    run(seed=1)
    assert written_boxes() == [RIGHT]


def test_the_editor_can_tell_how_a_folder_was_made(album):
    assert last_method(BATCH.out) is None
    run(LEFT, outputs=Outputs(["none"]))
    assert album.follows_settings(PHOTO)
    run(seed=3)
    assert not album.follows_settings(PHOTO)
    assert last_method(BATCH.out) == (BATCH.settings, 3)


def test_the_editor_writes_what_a_run_would_and_the_tables_follow(album):
    outputs = Outputs(files=["people.json"], categories=["parts"])
    run(LEFT, outputs=outputs)
    saved, opened = correct(album, Person(LEFT), Person(RIGHT)), open_photo(PHOTO)
    assert not album.is_current(PHOTO)
    album.write(PHOTO, opened, album.segment(opened, saved), saved)
    album.write_tables()
    tables = [Path("out", name).read_bytes() for name in ("people.csv", "coco.json")]
    assert album.is_current(PHOTO)
    assert album.entry(PHOTO).people == 2
    assert run(outputs=outputs).reused
    assert [Path("out", name).read_bytes() for name in ("people.csv", "coco.json")] == tables


@pytest.mark.parametrize("who", ["run", "editor"])
def test_corrections_of_a_changed_photo_are_kept_aside(album, who):
    correct(album, Person(LEFT, MARKED))
    before = HINTS.read_bytes()
    draw(seed=1)
    assert album.corrections(PHOTO).people is None
    notice = run().notes[0] if who == "run" else album.corrections(PHOTO).notice
    assert "a.png has changed" in notice
    correct(album, Person(RIGHT))
    run()
    assert written_boxes() == [RIGHT]
    assert [path.read_bytes() for path in HINTS.parent.glob("hints.*.json")] == [before]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-9], "hints.json: "),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2"),
        (lambda text: text.replace("nose", "noze"), "did you mean 'nose'"),
        (lambda text: text.replace("32.0", "NaN"), "four finite numbers"),
        (lambda text: text.replace('"box"', '"bbox"'), 'has a "box"'),
    ],
)
def test_unusable_corrections_are_named_and_left_alone(album, spoil, cause):
    correct(album, Person(LEFT, MARKED))
    HINTS.write_text(spoiled := spoil(HINTS.read_text()))
    assert cause in run(RIGHT).error
    with pytest.raises(BodysegError, match=cause):
        album.corrections(PHOTO)
    assert HINTS.read_text() == spoiled


@pytest.mark.parametrize("renames", [1, 2])
def test_corrections_survive_a_stop_in_the_midst_of_a_swap(album, monkeypatch, renames):
    saved, rename, calls = correct(album, Person(LEFT, MARKED)), Path.rename, []

    def rename_then_stop(source, target):
        calls.append(rename(source, target))
        if len(calls) == renames:
            raise KeyboardInterrupt
        return calls[-1]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", rename_then_stop)
        run()
    assert Album(BATCH, find_photos([PHOTO])).corrections(PHOTO) == saved
    assert list(Path("out").rglob("hints*")) == [HINTS]
