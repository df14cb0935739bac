"""Replacing a photo's folder whole, while other processes may use the same output folder.

A folder is written out of sight and renamed into place. Nothing that its stamp does not vouch for
is ever deleted. The locks are the operating system's, so a killed process leaves none behind.
"""

import contextlib
import itertools
import logging
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock

from bodyseg.batch.corrections import HINTS
from bodyseg.batch.stamps import STAMP, Stamp, digest, read_stamp
from bodyseg.core.storage import SCRATCH_PREFIX
from bodyseg.errors import BodysegError

WORK = ".bodyseg"
"""The folder, in the output folder, of locks and unfinished work."""
_REPLACED = "replaced-"


@contextlib.contextmanager
def alone(out: Path, writer: str, waiting: str = "") -> Iterator[None]:
    """Be the only writer of this name, and clear up after one that was killed.

    If another has to finish first, `waiting` is logged.
    """
    lock = _lock(out, writer)
    try:
        held = lock.acquire(blocking=not waiting)
    except filelock.Timeout:
        logging.getLogger("bodyseg").warning(waiting)
        held = lock.acquire()
    with held:
        clear_unfinished(out, writer)
        yield
        clear_unfinished(out, writer)  # a cluster's worker may have died while writing


@contextlib.contextmanager
def settled(out: Path) -> Iterator[None]:
    """Hold off all changes to the photos' folders, and finish one that was cut short."""
    with _lock(out, "folders").acquire(poll_interval=0.002):
        for replaced in (out / WORK).glob(_REPLACED + "*"):
            restore(replaced, out / replaced.name.removeprefix(_REPLACED))
        yield


@contextlib.contextmanager
def unfinished(out: Path, writer: str) -> Iterator[Path]:
    """An empty folder out of sight. `writer` names the lock that the caller's work is under."""
    partial = _partial(out, writer)
    partial.mkdir(parents=True)
    try:
        yield partial
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def clear_unfinished(out: Path, writer: str) -> None:
    """Delete what earlier holders of this lock left when they were killed."""
    for partial in sorted((out / WORK).glob(f"partial-{writer}-*")):
        # Renamed first, so that a worker who outlived them cannot publish what remains of it.
        with contextlib.suppress(FileNotFoundError):
            shutil.rmtree(partial.rename(_partial(out, writer)), ignore_errors=True)


def check_ours(folder: Path, stamp: Stamp) -> None:
    old = read_stamp(folder)
    ours = old and (old.source.place == stamp.source.place or old.content == stamp.content)
    if not ours and os.path.lexists(folder):
        raise BodysegError(f"something else has taken {folder} meanwhile; run again")


def swap_in(partial: Path, folder: Path) -> None:
    """Put a finished folder in the place of the old one. Call it while all is `settled`."""
    if not os.path.lexists(folder):
        partial.rename(folder)
        return
    replaced = folder.rename(folder.parent / WORK / (_REPLACED + folder.name))
    partial.rename(folder)
    restore(replaced, folder)


def restore(replaced: Path, folder: Path) -> None:
    """Put a replaced folder back or, if it has a successor, move the user's files into that."""
    if not os.path.lexists(folder):
        replaced.rename(folder)
        return
    stamp = read_stamp(replaced)
    for path in sorted(replaced.iterdir()):
        if path.name == STAMP:
            continue
        carried_over = path.name == HINTS  # into the successor, before that took its place
        ours = stamp is not None and stamp.files.get(path.name) == digest(path)
        if ours or carried_over or path.name.startswith(SCRATCH_PREFIX):
            path.unlink()
        else:
            path.rename(spare_path(folder / path.name))
    (replaced / STAMP).unlink(missing_ok=True)
    replaced.rmdir()


def spare_path(path: Path) -> Path:
    """`path` if it is free, or else the first free one of NAME.kept-1.SUFFIX and so on."""
    spare = (path.with_name(f"{path.stem}.kept-{n}{path.suffix}") for n in itertools.count(1))
    return next(each for each in itertools.chain([path], spare) if not os.path.lexists(each))


def _partial(out: Path, writer: str) -> Path:
    return out / WORK / f"partial-{writer}-{uuid.uuid4().hex}"


def _lock(out: Path, name: str) -> filelock.BaseFileLock:
    return filelock.FileLock(out / WORK / f"{name}.lock", thread_local=False)
