"""A copy of the upright val people in which each is partly hidden by another val person."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from bodyseg.core.storage import PathLike, atomic_write
from bodyseg.datasets import Person, read_people
from bodyseg.datasets.occlusion import LabelledPicture, can_occlude, cut_out, occlude, visible_box
from bodyseg.errors import BodysegError

COVER = (0.2, 0.5)


def occluded_copy(data: PathLike, out: PathLike, seed: int = 0) -> Path:
    """Write the upright val people with people-made keypoints, each 20 to 50% covered.

    Parameters
    ----------
    data : a folder of labelled people.
    out : the folder to write, laid out like `data`. It must be new or empty.
    seed : the same seed gives the same copy.

    Returns
    -------
    The folder written. Masks mark the occluder as another person, covered keypoints are hidden,
    and boxes are tight on what stays visible (but LSP's, which are made from the joints).
    `SOURCE/occluder/NAME.png` is 1 on the pasted person.
    """
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BodysegError(f"{out} is not an empty folder; the occluded copy needs one")
    people = read_people(data, "val")
    subjects = [p for p in people if p.upright and p.mask and p.labelled_by_people("keypoints")]
    occluders = sum(map(can_occlude, people))
    if not subjects or occluders < 2:
        raise BodysegError(
            f"an occluded copy needs upright val people: one with keypoints and two with masks, "
            f"all labelled by people; {data} has {len(subjects)} and {occluders}"
        )
    write_occluded(subjects, people, out, seed)
    return out


def write_occluded(
    subjects: Sequence[Person], people: Sequence[Person], out: Path, seed: int
) -> None:
    """Cover each subject with one of `people`, and write those for whom that worked as val."""
    occluders = [
        (p.id, cut_out(p.read_image(), p.read_labels("mask"))) for p in people if can_occlude(p)
    ]
    lines = []
    for number, person in enumerate(tqdm(subjects, "Occluding", disable=None)):
        others = [cutout for name, cutout in occluders if name != person.id]
        rng = np.random.default_rng([seed, number])
        if others and (pasted := occlude(LabelledPicture.read(person), others, rng, COVER)):
            lines.append(json.dumps(_write(person, *pasted, out)) + "\n")
    out.mkdir(parents=True, exist_ok=True)
    with atomic_write(out / "people.jsonl") as scratch:
        scratch.write_text("".join(lines))


def _write(
    person: Person, subject: LabelledPicture, occluder: np.ndarray, out: Path
) -> dict[str, Any]:
    """Save one person's pictures and return their line of people.jsonl."""
    pictures = {"image": subject.image, "mask": subject.mask, "occluder": occluder.astype(np.uint8)}
    for field in ("clothing", "limbs"):
        if getattr(person, field) is not None:
            pictures[field] = np.where(occluder, np.uint8(0), person.read_labels(field))
    source = Path(person.source).name
    paths = {}
    for field, picture in pictures.items():
        folder, suffix = ("images", "jpg") if field == "image" else (field, "png")
        paths[field] = Path(source, folder, f"{Path(person.id).name}.{suffix}").as_posix()
        (out / source / folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(out / paths[field], quality=95)
    del paths["occluder"]
    return paths | {
        "id": person.id,
        "source": person.source,
        "split": "val",
        "box": visible_box(subject, person.source),
        "keypoints": subject.keypoints.tolist(),
        "upright": True,
        "viewpoint": person.viewpoint,
        "model_labelled": person.model_labelled,
    }
