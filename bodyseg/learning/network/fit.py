"""From labelled people to the person networks and the finders."""

import copy
import dataclasses
import functools
import math
import numbers
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import torch
from torch import nn

from bodyseg.core.storage import PathLike, model_file
from bodyseg.datasets import read_scenes
from bodyseg.detectors.network.sessions import FILES
from bodyseg.errors import BodysegError
from bodyseg.learning.fingerprint import data_hash
from bodyseg.learning.network.crops import Arrays, crop_batches
from bodyseg.learning.network.export import export, load_exported
from bodyseg.learning.network.lessons import finder_lesson, person_lesson, teacher_lesson
from bodyseg.learning.network.material import Material, read_material
from bodyseg.learning.network.models import FinderNetwork, PersonNetwork
from bodyseg.learning.network.recipe import AFRESH, CARRY_ON, Schedule
from bodyseg.learning.network.scenes import scene_batches
from bodyseg.learning.network.training import Tensors, Training
from bodyseg.workers import Workers

CHECKPOINTS = "checkpoints"


class Course(NamedTuple):
    """How one kind of network is trained. `settling` is as in `Training`."""

    sizes: Iterable[str]
    build: Callable[[str], nn.Module]
    lesson: Callable[..., Tensors]
    batches: Callable[..., Iterator[Arrays]]
    settling: float


COURSES = {
    "teacher": Course(["teacher"], PersonNetwork, teacher_lesson, crop_batches, 0.1),
    "network": Course(FILES["network"], PersonNetwork, person_lesson, crop_batches, 0.1),
    "finder": Course(FILES["finder"], FinderNetwork, finder_lesson, scene_batches, 0),
}


def fit_network(
    data: PathLike, out: PathLike, *, steps: int | None = None, afresh: bool = False, seed: int = 0
) -> None:
    """Train the person networks and the finders, on a GPU if torch sees one.

    Parameters
    ----------
    data : labelled people and, if it has them, scenes and backgrounds. Only train is used.
    out : the folder for the ONNX files. A run that was stopped carries on from its checkpoint.
    steps : for the person networks, in place of the recipe's. The others' shrink or grow alike.
    afresh : start from the published backbones. By default training carries on from the shipped
        networks, keeps the outputs that `data` does not label, and leaves the finders alone
        unless `data` has whole scenes.
    """
    if steps is not None and not (isinstance(steps, numbers.Integral) and steps > 0):
        raise BodysegError(f"steps must be a whole number above 0, not {steps!r}")
    recipe = AFRESH if afresh else CARRY_ON
    share = Fraction(steps or recipe["network"].steps, recipe["network"].steps)
    schedules = {
        kind: dataclasses.replace(schedule, steps=math.ceil(share * schedule.steps), seed=seed)
        for kind, schedule in recipe.items()
    }
    school = School(data, out, schedules)
    for kind in FILES if afresh or read_scenes(data, "train") else ["network"]:
        school.fit(kind)


class School:
    """Trains each kind of network by its schedule, and reads the data only when that needs it."""

    def __init__(self, data: PathLike, out: PathLike, schedules: dict[str, Schedule]) -> None:
        self._data, self._out, self._schedules = data, Path(out), schedules

    def fit(self, kind: str) -> None:
        """Train and write the large and the small "network" or "finder"."""
        for size, model in self._trained(kind).items():
            export(model, size, self._out / FILES[kind][size])

    @functools.cached_property
    def _material(self) -> Material:
        return read_material(self._data, Workers())

    def _trained(self, kind: str) -> nn.ModuleDict:
        course, schedule, teacher = COURSES[kind], self._schedules[kind], None
        checkpoint = self._out / CHECKPOINTS / f"{kind}.safetensors"
        models = self._untrained(kind, is_resumed=checkpoint.exists())
        is_taught = kind == "network" and schedule.afresh
        signature = f"{schedule} {data_hash(self._data)}"
        signature += f" {self._schedules['teacher']}" if is_taught else ""
        if not schedule.afresh:
            teacher = copy.deepcopy(models["large"])

        def lesson(batch: Tensors) -> Tensors:
            return course.lesson(models, batch, teacher)

        training = Training(models, lesson, schedule, checkpoint, signature, course.settling)
        if not training.is_over:
            if teacher := self._trained("teacher")["teacher"] if is_taught else teacher:
                teacher.eval().requires_grad_(False).to(training.device)
            training.run(functools.partial(course.batches, self._material, schedule.batch))
            training.restore()  # as it was stored, so that a resumed run writes the same files
        return models

    def _untrained(self, kind: str, is_resumed: bool) -> nn.ModuleDict:
        course, schedule = COURSES[kind], self._schedules[kind]
        torch.manual_seed(schedule.seed)
        models = nn.ModuleDict({size: course.build(size) for size in course.sizes})
        if not schedule.afresh:
            for size, model in models.items():
                load_exported(model, model_file(FILES[kind][size]))
            # A few photos would give poor statistics, and move every output at once.
            for module in models.modules():
                module.training = not isinstance(module, nn.BatchNorm2d)
            models.get_submodule("large.trunk").freeze_early_layers()  # type: ignore[operator]
        elif not is_resumed:
            for model in models.values():
                model.get_submodule("trunk").load_pretrained()  # type: ignore[operator]
        return models
