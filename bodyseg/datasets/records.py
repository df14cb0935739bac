"""A labelled person and a labelled photo, whichever file they were read from."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image

from bodyseg.errors import BodysegError
from bodyseg.images import Window, open_photo, upright_size
from bodyseg.model.labels import Box, Clothing, Garment, Limb

IGNORE = 255
UNKNOWN_CLOTHING = 254
THIS_PERSON, OTHER_PERSON = 1, 2
NOT_PLACED, HIDDEN, VISIBLE = 0, 1, 2

_CLASSES = {
    "mask": {0, THIS_PERSON, OTHER_PERSON, IGNORE},
    "clothing": {*map(int, Clothing), UNKNOWN_CLOTHING, IGNORE},
    "garments": {*map(int, Garment), IGNORE},
    "limbs": {*map(int, Limb), IGNORE},
}


class Drawing(Protocol):
    """A label map that is drawn when it is needed, and has no file."""

    def draw(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Person:
    """One labelled person. Labels that the data set lacks are None.

    Coordinates and label maps belong to the picture that `read_image` returns. That is the whole of
    `image` or, if there is one, its `window`. `origin` names the file and line, for errors.
    """

    id: str
    source: str
    split: str
    image: Path
    box: Box
    mask: Path | Drawing | None = None
    clothing: Path | None = None
    limbs: Path | None = None
    keypoints: np.ndarray | None = None
    upright: bool = False
    viewpoint: int | None = None
    hard: bool = False
    model_labelled: tuple[str, ...] = ()
    window: Window | None = None
    origin: str = ""
    garments: Path | None = None

    def read_image(self) -> np.ndarray:
        """The picture as an (H, W, 3) uint8 array."""
        with blame(self.origin or self.id):
            picture = read_picture(self.image, self.window)
            (height, width), (x0, y0, x1, y1) = picture.shape[:2], self.box
            if x0 >= width or y0 >= height or x1 <= 0 or y1 <= 0:
                raise BodysegError(
                    f"the box lies outside {self.image}, which is {width} × {height}"
                )
        return picture

    def read_labels(self, field: str) -> np.ndarray:
        """The `mask`, `clothing`, `garments` or `limbs` map."""
        labels = getattr(self, field)
        with blame(self.origin or self.id):
            if labels is None:
                raise BodysegError(f"this person has no {field}")
            if not isinstance(labels, Path):
                return labels.draw()
            classes = _read_map(labels, self.image)
            used = set(np.flatnonzero(np.bincount(classes.ravel())).tolist())
            if strays := used - _CLASSES[field]:
                raise BodysegError(f"{labels} holds {min(strays)}, which is not a {field} class")
            if field == "mask" and used == {0, IGNORE}:
                raise BodysegError(f"{labels} must mark the person with 1; {IGNORE} means ignore")
        return classes

    def labelled_by_people(self, field: str) -> bool:
        """Whether this label is there and no model made it."""
        return getattr(self, field) is not None and field not in self.model_labelled


@dataclass(frozen=True)
class LabelledPhoto:
    """A whole photo with its people's (n, 4) boxes.

    `limbs` labels everyone. `keypoints` is (n, 19, 3), with none placed for whoever has none.
    """

    id: str
    source: str
    split: str
    image: Path
    boxes: np.ndarray
    instances: Path | None = None
    origin: str = ""
    limbs: Path | None = None
    keypoints: np.ndarray | None = None

    def read_image(self) -> np.ndarray:
        """The photo as an (H, W, 3) uint8 array."""
        with blame(self.origin or self.id):
            return read_picture(self.image)

    def read_instances(self) -> np.ndarray:
        """The map in which 1, 2, ... are the people of `boxes`, in their order."""
        with blame(self.origin or self.id):
            if self.instances is None:
                raise BodysegError("this photo has no instances")
            return _read_map(self.instances, self.image)

    def read_limbs(self) -> np.ndarray:
        with blame(self.origin or self.id):
            if self.limbs is None:
                raise BodysegError("this photo has no limbs")
            return _read_map(self.limbs, self.image)


@contextlib.contextmanager
def blame(origin: str) -> Iterator[None]:
    """Say where in a data set the cause of an error lies."""
    try:
        yield
    except (BodysegError, OSError) as error:
        raise BodysegError(f"{origin}: {error}") from None


def read_picture(path: Path, window: Window | None = None) -> np.ndarray:
    """A photo, or a window of it, as an upright (H, W, 3) uint8 array."""
    photo = open_photo(path)
    if window is None:
        window = Window(0, 0, photo.width, photo.height, photo.width, photo.height)
    elif window.x1 > photo.width or window.y1 > photo.height:
        raise BodysegError(f"{path} is {photo.width} × {photo.height}, smaller than its labels say")
    return photo.picture(window)


def read_text(path: Path) -> str:
    """The text of a data set's file."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BodysegError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = len((error.object[: error.start] + b".").splitlines())
        raise BodysegError(
            f"{path}, line {line}: not UTF-8 text. Save it again as UTF-8; in Excel, that is "
            'File > Save As, with the type "CSV UTF-8"'
        ) from None
    return text


def check_box(sides: np.ndarray) -> Box:
    """Four finite numbers as a box, if they enclose something."""
    x0, y0, x1, y1 = sides.tolist()
    if x1 <= x0 or y1 <= y0:
        raise BodysegError(
            f"the box {x0:g}, {y0:g}, {x1:g}, {y1:g} is empty; it must be x0, y0, x1, y1, "
            "with x1 right of x0 and y1 below y0"
        )
    return x0, y0, x1, y1


def as_numbers(value: object, shape: tuple[int, ...], name: str) -> np.ndarray:
    """A JSON value as an array of finite floats of this shape."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        numbers = np.array(value, float)
        if numbers.shape == shape and np.isfinite(numbers).all():
            return numbers
    raise BodysegError(f"{name} must be {' × '.join(map(str, shape))} numbers")


def check_keypoints(keypoints: np.ndarray) -> np.ndarray:
    if not set(keypoints[:, 2].tolist()) <= {NOT_PLACED, HIDDEN, VISIBLE}:
        raise BodysegError("each keypoint's v must be 2 (visible), 1 (hidden) or 0 (not placed)")
    return keypoints


def _read_map(path: Path, image_path: Path) -> np.ndarray:
    width, height = upright_size(image_path)
    with Image.open(path) as labels:
        if labels.mode not in ("1", "L", "P"):
            raise BodysegError(f"{path} must be an 8-bit grey or indexed PNG, not {labels.mode}")
        if labels.size != (width, height):
            raise BodysegError(
                f"{path} is {labels.width} × {labels.height}, but its image is {width} × {height}"
            )
        try:
            return np.asarray(labels).astype(np.uint8)
        except (OSError, SyntaxError) as error:
            raise BodysegError(f"{path} is damaged: {error}") from None
