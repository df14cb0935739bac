"""Results, from their maps to their files."""

import dataclasses
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import bodyseg
from bodyseg import BodysegError, Clothing, Garment, Limb, Part
from bodyseg.core.storage import save_arrays
from bodyseg.exports import write_outputs
from bodyseg.images import Window
from bodyseg.masks.regions import Region
from bodyseg.model.scene import STATE_SIZE, Field, Scene
from bodyseg.pipeline.crowd import make_exclusive
from bodyseg.plotting import palette
from bodyseg.readout.outfits import code_of
from bodyseg.result import Result, WindowMaps
from bodyseg.sampling.trace import load_trace

SIZE = (200, 150)
PHOTO = np.random.default_rng(0).integers(1, 256, (150, 200, 3), np.uint8)
MAPS = ("mask", "probability", "clothing", "limbs", "parts", "occluder")
PICTURES = {f"{name}.png" for name in ("people", "clothing", "garments", "limbs", "parts")}
PICTURES |= {"overlay.png", "probability.png", "cutout.png"}


def person(x0=10, y0=20, **fields):
    """A slab from (x0 + 15, y0 + 15) to (x0 + 45, y0 + 75), hidden below that."""
    mask, occluder = np.zeros((2, 30, 20), bool)
    mask[5:25, 5:15] = occluder[25:, 5:15] = True
    top = np.mgrid[:30, :20][0] < 15
    maps = WindowMaps(
        window=Window(x0, y0, x0 + 60, y0 + 90, 20, 30),
        picture=np.full((30, 20, 3), 128, np.uint8),
        mask=mask,
        probability=np.where(mask, 0.8, 0.2).astype(np.float32),
        clothing=np.where(top, Clothing.UPPER, Clothing.LOWER).astype(np.uint8),
        parts=np.where(top, Part.TORSO, Part.RIGHT_FOOT).astype(np.uint8),
        occluder=occluder,
        garments=np.where(top, Garment.TOP, Garment.SKIRT).astype(np.uint8),
        rival=np.full((30, 20), code_of(Clothing.ARMS, Garment.SKIN), np.uint8),
        lead=np.full((30, 20), 9, np.float32),
    )
    keypoints = np.column_stack([np.full(19, x0 + 18.0), y0 + 20.0 + np.arange(19), np.ones(19)])
    keypoints[1, 2], keypoints[2] = 0.1, (-5, 30, 0)
    state = np.zeros(STATE_SIZE)
    state[[Field.SLEEVE, Field.TROUSER]] = 0.5, 2
    return Result(
        size=SIZE,
        box=(x0 + 15.0, y0 + 15.0, x0 + 45.0, y0 + 75.0),
        maps=maps,
        keypoints=keypoints,
        keypoint_samples=keypoints[:, :2] + np.array([[[3, 4]], [[-3, -4]]]),
        viewpoint_probabilities=np.array([0.1, 0, 0.6, 0.3, 0, 0, 0, 0]),
        scene=Scene(state),
        quality=0.7,
        **fields,
    )


def crowd():
    return make_exclusive([person(), person(25, 35), person(20, 50, score=0.5), person(130, 0)])


def test_full_size_maps_of_a_worked_example():
    result = person()
    assert [getattr(result, name).shape for name in MAPS] == [(150, 200)] * 6
    assert " ".join(getattr(result, name).dtype.str[1:] for name in MAPS) == "b1 f4 u1 u1 u1 b1"
    assert Image.fromarray(result.mask).getbbox() == (25, 35, 55, 95)
    assert Image.fromarray(result.occluder).getbbox() == (25, 95, 55, 110)
    rows = [34, 35, 64, 65, 94, 95]
    assert result.clothing[rows, 40].tolist() == [0, 3, 3, 5, 5, 0]
    assert result.parts[rows, 40].tolist() == [0, 2, 2, 14, 14, 0]
    assert result.limbs[rows, 40].tolist() == [0, 2, 2, Limb.LOWER_LEG, Limb.LOWER_LEG, 0]
    assert result.probability[60, [5, 15, 40]] == pytest.approx([0, 0.2, 0.8])
    assert (result.viewpoint, result.sleeves, result.trousers) == (90, "long", "long")


def test_labels_are_read_under_the_outline():
    outline = Region.from_rectangle(SIZE, (12, 22, 68, 100))
    result = person(outline=outline)
    for name in ("mask", "clothing", "limbs", "parts"):
        assert np.array_equal(getattr(result, name) > 0, outline.to_mask())
    assert not (result.occluder & result.mask).any()


def test_the_one_in_front_keeps_shared_pixels_and_hides_the_others():
    claimed = np.zeros((150, 200), bool)
    for result in crowd():
        alone = dataclasses.replace(result, taken=None)
        lost = alone.mask & claimed
        assert np.array_equal(result.mask, alone.mask & ~claimed)
        assert np.array_equal(result.occluder, alone.occluder | lost)
        assert np.array_equal(result.probability, alone.probability * ~lost)
        assert np.array_equal(result.clothing, alone.clothing * ~lost)
        claimed |= alone.mask
    assert [bool(result.taken) for result in crowd()] == [False, True, True, False]


def test_saving_keeps_everything(tmp_path):
    refined = person(25, 35, outline=Region.from_rectangle(SIZE, (30, 40, 80, 99)), score=0.7)
    _, behind, swallowed = make_exclusive([person(), refined, person()])
    assert not swallowed.mask.any()
    for result in (behind, swallowed, person(outline=Region.empty(SIZE))):
        result.save(tmp_path / "person.npz")
        loaded = bodyseg.load(tmp_path / "person.npz")
        for name in (*MAPS, "keypoints", "keypoint_samples", "viewpoint_probabilities"):
            assert np.array_equal(getattr(loaded, name), getattr(result, name))
        assert (loaded.box, loaded.score, loaded.trace) == (result.box, result.score, None)
        assert np.array_equal(loaded.scene.state, result.scene.state)
        assert loaded._repr_png_() == result._repr_png_()


def test_the_trace_travels_in_the_result_file_and_in_the_output_folder(tmp_path):
    result = bodyseg.segment(PHOTO, (40, 20, 90, 130), preset="fast", network=False, steps=60)
    result.save(tmp_path / "person.npz")
    write_outputs(tmp_path, PHOTO, [person(), result], trace=True)
    assert not (tmp_path / "trace-1.npz").exists()
    for trace in (
        bodyseg.load(tmp_path / "person.npz").trace,
        load_trace(tmp_path / "trace-2.npz"),
    ):
        np.testing.assert_equal(trace.to_arrays(), result.trace.to_arrays())


def test_bad_result_files_are_named(tmp_path):
    person().save(tmp_path / "whole.npz")
    (tmp_path / "short.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:-50])
    save_arrays(tmp_path / "newer.npz", "result", 99, {})
    save_arrays(tmp_path / "hollow.npz", "result", 1, {})
    save_arrays(tmp_path / "other.npz", "trace", 1, {})
    for name in ("short.npz", "newer.npz", "hollow.npz", "other.npz", "missing.npz"):
        with pytest.raises(BodysegError, match=name):
            bodyseg.load(tmp_path / name)
    with pytest.raises(BodysegError, match=r"cannot write .*nowhere"):
        person().save(tmp_path / "nowhere" / "person.npz")


def test_the_plot_and_the_notebook_picture_tint_the_clothes():
    ax = Figure().subplots()
    assert person().plot(ax) is ax
    assert ax.images[0].get_extent() == [10, 70, 110, 20]
    picture = np.array(Image.open(io.BytesIO(person()._repr_png_())))
    assert np.array_equal(picture, ax.images[0].get_array())
    lower = 0.45 * 128 + 0.55 * palette.CLOTHING_COLOURS[Clothing.LOWER]
    assert picture[350, 200] == pytest.approx(lower, abs=1)
    assert picture[350, 300].tolist() == [128] * 3


def test_label_files_hold_the_class_numbers_and_open_in_colour(tmp_path):
    results = crowd()
    write_outputs(tmp_path, PHOTO, results)
    assert {path.name for path in tmp_path.iterdir()} == PICTURES | {"people.json", "coco.json"}
    expected = {name: sum(getattr(r, name) for r in results) for name in (*MAPS[2:5], "garments")}
    expected["people"] = sum(number * r.mask for number, r in enumerate(results, 1))
    for name, labels in expected.items():
        with Image.open(tmp_path / f"{name}.png") as picture:
            assert picture.mode == "P"
            assert np.array_equal(picture, labels)
            assert len(picture.convert("RGB").getcolors()) == len(np.unique(labels))
    highest = np.max([result.probability for result in results], axis=0)
    assert np.abs(np.array(Image.open(tmp_path / "probability.png")) - 255 * highest).max() <= 1.5


def test_more_people_than_a_palette_holds_keep_their_numbers(tmp_path):
    dots = [
        Region.from_pixels(SIZE, *np.array([[20 + n // 50], [10 + n % 50]])) for n in range(260)
    ]
    write_outputs(tmp_path, PHOTO, [person(outline=dot) for dot in dots])
    assert np.unique(Image.open(tmp_path / "people.png")).tolist() == list(range(261))


def test_people_json(tmp_path):
    write_outputs(tmp_path, PHOTO, crowd())
    written = json.loads((tmp_path / "people.json").read_text())
    assert (written["version"], written["photo"]["width"]) == (1, 200)
    assert [entry["score"] for entry in written["people"]] == [1, 1, 0.5, 1]
    first = written["people"][0]
    assert (first["box"], first["viewpoint"], first["sleeves"]) == ([25, 35, 55, 95], 90, "long")
    assert first["viewpoint_probabilities"]["135"] == 0.3
    assert first["keypoints"]["left_eye"] == {"x": 28, "y": 41, "visibility": 0.1, "spread": 5}


@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_pycocotools_reads_the_masks_and_keypoints(tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    speckles = np.random.default_rng(1).random((150, 200)) < 0.02
    masks = [speckles, ~speckles, speckles & False, speckles | True]
    whole = dataclasses.replace(person().maps, window=Window(0, 0, *SIZE, 20, 30))
    odd = [dataclasses.replace(person(), maps=whole, outline=Region.from_mask(m)) for m in masks]
    results = crowd() + odd
    write_outputs(tmp_path, PHOTO, results)
    dataset = coco.COCO(str(tmp_path / "coco.json"))
    annotations = dataset.loadAnns(dataset.getAnnIds(imgIds=1))
    for annotation, result in zip(annotations, results, strict=True):
        encoded = coco.maskUtils.encode(np.asfortranarray(result.mask, np.uint8))
        assert annotation["segmentation"]["counts"] == encoded["counts"].decode()
        assert np.array_equal(dataset.annToMask(annotation), result.mask)
        assert annotation["bbox"] == coco.maskUtils.toBbox(encoded).tolist()
        assert annotation["area"] == result.mask.sum()
    assert annotations[0]["keypoints"][:9] == [28, 40, 2, 28, 41, 1, 0, 0, 0]
    assert (len(annotations[0]["keypoints"]), annotations[0]["num_keypoints"]) == (51, 16)


def test_the_cut_out_has_a_soft_edge_no_seams_and_nothing_of_the_surroundings(tmp_path):
    write_outputs(tmp_path, PHOTO, crowd())
    cut_out = np.array(Image.open(tmp_path / "cutout.png"))
    alpha = cut_out[..., 3]
    assert (alpha[60:90, 30:65] == 255).all()  # across three people
    assert not alpha[:, 80:140].any()
    assert ((alpha > 20) & (alpha < 235)).sum() > 300
    assert np.array_equal(cut_out[60:90, 30:65, :3], PHOTO[60:90, 30:65])
    assert not cut_out[alpha == 0].any()


@pytest.mark.parametrize("people", [0, 1])
def test_no_picture_carries_the_photos_metadata(people, tmp_path):
    exif = Image.Exif()
    exif[0x010F], exif[0x8825] = "Camera maker", {1: "N", 2: (48.0, 51.0, 30.0)}
    source = tmp_path / "phone.jpeg"
    Image.fromarray(PHOTO).save(source, exif=exif, xmp=b"<place/>", icc_profile=b"profile")
    write_outputs(tmp_path, source, [person()] * people, trace=True)
    for name in PICTURES:
        with Image.open(tmp_path / name) as picture:
            picture.load()
            assert (picture.size, picture.info) == (SIZE, {})
    assert len(json.loads((tmp_path / "people.json").read_text())["people"]) == people
    unchanged = np.array_equal(Image.open(tmp_path / "overlay.png"), Image.open(source))
    assert unchanged == (people == 0)


def test_results_of_another_photo_are_refused(tmp_path):
    with pytest.raises(BodysegError, match="200 × 150 pixels, but this photo has 200 × 100"):
        write_outputs(tmp_path, PHOTO[:100], [person()])
    assert not list(tmp_path.iterdir())


def test_writing_needs_no_matplotlib(tmp_path):
    person().save(tmp_path / "person.npz")
    script = (
        "import sys, numpy, bodyseg.exports;"
        "photo = numpy.zeros((150, 200, 3));"
        "bodyseg.exports.write_outputs('.', photo, [bodyseg.load('person.npz')]);"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "overlay.png").exists()
