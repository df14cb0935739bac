"""A photo's share of the whole output folder's coco.json, made once and kept in its own folder.

Each line of these files is an annotation without its `id` and `image_id`, so the whole is written
by joining text.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bodyseg.exports.categories import CLASSES, FIRST_ID, annotations_name
from bodyseg.exports.coco import annotation_of
from bodyseg.exports.polygons import polygons_of
from bodyseg.images.decoding import decode_labels

if TYPE_CHECKING:
    from bodyseg.result import Result


def write_annotations(folder: Path, results: "Sequence[Result]", kinds: Iterable[str]) -> None:
    """Write the people's annotations, and those of other kinds from the folder's label maps."""
    people = []
    for number, result in enumerate(results, 1):
        if result.region:
            bounds = result.region.bounds
            shape = _shape(result.region.to_mask(bounds), *bounds[:2])
            people.append(annotation_of(result) | shape | {"person": number})
    (folder / annotations_name("person")).write_bytes(_lines(people))
    for kind in kinds:
        (folder / annotations_name(kind)).write_bytes(traced(folder, kind))


def traced(folder: Path, kind: str) -> bytes:
    """The lines of one kind, from the files that the folder has."""
    numbers = decode_labels(folder / "people.png")
    if kind == "person":
        stored = json.loads((folder / "coco.json").read_bytes())["annotations"]
        return _lines(
            {name: value for name, value in stored[number - 1].items() if not name.endswith("id")}
            | {"category_id": stored[number - 1]["category_id"], "person": number}
            | _shape(mask, left, top)
            for number, mask, left, top in _pieces(numbers)
        )
    labels, annotations = decode_labels(folder / f"{kind}.png"), []
    for number, mask, left, top in _pieces(numbers):
        own = labels[top : top + mask.shape[0], left : left + mask.shape[1]] * mask
        annotations += [
            {"category_id": FIRST_ID[kind] + CLASSES[kind](label), "iscrowd": 0, "person": number}
            | {"keypoints": [], "num_keypoints": 0}  # importers of keypoints ask for these
            | _shape(piece, left + x, top + y)
            for label, piece, x, y in _pieces(own)
        ]
    return _lines(annotations)


def _pieces(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray, int, int]]:
    """Each label above 0, its mask within its bounds, and their left and top."""
    from scipy.ndimage import find_objects

    for label, bounds in enumerate(find_objects(labels), 1):
        if bounds is not None:
            yield label, labels[bounds] == label, bounds[1].start, bounds[0].start


def _shape(mask: np.ndarray, left: int, top: int) -> dict[str, Any]:
    return {
        "area": int(np.count_nonzero(mask)),
        "bbox": [left, top, mask.shape[1], mask.shape[0]],
        "segmentation": polygons_of(mask, left, top),
    }


def _lines(annotations: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in annotations).encode()
