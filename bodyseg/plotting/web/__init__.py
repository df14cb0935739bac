"""What the chain viewer and the editor share: style, drawing code, and how a page is put together.

A page is one file, with its style and scripts inside. The scripts are joined in order, and each
uses the names of those before it.
"""

import base64
import importlib.resources
import json
import zlib
from collections.abc import Sequence
from enum import IntEnum
from string import Template
from typing import Any

import numpy as np

from bodyseg.model.labels import Keypoint
from bodyseg.plotting import palette
from bodyseg.plotting.overlay import BONES
from bodyseg.sampling.quantities import plain_names

_SCRIPTS = ("basics.js", "drawing.js", "keys.js")


def assemble(package: str, scripts: Sequence[str], content: dict[str, Any]) -> str:
    """A package's page.html, filled with its style.css and scripts after the shared ones.

    The scripts find `content` under that name.
    """
    sources = [_source(__name__, name) for name in _SCRIPTS]
    sources += [_source(package, name) for name in scripts]
    return Template(_source(package, "page.html")).substitute(
        style=_source(__name__, "base.css") + _source(package, "style.css"),
        script="\n".join(sources),
        # With no "<" in it, nothing in a file name can end the element that holds it.
        content=json.dumps(_skeleton() | content).replace("<", "\\u003c"),
    )


def packed(array: np.ndarray, effort: int = 5) -> str:
    """An array's bytes as text, for the scripts' `unpack`."""
    return base64.b64encode(zlib.compress(array.tobytes(), effort)).decode()


def labelling(classes: type[IntEnum], colours: np.ndarray) -> dict[str, Any]:
    return {"names": list(plain_names(classes)), "colours": colours.tolist()}


def doubt_of(probability: np.ndarray) -> np.ndarray:
    """uint8, from 0 where a pixel is surely in or out to 255 where the odds are even."""
    return np.rint(255 - 255 * np.abs(2 * probability.clip(0, 1) - 1)).astype(np.uint8)


def _skeleton() -> dict[str, Any]:
    return {
        "keypoints": plain_names(Keypoint),
        "bones": [{"ends": [start, end], "colour": colour} for start, end, colour in BONES],
        "sides": {"their left": palette.LEFT_COLOUR, "their right": palette.RIGHT_COLOUR},
    }


def _source(package: str, name: str) -> str:
    return (importlib.resources.files(package) / name).read_text(encoding="utf-8")
