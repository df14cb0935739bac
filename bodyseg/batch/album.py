"""Some photos and their output folder, for correcting them one at a time."""

import contextlib
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bodyseg.batch.corrections import Corrections, Person, read_corrections, revision_in
from bodyseg.batch.folders import OutFolder
from bodyseg.batch.inputs import Listing
from bodyseg.batch.publishing import publish, save_corrections
from bodyseg.batch.replacing import alone, settled
from bodyseg.batch.run import Batch
from bodyseg.batch.stamps import Stamp, digest, is_intact
from bodyseg.batch.tables import write_tables
from bodyseg.core.storage import cache_by_file
from bodyseg.errors import BodysegError
from bodyseg.exports.choices import Outputs
from bodyseg.images import Photo

if TYPE_CHECKING:
    from bodyseg.result import Result


class Entry(NamedTuple):
    """A photo, and the state of its results.

    Attributes
    ----------
    name : its path from the input folder.
    people : how many it has; None if it has no results yet.
    quality : the lowest among them; None if there is none.
    corrected : whether its corrections say more than the boxes that a run was given.
    behind : whether its boxes or corrections have changed since its results were written.
    """

    photo: Path
    name: str
    folder: Path
    people: int | None
    quality: float | None
    corrected: bool
    behind: bool


class Album:
    """It may be used from several threads, and while a batch runs into the same folder."""

    def __init__(self, batch: Batch, photos: Mapping[Path, Listing]) -> None:
        self.batch = batch
        self._out = OutFolder(Path(batch.out))
        self._slots = self._out.assign(photos)

    def entries(self) -> list[Entry]:
        return [self.entry(photo) for photo in self._slots]

    def entry(self, photo: Path) -> Entry:
        _, folder, source = self._slots[photo]
        stamp = self._out.stamp(folder.name) or Stamp(source, "")
        revision = revision_in(folder)
        qualities = [row["quality"] for row in stamp.people if row.get("quality") is not None]
        people = len(stamp.people) if stamp.size else None
        least, behind = min(qualities, default=None), revision != stamp.corrections
        corrected = bool(revision)
        with contextlib.suppress(BodysegError):  # `corrections` will say what is wrong
            corrected = corrected and read_corrections(folder, stamp.content, source.name).edited
        return Entry(photo, source.name, folder, people, least, corrected, behind)

    def corrections(self, photo: Path) -> Corrections:
        slot, content = self._slots[photo], _content(photo)
        with settled(self._out.path):
            return read_corrections(slot.folder, content, slot.source.name)

    def save(self, photo: Path, people: Iterable[Person] | None, revision: str) -> Corrections:
        """Store everyone in the photo or, with None, go back to searching for them.

        Raises
        ------
        Conflict
            If the stored corrections are no longer those of `revision`.
        """
        wanted = Corrections(None if people is None else tuple(people), revision)
        return save_corrections(self._slots[photo], _content(photo), wanted)

    def segment(self, opened: Photo, corrections: Corrections) -> "list[Result]":
        return self.batch.segment(opened, corrections)

    def write(
        self, photo: Path, opened: Photo, results: "Sequence[Result]", corrections: Corrections
    ) -> None:
        """Write the files that the photo had before or, if it had none, the batch's.

        Raises
        ------
        Conflict
            If `corrections`, which the results follow, are no longer the stored ones.
        """
        slot, batch = self._slots[photo], self._batch_for(photo)
        stamp = Stamp(slot.source, _content(photo), batch.recipe())
        with alone(self._out.path, "edit"):
            publish(
                slot,
                stamp,
                opened,
                results,
                batch.outputs,
                before=corrections,
                after=corrections,
                writer="edit",
                threads=1,  # the other cores are for the next click
            )

    def write_tables(self) -> None:
        """Write people.csv and coco.json, with the categories that they had."""
        write_tables(self._out)

    def is_current(self, photo: Path) -> bool:
        """Whether its files follow the photo and its corrections, under whatever settings."""
        entry = self.entry(photo)
        stamp = self._out.stamp(entry.folder.name)
        if stamp is None or entry.people is None or entry.behind:
            return False
        return stamp.content == _content(photo) and is_intact(entry.folder, stamp)

    def follows_settings(self, photo: Path) -> bool:
        """Whether its files were made with this batch's settings, seed and models."""
        stamp = self._out.stamp(self._slots[photo].folder.name)
        return stamp is not None and stamp.recipe == self._batch_for(photo).recipe()

    def _batch_for(self, photo: Path) -> Batch:
        if (old := self._out.stamp(self._slots[photo].folder.name)) and old.outputs:
            return dataclasses.replace(self.batch, outputs=Outputs(**old.outputs))
        return self.batch


@cache_by_file
def _content(photo: Path) -> str:
    if not (content := digest(photo)):
        raise BodysegError(f"cannot read {photo}")
    return content
