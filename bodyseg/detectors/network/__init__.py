"""The trained networks, run through onnxruntime."""

from bodyseg.detectors.network.inference import Network, load_network

__all__ = ["Network", "load_network"]
