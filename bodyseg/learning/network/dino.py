"""DINOv2 in plain torch (Oquab et al., 2023), with a token for each 16 × 16 pixels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.learning.network.pretrained import DINO, pretrained_weights

WIDTH, DEPTH, HEAD_WIDTH = 384, 12, 64
EARLY_BLOCKS = 7  # training on a CPU leaves them as they are
PATCH = 16
POSITIONS = 24  # a side of the stored grid of position codes, which is stretched to each picture
DEEPEST_DROP = 0.15  # the chance that training skips the last block's branches


class Dense(nn.Module):
    """A linear layer stored as (inputs, outputs), which the quantiser can take as it stands."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) * (3 * inputs) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.linear: Callable[..., Tensor] = F.linear

    def forward(self, x: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return x @ self.weight + self.bias
        return self.linear(x, self.weight.T, self.bias)


class Block(nn.Module):
    def __init__(self, width: int, drop: float) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.project = Dense(width, 3 * width), Dense(width, width)
        self.fc1, self.fc2 = Dense(width, 4 * width), Dense(4 * width, width)
        self.gain1, self.gain2 = (nn.Parameter(torch.full((width,), 0.1)) for _ in range(2))
        self.heads, self.drop = width // HEAD_WIDTH, drop

    def forward(self, x: Tensor) -> Tensor:
        x = self._add(x, self.project(attend(self.qkv(self.norm1(x)), self.heads)), self.gain1)
        return self._add(x, self.fc2(F.gelu(self.fc1(self.norm2(x)))), self.gain2)

    def _add(self, x: Tensor, branch: Tensor, gain: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            return x + branch * gain
        if self.training:
            gain = gain * F.dropout(x.new_ones(len(x), 1, 1), self.drop)
        return torch.addcmul(x, branch, gain)


def attend(qkv: Tensor, count: int) -> Tensor:
    heads = qkv.reshape(qkv.shape[0], -1, 3, count, HEAD_WIDTH).permute(2, 0, 3, 1, 4)
    queries, keys, values = heads.unbind()
    if qkv.is_cuda:
        mixed = F.scaled_dot_product_attention(queries, keys, values)
    else:  # on a CPU, the gradient of torch's fused form is slow
        mixed = (queries * HEAD_WIDTH**-0.5 @ keys.transpose(2, 3)).softmax(3) @ values
    return mixed.transpose(1, 2).flatten(2)


class Dino(nn.Module):
    """The first `depth` blocks."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, POSITIONS, POSITIONS))
        self.summary = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.blocks = nn.ModuleList(Block(WIDTH, DEEPEST_DROP * n / DEPTH) for n in range(depth))

    def embed(self, picture: Tensor) -> Tensor:
        """(n, width, rows, columns) tokens."""
        tokens = self.patches(picture)
        return tokens + F.interpolate(self.positions, tokens.shape[2:], mode="bilinear")

    def forward(self, tokens: Tensor, late: Tensor | None = None) -> list[Tensor]:
        """After each block, (n, 1 + rows × columns, width): the summary token and then the rest.

        `late` is added to the tokens after the early blocks.
        """
        x = tokens.flatten(2).transpose(1, 2)
        x, layers = torch.cat([self.summary.expand(x.shape[0], 1, WIDTH), x], 1), []
        for number, block in enumerate(self.blocks):
            if late is not None and number == EARLY_BLOCKS:
                x = x + F.pad(late.flatten(2).transpose(1, 2), (0, 0, 1, 0))
            layers.append(x := block(x))
        return layers

    def load_pretrained(self) -> None:
        stored = pretrained_weights(DINO)
        kernel = stored["embeddings.patch_embeddings.projection.weight"]
        # Shrinking each patch to the published size is linear, so it folds into the kernel.
        shrink = F.interpolate(torch.eye(PATCH)[None], kernel.shape[-1], mode="linear")[0]
        first, codes = stored["embeddings.position_embeddings"][0].tensor_split([1])
        side = round(len(codes) ** 0.5)
        grid = codes.T.reshape(1, -1, side, side)
        weights = {
            "patches.weight": shrink @ kernel @ shrink.T,
            "patches.bias": stored["embeddings.patch_embeddings.projection.bias"],
            "positions": F.interpolate(grid, POSITIONS, mode="bicubic"),
            "summary": stored["embeddings.cls_token"] + first,
        }
        sources = {
            "norm1": ["norm1"],
            "norm2": ["norm2"],
            "qkv": [f"attention.attention.{name}" for name in ("query", "key", "value")],
            "project": ["attention.output.dense"],
            "fc1": ["mlp.fc1"],
            "fc2": ["mlp.fc2"],
        }
        for number in range(len(self.blocks)):
            ours, theirs = f"blocks.{number}", f"encoder.layer.{number}"
            for branch in (1, 2):
                weights[f"{ours}.gain{branch}"] = stored[f"{theirs}.layer_scale{branch}.lambda1"]
            for name, layers in sources.items():
                for kind in ("weight", "bias"):
                    joined = torch.cat([stored[f"{theirs}.{layer}.{kind}"] for layer in layers])
                    weights[f"{ours}.{name}.{kind}"] = joined.t()
        self.load_state_dict(weights)
