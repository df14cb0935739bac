"""The part model's CPU time on one thread, beside OpenCV's GrabCut on the same people.

Usage: part_model_speed.py DATA
"""

import sys
import time

import numpy as np
from peer_methods import load_grabcut
from PIL import Image
from threadpoolctl import threadpool_limits

from bodyseg.datasets import read_people, read_scenes
from bodyseg.detectors.parts import load_part_model

PEOPLE = 40
PHOTOS = 5


def median_ms(function, cases):
    function(*cases[0])
    times = []
    for case in cases:
        start = time.process_time()
        function(*case)
        times.append(time.process_time() - start)
    return 1000 * np.median(times)


def main(data):
    model, grabcut, people = load_part_model(), load_grabcut(), read_people(data, "val")
    crops = {
        source: [(p.read_image(), p.box) for p in people if p.source == source and not p.hard]
        for source in ("pennfudan", "lsp", "coco")
    }
    scenes = read_scenes(data, "val")[:PHOTOS]
    photos = [(np.asarray(Image.open(s.image).convert("RGB").resize((640, 480))),) for s in scenes]
    with threadpool_limits(1):
        unit = median_ms(grabcut, crops["pennfudan"][:PEOPLE])
        times = {name: median_ms(model.evidence, each[:PEOPLE]) for name, each in crops.items()}
        times["640 × 480 photo"] = median_ms(model.detect, photos)
    print(f"GrabCut on a Penn-Fudan person: {unit:.0f} ms")
    for name, ms in times.items():
        print(f"{name}: {ms:.1f} ms, {ms / unit:.2f} GrabCuts")


if __name__ == "__main__":
    main(sys.argv[1])
