"""The occlusion-aware part model: a tree of HOG templates with pose and occlusion mixtures."""

from bodyseg.detectors.parts.layout import Mixtures
from bodyseg.detectors.parts.model import PartModel, load_part_model
from bodyseg.detectors.parts.search import Detection

__all__ = ["Detection", "Mixtures", "PartModel", "load_part_model"]
