"""Putting a photo's results and corrections into its folder."""

import dataclasses
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from bodyseg.batch import corrections as stored
from bodyseg.batch.corrections import Conflict, Corrections
from bodyseg.batch.folders import Slot
from bodyseg.batch.replacing import check_ours, clear_unfinished, settled, swap_in, unfinished
from bodyseg.batch.stamps import Stamp, digest, write_stamp
from bodyseg.errors import BodysegError
from bodyseg.exports.choices import Outputs
from bodyseg.exports.rows import row_of
from bodyseg.images import Photo

if TYPE_CHECKING:
    from bodyseg.result import Result


def publish(
    slot: Slot,
    stamp: Stamp,
    photo: Photo,
    results: "Sequence[Result]",
    outputs: Outputs,
    *,
    before: Corrections,
    after: Corrections,
    writer: str,
    threads: int | None,
) -> list[str]:
    """Replace the folder, and return what the user should be told.

    Parameters
    ----------
    stamp : the source, the content and the recipe; the rest is filled in here.
    before, after : the corrections as they were read, and as the results follow them.
    writer : the lock that this is done under.

    Raises
    ------
    Conflict
        If the corrections have changed since they were read.
    """
    from bodyseg.exports import annotations, folder

    out, notes = slot.folder.parent, []
    try:
        with unfinished(out, writer) as partial:
            folder.write_chosen(partial, photo, results, outputs, threads)
            annotations.write_annotations(partial, results, outputs.categories)
            stamp = dataclasses.replace(
                stamp,
                corrections=before.revision,
                outputs=dataclasses.asdict(outputs),
                size=list(photo.size),
                people=[row_of(person) for person in folder.describe_people(results)],
                files={path.name: digest(path) for path in sorted(partial.iterdir())},
            )
            with settled(out):
                outdated = _unchanged(slot, stamp, before.revision).notice
                if outdated or (after != before and before.edited):
                    kept = stored.keep_aside(slot.folder, partial)
                    why = outdated or f"The corrections of {stamp.source.name} are set aside"
                    notes.append(f"{why}, as {slot.folder.name}/{kept}")
                if outdated or after != before:
                    revision = stored.write_corrections(partial, after, stamp.content)
                    stamp = dataclasses.replace(stamp, corrections=revision)
                else:
                    stored.copy_corrections(slot.folder, partial)
                write_stamp(partial, stamp)
                swap_in(partial, slot.folder)
    except OSError as error:
        raise BodysegError(
            f"cannot write {slot.folder}: {error.strerror or error}; "
            "once that is mended, run again to finish"
        ) from None
    return notes


def save_corrections(slot: Slot, content: str, corrections: Corrections) -> Corrections:
    """Store them in place of the revision that they name, and return them with their new one."""
    out, stamp = slot.folder.parent, Stamp(slot.source, content)
    with settled(out):
        before = _unchanged(slot, stamp, corrections.revision)
        if not os.path.lexists(slot.folder):
            clear_unfinished(out, "folders")
            with unfinished(out, "folders") as partial:
                write_stamp(partial, stamp)
                swap_in(partial, slot.folder)
        if before.notice:
            stored.keep_aside(slot.folder, slot.folder)
        after = Corrections(corrections.people, given=before.given)
        revision = stored.write_corrections(slot.folder, after, content)
    return dataclasses.replace(after, revision=revision) if revision else Corrections()


def _unchanged(slot: Slot, stamp: Stamp, revision: str) -> Corrections:
    check_ours(slot.folder, stamp)
    current = stored.read_corrections(slot.folder, stamp.content, slot.source.name)
    if current.revision != revision:
        raise Conflict(f"the corrections of {slot.source.name} were changed elsewhere meanwhile")
    return current
