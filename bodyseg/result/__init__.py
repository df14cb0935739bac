"""What bodyseg found out about one person, and its file."""

from bodyseg.result.maps import WindowMaps
from bodyseg.result.result import Result, load

__all__ = ["Result", "WindowMaps", "load"]
