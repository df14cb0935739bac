"""The trained networks, run through onnxruntime."""

import lazy_loader

# Lazy, so that a run without a network does not wait for onnxruntime.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
