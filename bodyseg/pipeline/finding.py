"""Finding the people in a whole photo, with whatever the settings leave on."""

import math
from typing import NamedTuple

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

SEARCH_SIZE = 640  # the photo's longer side, for the detectors
SAMPLING_SIZE = 220


class Found(NamedTuple):
    box: Box
    score: float


def find_people(photo: Photo, settings: Settings, seed: int) -> list[Found]:
    """People's boxes in the photo's pixels, the most prominent first."""
    has_detector = settings.network or settings.detector or settings.model == "paper"
    zoom = (SEARCH_SIZE if has_detector else SAMPLING_SIZE) / max(photo.size)
    zoom = min(zoom, 1.0) if settings.network else zoom
    window = Window(0, 0, *photo.size, *(max(round(side * zoom), 8) for side in photo.size))
    picture = photo.picture(window)
    boxes, scores = _detect(picture, settings) if has_detector else _sample(picture, settings, seed)
    boxes = window.to_photo(boxes.reshape(-1, 2, 2)).clip(0, photo.size)
    sides = boxes[:, 1] - boxes[:, 0]
    prominence = scores * np.sqrt(sides.prod(axis=1))
    return [
        Found(tuple(boxes[index].ravel().tolist()), float(scores[index]))
        for index in np.argsort(-prominence, kind="stable")
        if sides[index].min() > 1
    ]


def _detect(picture: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    boxes, scores = np.empty((0, 4)), np.empty(0)
    if settings.detector or not settings.network:
        from bodyseg.detectors.parts import load_part_model

        # Small people take most of the part model's time, and the network finds them better.
        smallest = math.sqrt(picture.size / 3) / 2 if settings.network else None
        found = load_part_model(settings.priors).detect(picture, smallest=smallest)
        boxes = np.reshape([person.box for person in found], (-1, 4))
        scores = sigmoid(2 * np.array([person.score for person in found]))
    if settings.network:
        from bodyseg.detectors.finder import find_boxes
        from bodyseg.detectors.network import load_network

        boxes, scores = find_boxes(picture, load_network(settings.priors), boxes)
    return boxes, scores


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
