"""Body parts, clothing, pose, viewpoint and their uncertainty from one photo."""

import os

import lazy_loader

# onnxruntime would otherwise store a device ID and send usage reports. It reads this on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Lazy, so that `bodyseg --help` does not wait for numba. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.2.0"
