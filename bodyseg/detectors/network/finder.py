"""The finder: from a picture to boxes that may hold a person."""

from typing import NamedTuple

import numpy as np

from bodyseg.core.storage import PathLike
from bodyseg.detectors.network.canvas import FINDER_STRIDE, padding
from bodyseg.detectors.network.sessions import Session, network_file, open_session

WEAKEST_PROPOSAL = 0.1
FORMAT_1_GAIN = 1.125  # such a finder was trained to give lower scores
NARROWEST = 192  # pixels; a thinner picture is padded, as those in training were
MULTIPLE = {"large": 16, "small": 32}  # of the sides that each size takes


class Proposals(NamedTuple):
    boxes: np.ndarray  # (n, 4)
    scores: np.ndarray  # (n,) from 0 to 1
    anyone: np.ndarray  # log-odds that each cell of `FINDER_STRIDE` pixels shows a person


class Finder(NamedTuple):
    session: Session

    def propose(self, picture: np.ndarray) -> Proposals:
        """Look at a picture at its own resolution, for people of about 30 to 400 pixels."""
        size, multiple = np.array(picture.shape[1::-1]), MULTIPLE[self.session.size]
        placed = padding(-(-np.maximum(size, NARROWEST) // multiple) * multiple)
        placed[: size[1], : size[0]] = picture
        outputs = self.session.run(picture=placed)
        boxes, scores = decode_boxes(outputs["peaks"], outputs["reach"])
        if "anyone" not in outputs:
            scores = np.minimum(FORMAT_1_GAIN * scores, 1)
        boxes = boxes.clip(0, np.tile(size, 2))
        inside = (boxes[:, 2:] - boxes[:, :2]).min(1) >= 2
        columns, rows = -(-size // FINDER_STRIDE)
        anyone = outputs.get("anyone", np.zeros((0, 0)))[:rows, :columns]
        return Proposals(boxes[inside], scores[inside], anyone)


def load_finder(
    priors: PathLike | None = None, size: str = "large", threads: int | None = 1
) -> Finder:
    """The shipped finder of this size, or the one in the `priors` folder."""
    return Finder(open_session(network_file("finder", size, priors), "finder", threads))


def decode_boxes(peaks: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box for each peak (h, w), from its distances (4, h, w) to the four sides."""
    y, x = np.nonzero(peaks >= WEAKEST_PROPOSAL)
    centres = (np.column_stack([x, y, x, y]) + 0.5) * FINDER_STRIDE
    return centres + reach[:, y, x].T * (-1, -1, 1, 1), peaks[y, x]
