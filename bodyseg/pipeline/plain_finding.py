"""Finding people with no network: by the part model or, with no detector at all, by sampling."""

import numpy as np

from bodyseg.grids import sigmoid
from bodyseg.images import Photo, Window
from bodyseg.model.labels import Box
from bodyseg.model.scene import STATE_SIZE
from bodyseg.pipeline.observing import observe
from bodyseg.pipeline.person import plan_for, posterior_for
from bodyseg.readout.silhouettes import average_renderings
from bodyseg.sampling.levels import search
from bodyseg.settings import Settings

SEARCH_SIZE = 640  # the photo's longer side, for the part model
SAMPLING_SIZE = 220
CROP_ASPECTS, CROP_WIDTH = (1.9, 6), 600


def is_pedestrian_crop(photo: Photo) -> bool:
    """Whether the picture is so narrow and small that it is probably its own box."""
    return (
        CROP_ASPECTS[0] <= photo.height / photo.width <= CROP_ASPECTS[1]
        and photo.width <= CROP_WIDTH
    )


def find_without_network(photo: Photo, settings: Settings, seed: int) -> list[tuple[Box, float]]:
    """People's boxes in the photo's pixels, each with its score."""
    if is_pedestrian_crop(photo):
        return [((0, 0, *photo.size), 1.0)]
    has_detector = settings.detector or settings.body_model.finds_with_parts
    zoom = (SEARCH_SIZE if has_detector else SAMPLING_SIZE) / max(photo.size)
    window = Window(0, 0, *photo.size, *(max(round(side * zoom), 8) for side in photo.size))
    picture = photo.picture(window)
    boxes, scores = _detect(picture, settings) if has_detector else _sample(picture, settings, seed)
    boxes = window.to_photo(boxes.reshape(-1, 2, 2)).clip(0, photo.size)
    return [
        (tuple(box.ravel().tolist()), float(score))
        for box, score in zip(boxes, scores, strict=True)
        if (box[1] - box[0]).min() > 1
    ]


def _detect(picture: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    from bodyseg.detectors.parts import load_part_model

    found = load_part_model(settings.priors).detect(picture)
    boxes = np.reshape([person.box for person in found], (-1, 4))
    return boxes, sigmoid(2 * np.array([person.score for person in found]))


def _sample(picture: np.ndarray, settings: Settings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """With no detector: sample one person's place and scale, and box the best chain's body."""
    posterior = posterior_for(observe(picture, None, settings), settings)
    samples = search(
        posterior, plan_for(settings)._replace(chains=4 * settings.chains), seed
    ).samples
    best = samples.states.reshape(-1, STATE_SIZE)[[samples.log_posterior.argmax()]]
    body = average_renderings(best, posterior.stage, posterior.observation.shape).clothing
    rows, columns = np.nonzero(body.any(axis=0))
    if not len(rows):
        return np.empty((0, 4)), np.empty(0)
    return np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]), np.ones(1)
