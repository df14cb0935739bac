"""Reading a COCO keypoints file as if it were a data folder."""

import contextlib
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bodyseg.datasets.records import (
    IGNORE,
    NOT_PLACED,
    OTHER_PERSON,
    THIS_PERSON,
    LabelledPhoto,
    Person,
    as_numbers,
    blame,
    check_box,
    check_keypoints,
    read_text,
)
from bodyseg.errors import BodysegError
from bodyseg.images import Window, upright_size
from bodyseg.model.labels import Keypoint

Entry = dict[str, Any]

MARGIN = 0.1  # round the box, as a share of its longer side
LONGEST_SIDE = 320  # larger people are scaled down to this many pixels
SHORTEST_SIDE = 32  # people with no side this long are left out
UPRIGHT_LEAN = math.radians(40)


@dataclass(frozen=True)
class _Mask:
    """A person's `mask` map, drawn from the polygons or run lengths of everyone in the photo."""

    own: Entry
    everyone: list[Entry]
    size: tuple[int, int]
    window: Window

    def draw(self) -> np.ndarray:
        labels = np.zeros(self.size, np.uint8)
        for other in self.everyone:
            if other is not self.own and other.get("segmentation"):
                labels[self._decode(other)] = IGNORE if other.get("iscrowd") else OTHER_PERSON
        labels[self._decode(self.own)] = THIS_PERSON
        size, box = self.window[4:], self.window[:4]
        return np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST, box))

    def _decode(self, annotation: Entry) -> np.ndarray:
        try:
            from pycocotools import mask
        except ModuleNotFoundError:
            raise BodysegError(
                "COCO masks need pycocotools: install bodyseg's `train` extra"
            ) from None
        shape = annotation["segmentation"]
        with _entry(f"the segmentation of annotation {annotation.get('id')}"):
            if isinstance(shape, list):
                polygons = [points for points in shape if len(points) >= 6]
                if not polygons:
                    return np.zeros(self.size, bool)
                shape = mask.merge(mask.frPyObjects(polygons, *self.size))
            elif tuple(shape["size"]) != self.size:
                raise BodysegError(f"its size is {shape['size']}, but its image's is {self.size}")
            elif isinstance(shape["counts"], list):
                shape = mask.frPyObjects(shape, *self.size)
            return mask.decode(shape).astype(bool)


class CocoFile:
    """The people, photos and backgrounds of one file, which serves as any split."""

    def __init__(self, path: Path, split: str) -> None:
        self.path, self.split = path, split
        self._fitting: set[Any] = set()
        try:
            content = json.loads(read_text(path))
        except json.JSONDecodeError as error:
            raise BodysegError(
                f"{path}, line {error.lineno}: not valid JSON: {error.msg}"
            ) from None
        with _entry(f"{path} is not a COCO keypoints file"):
            self._images = {image["id"]: image for image in content["images"]}
            self._names = {
                category["id"]: [_keypoint(name) for name in category["keypoints"]]
                for category in content["categories"]
                if category.get("keypoints")
            }
            annotations = [a for a in content["annotations"] if a["category_id"] in self._names]
            if all(name is None for names in self._names.values() for name in names):
                raise BodysegError("no category lists keypoints such as 'left_shoulder'")
            self._folder = _image_folder(path, content["images"][0]["file_name"])
        self._annotations: dict[Any, list[Entry]] = {key: [] for key in self._images}
        for annotation in annotations:
            with _entry(self._origin("annotation", annotation)):
                if annotation["image_id"] not in self._images:
                    raise BodysegError(f"no image has the id {annotation['image_id']!r}")
                self._annotations[annotation["image_id"]].append(annotation)

    def people(self) -> list[Person]:
        """Everyone but crowds and tiny people, each in a window round their box."""
        people = []
        for key, annotations in self._annotations.items():
            for annotation in annotations:
                image = self._file(key)
                with _entry(self._origin("annotation", annotation)):
                    if (
                        not annotation.get("iscrowd")
                        and max(annotation["bbox"][2:]) >= SHORTEST_SIDE
                    ):
                        people.append(self._person(annotation, image))
        return people

    def scenes(self) -> list[LabelledPhoto]:
        """The photos with people in them."""
        scenes = []
        for key, annotations in self._annotations.items():
            image, origin = self._file(key), self._origin("image", self._images[key])
            with _entry(origin):
                boxes = np.array([_corners(a) for a in annotations if not a.get("iscrowd")])
            if len(boxes):
                name = f"coco/{key}"
                scenes.append(LabelledPhoto(name, "coco", self.split, image, boxes, origin=origin))
        return scenes

    def backgrounds(self) -> list[Path]:
        """The photos in which no person is annotated."""
        return [self._file(key) for key, people in self._annotations.items() if not people]

    def _person(self, annotation: Entry, image: Path) -> Person:
        key = annotation["image_id"]
        size = int(self._images[key]["height"]), int(self._images[key]["width"])
        corners = np.reshape(check_box(_corners(annotation)), (2, 2))
        window = _window(corners, size)
        keypoints = self._keypoints(annotation, window)
        mask = _Mask(annotation, self._annotations[key], size, window)
        return Person(
            f"coco/{key}-{annotation['id']}",
            "coco",
            self.split,
            image,
            check_box(window.to_picture(corners).ravel()),
            mask=mask if annotation.get("segmentation") else None,
            keypoints=keypoints,
            upright=keypoints is not None and _looks_upright(keypoints),
            window=window,
            origin=self._origin("annotation", annotation),
        )

    def _keypoints(self, annotation: Entry, window: Window) -> np.ndarray | None:
        if not annotation.get("keypoints"):
            return None
        names = self._names[annotation["category_id"]]
        given = as_numbers(annotation["keypoints"], (3 * len(names),), "keypoints").reshape(-1, 3)
        keypoints = np.zeros((len(Keypoint), 3))
        for name, point in zip(names, check_keypoints(given), strict=True):
            if name is not None and point[2] != NOT_PLACED:
                keypoints[name] = *window.to_picture(point[:2]), point[2]
        return keypoints if keypoints.any() else None

    def _file(self, key: Any) -> Path:
        with _entry(self._origin("image", self._images[key])):
            path = self._folder / self._images[key]["file_name"].replace("\\", "/")
            if not path.is_file():
                raise BodysegError(f"the image file {path} is missing")
            if key not in self._fitting:
                _check_size(path, self._images[key])
                self._fitting.add(key)
        return path

    def _origin(self, kind: str, entry: Entry) -> str:
        return f"{self.path}, {kind} {entry.get('id')}"


@contextlib.contextmanager
def _entry(origin: str) -> Iterator[None]:
    """Turn a field that is missing or of the wrong type into an error that says where it is."""
    with blame(origin):
        try:
            yield
        except KeyError as error:
            raise BodysegError(f"the field {error} is missing") from None
        except BodysegError:
            raise
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            raise BodysegError(f"a field has the wrong form ({error})") from None


def _check_size(path: Path, image: Entry) -> None:
    """Labels made for another size, or before the photo was turned, would miss their pixels."""
    width, height = upright_size(path)
    stated = int(image.get("width", width)), int(image.get("height", height))
    if stated != (width, height):
        cause = "turned, perhaps by its EXIF tag" if stated == (height, width) else "resized"
        raise BodysegError(
            f"its labels are for {stated[0]} × {stated[1]} pixels, but {path} shows as "
            f"{width} × {height}. It has been {cause}; use the photo as it was labelled"
        )


def _keypoint(name: str) -> Keypoint | None:
    return Keypoint.__members__.get("_".join(name.upper().replace("-", " ").split()))


def _image_folder(path: Path, first_name: str) -> Path:
    """Beside the file, or where COCO keeps them: ../val2017 for person_keypoints_val2017.json."""
    part, first_name = path.stem.rsplit("_", 1)[-1], first_name.replace("\\", "/")
    roots = path.parent, path.parent.parent
    folders = [root / each for root in roots for each in ("", "images", part, f"images/{part}")]
    return next((folder for folder in folders if (folder / first_name).is_file()), path.parent)


def _corners(annotation: Entry) -> np.ndarray:
    x, y, width, height = as_numbers(annotation["bbox"], (4,), "bbox")
    return np.array([x, y, x + width, y + height])


def _window(corners: np.ndarray, size: tuple[int, int]) -> Window:
    side = np.ptp(corners, axis=0).max()
    x0, y0 = np.maximum(np.floor(corners[0] - MARGIN * side), 0).astype(int).tolist()
    x1, y1 = np.minimum(np.ceil(corners[1] + MARGIN * side), size[::-1]).astype(int).tolist()
    if x1 <= x0 or y1 <= y0:
        raise BodysegError(f"the bbox lies outside its image, which is {size[1]} × {size[0]}")
    zoom = min(1, LONGEST_SIDE / side)
    return Window(x0, y0, x1, y1, math.ceil((x1 - x0) * zoom), math.ceil((y1 - y0) * zoom))


def _looks_upright(keypoints: np.ndarray) -> bool:
    """Whether shoulders, hips, knees and ankles lie one below the other, on both sides."""
    for side in ("LEFT", "RIGHT"):
        column = keypoints[[Keypoint[f"{side}_{j}"] for j in ("SHOULDER", "HIP", "KNEE", "ANKLE")]]
        across, down = np.diff(column[:, :2], axis=0).T
        if NOT_PLACED in column[:, 2] or np.abs(np.arctan2(across, down)).max() > UPRIGHT_LEAN:
            return False
    return True
