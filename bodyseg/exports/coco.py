"""One photo's results in the COCO annotation format, with exact masks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bodyseg.exports.categories import COCO_KEYPOINTS, PERSON, header
from bodyseg.images import Photo
from bodyseg.masks.regions import Region, cancel_pairs

if TYPE_CHECKING:
    from bodyseg.result import Result


def to_coco(photo: Photo, results: "Sequence[Result]") -> dict[str, Any]:
    """A COCO data set of one image, ready for `json.dump`, with an annotation for each person."""
    return header() | {
        "images": [
            {"id": 1, "file_name": photo.name, "width": photo.width, "height": photo.height}
        ],
        "annotations": [
            {"id": number, "image_id": 1} | annotation_of(result) | _shape(result.region)
            for number, result in enumerate(results, 1)
        ],
    }


def annotation_of(result: "Result") -> dict[str, Any]:
    """A person's annotation, but for its ids and its mask."""
    width, height = result.size
    keypoints = [
        (round(x, 2), round(y, 2), 2 if visibility >= 0.5 else 1)
        if 0 <= x < width and 0 <= y < height
        else (0, 0, 0)
        for x, y, visibility in result.keypoints[:COCO_KEYPOINTS].tolist()
    ]
    return {
        "category_id": PERSON,
        "iscrowd": 0,
        "score": round(float(result.score), 4),
        "keypoints": [value for keypoint in keypoints for value in keypoint],
        "num_keypoints": sum(state > 0 for _, _, state in keypoints),
    }


def _shape(region: Region) -> dict[str, Any]:
    x0, y0, x1, y1 = region.bounds
    return {
        "area": region.area,
        "bbox": [x0, y0, x1 - x0, y1 - y0],
        "segmentation": {"size": list(region.size[::-1]), "counts": _pack(_column_runs(region))},
    }


def _column_runs(region: Region) -> np.ndarray:
    """The lengths of the runs down the columns, outside and inside in turn."""
    width, height = region.size
    y, x = region.column_ends()
    ends = cancel_pairs(x * height + y)
    return np.diff(ends[ends < width * height], prepend=0, append=width * height)


def _pack(lengths: np.ndarray) -> str:
    """COCO's text for run lengths.

    From the fourth on, each is taken relative to the last but one. Each is then written in
    two's complement, five bits a character from the lowest, with a sixth bit for "more follows".
    """
    values = lengths.copy()
    values[3:] -= lengths[1:-2]
    shifts = 5 * np.arange(7)
    rest = values[:, None] >> shifts
    more = (rest < -16) | (rest > 15)
    written = np.column_stack([np.ones(len(values), bool), more[:, :-1]])
    characters = ord("0") + (rest & 31) + 32 * more
    return characters[written].astype(np.uint8).tobytes().decode()
