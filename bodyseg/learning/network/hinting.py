"""A simulated user, who clicks on a network's mistakes and puts its worst joints right."""

import torch
from torch import Tensor
from torch.nn import functional as F

from bodyseg.datasets import IGNORE, THIS_PERSON
from bodyseg.detectors.network.canvas import FIRST_JOINT, FIRST_PIXEL
from bodyseg.hints import ANY_CLOTHING
from bodyseg.learning.network.examples import CLOTHING, MASK
from bodyseg.learning.network.models import bells

Tensors = dict[str, Tensor]

CLICKS, JOINTS = 3, 2  # at most, in one round
CLICK_REACH = 6.0  # pixels of the label maps that one click is taken to have dealt with


def corrections(outputs: Tensors, batch: Tensors) -> Tensor:
    """(n, points, 3) one round of hints: x and y in cells, and their kinds, with 0 for none."""
    mask, clothing = batch["labels"][..., MASK], batch["labels"][..., CLOTHING].long()
    own = mask == THIS_PERSON
    clicks = click(((outputs["figure"] > 0) != own) & (mask != IGNORE), own * ANY_CLOTHING, CLICKS)
    dressed = own & (clothing > 0) & (clothing != IGNORE)
    relabelled = click(dressed & (outputs["clothing"].argmax(1) + 1 != clothing), clothing, 1)
    groups = (
        (clicks, 0.65, 0.7),
        (relabelled, 0.2, 1),
        (place(outputs["keypoints"], batch), 0.4, 0.6),
    )
    for points, chance_of_any, chance_of_each in groups:
        kinds = points[..., 2]
        kinds *= torch.rand_like(kinds[:, :1]) < chance_of_any
        kinds *= (torch.rand_like(kinds) < chance_of_each) * batch["person"][:, None]
    return torch.cat([points for points, *_ in groups], 1)


def click(wrong: Tensor, labels: Tensor, count: int) -> Tensor:
    """Points deep inside the wrong pixels, each away from the earlier ones."""
    depth = wrong.float()[:, None]
    for _ in range(2):
        depth = F.avg_pool2d(depth, 5, 1, 2)
    appeal, points = wrong * depth[:, 0] ** 6, []
    rows, columns = wrong.shape[1:]
    for _ in range(count):
        index = draw(appeal.flatten(1), 1)
        x, y = index % columns + 0.5, index // columns + 0.5
        kind = FIRST_PIXEL + labels.flatten(1).gather(1, index)
        points.append(torch.cat([x / 2, y / 2, kind * wrong.flatten(1).gather(1, index)], 1))
        near = bells(y, rows, CLICK_REACH).transpose(1, 2) * bells(x, columns, CLICK_REACH)
        appeal = appeal * (1 - near) ** 4
    return torch.stack(points, 1)


def place(maps: Tensor, batch: Tensors) -> Tensor:
    """Joints at their true places, the more often the farther off the maps' peaks are."""
    peaks = maps.flatten(2).argmax(2)
    found = torch.stack([peaks % maps.shape[3], peaks // maps.shape[3]], 2) + 0.5
    usable = batch["placed"] & (batch["keypoint_weight"] == 1)
    chosen = draw(usable * (1 + (found - batch["keypoints"]).square().sum(2)), JOINTS)
    places = batch["keypoints"].gather(1, chosen[..., None].expand(-1, -1, 2))
    return torch.cat([places, ((FIRST_JOINT + chosen) * usable.gather(1, chosen))[..., None]], 2)


def draw(weights: Tensor, count: int) -> Tensor:
    """Indices from each row by weight. Unlike `multinomial`, it takes rows that are all zero."""
    return (weights / (torch.empty_like(weights).exponential_() + 1e-9)).topk(count, 1).indices
