"""A result's file. Whatever is read is checked, since kernels trust what they are given."""

import functools
import json
from typing import Any

import numpy as np

from bodyseg.core.storage import Archive, PathLike, load_arrays, save_arrays
from bodyseg.errors import BodysegError
from bodyseg.hints import Hints, checked_hints
from bodyseg.images import Window
from bodyseg.images.decoding import MAX_PIXELS
from bodyseg.masks.regions import Region
from bodyseg.masks.runs import Runs
from bodyseg.model.labels import VIEWPOINTS, Clothing, Garment, Keypoint, Part
from bodyseg.model.layout import FARTHEST, load_scene, require, scene_arrays, stored_array
from bodyseg.model.scene import LENGTH_NAMES, Field, Scene
from bodyseg.readout.outfits import CODES, code_of, usual_garments
from bodyseg.readout.quality import expected_iou
from bodyseg.result.maps import WindowMaps
from bodyseg.sampling.trace import LARGEST_PICTURE, Trace

FORMAT, VERSION = "result", 2
_TRACE_PREFIX = "trace/"
_ANYWHERE = (-FARTHEST, FARTHEST)
_GREATEST_LEAD = 30.0
# The limits and the type of each map.
_MAPS: dict[str, tuple[tuple[float, float], type]] = {
    "mask": ((0, 1), bool),
    "probability": ((0, 1), np.float32),
    "clothing": ((0, max(Clothing)), np.uint8),
    "parts": ((1, max(Part)), np.uint8),
    "occluder": ((0, 1), bool),
    "garments": ((0, max(Garment)), np.uint8),
    "rival": ((0, CODES - 1), np.uint8),
    "lead": ((0, _GREATEST_LEAD), np.float32),
}
_PLAIN = ("size", "box", "score", "depth", "quality", "lengths", "keypoints", "keypoint_samples")
_RUNS = {"borders": CODES - 1, "edge": 255}  # with their greatest values


def write_fields(path: PathLike, fields: dict[str, Any]) -> None:
    """Save the fields of a `Result`."""
    maps: WindowMaps = fields["maps"]
    arrays = {name: getattr(maps, name) for name in ("window", "picture", *_MAPS)}
    arrays["lead"] = maps.lead.clip(0, _GREATEST_LEAD)
    arrays |= {name: fields[name] for name in (*_PLAIN, "viewpoint_probabilities")}
    arrays |= scene_arrays(fields["scene"]) | {"hints": json.dumps(fields["hints"].to_json())}
    for name in ("outline", "taken"):
        if fields[name] is not None:
            arrays[name] = np.diff(fields[name].ends, prepend=0)  # small steps compress well
    for name in _RUNS:
        if fields[name] is not None:
            arrays |= {f"{name}_values": fields[name].values, f"{name}_runs": fields[name].lengths}
    if fields["trace"] is not None:
        arrays |= {_TRACE_PREFIX + name: a for name, a in fields["trace"].to_arrays().items()}
    try:
        save_arrays(path, FORMAT, VERSION, arrays)
    except OSError as error:
        raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None


def read_fields(path: PathLike) -> dict[str, Any]:
    """The fields of the `Result` in a file of any version."""
    arrays = load_arrays(path, FORMAT, VERSION)
    read = functools.partial(stored_array, arrays, source=path)
    size, window, box = _frame(arrays)
    scene = load_scene(arrays, path)
    if arrays["version"] == 1:
        _upgrade(arrays, window, scene)
    maps = {name: _map(arrays, name, window) for name in _MAPS}
    picture = read("picture", (window.height, window.width, 3), limits=(0, 255), whole=True)
    lengths = tuple(arrays["lengths"].ravel().tolist())
    require(len(lengths) == 2 and set(lengths) <= set(LENGTH_NAMES), path, "its lengths are wrong")
    keypoints = read("keypoints", (len(Keypoint), 3), limits=_ANYWHERE).astype(float)
    samples = read("keypoint_samples", (None, len(Keypoint), 2), limits=_ANYWHERE)
    require(len(samples), path, "it has no keypoint samples")
    chances = read("viewpoint_probabilities", (len(VIEWPOINTS),), limits=(0, 1))
    return {
        "size": size,
        "box": box,
        "maps": WindowMaps(window, picture.astype(np.uint8), **maps),
        "keypoints": keypoints,
        "keypoint_samples": samples.astype(float),
        "viewpoint_probabilities": chances.astype(float),
        "scene": scene,
        "trace": _trace(arrays, size, window),
        "depth": int(read("depth", (), limits=(0, FARTHEST), whole=True)),
        "hints": _hints(arrays, size),
        "lengths": lengths,
        **{name: float(read(name, (), limits=(0, 1))) for name in ("score", "quality")},
        **{name: _region(arrays, name, size) for name in ("outline", "taken") if name in arrays},
        **{name: _runs(arrays, name, window) for name in _RUNS if f"{name}_runs" in arrays},
    }


def _upgrade(arrays: Archive, window: Window, scene: Scene) -> None:
    """Add what version 2 has and version 1 lacks."""
    mask, probability, clothing = (_map(arrays, name, window) for name in list(_MAPS)[:3])
    garments = usual_garments(clothing, scene.state[Field.SKIRT] > 0)
    arrays |= {"garments": garments, "rival": code_of(clothing, garments)}
    arrays |= {"lead": np.full(mask.shape, _GREATEST_LEAD), "hints": np.array("{}")}
    arrays["quality"] = np.array(expected_iou(mask, probability))
    arrays["lengths"] = np.array([scene.sleeves, scene.trousers])


def _frame(arrays: Archive) -> tuple[tuple[int, int], Window, tuple[float, ...]]:
    """The photo's size, the window and the box."""
    path = arrays.path
    width, height = stored_array(arrays, "size", (2,), path, (1, MAX_PIXELS), True).tolist()
    require(width * height <= MAX_PIXELS, path, f"its photo is {width} × {height} pixels")
    window = Window(*stored_array(arrays, "window", (6,), path, (0, MAX_PIXELS), True).tolist())
    x0, y0, x1, y1 = box = stored_array(arrays, "box", (4,), path, _ANYWHERE).astype(float).tolist()
    fits = (
        window.x0 <= x0 < x1 <= window.x1 <= width and window.y0 <= y0 < y1 <= window.y1 <= height
    )
    fits &= 2 <= min(window[4:]) <= max(window[4:]) <= LARGEST_PICTURE
    require(fits, path, "the box, the window and the photo do not fit together")
    return (width, height), window, tuple(box)


def _map(arrays: Archive, name: str, window: Window) -> np.ndarray:
    (limits, kind), shape = _MAPS[name], (window.height, window.width)
    return stored_array(arrays, name, shape, arrays.path, limits, kind is np.uint8).astype(kind)


def _region(arrays: Archive, name: str, size: tuple[int, int]) -> Region:
    stride, places = size[0] + 1, (size[0] + 1) * size[1]
    steps = stored_array(arrays, name, (None,), arrays.path, (0, places), whole=True)
    ends = np.cumsum(steps, dtype=np.int64)
    are_runs = len(ends) % 2 == 0 and bool((steps[1:] > 0).all() and (ends < places).all())
    are_runs = are_runs and np.array_equal(ends[::2] // stride, ends[1::2] // stride)
    require(are_runs, arrays.path, f"its {name!r} is not runs of pixels in the photo")
    return Region(size, ends)


def _runs(arrays: Archive, name: str, window: Window) -> Runs:
    width, path = window.x1 - window.x0, arrays.path
    area = width * (window.y1 - window.y0)
    lengths = stored_array(arrays, f"{name}_runs", (None,), path, (1, area), whole=True)
    values = stored_array(arrays, f"{name}_values", lengths.shape, path, (0, _RUNS[name]), True)
    ends = np.cumsum(lengths, dtype=np.int64)
    fills = len(ends) and ends[-1] == area and np.sum(ends % width == 0) == area // width
    require(fills, path, f"its {name!r} does not fill the window row by row")
    return Runs(window[:4], values.astype(np.uint8), lengths.astype(np.int32))


def _hints(arrays: Archive, size: tuple[int, int]) -> Hints:
    text = str(arrays["hints"])
    try:
        return checked_hints(Hints.from_json(json.loads(text)), size)
    except (ValueError, RecursionError, BodysegError) as error:
        raise BodysegError(f"{arrays.path} is damaged: in its hints, {error}") from None


def _trace(arrays: Archive, size: tuple[int, int], window: Window) -> Trace | None:
    stored = Archive(
        (name.removeprefix(_TRACE_PREFIX), array)
        for name, array in arrays.items()
        if name.startswith(_TRACE_PREFIX)
    )
    if not stored:
        return None
    stored.path = arrays.path
    trace = Trace.from_arrays(stored)
    frame = (trace.origin.photo_size, (*trace.origin.window, *trace.picture.shape[1::-1]))
    require(frame == (size, window), arrays.path, "its trace is of another photo or window")
    return trace
