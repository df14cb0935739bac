"""The manual's code and the examples run, and its links lead somewhere."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXPERIMENTS = ["paper_classes", "sample_counts", "ablations", "occlusion", "components"]
EXPERIMENTS += ["viewpoint_estimators", "calibration", "outline", "poses", "cut_outs", "questions"]


def code_of(page):
    """A page's Python blocks, but for those that need a data set."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [block for block in blocks if "DATA" not in block]


@pytest.mark.parametrize("page", [p for p in PAGES if code_of(p)], ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for block in code_of(page):
        exec(compile(block, page.name, "exec"), names)
    plt.close("all")
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\(([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        if not name.startswith("http"):
            target = page.parent / name if name else page
            assert target.exists(), link
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
                ]


def test_the_own_detector_example_puts_the_nose_on_the_click():
    names = runpy.run_path(str(ROOT / "examples" / "own_detector.py"))
    assert names["result"].keypoints[0, :2] == pytest.approx(names["CLICK"], abs=8)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_an_experiment_prints_its_table(name, data, tmp_path):
    script = ROOT / "examples" / "experiments" / f"{name}.py"
    finished = subprocess.run(
        [sys.executable, script, data, "--limit", "1"],
        cwd=tmp_path,
        env={**os.environ, "LOKY_MAX_CPU_COUNT": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    assert re.search(r"\| \d+\.\d", finished.stdout)


def test_the_readmes_picture_is_drawn(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "picture.jpg")])
    plt.switch_backend("agg")
    runpy.run_path(str(ROOT / "examples" / "readme_picture.py"))
    assert plt.imread(tmp_path / "picture.jpg").std() > 30
