"""Each viewpoint's share of the chains, by three estimators."""

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.grids import softmax
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.scene import Field
from bodyseg.sampling.trace import Trace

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
