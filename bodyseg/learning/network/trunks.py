"""From a picture to features at several strides, by MobileNet alone or by DINOv2."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.detectors.network.canvas import CELL, PADDING
from bodyseg.learning.network.dino import EARLY_BLOCKS, PATCH, WIDTH, Dense, Dino
from bodyseg.learning.network.mobilenet import Conv, InvertedResidual, MobileNet

IMAGENET_SPREAD = (58.4, 57.1, 57.4)
GUIDE = 24  # channels that tell a trunk who is meant, at stride 4
SUMMARY = 256


class Features(NamedTuple):
    at2: Tensor  # 16 channels of the picture's own detail
    at4: Tensor  # 24 of them
    at8: Tensor  # `Trunk.width` channels that have seen the whole picture
    summary: Tensor  # (n, SUMMARY)


def doubled(x: Tensor) -> Tensor:
    # Autocast would widen this to float32, at twice the traffic.
    with torch.autocast(x.device.type, enabled=False):
        return F.interpolate(x, scale_factor=2.0, mode="bilinear")


def separable(channels: int, kernel: int) -> nn.Module:
    return nn.Sequential(
        Conv(channels, channels, kernel), Conv(channels, channels), nn.ReLU(inplace=True)
    )


def silent(convolution: nn.Conv2d) -> nn.Conv2d:
    """A convolution that at first leaves pretrained features as they are."""
    nn.init.zeros_(convolution.weight)
    return convolution


class Trunk(nn.Module):
    """What both sizes share: MobileNet's detail, and the way from stride 16 back to 8."""

    def __init__(self, stages: int, deep: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.mobilenet = MobileNet(stages)
        self.mix16 = InvertedResidual(deep, (5, 1, 3 * deep, deep, 48), nn.ReLU(inplace=True))
        self.narrow16, self.from8 = Conv(deep, width), Conv(40, width)
        self.mix8 = nn.Sequential(Conv(width, width, 3, dense=True), nn.ReLU(inplace=True))
        self.widen8 = separable(width, 5)
        self.register_buffer("centre", torch.tensor(PADDING).float().view(3, 1, 1))
        self.register_buffer("gain", 1 / torch.tensor(IMAGENET_SPREAD).view(3, 1, 1))

    def normalised(self, picture: Tensor) -> Tensor:
        """From (n, H, W, 3) levels of 0 to 255."""
        colours = picture.float().permute(0, 3, 1, 2)
        return (colours - self.get_buffer("centre")) * self.get_buffer("gain")

    def decode(self, x8: Tensor, y16: Tensor) -> Tensor:
        y8 = self.mix8((self.from8(x8) + doubled(self.narrow16(self.mix16(y16)))).relu_())
        return y8 + self.widen8(y8)

    def load_pretrained(self) -> None:
        for backbone in self.children():
            if isinstance(backbone, MobileNet | Dino):
                backbone.load_pretrained()

    def take_backbones(self, other: "Trunk") -> None:
        """Blocks that the other lacks stay as they are. A decoder would be no help."""
        for name, backbone in other.named_children():
            if isinstance(backbone, MobileNet | Dino):
                self.get_submodule(name).load_state_dict(backbone.state_dict(), strict=False)


class SmallTrunk(Trunk):
    """For pictures whose sides are multiples of 32."""

    def __init__(self) -> None:
        super().__init__(stages=5, deep=112, width=64)
        self.guides = nn.ModuleList(
            silent(nn.Conv2d(GUIDE, n, 1, bias=False)) for n in (24, 40, 80)
        )
        self.from32, self.from16 = Conv(160, 112), Conv(112, 112)
        self.summarise = nn.Sequential(Conv(160, SUMMARY), nn.ReLU(inplace=True))

    def forward(self, picture: Tensor, guide: Tensor | None = None) -> Features:
        stages = self.mobilenet.stages
        x2 = self.mobilenet.stem(self.normalised(picture))
        encoded = [stages[0](x2)]
        for level, stage in enumerate(stages[1:]):
            if guide is not None and level < len(self.guides):
                guide = F.avg_pool2d(guide, 2) if level else guide
                encoded[-1] = encoded[-1] + self.guides[level](guide)
            encoded.append(stage(encoded[-1]))
        x4, x8, _, x16, x32 = encoded
        y8 = self.decode(x8, self.from16(x16) + doubled(self.from32(x32)))
        return Features(x2, x4, y8, F.adaptive_avg_pool2d(self.summarise(x32), 1).flatten(1))


class LargeTrunk(Trunk):
    """For pictures whose sides are multiples of 16. The decoder reads the blocks in `taps`."""

    def __init__(self, taps: tuple[int, ...]) -> None:
        super().__init__(stages=2, deep=192, width=96)
        self.dino, self.taps = Dino(max(taps)), taps
        self.early_guide, self.late_guide = (
            silent(nn.Conv2d(GUIDE, WIDTH, PATCH // CELL, PATCH // CELL, bias=False)) for _ in "ab"
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in taps)
        self.from_tokens = Dense(WIDTH * len(taps), 192)
        self.summarise = nn.Sequential(Dense(WIDTH * len(taps) + 192, SUMMARY), nn.ReLU())

    def forward(self, picture: Tensor, guide: Tensor | None = None) -> Features:
        picture = self.normalised(picture)
        x2 = self.mobilenet.stem(picture)
        x4 = self.mobilenet.stages[0](x2)
        tokens = self.dino.embed(picture)
        if guide is None:
            layers = self.dino(tokens)
        else:
            # DINOv2's tokens start small, so a guide at full strength would drown them.
            early = self.early_guide(
                guide if self.early_guide.weight.requires_grad else guide.detach()
            )
            layers = self.dino(tokens + 0.1 * early, self.late_guide(guide))
        seen = torch.cat([n(layers[t - 1]) for n, t in zip(self.norms, self.taps, strict=True)], 2)
        cells = self.from_tokens(seen[:, 1:])
        y16 = cells.reshape(-1, *tokens.shape[2:], 192).permute(0, 3, 1, 2)
        summary = self.summarise(torch.cat([seen[:, 0], cells.mean(1)], 1))
        return Features(x2, x4, self.decode(self.mobilenet.stages[1](x4), y16), summary)

    def freeze_early_layers(self) -> None:
        """They cost the most to train and have the least to learn."""
        for layer in (self.dino, self.mobilenet, self.early_guide):
            layer.requires_grad_(False).eval()
        self.dino.blocks[EARLY_BLOCKS:].requires_grad_(True)
