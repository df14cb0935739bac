"""Whole-body templates, one for each viewpoint, that go with the part model.

Parts see too little to tell a front from a back. These templates read the gradients of the whole
box and, more finely, the gradients and colours of the head.
"""

from pathlib import Path

import numpy as np
from PIL import Image

from bodyseg.core.storage import PathLike, cache_by_file, load_arrays, model_file
from bodyseg.detectors.evidence import Evidence
from bodyseg.detectors.parts.hog import CELL, hog
from bodyseg.model.labels import Box

FILE_NAME, FORMAT, VERSION = "facing.npz", "viewpoint templates", 1

# Each view's width and height, in box heights from the top of the box, and its columns and rows.
_VIEWS = ((0.4, 1.0, 6, 15), (0.3, 0.25, 7, 6))


def facing_features(picture: np.ndarray, box: Box) -> np.ndarray:
    image, (x0, y0, x1, y1) = Image.fromarray(picture), box
    centre, height, features = (x0 + x1) / 2, y1 - y0, []
    for width, depth, columns, rows in _VIEWS:
        # A view that leaves the picture is squeezed into it, so that the frame adds no edge.
        half = min(width * height / 2, centre, image.width - centre)
        area = (centre - half, max(y0, 0), centre + half, min(y0 + depth * height, image.height))
        pixels = np.array(
            image.resize((columns * CELL, rows * CELL), Image.Resampling.BILINEAR, area)
        )
        features += [hog(pixels).ravel(), _colour_cells(pixels).ravel()]
    return np.concatenate(features)


def _colour_cells(pixels: np.ndarray) -> np.ndarray:
    """Each cell's lightness and redness beside its row's, which tell a face from hair."""
    red, green, blue = np.log(pixels.transpose(2, 0, 1) + np.float32(8))
    planes = np.array([0.4 * (red + green + blue) / 3, 2 * np.clip(red - green, -0.1, 0.35)])
    cells = planes.reshape(2, -1, CELL, pixels.shape[1] // CELL, CELL).mean(axis=(2, 4))
    return cells - cells.mean(axis=2, keepdims=True)


def facing_evidence(picture: np.ndarray, box: Box, priors: PathLike | None = None) -> Evidence:
    """Log-probabilities of the eight viewpoints, under an even prior."""
    templates, biases = _read(model_file(FILE_NAME, priors))
    scores = templates @ facing_features(picture, box) + biases
    return Evidence(viewpoint=scores - np.logaddexp.reduce(scores))


@cache_by_file
def _read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    stored = load_arrays(path, FORMAT, VERSION)
    return stored["templates"], stored["biases"]
