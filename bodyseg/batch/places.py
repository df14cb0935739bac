"""Standing for a path by a tag, so that shared results do not show a user's folder names.

Which input folder a tag stands for is noted in the user's own cache. That tells a photo that was
moved from a copy of it; without the note, it is taken to have moved.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path

import platformdirs

from bodyseg.core.storage import PathLike, atomic_write


def tag_of(path: PathLike) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def remember(folder: Path) -> None:
    with contextlib.suppress(OSError):
        _notes().mkdir(parents=True, exist_ok=True)
        with atomic_write(_notes() / tag_of(folder)) as scratch:
            scratch.write_bytes(os.fsencode(folder))


def recall(tag: str) -> Path | None:
    with contextlib.suppress(OSError):
        if re.fullmatch("[0-9a-f]{16}", tag):
            return Path(os.fsdecode((_notes() / tag).read_bytes()))
    return None


def common_folder(folders: Collection[Path]) -> Path | None:
    """The folder that holds all of these, unless paths from it could show who the user is."""
    if len({folder.anchor for folder in folders}) != 1:
        return None
    common = Path(os.path.commonpath(list(folders)))
    too_high = common == common.parent or common in Path(os.path.expanduser("~")).parents
    return None if too_high else common


def _notes() -> Path:
    return platformdirs.user_cache_path("bodyseg") / "inputs"
