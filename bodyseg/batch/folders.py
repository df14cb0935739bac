"""The output folder: which photos' folders it has, and which folder each photo gets."""

import contextlib
import functools
import itertools
import os
import unicodedata
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from bodyseg.batch import migration, places
from bodyseg.batch.inputs import Listing
from bodyseg.batch.replacing import settled
from bodyseg.batch.stamps import STAMP, Source, Stamp, digest, read_stamp
from bodyseg.errors import BodysegError

TABLES = ("people.csv", "coco.json")
_NAME_BYTES = 200  # file systems allow 255, which leaves room for a suffix and a number


class Slot(NamedTuple):
    """A photo, and the folder for its results."""

    photo: Path
    folder: Path
    source: Source


class OutFolder:
    """The stamps in an output folder. Each is read again only when it has changed."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise BodysegError(f"{path} is a file; the results need a folder")
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self._seen: dict[str, tuple[tuple[int, ...], Stamp | None]] = {}

    def stamps(self) -> dict[str, Stamp]:
        """By the name of their folder, in order."""
        with settled(self.path):
            names = sorted(os.listdir(self.path))
            if migration.clear_leftovers(self.path, names):
                names = sorted(os.listdir(self.path))
        return {name: stamp for name in names if name[0] != "." and (stamp := self.stamp(name))}

    def stamp(self, name: str) -> Stamp | None:
        folder = f"{self.path}{os.sep}{name}"  # with many thousands, `Path`s would be most of it
        with contextlib.suppress(OSError):
            status = os.stat(f"{folder}{os.sep}{STAMP}")
            state = (status.st_ino, status.st_mtime_ns, status.st_size)
            if name not in self._seen or self._seen[name][0] != state:
                self._seen[name] = state, read_stamp(folder)
            if stamp := self._seen[name][1]:
                return stamp
        if name not in self._seen:
            return None
        with settled(self.path):  # it may be in the midst of a swap, or of an earlier version
            return read_stamp(folder) or migration.upgrade(Path(folder))

    def assign(self, photos: Mapping[Path, Listing]) -> dict[Path, Slot]:
        """A folder for each photo: the one that it had before, or one that nothing else has."""
        stamps = self.stamps()
        tags = {photo: places.tag_of(listing.real) for photo, listing in photos.items()}
        roots = {root: places.tag_of(root) for root in {each.root for each in photos.values()}}
        owned = {stamp.source.place: name for name, stamp in stamps.items()}
        orphans = _orphans(stamps, set(tags.values())) if set(tags.values()) - set(owned) else {}
        taken = {_fold(name) for name in (*os.listdir(self.path), *TABLES)}
        slots = {}
        for photo, listing in photos.items():
            source = Source(tags[photo], roots[listing.root], listing.name)
            if name := owned.get(source.place):
                # Running a part of an input again must not shorten its photos' names.
                source = max(source, stamps[name].source, key=lambda each: each.name.count("/"))
            elif orphans and (heirs := orphans.get(digest(photo))):
                name = max(heirs, key=lambda each: stamps[each].source.name == listing.name)
                heirs.remove(name)
            else:
                name = next(n for n in _names(listing.wish, photo) if _fold(n) not in taken)
                taken.add(_fold(name))
            slots[photo] = Slot(photo, self.path / name, source)
        _refuse_inputs_inside(photos, [slot.folder.name for slot in slots.values()], self.path)
        for root in roots:
            places.remember(root)
        return slots


def _orphans(stamps: Mapping[str, Stamp], present: set[str]) -> dict[str, list[str]]:
    """The folders whose photo is no longer where it was, by the hash of its bytes."""
    recall = functools.cache(places.recall)
    orphans: dict[str, list[str]] = {}
    for name, stamp in stamps.items():
        place, root, photo = stamp.source
        if place not in present and not ((home := recall(root)) and os.path.exists(home / photo)):
            orphans.setdefault(stamp.content, []).append(name)
    return orphans


def _refuse_inputs_inside(photos: Mapping[Path, Listing], names: list[str], out: Path) -> None:
    real_out = os.path.realpath(out)
    replaceable = {os.path.join(real_out, name) for name in names}
    for photo, listing in photos.items():
        if os.path.dirname(listing.real) in replaceable:
            raise BodysegError(
                f"{photo} lies among the results of another of these photos; "
                "leave it out, or choose another output folder"
            )


def _names(wish: str, photo: Path) -> Iterator[str]:
    name = wish.lstrip(".") or "photo"
    while len(os.fsencode(name)) > _NAME_BYTES:
        name = name[1:].lstrip(".")
    yield name
    name = f"{name}-{photo.suffix[1:9].lower()}"
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _fold(name: str) -> str:
    """Names that some disk would take for the same name fold to the same text."""
    return unicodedata.normalize("NFC", name).casefold().rstrip(". ")
