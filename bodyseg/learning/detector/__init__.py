"""Training the occlusion-aware part model."""

from bodyseg.learning.detector.fit import fit_detector
from bodyseg.learning.detector.recipe import Recipe

__all__ = ["Recipe", "fit_detector"]
