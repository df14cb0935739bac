"""The errors that users can cause and fix. The command line prints them without a traceback."""

import difflib
from collections.abc import Collection


class BodysegError(ValueError):
    """Bad input. The message names the cause."""


class NoPersonFound(BodysegError):
    """`segment` was given no box and found nobody in the photo."""


def suggestion(name: str, known: Collection[str], likeness: float = 0.6, most: int = 1) -> str:
    """The question of whether a known name was meant; "" if none is that alike."""
    close = difflib.get_close_matches(name, known, most, likeness)
    return f"did you mean {' or '.join(map(repr, close))}?" if close else ""


def advice(name: str, known: Collection[str], likeness: float = 0.6) -> str:
    """What to tell somebody who gave an unknown name."""
    return suggestion(name, known, likeness) or f"choose from {', '.join(known)}"
