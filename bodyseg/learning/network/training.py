"""Training by the clock, with checkpoints and an average of recent weights."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from bodyseg.core.storage import atomic_write
from bodyseg.errors import BodysegError
from bodyseg.learning.network.muon import Muon

CHECKPOINT_VERSION = 1
CHECKPOINT_SECONDS = 60
BACKBONE_RATE, HEAD_RATE = 7e-4, 2e-3
WEIGHT_DECAY = 0.07
WARM_UP_STEPS = 150
AVERAGE_EVERY = 8

Losses = Callable[[nn.Module, dict[str, Tensor]], dict[str, Tensor]]


def optimisers(weights: dict[str, nn.Parameter]) -> list[torch.optim.Optimizer]:
    """Muon for the convolutions that mix channels, and AdamW for the rest."""
    groups: dict[tuple[bool, float, float], list[Tensor]] = {}
    for name, weight in weights.items():
        mixing = name.endswith("conv.weight") and weight.shape[1] > 1
        peak = BACKBONE_RATE if "backbone" in name else HEAD_RATE
        groups.setdefault((mixing, peak, WEIGHT_DECAY * (weight.ndim > 1)), []).append(weight)
    chosen: dict[bool, list[dict]] = {True: [], False: []}
    for (mixing, peak, decay), members in groups.items():
        chosen[mixing].append({"params": members, "peak": peak, "weight_decay": decay})
    return [Muon(chosen[True], {}), torch.optim.AdamW(chosen[False], betas=(0.9, 0.99), fused=True)]


class Training:
    """One network's training, which carries on from `checkpoint` if that file exists.

    `progress` runs from 0 to 1 over `seconds` of training, and sets the learning rate.
    """

    def __init__(self, model: nn.Module, losses: Losses, checkpoint: Path, seconds: float) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.model = model.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self.average = copy.deepcopy(model).eval().requires_grad_(False)
        self.losses, self.checkpoint, self.seconds = losses, checkpoint, seconds
        self.progress, self.steps = 0.0, 0
        self.trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self.optimisers = optimisers(self.trained)
        if checkpoint.exists():
            self.restore()

    def run(self, batches: Iterator[dict[str, np.ndarray]], until: float) -> None:
        """Train up to this much progress."""
        recent: dict[str, float] = {}
        clock = saved = time.monotonic()
        layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
        with tqdm(
            desc=self.checkpoint.stem,
            total=1,
            initial=self.progress,
            bar_format=layout,
            mininterval=5,
        ) as bar:
            while self.progress < until:
                for name, loss in self.step(next(batches)).items():
                    recent[name] = 0.99 * recent.get(name, loss) + 0.01 * loss
                previous, clock = clock, time.monotonic()
                self.progress = min(self.progress + (clock - previous) / self.seconds, 1)
                bar.set_postfix(recent, steps=str(self.steps), refresh=False)
                bar.update(self.progress - bar.n)
                if clock - saved > CHECKPOINT_SECONDS or self.progress >= until:
                    self.save()
                    saved = clock

    def step(self, arrays: dict[str, np.ndarray]) -> dict[str, float]:
        self.steps += 1
        rate = min(self.steps / WARM_UP_STEPS, 1, 0.01 + (1 - self.progress) / 0.7)
        batch = {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}
        losses = self.losses(self.model, batch)
        self.model.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        if math.isfinite(nn.utils.clip_grad_norm_(self.trained.values(), 10, foreach=True)):
            for optimiser in self.optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = rate * group["peak"]
                optimiser.step()
        if self.steps % AVERAGE_EVERY == 1:
            self.update_average()
        return {name: loss.item() for name, loss in losses.items()}

    def update_average(self) -> None:
        """The average reaches back over about a fortieth of the steps so far."""
        share = min(40 * AVERAGE_EVERY / self.steps, 1)
        current = self.model.state_dict()
        for name, weight in self.average.state_dict().items():
            if weight.is_floating_point():
                weight.lerp_(current[name], share)

    def optimiser_states(self) -> dict[str, dict[str, Tensor]]:
        names = {weight: name for name, weight in self.trained.items()}
        return {
            names[weight]: optimiser.state[weight]
            for optimiser in self.optimisers
            for group in optimiser.param_groups
            for weight in group["params"]
        }

    def save(self) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        tensors |= {f"average/{name}": value for name, value in self.average.state_dict().items()}
        for name, state in self.optimiser_states().items():
            tensors |= {f"{key}/{name}": value for key, value in state.items()}
        facts = {"version": CHECKPOINT_VERSION, "progress": self.progress, "steps": self.steps}
        with atomic_write(self.checkpoint) as scratch:
            packed = {name: value.contiguous() for name, value in tensors.items()}
            save_file(packed, scratch, {name: str(value) for name, value in facts.items()})

    def restore(self) -> None:
        states = self.optimiser_states()
        try:
            with safe_open(self.checkpoint, "pt", str(self.device)) as stored:
                facts, read, keys = stored.metadata() or {}, stored.get_tensor, stored.keys()
                if facts.get("version") != str(CHECKPOINT_VERSION):
                    raise SafetensorError(f"its format is not version {CHECKPOINT_VERSION}")
                for kind, model in (("model", self.model), ("average", self.average)):
                    model.load_state_dict(
                        {key: read(f"{kind}/{key}") for key in model.state_dict()}
                    )
                for key in keys:
                    kind, name = key.split("/")
                    if kind == "step":
                        states[name][kind] = read(key).clone()
                    elif kind.startswith("exp_avg"):
                        # The fused optimiser needs its moments laid out in memory like the weight.
                        states[name][kind] = torch.empty_like(self.trained[name]).copy_(read(key))
        except SafetensorError as error:
            raise BodysegError(
                f"cannot resume from {self.checkpoint}: {error}. Delete it to start afresh"
            ) from None
        self.progress, self.steps = float(facts["progress"]), int(facts["steps"])
