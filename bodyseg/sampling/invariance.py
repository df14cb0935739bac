"""Checking that a move leaves a known distribution, the prior, unchanged.

Exact draws from the prior each take Metropolis–Hastings steps. If the move and its factor are
right, the pair (before, after) is as likely as (after, before), so every statistic of a scene
rises as often as it falls.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.model.layout import STATE_NAMES
from bodyseg.model.models import MODELS
from bodyseg.model.prior import Prior, load_prior
from bodyseg.model.scene import Field, Scene, Stage, points_of
from bodyseg.model.skeleton import PARENT, Joint
from bodyseg.sampling.own import Own, OwnMove

DRIFT_LIMIT = 4.6  # standard errors; about 200 statistics are tried
LEAST_MOVED = 40

_BONES = [f"the bone to {joint.name.lower()}" for joint in Joint]
_STATISTICS = [
    *STATE_NAMES,
    *(f"{axis} of {bone}" for bone in _BONES for axis in "xy"),
    *(f"the length of {bone}" for bone in _BONES),
    *("the log-prior", "the joints' mean x"),
]


@dataclass(frozen=True)
class MoveCheck:
    """What `check_move` found. It is true if the move passed.

    Attributes
    ----------
    drift : the largest imbalance of rises and falls in any statistic, in standard errors.
    statistic : the one that has it.
    moved : how many of the draws the move changed.
    """

    drift: float
    statistic: str
    moved: int

    def __bool__(self) -> bool:
        return self.drift < DRIFT_LIMIT and self.moved >= LEAST_MOVED

    def __str__(self) -> str:
        if self.drift >= DRIFT_LIMIT:
            return (
                f"Failed: {self.statistic} drifts by {self.drift:.1f} standard errors. "
                "Check the Hastings factor and the Jacobian."
            )
        if self.moved < LEAST_MOVED:
            return f"Undecided: only {self.moved} scenes moved. Give more draws or steps."
        return f"Passed: {self.moved} scenes moved, and nothing drifts."


def check_move(
    move: OwnMove, *, model: str = "default", draws: int = 4000, steps: int = 1, seed: int = 0
) -> MoveCheck:
    """Test one of your own moves on scenes drawn from the prior.

    The people are 250 to 500 pixels tall, in and around a photo of 500 × 500. A pass is evidence
    and no proof: a small error takes more `draws` to show.

    Parameters
    ----------
    move : as for `segment(..., moves=[move])`.
    model : "default" or "paper", whose prior is used.
    steps : that each draw takes. More help a move that is seldom accepted.

    Examples
    --------
    >>> def nudge_nose(scene, generator):
    ...     scene.points[Joint.NOSE] += generator.normal(0, 3, 2)
    ...     return scene, 0.0
    >>> bool(check_move(nudge_nose, draws=500))
    True
    """
    if not callable(move):
        raise BodysegError("move must be a function of a scene and a random generator")
    if model not in tuple(MODELS):
        raise BodysegError(f"model must be one of {tuple(MODELS)}, not {model!r}")
    if not all(isinstance(count, int) and 1 <= count <= 10**6 for count in (draws, steps)):
        raise BodysegError("draws and steps must be whole numbers from 1 to 1,000,000")
    prior, stage = load_prior(model), Stage.of(MODELS[model], (500.0, 500.0), (250.0, 500.0))
    generator, own = np.random.default_rng(seed), Own(moves=[move])
    before = np.array([prior.draw(stage, generator).state for _ in range(draws)])

    def propose(state: np.ndarray) -> float:
        return own.propose(state, prior.weights.shape[1], generator)

    return measure_drift(prior, stage, before, propose, steps, generator)


def measure_drift(
    prior: Prior,
    stage: Stage,
    before: np.ndarray,
    propose: Callable[[np.ndarray], float],
    steps: int,
    generator: np.random.Generator,
) -> MoveCheck:
    """`before` holds exact draws. `propose` edits a state and returns its log Hastings factor."""
    old = np.array([prior.log_density(Scene(state), stage) for state in before])
    after, new = before.copy(), old.copy()
    for index, thresholds in enumerate(np.log(generator.random((len(before), steps)))):
        for threshold in thresholds:
            state = after[index].copy()
            if (log_factor := propose(state)) > -np.inf:
                proposed = prior.log_density(Scene(state), stage)
                if threshold < proposed - new[index] + log_factor:
                    after[index], new[index] = state, proposed
    change = _statistics(after, new) - _statistics(before, old)
    signs = np.sign(change) * (np.abs(change) > 1e-9)
    drifts = np.abs(signs.sum(axis=0)) / np.sqrt(np.abs(signs).sum(axis=0) + 1)
    return MoveCheck(
        float(drifts.max()), _STATISTICS[drifts.argmax()], int(signs.any(axis=1).sum())
    )


def _statistics(states: np.ndarray, log_priors: np.ndarray) -> np.ndarray:
    points, plain = points_of(states), states.copy()
    plain[:, Field.GAZE] = np.cos(plain[:, Field.GAZE])
    bones = points - points[:, PARENT]
    totals = (log_priors, points[..., 0].mean(axis=1))
    return np.column_stack([plain, bones.reshape(len(states), -1), np.hypot(*bones.T).T, *totals])
