"""Reading CSV files of boxes and of viewpoints, as people and spreadsheets save them."""

import csv
import io
import itertools
import logging
import re
import reprlib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.datasets.headings import (
    CLASS_COLUMNS,
    CORNERS,
    EXTENT,
    box_columns,
    check_header,
    find_columns,
    heading,
)
from bodyseg.datasets.records import blame, check_box, read_text
from bodyseg.errors import BodysegError
from bodyseg.exports.rows import from_text
from bodyseg.model.labels import VIEWPOINTS, Box

_DELIMITERS = ",;\t|"
_PEOPLE = {
    *("person", "persons", "people", "pedestrian", "pedestrians", "human", "personsitting"),
    *("man", "woman", "boy", "girl", "child", "adult", "male", "female"),
    *("rider", "cyclist", "player", "personne", "persona", "pessoa", "mensch"),
}
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d{1,2})?)(?:px|°|deg|degrees)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_log = logging.getLogger("bodyseg")


@dataclass(frozen=True)
class LabelledView:
    """A photo with its person's true viewpoint, and their box if it is known."""

    image: Path
    viewpoint: int
    box: Box | None
    origin: str


@dataclass(frozen=True)
class _Row:
    """The cells of the columns that we know, under our names for them."""

    cells: dict[str, str]
    delimiter: str
    origin: str

    def text(self, column: str) -> str:
        if not self.cells[column]:
            raise BodysegError(f"the {column} is missing")
        return self.cells[column]

    def file(self) -> PurePosixPath:
        return PurePosixPath(from_text(self.text("file")).replace("\\", "/"))

    def number(self, column: str) -> float:
        typed = self.text(column)
        plain = unicodedata.normalize("NFKC", typed).lower().replace("−", "-")
        match = _NUMBER.fullmatch("".join(plain.split()))
        if not match:
            raise BodysegError(f"the {column} is {typed!r}, which is not a number")
        # Only where semicolons separate the cells can a point group thousands.
        unsure = _THOUSANDS_OR_DECIMALS.fullmatch(match[1])
        if unsure and (unsure[1] == "," or self.delimiter == ";"):
            raise BodysegError(
                f"the {column} is {typed!r}, where {unsure[1]!r} may mark thousands or decimals; "
                "write it with no thousands separator and at most two decimals"
            )
        return float(match[1].replace(",", "."))

    def sides(self) -> np.ndarray | None:
        """None if the file has no box columns, or this row leaves them all empty or 0."""
        columns = box_columns(self.cells)
        if not any(self.cells[column] for column in columns):
            return None
        sides = np.array([self.number(column) for column in columns])
        if columns == EXTENT:
            sides[2:] += sides[:2]
        return sides if sides.any() else None

    def box(self) -> Box | None:
        return None if (sides := self.sides()) is None else check_box(sides)

    def viewpoint(self) -> int:
        degrees = self.number("viewpoint")
        if degrees % 360 not in VIEWPOINTS or abs(degrees) > 360:
            raise BodysegError(f"the viewpoint is {degrees:g}, not one of the degrees {VIEWPOINTS}")
        return int(degrees % 360)


def read_viewpoints(path: PathLike) -> list[LabelledView]:
    """Read the columns `file` and `viewpoint`, and a box's if they are there.

    File names are relative to the CSV file. With only those two columns, the header is optional.
    """
    views, home = [], Path(path).absolute().parent
    for row in _read_rows(Path(path), [("file", "viewpoint")], header_optional=True):
        with blame(row.origin):
            image = _existing(home, row.file())
            if image is None:
                raise BodysegError(f"the photo {home / row.file()} is missing")
            views.append(LabelledView(image, row.viewpoint(), row.box(), row.origin))
    return views


def read_boxes(path: PathLike, photos: Sequence[Path]) -> dict[Path, list[Box]]:
    """The boxes of those `photos` that a CSV file names, a row for each person.

    The columns are `file` and either `x0, y0, x1, y1` or `x, y, width, height`. A file is a path
    from the CSV's folder, or as much of the end of a photo's path as tells it from the others.
    Rows with no box, or whose class is not a person, are passed over.
    """
    index = _PhotoIndex(photos, Path(path).parent)
    boxes: dict[Path, list[Box]] = {}
    for row in _of_people(_read_rows(Path(path), [("file", *CORNERS), ("file", *EXTENT)]), path):
        with blame(row.origin):
            photo, sides = index.find(row.file()), row.sides()
        if photo is not None and sides is not None:
            try:
                box = check_box(sides)
                boxes.setdefault(photo, []).append(box)
            except BodysegError as error:
                _log.warning("Left out %s: %s", row.origin, error)
    if not boxes:
        raise BodysegError(f"{path} has no box for any of these photos")
    return boxes


def _of_people(rows: list[_Row], path: PathLike) -> list[_Row]:
    """The rows whose class, if they have one, is a person."""
    columns = [column for column in CLASS_COLUMNS if column in rows[0].cells]
    classes = {column: [heading(row.cells[column]) for row in rows] for column in columns}
    for column, names in classes.items():
        if _PEOPLE.intersection(names):
            is_person = [not name or name in _PEOPLE for name in names]
            if others := [row for row, yes in zip(rows, is_person, strict=True) if not yes]:
                listed = reprlib.repr(sorted({row.cells[column] for row in others}))[1:-1]
                _log.warning("%s: passed over %d of its rows, for %s", path, len(others), listed)
            return list(itertools.compress(rows, is_person))
    for column, names in classes.items():
        # A lone class is a person, whether that is 0, as in YOLO, or 1, as in COCO.
        if column != "name" and set(names) - {""} not in (set(), {"0"}, {"1"}):
            listed = reprlib.repr(sorted({row.cells[column] for row in rows}))[1:-1]
            raise BodysegError(
                f"{path}: cannot tell which rows are people, since the {column} column holds "
                f"{listed}. Write 'person' there for each, or delete the column if all are"
            )
    return rows


class _PhotoIndex:
    """Finds the photo that a typed name means."""

    def __init__(self, photos: Sequence[Path], home: Path) -> None:
        self._home = home
        self._folders = {home, Path(), *(photo.parent for photo in photos)}
        self._by_path = {photo.resolve(): photo for photo in photos}
        self._by_ending: dict[str, list[Path]] = {}
        for photo in photos:
            parts = photo.absolute().parts
            for start in range(1, len(parts)):
                self._by_ending.setdefault(_fold("/".join(parts[start:])), []).append(photo)

    def find(self, name: PurePosixPath) -> Path | None:
        """None for a real photo that is not part of this run."""
        if beside := _existing(self._home, name):
            return self._by_path.get(beside.resolve())
        matches = self._by_ending.get(_fold(str(name)), [])
        matches = [photo for photo in matches if photo.name == name.name] or matches
        if len(matches) > 1:
            raise BodysegError(f"{name} could be {matches[0]} or {matches[1]}; add its folder")
        if not matches and not any(_existing(folder, name) for folder in self._folders):
            lost = '; if letters turned into "?", save the file as "CSV UTF-8"' * ("?" in str(name))
            raise BodysegError(f"there is no photo called {name}{lost}")
        return matches[0] if matches else None


def _existing(folder: Path, name: PurePosixPath) -> Path | None:
    """Macs store an accent apart from its letter, and keyboards type the two as one."""
    spellings = str(name), *(unicodedata.normalize(form, str(name)) for form in ("NFC", "NFD"))
    return next((folder / each for each in spellings if (folder / each).is_file()), None)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _read_rows(
    path: Path, layouts: list[tuple[str, ...]], header_optional: bool = False
) -> list[_Row]:
    """The rows below the header, which is the first line that has all the columns of a layout."""
    text = read_text(path)
    readings = {delimiter: list(_split(text, delimiter, path)) for delimiter in _DELIMITERS}
    for delimiter, lines in readings.items():
        for position, (number, cells) in enumerate(lines):
            columns = find_columns(cells)
            if any(set(layout) <= columns.keys() for layout in layouts):
                with blame(f"{path}, line {number}"):
                    check_header(cells, columns)
                return _rows(path, delimiter, columns, cells, lines[position + 1 :])
    for delimiter, lines in readings.items():
        columns = {name: place for place, name in enumerate(layouts[0])}
        if header_optional and lines and len(lines[0][1]) == len(columns):
            return _rows(path, delimiter, columns, list(columns), lines)
    wanted = " or ".join(repr(",".join(layout)) for layout in layouts)
    raise BodysegError(f"{path} needs a header line with the columns {wanted}")


def _split(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The number and cells of each line that is neither empty nor a comment."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].startswith("#")):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BodysegError(f"{path}, line {reader.line_num}: {error}") from None


def _rows(
    path: Path,
    delimiter: str,
    columns: dict[str, int],
    header: list[str],
    lines: list[tuple[int, list[str]]],
) -> list[_Row]:
    rows = []
    for number, cells in lines:
        origin = f"{path}, line {number}"
        if len(cells) > len(header):
            raise BodysegError(
                f"{origin}: {len(cells)} cells under {len(header)} headings; "
                f"put quotes round a cell that holds {delimiter!r}"
            )
        if cells != header:
            cells = cells + [""] * (len(header) - len(cells))
            rows.append(_Row({name: cells[at] for name, at in columns.items()}, delimiter, origin))
    if not rows:
        raise BodysegError(f"{path} has a header but no rows")
    return rows
