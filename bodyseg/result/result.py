"""What bodyseg found out about one person, and its file."""

import functools
import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from bodyseg.core.storage import Archive, PathLike, load_arrays, save_arrays
from bodyseg.errors import BodysegError
from bodyseg.images import Window
from bodyseg.masks.enlarging import enlarge_mask, enlarge_values, paint_labels
from bodyseg.masks.regions import Region
from bodyseg.model.labels import LIMB_OF_PART, VIEWPOINTS, Box
from bodyseg.model.scene import Scene
from bodyseg.plotting.overlay import draw_overlay, show_overlay
from bodyseg.sampling.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
_MAPS = ("picture", "mask", "probability", "clothing", "parts", "occluder")
_ARRAYS = ("keypoints", "keypoint_samples", "viewpoint_probabilities")
_NUMBERS = ("size", "box", "score", "depth")
_REGIONS = ("outline", "taken")
_TRACE_PREFIX = "trace/"
_DRAWING_SIDE = 480


@dataclass(frozen=True, eq=False)
class WindowMaps:
    """One person's maps at the working resolution, each (window.height, window.width).

    Attributes
    ----------
    window : where they lie in the photo.
    picture : the photo's pixels there, RGB uint8.
    mask, probability : bool and float32: is this pixel this person?
    clothing, parts : uint8, the best class but background at every pixel, also outside the mask,
        so that they can be read under any outline.
    occluder : bool: does something else hide the person here?
    """

    window: Window
    picture: np.ndarray
    mask: np.ndarray
    probability: np.ndarray
    clothing: np.ndarray
    parts: np.ndarray
    occluder: np.ndarray


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result:
    """The posterior over one person. Coordinates are pixels of the photo as a viewer shows it.

    The photo-sized maps (`mask`, `probability`, `clothing`, `limbs`, `parts`, `occluder`) are made
    anew each time that they are read, so keep one in a variable while you use it.

    Attributes
    ----------
    size : the photo's width and height.
    box : the person's box, (x0, y0, x1, y1).
    keypoints : (19, 3) x, y and the probability of being visible, in the order of `Keypoint`.
    keypoint_samples : (samples, 19, 2) whole poses drawn from the posterior.
    viewpoint_probabilities : (8,) for 0, 45, ... 315 degrees.
    scene : the best scene that the chains found.
    trace : the chains.
    score : how sure the finder was that this is a person; 1 for a given box.
    depth : among the people of one `segment_people`, 0 for the nearest, then 1, and so on.
    maps : the maps at the working resolution.
    outline : the mask as refined at the photo's own resolution, if it was.
    taken : the part of the mask that went to people in front.
    """

    size: tuple[int, int]
    box: Box
    maps: WindowMaps
    keypoints: np.ndarray
    keypoint_samples: np.ndarray
    viewpoint_probabilities: np.ndarray
    scene: Scene
    trace: Trace | None = None
    score: float = 1.0
    depth: int = 0
    outline: Region | None = None
    taken: Region | None = None

    @functools.cached_property
    def region(self) -> Region:
        """The mask as runs of pixels, which stay small however large the photo is."""
        whole = self.outline
        if whole is None:
            whole = enlarge_mask(self.maps.mask, self.maps.window, self.size)
        return whole - self.taken if self.taken else whole

    @property
    def mask(self) -> np.ndarray:
        """(H, W) bool: is this pixel this person?"""
        return self.region.to_mask()

    @property
    def probability(self) -> np.ndarray:
        """(H, W) float32: the probability that this pixel is this person."""
        window = self.maps.window
        canvas = np.zeros(self.size[::-1], np.float32)
        inside = canvas[window.y0 : window.y1, window.x0 : window.x1]
        np.clip(enlarge_values(self.maps.probability.astype(np.float32), window), 0, 1, out=inside)
        if self.taken:
            inside[self.taken.to_mask(window[:4])] = 0
        return canvas

    @property
    def clothing(self) -> np.ndarray:
        """(H, W) uint8 `Clothing` classes; 0 outside the mask."""
        return self._enlarge(self.maps.clothing)

    @property
    def parts(self) -> np.ndarray:
        """(H, W) uint8 `Part` classes; 0 outside the mask."""
        return self._enlarge(self.maps.parts)

    @property
    def limbs(self) -> np.ndarray:
        """(H, W) uint8 `Limb` classes; 0 outside the mask."""
        return LIMB_OF_PART[self.parts]

    @property
    def occluder(self) -> np.ndarray:
        """(H, W) bool: does something else hide this person here?"""
        hidden = enlarge_mask(self.maps.occluder, self.maps.window, self.size) - self.region
        return (hidden | self.taken if self.taken else hidden).to_mask()

    @property
    def viewpoint(self) -> int:
        """The likeliest way that the torso faces: 0 the camera, 90 image right, 180 away."""
        return VIEWPOINTS[int(np.argmax(self.viewpoint_probabilities))]

    @property
    def sleeves(self) -> str:
        """The sleeves' length: "short", "medium" or "long"."""
        return self.scene.sleeves

    @property
    def trousers(self) -> str:
        """The trousers' or skirt's length: "short", "medium" or "long"."""
        return self.scene.trousers

    def _enlarge(self, labels: np.ndarray) -> np.ndarray:
        canvas = np.zeros(self.size[::-1], np.uint8)
        paint_labels(canvas, self.region, labels, self.maps.window)
        return canvas

    def save(self, path: PathLike) -> None:
        """Write the whole result, trace included, to an .npz file that `bodyseg.load` reads."""
        arrays: dict[str, Any] = {name: getattr(self.maps, name) for name in ("window", *_MAPS)}
        arrays |= {name: getattr(self, name) for name in (*_NUMBERS, *_ARRAYS)}
        arrays["scene"] = self.scene.state
        for name in _REGIONS:
            if (region := getattr(self, name)) is not None:
                arrays[name] = np.diff(region.ends, prepend=0)  # small steps compress well
        if self.trace is not None:
            arrays |= {_TRACE_PREFIX + name: a for name, a in self.trace.to_arrays().items()}
        try:
            save_arrays(path, "result", FORMAT_VERSION, arrays)
        except OSError as error:
            raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the clothing classes and the pose over the person's window of the photo.

        Parameters
        ----------
        ax : the matplotlib axes to draw on, which are returned; a new figure by default.
        """
        return show_overlay(np.asarray(self._draw()), self.maps.window[:4], ax)

    def _draw(self) -> Image.Image:
        window = self.maps.window
        zoom = _DRAWING_SIDE / max(window.width, window.height)
        size = (max(1, round(window.width * zoom)), max(1, round(window.height * zoom)))
        drawn = Window(*window[:4], *size)
        clothing = np.zeros(size[::-1], np.uint8)
        shown = self.region.resampled(window[:4], size)
        paint_labels(clothing, shown, self.maps.clothing, Window(0, 0, *size, *window[4:]))
        canvas = Image.fromarray(self.maps.picture).resize(size, Image.Resampling.BICUBIC)
        pose = np.column_stack([drawn.to_picture(self.keypoints[:, :2]), self.keypoints[:, 2]])
        draw_overlay(canvas, clothing, [pose])
        return canvas

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self._draw().save(file, "PNG", compress_level=1)
        return file.getvalue()

    def __repr__(self) -> str:
        box = ", ".join(f"{side:.0f}" for side in self.box)
        return (
            f"<Result: box ({box}), viewpoint {self.viewpoint}°, {self.sleeves} sleeves, "
            f"{self.trousers} trousers, score {self.score:.2f}>"
        )


def load(path: PathLike) -> Result:
    """Read a result that `Result.save` wrote.

    Raises
    ------
    BodysegError
        If the file is missing, damaged, of another kind, or from a newer bodyseg.
    """
    arrays = load_arrays(path, "result", FORMAT_VERSION)
    size = tuple(arrays["size"].tolist())
    trace = Archive(
        (name.removeprefix(_TRACE_PREFIX), array)
        for name, array in arrays.items()
        if name.startswith(_TRACE_PREFIX)
    )
    trace.path = path
    fields: dict[str, Any] = {name: arrays[name] for name in _ARRAYS}
    fields |= {name: Region(size, np.cumsum(arrays[name])) for name in _REGIONS if name in arrays}
    return Result(
        size=size,
        box=tuple(arrays["box"].tolist()),
        maps=WindowMaps(Window(*arrays["window"].tolist()), *(arrays[name] for name in _MAPS)),
        scene=Scene(arrays["scene"]),
        trace=Trace.from_arrays(trace) if trace else None,
        score=float(arrays["score"]),
        depth=int(arrays["depth"]),
        **fields,
    )
