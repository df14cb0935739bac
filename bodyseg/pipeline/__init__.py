"""From a photo to results."""

from bodyseg.pipeline.api import segment, segment_people, segment_people_with, segment_with
from bodyseg.pipeline.resuming import resume

__all__ = ["resume", "segment", "segment_people", "segment_people_with", "segment_with"]
