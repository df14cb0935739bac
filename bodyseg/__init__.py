"""Body parts, clothing, pose, viewpoint and their uncertainty from one photo."""

import lazy_loader

# Lazy, so that `bodyseg --help` does not wait for numba. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.1.0"
