"""CPU time of hints, draws, `viewpoints` and the exports, at a usual size and at ten times that.

Run: python tests/benchmarks/growth.py [WORD]

With a word, only the rows whose names hold it are timed. Everything runs on one thread, on
scikit-image's astronaut.
"""

import functools
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from photo_sizes import make_photo
from PIL import Image
from skimage import data

import bodyseg
from bodyseg.evaluation.viewpoints import LabelledView, measure_viewpoints
from bodyseg.exports import cut_out, write_outputs
from bodyseg.exports.annotations import write_annotations
from bodyseg.images import open_photo
from bodyseg.settings import make_settings
from bodyseg.workers import Workers

segment = functools.partial(bodyseg.segment, threads=1)


@functools.cache
def scene(megapixels, people=1):
    """A photo, its boxes and their results."""
    boxes = make_photo("photo.jpg", megapixels, people)
    photo = open_photo("photo.jpg")
    return photo, boxes, bodyseg.segment_people(photo, boxes, threads=1)


def clicks(count):
    photo, (box,), _ = scene(1.2)
    points = np.random.default_rng(0).uniform(0.3, 0.6, (count, 2)) * photo.size
    return lambda: segment(photo, box, hints=bodyseg.Hints(person=points.tolist())).clothing


def strokes(count):
    """Each has 200 points, and crosses a third of a 12-megapixel photo."""
    photo, (box,), _ = scene(12)
    across = np.linspace(0.2, 0.53, 200)
    lines = [
        np.column_stack([across, 0.01 * np.sin(40 * across) + down]) * photo.size
        for down in np.linspace(0.55, 0.9, count)
    ]
    return lambda: segment(photo, box, hints=bodyseg.Hints(clothing={"upper": lines})).clothing


def draws(count, megapixels):
    (result,) = scene(megapixels)[2]
    return lambda: [draw.region for draw in result.draws(count)]


def viewpoints(count):
    Image.fromarray(data.astronaut()[:, 125:317]).reduce(4).save("view.png")
    views = [LabelledView(Path("view.png"), 0, (0, 0, 48, 128), "")] * count
    return lambda: measure_viewpoints(views, make_settings(), Workers(1))


def files(megapixels, people=1):
    photo, _, results = scene(megapixels, people)
    return lambda: write_outputs(".", photo, results)


def polygons(megapixels, people=1):
    files(megapixels, people)()
    results = scene(megapixels, people)[2]
    return lambda: write_annotations(Path(), results, ("garments", "parts"))


def garment(megapixels):
    photo, _, results = scene(megapixels)
    return lambda: cut_out(photo, results, "top,left_upper_arm")


ROWS = {
    "clicks on 1.2 MP": (clicks, 10, 100),
    "strokes on 12 MP": (strokes, 10, 100),
    "draws on 1.2 MP": (lambda count: draws(count, 1.2), 32, 320),
    "MP, 32 draws": (functools.partial(draws, 32), 1.2, 12),
    "pictures for `viewpoints`, with mirrors": (viewpoints, 3, 30),
    "MP, every file": (files, 1.2, 12),
    "MP, every file for 30 people": (lambda size: files(size, 30), 1.2, 12),
    "MP, polygons of garments and parts": (polygons, 1.2, 12),
    "MP, the same for 30 people": (lambda size: polygons(size, 30), 1.2, 12),
    "MP, a cut-out of some classes": (garment, 1.2, 12),
}


def seconds(action):
    action()
    start = time.process_time()
    action()
    return time.process_time() - start


def main(word=""):
    print("| | usual size | CPU s | ten times | CPU s |\n|---|---|---|---|---|")
    for name, (prepare, *sizes) in ROWS.items():
        if word in name:
            cells = (f"{size} | {seconds(prepare(size)):.2f}" for size in sizes)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(*sys.argv[1:])
