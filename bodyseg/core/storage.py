"""Versioned archives of arrays, atomic writes, and where the fitted models are."""

import contextlib
import functools
import importlib.resources
import os
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bodyseg.errors import BodysegError

PathLike = str | os.PathLike[str]
Loaded = TypeVar("Loaded")

SCRATCH_PREFIX = ".partial-"


def model_file(name: str, priors: PathLike | None = None) -> Path:
    """The fitted model called `name`: from the user's `priors` folder if it has one."""
    if priors is not None and (Path(priors) / name).exists():
        return Path(priors) / name
    return _shipped(name)


@functools.cache
def _shipped(name: str) -> Path:
    return Path(str(importlib.resources.files("bodyseg.priors")), name)


def cache_by_file(read: Callable[[Path], Loaded]) -> Callable[[Path], Loaded]:
    """Remember what `read` made of a file, until the file changes."""
    remembered = functools.lru_cache(maxsize=16)(lambda path, stamp: read(path))

    @functools.wraps(read)
    def read_once(path: Path) -> Loaded:
        try:
            status = path.stat()
        except OSError:  # `read` says what is wrong
            return remembered(path, None)
        return remembered(path, (status.st_ino, status.st_mtime_ns, status.st_size))

    return read_once


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only once it has been written whole."""
    path = Path(path)
    scratch = path.with_name(f"{SCRATCH_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def save_arrays(path: PathLike, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write an .npz that says what `kind` of thing it holds, and in which format version."""
    named: dict[str, Any] = {"format": kind, "version": version, **arrays}
    # Not by `allow_pickle=False`, which NumPy before 2.2 would store as one more array.
    if objects := [name for name, array in named.items() if np.asanyarray(array).dtype.hasobject]:
        raise TypeError(f"{objects[0]!r} holds objects, which would have to be pickled")
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **named)


class Archive(dict[str, np.ndarray]):
    """Loaded arrays. Asking for one that is not there names the file."""

    path: PathLike

    def __missing__(self, name: str) -> np.ndarray:
        raise BodysegError(f"{self.path} is damaged: it has no array called {name!r}")


def load_arrays(path: PathLike, kind: str, version: int) -> Archive:
    """Read what `save_arrays` wrote, refusing other kinds and versions above `version`."""
    try:
        with open(path, "rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as stored:
            arrays = Archive(stored)
    except OSError as error:
        raise BodysegError(f"cannot read {path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError):
        raise BodysegError(f"{path} is cut short, damaged or not a bodyseg {kind}") from None
    arrays.path = path
    if str(arrays.get("format")) != kind:
        raise BodysegError(f"{path} is not a bodyseg {kind}")
    if arrays["version"].shape or arrays["version"].dtype.kind not in "iu" or arrays["version"] < 1:
        raise BodysegError(f"{path} is damaged: its version is not a whole number from 1 up")
    if int(arrays["version"]) > version:
        raise BodysegError(
            f"{path} has {kind} format {arrays['version']}, from a newer bodyseg; "
            f"this one reads up to {version}. Upgrade bodyseg to open it"
        )
    return arrays
