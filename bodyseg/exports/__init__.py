"""Results as files for other tools."""

import lazy_loader

# Lazy, so that a run with nothing to redo does not wait for numba. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
