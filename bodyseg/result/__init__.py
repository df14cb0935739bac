"""What bodyseg found out about one person, and its file."""

from bodyseg.result.result import Result, WindowMaps, load

__all__ = ["Result", "WindowMaps", "load"]
