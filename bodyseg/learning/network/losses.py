"""What the networks are trained to lower."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.datasets import IGNORE

Tensors = dict[str, Tensor]

JOINT_SPREAD = 1.1  # cells
# Small classes count as much as large ones in a mean IoU.
CLOTHING_WEIGHTS = (1.4, 1.4, 0.8, 1.8, 0.9, 1.4, 1.8)
LIMB_WEIGHTS = (1.0, 0.8, 1.4, 1.5, 1.1, 1.2)
KEYPOINT_WEIGHTS = (0.4,) * 5 + (1.2,) * 12 + (0.5,) * 2


def binary(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits.float(), truth.float(), reduction="none")


def class_loss(logits: Tensor, labels: Tensor, weights: tuple[float, ...], trust: Tensor) -> Tensor:
    """Cross-entropy over the pixels that have a class other than background."""
    n, y, x = ((labels > 0) & (labels != IGNORE)).nonzero(as_tuple=True)
    cells = logits.permute(0, 2, 3, 1).flatten(0, 2)
    chosen = cells.index_select(0, (n * labels.shape[1] + y) * labels.shape[2] + x)
    chosen = chosen.float().T.contiguous()[None]  # a softmax over a short last axis is slow
    truth = labels[n, y, x].long()[None] - 1
    losses = F.cross_entropy(chosen, truth, chosen.new_tensor(weights), reduction="none")
    return (losses * trust[n]).sum() / max(len(n), 1)


def keypoint_loss(logits: Tensor, batch: Tensors) -> Tensor:
    """Divergence from a Gaussian at each joint, or from a flat map if it is not in the picture."""
    profiles = []
    for axis, cells in enumerate((logits.shape[3], logits.shape[2])):
        distance = torch.arange(cells).to(logits) + 0.5 - batch["keypoints"][..., axis, None]
        closeness = (-0.5 * (distance / JOINT_SPREAD) ** 2).clamp(min=-30)
        profiles.append((closeness * batch["placed"][..., None]).softmax(2))
    across, down = profiles
    log_maps = logits.contiguous().flatten(2).log_softmax(2).view(logits.shape)
    expected = ((log_maps * across[:, :, None]).sum(3) * down).sum(2)
    entropy = sum(torch.special.entr(profile).sum(2) for profile in profiles)
    weight = batch["keypoint_weight"] * logits.new_tensor(KEYPOINT_WEIGHTS)
    return (weight * (-expected - entropy)).mean()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def person_losses(model: nn.Module, batch: Tensors) -> Tensors:
    with mixed_precision(batch["picture"].device):
        guide = batch["guide"].contiguous(memory_format=torch.channels_last)
        outputs = model(batch["picture"], guide)
    mask_trust, clothing_trust, limb_trust = batch["trust"].T
    figure = binary(outputs["figure"], batch["figure"] / 255) * batch["known"]
    occluder = binary(outputs["occluder"], batch["occluder"])
    visibility = binary(outputs["visibility"], batch["visibility"]) * batch["visibility_weight"]
    viewpoint = -(outputs["viewpoint"].float().log_softmax(1) * batch["viewpoint"]).sum(1)
    return {
        "figure": 10 * (figure.mean((1, 2)) * mask_trust).mean(),
        "occluder": 1.5 * (occluder.mean((1, 2)) * mask_trust).mean(),
        "clothing": 1.5
        * class_loss(outputs["clothing"], batch["clothing"], CLOTHING_WEIGHTS, clothing_trust),
        "limbs": 1.2 * class_loss(outputs["limbs"], batch["limbs"], LIMB_WEIGHTS, limb_trust),
        "keypoints": 1.2 * keypoint_loss(outputs["keypoints"], batch),
        "visibility": 0.6 * visibility.mean(),
        "viewpoint": 0.35 * viewpoint.mean(),
        "person": 0.5 * binary(outputs["person"], batch["person"]).mean(),
    }


def finder_losses(model: nn.Module, batch: Tensors) -> Tensors:
    """A focal loss on the centres, and generalised IoU on the boxes seen from near them."""
    with mixed_precision(batch["picture"].device):
        outputs = model(batch["picture"])
    logits, closeness = outputs["centre"][:, 0], batch["closeness"]
    centre = closeness == 1
    miss = (centre.float() - logits.sigmoid()) ** 2
    weight = torch.where(centre, 1, (1 - closeness) ** 4 * batch["known"])
    people = centre.sum().clamp(min=len(logits))
    found, true = outputs["reach"], batch["reach"]
    shared = area(torch.minimum(found, true))
    union = area(found) + area(true) - shared
    overlap = shared / union + union / area(torch.maximum(found, true)) - 1
    return {
        "centre": (weight * miss * binary(logits, centre)).sum() / people,
        "box": 3 * ((1 - overlap) * batch["reach_weight"]).sum() / people,
    }


def area(reach: Tensor) -> Tensor:
    return (reach[:, 0] + reach[:, 2]) * (reach[:, 1] + reach[:, 3])
