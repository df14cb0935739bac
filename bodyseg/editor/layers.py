"""A result as the page draws it: the maps of the person's window, at a screen's size."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.images import window_around
from bodyseg.images.decoding import decode_labels
from bodyseg.model.labels import VIEWPOINTS, Keypoint
from bodyseg.plotting.web import doubt_of, packed
from bodyseg.result import Result

QUICK_SIDE, EXACT_SIDE = 720, 2048  # the most pixels along a map's longer side
LABEL_MAPS = ("clothing", "garments", "parts")
STORED_MAPS = (*LABEL_MAPS, "people", "probability")
_DOUBT_OF_LEVEL = doubt_of(np.arange(256) / 255)


def layers_of(result: Result, exact: bool = False) -> dict[str, Any]:
    """Plain values for JSON.

    Exact maps are the full-size ones reduced. The others take a time that the photo's size does
    not change.
    """
    window = result.maps.window[:4]
    size = _size_of(window, EXACT_SIDE if exact else QUICK_SIDE)
    if exact:
        maps = {name: _reduced(getattr(result, name), window, size) for name in LABEL_MAPS}
    else:
        maps = {name: result.preview(name, size, window) for name in LABEL_MAPS}
    maps["doubt"] = doubt_of(result.maps.probability)
    return _pictures(maps, window) | {
        "box": [float(side) for side in result.box],
        "keypoints": result.keypoints.round(2).tolist(),
        "viewpoints": result.viewpoint_probabilities.round(3).tolist(),
        "quality": float(result.quality),
    }


def stored_layers(folder: Path) -> list[dict[str, Any]] | None:
    """Everyone's exact layers, read from a photo's files; None if it lacks any that they need."""
    paths = {name: folder / f"{name}.png" for name in STORED_MAPS}
    if not all(path.exists() for path in (*paths.values(), folder / "people.json")):
        return None
    people = json.loads((folder / "people.json").read_bytes())["people"]
    stored = {name: decode_labels(path) for name, path in paths.items()}
    return [_stored_person(stored, person) for person in people]


def _stored_person(stored: Mapping[str, np.ndarray], person: dict[str, Any]) -> dict[str, Any]:
    own = Image.fromarray((stored["people"] == person["number"]).view(np.uint8))
    corners = np.array([person["box"], own.getbbox() or person["box"]])
    reach = np.concatenate([corners.min(axis=0)[:2], corners.max(axis=0)[2:]])
    window = window_around(own.size, reach)[:4]
    size = _size_of(window, EXACT_SIDE)
    maps = {name: _reduced(labels, window, size) for name, labels in stored.items()}
    maps["doubt"] = _DOUBT_OF_LEVEL[maps.pop("probability")]
    is_own = maps.pop("people") == person["number"]
    maps |= {name: maps[name] * is_own for name in LABEL_MAPS}
    joints = (person["keypoints"][keypoint.name.lower()] for keypoint in Keypoint)
    return _pictures(maps, window) | {
        "box": person["box"],
        "keypoints": [[joint["x"], joint["y"], joint["visibility"]] for joint in joints],
        "viewpoints": [person["viewpoint_probabilities"][str(angle)] for angle in VIEWPOINTS],
        "quality": person["quality"],
    }


def _pictures(maps: dict[str, np.ndarray], window: Any) -> dict[str, Any]:
    """Each map comes with the width of its rows."""
    maps = maps | {"mask": (maps["garments"] > 0).view(np.uint8)}  # a bag has no clothing class
    return {
        "window": [int(side) for side in window],
        "maps": {name: [packed(each, effort=1), each.shape[1]] for name, each in maps.items()},
    }


def _size_of(window: Any, most: int) -> Any:
    extent = np.subtract(window[2:], window[:2])
    return tuple(np.ceil(extent * min(most / extent.max(), 1)).astype(int).tolist())


def _reduced(labels: np.ndarray, window: Any, size: Any) -> np.ndarray:
    return np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST, window))
