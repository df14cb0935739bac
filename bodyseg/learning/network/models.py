"""The two networks: one describes a boxed person, the other proposes boxes in a photo."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import PADDING
from bodyseg.detectors.network.inference import FINDER_STRIDE
from bodyseg.learning.network.backbone import Backbone, Conv, InvertedResidual, average
from bodyseg.model.labels import VIEWPOINTS, Clothing, Keypoint, Limb

IMAGENET_SPREAD = (58.4, 57.1, 57.4)
FINE = 48  # channels at stride 4


def doubled(x: Tensor) -> Tensor:
    return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def separable(channels: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        Conv(channels, channels, kernel), Conv(channels, channels), nn.ReLU(inplace=True)
    )


class Trunk(nn.Module):
    """The backbone, and a decoder that brings its features back to stride 8."""

    centre: Tensor
    gain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.backbone = Backbone()
        self.register_buffer("centre", torch.tensor(PADDING).float().view(3, 1, 1))
        self.register_buffer("gain", 1 / torch.tensor(IMAGENET_SPREAD).view(3, 1, 1))
        # The box enters after the frozen layers, and at first changes nothing.
        self.guides = nn.ModuleList(nn.Conv2d(3, width, 1, bias=False) for width in (24, 40, 80))
        for weight in self.guides.parameters():
            nn.init.zeros_(weight)
        self.from32, self.from16, self.from8 = Conv(160, 112), Conv(112, 112), Conv(40, 64)
        self.mix16 = InvertedResidual(112, (5, 1, 336, 112, 48), nn.ReLU(inplace=True))
        self.narrow16 = Conv(112, 64)
        self.mix8 = nn.Sequential(Conv(64, 64, 3, dense=True), nn.ReLU(inplace=True))
        self.widen8 = separable(64, 5)
        for layer in self.frozen_layers():
            layer.requires_grad_(False)

    def frozen_layers(self) -> list[nn.Module]:
        """Strides 2 and 4 cost the most to train and have the least to learn."""
        backbone = self.backbone
        return [backbone.first, backbone.depthwise, backbone.project, backbone.stages[0]]

    def train(self, mode: bool = True) -> "Trunk":
        super().train(mode)
        for layer in self.frozen_layers():
            layer.eval()
        return self

    def forward(self, picture: Tensor, guide: Tensor | None = None) -> dict[int, Tensor]:
        """Features by stride, from (n, H, W, 3) uint8 pictures."""
        stages = self.backbone.stages
        x2 = self.backbone.stem((picture.float().permute(0, 3, 1, 2) - self.centre) * self.gain)
        encoded = [stages[0](x2)]
        for level, stage in enumerate(stages[1:]):
            if guide is not None and level < len(self.guides):
                encoded[-1] = encoded[-1] + self.guides[level](F.avg_pool2d(guide, 2**level))
            encoded.append(stage(encoded[-1]))
        x4, x8, _, x16, x32 = encoded
        y16 = self.mix16(self.from16(x16) + doubled(self.from32(x32)))
        y8 = self.mix8((self.from8(x8) + doubled(self.narrow16(y16))).relu_())
        return {2: x2, 4: x4, 8: y8 + self.widen8(y8), 16: y16, 32: x32}


class PersonNetwork(nn.Module):
    """Gives logits: figure and clothing at stride 2, the other maps at stride 4."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.narrow8, self.from4 = Conv(64, FINE), Conv(24, FINE)
        self.mix4 = separable(FINE, 3)
        self.from2 = nn.Conv2d(16, FINE, 2, 2)
        self.mix_detail = separable(FINE, 3)
        self.keypoints = nn.Conv2d(FINE, len(Keypoint), 1)
        self.limbs = nn.Conv2d(FINE, len(Limb) - 1, 1)
        self.occluder = nn.Conv2d(FINE, 1, 1)
        self.figure = nn.Conv2d(FINE, 4, 1)
        self.clothing = nn.Conv2d(FINE, 4 * (len(Clothing) - 1), 1)
        self.summary = nn.Sequential(Conv(160, 256), nn.ReLU(inplace=True))
        self.dropout = nn.Dropout(0.15)
        self.viewpoint = nn.Linear(256, len(VIEWPOINTS))
        self.person = nn.Linear(256, 1)
        self.visibility = nn.Linear(256, len(Keypoint))
        self.visibility_at_joint = nn.Parameter(torch.zeros(len(Keypoint), 64))
        nn.init.normal_(self.from2.weight, std=0.01)

    def forward(self, picture: Tensor, guide: Tensor) -> dict[str, Tensor]:
        features = self.trunk(picture, guide)
        coarse = self.from4(features[4]) + doubled(self.narrow8(features[8]))
        mixed = coarse + self.mix4(coarse.relu())
        detail = mixed + self.mix_detail((mixed + self.from2(features[2])).relu_())
        keypoints = self.keypoints(mixed).float()
        summary = self.dropout(average(self.summary(features[32])).flatten(1))
        attention = F.avg_pool2d(keypoints.detach(), 2).flatten(2).softmax(2)
        at_joints = attention @ features[8].flatten(2).transpose(1, 2)
        return {
            "keypoints": keypoints,
            "figure": F.pixel_shuffle(self.figure(detail), 2)[:, 0],
            "occluder": self.occluder(detail)[:, 0],
            "clothing": F.pixel_shuffle(self.clothing(detail), 2),
            "limbs": self.limbs(detail),
            "visibility": self.visibility(summary) + (at_joints * self.visibility_at_joint).sum(2),
            "viewpoint": self.viewpoint(summary),
            "person": self.person(summary)[:, 0],
        }


class FinderNetwork(nn.Module):
    """For each cell: the logit of a box's centre being there, and the pixels to its four sides."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = Trunk()
        self.trunk.guides.requires_grad_(False)
        self.centre = nn.Sequential(separable(64, 5), nn.Conv2d(64, 1, 1))
        self.reach = nn.Sequential(separable(64, 5), nn.Conv2d(64, 4, 1))
        nn.init.constant_(self.centre.get_parameter("1.bias"), -4)
        nn.init.normal_(self.reach.get_parameter("1.weight"), std=0.01)

    def forward(self, picture: Tensor) -> dict[str, Tensor]:
        features = self.trunk(picture)[FINDER_STRIDE]
        return {
            "centre": self.centre(features).float(),
            "reach": 32 * self.reach(features).float().clamp(max=4).exp(),
        }
