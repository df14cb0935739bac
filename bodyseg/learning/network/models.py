"""The two networks, in each size: one describes a person, the other proposes boxes in a photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import FACTS, POINT_CHANNELS
from bodyseg.learning.network.dino import Dense
from bodyseg.learning.network.mobilenet import Conv
from bodyseg.learning.network.trunks import (
    GUIDE,
    SUMMARY,
    LargeTrunk,
    SmallTrunk,
    doubled,
    separable,
    silent,
)
from bodyseg.model.labels import VIEWPOINTS, Clothing, Garment, Keypoint, Limb

POINT_SPREAD = 1.5  # cells
# Channels of each output: at stride 2, at stride 4, and for the whole picture.
FINE_MAPS = {"figure": 1, "bag": 1, "clothing": len(Clothing) - 1, "garments": len(Garment) - 1}
COARSE_MAPS = {"occluder": 1, "whole": 1, "limbs": len(Limb) - 1}
VERDICTS = {"viewpoint": len(VIEWPOINTS), "turn": 4, "person": 1}


class Heads(nn.ModuleDict):
    """A layer for each output. One with a single channel loses that axis."""

    def forward(self, x: Tensor) -> dict[str, Tensor]:
        outputs = {name: head(x) for name, head in self.items()}
        single = (FINE_MAPS | COARSE_MAPS | VERDICTS).items()
        return outputs | {n: outputs[n][:, 0] for n, size in single if size == 1 and n in outputs}


class Guide(nn.Module):
    """Draws the box, the hinted points and the known facts as one stack of features."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("channels", torch.tensor(POINT_CHANNELS))
        self.from_box = nn.Conv2d(3, GUIDE, 1)
        self.from_points = nn.Conv2d(POINT_CHANNELS.shape[1], GUIDE, 1, bias=False)
        self.from_facts = Dense(FACTS, GUIDE)
        nn.init.normal_(self.from_points.weight)

    def forward(self, box: Tensor, points: Tensor, facts: Tensor) -> Tensor:
        across, down = (
            bells(points[..., axis], box.shape[3 - axis], POINT_SPREAD) for axis in range(2)
        )
        kinds = F.embedding(points[..., 2].long(), self.get_buffer("channels"))
        drawn = (kinds[..., None] * down[:, :, None]).permute(0, 2, 3, 1) @ across[:, None]
        drawn = drawn.clamp(max=1).contiguous(memory_format=torch.channels_last)
        mixed = self.from_box(box) + self.from_facts(facts)[..., None, None]
        return mixed.relu() + self.from_points(drawn)


def bells(centres: Tensor, cells: int, spread: float) -> Tensor:
    """(..., cells) a Gaussian of height 1 at each centre."""
    distance = torch.arange(cells, device=centres.device).float() + 0.5 - centres[..., None]
    return (-0.5 * (distance / spread) ** 2).clamp(min=-30).exp()


class Critic(nn.Module):
    """The log-odds of the figure's IoU, from the features of the pixels that are in doubt."""

    def __init__(self, fine: int) -> None:
        super().__init__()
        self.judge = nn.Sequential(Dense(SUMMARY + fine + 2, 64), nn.ReLU(), Dense(64, 1))

    def forward(self, figure: Tensor, detail: Tensor, summary: Tensor) -> Tensor:
        chance = figure.float().sigmoid()[:, None]
        doubt = F.avg_pool2d(chance * (1 - chance), 2).flatten(2)
        all_doubt = doubt.sum(2) + 0.1
        where_doubtful = (detail.flatten(2) @ (doubt / all_doubt[..., None]).transpose(1, 2))[
            ..., 0
        ]
        area = chance.flatten(2).sum(2) / 4 + 0.1
        sureness = (area / (2 * all_doubt)).log()
        seen = torch.cat([summary, where_doubtful, sureness - 2, (area / 1000).log()], 1)
        return (sureness + self.judge(seen))[:, 0]


class Stance(nn.Module):
    """Logits of the viewpoint and the turn, from where the joints lie and how each looks.

    A backbone's summary is almost blind to left and right, and takes long to learn them.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow = Dense(width + 2, 16)
        self.mix = Dense(16 * len(Keypoint), 128)
        self.answer = Dense(128, VERDICTS["viewpoint"] + VERDICTS["turn"])
        nn.init.zeros_(self.answer.weight)

    def forward(self, attention: Tensor, features: Tensor) -> tuple[Tensor, ...]:
        """`attention` is (n, joints, cells), and `features` (n, width, rows, columns)."""
        ones = torch.ones_like(features[:, :1], dtype=torch.float32)
        grid = torch.cat([ones.cumsum(3), ones.cumsum(2)], 1)
        places = attention @ grid.flatten(2).transpose(1, 2)
        places = places - places.mean(1, keepdim=True)
        places = 3 * places / (places.abs().mean((1, 2), keepdim=True) + 0.1)
        looks = attention @ features.flatten(2).transpose(1, 2)
        seen = self.narrow(torch.cat([looks, places], 2)).flatten(1)
        answers = self.answer(self.mix(0.3 * seen).relu())
        return answers[:, : VERDICTS["viewpoint"]], answers[:, VERDICTS["viewpoint"] :]


class PersonNetwork(nn.Module):
    """Gives logits for the fields of `Evidence`, for `turn`, and for there being a `person`."""

    def __init__(self, size: str) -> None:
        super().__init__()
        self.trunk = LargeTrunk((5, 9, 12)) if size == "large" else SmallTrunk()
        width, fine = self.trunk.width, 64 if size == "large" else 48
        self.guide = Guide()
        self.narrow8, self.from4 = Conv(width, fine), Conv(24 + GUIDE, fine)
        self.mix4, self.mix_detail = separable(fine, 3), separable(fine, 3)
        self.from2 = nn.Conv2d(16, fine, 2, 2)
        self.keypoints = nn.Conv2d(fine, len(Keypoint), 1)
        self.maps = Heads(
            {name: nn.Conv2d(fine, channels, 1) for name, channels in COARSE_MAPS.items()}
            | {
                name: nn.Sequential(nn.Conv2d(fine, 4 * channels, 1), nn.PixelShuffle(2))
                for name, channels in FINE_MAPS.items()
            }
        )
        self.dropout = nn.Dropout(0.1)
        self.verdicts = Heads({name: Dense(SUMMARY, n) for name, n in VERDICTS.items()})
        # Whether each joint is visible, and whether it is in the picture.
        self.joints = Dense(SUMMARY, 2 * len(Keypoint))
        self.at_joints = silent(nn.Conv2d(width, 2 * len(Keypoint), 1, bias=False))
        self.critic = Critic(fine)
        nn.init.normal_(self.from2.weight, std=0.01)
        self.stance = Stance(width)

    def forward(
        self, picture: Tensor, guide: Tensor, points: Tensor, facts: Tensor
    ) -> dict[str, Tensor]:
        guide = self.guide(guide, points, facts)
        features = self.trunk(picture, guide)
        coarse = self.from4(torch.cat([features.at4, guide], 1))
        coarse = coarse + doubled(self.narrow8(features.at8))
        mixed = coarse + self.mix4(coarse.relu())
        detail = mixed + self.mix_detail((mixed + self.from2(features.at2)).relu_())
        keypoints = self.keypoints(mixed)
        summary = self.dropout(features.summary)
        attention = F.avg_pool2d(keypoints.detach(), 2).flatten(2).softmax(2)
        found = self.at_joints(features.at8).reshape(attention.shape[0], 2, len(Keypoint), 1, -1)
        found = (found @ attention[:, None, ..., None])[..., 0, 0]
        joints = self.joints(summary).reshape(-1, 2, len(Keypoint)) + found
        about_joints = {"keypoints": keypoints, "visibility": joints[:, 0]}
        about_joints["in_picture"] = joints[:, 1]
        maps = self.maps(detail)
        # Detached, or the network could earn a right verdict with a worse mask.
        quality = self.critic(maps["figure"].detach(), detail.detach(), summary.detach())
        verdicts = self.verdicts(summary)
        for name, more in zip(
            ("viewpoint", "turn"), self.stance(attention, features.at8), strict=True
        ):
            verdicts[name] = verdicts[name] + more
        return about_joints | maps | verdicts | {"quality": quality}


class FinderNetwork(nn.Module):
    """For each cell: the logit of a good box being centred there, the pixels to that box's four
    sides, and the logit of the cell's showing anyone."""

    def __init__(self, size: str) -> None:
        super().__init__()
        self.trunk = LargeTrunk((6, 10)) if size == "large" else SmallTrunk()
        width = self.trunk.width
        self.scores = nn.Sequential(separable(width, 5), nn.Conv2d(width, 2, 1))
        self.reach = nn.Sequential(separable(width, 5), nn.Conv2d(width, 4, 1))
        nn.init.constant_(self.scores.get_parameter("1.bias"), -3)
        nn.init.normal_(self.reach.get_parameter("1.weight"), std=0.01)

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        features = self.trunk(picture).at8
        scores = self.scores(features).float()
        return {
            "centre": scores[:, 0],
            "anyone": scores[:, 1],
            "reach": 48 * self.reach(features).float().clamp(-5, 4).exp(),
        }
