"""Reading labelled people: a data folder, or a COCO keypoints file in its place."""

from pathlib import Path

from bodyseg.core.storage import PathLike
from bodyseg.datasets.coco import CocoFile
from bodyseg.datasets.folders import read_lines
from bodyseg.datasets.records import (
    HIDDEN,
    IGNORE,
    NOT_PLACED,
    OTHER_PERSON,
    THIS_PERSON,
    UNKNOWN_CLOTHING,
    VISIBLE,
    LabelledPhoto,
    Person,
)
from bodyseg.errors import BodysegError
from bodyseg.images import PHOTO_SUFFIXES

__all__ = [
    "HIDDEN",
    "IGNORE",
    "NOT_PLACED",
    "OTHER_PERSON",
    "THIS_PERSON",
    "UNKNOWN_CLOTHING",
    "VISIBLE",
    "LabelledPhoto",
    "Person",
    "read_backgrounds",
    "read_people",
    "read_scenes",
]


def read_people(data: PathLike, split: str) -> list[Person]:
    """The people of a split. There is at least one, or an error.

    Parameters
    ----------
    data : a folder with a people.jsonl, or a COCO keypoints file, which serves as any split.
    """
    path = _locate(data)
    if path.is_dir():
        people = read_lines(path / "people.jsonl", Person, split)
    else:
        people = CocoFile(path, split).people()
    if not people:
        raise BodysegError(f"{data} has no people in the split {split!r}")
    return people


def read_scenes(data: PathLike, split: str) -> list[LabelledPhoto]:
    """The whole photos of a split; none if the folder has no scenes.jsonl."""
    path = _locate(data)
    if not path.is_dir():
        return CocoFile(path, split).scenes()
    lines = path / "scenes.jsonl"
    return read_lines(lines, LabelledPhoto, split) if lines.exists() else []


def read_backgrounds(data: PathLike, split: str) -> list[Path]:
    """The photos without people of a split; none if the folder has no backgrounds/SPLIT."""
    path = _locate(data)
    if not path.is_dir():
        return CocoFile(path, split).backgrounds()
    files = (path / "backgrounds" / split).glob("[!.]*")
    return sorted(file for file in files if file.suffix.lower() in PHOTO_SUFFIXES)


def _locate(data: PathLike) -> Path:
    """Absolute, so that workers in other folders find the same files."""
    path = Path(data).absolute()
    if not path.exists():
        raise BodysegError(f"{data} does not exist")
    if path.name == "people.jsonl":
        return path.parent
    if not path.is_dir() and path.suffix.lower() != ".json":
        raise BodysegError(f"{data} must be a folder with a people.jsonl, or a COCO .json file")
    return path
