"""Digests of data sets and of files, which say what a fitted model was made from."""

import hashlib
from pathlib import Path

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.datasets import read_backgrounds, read_people, read_scenes

_FILES = ("image", "mask", "instances", "clothing", "garments", "limbs")
_FIELDS = (*_FILES, "id", "box", "boxes", "keypoints", "upright", "viewpoint", "model_labelled")


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def data_hash(data: PathLike) -> str:
    """The SHA-256 of the train split's pictures and labels, wherever they are kept."""
    values: list[object] = [Path(data)] if Path(data).suffix.lower() == ".json" else []
    for record in (*read_people(data, "train"), *read_scenes(data, "train")):
        values += [getattr(record, name, None) for name in _FIELDS]
    digest = hashlib.sha256()
    for value in (*values, *read_backgrounds(data, "train")):
        if isinstance(value, Path):
            digest.update(file_hash(value).encode())
        elif isinstance(value, str | int | tuple | np.ndarray):
            digest.update(repr(np.asarray(value).tolist()).encode())
    return digest.hexdigest()
