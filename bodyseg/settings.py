"""The settings of a run, and the presets."""

import dataclasses
import difflib
import numbers
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bodyseg.core.storage import PathLike, model_file
from bodyseg.detectors.evidence import Detector
from bodyseg.errors import BodysegError
from bodyseg.model.models import MODELS, Model
from bodyseg.sampling.levels import THOROUGH_STEPS

_CHOICES = {
    "likelihood": ("rendered", "cut"),
    "model": tuple(MODELS),
    "network_size": ("large", "small"),
}
_FLAGS = ("network", "detector", "mirror", "refine")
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
    mirror : whether the network also looks at the mirrored picture.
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
    chains: int = 8
    warmup: int = 300
    steps: int = 500
    working_size: int = 220
    refine: bool = True
    refine_above: float = 1.1
    priors: PathLike | None = None
    threads: int | None = None
    network_size: str = "large"
    smallest_person: int | None = None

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
        if not isinstance(self.detectors, list | tuple) or not all(map(callable, self.detectors)):
            raise BodysegError("detectors must be a list of functions of a picture and a box")
        object.__setattr__(self, "detectors", tuple(self.detectors))
        if self.priors is not None and not (
            isinstance(self.priors, str | os.PathLike) and Path(self.priors).is_dir()
        ):
            raise BodysegError(f"priors must be a folder, and {self.priors} is not one")
        if self.priors is not None and not any(map(_is_model_file, Path(self.priors).iterdir())):
            raise BodysegError(
                f"the priors folder {self.priors} holds no fitted model, such as pose.npz or "
                "weights.json; give the folder that `bodyseg fit` wrote"
            )

    @property
    def body_model(self) -> Model:
        return MODELS[self.model]

    @property
    def configuration(self) -> str:
        """Which set of fitted weights applies."""
        if self.network:
            return "small" if self.network_size == "small" else "network"
        return self.body_model.configuration or ("parts" if self.detector else "generative")

    def plain_values(self) -> dict[str, Any]:
        """The settings that a trace stores: no paths, and of the user's detectors their number."""
        values = {name: int(getattr(self, name)) for name in _RANGES if name not in _OPTIONAL}
        flags = {name: bool(getattr(self, name)) for name in _FLAGS}
        choices = {name: getattr(self, name) for name in _CHOICES}
        others = {"refine_above": float(self.refine_above), "detectors": len(self.detectors)}
        return {**values, **flags, **choices, **others}


def _is_model_file(path: Path) -> bool:
    """Any network counts, since earlier releases named theirs otherwise."""
    shipped = model_file(path.name).is_file() and path.suffix in (".npz", ".json")
    return shipped or path.suffix == ".onnx"


PRESETS = {
    "fast": Settings(
        network_size="small",
        detector=False,
        mirror=False,
        chains=2,
        warmup=100,
        steps=200,
        working_size=160,
        refine_above=2.5,
    ),
    "balanced": Settings(),
    "thorough": Settings(chains=6, warmup=4000, steps=THOROUGH_STEPS),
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


def make_settings(preset: str = "balanced", **overrides: Any) -> Settings:
    """A preset's settings, with some of them replaced."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise BodysegError(f"unknown preset {preset!r}; choose from {', '.join(PRESETS)}")
    known = [field.name for field in dataclasses.fields(Settings)]
    for name in overrides:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
            raise BodysegError(f"unknown setting {name!r}; {hint}")
    settings = PRESETS[preset]
    if settings.network and not overrides.get("network", True):
        # Without the network's maps to start from, the chains have a search to make first.
        settings = dataclasses.replace(settings, warmup=5 * settings.warmup)
    return dataclasses.replace(settings, **overrides)
