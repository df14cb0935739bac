"""Compiling numba kernels, and caching them where that is safe."""

import atexit
import functools
import hashlib
import logging
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from bodyseg\.([\w.]+) import", re.MULTILINE)
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    # Every liberty but those that would drop checks for NaN and infinity.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    # A callee that stays a call may bind to differently rounded code once it is cached.
    "forceinline": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function)


def lean_kernel(function: Function) -> Function:
    """Compile a function that neither allocates nor returns arrays.

    It needs no reference counts, which would otherwise cost more than a short kernel's work.
    """
    return _compile(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A `lean_kernel` that only other kernels may call, and so compiles sooner."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def _compile(function: Function, **options: Any) -> Function:
    compile_it = numba.njit(**_OPTIONS, **options)
    config: Any = numba.config
    others_folder = config.CACHE_DIR
    config.CACHE_DIR = str(_cache_root() / _fingerprint(Path(function.__code__.co_filename)))
    try:
        return cast(Function, compile_it(function))
    finally:
        config.CACHE_DIR = others_folder


@functools.cache
def _fingerprint(source: Path) -> str:
    """Hash a file with all that it imports: numba's own check misses edits to a callee."""
    text = source.read_bytes()
    digest = hashlib.sha256(text)
    for module in _IMPORT.findall(text):
        path = _PACKAGE.joinpath(*module.decode().split("."))
        imported = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        digest.update(_fingerprint(imported).encode())
    return digest.hexdigest()[:16]


@functools.cache
def _cache_root() -> Path:
    """The user's cache folder or, with no writable home, a private one for this process."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("bodyseg"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        root = Path(tempfile.mkdtemp(prefix="bodyseg-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


class _Announcer(event.Listener):
    """Says once why the first run is slow."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("bodyseg"):
            self.announced = True
            logging.getLogger("bodyseg").warning(
                "Compiling bodyseg's kernels; later runs reuse them."
            )

    def on_end(self, compilation: event.Event) -> None:
        """Nothing to say: the program's own output follows."""


event.register("numba:compile", _Announcer())
