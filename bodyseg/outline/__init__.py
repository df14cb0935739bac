"""Outlines and borders at the photo's own resolution."""

from bodyseg.outline.refining import refine

__all__ = ["refine"]
