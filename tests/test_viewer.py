import dataclasses
import shutil
from urllib.request import urlopen

import numpy as np
import pytest
import skimage.data
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Keypoint
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, render
from bodyseg.model.scene import STATE_SIZE, Scene
from bodyseg.plotting.palette import CLOTHING_COLOURS
from bodyseg.plotting.playback import SAMPLE_FRAMES
from bodyseg.plotting.viewer import write_viewer
from bodyseg.plotting.viewer.content import MOST_CHAINS
from bodyseg.sampling.diagnostics import diagnose
from bodyseg.sampling.moves.table import Move

CHAINS, STEPS = 3, 40


def run(**settings):
    settings = {"network": False, "detector": False, "chains": CHAINS, "steps": STEPS} | settings
    return bodyseg.segment(skimage.data.astronaut(), box=(150, 15, 365, 400), **settings)


@pytest.fixture(scope="module")
def result():
    return run()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH: apt install chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a trace's page offline, and fails on any error or any request for another file."""
    context, problems, path = browser.new_context(offline=True), [], tmp_path / "chains.html"

    def open_page(trace):
        write_viewer(trace, path)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda sent: sent.url == path.as_uri() or problems.append(sent.url))
        page.goto(path.as_uri())
        page.wait_for_selector("main[aria-busy=false]")
        return page

    yield open_page
    context.close()
    assert not problems


def overlay_of(page):
    with urlopen(page.locator("#labels").evaluate("canvas => canvas.toDataURL()")) as png:
        return np.asarray(Image.open(png), int)


def reading(page, name):
    return float(page.inner_text(f"#{name}-reading").replace("−", "-").replace(",", "").strip("°"))


def frame_of(page):
    return int(page.input_value("#scrubber"))


def classes_of(state, trace, shape, level):
    codes = render(Scene(state), trace.stage, shape, level.level)
    return np.where(IS_HIDDEN[codes], len(CLOTHING_COLOURS), CLOTHING_OF_CODE[codes])


def test_the_page_shows_the_renderers_pixels(result, show):
    trace, page = result.trace, show(result.trace)
    page.locator("#chains canvas").first.click()
    page.keyboard.press("c")
    for level, button in ((trace.samples, -1), (trace.warmup[0], 0)):
        page.locator("#levels button").nth(button).click()
        overlay = overlay_of(page)
        classes = classes_of(level.states[1, 0], trace, overlay.shape[:2], level)
        inner = (classes == np.roll(classes, 1, 0)) & (classes == np.roll(classes, 1, 1))
        body = inner & (classes > 0) & (classes < len(CLOTHING_COLOURS))
        assert body.any() and not overlay[inner & (classes == 0)].any()
        np.testing.assert_allclose(overlay[body][:, :3], CLOTHING_COLOURS[classes[body]], atol=2)


def test_uncertainty_lies_where_the_ticked_chains_disagree(result, show):
    trace, page = result.trace, show(result.trace)
    page.get_by_label("Compare chain 0").uncheck()
    page.locator("#views").get_by_text("Uncertainty").click()
    overlay = overlay_of(page)
    states = trace.samples.states[1:].reshape(-1, STATE_SIZE)
    drawn = np.array([classes_of(s, trace, overlay.shape[:2], trace.samples) for s in states])
    np.testing.assert_array_equal(overlay[..., 3] > 0, (drawn != drawn[0]).any(axis=0))
    assert page.locator("#term-plot .line").count() == CHAINS - 1
    tried, accepted = trace.samples.tallies[1:, :, Move.JOINT].sum(axis=0)
    row = page.locator("#moves li").nth(Move.JOINT).inner_text().split()
    assert row == ["joint", f"{int(100 * accepted / tried + 0.5)}%", "of", str(tried)]


def test_plots_are_linked_and_read_the_trace(result, show, every_pose):
    samples, page = result.trace.samples, show(result.trace)
    page.locator("#chains canvas").nth(2).click()
    page.get_by_role("button", name="left wrist").click()
    box = page.locator("#viewpoint-plot").bounding_box()
    page.locator("#viewpoint-plot").click(position={"x": 0.95 * box["width"], "y": 20})
    index = frame_of(page) - int(page.get_attribute("#scrubber", "max")) + STEPS - 1
    assert 0 <= index < STEPS - 1
    wrist = every_pose(result)[2, index, Keypoint.LEFT_WRIST]
    assert reading(page, "parameter") == pytest.approx(wrist[0], abs=0.06)
    assert reading(page, "term") == pytest.approx(samples.log_posterior[2, index], abs=0.06)
    assert reading(page, "viewpoint") == Scene(samples.states[2, index]).viewpoint
    page.select_option("#term", "prior term")
    assert reading(page, "term") == pytest.approx(samples.terms[2, index, 0], abs=0.06)
    assert page.locator("#findings p").all_inner_texts() == diagnose(result.trace).findings


def test_the_keyboard_is_enough(result, show):
    page = show(result.trace)
    page.clock.install()
    page.clock.pause_at("2100-01-01")
    last = frame_of(page)
    page.keyboard.press("ArrowLeft")
    assert frame_of(page) == last - 1
    page.keyboard.type("[" * len(result.trace.levels))
    assert frame_of(page) == 0 and page.inner_text("#where").startswith("Warm-up 1/")
    for _ in ("play", "pause"):
        page.keyboard.press("Space")
        page.clock.run_for(260)
        assert frame_of(page) == 4

    page.keyboard.press("Tab")  # the verdict, and then the views
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.get_attribute("#figure", "data-view") == "parts" and frame_of(page) == 4
    page.keyboard.press("v")
    assert page.locator("#cloud path").count() > 0
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    best = result.trace.samples.log_posterior.mean(axis=1).argmax()
    assert page.inner_text("#step").startswith(f"Chain {(best + 1) % CHAINS}")


def test_a_file_name_stays_text_and_fits_a_phone(result, show):
    name = "</script><!--<img src=x onerror=document.body.remove()> $script &amp; é" + "w" * 80
    origin = result.trace.origin._replace(name=name)
    page = show(dataclasses.replace(result.trace, origin=origin))
    assert page.text_content("h1") == name and page.title().startswith(name)
    assert page.locator("img").count() == 1
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_shortest_run_plays(show):
    page = show(run(chains=1, warmup=1, steps=1).trace)
    page.keyboard.type("vvv[v")
    assert page.inner_text("#where").startswith("Warm-up")
    assert "Not converged" in page.inner_text("#verdict")


def test_the_page_does_not_grow_with_the_run(tmp_path):
    trace, sizes = run(chains=MOST_CHAINS, warmup=1, steps=1).trace, []
    for chains, count in ((MOST_CHAINS, SAMPLE_FRAMES), (2 * MOST_CHAINS, 2 * SAMPLE_FRAMES)):
        samples = trace.samples._replace(
            steps=np.arange(count),
            records=np.tile(trace.samples.records[:1], (chains, count, 1)),
            tallies=np.tile(trace.samples.tallies[:1], (chains, 1, 1)),
        )
        write_viewer(dataclasses.replace(trace, samples=samples), tmp_path / "page.html")
        sizes.append((tmp_path / "page.html").stat().st_size)
    assert sizes[1] < 1.01 * sizes[0]


def test_an_unwritable_path_is_named(result, tmp_path):
    with pytest.raises(BodysegError, match=r"cannot write .*missing"):
        write_viewer(result.trace, tmp_path / "missing" / "page.html")
