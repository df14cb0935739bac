"""Segmenting many photos into a folder each, so that a run can be stopped and run again."""

from bodyseg.batch.inputs import find_photos
from bodyseg.batch.run import Batch, Outcome

__all__ = ["Batch", "Outcome", "find_photos"]
