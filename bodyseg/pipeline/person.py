"""One person: from what was seen of them, through the chains, to a `Result`."""

from typing import Any

import numpy as np

from bodyseg.core.threads import cores
from bodyseg.errors import BodysegError
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.terms import Term
from bodyseg.likelihood.weights import Weights, load_weights
from bodyseg.model.prior import load_prior
from bodyseg.pipeline.observing import Subject
from bodyseg.pipeline.reading import read_out
from bodyseg.readout.linear import Readout
from bodyseg.result import Result
from bodyseg.sampling.levels import Plan, Search, ladder_for, search
from bodyseg.sampling.own import IMPOSSIBLE, Own
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Origin, Trace
from bodyseg.settings import Settings

WORTH_THREADS = 500  # steps in all; fewer are over before threads have started


def posterior_for(
    observation: Observation,
    settings: Settings,
    trial: Weights | None = None,
    origin: Origin | None = None,
) -> Posterior:
    """The posterior under the fitted weights or, while they are being fitted, under `trial`.

    The user's terms and moves work in the photo's pixels, and so join in only with an `origin`.
    """
    own = Own()
    if origin:
        corners = np.reshape(origin.window, (2, 2))
        zoom = (corners[1] - corners[0]) / observation.shape[::-1]
        own = Own(settings.terms, settings.moves, zoom, corners[0])
    return Posterior(
        observation,
        load_prior(settings.model, settings.priors),
        trial or load_weights(settings.configuration, settings.priors),
        model=settings.body_model,
        likelihood=settings.likelihood,
        own=own,
    )


def plan_for(settings: Settings) -> Plan:
    ladder = ladder_for(settings.body_model, settings.network)
    return Plan(
        settings.chains, settings.warmup, settings.steps, ladder, threads=_threads(settings)
    )


def _threads(settings: Settings) -> int:
    is_brief = settings.chains * (settings.warmup + settings.steps) < WORTH_THREADS
    return 1 if is_brief else cores(settings.threads)


def sample(
    subject: Subject, settings: Settings, seed: int, weights: Weights | None = None, **plan: Any
) -> tuple[Posterior, Trace]:
    """Run the chains. Fits and experiments give trial `weights`, or changes to the `Plan`."""
    posterior = posterior_for(subject.observation, settings, weights, subject.origin)
    found = search(posterior, plan_for(settings)._replace(**plan), seed)
    return posterior, trace_of(posterior, found, subject.origin)


def infer(
    subject: Subject,
    settings: Settings,
    seed: int,
    weights: Weights | None = None,
    readout: Readout | None = None,
) -> Result:
    """Sample the person's posterior, and label their window at the working resolution."""
    return read_out(*sample(subject, settings, seed, weights), readout, _threads(settings))


def trace_of(posterior: Posterior, found: Search, origin: Origin) -> Trace:
    if (found.samples.terms[..., Term.OWN] <= IMPOSSIBLE).any():
        raise BodysegError(
            "a chain found no scene that your terms allow; give more `warmup`, or return a "
            "finite penalty that grows with the distance from what is allowed"
        )
    observation = posterior.observation
    covered = (
        np.zeros(observation.shape, bool) if observation.covered is None else observation.covered
    )
    picture, dissent = observation.picture, observation.dissent
    return Trace(*found, picture, covered, posterior.stage, origin, dissent=dissent)
