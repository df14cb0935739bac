"""A training step as a CUDA graph, since launching its kernels takes longer than running them."""

from collections.abc import Callable

import torch
from torch import Tensor

Tensors = dict[str, Tensor]


class Replayed:
    """Runs `step` on the GPU: plainly for the first batch of each shape, and then as a replay.

    `step` must never wait for the GPU, and its outputs hold only until the next call.
    """

    def __init__(self, step: Callable[[Tensors], Tensors]) -> None:
        self._step, self._stream = step, torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[torch.Size, tuple[torch.cuda.CUDAGraph, Tensors, Tensors]] = {}

    def __call__(self, batch: Tensors) -> Tensors:
        shape = batch["picture"].shape
        if shape not in self._graphs:
            return self._record(shape, {name: value.cuda() for name, value in batch.items()})
        graph, inputs, outputs = self._graphs[shape]
        for name, value in batch.items():
            inputs[name].copy_(value, non_blocking=True)
        graph.replay()
        return outputs

    def _record(self, shape: torch.Size, inputs: Tensors) -> Tensors:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            first = self._step(inputs)
        graph = torch.cuda.CUDAGraph()
        # The loader's thread goes on pinning memory meanwhile.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            self._graphs[shape] = graph, inputs, self._step(inputs)
        return first
