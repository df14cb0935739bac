"""The chain viewer: one page that holds everything it shows."""

from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.errors import BodysegError
from bodyseg.plotting.viewer.content import page_content
from bodyseg.plotting.web import assemble
from bodyseg.sampling.quantities import check_trace
from bodyseg.sampling.trace import Trace

_SCRIPTS = ("content.js", "figure.js", "plots.js", "player.js")


def write_viewer(trace: Trace, path: PathLike) -> None:
    """Write a page that plays the chains beside their result. It needs no other file.

    Parameters
    ----------
    trace : a `Result.trace`, or one from `load_trace`.
    path : the .html file to write.
    """
    page = viewer_page(trace)
    try:
        with atomic_write(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
    except OSError as error:
        raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None


def viewer_page(trace: Trace) -> str:
    check_trace(trace)
    return assemble(__name__, _SCRIPTS, page_content(trace))
