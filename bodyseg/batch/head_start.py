"""Using a second core to start up, which for one photo takes longer than the work itself."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from bodyseg.errors import BodysegError
from bodyseg.settings import Settings


@contextlib.contextmanager
def head_start(settings: Settings, searching: bool) -> Iterator[None]:
    """Open the networks while the rest is imported, and load the rest while the networks run.

    The networks free the GIL, and little else does. An error here comes again where it matters.
    """
    if settings.threads == 1 or not settings.network:
        yield
        return
    with ThreadPoolExecutor(1) as pool:
        *_, opened = map(pool.submit, _networks(settings, searching))
        rest = _import_the_rest(settings)
        opened.exception()
        for load in rest:
            pool.submit(load)
        yield


def load_ahead(settings: Settings, searching: bool) -> None:
    """All that `head_start` loads, for a worker that is waiting. It compiles nothing."""
    with contextlib.suppress(BodysegError):  # it comes again where it matters
        for load in [*_networks(settings, searching), *_import_the_rest(settings)]:
            load()


def _networks(settings: Settings, searching: bool) -> list[Callable[[], object]]:
    from bodyseg.detectors import network

    wanted: list = [(network.load_finder, settings.network_size)] * searching
    wanted += [(network.load_network, s) for s in (settings.network_size, *settings.mirror_sizes)]
    return [
        functools.partial(load, settings.priors, size, settings.threads)
        for load, size in dict.fromkeys(wanted * settings.network)
    ]


def _import_the_rest(settings: Settings) -> list[Callable[[], object]]:
    """And return what is left to load. Two threads that import one package can deadlock."""
    import bodyseg.exports.folder
    import bodyseg.pipeline  # noqa: F401
    from bodyseg.core.kernel_cache import load_compiled
    from bodyseg.model.prior import load_prior

    rest: list = [functools.partial(load_prior, settings.model, settings.priors), load_compiled]
    if not settings.detector:
        return rest
    from bodyseg.detectors.parts import load_part_model

    return [functools.partial(load_part_model, settings.priors), *rest]
