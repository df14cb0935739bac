"""One training step's losses, for the large network and for the small one that it teaches."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import CANVASES, CELL
from bodyseg.learning.network import losses
from bodyseg.learning.network.hinting import corrections
from bodyseg.learning.network.losses import Tensors, constant, resized

HINTED_SHARE = 0.25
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


def person_lesson(pair: nn.ModuleDict, batch: Tensors, original: nn.Module | None) -> Tensors:
    """`original`, if training carries on, keeps up the outputs that the data does not label."""
    inputs = (
        batch["picture"],
        batch["guide"],
        simulated_hints(pair["large"], batch),
        batch["facts"],
    )
    with mixed_precision(inputs[0].device):
        large, small = pair["large"](*inputs), pair["small"](*shrunk(*inputs))
        before = original(*inputs) if original else None
    for name, value in small.items():
        if value.ndim >= _MAP_DIMENSIONS:
            small[name] = resized(value, large[name].shape[-2:])
    return _totals(losses.person_losses, losses.taught_person_losses, batch, large, small, before)


def finder_lesson(pair: nn.ModuleDict, batch: Tensors, original: nn.Module | None) -> Tensors:
    with mixed_precision(batch["picture"].device):
        large, small = pair["large"](batch["picture"]), pair["small"](batch["picture"])
        before = original(batch["picture"]) if original else None
    return _totals(losses.finder_losses, losses.taught_finder_losses, batch, large, small, before)


def _totals(
    labelled: Callable[..., Tensors],
    taught: Callable[..., Tensors],
    batch: Tensors,
    large: Tensors,
    small: Tensors,
    before: Tensors | None,
) -> Tensors:
    teacher = {name: value.detach() for name, value in large.items()}
    kept = losses.total(taught(large, before, batch)) if before else 0
    return {
        "large": losses.total(labelled(large, batch)) + kept,
        "small": losses.total(labelled(small, batch)) + losses.total(taught(small, teacher, batch)),
    }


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
