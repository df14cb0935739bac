"""The part model's evidence for a person who may go on below the photo's frame."""

import dataclasses

import numpy as np

from bodyseg.detectors.evidence import Evidence
from bodyseg.detectors.parts.model import PartModel
from bodyseg.model.framing import is_cut_below
from bodyseg.model.labels import LEG_JOINTS, Box, Keypoint

LEGS_SEEN = -0.3  # log-odds, above which lie most whole people and few cut ones
WHOLE_ODDS = 2.3


def evidence_to_the_frame(model: PartModel, picture: np.ndarray, box: Box) -> Evidence:
    """As `model.evidence`, but silent about legs that it only squeezed in above the frame."""
    found = model.evidence(picture, box)
    if not is_cut_below(box, picture.shape[:2]):
        return found
    assert found.visibility is not None and found.keypoints is not None
    if found.visibility[LEG_JOINTS].mean() > LEGS_SEEN:  # someone who sits or strides at the frame
        return dataclasses.replace(found, in_picture=np.full(len(Keypoint), WHOLE_ODDS))
    found.keypoints[LEG_JOINTS] = 0
    return found
