"""Reading a `Result` out of one person's samples."""

import dataclasses

import numpy as np

from bodyseg.images import Photo, Window
from bodyseg.likelihood.potentials import Cutter
from bodyseg.model.renderer import CLOTHING_OF_CODE, PART_OF_CODE, render
from bodyseg.model.scene import keypoints_of
from bodyseg.outline import refine_outline
from bodyseg.readout.keypoints import keypoint_modes, visibility
from bodyseg.readout.labelling import Labels, label_pixels
from bodyseg.readout.linear import Readout
from bodyseg.readout.scene import typical_best
from bodyseg.readout.silhouettes import average_renderings
from bodyseg.readout.viewpoint import viewpoint_probabilities
from bodyseg.result import Result, WindowMaps
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Trace
from bodyseg.settings import Settings

POSE_SAMPLES = 512
RENDERED_PER_CHAIN = 6
SILHOUETTE_SIZE = 72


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
        scene=typical_best(trace).transformed(1 / window.zoom, np.array(window[:2])),
        trace=trace,
    )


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
