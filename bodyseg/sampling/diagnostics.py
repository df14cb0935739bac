"""Whether the chains have converged, in figures and in words; and a trace as ArviZ's data."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.model.labels import VIEWPOINTS, Keypoint
from bodyseg.model.scene import Field, keypoints_of
from bodyseg.sampling import THOROUGH_STEPS
from bodyseg.sampling.mixing import LEAST_DRAWS, ess_bulk, ess_tail, rhat, split_chains
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.quantities import check_trace, plain_names, quantities
from bodyseg.sampling.trace import Trace

RHAT_LIMIT, ESS_LIMIT = 1.1, 100
RARE_SHARE = 0.05  # a viewpoint visited less than this has too few visits to judge
CLIMB_LIMIT = 0.5  # of the log-posterior's spread within half a chain
MOST_NAMED = 6  # chains in one sentence


class Mixing(NamedTuple):
    """One quantity's R-hat and bulk effective sample size."""

    rhat: float
    ess: float

    @property
    def converged(self) -> bool:
        return self.rhat < RHAT_LIMIT and self.ess > ESS_LIMIT

    def __str__(self) -> str:
        if math.isinf(self.rhat):
            return "chains keep to different values"
        return f"R-hat {self.rhat:.2f}, ESS {self.ess:.0f}"


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """What `diagnose` found. Printing it says so in words.

    Attributes
    ----------
    rhat, ess, tail_ess : (19,) in the order of `Keypoint`, each the worse of x and y. `ess` is the
        bulk effective sample size. Where a chain is stuck they are infinite, 0 and 0.
    log_posterior : its R-hat and bulk effective sample size.
    viewpoint : the same for the worst of the viewpoints; None if 95% of the samples keep to one.
    stuck : (chains, 19) bool, where a keypoint stood still for half of a chain.
    climbing : whether the log-posterior was still rising after the warm-up.
    draws : the samples kept from each chain.
    steps, warmup : each chain's steps after the warm-up, and in it.
    settings : the run's settings.
    """

    rhat: np.ndarray
    ess: np.ndarray
    tail_ess: np.ndarray
    log_posterior: Mixing
    viewpoint: Mixing | None
    stuck: np.ndarray
    climbing: bool
    draws: int
    steps: int
    warmup: int
    settings: dict[str, Any]

    @property
    def keypoints(self) -> dict[str, Mixing]:
        """Each keypoint's figures, by its name."""
        figures = map(Mixing, self.rhat.tolist(), self.ess.tolist())
        return dict(zip(plain_names(Keypoint), figures, strict=True))

    @property
    def converged(self) -> bool:
        """R-hat is below 1.1 and the bulk ESS above 100, on every keypoint coordinate."""
        return all(mixing.converged for mixing in self.keypoints.values())

    @property
    def unsettled(self) -> list[str]:
        """Which of "pose", "viewpoint" and "log-posterior" have not converged."""
        settled = {
            "pose": self.converged,
            "viewpoint": self.viewpoint is None or self.viewpoint.converged,
            "log-posterior": self.log_posterior.converged and not self.climbing,
        }
        return [name for name, passes in settled.items() if not passes]

    @property
    def verdict(self) -> str:
        """What has converged, in a few words that agree with the findings."""
        if not self.converged:
            return "Not converged on the pose"
        if self.unsettled:
            return f"Converged on the pose, but not on the {' or the '.join(self.unsettled)}"
        return "Converged on the pose and the viewpoint"

    @property
    def meaning(self) -> str:
        """What the verdict means for the mask and the rest of the result."""
        if not self.unsettled:
            return "A longer run would hardly change the mask, the pose or the viewpoint."
        if self.converged:
            doubtful = "viewpoint's odds" if "viewpoint" in self.unsettled else "body's finer shape"
            return f"A longer run would hardly change the mask or the pose, only the {doubtful}."
        if self.settings["network"]:
            return (
                "The mask rests mainly on the network, and a longer run would hardly change it. "
                "The joints' spreads and the odds between poses are rough."
            )
        return "With no network the mask rests on these samples, so a longer run may change it."

    @property
    def named_chains(self) -> list[int]:
        """The chains that the findings name: the stuck ones, unless they are too many to list."""
        numbers = np.flatnonzero(self.stuck.any(axis=1)).tolist()
        return numbers if len(numbers) <= MOST_NAMED else []

    @property
    def findings(self) -> list[str]:
        """Sentences on what has converged and what has not."""
        if self.draws < LEAST_DRAWS:
            return [f"It takes {LEAST_DRAWS} samples a chain to judge, and there are {self.draws}."]
        if len(self.stuck) == 1:
            return ["One chain cannot show convergence: there is no other to compare it with."]
        sentences = self._keypoint_findings()
        for name, mixing in (("viewpoint", self.viewpoint), ("log-posterior", self.log_posterior)):
            if mixing is None:
                sentences.append(f"The chains keep to one {name}, or leave it too seldom to judge.")
            elif not mixing.converged:
                sentences.append(f"The {name} has not converged ({mixing}).")
        if self.climbing:
            sentences.append("The log-posterior was still rising after the warm-up.")
        return sentences

    @property
    def advice(self) -> list[str]:
        """Sentences on which settings would help; none if everything has converged."""
        chains, sentences = len(self.stuck), []
        if not self.unsettled:
            return []
        if chains < 4:
            sentences.append(f"Try {_setting('chains', 4)}: {chains} can easily miss a mode.")
        if self.climbing or self.stuck.any():
            longer = max(4 * self.warmup, self.steps)
            sentences.append(f"Try {_setting('warmup', longer)}, so that the chains settle first.")
        # Once the chains agree, the ESS grows in step with the run; until then it says little.
        agree = (self.rhat < RHAT_LIMIT).all()
        factor = max(math.ceil(1.5 * ESS_LIMIT / self.ess.min()), 2) if agree else 10
        steps = max(factor * self.steps, 1000)
        resumed = f"bodyseg.resume(trace, {steps - self.steps})"
        sentences.append(f"Try {_setting('steps', steps)}, or {resumed}.")
        if not agree and self.steps < THOROUGH_STEPS:
            sentences.append('preset="thorough" (--preset thorough) runs longer chains.')
        return sentences

    def __repr__(self) -> str:
        chains = "1 chain" if len(self.stuck) == 1 else f"{len(self.stuck)} chains"
        heading = f"{self.verdict}: {chains} of {self.steps:,} steps."
        return "\n".join([heading, self.meaning, *self.findings, *self.advice])

    def _keypoint_findings(self) -> list[str]:
        if self.converged:
            worst = Mixing(self.rhat.max(), self.ess.min())
            return [f"The chains agree on every keypoint (at worst {worst})."]
        stuck = np.logical_or.reduce(self.stuck)
        apart = ~stuck & ~(self.rhat < RHAT_LIMIT)
        slow = ~stuck & ~apart & ~(self.ess > ESS_LIMIT)
        sentences = []
        if stuck.any():
            numbers = list(map(str, self.named_chains))
            who = f"{self.stuck.any(axis=1).sum()} of the {len(self.stuck)} chains are"
            if numbers:
                who = f"Chains {_listed(numbers)} are" if numbers[1:] else f"Chain {numbers[0]} is"
            sentences.append(f"{who} stuck for half the run or more on {_named(stuck)}.")
        if apart.any():
            sentences.append(
                f"The chains disagree on {_named(apart)} "
                f"(R-hat up to {self.rhat[apart].max():.2f}; it should be below {RHAT_LIMIT})."
            )
        if slow.any():
            sentences.append(
                f"There are too few independent samples of {_named(slow)} "
                f"(ESS down to {self.ess[slow].min():.0f}; it should be above {ESS_LIMIT})."
            )
        return sentences


def diagnose(trace: Trace) -> Diagnosis:
    """Judge the samples after the warm-up.

    Parameters
    ----------
    trace : a `Result.trace`, or one from `load_trace`.

    Examples
    --------
    >>> import bodyseg, skimage.data
    >>> result = bodyseg.segment(skimage.data.astronaut(), box=(20, 15, 365, 512), steps=100)
    >>> diagnose(result.trace).converged
    False
    """
    check_trace(trace)
    samples = trace.samples
    points, log_posterior = keypoints_of(samples.states), samples.log_posterior
    chains, draws = log_posterior.shape
    stuck, climbing = np.zeros((chains, len(Keypoint)), bool), False
    if draws >= LEAST_DRAWS:
        # Frozen in the thick of the others, a chain passes both R-hat and ESS.
        still = (np.ptp(split_chains(points), axis=1) == 0).any(axis=-1)
        stuck = still[:chains] | still[chains:]
        halves = split_chains(log_posterior)
        rise = halves[chains:].mean() - halves[:chains].mean()
        climbing = bool(rise > CLIMB_LIMIT * halves.std(axis=1).mean())
    frozen = stuck.any(axis=0)
    return Diagnosis(
        rhat=np.where(frozen, np.inf, rhat(points).max(axis=-1)),
        ess=np.where(frozen, 0, ess_bulk(points).min(axis=-1)),
        tail_ess=np.where(frozen, 0, ess_tail(points).min(axis=-1)),
        log_posterior=Mixing(float(rhat(log_posterior)), float(ess_bulk(log_posterior))),
        viewpoint=_viewpoint_mixing(samples.states[..., Field.VIEWPOINT]),
        stuck=stuck,
        climbing=climbing,
        draws=draws,
        steps=int(trace.checkpoint.taken[0]),
        warmup=trace.origin.settings["warmup"],
        settings=trace.origin.settings,
    )


def to_arviz(trace: Trace) -> Any:
    """The samples as ArviZ's data: an `InferenceData`, or from ArviZ 1.0 on a `DataTree`.

    Returns
    -------
    `posterior` has the keypoints' `x` and `y` in the photo's pixels, the parts' `length`, `width`
    and `angle`, and the scene's single numbers, such as `viewpoint` and `sleeve`. `sample_stats`
    has `lp`, its `terms`, the `move` and whether it was `accepted`. `draw` counts steps.
    """
    check_trace(trace)
    try:
        import arviz
    except ImportError:
        raise BodysegError("to_arviz needs ArviZ: pip install arviz") from None
    samples = trace.samples
    found = quantities(trace, samples)
    families = {name: quantity for name, quantity in found.items() if quantity.family}
    posterior = {name: quantity.values for name, quantity in found.items()}
    statistics = {"lp": posterior.pop("log_posterior"), "terms": posterior.pop("terms")}
    statistics |= {"move": np.take(plain_names(Move), samples.moves), "accepted": samples.accepted}
    groups: dict[str, Any] = {"posterior": posterior, "sample_stats": statistics}
    labels: dict[str, Any] = {
        "dims": {name: [quantity.family] for name, quantity in families.items()},
        "coords": {"draw": samples.steps, **{q.family: list(q.members) for q in families.values()}},
    }
    if arviz.__version__.startswith("0."):
        return arviz.from_dict(**groups, **labels)
    return arviz.from_dict(groups, **labels)


def _viewpoint_mixing(views: np.ndarray) -> Mixing | None:
    """Viewpoints lie on a circle and have no ranks, so each is judged as visited or not.

    The rare ones count as one. If even together they are rare, their draws are cut out of the
    chains: a visit to one is an absence from the others, and would be judged there.
    """
    views = views.astype(int)
    is_rare = (np.bincount(views.ravel()) < RARE_SHARE * views.size)[views]
    views = np.where(is_rare, len(VIEWPOINTS), views)
    if is_rare.mean() < RARE_SHARE:
        kept = [chain[~rare] for chain, rare in zip(views, is_rare, strict=True) if not rare.all()]
        draws = views.shape[1]
        views = np.array([chain[np.arange(draws) * len(chain) // draws] for chain in kept])
    visits = views[..., None] == np.unique(views)
    if visits.shape[-1] == 1:
        return None
    return Mixing(float(rhat(visits).max()), float(ess_bulk(visits).min()))


def _setting(name: str, value: int) -> str:
    """As Python and as the command line take it."""
    return f"{name}={value} (--{name} {value})"


def _named(chosen: np.ndarray) -> str:
    if chosen.all():
        return "every keypoint"
    if chosen.mean() > 0.75:
        return f"every keypoint but {_named(~chosen)}"
    return "the " + _listed(np.array(plain_names(Keypoint))[chosen].tolist())


def _listed(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
