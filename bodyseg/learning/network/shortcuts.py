"""Savings that make DINOv2 about a third quicker to train on a CPU."""

import contextlib
import functools
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from bodyseg.learning.network.dino import Block
from bodyseg.learning.network.export import quantise

# Most tokens show plain background and have little gradient. Keeping this share of them adds about
# a tenth to the gradient's variance.
KEPT_TOKENS = 0.4


@contextlib.contextmanager
def shortcuts(*networks: nn.Module | None) -> Iterator[None]:
    """Meanwhile, frozen blocks run in 8 bits, and the others' gradients are sampled."""
    modules = [module for network in networks if network for module in network.modules()]
    blocks = [each for each in modules if isinstance(each, Block) and each.gain1.is_cpu]
    with contextlib.ExitStack() as undoing, ThreadPoolExecutor(torch.get_num_threads()) as threads:
        torch.set_flush_denormal(True)  # a CPU is many times slower on numbers that are nearly 0
        undoing.callback(torch.set_flush_denormal, False)
        for block in blocks:
            if not block.gain1.requires_grad:
                undoing.enter_context(patch.object(block, "forward", Quantised(block, threads)))
            for layer in (block.qkv, block.project, block.fc1, block.fc2):
                undoing.enter_context(patch.object(layer, "linear", SampledLinear.apply))
        yield


class Quantised:
    """A frozen block in 8-bit integers, as it will be shipped."""

    def __init__(self, block: Block, threads: Executor) -> None:
        self._threads = threads
        tokens = torch.zeros(1, 2, len(block.gain1))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            path = Path(folder, "block.onnx")
            free = {"tokens": {1: "count"}}
            torch.onnx.export(
                block,
                (tokens,),
                path,
                input_names=["tokens"],
                dynamic_axes=free,
                opset_version=17,
                dynamo=False,
            )
            quantise(path, "")
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def __call__(self, tokens: Tensor) -> Tensor:
        # One picture at a time, since each has its own range of integers.
        inputs = ({"tokens": one} for one in tokens.float().numpy()[:, None])
        outputs = self._threads.map(functools.partial(self._session.run, None), inputs)
        return torch.from_numpy(np.concatenate([each[0] for each in outputs]))


class SampledLinear(torch.autograd.Function):
    """A linear layer whose gradient is an unbiased estimate, from the tokens that matter most."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(x, weight)
        return nn.functional.linear(x, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        x, weight = context.saved_tensors
        gradient = gradients[0].flatten(0, -2)
        chances = gradient.norm(dim=1)
        for _ in range(4):
            chances = (chances * (KEPT_TOKENS / (chances.mean() + 1e-30))).clamp(max=1)
        kept = (torch.rand_like(chances) < chances).nonzero()[:, 0]
        sample = gradient.index_select(0, kept).div_(chances[kept, None])
        before = x.new_zeros(len(gradient), x.shape[-1]).index_copy_(0, kept, sample @ weight)
        inputs = x.flatten(0, -2).index_select(0, kept)
        return before.view(x.shape), (inputs.T @ sample).T, sample.sum(0)
