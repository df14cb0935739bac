"""Segmenting many photos into a folder each, so that a run can be stopped, corrected and rerun."""

from bodyseg.batch.album import Album, Entry
from bodyseg.batch.corrections import Conflict, Corrections, Person
from bodyseg.batch.inputs import find_photos
from bodyseg.batch.method import last_method
from bodyseg.batch.run import Batch, Outcome

__all__ = [
    "Album",
    "Batch",
    "Conflict",
    "Corrections",
    "Entry",
    "Outcome",
    "Person",
    "find_photos",
    "last_method",
]
