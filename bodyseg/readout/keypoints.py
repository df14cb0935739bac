"""Each keypoint's place and visibility, from the samples."""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import sigmoid
from bodyseg.images import Window
from bodyseg.likelihood.marks import Marks, apartness, heat_at
from bodyseg.likelihood.observation import Observation
from bodyseg.model.labels import FACE_POINTS, LEG_JOINTS, MIRRORED_KEYPOINT, Keypoint, Part
from bodyseg.model.renderer import IS_HIDDEN, PART_OF_CODE
from bodyseg.model.scene import Field, Stage, keypoints_of
from bodyseg.model.skeleton import FACE_TURNS
from bodyseg.readout.linear import Features, Readout
from bodyseg.readout.silhouettes import Silhouettes
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Trace

POSE_SAMPLES = 512
TWIN_PULL = 0.5  # how much a sample must also agree on the twin to count
COOLING = 1.5  # of the cold keypoint terms
BANDWIDTH = 0.08  # of the mode's kernel, as a share of the box's longer side
MODE_STARTS = 24


def _own_parts() -> np.ndarray:
    """(19, parts): the parts that show a keypoint when they are on top."""
    beside = {"SHOULDER": ["UPPER_ARM"], "ELBOW": ["UPPER_ARM", "LOWER_ARM"]}
    beside |= {"WRIST": ["LOWER_ARM", "HAND"], "HIP": ["UPPER_LEG"]}
    beside |= {"KNEE": ["UPPER_LEG", "LOWER_LEG"], "ANKLE": ["LOWER_LEG", "FOOT"]}
    own = np.zeros((len(Keypoint), len(Part)), bool)
    for keypoint in Keypoint:
        side, _, joint = keypoint.name.partition("_")
        parts = [Part[f"{side}_{name}"] for name in beside.get(joint, ())] or [Part.HEAD]
        own[keypoint, parts] = True
        own[keypoint, Part.TORSO] = joint in ("SHOULDER", "HIP") or keypoint == Keypoint.NECK
    return own


_OWN_PARTS = _own_parts()
_SIDE = np.sign(MIRRORED_KEYPOINT - np.arange(len(Keypoint)))  # 1 left, −1 right
_GROUPS = {
    "face": FACE_POINTS,
    "shoulder": slice(Keypoint.LEFT_SHOULDER, Keypoint.RIGHT_SHOULDER + 1),
    "hip": slice(Keypoint.LEFT_HIP, Keypoint.RIGHT_HIP + 1),
    "leg": LEG_JOINTS,
}


class Pose(NamedTuple):
    """In the photo's pixels."""

    keypoints: np.ndarray  # (19, 3) x, y and the chance of being visible
    samples: np.ndarray  # (n, 19, 2)


def read_pose(
    posterior: Posterior,
    trace: Trace,
    window: Window,
    shown: np.ndarray,
    drawn: Silhouettes,
    probability: np.ndarray,
    readout: Readout,
) -> Pose:
    """The keypoints and their samples. `drawn` holds the renderings of the `shown` states."""
    observation = posterior.observation
    modes, samples = modes_and_samples(posterior, trace)
    visible = visibility(observation, shown, drawn, probability, readout)
    visible *= ((modes >= 0) & (modes < observation.shape[::-1])).all(axis=1)
    # The chains hold placed joints still, but the records and the way back round them.
    placed = trace.origin.hints.joints
    modes, samples = (
        np.where(np.isnan(placed), window.to_photo(p), placed) for p in (modes, samples)
    )
    return Pose(np.column_stack([modes, visible]), samples)


def modes_and_samples(posterior: Posterior, trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    """The (19, 2) keypoints and their (n, 19, 2) samples, in the picture's pixels."""
    samples, sharpest = keypoints_of(trace.thinned(POSE_SAMPLES)), trace.sharpest
    poses = np.ascontiguousarray(
        keypoints_of(sharpest.thinned(POSE_SAMPLES)) if sharpest.cold else samples
    )
    # The calibrated posterior is warmer than the most accurate one, so each sample of a keypoint
    # is weighed again by that keypoint's own terms.
    scores = np.empty(poses.shape[:2])
    _own_scores(posterior.cold_marks, posterior.stage, poses, scores)
    scores *= COOLING
    # Samples beyond the picture are scattered, and would lose to a tight minority inside it.
    inside = ((poses >= 0) & (poses < posterior.stage[:2])).all(axis=-1)
    scores[inside != (inside.mean(axis=0) > 0.5)] = -np.inf
    return keypoint_modes(poses, posterior.observation.size, scores), samples


@lean_kernel
def _own_scores(marks: Marks, stage: Stage, samples: np.ndarray, scores: np.ndarray) -> None:
    for index in range(len(samples)):
        for keypoint in range(samples.shape[1]):
            own, twin = samples[index, keypoint], samples[index, MIRRORED_KEYPOINT[keypoint]]
            scores[index, keypoint] = heat_at(marks, stage, keypoint, own[0], own[1])
            scores[index, keypoint] += apartness(
                marks, keypoint, own[0] - twin[0], own[1] - twin[1]
            )


def keypoint_modes(
    samples: np.ndarray, size: float, log_weights: np.ndarray | None = None
) -> np.ndarray:
    """(19, 2) the densest place of each keypoint's samples, by mean shift; `size` is the box's.

    A mean would fall between two modes, where the joint cannot be.
    """
    gains = np.zeros(samples.shape[:2]) if log_weights is None else log_weights
    gains = np.maximum(gains - gains.max(axis=0), -15).T[:, None].astype(np.float32)
    xs, ys = np.ascontiguousarray(samples.T, np.float32)  # (19, n) each
    across_x, across_y = ((each - each[MIRRORED_KEYPOINT])[:, None] for each in (xs, ys))
    sharpness = np.float32(-0.5 / (BANDWIDTH * size) ** 2)

    def pull(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        distances = (xs[:, None] - x[..., None]) ** 2 + (ys[:, None] - y[..., None]) ** 2
        # Samples with the twins the other way round are another mode, however near it lies.
        ways = across_x * (x - x[MIRRORED_KEYPOINT])[..., None]
        ways += across_y * (y - y[MIRRORED_KEYPOINT])[..., None]
        return np.exp(np.maximum(sharpness * distances + gains - np.float32(40) * (ways < 0), -40))

    starts = np.linspace(0, len(samples) - 1, min(MODE_STARTS, len(samples))).astype(int)
    near = pull(xs[:, starts], ys[:, starts])
    # Twins start from one sample. Apart, each could take the same foot, as no sample does.
    together = (near * near[MIRRORED_KEYPOINT]).sum(axis=2)
    best = starts[together.argmax(axis=1, keepdims=True)]
    x, y = np.take_along_axis(xs, best, 1), np.take_along_axis(ys, best, 1)
    for _ in range(3):
        near = pull(x, y)[:, 0]
        near *= near[MIRRORED_KEYPOINT] ** TWIN_PULL
        near /= near.sum(axis=1, keepdims=True)
        x, y = (near * xs).sum(axis=1, keepdims=True), (near * ys).sum(axis=1, keepdims=True)
    return np.hstack([x, y]).astype(float)


def visibility(
    observation: Observation,
    states: np.ndarray,
    drawn: Silhouettes,
    probability: np.ndarray,
    readout: Readout,
) -> np.ndarray:
    """(19,) the chance that each keypoint shows: not behind the occluder, the body or the frame."""
    shares = keypoints_of(states) / observation.shape[::-1]
    in_frame = ((shares >= 0) & (shares < 1)).all(axis=-1)
    codes = drawn.codes[np.arange(len(states))[:, None], *_cells(shares, drawn.codes.shape[1:])]
    parts = PART_OF_CODE[codes]
    on_top = _OWN_PARTS[np.arange(len(Keypoint)), parts] | ((parts == 0) & ~IS_HIDDEN[codes])
    on_top[:, FACE_POINTS] &= np.cos(states[:, [Field.GAZE]] + FACE_TURNS) > -0.3
    turn = states[:, [Field.VIEWPOINT]] * (np.pi / 4)
    features: Features = {
        "on top": 2 * on_top.mean(axis=0) - 1,
        "hidden": IS_HIDDEN[codes].mean(axis=0),
        "far side": np.maximum(_SIDE * np.sin(turn), 0).mean(axis=0),
        "on figure": probability[_cells(shares, probability.shape)].mean(axis=0),
        "bias": np.ones(len(Keypoint)),
    }
    for name, group in _GROUPS.items():
        features[name] = np.zeros(len(Keypoint))
        features[name][group] = 1
    features |= {f"{name}.visibility": odds for name, odds in observation.maps("visibility")}
    return sigmoid(readout("visibility", features)) * in_frame.mean(axis=0)


def _cells(shares: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The row and column nearest to each point, whose x and y are shares of the picture."""
    rows, columns = (np.clip(shares[..., 1 - axis] * n, 0, n - 1) for axis, n in enumerate(shape))
    return rows.astype(int), columns.astype(int)
