"""Which file holds each network, and opening it."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bodyseg.core.storage import PathLike, cache_by_file, model_file
from bodyseg.core.threads import cores
from bodyseg.errors import BodysegError

if TYPE_CHECKING:
    import onnxruntime

FORMAT_VERSION = 2
FILES = {
    kind: {"large": f"{kind}.onnx", "small": f"{kind}-small.onnx"} for kind in ("network", "finder")
}
MOST_THREADS = 4  # more would only wait for one another on pictures this small


def network_file(kind: str, size: str, priors: PathLike | None = None) -> Path:
    """A user's folder with only network.onnx, or only finder.onnx, has it serve both sizes."""
    for name in (FILES[kind][size], FILES[kind]["large"]) if priors is not None else ():
        if (path := Path(priors or "", name)).exists():
            return path
    return model_file(FILES[kind][size])


class Session:
    """An opened network. `size` is "large" or "small"."""

    def __init__(self, session: "onnxruntime.InferenceSession") -> None:
        self._session = session
        self._inputs = [each.name for each in session.get_inputs()]
        self._outputs = [each.name for each in session.get_outputs()]
        self.size = session.get_modelmeta().custom_metadata_map.get("size", "small")

    def run(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs by name. A network of format 1 takes fewer inputs, and gives fewer."""
        values = self._session.run(None, {name: inputs[name][None] for name in self._inputs})
        return {name: value[0] for name, value in zip(self._outputs, values, strict=True)}


def open_session(path: Path, kind: str, threads: int | None) -> Session:
    """A file is read once in a process for each number of threads, unless it changes."""
    return _opener(kind, min(cores(threads), MOST_THREADS))(path)


@functools.cache
def _opener(kind: str, threads: int) -> Callable[[Path], Session]:
    return cache_by_file(functools.partial(_open, kind=kind, threads=threads))


def _open(path: Path, kind: str, threads: int) -> Session:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Between runs the cores belong to the chains.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # A thread that spins for long takes the core from another pass, or from another program.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "20")
    _share_memory()
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.enable_mem_pattern = False  # it would set memory aside for each size of picture
    options.log_severity_level = 4
    onnxruntime.disable_telemetry_events()  # on Windows, or if it was imported before bodyseg
    try:
        path.open("rb").close()
    except OSError as error:
        raise BodysegError(f"cannot read {path}: {error.strerror}") from None
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base class
        raise BodysegError(f"{path} is cut short, damaged or not a bodyseg {kind}") from error
    facts = session.get_modelmeta().custom_metadata_map
    if facts.get("format") != kind:
        raise BodysegError(f"{path} is not a bodyseg {kind}")
    if facts.get("version") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise BodysegError(
            f"{path} has {kind} format {facts.get('version')}; this bodyseg reads up to "
            f"{FORMAT_VERSION}. Upgrade bodyseg, or fit the network again"
        )
    return Session(session)


@functools.cache
def _share_memory() -> None:
    """The networks take turns, so one arena serves them all."""
    import onnxruntime as ort

    arena = ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR
    memory = ort.OrtMemoryInfo("Cpu", arena, 0, ort.OrtMemType.DEFAULT)
    # One block for all but huge pictures: a series of smaller ones would each be left half used.
    ort.create_and_register_allocator(memory, ort.OrtArenaCfg({"initial_chunk_size_bytes": 2**27}))
