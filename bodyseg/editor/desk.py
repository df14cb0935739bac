"""What the page can ask for, with nothing of HTTP in it. A photo goes by its place in the list."""

import contextlib
import dataclasses
import functools
import io
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from bodyseg.batch import Album, Conflict, Entry, Person
from bodyseg.editor.finisher import Finisher
from bodyseg.editor.layers import layers_of, stored_layers
from bodyseg.editor.sheets import Sheet, Sheets, edition_of
from bodyseg.errors import BodysegError
from bodyseg.exports import cut_out
from bodyseg.hints import Hints, checked_hints
from bodyseg.images import Photo, open_photo
from bodyseg.images.bands import as_image
from bodyseg.pipeline import segment_with
from bodyseg.pipeline.api import MOST_BOXES
from bodyseg.result import Result
from bodyseg.settings import PRESETS, Settings

OTHER_ANSWERS = 6
QUICK_STEPS = PRESETS["balanced"].steps // 8
WARM_UP_DELAY = 0.1  # seconds, in which the first answer is sent
THUMBNAIL_SIDE = 112
SCREEN_SIDE, LARGEST_SIDE = 2560, 8192  # of a picture as it opens, and once it is zoomed into


class Desk:
    """An album, open for correcting. Close it to finish writing its files."""

    def __init__(self, album: Album) -> None:
        self._album, self._sheets = album, Sheets(album)
        self._is_warm = False
        self._first_entries = album.entries()
        self.paths = [entry.photo for entry in self._first_entries]
        self._numbers = {path: number for number, path in enumerate(self.paths)}
        behind = [entry.photo for entry in self._first_entries if entry.behind]
        unseen = [entry.photo for entry in self._first_entries if entry.people is None]
        self._finisher = Finisher(album, unseen)
        for path in behind:  # as after a kill between saving and writing
            self._finisher.request(path)

    def close(self) -> None:
        self._finisher.close()

    def rows(self) -> list[dict[str, Any]]:
        entries = self._first_entries or self._album.entries()
        self._first_entries = []  # they spare the first page a second look at every folder
        return [self._row(entry) for entry in entries]

    def news(self, since: int, shown: Path | None) -> dict[str, Any]:
        """The rows that have changed, and how things stand with the photo that is showing."""
        changed, answer = self._finisher.changed[since:], self._finisher.answer
        try:
            revision = shown and self._sheets.read(shown).revision
        except BodysegError:
            revision = None
        return {
            "since": since + len(changed),
            "rows": [self._row(self._album.entry(path)) for path in set(changed)],
            "revision": revision,
            "exact": answer[1]["revision"] if answer and answer[0] == shown else None,
            "problem": self._finisher.tables_problem,
        }

    def answer(self, path: Path) -> dict[str, Any]:
        """The photo's corrections and results: those of its files if it can, which is quickest.

        Files that do not follow the photo and its corrections are made anew.
        """
        sheet, finished = self._sheets.read(path), self._finisher.answer
        is_due, agrees = self._finisher.is_requested(path), True
        is_current = not is_due and self._album.is_current(path)
        if finished and finished[0] == path and finished[1]["revision"] == sheet.revision:
            answer = finished[1]
        elif is_current and (layers := stored_layers(self._album.entry(path).folder)) is not None:
            answer = sheet.with_layers(layers)
            self._warm_up(path)
        else:
            self._finisher.hold_off()
            answer = self._sheets.answer(sheet)
            agrees = not is_current or self._album.follows_settings(path)
        if not is_due and not is_current:
            self._finisher.request(path)
        notice = sheet.corrections.notice or self._finisher.notices.get(path)
        return answer | {"notice": notice, "filesAgree": agrees}

    def correct(
        self, path: Path, revision: str, people: Sequence[Person] | None, redo: Sequence[int]
    ) -> dict[str, Any]:
        """Save everyone's corrections, and give a quick answer for the people numbered in `redo`.

        Raises
        ------
        Conflict
            If the photo or its corrections are no longer those of `revision`.
        """
        self._finisher.hold_off()
        sheet, photo = self._sheets.read(path), self._sheets.photo(path)
        if sheet.revision != revision:
            raise Conflict("the photo or its corrections were changed elsewhere")
        _check(people or (), photo)
        changed = [person for number, person in enumerate(people or ()) if number in redo]
        layers = [self._quick_layers(photo, person) for person in changed]
        saved = self._album.save(path, people, sheet.corrections.revision)
        self._finisher.notices.pop(path, None)
        self._finisher.request(path)
        return {"revision": Sheet(path, sheet.edition, saved).revision, "layers": layers}

    def rewrite(self, path: Path) -> None:
        self._finisher.request(path)

    def other_answers(self, path: Path, person: int) -> list[dict[str, Any]]:
        from bodyseg.editor.steering import hints_towards  # slow to import

        result = self._result(path, person)
        return [
            layers_of(other) | {"hints": hints_towards(result, other).to_json()}
            for other in result.draws(OTHER_ANSWERS)
        ]

    def chains(self, path: Path, person: int) -> str:
        from bodyseg.plotting.viewer import viewer_page  # slow to import

        return viewer_page(self._result(path, person).trace)  # type: ignore[arg-type]

    def cut_out(self, path: Path, person: int | None, classes: list[str], small: bool) -> bytes:
        """A PNG of one person or everyone, at the photo's size or, if `small`, a screen's."""
        everyone = self._sheets.results(self._sheets.read(path))
        results = everyone if person is None else [self._result(path, person)]
        picture = cut_out(self._sheets.photo(path), results, classes or None)
        if small and max(picture.size) > SCREEN_SIDE:
            picture = picture.reduce(-(-max(picture.size) // SCREEN_SIDE))
        return _encoded(picture, "PNG", compress_level=1)

    def picture(self, path: Path, large: bool) -> tuple[bytes, tuple[int, int]]:
        """A JPEG of the photo, upright and in sRGB as bodyseg sees it; and the photo's own size."""
        photo = self._sheets.photo(path)
        picture = _within(photo, LARGEST_SIDE if large else SCREEN_SIDE)
        return _encoded(picture, "JPEG", quality=93, subsampling=0), photo.size

    def thumbnail(self, path: Path) -> bytes:
        return _thumbnail(path, edition_of(path))

    def _quick_layers(self, photo: Photo, person: Person) -> dict[str, Any]:
        settings, seed = _quick(self._album.batch.settings), self._album.batch.seed
        return layers_of(segment_with(photo, person.box, settings, seed, person.hints))

    def _warm_up(self, path: Path) -> None:
        """Answer a click that nobody made, so that the first real one finds the models loaded."""

        def rehearse() -> None:
            with contextlib.suppress(BodysegError):  # the real click will report it
                photo = self._sheets.photo(path)
                hints = Hints(person=[(photo.width / 2, photo.height / 2)])
                self._quick_layers(photo, Person((0, 0, *photo.size), hints))

        if not self._is_warm:
            self._is_warm = True
            threading.Timer(WARM_UP_DELAY, rehearse).start()

    def _result(self, path: Path, person: int) -> Result:
        results = self._sheets.results(self._sheets.read(path))
        if not 0 <= person < len(results):
            raise BodysegError(f"{path.name} has no person {person + 1}")
        return results[person]

    def _row(self, entry: Entry) -> dict[str, Any]:
        return {
            "id": self._numbers[entry.photo],
            "name": entry.name,
            "people": entry.people,
            "quality": entry.quality,
            "corrected": entry.corrected,
            "waiting": self._finisher.is_waiting(entry.photo),
            "problem": self._finisher.problems.get(entry.photo),
        }


def _check(people: Sequence[Person], photo: Photo) -> None:
    if len(people) > MOST_BOXES:
        raise BodysegError(f"a photo may have at most {MOST_BOXES} people")
    for box, hints in people:
        if box is not None:
            photo.check_box(box)
        if not len(checked_hints(hints, photo.size).on_person) and box is None:
            raise BodysegError("a person needs a box, or a mark that says who is meant")


def _quick(settings: Settings) -> Settings:
    """The settings of the answer to a click, which the exact one soon replaces."""
    quick = dataclasses.replace(settings, refine=False, steps=min(settings.steps, QUICK_STEPS))
    if not settings.network:
        return quick
    # The network's maps decide the mask, and leave the chains little to search for.
    warmup = min(settings.warmup, PRESETS["balanced"].warmup)
    return dataclasses.replace(
        quick, detector=False, mirror=False, warmup=warmup, chains=min(quick.chains, 4)
    )


def _within(photo: Photo, side: int) -> Image.Image:
    return as_image(photo.halved(0)).reduce(1 << ((max(photo.size) - 1) // side).bit_length())


@functools.lru_cache(4096)
def _thumbnail(path: Path, edition: str) -> bytes:
    small = _within(open_photo(path), 4 * THUMBNAIL_SIDE)
    return _encoded(ImageOps.contain(small, (THUMBNAIL_SIDE, THUMBNAIL_SIDE)), "JPEG", quality=85)


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, icc_profile=None, **options)
    return file.getvalue()
