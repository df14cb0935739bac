"""Loading the networks and turning their outputs into evidence and boxes."""

import functools
from pathlib import Path

import numpy as np
import onnxruntime

from bodyseg.core.storage import PathLike, cache_by_file, model_file
from bodyseg.detectors.evidence import Evidence
from bodyseg.detectors.network.boxes import box_iou, distinct
from bodyseg.detectors.network.canvas import (
    CELL,
    box_guide,
    nearest_canvas,
    place,
    window_around,
    window_size,
)
from bodyseg.errors import BodysegError
from bodyseg.model.labels import MIRRORED_KEYPOINT, Box

FORMAT_VERSION = 1
MAPS = ("keypoints", "figure", "occluder", "clothing", "limbs")
LOG_PROBABILITIES = ("keypoints", "clothing", "limbs", "viewpoint")

FINDER_STRIDE = 8
FINDER_SIDE = 320  # the photo's longer side, as in training
LONGEST_SMALL_PERSON = 200  # a second, finer pass looks for people up to this many pixels
WEAKEST_PROPOSAL = 0.1
MOST_PROPOSALS = 100
SAME_PROPOSAL_IOU = 0.6


class Network:
    """The person network and the finder. Each is read from its file when first needed."""

    def __init__(self, network_file: Path, finder_file: Path) -> None:
        self.network_file, self.finder_file = network_file, finder_file

    @functools.cached_property
    def _network(self) -> onnxruntime.InferenceSession:
        return open_session(self.network_file)

    @functools.cached_property
    def _finder(self) -> onnxruntime.InferenceSession:
        return open_session(self.finder_file)

    def evidence(self, picture: np.ndarray, box: Box, mirror: bool = False) -> Evidence:
        """Maps of one person, which cover the picture exactly.

        Parameters
        ----------
        picture : (H, W, 3) uint8
            The box and a margin of about 12% of its longer side, or less where the photo ends.
        box : x0, y0, x1, y1 in the picture's pixels
        mirror : bool
            Average with the mirrored picture, which takes twice as long.
        """
        return self.examine(picture, box, mirror)[0]

    def person_score(self, picture: np.ndarray, box: Box) -> float:
        """The probability that the box fits a person. The picture may be a whole photo."""
        window, corner = window_around(picture, box)
        return self.examine(window, box - np.tile(corner, 2))[1]

    def examine(
        self, picture: np.ndarray, box: Box | np.ndarray, mirror: bool = False
    ) -> tuple[Evidence, float]:
        """`evidence` and `person_score` from one pass."""
        box, shape = np.array(box, float), np.array(picture.shape[1::-1])
        if not (np.isfinite(box).all() and (box[2:] > box[:2]).all() and shape.all()):
            raise BodysegError(f"the box {box.tolist()} is empty or lies outside the picture")
        window = window_size(box)
        canvas = nearest_canvas(window)
        # The picture takes up whole cells, so that the maps need cropping but no resampling.
        size = (CELL * np.rint(shape * canvas / window / CELL)).clip(CELL, canvas).astype(int)
        box *= np.tile(size / shape, 2)
        centred = CELL * np.rint((canvas - box[:2] - box[2:]) / 2 / CELL)
        corner = centred.clip(0, canvas - size).astype(int)
        box += np.tile(corner, 2)
        placed = place(picture, size, corner, canvas)
        outputs = self._run(placed, box)
        if mirror:
            box[::2] = canvas[0] - box[2::-2]
            outputs = mirror_average(outputs, self._run(placed[:, ::-1].copy(), box))
        for name in MAPS:
            stride = canvas[0] // outputs[name].shape[-1]
            (x0, y0), (x1, y1) = corner // stride, (corner + size) // stride
            outputs[name] = np.ascontiguousarray(outputs[name][..., y0:y1, x0:x1])
        score = float(np.exp(-np.logaddexp(0, -outputs.pop("person"))))
        return Evidence(**outputs), score

    def _run(self, placed: np.ndarray, box: np.ndarray) -> dict[str, np.ndarray]:
        guide = box_guide(box, np.array(placed.shape[1::-1]))
        values = self._network.run(None, {"picture": placed[None], "guide": guide[None]})
        names = (output.name for output in self._network.get_outputs())
        return {name: value[0] for name, value in zip(names, values, strict=True)}

    def propose(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Boxes (n, 4) that may hold a person, and their scores from 0 to 1, best first."""
        shape = np.array(picture.shape[1::-1])
        found = []
        # Each pass has the photo's longer side, and the limits of the boxes taken from it.
        passes = [(FINDER_SIDE // 2, FINDER_SIDE / 3, np.inf), (FINDER_SIDE, 0, np.inf)]
        if shape.max() > 1.25 * FINDER_SIDE:
            passes.append((min(shape.max(), 2 * FINDER_SIDE), 0, LONGEST_SMALL_PERSON))
        for side, shortest, longest in passes:
            size = np.rint(shape * side / shape.max()).clip(1).astype(int)
            placed = place(picture, size, np.zeros(2, int), -(-size // 32) * 32)
            peaks, reach = self._finder.run(None, {"picture": placed[None]})
            boxes, scores = decode_boxes(peaks[0], reach[0])
            boxes = boxes.clip(0, np.tile(size, 2))
            sides = boxes[:, 2:] - boxes[:, :2]
            wanted = (sides.min(1) >= 2) & (shortest <= sides.max(1)) & (sides.max(1) <= longest)
            found.append((boxes[wanted] * np.tile(shape / size, 2), scores[wanted]))
        boxes, scores = (np.concatenate(column) for column in zip(*found, strict=True))
        kept = distinct(scores, box_iou(boxes, boxes) > SAME_PROPOSAL_IOU)[:MOST_PROPOSALS]
        return boxes[kept], scores[kept]


def decode_boxes(peaks: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A box for each peak (h, w), from its distances (4, h, w) to the four sides."""
    y, x = np.nonzero(peaks >= WEAKEST_PROPOSAL)
    centres = (np.column_stack([x, y, x, y]) + 0.5) * FINDER_STRIDE
    return centres + reach[:, y, x].T * (-1, -1, 1, 1), peaks[y, x]


def mirror_average(
    outputs: dict[str, np.ndarray], mirrored: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Distributions are mixed, so that they keep both answers where the two passes disagree."""
    restored = mirrored | {name: mirrored[name][..., ::-1] for name in MAPS}
    restored |= {name: restored[name][MIRRORED_KEYPOINT] for name in ("keypoints", "visibility")}
    restored["viewpoint"] = np.roll(restored["viewpoint"][::-1], 1)
    return {
        name: np.log((np.exp(value) + np.exp(restored[name])) / 2)
        if name in LOG_PROBABILITIES
        else (value + restored[name]) / 2
        for name, value in outputs.items()
    }


@cache_by_file
def open_session(path: Path) -> onnxruntime.InferenceSession:
    kind = path.stem
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the cores belong to the chains, or to a batch's workers
    options.log_severity_level = 4
    onnxruntime.disable_telemetry_events()  # on Windows, or if it was imported before bodyseg
    try:
        model = path.read_bytes()
    except OSError as error:
        raise BodysegError(f"cannot read {path}: {error.strerror}") from None
    try:
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base class
        raise BodysegError(f"{path} is cut short, damaged or not a bodyseg {kind}") from error
    facts = session.get_modelmeta().custom_metadata_map
    if facts.get("format") != kind:
        raise BodysegError(f"{path} is not a bodyseg {kind}")
    if facts.get("version") != str(FORMAT_VERSION):
        raise BodysegError(
            f"{path} has {kind} format {facts.get('version')}; this bodyseg reads format "
            f"{FORMAT_VERSION}. Upgrade bodyseg, or fit the network again"
        )
    return session


def load_network(priors: PathLike | None = None) -> Network:
    """The shipped networks, or those in the `priors` folder where it has them.

    A file is read once in a process, unless it changes.
    """
    return Network(model_file("network.onnx", priors), model_file("finder.onnx", priors))
