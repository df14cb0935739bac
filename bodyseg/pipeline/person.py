"""One person: from what was seen of them, through the chains, to a `Result`."""

import os

import numpy as np

from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.weights import Weights, load_weights
from bodyseg.model.prior import load_prior
from bodyseg.pipeline.observing import Subject
from bodyseg.pipeline.reading import read_out
from bodyseg.result import Result
from bodyseg.sampling.levels import GUIDED_LADDER, LADDER, PAPER_LADDER, Plan, Search, search
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Origin, Trace
from bodyseg.settings import Settings

WORTH_THREADS = 2000  # steps in all; fewer are over before threads have started


def posterior_for(
    observation: Observation, settings: Settings, trial: Weights | None = None
) -> Posterior:
    """The posterior under the fitted weights or, while they are being fitted, under `trial`."""
    return Posterior(
        observation,
        load_prior(settings.model, settings.priors),
        trial or load_weights(settings.configuration, settings.priors),
        plain=settings.model == "paper",
        likelihood=settings.likelihood,
    )


def plan_for(settings: Settings) -> Plan:
    ladder = PAPER_LADDER if settings.model == "paper" else LADDER
    if settings.network and settings.model != "paper":
        ladder = GUIDED_LADDER
    # PyMaxflow holds the GIL, so threads would only get in each other's way.
    threads = 1 if settings.likelihood == "cut" else settings.threads or os.cpu_count() or 1
    if settings.chains * (settings.warmup + settings.steps) < WORTH_THREADS:
        threads = 1
    return Plan(settings.chains, settings.warmup, settings.steps, ladder, threads=threads)


def infer(subject: Subject, settings: Settings, seed: int) -> Result:
    """Sample the person's posterior, and label their window at the working resolution."""
    posterior = posterior_for(subject.observation, settings)
    found = search(posterior, plan_for(settings), seed)
    return read_out(posterior, trace_of(posterior, found, subject.origin))


def trace_of(posterior: Posterior, found: Search, origin: Origin) -> Trace:
    observation = posterior.observation
    covered = (
        np.zeros(observation.shape, bool) if observation.covered is None else observation.covered
    )
    return Trace(*found, observation.picture, covered, posterior.stage, origin)
