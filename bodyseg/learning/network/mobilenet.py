"""MobileNetV3-large in plain torch, with ImageNet weights (Howard et al., ICCV 2019)."""

from torch import Tensor, nn

from bodyseg.learning.network.pretrained import MOBILENET, pretrained_weights

# One row a block: kernel, stride, expanded channels, output channels, squeezed channels.
STAGES = (
    ((3, 2, 64, 24, 0), (3, 1, 72, 24, 0)),
    ((5, 2, 72, 40, 24), (5, 1, 120, 40, 32), (5, 1, 120, 40, 32)),
    ((3, 2, 240, 80, 0), (3, 1, 200, 80, 0), (3, 1, 184, 80, 0), (3, 1, 184, 80, 0)),
    ((3, 1, 480, 112, 120), (3, 1, 672, 112, 168)),
    ((5, 2, 672, 160, 168), (5, 1, 960, 160, 240), (5, 1, 960, 160, 240)),
)
RELU_STAGES = 2


class Conv(nn.Module):
    """Convolution and batch normalisation. Kernels wider than 1 are depthwise unless `dense`."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, dense: bool = False
    ) -> None:
        super().__init__()
        groups = 1 if dense or kernel == 1 else inputs
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, 1, groups, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.conv(x))


class SqueezeExcite(nn.Module):
    def __init__(self, channels: int, squeezed: int) -> None:
        super().__init__()
        self.conv_reduce = nn.Conv2d(channels, squeezed, 1)
        self.conv_expand = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.conv_expand(self.conv_reduce(nn.functional.adaptive_avg_pool2d(x, 1)).relu_())
        return x * nn.functional.hardsigmoid(gate)


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, row: tuple[int, ...], activation: nn.Module) -> None:
        super().__init__()
        kernel, stride, expanded, outputs, squeezed = row
        self.expand = Conv(inputs, expanded)
        self.depthwise = Conv(expanded, expanded, kernel, stride)
        self.se = SqueezeExcite(expanded, squeezed) if squeezed else nn.Identity()
        self.project = Conv(expanded, outputs)
        self.activation = activation
        self.residual = stride == 1 and inputs == outputs

    def forward(self, x: Tensor) -> Tensor:
        y = self.activation(self.depthwise(self.activation(self.expand(x))))
        y = self.project(self.se(y))
        return x + y if self.residual else y


class MobileNet(nn.Module):
    """`stem` gives stride 2, and the five `stages` strides 4, 8, 16, 16 and 32."""

    def __init__(self, stages: int = len(STAGES)) -> None:
        super().__init__()
        self.first = Conv(3, 16, 3, 2, dense=True)
        self.depthwise = Conv(16, 16, 3)
        self.project = Conv(16, 16)
        self.stages = nn.ModuleList()
        channels = 16
        for number, rows in enumerate(STAGES[:stages]):
            stage = nn.Sequential()
            for row in rows:
                activation = nn.ReLU(inplace=True) if number < RELU_STAGES else nn.Hardswish()
                stage.append(InvertedResidual(channels, row, activation))
                channels = row[3]
            self.stages.append(stage)

    def stem(self, picture: Tensor) -> Tensor:
        x = nn.functional.hardswish(self.first(picture))
        return x + self.project(self.depthwise(x).relu_())

    def load_pretrained(self) -> None:
        weights = pretrained_weights(MOBILENET)

        def load(module: nn.Module, prefix: str) -> None:
            module.load_state_dict({key: weights[f"{prefix}.{key}"] for key in module.state_dict()})

        layers = [
            (self.first, "conv_stem", "bn1"),
            (self.depthwise, "blocks.0.0.conv_dw", "blocks.0.0.bn1"),
            (self.project, "blocks.0.0.conv_pw", "blocks.0.0.bn2"),
        ]
        for name, block in self.stages.named_modules():
            if isinstance(block, InvertedResidual):
                stage, number = name.split(".")
                prefix = f"blocks.{int(stage) + 1}.{number}"
                load(block.se, f"{prefix}.se")
                layers += [
                    (block.expand, f"{prefix}.conv_pw", f"{prefix}.bn1"),
                    (block.depthwise, f"{prefix}.conv_dw", f"{prefix}.bn2"),
                    (block.project, f"{prefix}.conv_pwl", f"{prefix}.bn3"),
                ]
        for layer, conv, norm in layers:
            load(layer.conv, conv)
            load(layer.norm, norm)
