"""Telling from a CSV file's header which column holds what."""

import itertools
import re
import unicodedata
from collections.abc import Collection

from bodyseg.errors import BodysegError

CORNERS, EXTENT = ("x0", "y0", "x1", "y1"), ("x", "y", "width", "height")
CLASS_COLUMNS = (
    *("class", "classname", "label", "labelname", "category", "categoryname", "name"),
    *("classid", "categoryid"),
)

_HEADINGS = {
    "file": ("file", "filename", "filepath", "path", "imagepath", "imagename", "image", "photo"),
    "viewpoint": ("viewpoint", "view", "orientation", "angle", "degrees"),
    **{name: (name,) for name in CLASS_COLUMNS},
}
_STARTS = [("x0", "y0"), ("xmin", "ymin"), ("left", "top"), ("xtl", "ytl"), ("x", "y")]
_ENDS = [("xmax", "ymax"), ("right", "bottom"), ("xbr", "ybr"), ("x2", "y2")]
_FIRST_OR_SECOND = ("x1", "y1")
_SIZES = [("width", "height"), ("w", "h")]

Pair = tuple[int, int]


def heading(cell: str) -> str:
    """'File name' as 'filename' and 'X0 (px)' as 'x0'."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", unicodedata.normalize("NFKC", cell).casefold())


def find_columns(cells: list[str]) -> dict[str, int]:
    """The place of each column that we know, under our name for it."""
    headings = [heading(cell) for cell in cells]
    columns = {
        column: headings.index(name)
        for column, names in _HEADINGS.items()
        for name in reversed(names)  # the first name wins
        if name in headings
    }
    return columns | next(iter(_boxes(headings)), {}) if "file" in columns else columns


def box_columns(columns: Collection[str]) -> tuple[str, ...]:
    return next((layout for layout in (CORNERS, EXTENT) if set(layout) <= set(columns)), ())


def check_header(cells: list[str], columns: dict[str, int]) -> None:
    """Refuse a header that could be read in two ways, or has only part of a box."""
    headings = [heading(cell) for cell in cells]
    for column, place in columns.items():
        if headings.count(headings[place]) > 1 and column not in EXTENT[2:]:
            raise BodysegError(f"two columns are called {cells[place]!r}")
    readings = [",".join(cells[at] for at in box.values()) for box in _boxes(headings)]
    if len(readings) > 1:
        raise BodysegError(
            f"the box could be {readings[0]!r} or {readings[1]!r}; "
            "rename or delete the columns that are not the box's"
        )
    if not readings and set(headings) & set(itertools.chain(*_STARTS[:3], *_ENDS, ["x1", "y1"])):
        raise BodysegError("a box needs the columns 'x0,y0,x1,y1' or 'x,y,width,height'")


def _boxes(headings: list[str]) -> list[dict[str, int]]:
    """The likeliest readings of the box. A width and a height may well be the photo's."""
    plain = [re.sub("^(bbox|box|bb)", "", name) for name in headings]
    starts, ends, either = (_pairs(plain, n) for n in (_STARTS, _ENDS, [_FIRST_OR_SECOND]))
    # Beside a first corner that says that it is one, a bare x and y are some other point.
    corners = _pairs(plain, _STARTS[:-1])
    if corners and (ends or either):
        starts = corners
    elif either and not corners and (ends or not starts):
        starts, either = either, []
    layout, others = CORNERS, ends + either
    if not others or not starts:
        sizes = _pairs(plain, _SIZES)
        prefixed = [size for size in sizes if plain[size[0]] != headings[size[0]]]
        following = [size for size in sizes if any(min(size) == max(s) + 1 for s in starts)]
        layout, others = EXTENT, prefixed or following or sizes
    return [dict(zip(layout, a + b, strict=True)) for a in starts for b in others]


def _pairs(headings: list[str], names: list[tuple[str, str]]) -> list[Pair]:
    def places(name: str) -> list[int]:
        return [at for at, each in enumerate(headings) if each == name]

    return [pair for x, y in names for pair in zip(places(x), places(y), strict=False)]
