"""COCO's categories, and the file in a photo's folder that holds its annotations of each kind."""

from collections.abc import Iterable
from typing import Any

from bodyseg.model.labels import Garment, Keypoint, Part
from bodyseg.plotting.overlay import BONES

COCO_KEYPOINTS = 17
PERSON = 1
CLASSES = {"garments": Garment, "parts": Part}
FIRST_ID = {"garments": 100, "parts": 200}
"""A class's category is its number plus this, whichever other categories a file has."""


def annotations_name(kind: str) -> str:
    """The kind is "person" or one of `CLASSES`."""
    return f".coco-{kind}.jsonl"


def header(kinds: Iterable[str] = ()) -> dict[str, Any]:
    """A COCO data set's fields but for its images and annotations."""
    bones = [(start, end) for start, end, _ in BONES if max(start, end) < COCO_KEYPOINTS]
    bones.append((Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER))
    person = {
        "id": PERSON,
        "name": "person",
        "supercategory": "person",
        "keypoints": [keypoint.name.lower() for keypoint in Keypoint][:COCO_KEYPOINTS],
        "skeleton": [[start + 1, end + 1] for start, end in bones],
    }
    others = [
        {"id": FIRST_ID[kind] + member, "name": member.name.lower(), "supercategory": kind}
        | {"keypoints": [], "skeleton": []}  # importers of keypoints ask for these
        for kind in kinds
        for member in CLASSES[kind]
        if member
    ]
    return {
        "info": {"description": "People found by bodyseg (model-labelled)", "version": "1"},
        "licenses": [],
        "categories": [person, *others],
    }
