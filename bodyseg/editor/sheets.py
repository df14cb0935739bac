"""The photos that are being worked on, kept decoded, with their results."""

import functools
import threading
from pathlib import Path
from typing import Any, NamedTuple

from bodyseg.batch import Album, Corrections
from bodyseg.editor.layers import layers_of
from bodyseg.errors import BodysegError
from bodyseg.images import Photo, open_photo
from bodyseg.result import Result


class Sheet(NamedTuple):
    """A photo and its corrections at one moment. `edition` changes when the photo's file does."""

    path: Path
    edition: str
    corrections: Corrections

    @property
    def revision(self) -> str:
        """What a tab must show that it has seen, before it may save."""
        return f"{self.edition}-{self.corrections.revision}"

    def with_layers(self, layers: list[dict[str, Any]]) -> dict[str, Any]:
        """All that the page needs to show the photo's people, and to correct them."""
        people = self.corrections.people
        return {
            "revision": self.revision,
            "people": people and [{"box": box, "hints": hints.to_json()} for box, hints in people],
            "layers": layers,
        }


class Sheets:
    """Remembers the last two photos, and the results of the last revision that was asked for."""

    def __init__(self, album: Album) -> None:
        self.album = album
        self._decoding = threading.Lock()
        self._decoded = functools.lru_cache(2)(lambda path, edition: open_photo(path))
        self._results: tuple[tuple[Path, str], list[Result]] | None = None

    def read(self, path: Path) -> Sheet:
        return Sheet(path, edition_of(path), self.album.corrections(path))

    def photo(self, path: Path) -> Photo:
        with self._decoding:  # a page asks for the picture and the answer at once
            return self._decoded(path, edition_of(path))

    def results(self, sheet: Sheet) -> list[Result]:
        """Exactly what `bodyseg segment` gives."""
        key, known = (sheet.path, sheet.revision), self._results
        if known is None or known[0] != key:
            known = key, self.album.segment(self.photo(sheet.path), sheet.corrections)
            self._results = known
        return known[1]

    def answer(self, sheet: Sheet) -> dict[str, Any]:
        return sheet.with_layers([layers_of(result, exact=True) for result in self.results(sheet)])


def edition_of(path: Path) -> str:
    if not path.is_file():
        raise BodysegError(f"{path} is missing, or is not an ordinary file")
    status = path.stat()
    return f"{status.st_mtime_ns}.{status.st_size}"
