"""What a box's place in its picture says about the frame cutting the person off."""

import numpy as np

from bodyseg.model.labels import Box

FRAME_REACH = 0.015  # a side this share of the box's size from the frame is on it
WHOLE_SLIMNESS = 2.6  # a standing person's usual height, in widths
CROP_SLIMNESS = 1.9  # a box that fills its picture and is slimmer than this is a pedestrian's crop


def sides_on_frame(box: Box, shape: tuple[int, ...]) -> np.ndarray:
    """(4,) bool, in the order of a box. A window ends short of its margin only at the frame."""
    size = max(box[2] - box[0], box[3] - box[1])
    return np.abs(np.subtract(box, (0, 0, shape[1], shape[0]))) < FRAME_REACH * size


def is_cut_below(box: Box, shape: tuple[int, ...], turn: int = 0) -> bool:
    """Whether the box ends on the frame toward the feet, and too soon for a whole body."""
    sides, (width, height) = sides_on_frame(box, shape), np.subtract(box[2:], box[:2])
    slimness = width / height if turn % 2 else height / width
    return bool(
        sides[(3 + turn) % 4] and slimness < (CROP_SLIMNESS if sides.all() else WHOLE_SLIMNESS)
    )
