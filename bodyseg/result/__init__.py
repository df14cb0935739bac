"""What bodyseg found out about one person, and its file."""

from bodyseg.result.classes import CLASS_NAMES, checked_classes
from bodyseg.result.maps import WindowMaps
from bodyseg.result.result import Result, load

__all__ = ["CLASS_NAMES", "Result", "WindowMaps", "checked_classes", "load"]
