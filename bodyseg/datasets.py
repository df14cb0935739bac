"""Reading a folder of labelled people."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from bodyseg.model.labels import Box
from bodyseg.storage import PathLike

IGNORE = 255
UNKNOWN_CLOTHING = 254
THIS_PERSON, OTHER_PERSON = 1, 2
NOT_PLACED, HIDDEN, VISIBLE = 0, 1, 2


@dataclass(frozen=True)
class Person:
    """One line of people.jsonl. Labels that the line lacks are None."""

    id: str
    source: str
    split: str
    image: Path
    box: Box
    mask: Path | None = None
    clothing: Path | None = None
    limbs: Path | None = None
    keypoints: np.ndarray | None = None
    upright: bool = False
    viewpoint: int | None = None
    hard: bool = False
    model_labelled: tuple[str, ...] = ()

    def read_image(self) -> np.ndarray:
        return np.asarray(Image.open(self.image).convert("RGB"))

    def read_labels(self, field: str) -> np.ndarray:
        """The `mask`, `clothing` or `limbs` map."""
        return np.asarray(Image.open(getattr(self, field)))

    def labelled_by_people(self, field: str) -> bool:
        return getattr(self, field) is not None and field not in self.model_labelled


@dataclass(frozen=True)
class LabelledPhoto:
    """One line of scenes.jsonl: a whole photo with its people's boxes."""

    id: str
    source: str
    split: str
    image: Path
    boxes: np.ndarray
    instances: Path | None = None


def read_people(folder: PathLike, split: str) -> list[Person]:
    people = []
    for line in (Path(folder) / "people.jsonl").read_text().splitlines():
        row = json.loads(line)
        if row["split"] == split:
            for field in ("image", "mask", "clothing", "limbs"):
                row[field] = Path(folder) / row[field]
            row["keypoints"] = np.array(row["keypoints"], float)
            row["box"], row["model_labelled"] = tuple(row["box"]), tuple(row["model_labelled"])
            people.append(Person(**row))
    return people


def read_scenes(folder: PathLike, split: str) -> list[LabelledPhoto]:
    photos = []
    for line in (Path(folder) / "scenes.jsonl").read_text().splitlines():
        row = json.loads(line)
        if row["split"] == split:
            for field in {"image", "instances"} & set(row):
                row[field] = Path(folder) / row[field]
            row["boxes"] = np.array(row["boxes"], float).reshape(-1, 4)
            photos.append(LabelledPhoto(**row))
    return photos


def read_backgrounds(folder: PathLike, split: str) -> list[Path]:
    return sorted((Path(folder) / "backgrounds" / split).iterdir())
