import dataclasses
import runpy
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from matplotlib.figure import Figure
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Clothing, Garment, Keypoint, Part
from bodyseg.model.renderer import CLOTHING_OF_CODE, PART_OF_CODE, render
from bodyseg.plotting.bodies import plot_generated, plot_prior
from bodyseg.plotting.chains import plot_poses, plot_trace
from bodyseg.plotting.gif import FRAME_MILLISECONDS, save_gif
from bodyseg.plotting.legend import draw_legend
from bodyseg.plotting.overlay import draw_overlay
from bodyseg.plotting.palette import CHAIN_COLOURS, CLOTHING_COLOURS, GARMENT_COLOURS
from bodyseg.plotting.playback import WARMUP_FRAMES
from bodyseg.plotting.potentials import plot_potentials


@pytest.fixture(scope="module")
def result():
    settings = {"network": False, "detector": False, "chains": 2, "steps": 40}
    return bodyseg.segment(skimage.data.astronaut(), box=(150, 15, 365, 400), **settings)


@pytest.fixture
def ax():
    figure = Figure(dpi=40)
    yield figure.subplots()
    figure.draw_without_rendering()


def panels_of(ax):
    titles = (label.get_text() for label in ax.get_xticklabels())
    return {t: np.asarray(image.get_array()) for t, image in zip(titles, ax.images, strict=True)}


def test_a_photo_of_the_model_generates_itself(result, ax):
    trace = result.trace
    clothing = CLOTHING_OF_CODE[render(trace.best, trace.stage, trace.covered.shape)]
    picture = np.where(clothing[..., None] == Clothing.UPPER, (200, 0, 30), 90).astype(np.uint8)
    speckled = picture.copy()
    speckled[::4, ::4] = 255
    assert plot_generated(dataclasses.replace(trace, picture=speckled), ax) is ax
    panels = panels_of(ax)
    np.testing.assert_array_equal(panels["photo"], speckled)
    upper = clothing == Clothing.UPPER
    np.testing.assert_array_equal(panels["generated"][upper], picture[upper])
    assert (panels["body"][upper] == CLOTHING_COLOURS[Clothing.UPPER]).all(axis=-1).mean() > 0.8


def test_shape_cost_is_lowest_on_the_part(result, ax):
    trace = result.trace
    parts = PART_OF_CODE[render(trace.best, trace.stage, trace.covered.shape)]
    largest = Part(np.bincount(parts[parts > 0]).argmax())
    panels = panels_of(plot_potentials(trace, ax, part=largest))
    cheapest = (panels["shape cost"] == (253, 231, 36)).all(axis=-1)  # viridis's bright end
    assert len(panels) == 7 and cheapest.any()
    assert (parts[cheapest] == largest).all()


def test_prior_draws_face_the_way_of_their_column(ax):
    panels = panels_of(plot_prior(ax=ax, draws=12))
    face = {t: (p == CLOTHING_COLOURS[Clothing.FACE]).all(axis=-1).sum() for t, p in panels.items()}
    assert len(panels) == 8 and face["0°"] > 1.5 * face["180°"]


def test_poses_and_traces_count_the_photos_pixels(result, ax, every_pose):
    heads = plot_poses(result.trace, ax).collections[0].get_segments()
    expected = result.keypoint_samples[:, [Keypoint.HEAD_TOP, Keypoint.NECK]]
    np.testing.assert_allclose(heads, expected, atol=1e-3)
    lines = plot_trace(result.trace, ax, quantity="left_wrist y").lines
    plotted = np.concatenate([line.get_ydata() for line in lines])
    np.testing.assert_allclose(plotted, every_pose(result)[..., Keypoint.LEFT_WRIST, 1].ravel())


def test_gif_plays_every_level_of_the_chosen_chain(result, tmp_path):
    trace, last_frames = result.trace, []
    expected = sum(min(len(level.steps), WARMUP_FRAMES) for level in trace.warmup) + 40
    for chain in range(2):
        save_gif(trace, tmp_path / "chain.gif", chain)
        with Image.open(tmp_path / "chain.gif") as gif:
            assert (gif.n_frames, gif.info["duration"]) == (expected, FRAME_MILLISECONDS)
            gif.seek(expected - 1)
            last_frames.append(np.asarray(gif.convert("RGB"), float))
    assert (np.abs(last_frames[0] - last_frames[1]).max(axis=-1) > 40).mean() > 0.02


def test_each_garment_and_chain_has_a_colour_of_its_own():
    assert len(np.unique(GARMENT_COLOURS, axis=0)) == len(GARMENT_COLOURS) == len(Garment)
    assert len(np.unique(CHAIN_COLOURS, axis=0)) == len(CHAIN_COLOURS)


def test_the_legend_names_what_is_there_and_keeps_off_the_people():
    clothing = np.zeros((300, 400), np.uint8)
    clothing[:, :200], clothing[:150] = Clothing.LOWER, Clothing.HAIR
    canvas = Image.new("RGB", (400, 300))
    draw_legend(canvas, clothing)
    drawn = np.asarray(canvas)
    assert not drawn[clothing > 0].any()
    named = [kind for kind in Clothing if kind and (drawn == CLOTHING_COLOURS[kind]).all(-1).any()]
    assert set(named) - {Clothing.ARMS, Clothing.LEGS} == {Clothing.HAIR, Clothing.LOWER}


@pytest.mark.parametrize(("side", "kind"), [(60, Clothing.HAIR), (400, Clothing.BACKGROUND)])
def test_a_tiny_or_empty_picture_gets_no_legend(side, kind):
    canvas = Image.new("RGB", (side, side))
    draw_legend(canvas, np.full((side, side), kind, np.uint8))
    assert canvas.getbbox() is None


def test_joints_far_beyond_the_frame_do_not_thicken_the_pose():
    pose, drawn = np.tile([100.0, 100, 1], (len(Keypoint), 1)), []
    for depth in (400, 40_000):
        pose[Keypoint.LEFT_KNEE : Keypoint.NECK, 1] = depth
        canvas = Image.new("RGB", (200, 200))
        draw_overlay(canvas, np.zeros((200, 200), np.uint8), [pose])
        drawn.append(np.asarray(canvas))
    np.testing.assert_array_equal(*drawn)
    assert drawn[0][-1].any(axis=-1).sum() == 1


def test_bad_arguments_are_named(result, tmp_path):
    trace = result.trace
    for call, message in [
        (lambda: plot_trace(trace, quantity="left wirst x"), "did you mean 'left wrist x' or"),
        (lambda: plot_potentials(trace, part="torso"), "bodyseg.Part"),
        (lambda: plot_prior(draws=0), "draws must be"),
        (lambda: plot_poses(result), "not Result"),
        (lambda: save_gif(trace, tmp_path / "a.gif", 2), "from 0 to 1"),
        (lambda: save_gif(trace, tmp_path / "missing" / "a.gif"), "cannot write"),
    ]:
        with pytest.raises(BodysegError, match=message):
            call()
    assert not list(tmp_path.iterdir())


def test_the_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["watch_chains.py", str(tmp_path)])
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "watch_chains.py"))
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"trace.npz", "chains.html", "chain.gif", "figures.png"}
    assert "chains of" in capsys.readouterr().out
