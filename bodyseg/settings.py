"""The settings of a run, and the presets."""

import dataclasses
import numbers
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bodyseg.core.storage import PathLike, model_file
from bodyseg.detectors.evidence import Detector
from bodyseg.errors import BodysegError, advice
from bodyseg.model.models import MODELS, Model
from bodyseg.sampling import THOROUGH_STEPS

if TYPE_CHECKING:  # importing the sampler would import numba
    from bodyseg.sampling.own import OwnMove, OwnTerm

_CHOICES = {
    "likelihood": ("rendered", "cut"),
    "model": tuple(MODELS),
    "network_size": ("large", "small"),
}
_FLAGS = ("network", "detector", "mirror", "ensemble", "refine")
FUNCTIONS = {
    "detectors": "a picture and a box",
    "terms": "a scene",
    "moves": "a scene and a random generator",
}
_RANGES = {
    "working_size": (64, 512),
    "chains": (1, 256),
    "warmup": (1, 10**8),
    "steps": (1, 10**8),
    "threads": (1, 256),
    "smallest_person": (8, 100_000),
}
_OPTIONAL = ("threads", "smallest_person")  # neither is in a trace


@dataclass(frozen=True)
class Settings:
    """Everything that decides a result, apart from the photo, the box and the seed.

    Attributes
    ----------
    network, detector : whether to use the network and the part model.
    network_size : "large" for the DINOv2 networks, or "small" for the quick ones.
    detectors : your own detectors; see `bodyseg.detectors.evidence.Detector`.
    terms : your own terms of the log-likelihood, each a function of a `Scene`.
    moves : your own moves, each a function of a `Scene` and a random generator, which returns the
        proposed scene and its log Hastings factor. Scenes are in the photo's pixels.
    mirror : whether the network also looks at the mirrored picture.
    ensemble : whether the small network does so too, beside the large one.
    model : "default", or "paper" for the body paper's prior, wardrobe, bands and skin colour.
    likelihood : "rendered" scores the rendered labels; "cut" cuts every hypothesis first.
    chains : the number of chains.
    warmup : each chain's steps before sampling, over all the coarse-to-fine levels.
    steps : each chain's steps after that, which are the posterior.
    working_size : pixels along the box's longer side in the picture that is labelled.
    refine : whether to refine the outline at the photo's own resolution.
    refine_above : do so only where the photo is this many times as fine as the working picture.
    smallest_person : with no box, people down to this many pixels are searched for; by default
        1/25 of the photo's mean side, from 56 to 160.
    priors : a folder whose files replace the shipped models of the same name.
    threads : how many cores the chains may use; None for all. It never changes the result.
    """

    network: bool = True
    detector: bool = True
    detectors: tuple[Detector, ...] = ()
    mirror: bool = True
    model: str = "default"
    likelihood: str = "rendered"
    chains: int = 4
    warmup: int = 60
    steps: int = 600
    working_size: int = 220
    refine: bool = True
    refine_above: float = 1.1
    priors: PathLike | None = None
    threads: int | None = None
    network_size: str = "large"
    smallest_person: int | None = None
    terms: tuple["OwnTerm", ...] = ()
    moves: tuple["OwnMove", ...] = ()
    ensemble: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise BodysegError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if name in _OPTIONAL and value is None:
                continue
            whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
            if not whole or not low <= value <= high:
                raise BodysegError(
                    f"{name} must be a whole number from {low} to {high:,}, not {value!r}"
                )
        for name in _FLAGS:
            if getattr(self, name) not in (True, False):
                raise BodysegError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if not (isinstance(self.refine_above, numbers.Real) and self.refine_above >= 1):
            raise BodysegError(f"refine_above must be 1 or more, not {self.refine_above!r}")
        for name, arguments in FUNCTIONS.items():
            functions = getattr(self, name)
            if not isinstance(functions, list | tuple) or not all(map(callable, functions)):
                raise BodysegError(f"{name} must be a list of functions of {arguments}")
            object.__setattr__(self, name, tuple(functions))
        if self.priors is not None and not (
            isinstance(self.priors, str | os.PathLike) and Path(self.priors).is_dir()
        ):
            raise BodysegError(f"priors must be a folder, and {self.priors} is not one")
        if self.priors is not None and not holds_models(self.priors):
            raise BodysegError(
                f"the priors folder {self.priors} holds no fitted model, such as pose.npz or "
                "weights.json; give the folder that `bodyseg fit` wrote"
            )

    @property
    def body_model(self) -> Model:
        return MODELS[self.model]

    @property
    def mirror_sizes(self) -> list[str]:
        """The sizes of the networks that look at the mirrored picture."""
        return [self.network_size] * self.mirror + ["small"] * self.ensemble

    @property
    def configuration(self) -> str:
        """Which set of fitted weights applies."""
        if self.network:
            return "small" if self.network_size == "small" else "network"
        return self.body_model.configuration or ("parts" if self.detector else "generative")

    def plain_values(self) -> dict[str, Any]:
        """The settings that a trace stores: no paths, and of the user's functions their number."""
        values = {name: int(getattr(self, name)) for name in _RANGES if name not in _OPTIONAL}
        flags = {name: bool(getattr(self, name)) for name in _FLAGS}
        choices = {name: getattr(self, name) for name in _CHOICES}
        counts = {name: len(getattr(self, name)) for name in FUNCTIONS}
        return {**values, **flags, **choices, **counts, "refine_above": float(self.refine_above)}


def holds_models(folder: PathLike) -> bool:
    """Whether a folder has a fitted model. Any network counts, since their names have changed."""
    return any(
        path.suffix == ".onnx"
        or (path.suffix in (".npz", ".json") and model_file(path.name).is_file())
        for path in Path(folder).iterdir()
    )


PRESETS = {
    "fast": Settings(
        network_size="small",
        detector=False,
        mirror=False,
        ensemble=False,
        chains=2,
        warmup=6,
        steps=26,
        working_size=160,
        refine_above=4.0,
    ),
    "balanced": Settings(),
    "thorough": Settings(warmup=150, steps=THOROUGH_STEPS),
    "paper": Settings(
        network=False,
        detector=False,
        model="paper",
        likelihood="cut",
        chains=2,
        warmup=900,
        steps=100,
        refine=False,
    ),
}
# Without the network's maps to start from, the chains have a search to make first.
_WITHOUT_NETWORK: dict[str, dict[str, Any]] = {
    "fast": {"chains": 2, "warmup": 750, "steps": 200},
    "balanced": {"chains": 8, "warmup": 2100, "steps": 200},
    "thorough": {"chains": 8, "warmup": 20_000, "steps": 5000},
}


def make_settings(preset: str = "balanced", **overrides: Any) -> Settings:
    """A preset's settings, with some of them replaced."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise BodysegError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    known = [field.name for field in dataclasses.fields(Settings)]
    for name in overrides:
        if name not in known:
            raise BodysegError(f"unknown setting {name!r}; {advice(name, known)}")
    settings = PRESETS[preset]
    if settings.network and not overrides.get("network", True):
        settings = dataclasses.replace(settings, **_WITHOUT_NETWORK[preset])
    return dataclasses.replace(settings, **overrides)
