"""Writing trained networks as ONNX files."""

import copy
import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.core.storage import atomic_write
from bodyseg.detectors.network.canvas import CELL
from bodyseg.detectors.network.inference import FORMAT_VERSION

LOWEST_LOG = -30.0


class Published(nn.Module):
    """A network with the last steps that would be slower in numpy."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).cpu()

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        outputs = self.model(*inputs)
        if "centre" in outputs:
            centre = outputs["centre"]
            peaks = centre.sigmoid() * (centre == F.max_pool2d(centre, 3, 1, 1))
            return {"peaks": peaks[:, 0], "reach": outputs["reach"]}
        joints = outputs["keypoints"]
        logs = {"keypoints": joints.flatten(2).log_softmax(2).reshape_as(joints)}
        for name in ("clothing", "limbs", "viewpoint"):
            # Spelt out, since onnxruntime's own is slow on any axis but the last.
            lowered = outputs[name] - outputs[name].amax(1, keepdim=True)
            logs[name] = lowered - lowered.exp().sum(1, keepdim=True).log()
        return outputs | {name: value.clamp(min=LOWEST_LOG) for name, value in logs.items()}


def export(model: nn.Module, path: Path) -> None:
    """Write network.onnx or finder.onnx, for pictures whose sides are multiples of 32."""
    inputs = {"picture": torch.zeros(1, 64, 96, 3, dtype=torch.uint8)}
    free_axes = {"picture": {1: "height", 2: "width"}}
    if path.stem == "network":
        inputs["guide"] = torch.zeros(1, 3, 64 // CELL, 96 // CELL)
        free_axes["guide"] = {2: "rows", 3: "columns"}
    published, stream = Published(model).eval().requires_grad_(False), io.BytesIO()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            published,
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(published(*inputs.values())),
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load_from_string(stream.getvalue())
    halve_weights(graph.graph)
    onnx.helper.set_model_props(graph, {"format": path.stem, "version": str(FORMAT_VERSION)})
    with atomic_write(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())


def halve_weights(graph: onnx.GraphProto) -> None:
    """Store large weights as float16. onnxruntime widens them again as it loads the file."""
    for weight in graph.initializer:
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype == np.float32 and values.size > 4096:
            weight.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)
