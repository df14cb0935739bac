"""The settings and seed of the last run into an output folder, for the editor to start from."""

import contextlib
import dataclasses
import json
from pathlib import Path

from bodyseg.batch.replacing import WORK
from bodyseg.core.storage import atomic_write
from bodyseg.settings import Settings

_FILE = "method.json"
_VERSION = 1
_LOCAL = ("priors", "threads", "detectors", "terms", "moves")  # paths and code are not for sharing


def note_method(out: Path, settings: Settings, seed: int) -> None:
    names = [each.name for each in dataclasses.fields(settings) if each.name not in _LOCAL]
    stored = {"format": "bodyseg method", "version": _VERSION, "seed": seed}
    stored["settings"] = {name: getattr(settings, name) for name in names}
    with atomic_write(out / WORK / _FILE) as scratch:
        scratch.write_text(json.dumps(stored, default=lambda value: value.item()), encoding="ascii")


def last_method(out: Path) -> tuple[Settings, int] | None:
    """The settings, without any `priors`, and the seed. None if this version noted none."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        stored = json.loads((out / WORK / _FILE).read_bytes())
        if stored["version"] == _VERSION and not stored["settings"].keys() & set(_LOCAL):
            return Settings(**stored["settings"]), int(stored["seed"])
    return None
