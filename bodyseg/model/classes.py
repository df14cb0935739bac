"""Classes of pixels by the names that users type."""

import re
import reprlib
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np

from bodyseg.errors import BodysegError, advice
from bodyseg.model.labels import Clothing, Garment, Limb, Part

Classes = str | IntEnum | Iterable[str | IntEnum]
"""Names, in a list or with commas between them, or members of the enumerations."""

_MAPS: dict[type[IntEnum], str] = {
    Part: "parts",
    Limb: "limbs",
    Clothing: "clothing",
    Garment: "garments",
}
# Where two maps share a name the later has it, so "hair" is the garment, which leaves out hats.
_CLASSES = {member.name.lower(): member for kind in _MAPS for member in kind if member}
CLASS_NAMES = tuple(sorted(_CLASSES))


def checked_classes(classes: Classes) -> tuple[str, ...]:
    """Names as they stand in `CLASS_NAMES`, from a list of them or from text with commas."""
    return tuple(dict.fromkeys(member.name.lower() for member in class_members(classes)))


def class_tables(classes: Classes) -> dict[str, np.ndarray]:
    """For each map of a result that has some of the classes, which of its values they are."""
    tables: dict[str, np.ndarray] = {}
    for member in class_members(classes):
        tables.setdefault(_MAPS[type(member)], np.zeros(len(type(member)), bool))[member] = True
    return tables


def class_members(classes: Classes) -> list[IntEnum]:
    """Each class as a member of `Garment`, `Clothing`, `Limb` or `Part`."""
    items: Any = [classes] if isinstance(classes, str) or not np.iterable(classes) else classes
    members: list[IntEnum] = []
    for item in items:
        if isinstance(item, str):
            members += [_named(word) for word in item.split(",") if word.strip()]
        elif type(item) in _MAPS and item:
            members.append(item)
        else:
            raise BodysegError(f'a class is a name such as "dress", not {reprlib.repr(item)}')
    if not members:
        raise BodysegError(f"no class was named; choose from {', '.join(CLASS_NAMES)}")
    return members


def _named(word: str) -> IntEnum:
    name = re.sub(r"[\s_-]+", "_", word.strip().lower())
    if name not in _CLASSES:
        raise BodysegError(f"unknown class {word.strip()!r}; {advice(name, CLASS_NAMES, 0.75)}")
    return _CLASSES[name]
