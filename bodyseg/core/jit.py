"""Compiling numba kernels, and caching them where that is safe."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from bodyseg.core.fingerprints import fingerprint
from bodyseg.core.kernel_cache import keep_compiled

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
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
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    if dispatcher is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        source = function.__code__.co_filename
        package = sys.modules[function.__module__.partition(".")[0]].__file__ or source
        keep_compiled(dispatcher, fingerprint(source, os.path.dirname(package)))
    return cast(Function, dispatcher)
