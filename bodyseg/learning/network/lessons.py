"""One training step's losses, for the teacher, or for a large network and its small one."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import CANVASES, CELL
from bodyseg.learning.network import losses
from bodyseg.learning.network.hinting import corrections, exchange_sides
from bodyseg.learning.network.losses import Tensors, constant, resized

HINTED_SHARE = 1 / 3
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


def teacher_lesson(alone: nn.ModuleDict, batch: Tensors, _: None = None) -> Tensors:
    inputs, batch = hinted(alone["teacher"], batch)
    with mixed_precision(inputs[0].device):
        outputs = alone["teacher"](*inputs)
    return {"teacher": losses.total(losses.person_losses(outputs, batch))}


def person_lesson(pair: nn.ModuleDict, batch: Tensors, teacher: nn.Module) -> Tensors:
    """If training carries on, the teacher is the network as it was."""
    inputs, batch = hinted(pair["large"], batch)
    with mixed_precision(inputs[0].device):
        taught = teacher(*inputs)
        large, small = pair["large"](*inputs), pair["small"](*shrunk(*inputs))
    for name, value in small.items():
        if value.ndim >= _MAP_DIMENSIONS:
            small[name] = resized(value, large[name].shape[-2:])
    return _totals(losses.person_losses, losses.taught_person_losses, batch, large, small, taught)


def finder_lesson(pair: nn.ModuleDict, batch: Tensors, teacher: nn.Module | None) -> Tensors:
    with mixed_precision(batch["picture"].device):
        large, small = pair["large"](batch["picture"]), pair["small"](batch["picture"])
        taught = teacher(batch["picture"]) if teacher else None
    return _totals(losses.finder_losses, losses.taught_finder_losses, batch, large, small, taught)


def _totals(
    from_labels: Callable[..., Tensors],
    from_teacher: Callable[..., Tensors],
    batch: Tensors,
    large: Tensors,
    small: Tensors,
    taught: Tensors | None,
) -> Tensors:
    """The small network learns from the large one or, given a teacher, from the mean of the two."""
    both = {name: (value + (taught or large)[name]).detach() / 2 for name, value in large.items()}
    totals = {}
    for size, outputs, answers in (("large", large, taught), ("small", small, both)):
        totals[size] = losses.total(from_labels(outputs, batch))
        if answers:
            totals[size] = totals[size] + losses.total(from_teacher(outputs, answers, batch))
    return totals


def hinted(network: nn.Module, batch: Tensors) -> tuple[tuple[Tensor, ...], Tensors]:
    """A person network's inputs, and the batch with the labels that go with those hints."""
    points, batch = exchange_sides(simulated_hints(network, batch), batch)
    return (batch["picture"], batch["guide"], points, batch["facts"]), batch


def shrunk(picture: Tensor, guide: Tensor, points: Tensor, facts: Tensor) -> tuple[Tensor, ...]:
    """The large network's inputs, on the small one's canvas."""
    _, old_height, old_width, _ = picture.shape
    width, height = SMALL_CANVAS[old_width, old_height]
    colours = F.interpolate(picture.permute(0, 3, 1, 2).float(), (height, width), mode="bilinear")
    zoom = constant((width / old_width, height / old_height, 1), points.device)
    guide = resized(guide, (height // CELL, width // CELL))
    return colours.permute(0, 2, 3, 1), guide, points * zoom, facts


@torch.no_grad()
def simulated_hints(network: nn.Module, batch: Tensors) -> Tensor:
    """Hints for some crops: a round on the network's mistakes and, for some, a second round."""
    picture = batch["picture"]
    points = picture.new_zeros((len(picture), 1, 3), dtype=torch.float32)
    training = [module for module in network.modules() if module.training]
    for module in training:
        module.training = False
    count = max(round(HINTED_SHARE * len(picture)), 1)
    some = {name: value[:count] for name, value in batch.items()}
    for kept in (count, -(-count // 2)):
        with mixed_precision(picture.device):
            outputs = network(some["picture"], some["guide"], points[:count], some["facts"])
        more = F.pad(corrections(outputs, some)[:kept], (0, 0, 0, 0, 0, len(picture) - kept))
        points = torch.cat([points, more], 1)
    for module in training:
        module.training = True
    return points
