"""Reading a data folder's people.jsonl and scenes.jsonl."""

import dataclasses
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bodyseg.datasets.records import (
    LabelledPhoto,
    Person,
    as_numbers,
    blame,
    check_box,
    check_keypoints,
    read_text,
)
from bodyseg.errors import BodysegError, suggestion
from bodyseg.model.labels import VIEWPOINTS, Keypoint

Record = TypeVar("Record", Person, LabelledPhoto)
Row = dict[str, Any]

_FILES = {"image", "mask", "clothing", "garments", "limbs", "instances"}


def read_lines(path: Path, record: type[Record], split: str) -> list[Record]:
    """The people or photos of one split, from a file with a JSON object on each line."""
    fields = [field.name for field in dataclasses.fields(record)]
    fields = [name for name in fields if name in _FILES or name in _CHECKS]
    required = ("split", "image", "box" if record is Person else "boxes")
    records: dict[str, Record] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        origin = f"{path}, line {number}"
        with blame(origin):
            row = _parse(line, required)
            if _text("split", row["split"]) != split:
                continue
            _refuse_misspellings(row, fields)
            values: Row = {"id": f"{row['image']}-{number}", "source": "data", "origin": origin}
            if record is LabelledPhoto and "keypoints" in row:
                values["keypoints"] = _everyones_keypoints(row.pop("keypoints"), row["boxes"])
            values |= {name: _value(name, row[name], path.parent) for name in fields if name in row}
            if values["id"] in records:
                raise BodysegError(f"the id {values['id']!r} is on an earlier line too")
            records[values["id"]] = record(**values)
    return list(records.values())


def _parse(line: str, required: tuple[str, ...]) -> Row:
    try:
        row = json.loads(line)
    except json.JSONDecodeError as error:
        raise BodysegError(f"not valid JSON: {error.msg} at column {error.colno}") from None
    if not isinstance(row, dict):
        raise BodysegError("each line must be one JSON object")
    row = {name: value for name, value in row.items() if value is not None}
    for name in required:
        if name not in row:
            raise BodysegError(f"the field {name!r} is missing")
    return row


def _refuse_misspellings(row: Row, fields: list[str]) -> None:
    """Other fields are the user's own business, but a misspelt label would be lost unnoticed."""
    for name in row.keys() - fields:
        absent = [field for field in fields if field not in row]
        if question := suggestion(name.lower(), absent, 0.85):
            raise BodysegError(f"unknown field {name!r}; {question}")


def _value(name: str, value: Any, folder: Path) -> Any:
    if name not in _FILES:
        return _CHECKS[name](name, value)
    path = folder / _text(name, value).replace("\\", "/")
    if not path.is_file():
        raise BodysegError(f"the {name} file {path} is missing")
    return path


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | int) or value == "":
        raise BodysegError(f"{name} must be text, not {value!r}")
    return str(value)


def _flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise BodysegError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def _viewpoint(name: str, value: Any) -> int:
    if value not in VIEWPOINTS:
        raise BodysegError(f"{name} must be one of {VIEWPOINTS}, not {value!r}")
    return int(value)


def _names(name: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list):
        raise BodysegError(f"{name} must be a list of field names, not {value!r}")
    return tuple(value)


def _boxes(name: str, value: Any) -> np.ndarray:
    if not isinstance(value, list):
        raise BodysegError(f"{name} must be a list of boxes, not {value!r}")
    return np.array([as_numbers(box, (4,), "each box") for box in value]).reshape(-1, 4)


def _everyones_keypoints(value: Any, boxes: Any) -> np.ndarray:
    if not isinstance(value, list) or len(value) != len(_boxes("boxes", boxes)):
        raise BodysegError("keypoints must be a list with an entry, or null, for each box")
    unplaced = np.zeros((len(Keypoint), 3))
    poses = [
        unplaced if pose is None else _CHECKS["keypoints"]("keypoints", pose) for pose in value
    ]
    return np.reshape(poses, (-1, *unplaced.shape))


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "id": _text,
    "source": _text,
    "split": _text,
    "box": lambda name, value: _whole_if_possible(check_box(as_numbers(value, (4,), name))),
    "boxes": _boxes,
    "keypoints": lambda name, value: check_keypoints(as_numbers(value, (len(Keypoint), 3), name)),
    "upright": _flag,
    "hard": _flag,
    "viewpoint": _viewpoint,
    "model_labelled": _names,
}


def _whole_if_possible(box: tuple[float, ...]) -> tuple[float, ...]:
    """Whole sides stay ints, so that they can slice the picture."""
    return tuple(int(side) if side.is_integer() else side for side in box)
