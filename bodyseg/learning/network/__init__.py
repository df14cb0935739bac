"""Training the networks. This needs the `train` extra."""

import lazy_loader

# Lazy, so that the processes that read the data need not import torch.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"fit": ["fit_network"]})
