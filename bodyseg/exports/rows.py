"""The rows of people.csv."""

from collections.abc import Mapping
from typing import Any

_SIDES = ("x0", "y0", "x1", "y1")
_COPIED = ("score", "quality", "viewpoint", "sleeves", "trousers", "area", "depth")
PERSON_COLUMNS = ("number", *_SIDES, *_COPIED)
_FORMULA_STARTS = tuple("=+-@\t\r\n＝＋－＠'")


def row_of(person: Mapping[str, Any]) -> dict[str, Any]:
    """The cells for one of the people in people.json."""
    cells = {**person, **dict(zip(_SIDES, person["box"], strict=True))}
    return {column: cells.get(column) for column in PERSON_COLUMNS}


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, but not after an apostrophe."""
    return "'" + cell if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell
