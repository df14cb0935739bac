"""The calibrated probability of each viewpoint."""

import numpy as np

from bodyseg.core.jit import kernel
from bodyseg.grids import softmax
from bodyseg.likelihood.observation import Observation
from bodyseg.model.density import Mixture, log_gaussian, to_residual
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.prior import Prior
from bodyseg.model.scene import SHAPE_SIZE
from bodyseg.readout.linear import Features, Readout
from bodyseg.sampling.trace import Trace
from bodyseg.sampling.viewpoint import viewpoint_scores

CONDITIONED_PER_CHAIN, MOST_CONDITIONED = 2, 12


def viewpoint_probabilities(
    trace: Trace, prior: Prior, observation: Observation, readout: Readout
) -> np.ndarray:
    """(8,) calibrated, from the chains' visits and the detectors' scores.

    Without a network the chains turn seldom, so how well each viewpoint's model suits the sampled
    bodies is added, which needs no sampling and is far steadier.
    """
    if observation.hints.viewpoint is not None:
        return 1.0 * np.equal(VIEWPOINTS, observation.hints.viewpoint)
    features: Features = {
        "visits": np.log(viewpoint_scores(trace) + 0.05),
        **{f"{name}.viewpoint": scores for name, scores in observation.maps("viewpoint")},
    }
    if not observation.is_guided:
        count = min(CONDITIONED_PER_CHAIN * len(trace.samples.records), MOST_CONDITIONED)
        fits = _log_fits(prior.mixture, trace.sharpest.thinned(count))
        relative = np.log(softmax(fits, axis=(1, 2)).sum(axis=2))
        features["prior"] = np.log(softmax(0.25 * relative, axis=1).mean(axis=0) + 1e-3)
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
