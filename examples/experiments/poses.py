"""How honest the poses are, and what follows from a placed joint, the frame and a turn."""

import numpy as np
from variants import (
    BALANCED,
    GENERATIVE,
    WITH_PARTS,
    Variant,
    arguments,
    others_gain,
    print_totals,
    totals,
    val_people,
    without_rendered_terms,
)

from bodyseg import Keypoint
from bodyseg.datasets import VISIBLE
from bodyseg.evaluation import measures
from bodyseg.likelihood.weights import load_weights
from bodyseg.model.labels import LEG_JOINTS, LIMB_JOINTS
from bodyseg.settings import make_settings

METHODS = {
    "balanced": Variant(BALANCED),
    "unrendered": Variant(BALANCED, weights=without_rendered_terms(load_weights("network"))),
    "fast": Variant(make_settings("fast", threads=1)),
    "parts": Variant(WITH_PARTS),
    "generative": Variant(GENERATIVE),
    "paper": Variant(make_settings("paper")),
}
USUAL = ["balanced", "fast", "parts"]
ANKLES = [Keypoint.LEFT_ANKLE, Keypoint.RIGHT_ANKLE]
APART, TOGETHER, CLEARLY_BEYOND = 0.12, 0.05, 0.05  # of the box's longer side


def size_of(box):
    return max(box[2] - box[0], box[3] - box[1])


def is_swapped(ankles, reference):
    """Whether (..., 2, 2) ankles lie nearer to the reference's with left and right exchanged."""
    return np.sum((ankles[..., 0, :] - ankles[..., 1, :]) * (reference[0] - reference[1]), -1) < 0


def spread(method, person):
    result, truth = method(person, person.read_image(), person.box), person.keypoints
    found, samples, source = result.keypoints, result.keypoint_samples, person.source
    placed = truth[LIMB_JOINTS, 2] > 0
    radii = measures.circle_radii(found, samples, 0.9)
    tallies = {
        f"{source} PCK": measures.pck(found, truth, person.box),
        f"{source} in 90% circle": measures.coverage(found, radii, truth),
        f"{source} stated visible": measures.share(found[LIMB_JOINTS, 2] @ placed, placed.sum()),
        f"{source} visible": measures.share(np.sum(truth[LIMB_JOINTS, 2] == VISIBLE), placed.sum()),
    }
    true, ours = truth[ANKLES, :2], found[ANKLES, :2]
    if truth[ANKLES, 2].all() and np.hypot(*(true[0] - true[1])) > APART * size_of(person.box):
        on_one_foot = np.hypot(*(ours[0] - ours[1])) < TOGETHER * size_of(person.box)
        tallies["on one foot"] = measures.share(on_one_foot, 1)
        tallies["stated swapped"] = measures.share(is_swapped(samples[:, ANKLES], ours).mean(), 1)
        tallies["swapped"] = measures.share(is_swapped(true, ours), 1)
    return tallies


def hinted(method, person):
    return others_gain(method, person) if person.source == "lsp" else {}


def cut_off(method, person):
    """An upright person, with the photo cut between the chest and the knees."""
    truth = person.keypoints
    if not (person.upright and truth[LIMB_JOINTS, 2].all()):
        return {}
    x0, y0, x1, y1 = person.box
    share = np.random.default_rng(list(person.id.encode())).uniform(0.35, 0.75)
    image = person.read_image()[: round(y0 + share * (y1 - y0))]
    box = (x0, y0, x1, len(image))
    found = method(person, image, box).keypoints
    beyond = truth[LEG_JOINTS, 1] > len(image) + CLEARLY_BEYOND * size_of(box)
    inside = ((found[LEG_JOINTS, :2] >= 0) & (found[LEG_JOINTS, :2] < image.shape[1::-1])).all(
        axis=1
    )
    shown = truth * np.where(truth[:, [1]] < len(image), 1, (1, 1, 0))
    return {
        "cut-off leg joints in the frame": measures.share(np.sum(inside & beyond), beyond.sum()),
        "PCK of the rest": measures.pck(found, shown, box),
    }


def turned(method, person):
    """An upright person, in the photo as it is and turned by one to three quarters."""
    if not person.upright:
        return {}
    image, truth = person.read_image(), person.keypoints.copy()
    upright = measures.pck(method(person, image, person.box).keypoints, truth, person.box)
    points = np.concatenate([truth[:, :2], np.reshape(person.box, (2, 2))])
    for _ in range(1 + sum(person.id.encode()) % 3):
        points = np.column_stack([points[:, 1], image.shape[1] - points[:, 0]])
        image = np.rot90(image)
    truth[:, :2], box = points[:-2], tuple(np.sort(points[-2:], axis=0).ravel())
    found = method(person, np.ascontiguousarray(image), box).keypoints
    return {"upright PCK": upright, "turned PCK": measures.pck(found, truth, box)}


if __name__ == "__main__":
    studies = {study.__name__: study for study in (spread, hinted, cut_off, turned)}
    options = arguments(__doc__, studies=(studies, studies), methods=(METHODS, USUAL))
    people = [p for p in val_people(options, "coco", "lsp") if p.labelled_by_people("keypoints")]
    for study in options.studies:
        rows = {m: totals(options, studies[study], METHODS[m], people) for m in options.methods}
        print_totals(study, rows)
