"""`fit all` and its manifest."""

import dataclasses
import hashlib
import json
from pathlib import Path

import pytest
from PIL import Image

from bodyseg import BodysegError
from bodyseg.core.storage import model_file
from bodyseg.learning import everything
from bodyseg.learning.everything import STAGES, Step, fit_all, read_manifest
from bodyseg.learning.fingerprint import data_hash
from bodyseg.learning.network.recipe import AFRESH


def write_data(folder, shade=0):
    folder.mkdir(exist_ok=True)
    Image.new("L", (8, 8), shade).save(folder / "a.png")
    line = {"split": "train", "image": "a.png", "box": [0, 0, 8, 8]}
    (folder / "people.jsonl").write_text(json.dumps(line))
    return folder


def test_the_data_hash_follows_the_pixels_and_not_the_folder(tmp_path):
    one, copy = (data_hash(write_data(tmp_path / name)) for name in "ab")
    assert one == copy != data_hash(write_data(tmp_path / "a", shade=1))


def test_only_stages_that_are_missing_or_stale_run(tmp_path, monkeypatch):
    ran, out = [], tmp_path / "out"

    def step(name, data, out, jobs):
        def run():
            ran.append(name)
            (out / name).write_text(name)

        return Step((name,), {}, 1, run)

    def stages_run(data, **options):
        ran.clear()
        fit_all(data, out, **options)
        return tuple(ran)

    monkeypatch.setattr(everything, "_step", step)
    data = write_data(tmp_path / "data")
    assert stages_run(data, only=["finder"]) == ("finder",)
    assert stages_run(data) == ("priors", "detector", "network", "network-small", "weights")
    (out / "detector").write_text("adjusted by hand")
    assert stages_run(data) == ("detector",)
    assert stages_run(write_data(data, shade=9)) == STAGES
    with pytest.raises(BodysegError, match="unknown stage 'pose'"):
        fit_all(data, out, only=["pose"])


def test_the_shipped_files_are_those_that_the_manifest_records():
    folder = Path(model_file("pose.npz")).parent
    recorded = read_manifest(folder)
    models = [path for path in folder.iterdir() if path.suffix in (".npz", ".onnx")]
    shipped = {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (*models, folder / "weights.json")
    }
    assert shipped == {name: entry["sha256"] for name, entry in recorded.items()}
    assert recorded["weights.json"]["recipe"]["models"] == {p.name: shipped[p.name] for p in models}
    stated = recorded["finder.onnx"]["recipe"] | {"steps": recorded["finder.onnx"]["steps"]}
    assert dataclasses.asdict(AFRESH["finder"][0]).items() <= stated.items()
