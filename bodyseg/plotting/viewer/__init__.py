"""The chain viewer: one page that holds everything it shows."""

import importlib.resources
import json
from string import Template

from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.errors import BodysegError
from bodyseg.plotting.viewer.content import page_content
from bodyseg.sampling.quantities import check_trace
from bodyseg.sampling.trace import Trace

_SCRIPTS = ("content.js", "figure.js", "plots.js", "player.js")  # each uses those before it


def write_viewer(trace: Trace, path: PathLike) -> None:
    """Write a page that plays the chains, and needs no connection and no other file.

    Parameters
    ----------
    trace : a `Result.trace`, or one from `load_trace`.
    path : the .html file to write.
    """
    check_trace(trace)
    page = Template(_source("page.html")).substitute(
        style=_source("style.css"),
        script="\n".join(map(_source, _SCRIPTS)),
        # With no "<" in it, nothing in a file name can end the element that holds it.
        content=json.dumps(page_content(trace)).replace("<", "\\u003c"),
    )
    try:
        with atomic_write(path) as scratch:
            scratch.write_text(page, encoding="utf-8")
    except OSError as error:
        raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None


def _source(name: str) -> str:
    return (importlib.resources.files(__name__) / name).read_text(encoding="utf-8")
