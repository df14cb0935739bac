"""What refining the outline gains, with the model run at a third of each val scene's size.

    python examples/experiments/outline.py DATA [--preset balanced] [--limit 20]

Each person's mask at that size is carried back to the whole scene in three ways, and compared
with the people-made mask there.
"""

import argparse
import dataclasses
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import ndimage

import bodyseg
from bodyseg.datasets import IGNORE, LabelledPhoto, read_scenes
from bodyseg.evaluation import measures
from bodyseg.images import Window, open_photo
from bodyseg.masks.enlarging import enlarge_mask
from bodyseg.outline import refine

SHRINK = 3
LEAST_HEIGHT = 100
TOLERANCES = (1, 2)


def boundary_f(mask: np.ndarray, truth: np.ndarray, tolerance: int) -> np.ndarray:
    """A tally of one person's F-score of edge pixels, matched within `tolerance` pixels."""
    counted = truth != IGNORE
    found, true = (m & ~ndimage.binary_erosion(m, border_value=1) for m in (mask, truth == 1))
    y, x = np.ogrid[-tolerance : tolerance + 1, -tolerance : tolerance + 1]
    disc = np.hypot(x, y) <= tolerance
    precision = ndimage.binary_dilation(true, disc)[found & counted]
    recall = ndimage.binary_dilation(found, disc)[true]
    p, r = (hits.sum() / max(hits.size, 1) for hits in (precision, recall))
    return measures.share(2 * p * r / (p + r) if p + r else 0, 1)


def masks_of(
    scene: LabelledPhoto, preset: str
) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
    """For each person: the mask by each method, and the true labels."""
    whole = Image.open(scene.image).convert("RGB")
    width, height = (side - side % SHRINK for side in whole.size)
    whole = whole.crop((0, 0, width, height))
    photo, small = open_photo(whole), whole.reduce(SHRINK)
    instances = np.asarray(Image.open(scene.instances))[:height, :width]
    for number, box in enumerate(scene.boxes, 1):
        if box[3] - box[1] >= LEAST_HEIGHT:
            result = bodyseg.segment(small, box / SHRINK, preset=preset, refine=False, threads=1)
            own = result.maps.window
            window = Window(*(SHRINK * side for side in own[:4]), own.width, own.height)
            masks = {
                "blocks": result.mask.repeat(SHRINK, 0).repeat(SHRINK, 1),
                "smooth": enlarge_mask(result.maps.mask, window, photo.size).to_mask(),
                "refined": refine(
                    photo, dataclasses.replace(result.maps, window=window)
                ).outline.to_mask(),
            }
            yield masks, np.where(instances == IGNORE, IGNORE, instances == number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--limit", type=int, help="use only this many scenes")
    options = parser.parse_args()

    tallies = defaultdict(lambda: defaultdict(list))
    for scene in read_scenes(options.data, "val")[: options.limit]:
        for masks, truth in masks_of(scene, options.preset):
            for method, mask in masks.items():
                for pixels in TOLERANCES:
                    tally = boundary_f(mask, truth, pixels)
                    tallies[f"boundary F, {pixels} px"][method].append(tally)
                tallies["IoU"][method].append(measures.figure(mask, truth))

    print("| measure | people | blocks | smooth | refined | refined − smooth |")
    print("|---|---|---|---|---|---|")
    for name, methods in tallies.items():
        values = " | ".join(f"{measures.estimate(t).value:.1f}" for t in methods.values())
        gain = measures.estimate_gain(methods["refined"], methods["smooth"])
        print(f"| {name} | {gain.size} | {values} | {gain} |")


if __name__ == "__main__":
    main()
