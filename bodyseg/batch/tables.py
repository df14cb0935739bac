"""people.csv and coco.json: every photo in the output folder, whichever run made its results."""

import collections
import contextlib
import csv
import dataclasses
import hashlib
import json
import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from bodyseg.batch import places
from bodyseg.batch.folders import TABLES, OutFolder
from bodyseg.batch.replacing import WORK, alone, settled, spare_path, unfinished
from bodyseg.batch.stamps import Stamp, digest, read_stamp, write_stamp
from bodyseg.core.storage import atomic_write
from bodyseg.errors import BodysegError
from bodyseg.exports.categories import CLASSES, annotations_name, header
from bodyseg.exports.rows import PERSON_COLUMNS, as_text

_RECORD = "tables.json"
_RECORD_VERSION = 1
_log = logging.getLogger("bodyseg")


def write_tables(out: OutFolder, kinds: Sequence[str] | None = None) -> None:
    """Replace both, each at one stroke. `kinds` of categories default to those of the last time."""
    try:
        with alone(out.path, "tables"), unfinished(out.path, "tables") as partial:
            stamps = {folder: stamp for folder, stamp in out.stamps().items() if stamp.size}
            ours, earlier_kinds = _read_record(out.path)
            kinds = earlier_kinds if kinds is None else kinds
            if stamps or ours:
                names = _unique_names(stamps)
                photos = sorted((names[folder], folder, stamps[folder]) for folder in stamps)
                _write_people(partial / "people.csv", photos)
                _write_coco(partial / "coco.json", photos, out.path, kinds)
                _put_in_place(partial, out.path, ours, kinds)
    except OSError as error:
        raise BodysegError(
            f"cannot write {' and '.join(TABLES)} in {out.path}: {error.strerror or error}. "
            "If another program has one open, close it; then run again"
        ) from None


def _unique_names(stamps: Mapping[str, Stamp]) -> dict[str, str]:
    """Each photo's path from its input folder; where inputs clash, from a folder above them."""
    names = {folder: stamp.source.name for folder, stamp in stamps.items()}
    clashing = {stamps[folder].source.root for folder in _repeated(names)}
    roots = {tag: root for tag in clashing if (root := places.recall(tag))}
    common = places.common_folder(roots.values())
    for folder, stamp in stamps.items():
        if root := roots.get(stamp.source.root):
            above = root.relative_to(common or root.parent).parts
            names[folder] = "/".join((*above, names[folder]))
    return names | {folder: f"{folder}/{names[folder]}" for folder in _repeated(names)}


def _repeated(names: Mapping[str, str]) -> list[str]:
    counts = collections.Counter(names.values())
    return [folder for folder, name in names.items() if counts[name] > 1]


def _write_people(path: Path, photos: Sequence[tuple[str, str, Stamp]]) -> None:
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(["image_id", "file", *PERSON_COLUMNS, "folder"])
        for image, (name, folder, stamp) in enumerate(photos, 1):
            for row in stamp.people:
                cells = [image, name, *map(row.get, PERSON_COLUMNS), folder]
                table.writerow([as_text(c) if isinstance(c, str) else c for c in cells])


def _write_coco(
    path: Path, photos: Sequence[tuple[str, str, Stamp]], out: Path, kinds: Sequence[str]
) -> None:
    images = [
        {"id": image, "file_name": name, "width": stamp.size[0], "height": stamp.size[-1]}
        for image, (name, _, stamp) in enumerate(photos, 1)
    ]
    lacking, count = collections.defaultdict(list), 0
    with path.open("wb", buffering=2**20) as file:
        opening = json.dumps(header(kinds) | {"images": images})[:-1]
        file.write(opening.encode() + b', "annotations": [')
        for image, (name, folder, stamp) in enumerate(photos, 1):
            for kind in ("person", *kinds) if stamp.people else ():
                lines = _annotations(out, folder, stamp, kind)
                if lines is None:
                    lacking[kind].append(name)
                for line in (lines or b"").splitlines():
                    count += 1
                    start = b'%s\n{"id":%d,"image_id":%d,' % (b"," * (count > 1), count, image)
                    file.write(start + line[1:])
        file.write(b"\n]}\n")
    for kind, names in lacking.items():
        _log.warning(
            "coco.json lacks the %s annotations of %d of the photos, such as %r, whose folders "
            "lack the files for them. Segment those again.",
            *(kind, len(names), names[0]),
        )


def _annotations(out: Path, folder: str, stamp: Stamp, kind: str) -> bytes | None:
    name = annotations_name(kind)
    with contextlib.suppress(OSError), open(f"{out}/{folder}/{name}", "rb", buffering=0) as file:
        lines = file.read()
        if hashlib.sha256(lines).hexdigest() == stamp.files.get(name):
            return lines
    return _made_afresh(out / folder, kind)


def _made_afresh(folder: Path, kind: str) -> bytes | None:
    """For a folder that was written without them, or was replaced a moment ago."""
    from bodyseg.exports.annotations import traced

    path = folder / annotations_name(kind)
    with settled(folder.parent):
        if (stamp := read_stamp(folder)) is None:
            return None
        if digest(path) != stamp.files.get(path.name):
            try:
                lines = traced(folder, kind)
            except (OSError, ValueError, LookupError, TypeError):
                return None
            with atomic_write(path) as scratch:
                scratch.write_bytes(lines)
            files = stamp.files | {path.name: digest(path)}
            write_stamp(folder, dataclasses.replace(stamp, files=files))
        return path.read_bytes()


def _put_in_place(partial: Path, out: Path, ours: list[str], kinds: Sequence[str]) -> None:
    """A file of the same name that bodyseg did not write, or that was edited since, is kept."""
    old = {name: digest(out / name) for name in TABLES}
    new = {name: digest(partial / name) for name in TABLES}
    # Noted first, old and new, so that a kill at any point leaves only tables known to be ours.
    hashes = sorted({*new.values(), *(known for known in old.values() if known in ours)})
    record = {"format": "bodyseg tables", "version": _RECORD_VERSION, "categories": kinds}
    (partial / _RECORD).write_text(json.dumps(record | {"hashes": hashes}), encoding="ascii")
    (partial / _RECORD).replace(out / WORK / _RECORD)
    for name in TABLES:
        if old[name] not in hashes and os.path.lexists(out / name):
            kept = (out / name).rename(spare_path(out / name))
            _log.warning("Your own %s is kept as %s.", name, kept.name)
        if old[name] != new[name]:
            (partial / name).replace(out / name)


def _read_record(out: Path) -> tuple[list[str], list[str]]:
    """The hashes of the tables that bodyseg last wrote, and their kinds of categories."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        record = json.loads((out / WORK / _RECORD).read_bytes())
        return list(record["hashes"]), [kind for kind in CLASSES if kind in record["categories"]]
    return [], []
