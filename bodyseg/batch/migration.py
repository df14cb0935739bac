"""Bringing folders with version-1 stamps up to date. Their results stay as they are."""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from bodyseg.batch import places
from bodyseg.batch.corrections import HINTS, Corrections, revision_in, write_corrections
from bodyseg.batch.replacing import restore, spare_path
from bodyseg.batch.stamps import STAMP, Source, Stamp, read_stamp, write_stamp
from bodyseg.exports.rows import row_of

_LEFTOVER = re.compile(r"\.bodyseg-(partial|replaced)-([0-9a-f]{16})-[0-9a-f]{32}")


def upgrade(folder: Path) -> Stamp | None:
    """Restamp a version-1 folder, whose stamp held the photo's path. None for any other folder."""
    try:
        old = json.loads((folder / STAMP).read_bytes())
        if old["version"] != 1 or folder.is_symlink():
            return None
        source, content, files = _source(old["photo"], folder), old["content"], dict(old["files"])
    except (OSError, ValueError, TypeError, KeyError):
        return None
    size, people, boxes = [], [], []
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        summary = json.loads((folder / "people.json").read_bytes())
        people = [row_of(person) for person in summary["people"]]
        size = [summary["photo"]["width"], summary["photo"]["height"]]
        if all(person["score"] == 1 for person in people):  # how it marked a given box
            boxes = [tuple(person["box"]) for person in summary["people"]]
    if boxes and not (folder / HINTS).exists():
        write_corrections(folder, Corrections().with_boxes(tuple(boxes), boxes), content)
    outputs = {"trace": "trace-1.npz" in files}
    stamp = Stamp(source, content, "", revision_in(folder), outputs, size, people, files)
    write_stamp(folder, stamp)
    return stamp


def clear_leftovers(out: Path, names: list[str]) -> bool:
    """Finish what a killed version-1 run left among these entries, and say if there was any."""
    leftovers = [match for name in names if (match := _LEFTOVER.fullmatch(name))]
    for match in leftovers:
        entry = out / match[0]
        if match[1] == "partial" or not any(entry.iterdir()):
            shutil.rmtree(entry)
        elif stamp := read_stamp(entry) or upgrade(entry):
            stamps = {
                out / n: read_stamp(out / n) or upgrade(out / n) for n in names if n[0] != "."
            }
            heirs = [f for f, s in stamps.items() if s and s.source.place == match[2]]
            own_name = PurePosixPath(stamp.source.name).stem.lstrip(".") or "photo"
            restore(entry, heirs[0] if heirs else spare_path(out / own_name))
    return bool(leftovers)


def _source(photo: str, folder: Path) -> Source:
    """The folder was named after the path below the input, which tells where the input was."""
    path: PurePath = PurePosixPath(photo) if photo.startswith("/") else PureWindowsPath(photo)
    words = (*path.parts[:-1], path.stem)
    wishes = {depth: "_".join(words[-depth:]) for depth in range(len(words) - 1, 0, -1)}
    depth = next((d for d, w in wishes.items() if f"{folder.name}-".startswith(f"{w}-")), 1)
    root = Path(*path.parts[:-depth])
    if os.path.isdir(root) and places.recall(places.tag_of(root)) is None:
        places.remember(root)
    return Source(places.tag_of(photo), places.tag_of(root), "/".join(path.parts[-depth:]))
