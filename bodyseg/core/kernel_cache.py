"""Where compiled kernels are kept, and what happens when that place fails.

numba has no public way to do either. Its private names are all in this file and in jit.py's
`_nrt`, and pyproject.toml bounds its version for their sake.
"""

import atexit
import contextlib
import functools
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import platformdirs
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

_called_from_python: list[Any] = []


class CacheRoot(NamedTuple):
    folder: Path
    lasting: bool


@functools.cache
def cache_root() -> CacheRoot:
    """NUMBA_CACHE_DIR, or else the user's cache folder, or else one that ends with the process."""
    for wanted in (os.environ.get("NUMBA_CACHE_DIR"), platformdirs.user_cache_dir("bodyseg")):
        with contextlib.suppress(OSError):
            if wanted:
                os.makedirs(wanted, exist_ok=True)
                tempfile.TemporaryFile(dir=wanted).close()
                return CacheRoot(Path(wanted), lasting=True)
    private = tempfile.mkdtemp(prefix="bodyseg-")
    atexit.register(shutil.rmtree, private, ignore_errors=True)
    return CacheRoot(Path(private), lasting=False)


def keep_compiled(dispatcher: Any, fingerprint: str) -> None:
    """Cache a kernel in the folder of this fingerprint: numba's own check misses its callees."""
    dispatcher._cache = _Cache(dispatcher.py_func, fingerprint)
    if not dispatcher.targetoptions.get("no_cpython_wrapper"):
        _called_from_python.append(dispatcher)


def load_compiled() -> None:
    """Load now, and not at their first call, the imported kernels that earlier runs compiled."""
    while _called_from_python:
        dispatcher = _called_from_python.pop(0)
        for signature in dispatcher._cache.signatures(dispatcher.targetctx):
            dispatcher.compile(signature)


class _Cache(NullCache):
    """Opens numba's cache only when it is needed, and treats any failure of it as a miss."""

    def __init__(self, function: Callable[..., Any], fingerprint: str) -> None:
        self._function, self._fingerprint = function, fingerprint

    @functools.cached_property
    def _stored(self) -> Any:
        config: Any = numba.config
        others_folder = config.CACHE_DIR
        config.CACHE_DIR = str(cache_root().folder / self._fingerprint)
        try:
            return FunctionCache(self._function)
        finally:
            config.CACHE_DIR = others_folder

    def signatures(self, context: Any) -> list[Any]:
        """Those that are cached for this processor."""
        with global_compiler_lock:
            keys = self._stored._cache_file._load_index()
            return [key[0] for key in keys if key[1] == context.codegen().magic_tuple()]

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's `load_overload` would first import all that compiling needs: a third of a start.
        rtsys.initialize(context)
        try:
            compiled = self._stored._load_overload(signature, context)
        except Exception:  # a file that was emptied or cut short can raise nearly anything
            compiled = None
            with contextlib.suppress(OSError, RuntimeError):
                self._stored.flush()
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError, RuntimeError):
            self._stored.save_overload(signature, compiled)


@functools.cache
def _announce() -> None:
    """Say once why this run is slow."""
    logging.getLogger("bodyseg").warning(
        "Compiling bodyseg's kernels; later runs reuse them."
        if cache_root().lasting
        else "Compiling bodyseg's kernels. No cache folder is writable, so every run will; "
        "set NUMBA_CACHE_DIR to one that is."
    )
