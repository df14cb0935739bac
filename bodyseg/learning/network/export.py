"""Writing trained networks as ONNX files, and reading their weights back."""

import copy
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn import functional as F

from bodyseg.core.storage import atomic_write
from bodyseg.detectors.network.canvas import CELL, FACTS
from bodyseg.detectors.network.sessions import FORMAT_VERSION
from bodyseg.errors import BodysegError
from bodyseg.learning.network.models import PersonNetwork
from bodyseg.learning.network.training import LARGE_WEIGHT

LARGE_MATRIX = 60_000  # values; larger convolutions are stored in 8 bits
LOWEST_LOG = -30.0


class Published(nn.Module):
    """A network with the last steps that would be slower in numpy."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = copy.deepcopy(model).cpu()

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        outputs = self.model(*inputs)
        if "centre" in outputs:
            centre = outputs.pop("centre")[:, None]
            peaks = centre.sigmoid() * (centre == F.max_pool2d(centre, 3, 1, 1))
            return outputs | {"peaks": peaks[:, 0]}
        joints = outputs["keypoints"]
        logs = {
            "keypoints": joints.flatten(2).log_softmax(2).reshape_as(joints).clamp(min=LOWEST_LOG)
        }
        for name in ("clothing", "garments", "limbs", "viewpoint", "turn"):
            # Spelt out, since onnxruntime's own is slow on any axis but the last.
            below_best = (outputs[name] - outputs[name].amax(1, True)).clamp(min=LOWEST_LOG)
            logs[name] = below_best - below_best.exp().sum(1, True).log()
        return outputs | logs


def export(model: nn.Module, size: str, path: Path) -> None:
    """Write a person network or a finder, with DINOv2's matrices quantised to 8 bits."""
    kind = "network" if isinstance(model, PersonNetwork) else "finder"
    inputs = {"picture": torch.zeros(1, 64, 96, 3, dtype=torch.uint8)}
    free_axes = {"picture": {1: "height", 2: "width"}}
    if kind == "network":
        inputs["guide"] = torch.zeros(1, 3, 64 // CELL, 96 // CELL)
        inputs |= {"points": torch.zeros(1, 2, 3), "facts": torch.zeros(1, FACTS)}
        free_axes |= {"guide": {2: "rows", 3: "columns"}, "points": {1: "count"}}
    published = Published(model).eval().requires_grad_(False)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        draft = Path(folder, "draft.onnx")
        torch.onnx.export(
            published,
            tuple(inputs.values()),
            draft,
            input_names=list(inputs),
            output_names=list(published(*inputs.values())),
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,
            do_constant_folding=False,  # keeps each weight's name; onnxruntime folds as it loads
        )
        quantise(draft, "/blocks.")
        graph = onnx.load(draft)
    pack_weights(graph.graph)
    facts = {"format": kind, "version": str(FORMAT_VERSION), "size": size}
    onnx.helper.set_model_props(graph, facts)
    with atomic_write(path) as scratch:
        scratch.write_bytes(graph.SerializeToString())


def quantise(path: Path, within: str) -> None:
    """Run in 8 bits the matrix products that have `within` in their names."""
    names = [node.name for node in onnx.load(path).graph.node if within in node.name]
    if names:
        logging.disable(logging.WARNING)  # its advice is for models that it has not been tried on
        try:
            # Seven-bit weights cannot saturate the sums on processors without VNNI.
            quantize_dynamic(
                path, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=names
            )
        finally:
            logging.disable(logging.NOTSET)


def pack_weights(graph: onnx.GraphProto) -> None:
    """Store large weights in fewer bits. onnxruntime widens them again as it loads the file."""
    del graph.value_info[:]
    for weight in list(graph.initializer):
        values, name = onnx.numpy_helper.to_array(weight), weight.name
        if values.dtype != np.float32 or values.size <= LARGE_WEIGHT:
            continue
        packed, stored, widened = values.astype(np.float16), f"{name}.half", name
        if values.shape[2:] == (1, 1) and values.size > LARGE_MATRIX:
            scale = np.abs(values).max(axis=1, keepdims=True) / 127 + np.float32(1e-12)
            packed, stored = np.rint(values / scale).astype(np.int8), f"{name}_quantized"
            graph.initializer.append(onnx.numpy_helper.from_array(scale, f"{name}_scale"))
            widened = f"{name}.levels"
            graph.node.insert(0, onnx.helper.make_node("Mul", [widened, f"{name}_scale"], [name]))
        weight.CopyFrom(onnx.numpy_helper.from_array(packed, stored))
        widen = onnx.helper.make_node("Cast", [stored], [widened], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, widen)


def load_exported(model: nn.Module, path: Path) -> None:
    """Give `model` the weights that `export` wrote. Those that it never uses stay as they are."""
    graph = onnx.load(path)
    if {fact.key: fact.value for fact in graph.metadata_props}["version"] != str(FORMAT_VERSION):
        raise BodysegError(f"training cannot carry on from {path}, which is of an earlier design")
    stored = {
        weight.name.removeprefix("model.").removesuffix(".half"): onnx.numpy_helper.to_array(weight)
        for weight in graph.graph.initializer
    }
    for name, weight in model.state_dict().items():
        if f"{name}_quantized" in stored:
            weight.copy_(torch.tensor(stored[f"{name}_quantized"] * stored[f"{name}_scale"]))
        elif name in stored:
            weight.copy_(torch.tensor(stored[name]))
