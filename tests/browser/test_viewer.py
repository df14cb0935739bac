import dataclasses
from urllib.request import urlopen

import numpy as np
import pytest
import skimage.data
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Keypoint
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, render
from bodyseg.model.scene import STATE_SIZE, Scene
from bodyseg.plotting.palette import CHAIN_COLOURS, CLOTHING_COLOURS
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


@pytest.fixture
def show(visit, tmp_path):
    def open_page(trace, **options):
        write_viewer(trace, path := tmp_path / "chains.html")
        return visit(path.as_uri(), path.as_uri(), offline=True, **options)

    return open_page


def decoded(address):
    with urlopen(address) as png:
        return np.asarray(Image.open(png), int)


def overlay_of(page, canvas="#sample .labels"):
    return decoded(page.locator(canvas).evaluate("canvas => canvas.toDataURL()"))


def agreement(overlay, result):
    """The share of the window's pixels that show the result's clothing class."""
    x0, y0, x1, y1 = result.maps.window[:4]
    classes = Image.fromarray(result.clothing[y0:y1, x0:x1])
    classes = np.asarray(classes.resize(overlay.shape[1::-1], Image.Resampling.NEAREST))
    return (np.abs(overlay[..., :3] - CLOTHING_COLOURS[classes]).max(axis=-1) < 4).mean()


def ticked(page):
    return [box.is_checked() for box in page.locator("#chains [type=checkbox]").all()]


def reading(page, name):
    return float(page.inner_text(f"#{name}-reading").replace("−", "-").replace(",", "").strip("°"))


def frame_of(page):
    return int(page.input_value("#scrubber"))


def classes_of(state, trace, shape, level):
    codes = render(Scene(state), trace.stage, shape, level.level)
    return np.where(IS_HIDDEN[codes], len(CLOTHING_COLOURS), CLOTHING_OF_CODE[codes])


def test_the_page_opens_on_the_result_beside_a_sample(result, show, tmp_path):
    result.trace.save(tmp_path / "trace.npz")
    page = show(bodyseg.load_trace(tmp_path / "trace.npz"))
    assert page.locator("figcaption strong").all_inner_texts() == ["Result", "Sample"]
    shown = agreement(overlay_of(page, "#result .labels"), result)
    assert shown > 0.93 and shown > agreement(overlay_of(page), result)
    with page.expect_download() as saving:
        page.keyboard.press("s")
    with Image.open(saving.value.path()) as saved:
        assert saved.format == "PNG" and saved.width > 4 * overlay_of(page).shape[1]
        assert np.asarray(saved)[64:, :, :3].std() > 30


def test_a_trace_without_its_result_does_not_claim_one(result, show):
    page = show(dataclasses.replace(result.trace, answer=None))
    assert page.inner_text("#result strong") == "Vote of the samples"
    assert (overlay_of(page, "#result .labels")[..., 3] > 0).mean() > 0.1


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
    assert page.inner_text("#legend").split() == ["sure", "unsure"]
    tallies = trace.samples.tallies[1:].sum(axis=0)
    move = Move(tallies[0].argmax())
    (tried, accepted), name = tallies[:, move], move.name.lower().split("_")
    rows = [row.split() for row in page.locator("#moves li").all_inner_texts()]
    assert [*name, f"{int(100 * accepted / tried + 0.5)}%", "of", str(tried)] in rows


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
    assert page.get_attribute("#stage", "data-view") == "parts" and frame_of(page) == 4
    page.keyboard.press("v")
    assert overlay_of(page, "#sample .cloud").any()
    page.locator("[name=chain]:checked").focus()
    page.keyboard.press("ArrowRight")
    best = result.trace.samples.log_posterior.mean(axis=1).argmax()
    assert page.inner_text("#step").startswith(f"Chain {(best + 1) % CHAINS}")


def test_the_keys_work_after_using_a_control(result, show):
    page = show(result.trace)
    page.select_option("#parameter", "sleeve")
    page.focus("#parameter")
    last = frame_of(page)
    page.keyboard.press("ArrowLeft")
    assert frame_of(page) == last - 1 and page.input_value("#parameter") == "sleeve"
    page.locator("#levels button").first.click()
    page.keyboard.press("Space")
    assert page.get_attribute("#play", "aria-label") == "Pause"


def test_each_chain_has_its_colour_and_can_be_seen_alone(result, show):
    page = show(result.trace)
    strokes = [line.get_attribute("stroke") for line in page.locator("#term-plot .line").all()]
    assert len(set(strokes)) == page.locator("#lines li").count() == CHAINS
    page.locator("#views").get_by_text("Poses").click()
    page.get_by_label("Only this one: chain 1").click()
    cloud = overlay_of(page, "#sample .cloud")
    np.testing.assert_allclose(cloud[cloud[..., 3] > 200][:, :3].mean(0), CHAIN_COLOURS[1], atol=6)
    page.locator("[name=chain]:checked").focus()
    page.keyboard.press("ArrowDown")
    assert page.inner_text("#step").startswith("Chain 2") and ticked(page) == [False, True, False]
    page.get_by_label("Compare all chains").click()
    assert all(ticked(page))


def test_every_plot_has_both_axes(result, show):
    page = show(result.trace)
    fewest = page.evaluate("""() => Math.min(...[...parameter.options].map(({ value }) => {
        parameter.value = value;
        parameter.dispatchEvent(new Event("change"));
        return document.querySelectorAll("#parameter-plot .grid").length;
    }))""")
    assert fewest >= 3
    assert str(STEPS) in page.locator("#term-plot .steps text").all_text_contents()


def test_a_tap_gives_a_reading_that_follows_the_view(result, show):
    page = show(result.trace, has_touch=True)
    page.tap("#result .picture")
    before = page.inner_text("#pointed")
    page.keyboard.type("vvv")
    assert before.upper() in bodyseg.Clothing.__members__
    assert page.inner_text("#pointed").endswith("% unsure")


def test_on_a_phone_the_level_is_named_and_the_chains_are_by_the_picture(result, show):
    page = show(result.trace, viewport={"width": 390, "height": 800})
    stage, chains = (page.locator(name).bounding_box() for name in ("#stage", "#chains"))
    assert chains["y"] - stage["y"] - stage["height"] < 80
    for _ in result.trace.warmup:
        page.keyboard.press("[")
        assert page.locator("#where").evaluate("text => text.scrollWidth <= text.clientWidth")


def test_a_chain_that_the_findings_name_is_shown(result, show):
    samples, last = result.trace.samples, MOST_CHAINS + 1

    def widened(level):
        chains = np.zeros(last + 1, int)
        return level._replace(records=level.records[chains], tallies=level.tallies[chains])

    warmup, samples = tuple(map(widened, result.trace.warmup)), widened(samples)
    samples.records[:last, :, :60] += np.linspace(0, 0.1, STEPS)[:, None]
    samples.records[last] = samples.records[last, 0]
    page = show(dataclasses.replace(result.trace, warmup=warmup, samples=samples))
    assert f"Chain {last} is stuck" in page.inner_text("#findings")
    assert page.get_by_label(f"Compare chain {last}").is_visible()


def test_firefox_shows_the_result_and_takes_the_keys(result, firefox, tmp_path):
    write_viewer(result.trace, tmp_path / "chains.html")
    firefox.open((tmp_path / "chains.html").as_uri())
    overlay = decoded(firefox.evaluate('document.querySelector("#result .labels").toDataURL()'))
    assert agreement(overlay, result) > 0.93
    state = '["scrubber", "parameter"].map(id => document.getElementById(id).value)'
    last, quantity = firefox.evaluate(state)
    firefox.evaluate('document.getElementById("parameter").focus()')
    firefox.press("\ue012", "v")  # ←
    assert firefox.evaluate(state) == [str(int(last) - 1), quantity]
    firefox.click("#levels button")
    firefox.press(" ")
    firefox.wait_for("#play[aria-label=Pause]")


def test_a_file_name_stays_text_and_fits_a_phone(result, show):
    name = "</script><!--<img src=x onerror=document.body.remove()> $script &amp; é" + "w" * 80
    origin = result.trace.origin._replace(name=name)
    page = show(dataclasses.replace(result.trace, origin=origin))
    assert page.text_content("#name") == name
    assert page.title().startswith(f"{name} · person in the box 150, 15, 365, 400")
    assert page.locator("img").count() == 2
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
