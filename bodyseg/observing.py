"""From a photo and a box to the posterior that the settings describe."""

import hashlib
import math
from pathlib import Path

import numpy as np

from bodyseg.detectors.evidence import Evidence, checked
from bodyseg.images import Photo, Window
from bodyseg.likelihood import colours, weights
from bodyseg.likelihood.observation import Observation
from bodyseg.model.labels import Box
from bodyseg.model.prior import load_prior, prior_name
from bodyseg.sampling.posterior import Posterior
from bodyseg.settings import Settings
from bodyseg.storage import cache_by_file, model_file

MARGIN = 0.12  # of the box's longer side, all round


def window_around(photo: Photo, box: Box, working_size: int) -> Window:
    size = max(box[2] - box[0], box[3] - box[1])
    x0, y0 = (max(math.floor(side - MARGIN * size), 0) for side in box[:2])
    x1, y1 = (
        min(math.ceil(s + MARGIN * size), end) for s, end in zip(box[2:], photo.size, strict=True)
    )
    width, height = (max(round(side * working_size / size), 8) for side in (x1 - x0, y1 - y0))
    return Window(x0, y0, x1, y1, width, height)


def box_in_picture(window: Window, box: Box) -> Box:
    x0, y0, x1, y1 = window.to_picture(np.reshape(box, (2, 2))).ravel().tolist()
    return x0, y0, x1, y1


def observe(picture: np.ndarray, box: Box | None, settings: Settings) -> Observation:
    """Run the detectors on a window's picture. Without a box there is nothing to show them."""
    table = colours.load_colour_table(settings.model, settings.priors)
    return Observation(picture, box, table, _detect(picture, box, settings) if box else {})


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


def posterior_for(
    observation: Observation, settings: Settings, trial: weights.Weights | None = None
) -> Posterior:
    """The posterior under the fitted weights or, while they are being fitted, under `trial`."""
    return Posterior(
        observation,
        load_prior(settings.model, settings.priors),
        trial or weights.load_weights(settings.configuration, settings.priors),
        plain=settings.model == "paper",
        likelihood=settings.likelihood,
    )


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
