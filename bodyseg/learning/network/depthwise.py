"""A depthwise convolution that trains quickly on a CPU.

For 5 × 5 and strided kernels, torch's own gradients take three times as long as the whole
rest of a training step.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bodyseg.core.jit import lean_kernel


@lean_kernel
def correlate(x: np.ndarray, slope: np.ndarray, stride: int, out: np.ndarray) -> None:
    """Add to `out` (k, k, c) the products of `x` (H, W, c) and `slope` (h, w, c)."""
    reach = len(out) // 2
    for row in range(slope.shape[0]):
        for column in range(slope.shape[1]):
            top, left = row * stride - reach, column * stride - reach
            for i in range(max(0, -top), min(len(out), x.shape[0] - top)):
                for j in range(max(0, -left), min(len(out), x.shape[1] - left)):
                    a, b, total = x[top + i, left + j], slope[row, column], out[i, j]
                    for c in range(len(total)):
                        total[c] += a[c] * b[c]


def weight_gradient(x: Tensor, slope: Tensor, kernel: int, stride: int) -> Tensor:
    out = np.zeros((kernel, kernel, x.shape[1]), np.float32)
    for pair in zip(x.detach().permute(0, 2, 3, 1), slope.permute(0, 2, 3, 1), strict=True):
        one_x, one_slope = (tensor.float().contiguous().numpy() for tensor in pair)
        correlate(one_x, one_slope, stride, out)
    return torch.from_numpy(out).permute(2, 0, 1)[:, None]


def convolve(x: Tensor, weight: Tensor, stride: int) -> Tensor:
    return torch.conv2d(x, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))


class DepthwiseConvolution(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        weight = weight.to(x.dtype)
        ctx.save_for_backward(x, weight)
        ctx.stride = stride
        return convolve(x, weight, stride)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None]:
        (x, weight), stride = ctx.saved_tensors, ctx.stride
        slope = spread = slope.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(x)
            spread[:, :, ::stride, ::stride] = slope
        x_slope = convolve(spread, weight.flip(2, 3), 1)
        return x_slope, weight_gradient(x, slope, weight.shape[-1], stride), None
