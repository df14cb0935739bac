"""The output folder of one photo. docs/formats.md describes its files."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.core.storage import PathLike
from bodyseg.exports.choices import FILES, Outputs
from bodyseg.exports.coco import to_coco
from bodyseg.exports.cutout import check_sizes, cut_out_pixels
from bodyseg.exports.png import write_png
from bodyseg.images import ImageLike, Photo, open_photo
from bodyseg.images.bands import as_image
from bodyseg.masks.enlarging import enlarge_levels
from bodyseg.masks.regions import Region
from bodyseg.model.classes import Classes
from bodyseg.model.labels import LIMB_OF_PART, VIEWPOINTS, Keypoint
from bodyseg.plotting import palette
from bodyseg.plotting.legend import draw_legend
from bodyseg.plotting.overlay import draw_pose
from bodyseg.plotting.tinting import tint
from bodyseg.result import Result

PEOPLE_FORMAT_VERSION = 1


def write_outputs(
    folder: PathLike,
    photo: ImageLike | Photo,
    results: Sequence[Result],
    *,
    trace: bool = False,
    files: Sequence[str] = FILES,
    cut_out: Classes = (),
) -> None:
    """Write a photo's label maps, overlay, cut-out and JSON files.

    Parameters
    ----------
    folder : an existing folder.
    photo : the photo that the results were made from.
    results : its people, numbered from 1 in this order. Where they overlap, the first wins.
    trace : whether to write each person's chains too.
    files : the names of the files to write; all by default.
    cut_out : the classes that cutout.png shows; by default, whole people.
    """
    write_chosen(Path(folder), open_photo(photo), results, Outputs(files, cut_out, trace))


def write_chosen(
    folder: Path,
    photo: Photo,
    results: Sequence[Result],
    outputs: Outputs,
    threads: int | None = None,
) -> None:
    """`write_outputs`, on one core if `threads` is 1, and otherwise on two."""
    check_sizes(photo, results)
    writing = _Writing(folder, photo, results, outputs)
    # The two colour pictures take turns: together they would raise the peak of memory by a tenth.
    with ThreadPoolExecutor(1) as pool:
        others = pool.submit(writing.all_but_colour_pictures)
        if threads == 1:
            others.result()
        writing.clothing_and_overlay()
        writing.cutout()
        others.result()


@dataclass(frozen=True)
class _Writing:
    """Each step writes those of its files that are wanted."""

    folder: Path
    photo: Photo
    results: Sequence[Result]
    outputs: Outputs

    def clothing_and_overlay(self) -> None:
        if self._wants("clothing.png", "overlay.png"):
            clothing = self._paint("clothing")
            self._save("clothing.png", clothing, palette.CLOTHING_COLOURS)
        if self._wants("overlay.png"):
            overlay = self.photo.halved(0).copy()
            tint(overlay, clothing)
            for result in self.results:
                draw_pose(as_image(overlay), result.keypoints)
            draw_legend(as_image(overlay), clothing)
            write_png(self.folder / "overlay.png", overlay, opaque=True)

    def cutout(self) -> None:
        if self._wants("cutout.png"):
            classes = self.outputs.cut_out or None
            self._save("cutout.png", cut_out_pixels(self.photo, self.results, classes))

    def all_but_colour_pictures(self) -> None:
        self.probability()
        self.parts_and_limbs()
        self.garments()
        self.people()
        self.data()

    def probability(self) -> None:
        if not self._wants("probability.png"):
            return
        highest = np.zeros(self.photo.size[::-1], np.uint8)
        for result in self.results:
            window = result.maps.window
            levels = 255 * result.maps.probability.clip(0, 1)
            inside = highest[window.y0 : window.y1, window.x0 : window.x1]
            barred = result.taken or Region.empty(result.size)
            if result.hints:
                (result.hinted(True) - barred).fill(highest, 255)
                barred |= result.hinted(False)
            own = ~barred.to_mask(window[:4]) if barred else True
            np.maximum(inside, enlarge_levels(levels, window), out=inside, where=own)
        self._save("probability.png", highest)

    def parts_and_limbs(self) -> None:
        if self._wants("parts.png", "limbs.png"):
            parts = self._paint("parts")
            self._save("parts.png", parts, palette.PART_COLOURS)
        if self._wants("limbs.png"):
            limbs = Image.fromarray(parts).point(np.resize(LIMB_OF_PART, 256).tolist())
            self._save("limbs.png", limbs, palette.LIMB_COLOURS)

    def garments(self) -> None:
        if self._wants("garments.png"):
            self._save("garments.png", self._paint("garments"), palette.GARMENT_COLOURS)

    def people(self) -> None:
        if not self._wants("people.png"):
            return
        indexed = len(self.results) < len(palette.PEOPLE_COLOURS)
        numbers = np.zeros(self.photo.size[::-1], np.uint8 if indexed else np.uint16)
        for number, result in reversed(list(enumerate(self.results, 1))):
            result.region.fill(numbers, number)
        self._save("people.png", numbers, palette.PEOPLE_COLOURS if indexed else None)

    def data(self) -> None:
        if self._wants("people.json"):
            summary = json.dumps(_summary(self.photo, self.results), indent=1)
            (self.folder / "people.json").write_text(summary + "\n")
        if self._wants("coco.json"):
            coco = json.dumps(to_coco(self.photo, self.results))
            (self.folder / "coco.json").write_text(coco + "\n")
        for number, result in enumerate(self.results, 1):
            if self.outputs.trace and result.trace is not None:
                result.trace.save(self.folder / f"trace-{number}.npz")

    def _wants(self, *names: str) -> bool:
        return any(name in self.outputs.files for name in names)

    def _paint(self, name: str) -> np.ndarray:
        canvas = np.zeros(self.photo.size[::-1], np.uint8)
        for result in reversed(self.results):
            result.paint(canvas, name)
        return canvas

    def _save(
        self, name: str, picture: np.ndarray | Image.Image, colours: np.ndarray | None = None
    ) -> None:
        if self._wants(name):
            write_png(self.folder / name, picture, colours)


def describe_people(results: Sequence[Result]) -> list[dict[str, Any]]:
    """The `people` of people.json."""
    return [_describe(result, number) for number, result in enumerate(results, 1)]


def _summary(photo: Photo, results: Sequence[Result]) -> dict[str, Any]:
    return {
        "format": "bodyseg people",
        "version": PEOPLE_FORMAT_VERSION,
        "photo": {"name": photo.name, "width": photo.width, "height": photo.height},
        "people": describe_people(results),
    }


def _describe(result: Result, number: int) -> dict[str, Any]:
    chances = zip(VIEWPOINTS, result.viewpoint_probabilities.tolist(), strict=True)
    spread = np.sqrt(result.keypoint_samples.var(axis=0).sum(axis=1))
    rows = np.column_stack([result.keypoints, spread]).tolist()
    return {
        "number": number,
        "score": round(float(result.score), 4),
        "quality": round(float(result.quality), 4),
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
