"""CPU time and peak memory of each stage, at 1, 12 and 120 megapixels with 1 and 30 people.

    python tests/benchmarks/photo_sizes.py [--megapixels 1 12] [--preset fast]

The photos are JPEGs of scikit-image's astronaut, enlarged, tiled and given sensor noise. Each
case runs in a process of its own, on one thread, with the boxes given.
"""

import argparse
import dataclasses
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops
from skimage import data

import bodyseg

GRIDS = {1: (1, 1), 30: (6, 5)}
ASTRONAUT_BOX = np.array([20, 15, 365, 512]) / 512


def make_photo(path, megapixels, people):
    """Write the photo and return its people's boxes."""
    columns, rows = GRIDS[people]
    side = round((megapixels * 1e6 / people) ** 0.5)
    tile = Image.fromarray(data.astronaut()).resize((side, side), Image.Resampling.BICUBIC)
    noise = np.random.default_rng(0).integers(0, 7, (side, side), np.uint8)
    tile = ImageChops.add(tile, Image.fromarray(noise).convert("RGB"), offset=-3)
    photo = Image.new("RGB", (columns * side, rows * side))
    corners = [(column * side, row * side) for row in range(rows) for column in range(columns)]
    for corner in corners:
        photo.paste(tile, corner)
    photo.save(path, quality=90)
    return [tuple(ASTRONAUT_BOX * side + corner * 2) for corner in corners]


def run_stages(path, boxes, preset):
    """The seconds of decoding, of the model, of refinement and of writing."""
    from bodyseg.exports import write_outputs
    from bodyseg.images import open_photo
    from bodyseg.pipeline.crowd import make_exclusive
    from bodyseg.pipeline.reading import refined
    from bodyseg.settings import make_settings

    clock = [time.process_time()]
    photo = open_photo(path)
    clock.append(time.process_time())
    results = bodyseg.segment_people(photo, boxes, preset=preset, refine=False, threads=1)
    clock.append(time.process_time())
    results = make_exclusive(
        refined(photo, dataclasses.replace(result, taken=None), make_settings(preset))
        for result in results
    )
    clock.append(time.process_time())
    write_outputs(path.parent, photo, results)
    clock.append(time.process_time())
    return np.diff(clock)


def measure(path, boxes, preset):
    warm_up = path.with_name("warm-up.jpg")
    run_stages(warm_up, make_photo(warm_up, 0.25, 1), preset)
    seconds = run_stages(path, boxes, preset)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megapixels", type=float, nargs="+", default=[1, 12, 120])
    parser.add_argument("--preset", default="balanced")
    options = parser.parse_args()
    print("| megapixels | people | decode, s | model, s | refine, s | write, s | peak, MB |")
    print("|---|---|---|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        path = Path(folder) / "photo.jpg"
        for megapixels in options.megapixels:
            for people in GRIDS:
                boxes = pool.submit(make_photo, path, megapixels, people).result()
                seconds, peak = pool.submit(measure, path, boxes, options.preset).result()
                times = " | ".join(f"{value:.2f}" for value in seconds)
                print(f"| {megapixels:g} | {people} | {times} | {peak:.0f} |", flush=True)


if __name__ == "__main__":
    main()
