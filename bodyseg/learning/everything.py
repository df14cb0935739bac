"""`bodyseg fit all`: every fitted model from starting values in the code, and their manifest."""

import dataclasses
import json
import logging
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from bodyseg import __version__
from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.detectors.network.sessions import FILES
from bodyseg.errors import BodysegError
from bodyseg.learning.fingerprint import data_hash, file_hash
from bodyseg.learning.network.pretrained import DINO, MOBILENET
from bodyseg.learning.network.recipe import AFRESH

MANIFEST, VERSION = "manifest.json", 1
STAGES = ("priors", "detector", "finder", "network", "network-small", "weights")


class Step(NamedTuple):
    """One stage of the fit."""

    files: tuple[str, ...]
    recipe: dict[str, Any]
    steps: int
    run: Callable[[], object]


def fit_all(
    data: PathLike, out: PathLike, *, only: Collection[str] = (), jobs: int | None = None
) -> None:
    """Make every file of the shipped `priors` folder in `out`.

    A stage is skipped if manifest.json shows that its files are there, from this data and this
    recipe. One that was stopped carries on from its checkpoint.

    Parameters
    ----------
    only : run just these of `STAGES`, for instance the networks on a machine with a GPU.
    """
    if unknown := set(only) - set(STAGES):
        raise BodysegError(f"unknown stage {min(unknown)!r}; choose from {', '.join(STAGES)}")
    out, digest = Path(out), data_hash(data)
    out.mkdir(parents=True, exist_ok=True)
    for name in (name for name in STAGES if name in only or not only):
        step = _step(name, data, out, jobs)
        entry = {"stage": name, "recipe": step.recipe, "steps": step.steps, "data": digest}
        entry = json.loads(json.dumps(entry))
        recorded = read_manifest(out)
        if all(recorded.get(f) == _described(entry, out / f) for f in step.files):
            logging.getLogger("bodyseg").info("The %s stage is already done.", name)
            continue
        step.run()
        made = {f: _described(entry, out / f) for f in step.files if (out / f).exists()}
        _write_manifest(out, read_manifest(out) | made)


def _step(name: str, data: PathLike, out: Path, jobs: int | None) -> Step:
    # Imported here, so that a machine needs only the libraries of the stages that it runs.
    if name == "priors":
        from bodyseg.learning.priors import fit_priors

        files = ("pose.npz", "pose-paper.npz", "colours.npz")
        return Step(files, {}, 1, lambda: fit_priors(data, out, jobs=jobs))
    if name == "detector":
        from bodyseg.learning.detector import Recipe, fit_detector

        recipe = dataclasses.asdict(Recipe())
        return Step(
            ("detector.npz", "facing.npz"),
            recipe,
            recipe["passes"],
            lambda: fit_detector(data, out),
        )
    if name == "weights":
        from bodyseg.learning.weights import fit_weights

        others = (file for stage in STAGES[:-1] for file in _step(stage, data, out, jobs).files)
        return Step(
            ("weights.json",),
            {"models": _hashes(out, others)},
            1,
            lambda: fit_weights(data, out, jobs=jobs, afresh=True),
        )

    def train() -> None:
        from bodyseg.learning.network.fit import School

        School(data, out, AFRESH).fit(name)

    rounds = [dataclasses.asdict(each) for each in AFRESH[name]]
    steps = sum(each["steps"] for each in rounds)
    if name == "finder":
        recipe = {key: value for key, value in rounds[0].items() if key != "steps"}
        recipe["backbones"] = [DINO, MOBILENET]
        return Step(tuple(FILES[name].values()), recipe, steps, train)
    sources = ["finder.onnx"] if name == "network" else ["finder-small.onnx", "network.onnx"]
    recipe = {"rounds": rounds, "backbones": [DINO, MOBILENET], "models": _hashes(out, sources)}
    return Step((f"{name}.onnx",), recipe, steps, train)


def _hashes(folder: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: file_hash(folder / name) for name in names if (folder / name).exists()}


def _described(entry: dict[str, Any], path: Path) -> dict[str, Any]:
    return entry | {"sha256": file_hash(path) if path.exists() else None}


def read_manifest(folder: Path) -> dict[str, dict[str, Any]]:
    """What is recorded of each file in a folder; nothing if it has no manifest."""
    path = folder / MANIFEST
    if not path.exists():
        return {}
    try:
        stored = json.loads(path.read_bytes())
        if stored["version"] <= VERSION:
            return dict(stored["files"])
    except (ValueError, KeyError, TypeError):
        raise BodysegError(f"{path} is damaged. Delete it to fit every stage again") from None
    raise BodysegError(f"{path} is from a newer bodyseg. Upgrade bodyseg to open it")


def _write_manifest(folder: Path, files: dict[str, dict[str, Any]]) -> None:
    header = {"format": "bodyseg manifest", "version": VERSION, "bodyseg": __version__}
    with atomic_write(folder / MANIFEST) as scratch:
        text = json.dumps(header | {"files": dict(sorted(files.items()))}, indent=1)
        scratch.write_text(text + "\n")
