"""Finding the photos among the files and folders that a user names."""

import os
from collections.abc import Iterable
from pathlib import Path

from bodyseg.batch.folders import STAMP
from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.images import PHOTO_SUFFIXES


def find_photos(inputs: Iterable[PathLike]) -> dict[Path, str]:
    """Each photo, once, with the name that its folder of results should have.

    Folders are searched to any depth, apart from hidden files and bodyseg's own results. What is
    missing or unreadable is listed too, so that the batch names it as it skips it.
    """
    paths = [Path(each) for each in inputs]
    found: dict[str, tuple[Path, str]] = {}
    for path in paths:
        root, photos = (path, _search(path)) if os.path.isdir(path) else (path.parent, [path])
        for photo in photos:
            name = "_".join((*photo.parent.relative_to(root).parts, photo.stem))
            found.setdefault(os.path.realpath(photo), (photo, name))
    if not any(os.path.lexists(photo) for photo, _ in found.values()):
        missing = [path for path in paths if not os.path.lexists(path)]
        if missing:
            raise BodysegError(f"{missing[0]} does not exist")
        raise BodysegError(f"no photos in {', '.join(map(str, paths))}")
    return dict(found.values())


def _search(folder: Path) -> list[Path]:
    photos: list[Path] = []
    unreadable: list[OSError] = []
    for parent, subfolders, files in os.walk(folder, onerror=unreadable.append):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and not os.path.exists(Path(parent, name, STAMP))
        )
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        photos += [path for path in paths if path.suffix.lower() in PHOTO_SUFFIXES]
    return photos + [Path(error.filename) for error in unreadable]
