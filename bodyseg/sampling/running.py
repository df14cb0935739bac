"""Running chains on threads so that Ctrl-C stops them, and showing how far a long run is."""

import contextlib
import contextvars
import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

WAKE_SECONDS = 0.2  # on Windows, a wait without a limit cannot be interrupted
QUIET_SECONDS = 2.0  # a run that is over by then shows no progress

_stops: contextvars.ContextVar[tuple[threading.Event, ...]] = contextvars.ContextVar(
    "stops", default=()
)
_progress: contextvars.ContextVar[Callable[[int], object] | None] = contextvars.ContextVar(
    "progress", default=None
)


def in_threads(task: Callable[[Item], Output], items: Sequence[Item], threads: int) -> list[Output]:
    """`task(item)` for each item. An interruption or an error stops the chains of all of them."""
    if min(threads, len(items)) <= 1:
        return list(map(task, items))
    stop = threading.Event()
    context = contextvars.copy_context()
    context.run(_stops.set, (*_stops.get(), stop))
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        try:
            futures = [pool.submit(context.copy().run, task, item) for item in items]
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, WAKE_SECONDS, "FIRST_EXCEPTION")
                for future in done:
                    future.result()
            return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def at_once(tasks: Sequence[Callable[[], Any]], threads: int) -> list[Any]:
    """Each task's outcome. Threads help only tasks that free the GIL: networks and kernels."""
    return in_threads(operator.call, tasks, threads)


def note_steps(count: int) -> None:
    """Chains call this between short runs of steps. It raises if they are to stop."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError
    if update := _progress.get():
        update(count)


@contextlib.contextmanager
def progress_bar(steps: int) -> Iterator[None]:
    """On a terminal, show the share of `steps` that the chains inside have taken."""
    from tqdm import tqdm

    options = {"unit": "step", "unit_scale": True, "leave": False, "delay": QUIET_SECONDS}
    with tqdm(desc="Sampling", total=steps, disable=None, **options) as bar:
        token = _progress.set(bar.update)
        try:
            yield
        finally:
            _progress.reset(token)
