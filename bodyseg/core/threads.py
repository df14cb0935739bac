"""Who gets the cores."""

import os

import numpy  # noqa: F401  (the controller sees only the libraries that are loaded)
from threadpoolctl import ThreadpoolController

# The matrices are small, and idle BLAS threads would spin on the cores that the chains need.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def cores(threads: int | None) -> int:
    """How many cores a setting of `threads` allows."""
    return threads or os.cpu_count() or 1
