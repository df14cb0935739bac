"""The output folder of one photo. docs/formats.md describes its files."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.exports.coco import to_coco
from bodyseg.images import ImageLike, Photo, open_photo
from bodyseg.masks.edge_band import soft_alpha
from bodyseg.masks.enlarging import enlarge_values, paint_labels
from bodyseg.masks.regions import Region
from bodyseg.model.labels import LIMB_OF_PART, VIEWPOINTS, Keypoint
from bodyseg.plotting import palette
from bodyseg.plotting.overlay import draw_overlay
from bodyseg.result import Result

PEOPLE_FORMAT_VERSION = 1


def write_outputs(
    folder: PathLike, photo: ImageLike | Photo, results: Sequence[Result], *, trace: bool = False
) -> None:
    """Write a photo's label maps, overlay, cut-out and JSON files.

    Parameters
    ----------
    folder : an existing folder.
    photo : the photo that the results were made from.
    results : its people, numbered from 1 in this order. Where they overlap, the first wins.
    trace : whether to write each person's chains too.
    """
    folder, photo = Path(folder), open_photo(photo)
    _check_sizes(photo, results)
    # One step's photo-sized arrays are gone before the next step's are made.
    _write_people(folder, photo, results)
    _write_parts(folder, photo, results)
    _write_clothing_and_overlay(folder, photo, results)
    _write_probability(folder, photo, results)
    _save_png(cut_out(photo, results), folder / "cutout.png")
    (folder / "people.json").write_text(json.dumps(_summary(photo, results), indent=1) + "\n")
    (folder / "coco.json").write_text(json.dumps(to_coco(photo, results)) + "\n")
    for number, result in enumerate(results, 1):
        if trace and result.trace is not None:
            result.trace.save(folder / f"trace-{number}.npz")


def cut_out(photo: ImageLike | Photo, results: Sequence[Result]) -> Image.Image:
    """The people alone, as an RGBA picture of the photo's size with a soft edge.

    Fully transparent pixels are black, so the picture keeps nothing of the surroundings.
    """
    photo = open_photo(photo)
    _check_sizes(photo, results)
    everyone = Region.empty(photo.size)
    for result in results:
        everyone |= result.region
    alpha = Image.fromarray(soft_alpha(photo.halved(0), everyone))
    picture = Image.new("RGB", photo.size)
    picture.paste(photo.halved(0), mask=alpha.point([0] + [255] * 255))
    picture.putalpha(alpha)
    return picture


def _check_sizes(photo: Photo, results: Sequence[Result]) -> None:
    for result in results:
        if tuple(result.size) != photo.size:
            raise BodysegError(
                f"a result is for a photo of {result.size[0]} × {result.size[1]} pixels, "
                f"but this photo has {photo.width} × {photo.height}"
            )


def _write_people(folder: Path, photo: Photo, results: Sequence[Result]) -> None:
    indexed = len(results) < len(palette.PEOPLE_COLOURS)
    numbers = np.zeros(photo.size[::-1], np.uint8 if indexed else np.uint16)
    for number, result in reversed(list(enumerate(results, 1))):
        x0, y0, x1, y1 = bounds = result.region.bounds
        numbers[y0:y1, x0:x1][result.region.to_mask(bounds)] = number
    if indexed:
        _save_labels(numbers, palette.PEOPLE_COLOURS, folder / "people.png")
    else:
        _save_png(Image.fromarray(numbers), folder / "people.png")


def _write_parts(folder: Path, photo: Photo, results: Sequence[Result]) -> None:
    parts = _paint(photo, results, "parts")
    _save_labels(parts, palette.PART_COLOURS, folder / "parts.png")
    _save_labels(LIMB_OF_PART[parts], palette.LIMB_COLOURS, folder / "limbs.png")


def _write_clothing_and_overlay(folder: Path, photo: Photo, results: Sequence[Result]) -> None:
    clothing = _paint(photo, results, "clothing")
    _save_labels(clothing, palette.CLOTHING_COLOURS, folder / "clothing.png")
    overlay = photo.halved(0).copy()
    draw_overlay(overlay, clothing, [result.keypoints for result in results])
    _save_png(overlay, folder / "overlay.png")


def _write_probability(folder: Path, photo: Photo, results: Sequence[Result]) -> None:
    highest = np.zeros(photo.size[::-1], np.uint8)
    for result in results:
        window = result.maps.window
        levels = np.rint(255 * result.maps.probability.clip(0, 1)).astype(np.uint8)
        inside = highest[window.y0 : window.y1, window.x0 : window.x1]
        own = ~result.taken.to_mask(window[:4]) if result.taken else True
        np.maximum(inside, enlarge_values(levels, window), out=inside, where=own)
    _save_png(Image.fromarray(highest), folder / "probability.png")


def _paint(photo: Photo, results: Sequence[Result], name: str) -> np.ndarray:
    canvas = np.zeros(photo.size[::-1], np.uint8)
    for result in reversed(results):
        paint_labels(canvas, result.region, getattr(result.maps, name), result.maps.window)
    return canvas


def _save_labels(labels: np.ndarray, colours: np.ndarray, path: Path) -> None:
    picture = Image.fromarray(labels)
    picture.putpalette(colours.tobytes())
    _save_png(picture, path)


def _save_png(picture: Image.Image, path: Path) -> None:
    picture.info = {}  # a copy of the photo would bring its colour profile and other metadata
    # Run-length coding alone is the quickest, and after PNG's filters little larger than the best.
    picture.save(path, compress_level=1, compress_type=zlib.Z_RLE, bits=8)


def _summary(photo: Photo, results: Sequence[Result]) -> dict[str, Any]:
    return {
        "format": "bodyseg people",
        "version": PEOPLE_FORMAT_VERSION,
        "photo": {"name": photo.name, "width": photo.width, "height": photo.height},
        "people": [_describe(result, number) for number, result in enumerate(results, 1)],
    }


def _describe(result: Result, number: int) -> dict[str, Any]:
    chances = zip(VIEWPOINTS, result.viewpoint_probabilities.tolist(), strict=True)
    spread = np.sqrt(result.keypoint_samples.var(axis=0).sum(axis=1))
    rows = np.column_stack([result.keypoints, spread]).tolist()
    return {
        "number": number,
        "score": round(float(result.score), 4),
        "depth": result.depth,
        "box": [round(float(side), 2) for side in result.box],
        "area": result.region.area,
        "viewpoint": result.viewpoint,
        "viewpoint_probabilities": {str(angle): round(chance, 4) for angle, chance in chances},
        "sleeves": result.sleeves,
        "trousers": result.trousers,
        "keypoints": {
            keypoint.name.lower(): {
                "x": round(x, 2),
                "y": round(y, 2),
                "visibility": round(visibility, 4),
                "spread": round(distance, 2),
            }
            for keypoint, (x, y, visibility, distance) in zip(Keypoint, rows, strict=True)
        },
    }
