"""From a photo and a box to all that the detectors see there."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodyseg.core.storage import cache_by_file, model_file
from bodyseg.detectors.evidence import Evidence, checked
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.images import Photo, window_around
from bodyseg.likelihood import colours, weights
from bodyseg.likelihood.observation import Observation
from bodyseg.model.labels import Box
from bodyseg.model.prior import prior_name
from bodyseg.sampling.trace import Origin
from bodyseg.settings import Settings


class Subject(NamedTuple):
    """One boxed person in a photo, and what the detectors saw of them."""

    observation: Observation
    origin: Origin


def look_at(photo: Photo, box: Box, settings: Settings, hints: Hints = NO_HINTS) -> Subject:
    window = window_around(photo.size, box, settings.working_size)
    observation = observe(
        photo.picture(window), window.box_in_picture(box), settings, hints.mapped(window.to_picture)
    )
    about = (
        photo.name,
        photo.size,
        window[:4],
        box,
        settings.plain_values(),
        models_hash(settings),
    )
    return Subject(observation, Origin(*about, hints))


def observe(
    picture: np.ndarray, box: Box | None, settings: Settings, hints: Hints = NO_HINTS
) -> Observation:
    """Run the detectors on a window's picture. Without a box there is nothing to show them."""
    table = colours.load_colour_table(settings.model, settings.priors)
    return Observation(
        picture, box, table, _detect(picture, box, settings) if box else {}, hints=hints
    )


def _detect(picture: np.ndarray, box: Box, settings: Settings) -> dict[str, Evidence]:
    # Imported here, so that a run without a detector does not wait for it.
    evidence = {}
    if settings.network:
        from bodyseg.detectors.network import load_network

        evidence["network"] = load_network(settings.priors).evidence(picture, box, settings.mirror)
    if settings.detector:
        from bodyseg.detectors.facing import facing_evidence
        from bodyseg.detectors.parts import load_part_model

        evidence["parts"] = load_part_model(settings.priors).evidence(picture, box)
        evidence["facing"] = facing_evidence(picture, box, settings.priors)
    for index, detector in enumerate(settings.detectors):
        name = f"detectors[{index}]"
        evidence[name] = checked(detector(picture.copy(), box), name)
    return evidence


def models_hash(settings: Settings) -> str:
    """A digest of the fitted models that the posterior depends on."""
    names = [prior_name(settings.model), weights.FILE_NAME, colours.FILE_NAME]
    names += ["network.onnx"] * settings.network + [
        "detector.npz",
        "facing.npz",
    ] * settings.detector
    digests = b"".join(_digest(model_file(name, settings.priors)) for name in names)
    return hashlib.sha256(digests).hexdigest()


@cache_by_file
def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes() if path.exists() else b"").digest()
