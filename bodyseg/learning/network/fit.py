"""From labelled people to the person networks and the finders."""

import copy
import dataclasses
import functools
import math
import numbers
from fractions import Fraction
from pathlib import Path
from typing import cast

import torch
from torch import nn

from bodyseg.core.storage import PathLike, model_file
from bodyseg.datasets import read_scenes
from bodyseg.detectors.network.sessions import FILES
from bodyseg.errors import BodysegError
from bodyseg.learning.fingerprint import data_hash, file_hash
from bodyseg.learning.network.crops import crop_batches, zoomed_canvases
from bodyseg.learning.network.export import export, load_exported
from bodyseg.learning.network.lessons import Shrunk, finder_lesson, person_lesson
from bodyseg.learning.network.material import Material, read_material
from bodyseg.learning.network.models import FinderNetwork, PersonNetwork
from bodyseg.learning.network.recipe import AFRESH, CARRY_ON, Recipe, Round, Schedule
from bodyseg.learning.network.scenes import scene_batches
from bodyseg.learning.network.shortcuts import shortcuts
from bodyseg.learning.network.training import Tensors, Training, best_device
from bodyseg.learning.network.trunks import LargeTrunk
from bodyseg.workers import Workers

CHECKPOINTS = "checkpoints"
PERSON_STAGES = {"network": "large", "network-small": "small"}
SETTLING = 0.15  # of a person network's last round; see `Training`


def fit_network(
    data: PathLike, out: PathLike, *, steps: int | None = None, afresh: bool = False, seed: int = 0
) -> None:
    """Train the person networks and the finders, on a GPU if torch sees one.

    Parameters
    ----------
    data : labelled people and, if it has them, scenes and backgrounds. Only train is used.
    out : the folder for the ONNX files. A run that was stopped carries on from its checkpoint.
    steps : for the large person network, in place of the recipe's. The others' change alike.
    afresh : start from the published backbones. By default training carries on from the shipped
        networks, keeps the outputs that `data` does not label, and leaves the finders alone
        unless `data` has whole scenes.
    """
    if steps is not None and not (isinstance(steps, numbers.Integral) and steps > 0):
        raise BodysegError(f"steps must be a whole number above 0, not {steps!r}")
    recipe = AFRESH if afresh else CARRY_ON
    usual = sum(each.steps for each in recipe["network"])
    share = Fraction(steps or usual, usual)

    def scaled(each: Schedule) -> Schedule:
        return dataclasses.replace(each, steps=math.ceil(share * each.steps), seed=each.seed + seed)

    school = School(data, out, {name: tuple(map(scaled, each)) for name, each in recipe.items()})
    for stage in recipe if afresh or read_scenes(data, "train") else PERSON_STAGES:
        school.fit(stage)


class School:
    """Trains each network by its recipe, and reads the data only when that needs it."""

    def __init__(self, data: PathLike, out: PathLike, recipe: Recipe) -> None:
        self._data, self._out, self._recipe = data, Path(out), recipe

    def fit(self, stage: str) -> None:
        """Train and write both finders, or one person network. The recipe gives the order."""
        if stage in PERSON_STAGES:
            size = PERSON_STAGES[stage]
            export(self._person_network(stage), size, self._out / FILES["network"][size])
        else:
            for size, model in self._finders().items():
                export(model, size, self._out / FILES["finder"][size])

    @functools.cached_property
    def _material(self) -> Material:
        return read_material(self._data, Workers())

    @functools.cached_property
    def _data_hash(self) -> str:
        return data_hash(self._data)

    def _checkpoint(self, name: str) -> Path:
        return self._out / CHECKPOINTS / f"{name}.safetensors"

    def _fitted(self, name: str) -> Path:
        if not (path := self._out / name).exists():
            raise BodysegError(f"this stage builds on {path}, so fit that first")
        return path

    def _person_network(self, stage: str) -> PersonNetwork:
        rounds, size = cast(tuple[Round, ...], self._recipe[stage]), PERSON_STAGES[stage]
        checkpoints = [self._checkpoint(f"{stage}-{n + 1}") for n in range(len(rounds))]
        torch.manual_seed(rounds[0].seed)
        network = PersonNetwork(size)
        signature = self._data_hash
        if rounds[0].afresh:
            # The finder's backbones already know people, which saves most of the training.
            start, finder = self._fitted(FILES["finder"][size]), FinderNetwork(size)
            load_exported(finder, start)
            network.trunk.load_pretrained()
            network.trunk.take_backbones(finder.trunk)
            signature += f" {file_hash(start)}"
        else:
            _carry_on(network, FILES["network"][size])
        if isinstance(network.trunk, LargeTrunk):
            network.trunk.freeze_early_layers()
        # The large network is taught only by its shipped self, so that it forgets nothing.
        teachers_file = (model_file if size == "large" else self._fitted)(FILES["network"]["large"])
        for each, checkpoint in zip(rounds, checkpoints, strict=True):
            signature += f" {each} {file_hash(teachers_file) if each.taught else ''}"
            self._take_round(network, size, each, teachers_file, checkpoint, signature)
        return network

    def _take_round(
        self,
        network: PersonNetwork,
        size: str,
        plan: Round,
        teachers_file: Path,
        checkpoint: Path,
        signature: str,
    ) -> None:
        teacher = PersonNetwork("large") if plan.taught else None
        # A teacher and its pupil share each crop, which is drawn for the teacher.
        pupil = Shrunk(network) if teacher and size == "small" else network
        canvases = zoomed_canvases("large" if teacher else size, plan.zoom)

        def lesson(batch: Tensors) -> Tensors:
            return {size: person_lesson(pupil, batch, plan.hinted, teacher)}

        models, settling = nn.ModuleDict({size: network}), 0 if plan.last_rate else SETTLING
        training = Training(models, lesson, plan, checkpoint, signature, settling)
        if training.is_over:
            return
        if teacher:
            load_exported(teacher, teachers_file)
            teacher.eval().requires_grad_(False).to(training.device)
        with shortcuts(network, teacher):
            training.run(functools.partial(crop_batches, self._material, plan.batch, canvases))

    def _finders(self) -> nn.ModuleDict:
        (schedule,), checkpoint = self._recipe["finder"], self._checkpoint("finder")
        torch.manual_seed(schedule.seed)
        finders = {size: FinderNetwork(size) for size in FILES["finder"]}
        for size, finder in finders.items():
            if schedule.afresh:
                finder.trunk.load_pretrained()
            else:
                _carry_on(finder, FILES["finder"][size])
        models, teacher = nn.ModuleDict(finders), None
        if not schedule.afresh:
            cast(LargeTrunk, finders["large"].trunk).freeze_early_layers()
            teacher = copy.deepcopy(finders["large"]).eval().requires_grad_(False).to(best_device())
        lesson = functools.partial(finder_lesson, models, teacher=teacher)
        training = Training(models, lesson, schedule, checkpoint, f"{schedule} {self._data_hash}")
        if not training.is_over:
            with shortcuts(finders["large"], teacher):
                training.run(functools.partial(scene_batches, self._material, schedule.batch))
        return models


def _carry_on(model: nn.Module, shipped: str) -> None:
    load_exported(model, model_file(shipped))
    # A few photos would give poor statistics, and move every output at once.
    for module in model.modules():
        module.training = not isinstance(module, nn.BatchNorm2d)
