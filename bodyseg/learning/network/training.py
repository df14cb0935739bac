"""A schedule counted in steps, with checkpoints."""

import math
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info
from tqdm import tqdm

from bodyseg.core.storage import atomic_write
from bodyseg.errors import BodysegError
from bodyseg.learning.network.dino import DEPTH
from bodyseg.learning.network.muon import Muon
from bodyseg.learning.network.recipe import GENTLE, Round, Schedule

CHECKPOINT_VERSION = 2
CHECKPOINT_SECONDS = 120
REPORT_EVERY = 25  # steps; reading a loss makes the processor wait for the GPU
WEIGHT_DECAY = 0.05
# Learning rates, as shares of the schedule's. Each earlier block of DINOv2 learns more slowly.
MOBILENET_RATE, DINO_RATE, RATE_PER_BLOCK = 0.6, 0.08, 0.82
LARGE_WEIGHT = 4096  # values; larger arrays are stored as float16 once training is over

Tensors = dict[str, Tensor]
Batches = Callable[[np.random.Generator], Iterator[dict[str, np.ndarray]]]


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def relative_rate(name: str) -> float:
    if ".dino." not in name:
        return MOBILENET_RATE if ".mobilenet." in name else 1.0
    block = re.search(r"\.blocks\.(\d+)\.", name)
    return DINO_RATE * RATE_PER_BLOCK ** (DEPTH - 1 - int(block[1]) if block else DEPTH)


def optimisers(models: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """AdamW and, if the schedule says so, Muon for the convolutions that mix channels."""
    members: dict[tuple[bool, float, float], list[Tensor]] = {}
    muon, gentle = schedule.muon, GENTLE if isinstance(schedule, Round) else {}
    for name, weight in models.named_parameters():
        share = relative_rate(name) * math.prod(gentle[word] for word in gentle if word in name)
        mixing = muon and name.endswith("conv.weight") and weight.shape[1] > 1
        decay = WEIGHT_DECAY * (name.endswith("weight") and weight.ndim > 1)
        members.setdefault((mixing, share, decay), []).append(weight)
    groups: dict[bool, list[dict]] = {True: [], False: []}
    for (mixing, share, decay), weights in members.items():
        groups[mixing].append({"params": weights, "share": share, "weight_decay": decay})
    adam = torch.optim.AdamW(groups[False], betas=(0.9, 0.98), fused=True)
    return [adam, Muon(groups[True], {})] if muon else [adam]


class Stream(IterableDataset):
    """Each loading process's own batches."""

    def __init__(self, batches: Batches, seed: list[int]) -> None:
        self.batches, self.seed = batches, seed

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        worker = get_worker_info()
        cv2.setNumThreads(0)
        return self.batches(np.random.default_rng([*self.seed, worker.id if worker else 0]))


class Training:
    """Trains the networks in `models`, carrying on from `checkpoint` if that file exists.

    Parameters
    ----------
    lesson : gives a loss for each of the networks, by its name.
    signature : stands for the data and the recipe. A checkpoint with another one is refused.
    settling : the last share of the steps, in which normalisation keeps its running statistics.
        A batch of crops has one canvas, whose own statistics the networks would come to rely on.
    """

    def __init__(
        self,
        models: nn.ModuleDict,
        lesson: Callable[[Tensors], Tensors],
        schedule: Schedule,
        checkpoint: Path,
        signature: str,
        settling: float = 0,
    ) -> None:
        self.device = best_device()
        self.models = models.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.lesson, self.schedule, self.steps = lesson, schedule, 0
        self.checkpoint, self.signature = checkpoint, signature
        self.optimisers = optimisers(models, schedule)
        self._settles_at = 1 - settling
        self._last_rate = schedule.last_rate if isinstance(schedule, Round) else 0
        if checkpoint.exists():
            self.restore()

    @property
    def is_over(self) -> bool:
        return self.steps >= self.schedule.steps

    def run(self, batches: Batches) -> None:
        """Take the steps that are left."""
        on_gpu = self.device.type == "cuda"
        torch.backends.cuda.enable_cudnn_sdp(False)  # it takes seconds to plan each new shape
        torch.manual_seed(self.schedule.seed + self.steps)
        loader = DataLoader(
            Stream(batches, [self.schedule.seed, self.steps]),
            batch_size=None,
            num_workers=min(os.cpu_count() or 1, 14) if on_gpu else 0,
            pin_memory=on_gpu,
        )
        saved, name = time.monotonic(), self.checkpoint.stem
        with tqdm(desc=name, total=self.schedule.steps, initial=self.steps, mininterval=10) as bar:
            for batch in loader:
                losses = self.step(batch)
                bar.update()
                if self.steps % REPORT_EVERY == 0 or self.is_over:
                    values = {name: loss.item() for name, loss in losses.items()}
                    if not all(map(math.isfinite, values.values())):
                        raise BodysegError(f"training the {name} diverged by step {self.steps}")
                    bar.set_postfix(values, refresh=False)
                    if self.is_over or time.monotonic() - saved > CHECKPOINT_SECONDS:
                        self.save()
                        saved = time.monotonic()
                if self.is_over:
                    break
        self.restore()  # as it was stored, so that a resumed run carries on from the same weights

    def step(self, batch: Tensors) -> Tensors:
        self.steps += 1
        progress = self.steps / (self.schedule.steps + 1)
        falling = self._last_rate + (1 - self._last_rate) * (1 - progress) / 0.8
        rate = self.schedule.rate * min(progress / 0.05, 1, falling)
        for group in (group for each in self.optimisers for group in each.param_groups):
            group["lr"] = rate * group["share"]
        if progress > self._settles_at:
            for module in self.models.modules():
                module.training &= not isinstance(module, nn.BatchNorm2d)
        self.models.zero_grad()
        losses = self.lesson({k: v.to(self.device, non_blocking=True) for k, v in batch.items()})
        torch.stack(list(losses.values())).sum().backward()
        for model in self.models.values():
            nn.utils.clip_grad_norm_(model.parameters(), 5)
        for optimiser in self.optimisers:
            optimiser.step()
        return {name: loss.detach() for name, loss in losses.items()}

    def _states(self) -> dict[str, dict[str, Tensor]]:
        """What the optimisers remember of each weight, by its name."""
        names = {weight: name for name, weight in self.models.named_parameters()}
        return {
            names[weight]: optimiser.state[weight]
            for optimiser in self.optimisers
            for group in optimiser.param_groups
            for weight in group["params"]
        }

    def save(self) -> None:
        tensors = {f"model/{name}": value for name, value in self.models.state_dict().items()}
        if self.is_over:
            tensors = {k: v.half() if v.numel() > LARGE_WEIGHT else v for k, v in tensors.items()}
        else:
            for name, state in self._states().items():
                tensors |= {f"{kind}/{name}": value for kind, value in state.items()}
        facts = {"version": CHECKPOINT_VERSION, "signature": self.signature, "steps": self.steps}
        self.checkpoint.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self.checkpoint) as scratch:
            packed = {name: value.contiguous() for name, value in tensors.items()}
            save_file(packed, scratch, {name: str(value) for name, value in facts.items()})

    def restore(self) -> None:
        try:
            with safe_open(self.checkpoint, "pt", str(self.device)) as stored:
                facts, read = stored.metadata() or {}, stored.get_tensor
                if facts.get("version") != str(CHECKPOINT_VERSION):
                    raise SafetensorError(f"its format is not version {CHECKPOINT_VERSION}")
                if facts.get("signature") != self.signature:
                    raise SafetensorError("it is from a run with other data or settings")
                self.models.load_state_dict(
                    {k: read(f"model/{k}") for k in self.models.state_dict()}
                )
                weights, states = dict(self.models.named_parameters()), self._states()
                for key in stored.keys():  # noqa: SIM118
                    kind, name = key.split("/")
                    if kind == "step":
                        states[name][kind] = read(key).clone()
                    elif kind != "model":
                        # The fused optimiser needs its moments laid out in memory like the weight.
                        moment = torch.empty_like(weights[name]).copy_(read(key))
                        states[name][kind] = moment
        except SafetensorError as error:
            raise BodysegError(
                f"cannot resume from {self.checkpoint}: {error}. Delete it to start afresh"
            ) from None
        self.steps = int(facts["steps"])
