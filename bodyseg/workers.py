"""One function over many items: in this process, on every core, or on a Dask cluster."""

import contextlib
import dataclasses
import functools
import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from bodyseg.errors import BodysegError
from bodyseg.settings import Settings

Item = TypeVar("Item")
Output = TypeVar("Output")

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """Where work runs.

    Attributes
    ----------
    jobs : how many of this machine's cores to use; None for all.
    scheduler : the address of a Dask scheduler, to use its workers instead. They need the same
        bodyseg, and must see the same files under the same absolute paths.
    """

    jobs: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise BodysegError(f"jobs must be at least 1, not {self.jobs}")

    def settings_for(self, settings: Settings, items: int) -> Settings:
        """The settings of each worker: a lone item gets all the cores, the others one each."""
        alone = items == 1 and self.scheduler is None
        priors = settings.priors and os.path.abspath(settings.priors)
        threads = (settings.threads or self.jobs) if alone else 1
        return dataclasses.replace(settings, threads=threads, priors=priors)

    def map(
        self,
        function: Callable[[Item], Output],
        items: Sequence[Item],
        unit: str,
        warm_up: Callable[[], object] | None = None,
        meanwhile: Callable[[], object] = tuple,
    ) -> Iterator[Output]:
        """Yield `function(item)` for each item, in order, with a progress bar on a terminal.

        Parameters
        ----------
        unit : what the bar calls an item.
        warm_up : runs once before local workers take items, so that kernels are not compiled by
            each of them. By default it is `function` on the first item.
        meanwhile : what the other workers do during that, such as loading models.
        """
        outputs: Iterator[Output]
        if self.scheduler is not None:
            outputs = _on_cluster(function, items, self.scheduler)
        elif len(items) <= 1:
            return map(function, items)
        elif self.jobs == 1:
            outputs = _on_one_core(function, items)
        else:
            first = warm_up or (lambda: function(items[0]))
            outputs = _on_cores(function, items, self.jobs, first, meanwhile)
        from tqdm import tqdm

        return iter(tqdm(outputs, total=len(items), unit=unit, disable=None, leave=False))


def _on_one_core(function: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        yield from map(function, items)


def _on_cores(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    jobs: int | None,
    warm_up: Callable[[], object],
    meanwhile: Callable[[], object],
) -> Iterator[Output]:
    from concurrent.futures.process import BrokenProcessPool

    import joblib

    processes = min(jobs or joblib.cpu_count(), len(items))
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        pool = joblib.Parallel(processes, return_as="generator", batch_size=1, max_nbytes=None)
    # joblib replaces a worker that has grown, as one does on a large photo. No work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    task = joblib.delayed(functools.partial(_in_child, os.getpid()))
    try:
        list(pool(map(task, [warm_up] + [meanwhile] * (processes - 1))))
        yield from pool(task(function, item) for item in items)
    except BrokenProcessPool:
        raise BodysegError(
            "a worker was killed, perhaps for lack of memory; run again with fewer jobs"
        ) from None


def _in_child(parent: int, function: Callable[..., Output], *arguments: object) -> Output:
    if os.getpid() != parent:
        _end_with(parent)
    return function(*arguments)


@functools.cache
def _end_with(parent: int) -> None:
    """Stop this worker when its parent is killed, or it would write beside the next run."""
    import psutil
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a stopped worker would leak

    def watch() -> None:
        # Not by `os.getppid`, which on Windows goes on giving the id of a parent that has gone.
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Callable[[Item], Output], items: Sequence[Item], scheduler: str
) -> Iterator[Output]:
    try:
        import distributed
    except ModuleNotFoundError:
        raise BodysegError("a scheduler needs Dask: install bodyseg's `cluster` extra") from None

    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BodysegError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("bodyseg").warning("Waiting for the scheduler to get a worker.")
        # Bound beforehand, since Dask would take tuples and dataclasses apart.
        calls = [functools.partial(function, item) for item in items]
        futures: list[Any] = client.map(_call, calls, pure=False)[::-1]
        try:
            while futures:
                yield futures.pop().result()
        except distributed.KilledWorker:
            raise BodysegError(
                "one item killed every Dask worker that tried it, perhaps for lack of memory"
            ) from None


def _call(bound: Callable[[], Output]) -> Output:
    return bound()
