"""A simulated user, who clicks on a network's mistakes and puts its worst joints right."""

import torch
from torch import Tensor
from torch.nn import functional as F

from bodyseg.datasets import IGNORE, THIS_PERSON
from bodyseg.detectors.network.canvas import FIRST_JOINT, FIRST_PIXEL
from bodyseg.hints import ANY_CLOTHING
from bodyseg.learning.network.examples import CLOTHING, MASK
from bodyseg.learning.network.losses import constant
from bodyseg.learning.network.models import bells
from bodyseg.model.labels import MIRRORED_KEYPOINT, Keypoint

Tensors = dict[str, Tensor]

CLICKS, JOINTS = 3, 2  # at most, in one round
CLICK_REACH = 6.0  # pixels of the label maps that one click is taken to have dealt with
# A hint on one of the first joints may exchange the sides of the second, with this chance.
EXCHANGES = (
    (("KNEE", "ANKLE"), ("KNEE", "ANKLE"), 0.25),
    (("ELBOW", "WRIST"), ("ELBOW", "WRIST"), 0.12),
    (("SHOULDER", "HIP"), ("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE"), 0.15),
)
JOINT_TARGETS = (
    "placed",
    "keypoint_weight",
    "visibility",
    "visibility_weight",
    "in_picture_weight",
)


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


def exchange_sides(points: Tensor, batch: Tensors) -> tuple[Tensor, Tensors]:
    """Exchange left and right in some hints and their labels alike, so that hints decide the side.

    A network seldom mistakes the sides of the people it is trained on, and would not learn this.
    """

    def among(names: tuple[str, ...]) -> Tensor:
        return constant(tuple(joint.name.endswith(names) for joint in Keypoint), points.device)

    joints = (points[..., 2].long() - FIRST_JOINT).clamp(min=0)  # the nose stands for no joint
    exchanged = [
        (among(hinted)[joints].amax(1, True) * torch.rand_like(points[:, :1, 0]) > 1 - chance)
        * among(moved)
        for hinted, moved, chance in EXCHANGES
    ]
    mirrored = constant(tuple(MIRRORED_KEYPOINT.tolist()), points.device).long()
    order = torch.where(torch.stack(exchanged).any(0), mirrored, mirrored[mirrored])
    targets = {name: batch[name].gather(1, order) for name in JOINT_TARGETS}
    targets["keypoints"] = batch["keypoints"].gather(1, order[..., None].expand(-1, -1, 2))
    return points + F.pad((order.gather(1, joints) - joints)[..., None], (2, 0)), batch | targets


def draw(weights: Tensor, count: int) -> Tensor:
    """Indices from each row by weight. Unlike `multinomial`, it takes rows that are all zero."""
    return (weights / (torch.empty_like(weights).exponential_() + 1e-9)).topk(count, 1).indices
