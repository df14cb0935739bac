"""The stamp in each photo's folder: what the folder was made from, and what bodyseg put in it."""

import contextlib
import hashlib
import json
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple, get_origin

from bodyseg.core.storage import PathLike, atomic_write

STAMP = ".bodyseg.json"
STAMP_VERSION = 2


class Source(NamedTuple):
    """Which photo a folder is for: the tags of its path and its input folder, and its name."""

    place: str
    root: str
    name: str


@dataclass(frozen=True)
class Stamp:
    """A folder that holds corrections but no results yet has only the first two.

    Attributes
    ----------
    source, content : the photo, and the hash of its bytes.
    recipe : the hash of the settings, the seed, the models and the choice of files.
    corrections : the revision of the corrections that the results follow.
    outputs : the choice of files.
    size : the photo's width and height.
    people : each person's cells of people.csv.
    files : the hash of each file, by name.
    """

    source: Source
    content: str
    recipe: str = ""
    corrections: str = ""
    outputs: dict[str, Any] = field(default_factory=dict)
    size: list[int] = field(default_factory=list)
    people: list[dict[str, Any]] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)


_TYPES_OF_FIELDS = {each.name: get_origin(each.type) or str for each in fields(Stamp)[1:]}


def digest(path: Path) -> str:
    """The hash of a file's bytes; "" if it is not a file that can be read."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def read_stamp(folder: PathLike) -> Stamp | None:
    """None unless this version of bodyseg can tell that it made the folder."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        with open(os.path.join(folder, STAMP), "rb", buffering=0) as file:
            stored = json.loads(file.read())
        sound = all(isinstance(stored[name], kind) for name, kind in _TYPES_OF_FIELDS.items())
        if sound and stored["version"] == STAMP_VERSION and not os.path.islink(folder):
            source = Source(*(str(stored[name]) for name in Source._fields))
            return Stamp(source, **{name: stored[name] for name in _TYPES_OF_FIELDS})
    return None


def write_stamp(folder: Path, stamp: Stamp) -> None:
    stored = {"format": "bodyseg stamp", "version": STAMP_VERSION, **stamp.source._asdict()}
    stored |= {name: getattr(stamp, name) for name in _TYPES_OF_FIELDS}
    with atomic_write(folder / STAMP) as scratch:
        scratch.write_text(json.dumps(stored) + "\n", encoding="ascii")


def is_intact(folder: Path, stamp: Stamp) -> bool:
    return all(digest(folder / name) == known for name, known in stamp.files.items())
