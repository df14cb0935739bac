"""Training the networks. This needs the `train` extra."""

from bodyseg.learning.network.fit import fit_network

__all__ = ["fit_network"]
