"""hints.json: what the user has said about the people of one photo."""

import dataclasses
import hashlib
import itertools
import json
import math
import os
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bodyseg.core.storage import atomic_write
from bodyseg.errors import BodysegError
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.model.labels import Box

HINTS = "hints.json"
HINTS_VERSION = 1
_FORMAT = "bodyseg hints"
_SAME_PERSON = 0.5  # the IoU of an old and a new box


class Conflict(BodysegError):
    """The corrections were changed by someone else since they were read."""


class Person(NamedTuple):
    """The box may be None where the hints say who is meant."""

    box: Box | None
    hints: Hints = NO_HINTS


@dataclass(frozen=True)
class Corrections:
    """What holds for a photo.

    Attributes
    ----------
    people : everyone in it, so that a deleted person is simply absent; None to search for them.
    revision : stands for the file as it was read; "" if there was none that holds.
    given : the boxes that a run was last given. Giving them again leaves later edits alone.
    notice : if the file was made for other pixels and so does not hold, a sentence that says so.
    """

    people: tuple[Person, ...] | None = None
    revision: str = ""
    given: tuple[Box, ...] = ()
    notice: str | None = None

    def with_boxes(self, given: tuple[Box, ...], usable: Sequence[Box]) -> "Corrections":
        """These boxes in place of the people. A box round the same person inherits their hints."""
        earlier, people = [each for each in self.people or () if each.hints], []
        for box in usable:
            overlaps = [_overlap(box, each.box) if each.box else 0 for each in earlier]
            inherits = overlaps and max(overlaps) > _SAME_PERSON
            hints = earlier.pop(overlaps.index(max(overlaps))).hints if inherits else NO_HINTS
            people.append(Person(box, hints))
        return dataclasses.replace(self, people=tuple(people), given=given)

    @property
    def edited(self) -> bool:
        """Whether they say more than the boxes that were given."""
        return self.people is not None and self.people != (tuple(map(Person, self.given)) or None)


def revision_in(folder: Path) -> str:
    return _revision(_stored_bytes(folder))


def read_corrections(folder: Path, content: str, name: str) -> Corrections:
    """The corrections that hold for the photo called `name`, whose bytes hash to `content`."""
    stored = _stored_bytes(folder)
    if stored is None:
        return Corrections()
    try:
        fields = _checked(json.loads(stored))
        people = tuple(map(_person, fields["people"]))
        given = tuple(map(_box, fields.get("given", ())))
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise BodysegError(
            f"cannot use {folder / HINTS}: {error}. Mend it, or delete it to start afresh"
        ) from None
    if fields.get("content", content) != content:
        notice = f"{name} has changed since it was corrected, so the corrections are set aside"
        return Corrections(notice=notice)
    return Corrections(people, _revision(stored), given)


def write_corrections(folder: Path, corrections: Corrections, content: str) -> str:
    """Store them, on the disk and not only in its cache, and return their new revision."""
    if corrections.people is None:
        (folder / HINTS).unlink(missing_ok=True)
        return ""
    people = [
        {"box": None if box is None else _box(box), "hints": hints.to_json()}
        for box, hints in corrections.people
    ]
    fields = {"format": _FORMAT, "version": HINTS_VERSION, "content": content}
    stored = json.dumps(fields | {"given": corrections.given, "people": people}).encode() + b"\n"
    _store(folder / HINTS, stored)
    return _revision(stored)


def copy_corrections(folder: Path, target: Path) -> None:
    if (stored := _stored_bytes(folder)) is not None:
        _store(target / HINTS, stored)


def keep_aside(folder: Path, target: Path) -> str:
    """Copy the folder's corrections into `target` under a spare name, which is returned."""
    spare = (f"hints.old-{number}.json" for number in itertools.count(1))
    name = next(name for name in spare if not os.path.lexists(folder / name))
    _store(target / name, _stored_bytes(folder) or b"")
    return name


def _store(path: Path, stored: bytes) -> None:
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        file.write(stored)
        file.flush()
        os.fsync(file.fileno())


def _stored_bytes(folder: Path) -> bytes | None:
    try:
        return (folder / HINTS).read_bytes()
    except FileNotFoundError:
        return None


def _revision(stored: bytes | None) -> str:
    """A hash and not a counter, so that an edit by hand is noticed too."""
    return "" if stored is None else hashlib.sha256(stored).hexdigest()[:16]


def _checked(fields: Any) -> dict[str, Any]:
    if not isinstance(fields, dict) or fields.get("format") != _FORMAT:
        raise ValueError(f'its "format" is not "{_FORMAT}"')
    if fields.get("version") != HINTS_VERSION:
        raise ValueError(
            f"it has version {fields.get('version')!r}, and this bodyseg reads {HINTS_VERSION}; "
            "a newer one may read it"
        )
    if not isinstance(fields.get("people"), list):
        raise ValueError('it has no list of "people"')
    return fields


def _person(fields: Any) -> Person:
    if not isinstance(fields, dict) or not fields.keys() <= set(Person._fields):
        raise ValueError(f'a person has a "box" and "hints", not {reprlib.repr(fields)}')
    box = fields.get("box")
    return Person(None if box is None else _box(box), Hints.from_json(fields.get("hints", {})))


def _box(sides: Any) -> Box:
    if isinstance(sides, str | dict) or len(sides) != 4 or not all(map(math.isfinite, sides)):
        raise BodysegError(f"a box is four finite numbers, not {reprlib.repr(sides)}")
    x0, y0, x1, y1 = map(float, sides)
    return x0, y0, x1, y1


def _overlap(a: Box, b: Box) -> float:
    shared = math.prod(max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return shared / (sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (a, b)) - shared)
