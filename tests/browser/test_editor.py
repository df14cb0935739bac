"""`bodyseg edit`, worked as a user would."""

import contextlib
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from PIL import Image

from bodyseg.batch import Batch, find_photos
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

SIDE, BOX = 256, (10, 8, 182, 256)
CHEST, FLAG = (90, 150), (12, 40)
HOSTILE = "<img src=x onerror=alert(1)>"
NAMES = [HOSTILE, "brush", "firefox", "keys", "people", "tabs"]
IDLE = "main[aria-busy=false]"


def prepare(folder, names):
    (folder / "photos").mkdir()
    for name in names:
        Image.fromarray(skimage.data.astronaut()).reduce(2).save(folder / "photos" / f"{name}.png")
    photos = find_photos([folder / "photos"])
    batch = Batch(folder / "out", make_settings("fast"))
    list(batch.run(photos, dict.fromkeys(photos, (BOX,)), Workers(1)))


@contextlib.contextmanager
def editing(folder):
    # A shell's background job would inherit an ignored Ctrl-C.
    start = "import signal; signal.signal(2, signal.default_int_handler); import bodyseg.cli as c"
    command = [sys.executable, "-c", f"{start}; c.main()", "edit", "photos", "--out", "out"]
    command.append("--no-browser")
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("editor"), NAMES)
    (folder / "photos" / "wreck.jpg").write_bytes(b"not a photo")
    return folder


@pytest.fixture(scope="module")
def address(folder):
    with editing(folder) as (_, address):
        yield address


@pytest.fixture
def show(visit, address):
    return lambda name, **options: visit(f"{address}#{NAMES.index(name)}", address, **options)


def stored(folder, name):
    return json.loads((folder / "out" / name / "hints.json").read_text())["people"]


def on_screen(stage, point):
    """Where a point of the square photo shows while all of it is in sight."""
    side = min(stage["width"], stage["height"]) - 28
    corner = (
        np.array([stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2]) - side / 2
    )
    return (corner + np.multiply(point, side / SIDE)).tolist()


def drag(page, *points):
    stage = page.locator("#canvas").bounding_box()
    page.mouse.move(*on_screen(stage, points[0]))
    page.mouse.down()
    for point in points[1:]:
        page.mouse.move(*on_screen(stage, point), steps=4)
    page.mouse.up()
    page.wait_for_selector(IDLE)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        page.wait_for_selector(IDLE)


def reading_at(page, point):
    page.mouse.move(*on_screen(page.locator("#canvas").bounding_box(), point))
    return page.text_content("#pointed")


def test_brushing_undoing_and_reloading(show, folder):
    page = show("brush")
    assert reading_at(page, CHEST) == "person 1" and page.is_hidden("#banner")
    page.get_by_text("Remove", exact=True).click()
    drag(page, (60, 150), (120, 150))
    assert reading_at(page, CHEST) == ""
    page.get_by_text("Relabel", exact=True).click()
    page.locator("#labels").get_by_text("lower").click()
    drag(page, (90, 130), (90, 170))  # across the first stroke, which must give way
    assert reading_at(page, CHEST) == "person 1 · lower"
    assert len(stored(folder, "brush")[0]["hints"]["background"]) == 2
    press(page, "Control+z", "Control+z")
    assert stored(folder, "brush") == [{"box": list(BOX), "hints": {}}]
    press(page, "Control+Shift+z")
    page.reload()
    page.wait_for_selector(IDLE)
    assert reading_at(page, CHEST) == ""
    press(page, "e")
    drag(page, (55, 150), (125, 150))
    assert stored(folder, "brush")[0]["hints"] == {}


def test_joints_viewpoint_and_people(show, folder, address):
    page = show("people")
    answer = page.request.get(f"{address}{NAMES.index('people')}/answer").json()
    press(page, "j")
    drag(page, answer["layers"][0]["keypoints"][-1][:2], (100, 30))
    page.get_by_label("Facing image left", exact=True).click()
    page.get_by_text("Box a missed person").click()
    drag(page, (200, 20), (250, 130))
    first, second = stored(folder, "people")
    assert first["hints"]["keypoints"]["head_top"] == pytest.approx([100, 30], abs=1)
    assert first["hints"]["viewpoint"] == 270
    assert second["box"] == pytest.approx([200, 20, 250, 130], abs=1)
    page.get_by_label("Delete person 1").click()
    page.wait_for_selector(IDLE)
    assert stored(folder, "people") == [second]
    page.get_by_text("Clear all corrections").click()
    page.get_by_text("No corrections").wait_for()
    assert not (folder / "out" / "people" / "hints.json").exists()
    assert reading_at(page, CHEST) == "person 1"


def test_the_keyboard_is_enough_in_the_editor(show, folder):
    page = show("keys")
    press(page, "r", "ArrowLeft", "+", "+", "Enter")
    ((point,),) = stored(folder, "keys")[0]["hints"]["background"]
    assert 110 < point[0] < SIDE / 2 == pytest.approx(point[1], abs=1)
    press(page, "]")
    page.get_by_text("1 of 6").wait_for()
    with page.expect_download() as saving:
        press(page, "Escape", "d")
    with Image.open(saving.value.path()) as cutout:
        assert cutout.size == (SIDE, SIDE) and cutout.getpixel(tuple(map(int, point)))[3] == 0
    with page.context.expect_page() as opening:
        page.press("#chains", "Enter")
    opening.value.wait_for_selector(IDLE)
    assert opening.value.inner_text("#name") == "keys.png"


def test_two_tabs_notice_each_other(show, folder):
    one, other = show("tabs"), show("tabs")
    held = []
    other.route("**/news*", lambda route: held.append(route))
    drag(one, FLAG)
    drag(other, CHEST)
    other.get_by_text("was not saved").wait_for()
    assert stored(folder, "tabs")[0]["hints"]["person"] == [[pytest.approx(FLAG, abs=1)]]
    press(other, "Delete")
    one.get_by_text("was changed elsewhere").wait_for()
    assert one.locator("#people li").count() == 0
    other.unroute("**/news*")


def test_the_list_shows_names_as_text_and_broken_photos_as_broken(show):
    page = show(HOSTILE, viewport={"width": 390, "height": 800})
    assert page.inner_text("#name") == f"{HOSTILE}.png" and not page.locator("img").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    shares = [int(text[:-1]) for text in page.locator("#rows [title] [title]").all_inner_texts()]
    assert shares == sorted(shares) and len(shares) > 1
    page.get_by_text("wreck.jpg").click()
    page.locator("#broken").get_by_text("not a photo").wait_for()
    press(page, "k", "Enter", "]", "d", "f", "+", "7", "p")
    assert page.is_hidden("#broken")


def test_firefox_corrects_a_photo(firefox, address, folder):
    firefox.open(f"{address}#{NAMES.index('firefox')}")
    stage = firefox.wait_for("#canvas").rect
    firefox.press("r")
    firefox.drag(on_screen(stage, (60, 150)), on_screen(stage, (120, 150)))
    firefox.wait_for(IDLE)
    (stroke,) = stored(folder, "firefox")[0]["hints"]["background"]
    np.testing.assert_allclose([stroke[0], stroke[-1]], [(60, 150), (120, 150)], atol=1)
    firefox.press("7")
    firefox.click("#undo")
    firefox.wait_for(IDLE)
    assert stored(folder, "firefox")[0]["hints"] == {}


def test_a_killed_editor_loses_nothing_and_ctrl_c_finishes_the_files(visit, tmp_path):
    prepare(tmp_path, ["one"])
    with editing(tmp_path) as (server, address):
        page = visit(address, address)
        press(page, "r")
        drag(page, (CHEST[0] + 0.5, CHEST[1] + 0.5))
        server.kill()
        server.wait()
        drag(page, FLAG)
        page.get_by_text("was not saved").wait_for()
    with editing(tmp_path) as (server, address):
        assert page.request.get(address).ok
        server.send_signal(signal.SIGINT)
        assert server.wait(180) == 0
    people = np.asarray(Image.open(tmp_path / "out" / "one" / "people.png"))
    assert people.any() and not people[CHEST[::-1]]
