"""The probability of each viewpoint, by four estimators."""

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.grids import softmax
from bodyseg.jit import kernel
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.readout import Features, Readout
from bodyseg.model.density import Mixture, log_gaussian, to_residual
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.prior import Prior
from bodyseg.model.scene import SHAPE_SIZE, Field
from bodyseg.sampling.trace import Trace

CONDITIONED_PER_CHAIN, MOST_CONDITIONED = 2, 12
NEIGHBOUR_WEIGHTS = {"flat": (1.0, 1.0, 1.0), "exponential": (np.exp(-1), 1.0, np.exp(-1))}


def viewpoint_scores(trace: Trace, method: str = "visits") -> np.ndarray:
    """(8,) shares that sum to 1, from the chains alone.

    Parameters
    ----------
    method : "visits", the share of the samples at each viewpoint; or the body paper's score,
        which sums the samples' unnormalised posteriors over a viewpoint and its two neighbours,
        with "flat" or truncated "exponential" weights.
    """
    if method not in ("visits", *NEIGHBOUR_WEIGHTS):
        raise BodysegError(f"method must be 'visits', 'flat' or 'exponential', not {method!r}")
    views = trace.samples.states[..., Field.VIEWPOINT].astype(int).ravel()
    if method == "visits":
        return np.bincount(views, minlength=len(VIEWPOINTS)) / len(views)
    evidence = np.bincount(views, softmax(trace.samples.log_posterior.ravel()), len(VIEWPOINTS))
    weights = zip(NEIGHBOUR_WEIGHTS[method], (-1, 0, 1), strict=True)
    scores = np.sum([weight * np.roll(evidence, turn) for weight, turn in weights], axis=0)
    # Flat weights tie a lone viewpoint with its neighbours; its own evidence breaks the tie.
    scores += 1e-6 * evidence
    return scores / scores.sum()


def viewpoint_probabilities(
    trace: Trace, prior: Prior, observation: Observation, readout: Readout
) -> np.ndarray:
    """(8,) calibrated, from how well each viewpoint's model suits the sampled bodies.

    Given a body, the viewpoint's posterior needs no sampling: it is the prior's density of that
    body times the detectors' scores. This is far steadier than counting visits.
    """
    count = min(CONDITIONED_PER_CHAIN * len(trace.samples.records), MOST_CONDITIONED)
    fits = _log_fits(prior.mixture, trace.thinned(count))
    relative = np.log(softmax(fits, axis=(1, 2)).sum(axis=2))
    features: Features = {
        "prior": np.log(softmax(0.25 * relative, axis=1).mean(axis=0) + 1e-3),
        "visits": np.log(viewpoint_scores(trace) + 0.05),
        **{f"{name}.viewpoint": scores for name, scores in observation.maps("viewpoint")},
    }
    # How often people are seen from each side, which is the same for a view and its mirror image.
    turns = np.minimum(VIEWPOINTS, 360 - np.array(VIEWPOINTS))
    features |= {f"bias {turn}": 1.0 * (turns == turn) for turn in VIEWPOINTS[1:5]}
    return softmax(readout("viewpoint", features).astype(float))


@kernel
def _log_fits(mixture: Mixture, states: np.ndarray) -> np.ndarray:
    views, components = mixture.log_weight.shape
    fits, residual = np.empty((len(states), views, components)), np.empty(SHAPE_SIZE)
    for view in range(views):
        for component in range(components):
            for index in range(len(states)):
                to_residual(states[index], mixture.mean[view, component], mixture.polar, residual)
                fits[index, view, component] = log_gaussian(mixture, view, component, residual)
    return fits
