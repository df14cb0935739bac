"""A result as the page draws it: the maps of the person's window, at a screen's size."""

from typing import Any

import numpy as np
from PIL import Image

from bodyseg.plotting.web import doubt_of, packed
from bodyseg.result import Result

QUICK_SIDE, EXACT_SIDE = 720, 2048  # the most pixels along a map's longer side
LABEL_MAPS = ("clothing", "garments", "parts")


def layers_of(result: Result, exact: bool = False) -> dict[str, Any]:
    """Plain values for JSON. Each map comes with the width of its rows.

    Exact maps are the full-size ones reduced. The others take a time that the photo's size does
    not change.
    """
    window = result.maps.window[:4]
    extent = np.subtract(window[2:], window[:2])
    zoom = min((EXACT_SIDE if exact else QUICK_SIDE) / extent.max(), 1)
    size = tuple(np.ceil(extent * zoom).astype(int).tolist())
    if exact:
        maps = {name: _reduced(getattr(result, name), window, size) for name in LABEL_MAPS}
    else:
        maps = {name: result.preview(name, size, window) for name in LABEL_MAPS}
    maps["mask"] = (maps["garments"] > 0).view(np.uint8)  # a bag has no clothing class
    maps["doubt"] = doubt_of(result.maps.probability)
    return {
        "box": [float(side) for side in result.box],
        "window": [int(side) for side in window],
        "maps": {name: [packed(each, effort=1), each.shape[1]] for name, each in maps.items()},
        "keypoints": result.keypoints.round(2).tolist(),
        "viewpoints": result.viewpoint_probabilities.round(3).tolist(),
        "quality": float(result.quality),
    }


def _reduced(labels: np.ndarray, window: Any, size: Any) -> np.ndarray:
    return np.asarray(Image.fromarray(labels).resize(size, Image.Resampling.NEAREST, window))
