"""Finding people where it is hard: turned photos, large scenes, outstretched arms, empty boxes;
and dark or grey photos, and the order in depth of two people."""

import functools
import time

import numpy as np
from PIL import Image
from variants import arguments, print_totals, totals, val_people

from bodyseg import Keypoint
from bodyseg.datasets import THIS_PERSON, VISIBLE, read_backgrounds, read_scenes
from bodyseg.datasets.occlusion import LabelledPicture, can_occlude, cut_out, occlude, tight_box
from bodyseg.datasets.records import read_picture
from bodyseg.evaluation import measures
from bodyseg.evaluation.scenes import match_people
from bodyseg.pipeline import segment_people_with, segment_with
from bodyseg.settings import make_settings

# Width and height, the people's height, and their columns and rows.
LARGE_SCENES = {"crowd": ((4000, 2000), 350, (20, 5)), "panorama": ((8000, 1000), 300, (16, 1))}
AWAY = 0.15  # of the box's longer side, between a wrist and the nearest shoulder or hip
TORSO = [Keypoint[f"{side}_{joint}"] for side in ("LEFT", "RIGHT") for joint in ("SHOULDER", "HIP")]


def masks_of(image, settings):
    return [result.mask for result in segment_people_with(image, None, settings, 0)]


def turned(settings, scene):
    image, instances = scene.read_image(), scene.read_instances()
    turn = 1 + sum(scene.id.encode()) % 3
    masks = [np.rot90(mask, -turn) for mask in masks_of(np.rot90(image, turn), settings)]
    return {"found in turned photos": match_people(masks, instances)["recall"]}


def wrists(settings, person):
    truth, (x0, y0, x1, y1) = person.keypoints, person.box
    held = truth[[Keypoint.LEFT_WRIST, Keypoint.RIGHT_WRIST]]
    gaps = np.linalg.norm(held[:, None, :2] - truth[TORSO, :2], axis=2).min(axis=1)
    held = held[(held[:, 2] == VISIBLE) & (gaps > AWAY * max(x1 - x0, y1 - y0))]
    if not len(held):
        return {}
    image = person.read_image()
    anyone = sum(masks_of(image, settings), np.zeros(image.shape[:2]))
    x, y = held[:, :2].astype(int).clip(0, np.subtract(image.shape[1::-1], 1)).T
    return {"wrists outside every mask": measures.share(np.sum(anyone[y, x] == 0), len(held))}


def empty_box(settings, path):
    image, random = read_picture(path), np.random.default_rng(list(path.name.encode()))
    room = np.array(image.shape[1::-1])
    size = np.minimum(room[1] * random.uniform(0.4, 0.9) * np.array([0.45, 1]), room)
    corner = (room - size) * random.uniform(0.2, 0.8, 2)
    result = segment_with(image, (*corner, *(corner + size)), settings, 0)
    return {
        "empty boxes scoring 0.5": measures.share(result.score >= 0.5, 1),
        "with a mask": measures.share(result.mask.any(), 1),
    }


def light(settings, person):
    image, tallies = person.read_image(), {}
    grey = np.asarray(Image.fromarray(image).convert("L"))
    for name, copy in {"colour": image, "grey": grey, "dark": image // 4}.items():
        result = segment_with(copy, person.box, settings, 0)
        tallies[f"{name} figure"] = measures.figure(result.mask, person.read_labels("mask"))
        clothing = person.read_labels("clothing")
        tallies[f"{name} clothing"] = measures.clothing(result.clothing, clothing)
    return tallies


def depth(cutouts, settings, person):
    """A pedestrian 20 to 50% behind a pasted person. Cutting the photo levels both boxes' feet."""
    others = [cutout for name, cutout in cutouts.items() if name != person.id]
    pasted = occlude(
        LabelledPicture.read(person), others, np.random.default_rng(list(person.id.encode()))
    )
    if pasted is None:
        return {}
    (behind, in_front), tallies = pasted, {}
    knees = round(0.25 * person.box[1] + 0.75 * person.box[3])
    for name, end in {"depth order": None, "with feet out of frame": knees}.items():
        figures = (behind.mask[:end] == THIS_PERSON, in_front[:end])
        if all(figure.sum() > 200 for figure in figures):
            # Either may be listed first, so that a tie cannot pass for an answer.
            first = sum(person.id.encode()) % 2
            boxes = [tight_box(figure) for figure in figures][:: 1 - 2 * first]
            results = segment_people_with(behind.image[:end], boxes, settings, 0)
            tallies[name] = measures.share(results[1 - first].depth == 0, 1)
    return tallies


def large_scene(cutouts, backgrounds, settings, name):
    """Cut-out people in rows, over backgrounds laid side by side."""
    (width, height), tall, (columns, rows) = LARGE_SCENES[name]
    photo, instances = Image.new("RGB", (width, height)), Image.new("L", (width, height))
    for number, (x, y) in enumerate(np.ndindex(width // 1000, height // 1000)):
        tile = Image.open(backgrounds[7 * number % len(backgrounds)]).resize((1000, 1000))
        photo.paste(tile, (1000 * x, 1000 * y))
    for number, (column, row) in enumerate(np.ndindex(columns, rows)):
        colours, alpha = list(cutouts.values())[number % len(cutouts)]
        size = (round(tall * alpha.width / alpha.height), tall)
        centre = np.array([(column + 0.5) * width / columns, (row + 0.5) * height / rows])
        corner = (centre - np.divide(size, 2)).astype(int).tolist()
        photo.paste(colours.resize(size), corner, alpha.resize(size))
        instances.paste(number + 1, corner, alpha.resize(size).point(lambda v: 255 * (v > 127)))
    start, instances = time.perf_counter(), np.asarray(instances)
    results, found = segment_people_with(photo, None, settings, 0), set()
    seconds, areas = time.perf_counter() - start, np.bincount(instances.ravel())
    for result in results:
        x0, y0, x1, y1 = bounds = result.region.bounds
        shared = np.bincount(
            instances[y0:y1, x0:x1][result.region.to_mask(bounds)], minlength=len(areas)
        )
        found |= set(np.flatnonzero(shared / (areas + result.region.area - shared) >= 0.5)) - {0}
    return {
        f"found in the {name}": measures.share(len(found), columns * rows),
        f"{name}, others": measures.share(len(results) - len(found), 100),
        f"{name}, seconds": measures.share(seconds, 100),
    }


def main():
    studies = ["turned", "large", "wrists", "empty", "light", "depth"]
    presets = ["balanced", "fast"]
    options = arguments(__doc__, studies=(studies, studies), presets=(presets, presets))
    pedestrians = [person for person in val_people(options, "pennfudan") if can_occlude(person)]
    standing = pedestrians + val_people(options, "ccp")
    cutouts = {p.id: cut_out(p.read_image(), p.read_labels("mask")) for p in standing}
    backgrounds = read_backgrounds(options.data, "val")
    scenes = [scene for scene in read_scenes(options.data, "val") if scene.source == "pennfudan"]
    work = {
        "turned": (turned, scenes[: options.limit]),
        "large": (functools.partial(large_scene, cutouts, backgrounds), list(LARGE_SCENES)),
        "wrists": (wrists, val_people(options, "lsp")),
        "empty": (empty_box, backgrounds[: options.limit]),
        "light": (light, val_people(options, "ccp")),
        "depth": (functools.partial(depth, cutouts), pedestrians),
    }
    for name in options.studies:
        study, items = work[name]
        rows = {
            p: totals(options, study, make_settings(p, threads=1), items) for p in options.presets
        }
        print_totals(name, rows)


if __name__ == "__main__":
    main()
