"""Where chains start. Each draws its own starts, so that their agreement means something."""

import functools

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import softmax
from bodyseg.likelihood.marks import Marks, heat_at
from bodyseg.model.adapting import rotation
from bodyseg.model.density import from_residual
from bodyseg.model.labels import Keypoint
from bodyseg.model.prior import Prior, draw_setting
from bodyseg.model.scene import SHAPE_SIZE, Field, Scene, Stage, points_of
from bodyseg.model.skeleton import (
    IN_SUBTREE,
    JOINT_OF_KEYPOINT,
    JOINTS,
    KEYPOINT_OF_JOINT,
    Joint,
    points_from_keypoints,
)
from bodyseg.randomness import new_stream
from bodyseg.sampling.moves.map_guided import draw_spot
from bodyseg.sampling.posterior import Posterior

START_SPREAD = 0.4  # of the prior's, for shapes drawn without a detector
OCCLUDED_STARTS = 0.5
MISFIT_GAIN = 60  # how strongly a start's component is chosen for its likeness to the pose
POSE_NOISE = 0.03  # how far a detected joint is taken to be off, in heights
MAP_DRAWS = 3  # a start takes the best of these, since one stray joint would spoil its scale
SURE_SHARE = 0.6  # a keypoint map whose peak has this share of the best log-peak is believed


def draw_start(
    posterior: Posterior, generator: np.random.Generator, detected: bool = True
) -> np.ndarray:
    """A body where the detectors put it, if `detected`, or else a prior draw in the box."""
    state = draw_setting(posterior.stage, generator)
    state[Field.VERTICAL_BANDS] = state[Field.OCCLUDED] = 0
    bands = posterior.stage.bands
    state[Field.BAND_EDGES :][: bands - 1] = np.arange(1, bands) / bands
    prefers_maps = posterior.observation.is_guided or not len(posterior.poses)
    if detected and posterior.cold_marks.heat.size and prefers_maps:
        _stand_on(state, _draw_points(posterior, generator), posterior, generator)
    elif detected and len(posterior.poses) and generator.random() < 0.7:
        best_first = min(generator.geometric(0.5), len(posterior.poses)) - 1
        _stand_on(state, posterior.poses[best_first].reshape(JOINTS, 2), posterior, generator)
    else:
        state = _draw_in_box(state, posterior, generator)
    is_guided, has_map = (
        posterior.observation.is_guided,
        any(posterior.observation.maps("occluder")),
    )
    if has_map and not is_guided and posterior.stage.occluder_chance:
        _add_occluder(state, posterior, generator)
    _obey_hints(state, posterior)
    stage = posterior.stage
    limits = np.log([stage.min_scale, stage.max_scale]) + np.array([1e-6, -1e-6])
    state[Field.LOG_SCALE] = np.clip(state[Field.LOG_SCALE], *limits)
    return state


def _obey_hints(state: np.ndarray, posterior: Posterior) -> None:
    """Take each placed joint to its place, parents first, with all that hangs from it."""
    points = points_of(state)
    for joint in np.sort(JOINT_OF_KEYPOINT[posterior.cold_marks.held]):
        place = posterior.observation.hints.joints[KEYPOINT_OF_JOINT[joint]]
        points[IN_SUBTREE[joint]] += place - points[joint]
        points[joint] = place


def _draw_in_box(
    state: np.ndarray, posterior: Posterior, generator: np.random.Generator
) -> np.ndarray:
    prior, upright = posterior.prior, rotation(posterior.observation.turn)
    # The box and the body are fitted to one another as they would be with the person upright.
    corners = np.reshape(posterior.observation.bounds, (2, 2)) @ upright
    (x0, y0), (x1, y1) = np.sort(corners, axis=0)
    weights = prior.weights / prior.weights.sum(axis=1, keepdims=True)
    weights *= np.exp(posterior.cold_marks.viewpoint - posterior.cold_marks.viewpoint.max())[
        :, None
    ]
    component = np.unravel_index(_pick(weights.cumsum(), generator), weights.shape)
    state[:2] = state[Field.LOG_SCALE] = 0
    while not prior.fill_shape(state, component, generator, START_SPREAD):  # type: ignore[arg-type]
        pass
    flesh = np.array([0.04, 0.01])
    points = points_of(state) @ upright
    low, high = points.min(axis=0) - flesh, points.max(axis=0) + flesh
    width, height = high - low
    scale, centre, top = (y1 - y0) / height, (x0 + x1) / 2, y0
    if posterior.observation.box is None:
        scale *= generator.uniform(0.3, 1.0)
        centre = x0 + (x1 - x0) * generator.uniform(0.1, 0.9)
        top = generator.uniform(y0, y1 - scale * height)
    elif posterior.observation.is_cut_below and generator.random() < 0.9:
        scale = max((x1 - x0) / width * generator.uniform(0.6, 1.1), 1.1 * scale)
    elif (x1 - x0) / width > 1.5 * scale and generator.random() < 0.7:
        # A box too wide for the body may hold only its upper part, or a body that lies down.
        scale = (x1 - x0) / width * generator.uniform(0.6, 1.0)
    shift = upright @ [centre - scale * (low[0] + high[0]) / 2, top - scale * low[1]]
    placed = Scene(state).transformed(scale, shift).state
    placed[Field.OCCLUDER.span] = state[Field.OCCLUDER.span]
    return placed


def _add_occluder(state: np.ndarray, posterior: Posterior, generator: np.random.Generator) -> None:
    """Now and then, something that stands nearer than the person, and so rises from below."""
    if generator.random() < OCCLUDED_STARTS:
        x0, y0, x1, y1 = posterior.observation.bounds
        x, top, radius = generator.uniform((x0, 0.2, 0.08), (x1, 0.8, 0.16))
        radius *= max(posterior.stage[:2])
        state[Field.OCCLUDED] = 1
        state[Field.OCCLUDER.span] = x, y0 + top * (y1 - y0), x, posterior.stage.height, radius


def _pick(cumulative: np.ndarray, generator: np.random.Generator) -> int:
    return int(cumulative.searchsorted(generator.random() * cumulative[-1]))


@lean_kernel
def _best_draws(
    marks: Marks,
    spots: np.ndarray,
    stage: Stage,
    stream: np.ndarray,
    keypoints: np.ndarray,
    peaks: np.ndarray,
) -> None:
    for keypoint in range(len(keypoints)):
        peaks[keypoint] = -np.inf
        for _ in range(MAP_DRAWS):
            x, y = draw_spot(spots, stage, keypoint, stream)
            heat = heat_at(marks, stage, keypoint, x, y)
            if heat > peaks[keypoint]:
                keypoints[keypoint, 0], keypoints[keypoint, 1], peaks[keypoint] = x, y, heat


def _draw_points(posterior: Posterior, generator: np.random.Generator) -> np.ndarray:
    """Each keypoint drawn from its own map; NaN where the map has no clear peak."""
    marks, keypoints, peaks = (
        posterior.cold_marks,
        np.empty((len(Keypoint), 2)),
        np.empty(len(Keypoint)),
    )
    _best_draws(
        marks, posterior.spots(cold=True), posterior.stage, new_stream(generator), keypoints, peaks
    )
    doubtful = peaks < SURE_SHARE * peaks.max()
    if marks.held.any():
        keypoints[marks.held] = posterior.observation.hints.joints[marks.held]
    points = points_from_keypoints(keypoints)
    points[np.abs(points_from_keypoints((doubtful & ~marks.held)[:, None]))[:, 0] > 0] = np.nan
    return points


def _stand_on(
    state: np.ndarray, points: np.ndarray, posterior: Posterior, generator: np.random.Generator
) -> None:
    """Give `state` the prior's likeliest shape given noisy `points`, in which NaN is unknown."""
    prior = posterior.prior
    is_known = ~np.isnan(points[:, 0]) & _IS_DETECTED
    marks = posterior.cold_marks
    is_known[JOINT_OF_KEYPOINT[(marks.off_map > 0) & ~marks.held]] = False  # thought to be beyond
    known = np.flatnonzero(is_known)
    if len(known) < 3:
        state[:] = _draw_in_box(state, posterior, generator)
        return
    means, covariances = _point_moments(prior)
    centred = points[known] - points[known].mean(axis=0)
    shapes = means[:, known]
    shapes = (shapes - shapes.mean(axis=1, keepdims=True)).reshape(len(means), -1)
    spreads = np.square(shapes).sum(axis=1)
    scales = np.sqrt(np.square(centred).sum() / spreads) + 1e-6
    # Ranking components by their means alone is cheap, and a start need not be the best one.
    offsets = centred.ravel() / scales[:, None] - shapes
    misfit = np.square(offsets).sum(axis=1) / spreads
    views = np.repeat(posterior.cold_marks.viewpoint, prior.weights.shape[1])
    flat = _pick(softmax(views - misfit * MISFIT_GAIN).cumsum(), generator)

    component = divmod(flat, prior.weights.shape[1])
    seen = (2 * known[:, None] + (0, 1)).ravel()
    ties = covariances[flat][seen]
    pull = np.linalg.solve((ties + _UNKNOWNS[seen])[:, seen], offsets[flat])
    shape = means[flat] + (pull @ ties).reshape(JOINTS, 2)
    state[Field.LOG_SCALE] = np.log(scales[flat])
    prior.fill_shape(state, component)
    points_of(state)[:] = (shape - shape[known].mean(axis=0)) * scales[flat]
    points_of(state)[:] += points[known].mean(axis=0)


# The covariance that the root's unknown place and the detector's errors add to the joints.
_UNKNOWNS = np.tile(np.eye(2), (JOINTS, JOINTS)) + POSE_NOISE**2 * np.eye(2 * JOINTS)
_IS_DETECTED = np.array([not name.endswith(("FINGERS", "TOES")) for name in Joint.__members__])


@functools.lru_cache(maxsize=2)
def _point_moments(prior: Prior) -> tuple[np.ndarray, np.ndarray]:
    """Each component's mean and covariance of the joints about the root, for a scale of 1."""
    mixture, size, nudge = prior.mixture, 2 * JOINTS, 1e-6
    means, covariances = [], []
    for component in np.ndindex(prior.weights.shape):
        states = np.zeros((size + 1, Field.END))
        for state, residual in zip(states, nudge * np.eye(size + 1, SHAPE_SIZE, -1), strict=True):
            from_residual(residual, mixture.mean[component], mixture.polar, state)
        slopes = (states[1:, :size] - states[0, :size]) / nudge
        means.append(points_of(states[0]))
        covariances.append(slopes.T @ mixture.covariance[component][:size, :size] @ slopes)
    return np.array(means), np.array(covariances)
