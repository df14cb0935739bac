"""The errors that users can cause and fix. The command line prints them without a traceback."""


class BodysegError(ValueError):
    """Bad input. The message names the cause."""


class NoPersonFound(BodysegError):
    """`segment` was given no box and found nobody in the photo."""
