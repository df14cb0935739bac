"""The editor's server. tests/browser/test_editor.py works its page."""

import base64
import csv
import dataclasses
import io
import json
import time
import zlib

import flask
import numpy as np
import pytest
import skimage.data
from PIL import Image

import bodyseg
from bodyseg.batch import Album, Batch, find_photos
from bodyseg.editor.desk import Desk
from bodyseg.editor.server import equip
from bodyseg.editor.steering import hints_towards
from bodyseg.exports.choices import Outputs
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

BOX = [10, 8, 182, 256]
CHEST = (90, 150)
NAMES = ["behind", "boxed", "broken", "changing", "fresh", "plain", "quarrel", "sparse"]
PICTURE = Image.fromarray(skimage.data.astronaut()).reduce(2)


class Bench:
    """A folder of photos, all segmented but one, and an editor on it."""

    def __init__(self, folder):
        self.photos, self.out = folder / "photos", folder / "out"
        self.photos.mkdir()
        for name in NAMES:
            PICTURE.save(self.path(name))
        self.path("broken").write_bytes(b"not a photo")
        self.batch = Batch(self.out, make_settings("fast", threads=1))
        done = find_photos([self.path(name) for name in NAMES if name != "fresh"])
        list(self.batch.run(done, {self.path("boxed"): [BOX]}, Workers(1)))
        album = Album(self.batch, find_photos([self.photos]))
        album.save(self.path("behind"), [], "")  # as an editor leaves it that is killed just then
        self.desk, app = Desk(album), flask.Flask("editor")
        equip(app, self.desk, "secret", "ticket")
        self.client = app.test_client()

    def path(self, name):
        return self.photos / f"{name}.png"

    def get(self, name, what):
        return self.client.get(f"/secret/{NAMES.index(name)}/{what}")

    def correct(self, name, people, revision=None):
        revision = revision or self.get(name, "answer").json["revision"]
        sent = {"revision": revision, "people": people, "redo": [0]}
        return self.client.post(f"/secret/{NAMES.index(name)}/corrections", json=sent)

    def finished(self, name):
        """The photo's row, once its files are written."""

        def row():
            rows = self.client.get("/secret/news").json["rows"]
            return next((r for r in rows if r["id"] == NAMES.index(name) and not r["waiting"]), {})

        return eventually(row)

    def labels(self, name, kind="people"):
        return np.asarray(Image.open(self.out / name / f"{kind}.png"))


def eventually(answer):
    deadline = time.monotonic() + 180
    while not (value := answer()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    bench = Bench(tmp_path_factory.mktemp("editor"))
    yield bench
    bench.desk.close()


def in_photo(layers, name):
    text, width = layers["maps"][name]
    x0, y0, x1, y1 = layers["window"]
    canvas = np.zeros(PICTURE.size[::-1], np.uint8)
    canvas[y0:y1, x0:x1] = np.frombuffer(zlib.decompress(base64.b64decode(text)), "u1").reshape(
        -1, width
    )
    return canvas


def test_the_page_is_given_what_the_files_hold(bench):
    answer = bench.get("boxed", "answer").json
    assert answer["people"] == [{"box": BOX, "hints": {}}] and answer["filesAgree"]
    (layers,) = answer["layers"]
    np.testing.assert_array_equal(in_photo(layers, "mask"), bench.labels("boxed"))
    for name in ("clothing", "garments", "parts"):
        np.testing.assert_array_equal(in_photo(layers, name), bench.labels("boxed", name))


def test_a_correction_is_saved_at_once_and_the_files_follow(bench):
    x, y = CHEST
    assert bench.labels("plain")[y, x]
    reply = bench.correct("plain", [{"box": BOX, "hints": {"background": [CHEST]}}]).json
    stored = json.loads((bench.out / "plain" / "hints.json").read_text())
    assert stored["people"][0]["hints"] == {"background": [[list(CHEST)]]}
    assert not in_photo(reply["layers"][0], "mask")[y, x]
    assert bench.finished("plain")["corrected"] and not bench.labels("plain")[y, x]

    def tabled_area():
        with open(bench.out / "people.csv", encoding="utf-8-sig") as file:
            return [row["area"] for row in csv.DictReader(file) if "plain.png" in row.values()]

    eventually(lambda: tabled_area() == [str(np.count_nonzero(bench.labels("plain")))])
    other = Batch(bench.out, make_settings("fast", threads=1, steps=20), seed=3)
    (outcome,) = other.run(find_photos([bench.path("plain")]))
    assert not outcome.reused and not bench.labels("plain")[y, x]


def test_with_too_few_files_the_answer_is_worked_out_and_other_settings_are_noticed(bench):
    photos, outputs = find_photos([bench.path("sparse")]), Outputs(files=["people.png"])
    list(dataclasses.replace(bench.batch, outputs=outputs).run(photos))
    answer = bench.get("sparse", "answer").json
    assert answer["filesAgree"]
    shown = in_photo(answer["layers"][0], "mask")
    np.testing.assert_array_equal(shown, bench.labels("sparse") == 1)
    list(dataclasses.replace(bench.batch, outputs=outputs, seed=3).run(photos))
    assert not bench.get("sparse", "answer").json["filesAgree"]


def test_a_stale_tab_cannot_overwrite(bench):
    seen = bench.get("quarrel", "answer").json["revision"]
    assert bench.correct("quarrel", [], seen).status_code == 200
    assert bench.correct("quarrel", [{"box": BOX, "hints": {}}], seen).status_code == 409
    assert bench.get("quarrel", "answer").json["people"] == []


def test_a_changed_photo_is_announced_and_its_corrections_kept(bench):
    revision = bench.correct("changing", [{"box": BOX, "hints": {"viewpoint": 90}}]).json[
        "revision"
    ]
    bench.finished("changing")
    PICTURE.transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(bench.path("changing"))
    assert bench.correct("changing", [], revision).status_code == 409
    answer = bench.get("changing", "answer").json
    assert answer["people"] is None and "changing.png has changed" in answer["notice"]
    bench.finished("changing")
    assert '"viewpoint": 90' in (bench.out / "changing" / "hints.old-1.json").read_text()


def test_missing_files_are_made_unasked_and_a_broken_photo_costs_nothing(bench):
    assert bench.finished("behind")["people"] == 0 and not bench.labels("behind").any()
    assert bench.finished("fresh")["people"] >= 1
    assert "not a photo" in bench.finished("broken")["problem"]
    for what in ("answer", "picture", "thumbnail"):
        assert bench.get("broken", what).status_code == 422


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ([{"box": BOX, "hints": {"person": [(900, 5)]}}], "outside the photo"),
        ([{"box": BOX, "hints": {"person": [CHEST], "background": [CHEST]}}], "contradict"),
        ([{"box": BOX, "hints": {}}, {"box": [5, 5, 1, 1], "hints": {}}], "is empty"),
        ([{"box": BOX, "hints": {}}, {"box": None, "hints": {}}], "needs a box"),
        ([{"box": BOX}], "a box and hints each"),
    ],
)
def test_bad_corrections_are_explained_and_lose_nothing(bench, people, message):
    before = (bench.out / "boxed" / "hints.json").read_bytes()
    reply = bench.correct("boxed", people)
    assert reply.status_code in (400, 422) and message in reply.text
    assert (bench.out / "boxed" / "hints.json").read_bytes() == before


def test_cut_outs_and_other_answers(bench):
    whole, hair = (
        np.asarray(Image.open(io.BytesIO(bench.get("boxed", query).data)))
        for query in ("cutout", "cutout?person=0&class=hair")
    )
    np.testing.assert_array_equal(whole, np.asarray(Image.open(bench.out / "boxed" / "cutout.png")))
    assert 0 < hair[..., 3].sum() < whole[..., 3].sum() / 2
    assert len({other["maps"]["mask"][0] for other in bench.get("boxed", "0/others").json}) > 1
    assert "no person 2" in bench.get("boxed", "1/chains").text


def test_steering_hints_lead_towards_the_other_answer():
    def run(hints):
        return bodyseg.segment(PICTURE, BOX, hints=hints, preset="fast")

    result = run(None)
    other = run(bodyseg.Hints(background=[[(20, y), (170, y)] for y in range(200, 256, 5)]))
    steered = run(hints := hints_towards(result, other))
    x, y = np.array(hints.background, int)[:, 0].T
    assert result.mask[y, x].all() and not other.mask[y, x].any()
    assert (steered.mask != other.mask).sum() < (result.mask != other.mask).sum()
    assert not hints_towards(result, result)


@pytest.mark.parametrize(
    ("address", "headers", "status"),
    [
        ("/secret/", {}, 200),
        ("/secret/", {"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ("/", {}, 403),
        ("/guess/0/picture", {}, 403),
        ("/secret/", {"Host": "example.org"}, 400),
        ("/secret/0/picture", {"Origin": "http://localhost:9000"}, 403),
        ("/secret/0/picture", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/secret/99/picture", {}, 404),
        ("/secret/0/../../photos/plain.png", {}, 404),
        ("/secret/0/hints.json", {}, 404),
    ],
)
def test_only_the_page_with_the_secret_is_answered(bench, address, headers, status):
    assert bench.client.get(address, headers=headers).status_code == status


def test_the_browsers_ticket_works_once(bench):
    assert bench.client.get("/ticket/").location == "/secret/"
    assert bench.client.get("/ticket/").status_code == 403
