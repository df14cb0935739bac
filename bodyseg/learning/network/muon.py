"""Muon (Jordan et al., 2024): momentum whose singular values are all brought near 1.

torch's own takes no convolutions, and always works in bfloat16, which most CPUs only emulate.
"""

from typing import Any

import torch
from torch import Tensor

from bodyseg.learning.network.lessons import mixed_precision

MOMENTUM = 0.9
QUINTIC = (3.4445, -4.775, 2.0315)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Roughly U Vᵀ, where the matrix is U S Vᵀ, by four Newton–Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T.contiguous()).T
    x = matrix / (matrix.norm() + 1e-12)
    linear, cubic, quintic = QUINTIC
    with mixed_precision(x.device):
        for _ in range(4):
            gram = x @ x.T
            gain = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            x = torch.addmm(x, gain, x, beta=linear)
    return x


class Muon(torch.optim.Optimizer):
    """Scaled to move a weight about as far as Adam would at the same rate."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            kept = 1 - group["lr"] * group["weight_decay"]
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if not self.state[weight]:
                    self.state[weight]["exp_avg"] = torch.zeros_like(weight)
                momentum = self.state[weight]["exp_avg"].lerp_(weight.grad, 1 - MOMENTUM)
                matrix = weight.grad.lerp(momentum, MOMENTUM).flatten(1)
                direction = orthogonalised(matrix).reshape(weight.shape)
                stride = 0.22 * group["lr"] * max(matrix.shape) ** 0.5
                weight.mul_(kept).sub_(direction, alpha=stride)
