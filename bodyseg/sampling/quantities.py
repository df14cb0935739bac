"""A trace's records as named quantities, in the photo's own pixels."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.likelihood.terms import Term
from bodyseg.model.labels import VIEWPOINTS, Keypoint
from bodyseg.model.scene import STATE_SIZE, Field, Scene
from bodyseg.model.skeleton import PARTS, Joint
from bodyseg.sampling.trace import LevelTrace, Trace

_SCALARS = [field for field in Field if len(field.entries) == 1 and field != Field.END]


class Quantity(NamedTuple):
    """(chains, n) values or, for a family such as the keypoints, (chains, n, members)."""

    values: np.ndarray
    family: str = ""
    members: tuple[str, ...] = ()
    pattern: str = "{}"  # makes a member's full name


def check_trace(trace: object) -> None:
    if not isinstance(trace, Trace):
        raise BodysegError(
            f"expected a trace, from `result.trace` or `load_trace`, not {type(trace).__name__}"
        )


def plain_names(members: Iterable[Enum]) -> tuple[str, ...]:
    return tuple(member.name.lower().replace("_", " ") for member in members)


def photo_pixel_size(trace: Trace) -> np.ndarray:
    """How many of the photo's pixels one pixel of `trace.picture` spans, in x and y."""
    x0, y0, x1, y1 = trace.origin.window
    return np.array([x1 - x0, y1 - y0]) / trace.picture.shape[1::-1]


def quantities(trace: Trace, level: LevelTrace) -> dict[str, Quantity]:
    """Everything that one level recorded. A part goes by the joint at its far end."""
    zoom, shift = photo_pixel_size(trace), np.array(trace.origin.window[:2])
    scenes = [Scene(row).transformed(zoom, shift) for row in level.states.reshape(-1, STATE_SIZE)]

    def gather(name: str) -> np.ndarray:
        values = np.array([getattr(scene, name) for scene in scenes])
        return values.reshape(*level.records.shape[:2], *values.shape[1:])

    points, states = gather("keypoints"), gather("state")
    keypoints, parts = plain_names(Keypoint), plain_names(Joint)[1 : PARTS + 1]
    return {
        "log_posterior": Quantity(level.log_posterior),
        "terms": Quantity(level.terms, "term", plain_names(Term), "{} term"),
        "x": Quantity(points[..., 0], "keypoint", keypoints, "{} x"),
        "y": Quantity(points[..., 1], "keypoint", keypoints, "{} y"),
        "length": Quantity(gather("lengths"), "part", parts, "length to {}"),
        "width": Quantity(gather("widths"), "part", parts, "width at {}"),
        "angle": Quantity(gather("angles"), "part", parts, "angle to {}"),
        **{field.name.lower(): Quantity(states[..., field]) for field in _SCALARS},
        "viewpoint": Quantity(np.take(VIEWPOINTS, states[..., Field.VIEWPOINT].astype(int))),
    }


def series(trace: Trace, level: LevelTrace) -> dict[str, dict[str, np.ndarray]]:
    """The quantities one by one, as (chains, n), under their families: "left knee x", "sleeve"."""
    families: dict[str, dict[str, np.ndarray]] = {}
    for name, quantity in quantities(trace, level).items():
        named = families.setdefault(quantity.family or "scene", {})
        if not quantity.family:
            named[name.replace("_", " ")] = quantity.values
        for index, member in enumerate(quantity.members):
            named[quantity.pattern.format(member)] = quantity.values[..., index]
    return families
