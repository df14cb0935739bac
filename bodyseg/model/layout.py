"""Stored states: found by the names of their entries, and checked before a kernel sees them."""

from collections.abc import Mapping, Sequence

import numpy as np

from bodyseg.errors import BodysegError
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.scene import STATE_SIZE, Field, Scene

Arrays = Mapping[str, np.ndarray]

STATE_NAMES = [
    f"{field.name.lower()} {entry}".strip() for field in Field for entry in field.entries
][:STATE_SIZE]
FARTHEST = 1e7  # pixels
_LIMITS = {
    Field.POINTS: (-FARTHEST, FARTHEST),
    Field.OCCLUDER: (-FARTHEST, FARTHEST),
    Field.LOG_RADII: (-20, 20),
    Field.LOG_SCALE: (-20, 20),
    Field.VIEWPOINT: (0, len(VIEWPOINTS) - 1),
    Field.COMPONENT: (0, 255),
    Field.VERTICAL_BANDS: (0, 1),
    Field.OCCLUDED: (0, 1),
}
_LOWS, _HIGHS = np.transpose(
    [_LIMITS.get(field, (-1e4, 1e4)) for field in Field for _ in field.entries][:STATE_SIZE]
)
_WHOLE = [Field.VIEWPOINT, Field.COMPONENT, Field.VERTICAL_BANDS, Field.OCCLUDED]


def _first_names() -> list[str]:
    """The entries of a state in version-1 files, which store no names. This never changes."""

    def sided(names: str) -> list[str]:
        return [f"{side}_{name}" for name in names.split() for side in ("left", "right")]

    parts = [
        "chest",
        "neck",
        "head_top",
        *sided("shoulder elbow wrist fingers hip knee ankle toes"),
    ]
    joints = ["root", *parts, "nose", *sided("eye ear")]
    layers = ["head", "torso", *sided("upper_arm lower_arm hand upper_leg lower_leg foot")]
    return [
        *(f"points {joint} {axis}" for joint in joints for axis in "xy"),
        *(f"log_radii {part}" for part in parts),
        *("sleeve", "trouser", "hem", "skirt", "hair", "hairline", "gaze"),
        *(f"depths {layer}" for layer in layers),
        *("log_scale", "viewpoint", "component", "vertical_bands"),
        *(f"band_edges {edge}" for edge in range(7)),
        "occluded",
        *(f"occluder {entry}" for entry in ("x0", "y0", "x1", "y1", "radius")),
    ]


FIRST_STATE_NAMES = _first_names()


def require(holds: object, source: object, fault: str) -> None:
    if not holds:
        raise BodysegError(f"{source} is damaged: {fault}")


def stored_array(
    arrays: Arrays,
    name: str,
    shape: Sequence[int | None],
    source: object,
    limits: tuple[float, float] | None = None,
    whole: bool = False,
) -> np.ndarray:
    """A stored array of numbers with this shape, in which None is any size, and these limits."""
    require(name in arrays, source, f"it has no array called {name!r}")
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)
    )
    require(fits, source, f"its {name!r} has the shape {array.shape}")
    require(array.dtype.kind in ("iu" if whole else "biuf"), source, f"{name!r} is {array.dtype}")
    if limits and array.size:
        inside = limits[0] <= array.min() and array.max() <= limits[1]
        require(inside, source, f"its {name!r} is not between {limits[0]:g} and {limits[1]:g}")
    return array


def stored_names(
    arrays: Arrays, name: str, source: object, first: Sequence[str] = FIRST_STATE_NAMES
) -> list[str]:
    """A stored list of names or, where a file has none, those of version 1."""
    names = np.asarray(arrays.get(name, first))
    is_list = names.ndim == 1 and names.dtype.kind == "U" and len(set(names)) == len(names)
    require(is_list, source, f"its {name!r} is not a list of different names")
    return names.tolist()


def places_of(stored: Sequence[str], present: Sequence[str], source: object) -> np.ndarray:
    """Where each stored name stands among the present ones."""
    for name in stored:
        if name not in present:
            raise BodysegError(f"{source} has {name!r}, which this bodyseg does not know")
    return np.array([present.index(name) for name in stored], int)


def rearranged(values: np.ndarray, places: np.ndarray, defaults: np.ndarray) -> np.ndarray:
    """`values` with its last axis put in `places`, and `defaults` in the places left over."""
    result = np.tile(defaults.astype(values.dtype), (*values.shape[:-1], 1))
    result[..., places] = values
    return result


def fault_in(states: np.ndarray) -> str:
    """What makes any of (..., STATE_SIZE) states impossible, or "" if nothing does."""
    rows = states.reshape(-1, STATE_SIZE)
    wrong = ~((rows >= _LOWS) & (rows <= _HIGHS))
    wrong[:, _WHOLE] |= rows[:, _WHOLE] != np.floor(rows[:, _WHOLE])
    for row, column in np.argwhere(wrong)[:1]:
        return f"a scene has {STATE_NAMES[column]} = {rows[row, column]:g}"
    return ""


def states_by_name(values: np.ndarray, names: Sequence[str], source: object) -> np.ndarray:
    """Stored states in the present layout. A field that is newer than the file is 0."""
    states = rearranged(values, places_of(names, STATE_NAMES, source), np.zeros(STATE_SIZE))
    fault = fault_in(states)
    require(not fault, source, fault)
    return states


def scene_arrays(scene: Scene) -> dict[str, np.ndarray]:
    return {"scene": scene.state, "scene_names": np.array(STATE_NAMES)}


def load_scene(arrays: Arrays, source: object) -> Scene:
    """Undo `scene_arrays`. `source` is named in errors."""
    names = stored_names(arrays, "scene_names", source)
    values = stored_array(arrays, "scene", (len(names),), source)
    return Scene(states_by_name(values.astype(float), names, source))
