"""How much each term of the likelihood and of the final cut counts."""

import dataclasses
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bodyseg.core.storage import PathLike, atomic_write, cache_by_file, model_file
from bodyseg.errors import BodysegError

FILE_NAME, VERSION = "weights.json", 2
LARGEST = 1e4
VISIBLE_RATE = 0.9
"""The share of the placed limb joints that are visible, among the train people."""

Coefficients = Mapping[str, float]


@dataclass(frozen=True)
class Trust:
    """The weight in the likelihood of each field of one detector's `Evidence`.

    Per-pixel weights are for a grid on which the box's longer side is 64 pixels.
    """

    keypoints: float = 1.0
    figure: float = 0.05
    occluder: float = 0.05
    clothing: float = 0.02
    limbs: float = 0.03
    viewpoint: float = 1.0
    in_picture: float = 2.0


@dataclass(frozen=True)
class Weights:
    """The weights of one configuration.

    Attributes
    ----------
    temperature : divides every term of the log-likelihood, and never the prior.
    softening : further divides the terms that need the body's shapes. The samples are drawn with
        both, so that their spread is honest. Cold runs, which look for a close fit, use neither.
    slack : widens the prior over joints. A network's keypoint maps have learned what poses are
        likely, and the prior at its own width would count that twice.
    doubt : the odds that a keypoint map is only roughly right, and is better smeared.
    apart : the cost of putting both knees, or both ankles, in one place.
    colour, skin : per pixel, of colour homogeneity and of the learned colours of each class.
    outline, seams : of edges around the body, and between its classes of clothing.
    edge_bar : the contrast, from 0 to 1, above which an edge speaks for a boundary.
    box : of the fit between the body's extent and the box.
    area, outside, occluder : the cost of a body pixel, of one beyond the box, and of an occluder's.
    trust : by detector: "network" and "parts". Any other gets the defaults of `Trust`.
    smoothness, class_sharpness : the final cut's Potts weight, and its scale for class costs.
    cut_colour : the cut's extra weight on colour.
    readouts : the coefficients of each linear model that turns the samples into an output.
    """

    temperature: float = 1.0
    softening: float = 1.0
    slack: float = 1.0
    doubt: float = 0.0
    apart: float = 0.0
    colour: float = 0.25
    skin: float = 0.125
    outline: float = 1.5
    seams: float = 0.4
    edge_bar: float = 0.45
    box: float = 4.0
    area: float = 0.01
    outside: float = 0.3
    occluder: float = 0.25
    trust: Mapping[str, Trust] = field(default_factory=dict)
    smoothness: float = 2.0
    class_sharpness: float = 1.0
    cut_colour: float = 0.2
    readouts: Mapping[str, Coefficients] = field(default_factory=dict)

    def trust_in(self, detector: str) -> Trust:
        return self.trust.get(detector, Trust())


def load_weights(configuration: str, priors: PathLike | None = None) -> Weights:
    """The weights for "network", "small", "parts", "generative" or "paper"."""
    path = model_file(FILE_NAME, priors)
    configurations = read_weights(path)
    if configuration == "small" and configuration not in configurations:
        configuration = "network"  # version 1 had one network
    if configuration not in configurations:
        raise BodysegError(f"{path} has no weights for the {configuration!r} configuration")
    return configurations[configuration]


@cache_by_file
def read_weights(path: Path) -> dict[str, Weights]:
    try:
        stored = json.loads(path.read_bytes())
        is_newer = stored["version"] > VERSION
        named = {} if is_newer else stored["configurations"]
        weights = {name: _migrated(_parse(v), stored["version"]) for name, v in named.items()}
    except OSError as error:
        raise BodysegError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BodysegError(f"{path} is damaged or not a file of weights: {error}") from None
    if is_newer:
        raise BodysegError(f"{path} is from a newer bodyseg. Upgrade bodyseg to open it")
    return weights


def _parse(stored: dict[str, Any]) -> Weights:
    trust = {name: Trust(**_numbers(fields)) for name, fields in stored["trust"].items()}
    readouts = {name: _numbers(fitted, -LARGEST) for name, fitted in stored["readouts"].items()}
    own = _numbers({k: v for k, v in stored.items() if k not in ("trust", "readouts")})
    for name in own.keys() & {"temperature", "slack", "softening"}:
        if not 0.01 <= own[name] <= 1000:
            raise ValueError(f"{name} must be from 0.01 to 1000, not {own[name]}")
    return Weights(**own, trust=trust, readouts=readouts)


def _numbers(stored: dict[str, Any], lowest: float = 0.0) -> dict[str, Any]:
    for name, value in stored.items():
        if type(value) not in (int, float) or not lowest <= value <= LARGEST:
            raise ValueError(f"{name} must be from {lowest:g} to {LARGEST:g}, not {value!r}")
    return {name: float(value) for name, value in stored.items()}


def _migrated(weights: Weights, version: int) -> Weights:
    """Version 1 gave visibility at even odds, and not at its real rate."""
    if version > 1 or "visibility" not in weights.readouts:
        return weights
    fitted = dict(weights.readouts["visibility"])
    fitted["bias"] = fitted.get("bias", 0.0) + math.log(VISIBLE_RATE / (1 - VISIBLE_RATE))
    return dataclasses.replace(weights, readouts={**weights.readouts, "visibility": fitted})


def write_weights(path: PathLike, configurations: Mapping[str, Weights]) -> None:
    stored = {name: dataclasses.asdict(weights) for name, weights in configurations.items()}
    with atomic_write(path) as scratch:
        scratch.write_text(json.dumps({"version": VERSION, "configurations": stored}, indent=1))
