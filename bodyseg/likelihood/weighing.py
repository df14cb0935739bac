"""From an observation and the weights to the arrays that the likelihood reads."""

import numpy as np

from bodyseg.detectors.evidence import USUAL_OCCLUSION, Evidence
from bodyseg.grids import Shape, resample, sigmoid, softmax
from bodyseg.hints import ANY_CLOTHING
from bodyseg.likelihood.canvas import UNSEEN, Grid, Plane, boundary_weights, count_logs
from bodyseg.likelihood.colours import palette_indices
from bodyseg.likelihood.marks import Marks
from bodyseg.likelihood.observation import REFERENCE_SIZE, Observation
from bodyseg.likelihood.weights import Trust, Weights
from bodyseg.model.framing import sides_on_frame
from bodyseg.model.labels import LEG_JOINTS, VIEWPOINTS, Clothing, Keypoint

HALF_CONTRAST = 12.0  # the Lab difference that counts as half an edge
LOUDEST = 4.0  # the most that one pixel of a map can say, since simple shapes never fit them all
HEAT_FLOOR = 0.01  # the share of a keypoint map that is spread evenly, in case it is wrong
MAX_HEAT_SIZE = 96
DOUBT_SIZE = 10  # cells along the box's longer side, for a smeared keypoint map
APART_REACH = 0.09  # of the box's longer side
# The density of a body overhanging a side of the box that lies on the frame. Toward the feet that
# is so usual that it fits as well as ending there does, and it makes legs likelier to be beyond.
CUT_OFF_DENSITY, CUT_BELOW_DENSITY = 2.0, 25.0
CUT_BELOW_ODDS = 4.0
HINT_WEIGHT = 3.0  # the log-likelihood that a sample gains by agreeing with one click
FULL_HINTS = 6  # marked cells beyond this many, as in a stroke, count for less each


def make_grid(observation: Observation, weights: Weights, size: float) -> Grid:
    """The cold pixel terms, on a grid with `size` pixels along the box.

    The weights are scaled so that the picture counts for as much on every grid.
    """
    shape = observation.shape_at(size)
    per_length = REFERENCE_SIZE / size
    per_area = per_length**2
    planes = np.zeros((Plane.END, *shape), np.float32)
    classes = planes[Plane.CLOTHING : Plane.OCCLUDER]
    if weights.skin:
        classes += weights.skin * resample(observation.class_colours, shape)
    classes -= weights.area + weights.outside * observation.outside_box(shape)
    planes[Plane.OCCLUDER] = -weights.occluder
    for detector, evidence in observation.evidence.items():
        _add_maps(planes, evidence, weights.trust_in(detector))
    planes *= per_area

    lab = resample(observation.lab, shape)
    colours = palette_indices(lab, observation.palette)
    pairs = (lab[:, :, 1:] - lab[:, :, :-1], lab[:, 1:] - lab[:, :-1])
    edges = (planes[Plane.RIGHT_EDGE, :, :-1], planes[Plane.LOWER_EDGE, :-1])
    for difference, edge in zip(pairs, edges, strict=True):
        contrast = np.sqrt(np.square(difference).sum(axis=0))
        edge[:] = contrast / (contrast + HALF_CONTRAST) - weights.edge_bar
        edge *= per_length
    if observation.covered is not None:
        covered = resample(observation.covered, shape) > 0.5
        colours[covered], planes[:, covered] = UNSEEN, 0
    if observation.hints:
        classes += (
            HINT_WEIGHT * weights.temperature * weights.softening * _hinted(observation, shape)
        )
    logs = count_logs(colours.size, weights.colour * per_area)
    return Grid(colours, planes, boundary_weights(weights.outline, weights.seams), logs)


def warm_grid(grid: Grid, weights: Weights) -> Grid:
    """The pixel terms as they count in the samples."""
    divisor = weights.temperature * weights.softening
    return grid._replace(planes=grid.planes / np.float32(divisor), logs=grid.logs / divisor)


def warm_marks(marks: Marks, weights: Weights) -> Marks:
    """The other terms as they count in the samples."""
    return marks._replace(
        heat=marks.heat / np.float32(weights.temperature),
        off_map=marks.off_map / weights.temperature,
        viewpoint=marks.viewpoint / weights.temperature,
        apart=marks.apart / weights.temperature,
        box_weight=marks.box_weight / (weights.temperature * weights.softening),
    )


def _add_maps(planes: np.ndarray, evidence: Evidence, trust: Trust) -> None:
    """Add one detector's maps of pixels."""
    shape: Shape = planes.shape[1:]  # type: ignore[assignment]
    classes, limbs = planes[Plane.CLOTHING : Plane.OCCLUDER], planes[Plane.LIMBS : Plane.RIGHT_EDGE]
    shows: np.ndarray | float = 1.0
    if evidence.occluder is not None and trust.occluder:
        odds = resample(evidence.occluder, shape)
        lean = trust.occluder * (odds - USUAL_OCCLUSION).clip(-LOUDEST, LOUDEST)
        # Only costs: with a reward for being hidden, the body would swell behind the occluder.
        planes[Plane.HIDDEN] += np.minimum(lean, 0)
        if evidence.limbs is None:
            classes -= np.maximum(lean, 0)
        else:
            # A network outlines what is in front better than a capsule can: behind that, it has
            # nothing to say against the body.
            shows = sigmoid(-odds)
    if evidence.whole is not None and trust.figure:
        whole = trust.figure * resample(evidence.whole.clip(-LOUDEST, LOUDEST), shape)
        classes += (1 - shows) * whole
        planes[Plane.HIDDEN] += (1 - shows) * whole
    if evidence.figure is not None and trust.figure:
        classes += trust.figure * shows * resample(evidence.figure.clip(-LOUDEST, LOUDEST), shape)
    for scores, weight, target in (
        (evidence.clothing, trust.clothing, classes),
        (evidence.limbs, trust.limbs, limbs),
    ):
        if scores is not None and weight:
            scores = resample(scores, shape)
            target += weight * shows * np.maximum(scores - scores.max(axis=0), -LOUDEST)


def _hinted(observation: Observation, shape: Shape) -> np.ndarray:
    """(7, h, w) how far the user's marks speak for each class of clothing, or against it."""
    pixels, labels = observation.hints.pixels
    cells = np.floor((pixels[:, ::-1] + 0.5) * shape / observation.shape).astype(int)
    inside = ((cells >= 0) & (cells < shape)).all(axis=1)
    marked = np.zeros((ANY_CLOTHING + 1, *shape), np.float32)
    marked[labels[inside], *cells[inside].T] = 1
    marked *= np.sqrt(FULL_HINTS / marked.sum(axis=(1, 2), keepdims=True).clip(FULL_HINTS))
    return marked[1:ANY_CLOTHING] + marked[ANY_CLOTHING] - marked[Clothing.BACKGROUND]


def make_marks(observation: Observation, weights: Weights) -> Marks:
    """The cold terms that need no rendering."""
    heat, off_map = _heat(observation, weights)
    viewpoint = np.zeros(len(VIEWPOINTS))
    for detector, scores in observation.maps("viewpoint"):
        viewpoint += weights.trust_in(detector).viewpoint * scores
    if observation.hints.viewpoint is not None:
        viewpoint = np.where(np.equal(VIEWPOINTS, observation.hints.viewpoint), 0, -np.inf)
    held = ~np.isnan(observation.hints.joints[:, 0])
    box_weight = weights.box if observation.box else 0.0
    cut_off = CUT_OFF_DENSITY * sides_on_frame(observation.bounds, observation.shape)
    if observation.is_cut_below:
        cut_off[(3 + observation.turn) % 4] = CUT_BELOW_DENSITY
        if not any(weights.trust_in(name).in_picture for name, _ in observation.maps("in_picture")):
            off_map[LEG_JOINTS] += CUT_BELOW_ODDS
    box = np.array([observation.bounds, cut_off], float)
    apart = (float(weights.apart), APART_REACH * observation.size)
    return Marks(heat, off_map, held, viewpoint, box, float(box_weight), *apart)


def _heat(observation: Observation, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Each keypoint's score in each cell of the picture, and beyond it."""
    heat_maps = {d: s for d, s in observation.maps("keypoints") if weights.trust_in(d).keypoints}
    shape = max((scores.shape[1:] for scores in heat_maps.values()), default=(0, 0))
    if max(shape) > MAX_HEAT_SIZE:
        shape = tuple(max(side * MAX_HEAT_SIZE // max(shape), 1) for side in shape)
    heat, off_map = np.zeros((len(Keypoint), *shape), np.float32), np.zeros(len(Keypoint))
    for detector, scores in heat_maps.items():
        scores, trust = resample(scores, shape), weights.trust_in(detector)
        chances = softmax(trust.keypoints * scores, axis=(1, 2))
        if weights.doubt:
            coarse = resample(softmax(scores, axis=(1, 2)), observation.shape_at(DOUBT_SIZE), 1.5)
            chances += weights.doubt / (1 + weights.doubt) * (resample(coarse, shape) - chances)
        relative = chances * heat[0].size + HEAT_FLOOR
        heat += np.log(relative)
        if observation.evidence[detector].in_picture is None:
            # A flat map says that the joint may not be in the picture at all.
            off_map += np.log(np.median(relative[:, ::4, ::4], axis=(1, 2)))
    for detector, odds in observation.maps("in_picture"):
        off_map -= weights.trust_in(detector).in_picture * odds
    return heat, off_map
