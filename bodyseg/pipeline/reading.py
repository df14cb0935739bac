"""Reading a `Result` out of one person's samples."""

import dataclasses
import functools

import numpy as np

from bodyseg.core.later import later
from bodyseg.detectors.network.person import load_network
from bodyseg.images import Photo, Window
from bodyseg.likelihood.potentials import Cutter
from bodyseg.masks.matting import find_seam
from bodyseg.masks.pixels import KeptPixels
from bodyseg.model.renderer import CLOTHING_OF_CODE, PART_OF_CODE, render
from bodyseg.model.scene import Scene
from bodyseg.outline import refine
from bodyseg.outline.closer import Examiner
from bodyseg.readout.keypoints import Pose, read_pose
from bodyseg.readout.labelling import Labels, label_pixels
from bodyseg.readout.linear import Readout
from bodyseg.readout.outfits import usual_garments
from bodyseg.readout.quality import mask_quality
from bodyseg.readout.scene import fitted_scene, shown_states
from bodyseg.readout.silhouettes import SILHOUETTE_SIZE, average_renderings
from bodyseg.readout.viewpoint import viewpoint_probabilities
from bodyseg.result import Result, WindowMaps
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.running import at_once
from bodyseg.sampling.trace import Trace
from bodyseg.settings import Settings

RENDERED_PER_CHAIN = 6
LARGE_PERSON = 600  # pixels along the box, from which the network takes a closer look
CLOSE_UP = 0.25  # with a head this share of the window, a part of it has too little context
SMALL_WINDOW = 300_000  # pixels; of a larger window, a result keeps only those along the outline


def read_out(
    posterior: Posterior, trace: Trace, readout: Readout | None = None, threads: int = 1
) -> Result:
    observation, readout = posterior.observation, readout or Readout(posterior.weights.readouts)
    window = Window(*trace.origin.window, *observation.shape[::-1])  # type: ignore[call-arg]
    shown = shown_states(posterior, trace, RENDERED_PER_CHAIN * min(len(trace.samples.records), 16))
    drawn = average_renderings(shown, posterior.stage, observation.shape_at(SILHOUETTE_SIZE))

    def label_and_pose() -> tuple[Labels, Pose]:
        labels = label_pixels(observation, drawn, posterior.weights, readout)
        return labels, read_pose(
            posterior, trace, window, shown, drawn, labels.probability, readout
        )

    tasks = functools.partial(fitted_scene, posterior, trace), label_and_pose
    scene, (labels, pose) = at_once(tasks, 1 if posterior.is_slow else threads)
    if posterior.model.labels_best_scene:
        labels = _cut_best_scene(posterior, scene, trace.covered, labels)
    quality = functools.partial(mask_quality, labels, drawn, observation, trace.origin, readout)
    return Result(
        size=trace.origin.photo_size,
        box=trace.origin.box,
        maps=WindowMaps(window, observation.picture, **vars(labels)),
        keypoints=pose.keypoints,
        keypoint_samples=pose.samples,
        viewpoint_probabilities=viewpoint_probabilities(
            trace, posterior.prior, observation, readout
        ),
        scene=scene.transformed(1 / window.zoom, np.array(window[:2])),
        quality=quality() if readout.watch else later(quality),
        trace=trace,
        hints=trace.origin.hints,
    )


def _cut_best_scene(
    posterior: Posterior, scene: Scene, covered: np.ndarray, averaged: Labels
) -> Labels:
    """The body paper's answer: the labels that its own cut gives the best scene."""
    shape = posterior.observation.shape
    codes = Cutter(posterior.observation, shape).cut(render(scene, posterior.stage, shape))
    mask = (CLOTHING_OF_CODE[codes] > 0) & ~covered
    clothing = np.where(mask, CLOTHING_OF_CODE[codes], averaged.clothing)
    return dataclasses.replace(
        averaged,
        mask=mask,
        clothing=clothing,
        garments=usual_garments(clothing, skirt=False),
        parts=np.where(mask, PART_OF_CODE[codes], averaged.parts),
        occluder=averaged.occluder & ~mask,
    )


def refined(photo: Photo, result: Result, settings: Settings) -> Result:
    """The result at the photo's own resolution, with the pixels that its matte will need."""
    window, zone = result.maps.window, None
    if not result.maps.mask.any():
        return result
    if settings.refine and window.zoom.min() * settings.refine_above <= 1:
        fields = refine(photo, result.maps, result.hints, _examiner(result, settings))
        result = result.replaced(**fields._asdict())
    if (window.x1 - window.x0) * (window.y1 - window.y0) > SMALL_WINDOW:
        if not settings.refine:
            return result
        zone = find_seam(result.claimed, window, result.maps.fringe).zone
    return result.replaced(edge=KeptPixels.of(photo.halved(0), window[:4], zone))


def _examiner(result: Result, settings: Settings) -> Examiner | None:
    """The network, if a closer look is called for. Users' own detectors get the last word."""
    (x0, y0, x1, y1), maps = result.box, result.maps
    if not settings.network or settings.detectors or max(x1 - x0, y1 - y0) < LARGE_PERSON:
        return None
    if maps.head_size > CLOSE_UP * max(maps.window[4:]):
        return None
    network = load_network(settings.priors, settings.network_size, settings.threads)
    return lambda picture, box, hints: network.evidence(picture, box, hints=hints)
