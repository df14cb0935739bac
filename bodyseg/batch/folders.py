"""The folder of results of each photo: naming it, replacing it whole, and knowing what is ours.

A folder is written under a hidden name and renamed into place. Its stamp says what it was made from
and lists its files with their hashes; nothing that a stamp does not vouch for is ever deleted.
"""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import os
import re
import shutil
import unicodedata
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bodyseg.errors import BodysegError

STAMP = ".bodyseg.json"
STAMP_VERSION = 1
_NAME_BYTES = 200  # file systems allow 255, which leaves room for a suffix and a number
_LEFTOVER = re.compile(r"\.bodyseg-(partial|replaced)-([0-9a-f]{16})-[0-9a-f]{32}")


@dataclass(frozen=True)
class Stamp:
    """What a folder was made from, and what bodyseg put in it.

    Attributes
    ----------
    photo, content : the photo's real path, and the hash of its bytes.
    recipe : the hash of everything else that decides the result.
    people : how many people were found.
    files : the hash of each file, by name.
    """

    photo: str
    content: str
    recipe: str
    people: int
    files: dict[str, str] = dataclasses.field(default_factory=dict)


def digest(path: Path) -> str:
    """The hash of a file's bytes; "" if it is not a file that can be read."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""


def read_stamp(folder: Path) -> Stamp | None:
    """None unless this version of bodyseg can tell that it made the folder."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads((folder / STAMP).read_bytes())
        if stored["version"] == STAMP_VERSION and not folder.is_symlink():
            return Stamp(*(stored[field.name] for field in dataclasses.fields(Stamp)))
    return None


def is_intact(folder: Path, stamp: Stamp) -> bool:
    return all(digest(folder / name) == known for name, known in stamp.files.items())


def assign_folders(photos: Mapping[Path, str], out: Path) -> dict[Path, Path]:
    """A folder in `out` for each photo: the one that it had before, or one that nothing else has.

    Parameters
    ----------
    photos : the name that each photo would like its folder to have.
    """
    entries = sorted(out.iterdir()) if out.exists() else []
    visible = (entry for entry in entries if not entry.name.startswith("."))
    stamps = {entry: stamp for entry in visible if (stamp := read_stamp(entry))}
    owned = {stamp.photo: folder for folder, stamp in stamps.items()}
    orphaned = {s.content: folder for folder, s in stamps.items() if not os.path.lexists(s.photo)}
    taken = {_fold(entry.name) for entry in entries}
    folders = {}
    for photo, wish in photos.items():
        folder = owned.get(os.path.realpath(photo))
        if folder is None and orphaned:  # the photo may only have been moved
            folder = orphaned.pop(digest(photo), None)
        if folder is None:
            folder = out / next(name for name in _names(wish, photo) if _fold(name) not in taken)
            taken.add(_fold(folder.name))
        folders[photo] = folder
    _refuse_inputs_inside(folders)
    return folders


@contextlib.contextmanager
def replacing(folder: Path, stamp: Stamp) -> Iterator[Path]:
    """Yield an empty folder, which is stamped and takes the place of `folder` once it is filled."""
    partial = _hidden(folder, "partial", stamp.photo)
    partial.mkdir()
    try:
        yield partial
        files = {path.name: digest(path) for path in sorted(partial.iterdir())}
        fields = dataclasses.asdict(stamp) | {"files": files}
        text = json.dumps({"format": "bodyseg stamp", "version": STAMP_VERSION, **fields}, indent=1)
        (partial / STAMP).write_text(text + "\n", encoding="ascii")
        _swap_in(partial, folder, stamp)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def tidy(out: Path, folders: Mapping[Path, Path]) -> None:
    """Clear what killed runs left of these photos' results, but not another run's work in hand."""
    by_tag = {_tag(os.path.realpath(photo)): folder for photo, folder in folders.items()}
    for entry in sorted(out.glob(".bodyseg-*")):
        match = _LEFTOVER.fullmatch(entry.name)
        if match is None or match[2] not in by_tag:
            continue
        if match[1] == "partial":
            # Renamed first, so that a writer who is still alive cannot publish what remains of it.
            doomed = entry.with_name(f".bodyseg-partial-{match[2]}-{uuid.uuid4().hex}")
            with contextlib.suppress(FileNotFoundError):
                shutil.rmtree(entry.rename(doomed))
        elif by_tag[match[2]].exists():
            _dissolve(entry, by_tag[match[2]])
        else:
            entry.rename(by_tag[match[2]])


def _swap_in(partial: Path, folder: Path, stamp: Stamp) -> None:
    if not os.path.lexists(folder):
        partial.rename(folder)
        return
    old = read_stamp(folder)
    if old is None or (old.photo != stamp.photo and old.content != stamp.content):
        raise BodysegError(f"something else has taken {folder} meanwhile; run again")
    replaced = folder.rename(_hidden(folder, "replaced", stamp.photo))
    partial.rename(folder)
    _dissolve(replaced, folder)


def _dissolve(replaced: Path, folder: Path) -> None:
    """Delete what bodyseg wrote in a replaced folder, and move the rest to its successor."""
    stamp = read_stamp(replaced)
    for path in sorted(replaced.iterdir()):
        if path.name == STAMP:
            continue
        if stamp is not None and stamp.files.get(path.name) == digest(path):
            path.unlink()
        else:
            spare = (f"{path.stem}.kept-{n}{path.suffix}" for n in itertools.count(1))
            names = itertools.chain([path.name], spare)
            path.rename(next(folder / name for name in names if not os.path.lexists(folder / name)))
    (replaced / STAMP).unlink(missing_ok=True)
    replaced.rmdir()


def _refuse_inputs_inside(folders: Mapping[Path, Path]) -> None:
    replaceable = {folder.resolve() for folder in folders.values()}
    for photo in folders:
        if Path(os.path.realpath(photo)).parent in replaceable:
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


def _tag(photo: str) -> str:
    return hashlib.sha256(os.fsencode(photo)).hexdigest()[:16]


def _hidden(folder: Path, kind: str, photo: str) -> Path:
    return folder.with_name(f".bodyseg-{kind}-{_tag(photo)}-{uuid.uuid4().hex}")
