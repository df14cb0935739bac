import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

from bodyseg.cli import main
from bodyseg.cli.options import command_line
from bodyseg.settings import PRESETS

QUICK = " --preset fast --steps 60 --jobs 1"


def bodyseg(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    """A person in a.png, and a rough mask, in the current folder."""
    monkeypatch.chdir(tmp_path)
    mask = np.zeros((128, 48), np.uint8)
    mask[8:120, 12:36] = 1
    Image.fromarray(mask).save("mask.png")
    Image.fromarray(data.astronaut()[:, 125:317]).reduce(4).save("a.png")


def test_a_folder_that_is_up_to_date_needs_no_numba():
    code = "import sys, bodyseg.batch; print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_help_imports_nothing_heavy_and_lists_the_presets():
    code = "import sys, bodyseg.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "PIL", "tqdm"} & set(modules)
    assert all(preset in bodyseg("segment --help").output for preset in PRESETS)


def test_every_command_and_option_is_in_the_manual():
    manual = (Path(__file__).parents[1] / "docs" / "command-line.md").read_text(encoding="utf-8")
    for command in [*main.commands.values(), *main.commands["fit"].commands.values()]:
        assert command.name in manual
        for option in command.params:
            names = [name for name in option.opts + option.secondary_opts if name.startswith("--")]
            assert not names or any(name in manual for name in names), names


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("segment gone.png --out r", "gone.png does not exist"),
        ("segment a.png --out r --preset best", "unknown preset 'best'"),
        ("segment a.png --out r --steps 0", "steps must be"),
        ("segment a.png --out r --priors gone", "priors must be a folder"),
        ("segment a.png --out a.png/r", "a.png/r"),
        ("segment a.png --out r --boxes gone.csv", "cannot read gone.csv"),
        ("segment a.png --out r --box 9,9,5,5", "is empty"),
        ("segment a.png --out r --box 100,0,200,50", "lies outside a.png"),
        ("segment 'new\nline\x1b.png' --out r", r"new\nline\x1b.png"),
        ("segment a.png --out r --cut-out top,dres", "did you mean 'dress'"),
        ("segment a.png --out r --files overlay.jpg", "did you mean 'overlay.png'"),
        ("segment a.png --out r --categories hats", "unknown category 'hats'"),
        ("view a.png --out r.html", "a.png is cut short, damaged or not"),
        ("view a.png --out a.png", "must name an .html file"),
        ("evaluate .", "people.jsonl"),
        ("viewpoints a.png", "not UTF-8 text"),
        ("fit priors gone --out r", "gone does not exist"),
    ],
)
def test_bad_input_gets_one_line(line, cause):
    result = bodyseg(line)
    assert result.exit_code == 1
    (message,) = result.stderr.splitlines()
    assert cause in message


def test_fitting_without_torch_names_the_extra():
    code = "import sys, bodyseg.cli; sys.modules['torch'] = None; bodyseg.cli.main()"
    command = [sys.executable, "-c", code, "fit", "network", ".", "--out", "r"]
    (message,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "`train` extra" in message


def test_segment_takes_boxes_and_skips_a_broken_photo():
    Path("broken.jpg").write_text("no photo")
    Path("boxes.csv").write_text("file;x;y;w;h\na.png;2;8;22;112\na.png;24;8;22;112\n")
    result = bodyseg("segment a.png broken.jpg --out r --boxes boxes.csv" + QUICK)
    assert result.exit_code == 1
    assert "broken.jpg" in result.stderr
    people = json.loads(Path("r/a/people.json").read_text())["people"]
    assert [person["box"] for person in people] == [[2, 8, 24, 120], [24, 8, 46, 120]]
    again = bodyseg("segment a.png --out r --box 2,8,24,120 --box '(24, 8, 46, 120)'" + QUICK)
    assert (again.exit_code, again.output) == (
        0,
        "2 people in 1 photo (1 already up to date): r/a\n",
    )


def test_only_the_chosen_files_and_classes_are_written():
    bodyseg("segment a.png --out r --box 0,4,48,128 --files parts --cut-out torso" + QUICK)
    assert {path.name for path in Path("r/a").glob("*.png")} == {"parts.png", "cutout.png"}
    torso = np.asarray(Image.open("r/a/parts.png")) == 2
    shown = np.asarray(Image.open("r/a/cutout.png"))[..., 3] > 127
    assert (torso & shown).sum() > 0.8 * (torso | shown).sum()


def test_a_name_that_the_outputs_encoding_lacks_is_spelt_out():
    Path("a.png").rename("写真.png")
    line = "segment 写真.png --out r --box 12,8,36,120" + QUICK
    result = CliRunner(charset="cp1252").invoke(main, line.split(), catch_exceptions=False)
    assert (result.exit_code, result.stdout.split()[-1][2:]) == (0, r"\u5199\u771f")


def test_a_suggested_command_is_quoted_for_the_users_shell():
    words = "bodyseg", r"demo\trace-1.npz", r"C:\R&D\Zoe's page.html"
    assert command_line(*words, windows=True) == f'bodyseg {words[1]} "{words[2]}"'
    assert tuple(shlex.split(command_line(*words, windows=False))) == words


def test_a_photo_of_nobody_is_said_to_be_one():
    Image.new("RGB", (160, 120), "skyblue").save("sky.png")
    result = bodyseg("segment sky.png --out r" + QUICK)
    assert result.exit_code == 0
    assert "Nobody found in sky.png" in result.output


def test_the_demo_finds_the_astronaut_and_its_advice_works():
    advice = bodyseg("demo" + QUICK).output.splitlines()[-1]
    people = np.asarray(Image.open("bodyseg-demo/astronaut/people.png"))
    assert (people[120, 225], people[60, 450]) == (1, 0)  # her face; the wall
    assert bodyseg(advice.split(": bodyseg ")[1]).exit_code == 0
    assert "<html" in Path("bodyseg-demo/chains.html").read_text(encoding="utf-8")


def test_evaluate_agrees_with_segment_on_crops_and_scenes():
    common, box = {"split": "val", "image": "a.png"}, [12, 8, 36, 120]
    Path("people.jsonl").write_text(
        json.dumps(common | {"id": "a-1", "box": box, "mask": "mask.png"})
    )
    scene = common | {"id": "a", "boxes": [box], "instances": "mask.png"}
    Path("scenes.jsonl").write_text(json.dumps(scene))
    Path("backgrounds/val").mkdir(parents=True)
    Image.new("RGB", (160, 120), "skyblue").save("backgrounds/val/sky.png")
    printed = bodyseg("evaluate . --box-noise 0.03 --json figures.json" + QUICK).output
    bodyseg("segment a.png --out r --box 12,8,36,120" + QUICK)
    found, true = (np.asarray(Image.open(name)) == 1 for name in ("r/a/people.png", "mask.png"))
    iou = 100 * (found & true).sum() / (found | true).sum()
    report = json.loads(Path("figures.json").read_text())
    figures = {
        key: table["data"]["figure"]["value"] for key, table in report.items() if "box" in key
    }
    assert report["people"]["data"]["figure"]["value"] == pytest.approx(iou)
    assert f"{iou:.1f}" in printed
    assert figures["boxes_in_scenes_change"] == pytest.approx(0)
    assert figures["noisy_boxes_change"] == pytest.approx(figures["noisy_boxes"] - iou)
    assert report["finding"]["backgrounds"]["give_a_person"]["value"] == 0
    assert report["finding"]["data"]["recall"]["size"] == 1


def test_viewpoints_takes_crops_and_whole_photos_from_a_csv():
    Image.new("RGB", (160, 120), "skyblue").save("sky.png")
    Path("views.csv").write_text("file,viewpoint\na.png,90\nsky.png,0\n")
    result = bodyseg("viewpoints views.csv --out v" + QUICK)
    assert "Nobody found in 1 photo" in result.output
    counts = np.loadtxt("v/confusion.csv", int, delimiter=",", skiprows=1)[:, 1:]
    assert counts.sum(axis=1).tolist() == [2, 0, 1, 0, 0, 0, 1, 0]
