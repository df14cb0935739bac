"""Finding the photos among the files and folders that a user names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bodyseg.batch.places import common_folder
from bodyseg.batch.stamps import STAMP
from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.images import PHOTO_SUFFIXES


class Listing(NamedTuple):
    """How a photo was found.

    Attributes
    ----------
    real : its absolute path, with links followed.
    root, name : the absolute input folder, and the photo's path from there.
    wish : the name that its folder of results should have.
    """

    real: str
    root: Path
    name: str
    wish: str


def find_photos(inputs: Iterable[PathLike]) -> dict[Path, Listing]:
    """Each photo, once. With several inputs, names start at the folder that holds them all.

    Folders are searched to any depth, apart from hidden files and bodyseg's own results. What is
    missing or unreadable is listed too, so that the batch names it as it skips it.
    """
    paths = [Path(each) for each in inputs]
    homes = {path: path if os.path.isdir(path) else path.parent for path in paths}
    common = common_folder({Path(os.path.abspath(home)) for home in homes.values()})
    found: dict[str, tuple[Path, Listing]] = {}
    for path, home in homes.items():
        absolute = Path(os.path.abspath(home))
        root = common or absolute
        above, depth = absolute.parts[len(root.parts) :], len(home.parts)
        for photo in _search(path) if path == home else [path]:
            below, real = photo.parts[depth:], os.path.realpath(photo)
            name, wish = "/".join(above + below), "_".join((*below[:-1], photo.stem))
            found.setdefault(real, (photo, Listing(real, root, name, wish)))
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
