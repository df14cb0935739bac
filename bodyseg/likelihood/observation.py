"""Everything seen about one person, and the weighted arrays that the likelihood reads."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from bodyseg.detectors.evidence import USUAL_OCCLUSION, Evidence
from bodyseg.grids import Shape, resample, softmax
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.likelihood.canvas import UNSEEN, Grid, Plane, boundary_weights, count_logs
from bodyseg.likelihood.colours import colour_bins, find_palette, palette_indices, to_lab
from bodyseg.likelihood.marks import Marks
from bodyseg.likelihood.weights import Weights
from bodyseg.model.labels import VIEWPOINTS, Box, Keypoint

REFERENCE_SIZE = 64  # per-pixel weights hold when the box's longer side has this many pixels
HALF_CONTRAST = 12.0  # the Lab difference that counts as half an edge
BOX_RAMP = 0.05  # a pixel this share of the box's size beyond it is wholly outside
HEAT_FLOOR = 0.01  # the share of a keypoint map that is spread evenly, in case it is wrong
MAX_HEAT_SIZE = 96
DOUBT_SIZE = 10  # cells along the box's longer side, for a smeared keypoint map


@dataclass(frozen=True, eq=False)
class Observation:
    """A picture of the person's window, and what is known about it.

    Attributes
    ----------
    picture : (H, W, 3) uint8.
    box : in the picture's pixels; None to look for the person all over it.
    colour_table : see `load_colour_table`.
    evidence : each detector's findings, by its name.
    covered : (H, W) bool, where somebody else is known to stand in front.
    hints : what the user knows, in the picture's pixels.
    turn : the anticlockwise quarter turns, 0 to 3, that would stand the person upright.
    """

    picture: np.ndarray
    box: Box | None
    colour_table: np.ndarray
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    covered: np.ndarray | None = None
    hints: Hints = NO_HINTS
    turn: int = 0

    @property
    def shape(self) -> Shape:
        return self.picture.shape[0], self.picture.shape[1]

    @property
    def bounds(self) -> Box:
        """The box or, without one, the whole picture."""
        return self.box or (0, 0, self.shape[1], self.shape[0])

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.bounds
        return max(x1 - x0, y1 - y0)

    @property
    def is_guided(self) -> bool:
        """Whether a detector has marked out the limbs and the clothes, as the network does."""
        return any(self.maps("limbs")) and any(self.maps("clothing"))

    @functools.cached_property
    def lab(self) -> np.ndarray:
        return to_lab(self.picture)

    @functools.cached_property
    def palette(self) -> np.ndarray:
        return find_palette(resample(self.lab, self.shape_at(REFERENCE_SIZE)))

    @functools.cached_property
    def class_colours(self) -> np.ndarray:
        """(7, H, W) what each pixel's colour says for each class of clothing."""
        return self.colour_table.take(colour_bins(self.picture), axis=1)

    def shape_at(self, size: float) -> Shape:
        """The grid on which the box's longer side has `size` pixels."""
        height, width = (max(round(side * size / self.size), 2) for side in self.shape)
        return height, width

    def maps(self, name: str) -> Iterator[tuple[str, np.ndarray]]:
        """Each detector that gave one field of `Evidence`, with that field."""
        for detector, evidence in self.evidence.items():
            if getattr(evidence, name) is not None:
                yield detector, getattr(evidence, name)

    def outside_box(self, shape: Shape) -> np.ndarray:
        """From 0 inside the box to 1 well beyond it."""
        x0, y0, x1, y1 = self.bounds
        ys, xs = (
            (np.arange(n) + 0.5) * side / n for n, side in zip(shape, self.shape, strict=True)
        )
        rows, columns = (
            np.clip(np.maximum(low - at, at - high) / (BOX_RAMP * self.size), 0, 1).astype("f4")
            for at, low, high in ((ys, y0, y1), (xs, x0, x1))
        )
        return np.maximum(rows[:, None], columns)


def make_grid(observation: Observation, weights: Weights, size: float) -> Grid:
    """The pixel terms on a grid where the box's longer side has `size` pixels.

    The weights are scaled so that the picture counts for as much on every grid.
    """
    shape = observation.shape_at(size)
    per_length = REFERENCE_SIZE / size
    per_area = per_length**2 / weights.temperature
    lab = resample(observation.lab, shape)
    colours = palette_indices(lab, observation.palette)

    planes = np.zeros((Plane.END, *shape), np.float32)
    classes, limbs = planes[Plane.CLOTHING : Plane.OCCLUDER], planes[Plane.LIMBS : Plane.RIGHT_EDGE]
    if weights.skin:
        classes += weights.skin * resample(observation.class_colours, shape)
    classes -= weights.area + weights.outside * observation.outside_box(shape)
    planes[Plane.OCCLUDER] = -weights.occluder
    for name, target in {"figure": classes, "clothing": classes, "limbs": limbs}.items():
        for detector, scores in observation.maps(name):
            trust = getattr(weights.trust_in(detector), name)
            target += trust * _tamed(name, resample(scores, shape))
    for detector, odds in observation.maps("occluder"):
        lean = _tamed("occluder", resample(odds, shape) - USUAL_OCCLUSION)
        lean *= weights.trust_in(detector).occluder
        # Only costs: with a reward for being hidden, the body would swell behind the occluder.
        classes -= np.maximum(lean, 0)
        planes[Plane.HIDDEN] += np.minimum(lean, 0)
    planes *= per_area

    pairs = (lab[:, :, 1:] - lab[:, :, :-1], lab[:, 1:] - lab[:, :-1])
    edges = (planes[Plane.RIGHT_EDGE, :, :-1], planes[Plane.LOWER_EDGE, :-1])
    for difference, edge in zip(pairs, edges, strict=True):
        contrast = np.sqrt(np.square(difference).sum(axis=0))
        edge[:] = contrast / (contrast + HALF_CONTRAST) - weights.edge_bar
        edge *= per_length / weights.temperature
    if observation.covered is not None:
        covered = resample(observation.covered, shape) > 0.5
        colours[covered], planes[:, covered] = UNSEEN, 0
    logs = count_logs(colours.size, weights.colour * per_area)
    return Grid(colours, planes, boundary_weights(weights.outline, weights.seams), logs)


def _tamed(name: str, scores: np.ndarray) -> np.ndarray:
    """Limit what one pixel can say, since a body of simple shapes never fits every pixel."""
    if name in ("clothing", "limbs"):
        return np.maximum(scores - scores.max(axis=0), -4)
    return np.clip(scores, -4, 4)


def make_marks(observation: Observation, weights: Weights) -> Marks:
    heat_maps = dict(observation.maps("keypoints"))
    shape = max((scores.shape[1:] for scores in heat_maps.values()), default=(0, 0))
    if max(shape) > MAX_HEAT_SIZE:
        shape = tuple(max(side * MAX_HEAT_SIZE // max(shape), 1) for side in shape)
    heat, off_map = np.zeros((len(Keypoint), *shape), np.float32), np.zeros(len(Keypoint))
    for detector, scores in heat_maps.items():
        scores = resample(scores, shape)
        chances = softmax(weights.trust_in(detector).keypoints * scores, axis=(1, 2))
        if weights.doubt:
            coarse = resample(softmax(scores, axis=(1, 2)), observation.shape_at(DOUBT_SIZE), 1.5)
            chances += weights.doubt / (1 + weights.doubt) * (resample(coarse, shape) - chances)
        relative = chances * heat[0].size + HEAT_FLOOR
        heat += np.log(relative) / weights.temperature
        # A flat map says that the joint may not be in the picture at all.
        off_map += np.log(np.median(relative[:, ::4, ::4], axis=(1, 2))) / weights.temperature
    viewpoint = np.zeros(len(VIEWPOINTS))
    for detector, scores in observation.maps("viewpoint"):
        viewpoint += weights.trust_in(detector).viewpoint / weights.temperature * scores

    box = np.array(observation.bounds, float)
    to_frame = np.abs(box - (0, 0, observation.shape[1], observation.shape[0]))
    on_frame = to_frame < 0.015 * observation.size
    box_weight = weights.box / weights.temperature if observation.box else 0.0
    return Marks(heat, off_map, viewpoint, np.array([box, on_frame]), float(box_weight))
