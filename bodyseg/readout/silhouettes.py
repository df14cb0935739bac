"""The samples, rendered and averaged into soft maps."""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import Shape
from bodyseg.model.labels import Clothing, Part
from bodyseg.model.renderer import CLOTHING_OF_CODE, IS_HIDDEN, PART_OF_CODE, render
from bodyseg.model.scene import Field, Scene, Stage, keypoints_of

SILHOUETTE_SIZE = 72  # pixels along the box's longer side


class Silhouettes(NamedTuple):
    """Each sample's rendering, and the share of the samples that put each label at each pixel."""

    codes: np.ndarray  # (n, h, w)
    clothing: np.ndarray  # (7, h, w), without background
    parts: np.ndarray  # (14, h, w), without background
    hidden: np.ndarray  # (h, w)
    body: np.ndarray  # (h, w), where it shows
    keypoints: np.ndarray  # (19, 2) the samples' mean, in the stage's pixels
    skirt: bool  # whether most samples wear one


def average_renderings(states: np.ndarray, stage: Stage, shape: Shape) -> Silhouettes:
    codes = np.array([render(Scene(state), stage, shape) for state in states])
    clothing, parts = (np.zeros((len(c), *shape), np.float32) for c in (Clothing, Part))
    _tally(codes, clothing, parts)
    maps = clothing[1:], parts[1:], clothing[0], clothing[1:].sum(axis=0)
    skirt = bool((states[:, Field.SKIRT] > 0).mean() > 0.5)
    return Silhouettes(codes, *maps, keypoints_of(states).mean(axis=0), skirt)


@lean_kernel
def _tally(codes: np.ndarray, clothing: np.ndarray, parts: np.ndarray) -> None:
    """Hidden pixels are counted in the background's plane."""
    count, height, width = codes.shape
    share = np.float32(1 / count)
    for sample in range(count):
        for y in range(height):
            for x in range(width):
                code = codes[sample, y, x]
                if code & 7 or IS_HIDDEN[code]:
                    clothing[CLOTHING_OF_CODE[code], y, x] += share
                    parts[PART_OF_CODE[code], y, x] += share
