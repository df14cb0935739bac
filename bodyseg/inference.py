"""One person: running the chains, and reading a `Result` out of their samples."""

import dataclasses
import os
from typing import NamedTuple

import numpy as np

from bodyseg.images import Photo, Window
from bodyseg.likelihood.labelling import Labels, label_pixels
from bodyseg.likelihood.observation import Observation
from bodyseg.likelihood.potentials import Cutter
from bodyseg.likelihood.readout import Readout
from bodyseg.likelihood.silhouettes import average_renderings
from bodyseg.model.labels import Box
from bodyseg.model.renderer import CLOTHING_OF_CODE, PART_OF_CODE, render
from bodyseg.model.scene import Field, Scene, keypoints_of
from bodyseg.observing import box_in_picture, models_hash, observe, posterior_for, window_around
from bodyseg.outline import refine_outline
from bodyseg.result import Result, WindowMaps
from bodyseg.sampling.keypoints import keypoint_modes, visibility
from bodyseg.sampling.levels import GUIDED_LADDER, LADDER, PAPER_LADDER, Plan, Search, search
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Origin, Trace
from bodyseg.sampling.viewpoint import viewpoint_probabilities
from bodyseg.settings import Settings

POSE_SAMPLES = 512
RENDERED_PER_CHAIN = 6
WORTH_THREADS = 2000  # steps in all; fewer are over before threads have started
SILHOUETTE_SIZE = 72


class Subject(NamedTuple):
    """One boxed person in a photo, and what the detectors saw of them."""

    observation: Observation
    origin: Origin


def look_at(photo: Photo, box: Box, settings: Settings) -> Subject:
    window = window_around(photo, box, settings.working_size)
    observation = observe(photo.picture(window), box_in_picture(window, box), settings)
    about = (
        photo.name,
        photo.size,
        window[:4],
        box,
        settings.plain_values(),
        models_hash(settings),
    )
    return Subject(observation, Origin(*about))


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


def read_out(posterior: Posterior, trace: Trace, readout: Readout | None = None) -> Result:
    observation, readout = posterior.observation, readout or Readout(posterior.weights.readouts)
    window = Window(*trace.origin.window, *observation.shape[::-1])  # type: ignore[call-arg]
    shown = trace.thinned(RENDERED_PER_CHAIN * min(len(trace.samples.records), 16))
    drawn = average_renderings(shown, posterior.stage, observation.shape_at(SILHOUETTE_SIZE))
    labels = label_pixels(observation, drawn, posterior.weights, readout)
    if posterior.stage.plain:
        labels = _cut_best_scene(posterior, trace, labels)

    poses = keypoints_of(trace.thinned(POSE_SAMPLES))
    modes = keypoint_modes(poses, observation, posterior.marks.heat)
    visible = visibility(observation, shown, drawn, labels.probability, readout)
    visible *= ((modes >= 0) & (modes < observation.shape[::-1])).all(axis=1)
    return Result(
        size=trace.origin.photo_size,
        box=trace.origin.box,
        maps=WindowMaps(window, observation.picture, **labels._asdict()),
        keypoints=np.column_stack([window.to_photo(modes), visible]),
        keypoint_samples=window.to_photo(poses),
        viewpoint_probabilities=viewpoint_probabilities(
            trace, posterior.prior, observation, readout
        ),
        scene=_typical_best(trace).transformed(1 / window.zoom, np.array(window[:2])),
        trace=trace,
    )


def _typical_best(trace: Trace) -> Scene:
    """The best sample, with the posterior's median lengths of sleeve and trouser."""
    scene, lengths = trace.best, slice(Field.SLEEVE, Field.TROUSER + 1)
    scene.state[lengths] = np.median(trace.samples.states[..., lengths], axis=(0, 1))
    return scene


def _cut_best_scene(posterior: Posterior, trace: Trace, averaged: Labels) -> Labels:
    """The body paper's answer: the labels that its own cut gives the best scene."""
    shape = posterior.observation.shape
    codes = Cutter(posterior.observation, shape).cut(render(trace.best, posterior.stage, shape))
    mask = (CLOTHING_OF_CODE[codes] > 0) & ~trace.covered
    return averaged._replace(
        mask=mask,
        clothing=np.where(mask, CLOTHING_OF_CODE[codes], averaged.clothing),
        parts=np.where(mask, PART_OF_CODE[codes], averaged.parts),
        occluder=averaged.occluder & ~mask,
    )


def refined(photo: Photo, result: Result, settings: Settings) -> Result:
    """The result with its outline cut afresh at the photo's own resolution."""
    if not settings.refine or result.maps.window.zoom.min() * settings.refine_above > 1:
        return result
    return dataclasses.replace(result, outline=refine_outline(photo, result.maps))
