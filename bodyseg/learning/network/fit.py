"""From labelled people to the person networks and the finders."""

import copy
import dataclasses
import functools
import numbers
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from bodyseg.core.storage import PathLike, model_file
from bodyseg.datasets import read_scenes
from bodyseg.detectors.network.sessions import FILES
from bodyseg.errors import BodysegError
from bodyseg.learning.fingerprint import data_hash
from bodyseg.learning.network.crops import crop_batches
from bodyseg.learning.network.export import export, load_exported
from bodyseg.learning.network.lessons import finder_lesson, person_lesson
from bodyseg.learning.network.material import Material, read_material
from bodyseg.learning.network.models import FinderNetwork, PersonNetwork
from bodyseg.learning.network.recipe import AFRESH, CARRY_ON, Schedule
from bodyseg.learning.network.scenes import scene_batches
from bodyseg.learning.network.training import Training, best_device
from bodyseg.workers import Workers

CHECKPOINTS = "checkpoints"
_KINDS: dict[str, tuple[Callable, Callable, Callable]] = {
    "network": (PersonNetwork, person_lesson, crop_batches),
    "finder": (FinderNetwork, finder_lesson, scene_batches),
}


def fit_network(
    data: PathLike, out: PathLike, *, steps: int | None = None, afresh: bool = False, seed: int = 0
) -> None:
    """Train the person networks and the finders, on a GPU if torch sees one.

    Parameters
    ----------
    data : labelled people and, if it has them, scenes and backgrounds. Only train is used.
    out : the folder for the ONNX files. A run that was stopped carries on from its checkpoint.
    steps : for the person networks, in place of the recipe's. The finders take half as many.
    afresh : start from the published backbones. By default training carries on from the shipped
        networks, keeps the outputs that `data` does not label, and leaves the finders alone
        unless `data` has whole scenes.
    """
    if steps is not None and not (isinstance(steps, numbers.Integral) and steps > 0):
        raise BodysegError(f"steps must be a whole number above 0, not {steps!r}")
    material = functools.cache(lambda: read_material(data, Workers()))
    for kind in _KINDS if afresh or read_scenes(data, "train") else ["network"]:
        schedule = dataclasses.replace((AFRESH if afresh else CARRY_ON)[kind], seed=seed)
        if steps:
            own_steps = steps if kind == "network" else -(-steps // 2)
            schedule = dataclasses.replace(schedule, steps=own_steps)
        fit_pair(kind, schedule, data, out, material)


def fit_pair(
    kind: str,
    schedule: Schedule,
    data: PathLike,
    out: PathLike,
    material: Callable[[], Material] | None = None,
) -> None:
    """Train and write the large and the small "network" or "finder"."""
    build, lesson, batches = _KINDS[kind]
    torch.manual_seed(schedule.seed)
    pair = nn.ModuleDict({size: build(size) for size in FILES[kind]})
    checkpoint, original = Path(out, CHECKPOINTS, f"{kind}.safetensors"), None
    if not schedule.afresh:
        for size, model in pair.items():
            load_exported(model, model_file(FILES[kind][size]))
        original = copy.deepcopy(pair["large"]).eval().requires_grad_(False).to(best_device())
        # A few photos would give poor statistics, and move every output at once.
        for module in pair.modules():
            module.training = not isinstance(module, nn.BatchNorm2d)
        pair.get_submodule("large.trunk").freeze_early_layers()  # type: ignore[operator]
    elif not checkpoint.exists():
        for model in pair.values():
            model.get_submodule("trunk").load_pretrained()  # type: ignore[operator]
    signature = f"{schedule} {data_hash(data)}"
    training = Training(
        pair, lambda batch: lesson(pair, batch, original), schedule, checkpoint, signature
    )
    if not training.is_over:
        read = material() if material else read_material(data, Workers())
        training.run(functools.partial(batches, read, schedule.batch))
        training.restore()  # as it was stored, so that a resumed run writes the same files
    for size, model in pair.items():
        export(model, size, Path(out, FILES[kind][size]))
