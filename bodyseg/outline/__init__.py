"""Outlines at the photo's own resolution."""

from bodyseg.outline.refining import refine_outline

__all__ = ["refine_outline"]
