"""What the networks are trained to lower: their distance from the labels, and from a teacher."""

import functools

import torch
from torch import Tensor
from torch.nn import functional as F

from bodyseg.datasets import IGNORE, OTHER_PERSON, THIS_PERSON
from bodyseg.learning.network.examples import Pasted
from bodyseg.learning.network.models import bells
from bodyseg.model.labels import Clothing, Garment

Tensors = dict[str, Tensor]

JOINT_SPREAD = 1.3  # cells
# Small classes count as much as large ones in a mean IoU.
CLASS_WEIGHTS = {
    "clothing": (1.4, 1.4, 0.8, 1.8, 0.9, 1.4, 1.8),
    "limbs": (1.0, 0.8, 1.4, 1.5, 1.1, 1.2),
    "garments": (1.3, 1.1, 3.0, 0.7, 1.0, 1.4, 0.9, 1.6, 1.5, 2.5),
}
KEYPOINT_WEIGHTS = (0.4,) * 5 + (1.2,) * 12 + (0.5,) * 2
# The garments that a pixel of each class of clothing may show.
GARMENTS_OF_CLOTHING = {
    Clothing.HAIR: (Garment.HAIR, Garment.HAT),
    Clothing.FACE: (Garment.SKIN,),
    Clothing.UPPER: (Garment.TOP, Garment.DRESS, Garment.SCARF, Garment.BAG, Garment.SKIN),
    Clothing.ARMS: (Garment.SKIN,),
    Clothing.LOWER: (Garment.TROUSERS, Garment.SKIRT, Garment.DRESS, Garment.BAG),
    Clothing.LEGS: (Garment.SKIN,),
    Clothing.SHOES: (Garment.SHOES,),
}
WEIGHTS = {
    "figure": 10.0,
    "overlap": 1.5,
    "occluder": 1.5,
    "whole": 4.0,
    "bag": 10.0,
    "clothing": 1.5,
    "limbs": 1.6,
    "garments": 1.5,
    "keypoints": 1.3,
    "visibility": 0.6,
    "in_picture": 0.8,
    "viewpoint": 0.5,
    "turn": 0.3,
    "person": 0.6,
    "quality": 0.3,
    "centre": 1.0,
    "box": 2.0,
    "anyone": 3.0,
}


@functools.cache
def constant(values: tuple, device: torch.device) -> Tensor:
    """Made once, since each copy to a GPU would make the processor wait for it."""
    return torch.tensor(values, dtype=torch.float32, device=device)


def binary(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits.float(), truth.float(), reduction="none")


def total(losses: Tensors) -> Tensor:
    return torch.stack([WEIGHTS[name] * loss for name, loss in losses.items()]).sum()


def class_loss(log_chances: Tensor, name: str, labels: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy for each crop, over its pixels that have a class, as a share of `weight`."""
    classed = (labels > 0) & (labels != IGNORE)
    index = (labels.long() - 1) * classed
    chosen = log_chances.gather(1, index[:, None])[:, 0]
    weighted = constant(CLASS_WEIGHTS[name], labels.device)[index] * classed * weight
    return -(chosen * weighted).sum((1, 2)) / (weight.sum() / len(weight) + 1)


def loose_garment_loss(log_chances: Tensor, clothing: Tensor, own: Tensor) -> Tensor:
    """For each crop, how unlikely are the garments that its clothing labels leave open."""
    rows = (GARMENTS_OF_CLOTHING.get(label, Garment) for label in Clothing)
    table = tuple(tuple(garment in row for garment in Garment if garment) for row in rows)
    allowed = constant(table, own.device)[clothing.long() * (own & (clothing != IGNORE))]
    chance = (log_chances.exp() * allowed.permute(0, 3, 1, 2)).sum(1)
    return -(chance + 1e-4).log().sum((1, 2)) / (own.sum() / len(own) + 1)


def log_maps(keypoints: Tensor) -> Tensor:
    return keypoints.float().contiguous().flatten(2).log_softmax(2).view(keypoints.shape)


def keypoint_loss(logits: Tensor, batch: Tensors) -> Tensor:
    """Divergence from a Gaussian at each joint, or from a flat map if it is not in the picture."""
    profiles = []
    for axis, cells in enumerate((logits.shape[3], logits.shape[2])):
        bell = bells(batch["keypoints"][..., axis], cells, JOINT_SPREAD)
        bell = bell.masked_fill(~batch["placed"][..., None], 1)
        profiles.append(bell / bell.sum(2, keepdim=True))
    across, down = profiles
    expected = ((log_maps(logits) * across[:, :, None]).sum(3) * down).sum(2)
    entropy = sum(torch.special.entr(profile).sum(2) for profile in profiles)
    weight = batch["keypoint_weight"] * constant(KEYPOINT_WEIGHTS, logits.device)
    return (weight * (-expected - entropy)).mean()


def soft_iou(found: Tensor, truth: Tensor) -> Tensor:
    shared = (found * truth).sum((1, 2))
    return (shared + 1) / ((found + truth).sum((1, 2)) - shared + 1)


def person_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    mask, clothing, limbs, garments = batch["labels"].unbind(3)
    mask_trust, clothing_trust, limb_trust, garment_trust, _ = batch["trust"].T
    own, known, truth = mask == THIS_PERSON, mask != IGNORE, batch["figure"] / 255
    found = outputs["figure"].float().sigmoid() * known
    achieved = soft_iou((found > 0.5).float(), truth).logit(0.005)
    misjudged = F.smooth_l1_loss(outputs["quality"].float(), achieved, reduction="none", beta=0.5)

    # A pixel of the coarse maps lies between four of the labels' own.
    def coarse(values: Tensor) -> Tensor:
        return F.avg_pool2d(values.float()[:, None], 2)[:, 0]

    hidden = mask == Pasted.OVER_PERSON
    in_front = hidden | (mask == Pasted.IN_FRONT)
    # Nobody says whether a real neighbour is in front, or what they hide.
    neighbour = mask == OTHER_PERSON
    occluder = binary(outputs["occluder"], coarse(in_front + 0.5 * neighbour))
    whole = binary(outputs["whole"], coarse(own | hidden)) * coarse(known & ~neighbour)
    bag = (garments == Garment.BAG) & (own | ~known)
    # Where no garments are labelled, all that is sure is that no bag of theirs is far away.
    beyond_box = (
        F.interpolate(F.max_pool2d(batch["guide"][:, :1], 9, 1, 4), own.shape[1:])[:, 0] == 0
    )
    bag_weight = torch.maximum(garment_trust[:, None, None], 0.2 * beyond_box)

    log_garments = outputs["garments"].float().log_softmax(1)
    log_clothing = outputs["clothing"].float().log_softmax(1)
    log_limbs = resized(outputs["limbs"], own.shape[1:]).float().log_softmax(1)
    loosely = loose_garment_loss(log_garments, clothing, own) * (1 - garment_trust) * clothing_trust
    visibility = binary(outputs["visibility"], batch["visibility"]) * batch["visibility_weight"]
    losses = {
        "figure": (binary(outputs["figure"], truth) * known).mean((1, 2)) * mask_trust,
        "overlap": (1 - soft_iou(found, truth)) * mask_trust * batch["person"],
        "occluder": occluder.mean((1, 2)) * mask_trust,
        "whole": whole.mean((1, 2)) * mask_trust * (0.2 + hidden.flatten(1).any(1)),
        "bag": binary(outputs["bag"], bag) * bag_weight * (1 + bag),
        "clothing": class_loss(log_clothing, "clothing", clothing, own) * clothing_trust,
        "limbs": class_loss(log_limbs, "limbs", limbs, own) * limb_trust,
        "garments": class_loss(log_garments, "garments", garments, own | bag) * garment_trust
        + 0.3 * loosely,
        "keypoints": keypoint_loss(outputs["keypoints"], batch),
        "visibility": visibility,
        "in_picture": binary(outputs["in_picture"], batch["placed"]) * batch["in_picture_weight"],
        "viewpoint": -(outputs["viewpoint"].float().log_softmax(1) * batch["viewpoint"]).sum(1),
        "turn": -(outputs["turn"].float().log_softmax(1) * batch["turn"]).sum(1) * batch["person"],
        "person": binary(outputs["person"], batch["person"]),
        "quality": misjudged * (mask_trust == 1) * batch["person"],
    }
    return {name: loss.mean() for name, loss in losses.items()}


def taught_person_losses(outputs: Tensors, teacher: Tensors, batch: Tensors) -> Tensors:
    """The distance from a teacher's answers, which count most where people gave no label."""
    mask, clothing, limbs, garments, keypoints = 1 - 0.6 * (batch["trust"].T == 1)
    need = {"figure": mask, "clothing": clothing, "limbs": limbs, "keypoints": keypoints}
    need |= {"garments": garments, "bag": garments, "visibility": keypoints}
    need["quality"] = 0  # each network judges its own mask
    losses = {}
    for name, answer in teacher.items():
        answer, own = answer.float(), outputs[name].float()
        if name == "keypoints":
            loss = (-log_maps(answer).exp() * log_maps(own)).sum((2, 3))
            loss = loss * teacher["in_picture"].sigmoid()
        elif name in CLASS_WEIGHTS:
            inside = resized(teacher["figure"], answer.shape[2:]).float().sigmoid()
            loss = (
                -(answer.softmax(1) * own.log_softmax(1)).sum(1) * inside / (inside.mean() + 0.01)
            )
        elif name in ("viewpoint", "turn"):
            loss = -(answer.softmax(1) * own.log_softmax(1)).sum(1)
        else:
            loss = binary(own, answer.sigmoid())
        losses[name] = (loss.reshape(len(loss), -1).mean(1) * need.get(name, 0.5)).mean()
    return losses


def resized(maps: Tensor, shape: tuple[int, ...]) -> Tensor:
    """(n, h, w) or (n, channels, h, w) maps at another resolution."""
    if maps.ndim == 3:
        return resized(maps[:, None], shape)[:, 0]
    return F.interpolate(maps, tuple(shape), mode="bilinear")


def finder_losses(outputs: Tensors, batch: Tensors) -> Tensors:
    """Each cell near a centre learns that box, and a score that says how good its guess is."""
    closeness, weight = batch["closeness"], batch["cell_weight"]
    iou, generalised = overlaps(outputs["reach"], batch["reach"])
    quality = closeness.sqrt() * (0.3 + 0.7 * iou.detach())
    miss = (quality - outputs["centre"].sigmoid()) ** 2 * binary(outputs["centre"], quality)
    people = (closeness * weight).sum().clamp(min=len(weight))
    return {
        "centre": 2 * (miss * torch.where(weight > 0, weight, 0.2) * batch["known"]).sum() / people,
        "box": ((1 - generalised) * closeness * weight).sum() / people,
        "anyone": (binary(outputs["anyone"], batch["anyone"]) * batch["anyone_known"]).mean(),
    }


def taught_finder_losses(outputs: Tensors, teacher: Tensors, batch: Tensors) -> Tensors:
    """The distance from a teacher's answers, which count most where people gave no label."""
    quality = teacher["centre"].sigmoid()
    miss = (quality - outputs["centre"].sigmoid()) ** 2 * binary(outputs["centre"], quality)
    fits, sure = overlaps(outputs["reach"], teacher["reach"])[1], quality**2 * ~batch["known"]
    anyone = binary(outputs["anyone"], teacher["anyone"].sigmoid())
    return {
        "centre": 0.3 * (miss * (1 - 0.7 * batch["known"])).sum() / quality.square().sum().clamp(1),
        "box": 0.2 * ((1 - fits) * sure).sum() / sure.sum().clamp(1),
        "anyone": (anyone * (1 - 0.7 * batch["anyone_known"])).mean(),
    }


def overlaps(found: Tensor, true: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU and the generalised IoU of boxes, given as distances from one point."""

    def area(reach: Tensor) -> Tensor:
        return (reach[:, 0] + reach[:, 2]) * (reach[:, 1] + reach[:, 3])

    shared = area(torch.minimum(found, true))
    union = area(found) + area(true) - shared
    return shared / union, shared / union + union / area(torch.maximum(found, true)) - 1
