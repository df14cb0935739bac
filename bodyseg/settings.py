"""The settings of a run, and the presets."""

import dataclasses
import difflib
import numbers
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bodyseg.detectors.evidence import Detector
from bodyseg.errors import BodysegError
from bodyseg.storage import PathLike

_CHOICES = {"likelihood": ("rendered", "cut"), "model": ("default", "paper")}
_RANGES = {"chains": (1, 256), "steps": (1, 10_000_000), "threads": (1, 256)}


@dataclass(frozen=True)
class Settings:
    """Everything that decides a result, apart from the photo, the box and the seed.

    Attributes
    ----------
    network, detector : whether to use the network and the part model.
    detectors : your own detectors; see `bodyseg.detectors.evidence.Detector`.
    mirror : whether the network also looks at the mirrored picture.
    model : "default", or "paper" for the body paper's prior, wardrobe, bands and skin colour.
    likelihood : "rendered" scores the rendered labels; "cut" cuts every hypothesis first.
    chains : the number of chains.
    steps : the steps of each chain, over all levels.
    refine : whether to refine the outline at the photo's own resolution.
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
    steps: int = 1500
    refine: bool = True
    priors: PathLike | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise BodysegError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if name == "threads" and value is None:
                continue
            whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
            if not whole or not low <= value <= high:
                raise BodysegError(
                    f"{name} must be a whole number from {low} to {high:,}, not {value!r}"
                )
        for name in ("network", "detector", "mirror", "refine"):
            if getattr(self, name) not in (True, False):
                raise BodysegError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if not isinstance(self.detectors, list | tuple) or not all(map(callable, self.detectors)):
            raise BodysegError("detectors must be a list of functions of a picture and a box")
        object.__setattr__(self, "detectors", tuple(self.detectors))
        if self.priors is not None and not (
            isinstance(self.priors, str | os.PathLike) and Path(self.priors).is_dir()
        ):
            raise BodysegError(f"priors must be a folder, and {self.priors} is not one")


PRESETS = {
    "fast": Settings(detector=False, mirror=False, chains=2, steps=600),
    "balanced": Settings(),
    "thorough": Settings(steps=30_000),
    "paper": Settings(
        network=False, detector=False, model="paper", likelihood="cut", chains=4, steps=600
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
    return dataclasses.replace(PRESETS[preset], **overrides)
