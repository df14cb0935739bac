"""One training step's losses, for a person network or for the two finders."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import CANVASES, CELL
from bodyseg.learning.network import losses
from bodyseg.learning.network.hinting import corrections, exchange_sides
from bodyseg.learning.network.losses import Tensors, constant, resized

SMALL_CANVAS = dict(
    zip(*(map(tuple, CANVASES[s].tolist()) for s in ("large", "small")), strict=True)
)
_MAP_DIMENSIONS = 3


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def person_lesson(
    network: nn.Module, batch: Tensors, hinted_share: float, teacher: nn.Module | None
) -> Tensor:
    points, batch = exchange_sides(simulated_hints(network, batch, hinted_share), batch)
    inputs = batch["picture"], batch["guide"], points, batch["facts"]
    with mixed_precision(points.device):
        outputs, taught = network(*inputs), teacher(*inputs) if teacher else None
    loss = losses.total(losses.person_losses(outputs, batch))
    if taught:
        loss = loss + losses.total(losses.taught_person_losses(outputs, taught, batch))
    return loss


def finder_lesson(pair: nn.ModuleDict, batch: Tensors, teacher: nn.Module | None) -> Tensors:
    """The small finder learns from the large one or, given a teacher, from the mean of the two."""
    with mixed_precision(batch["picture"].device):
        large, small = pair["large"](batch["picture"]), pair["small"](batch["picture"])
        taught = teacher(batch["picture"]) if teacher else None
    both = {name: (value + (taught or large)[name]).detach() / 2 for name, value in large.items()}
    totals = {}
    for size, outputs, answers in (("large", large, taught), ("small", small, both)):
        totals[size] = losses.total(losses.finder_losses(outputs, batch))
        if answers:
            from_teacher = losses.taught_finder_losses(outputs, answers, batch)
            totals[size] = totals[size] + losses.total(from_teacher)
    return totals


class Shrunk(nn.Module):
    """A small person network that takes and gives what the large one does."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, picture: Tensor, guide: Tensor, points: Tensor, facts: Tensor) -> Tensors:
        _, old_height, old_width, _ = picture.shape
        width, height = SMALL_CANVAS[old_width, old_height]
        colours = resized(picture.permute(0, 3, 1, 2).float(), (height, width))
        zoom = constant((width / old_width, height / old_height, 1), points.device)
        guide = resized(guide, (height // CELL, width // CELL))
        outputs = self.network(colours.permute(0, 2, 3, 1), guide, points * zoom, facts)
        for name, value in outputs.items():
            if value.ndim >= _MAP_DIMENSIONS:
                stride = width // value.shape[-1]
                outputs[name] = resized(value, (old_height // stride, old_width // stride))
        return outputs


@torch.no_grad()
def simulated_hints(network: nn.Module, batch: Tensors, share: float) -> Tensor:
    """Hints for a share of the crops: a round on the network's mistakes and, for half, a second."""
    picture = batch["picture"]
    points = picture.new_zeros((len(picture), 1, 3), dtype=torch.float32)
    training = [module for module in network.modules() if module.training]
    for module in training:
        module.training = False
    hinted = math.ceil(share * len(picture))
    for count in filter(None, (hinted, hinted // 2)):
        some = {name: value[:count] for name, value in batch.items()}
        with mixed_precision(picture.device):
            outputs = network(some["picture"], some["guide"], points[:count], some["facts"])
        more = F.pad(corrections(outputs, some), (0, 0, 0, 0, 0, len(picture) - count))
        points = torch.cat([points, more], 1)
    for module in training:
        module.training = True
    return points
