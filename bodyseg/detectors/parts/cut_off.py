"""The part model's evidence for a person who may go on below the photo's frame.

The model takes a box for a whole body, and would squeeze the legs into it. So the picture is
extended downward, and the box with it.
"""

import dataclasses

import numpy as np

from bodyseg.detectors.evidence import Evidence
from bodyseg.detectors.parts.model import PartModel
from bodyseg.images.windows import MARGIN
from bodyseg.model.framing import WHOLE_SLIMNESS, is_cut_below
from bodyseg.model.labels import LEG_JOINTS, Box

MOST_EXTENSION = 4.0  # in heights of the box
BLANK = 128


def evidence_to_the_frame(model: PartModel, picture: np.ndarray, box: Box) -> Evidence:
    """As `model.evidence`, but silent about the legs of someone whom the frame cuts off."""
    if not is_cut_below(box, picture.shape[:2]):
        return model.evidence(picture, box)
    x0, y0, x1, y1 = box
    bottom = y0 + min(WHOLE_SLIMNESS * (x1 - x0), MOST_EXTENSION * (y1 - y0))
    rows = max(round(bottom + MARGIN * (bottom - y0)) - len(picture), 0)
    taller = np.pad(picture, ((0, rows), (0, 0), (0, 0)), constant_values=BLANK)
    found = model.evidence(taller, (x0, y0, x1, bottom))
    maps = {name: getattr(found, name) for name in ("keypoints", "figure", "occluder")}
    maps["keypoints"][LEG_JOINTS] = 0
    share = len(picture) / len(taller)
    inside = {k: each[..., : max(round(share * each.shape[-2]), 1), :] for k, each in maps.items()}
    return dataclasses.replace(found, **inside)
