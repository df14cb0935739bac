"""What bodyseg found out about one person."""

import dataclasses
import functools
import io
import numbers
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from bodyseg.core.later import Patient, later
from bodyseg.core.storage import PathLike
from bodyseg.errors import BodysegError
from bodyseg.hints import ANY_CLOTHING, NO_HINTS, Hints
from bodyseg.images import Window
from bodyseg.masks.enlarging import enlarge_mask, enlarge_values, grown, paint_labels
from bodyseg.masks.matting import find_seam, matte
from bodyseg.masks.pixels import KeptPixels
from bodyseg.masks.regions import Rectangle, Region
from bodyseg.masks.runs import Runs
from bodyseg.model.classes import Classes, class_tables
from bodyseg.model.labels import LIMB_OF_PART, VIEWPOINTS, Box, Clothing, Part
from bodyseg.model.scene import Scene
from bodyseg.plotting.overlay import draw_overlay, show_overlay
from bodyseg.readout.lengths import cloth_lengths
from bodyseg.readout.outfits import CLOTHING_OF_OUTFIT, GARMENT_OF_OUTFIT, as_hinted
from bodyseg.result.drawing import draw_fields
from bodyseg.result.files import read_fields, write_fields
from bodyseg.result.maps import WindowMaps
from bodyseg.sampling.answer import Answer
from bodyseg.sampling.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWS = 10_000
_DRAWING_SIDE = 480
# Each map of classes is a table's entries for the codes of outfits, or for the parts.
_LABELS = {
    "clothing": ("outfit", CLOTHING_OF_OUTFIT),
    "garments": ("outfit", GARMENT_OF_OUTFIT),
    "parts": ("parts", np.arange(len(Part), dtype=np.uint8)),
    "limbs": ("parts", LIMB_OF_PART),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Patient):
    """The posterior over one person. Coordinates are pixels of the photo as a viewer shows it.

    The photo-sized maps (`mask`, `alpha`, `probability`, `clothing`, `garments`, `limbs`, `parts`,
    `occluder`, `whole`) are made anew each time that they are read, so keep one in a variable
    while you use it.

    Attributes
    ----------
    size : the photo's width and height.
    box : the person's box, (x0, y0, x1, y1).
    keypoints : (19, 3) x, y and the probability of being visible, in the order of `Keypoint`.
    keypoint_samples : (samples, 19, 2) whole poses drawn from the posterior.
    viewpoint_probabilities : (8,) for 0, 45, ... 315 degrees.
    scene : the best scene that the chains found.
    quality : the expected IoU of `mask`, from 0 to 1.
    trace : the chains.
    score : the probability that there is a person.
    depth : among the people of one `segment_people`, 0 for the nearest, then 1, and so on.
    hints : what the result was told, and obeys.
    maps : the maps at the working resolution.
    outline, borders : the mask and the outfit codes at the photo's own resolution, if refined.
    taken : the part of the mask that went to people in front.
    edge : the window's pixels along the outline, or the matte that was made from them.
    lengths : `sleeves` and `trousers` as a file stated them.
    """

    size: tuple[int, int]
    box: Box
    maps: WindowMaps
    keypoints: np.ndarray
    keypoint_samples: np.ndarray
    viewpoint_probabilities: np.ndarray
    scene: Scene
    quality: float
    trace: Trace | None = None
    score: float = 1.0
    depth: int = 0
    hints: Hints = NO_HINTS
    outline: Region | None = None
    borders: Runs | None = None
    taken: Region | None = None
    edge: KeptPixels | Runs | None = None
    lengths: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        if self.trace is not None:  # so that the viewer can show the result beside the samples
            maps, rest = self.maps, (self.keypoints, self.outline, self.taken)
            answer = later(
                lambda: Answer(maps.mask, maps.probability, maps.clothing, maps.parts, *rest)
            )
            object.__setattr__(self, "trace", dataclasses.replace(self.trace, answer=answer))

    @functools.cached_property
    def claimed(self) -> Region:
        """The mask before people in front take their part."""
        region = self.outline
        if region is None:
            region = enlarge_mask(self.maps.mask, self.maps.window, self.size)
        if self.hints:
            region = (region | self.hinted(True)) - self.hinted(False)
        return region

    @functools.cached_property
    def region(self) -> Region:
        """The mask as runs of pixels, which stay small however large the photo is."""
        return self.claimed - self.taken if self.taken else self.claimed

    def hinted(self, person: bool) -> Region:
        """The pixels that the hints give to the person, or those that they give to the rest."""
        pixels, labels = self.hints.pixels
        x, y = np.unique(pixels[(labels != Clothing.BACKGROUND) == person], axis=0).T
        return Region.from_pixels(self.size, y, x)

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
        return self._settle(canvas)

    @property
    def alpha(self) -> np.ndarray:
        """(H, W) float32: the share of this pixel that the person covers."""
        canvas = np.zeros(self.size[::-1], np.float32)
        canvas[self._matte.area] = self._matte.to_array(np.arange(256, dtype=np.float32) / 255)
        return self._settle(canvas)

    @functools.cached_property
    def _matte(self) -> Runs:
        if isinstance(self.edge, Runs):
            return self.edge
        seam = find_seam(self.claimed, self.maps.window, self.maps.fringe)
        kept = self.edge or KeptPixels(np.empty(0, np.uint32), Region.empty(seam.zone.size))
        return Runs.from_array(matte(kept.restored(), seam), self.maps.window)

    def _settle(self, canvas: np.ndarray) -> np.ndarray:
        """Make a map of shares 1 or 0 where the hints or the people in front leave no doubt."""
        if self.hints:
            pixels, labels = self.hints.pixels
            canvas[pixels[:, 1], pixels[:, 0]] = labels != Clothing.BACKGROUND
        if self.taken:
            self.taken.fill(canvas, 0)
        return canvas

    @property
    def clothing(self) -> np.ndarray:
        """(H, W) uint8 `Clothing` classes; 0 outside the mask."""
        return self.paint(np.zeros(self.size[::-1], np.uint8), "clothing")

    @property
    def garments(self) -> np.ndarray:
        """(H, W) uint8 `Garment` classes; 0 outside the mask."""
        return self.paint(np.zeros(self.size[::-1], np.uint8), "garments")

    @property
    def parts(self) -> np.ndarray:
        """(H, W) uint8 `Part` classes; 0 outside the mask."""
        return self.paint(np.zeros(self.size[::-1], np.uint8), "parts")

    @property
    def limbs(self) -> np.ndarray:
        """(H, W) uint8 `Limb` classes; 0 outside the mask."""
        return self.paint(np.zeros(self.size[::-1], np.uint8), "limbs")

    def paint(self, canvas: np.ndarray, name: str) -> np.ndarray:
        """Write the person's pixels of a map of classes into a photo-sized uint8 canvas.

        `name` is "clothing", "garments", "limbs" or "parts". The canvas is returned.
        """
        (source, table), region = _LABELS[name], self.region
        if source == "outfit" and self.borders:
            refined = region & self.borders.region(self.size)
            covered = refined.to_mask(self.borders.rectangle)
            np.copyto(canvas[self.borders.area], self.borders.to_array(table), where=covered)
            region -= refined
        if region:
            paint_labels(canvas, region, getattr(self.maps, source), self.maps.window, table)
        if source == "outfit" and self.hints.clothing:
            pixels, labels = self.hints.pixels
            worn = (labels != ANY_CLOTHING) & self.region.holds(*pixels.T)
            cells = np.floor(self.maps.window.to_picture(pixels[worn] + 0.5)).astype(int)
            x, y = cells.clip(0, np.subtract(self.maps.window[4:], 1)).T
            codes = as_hinted(self.maps.outfit[y, x], labels[worn])
            canvas[pixels[worn, 1], pixels[worn, 0]] = table[codes]
        return canvas

    def preview(
        self, name: str, size: tuple[int, int], rectangle: Rectangle | None = None
    ) -> np.ndarray:
        """A map of classes for the photo, or a rectangle of it, stretched to a width and height.

        It takes a time that depends on `size` and not on the photo. `name` is as for `paint`.
        """
        (source, table), window = _LABELS[name], self.maps.window
        view = Window(*(rectangle or (0, 0, *self.size)), *size)
        canvas, shown = np.zeros(size[::-1], np.uint8), self.region.resampled(view[:4], size)
        place = Window(*view.box_in_picture(window[:4]), *window[4:])  # type: ignore[arg-type]
        paint_labels(canvas, shown, getattr(self.maps, source), place, table)
        return canvas

    def region_of(self, classes: Classes) -> Region:
        """The pixels of some garments, clothing classes, limbs or parts, such as "top,dress"."""
        chosen = Region.empty(self.size)
        for name, table in class_tables(classes).items():
            source, values = _LABELS[name]
            if source == "outfit" and self.borders and not self.hints:
                chosen |= self.borders.region(self.size, table[values])
            elif self.region:
                x0, y0, x1, y1 = self.region.bounds
                inside = table[getattr(self, name)[y0:y1, x0:x1]]
                chosen |= Region.from_mask(inside).placed((x0, y0), self.size)
        return chosen & self.region

    @property
    def occluder(self) -> np.ndarray:
        """(H, W) bool: does something else hide this person here?"""
        hidden = enlarge_mask(self.maps.occluder, self.maps.window, self.size) - self.region
        return (hidden | self.taken if self.taken else hidden).to_mask()

    @property
    def whole(self) -> np.ndarray:
        """(H, W) bool: the person as they would show with nothing in front."""
        maps = self.maps
        # Reaching under the mask leaves no crack where the outline has been refined.
        hidden = maps.occluder | (grown(maps.occluder, 2) & maps.mask)
        whole = enlarge_mask(hidden, maps.window, self.size) | self.claimed
        return (whole | self.taken if self.taken else whole).to_mask()

    @property
    def viewpoint(self) -> int:
        """The likeliest way that the torso faces: 0 the camera, 90 image right, 180 away."""
        return VIEWPOINTS[int(np.argmax(self.viewpoint_probabilities))]

    @property
    def sleeves(self) -> str:
        """How much of the arms the labels clothe: "short", "medium" or "long"."""
        return self._lengths[0]

    @property
    def trousers(self) -> str:
        """The same for the legs, be it by trousers, a skirt or a dress."""
        return self._lengths[1]

    @functools.cached_property
    def _lengths(self) -> tuple[str, str]:
        return self.lengths or cloth_lengths(self.maps.mask, self.maps.clothing, self.maps.parts)

    def draws(self, n: int, seed: int = 0) -> list["Result"]:
        """`n` plausible answers, each with its own pose, mask, clothing and parts.

        They differ where there is doubt, and obey the hints. The same seed gives the same draws.
        """
        for name, value, most in (("n", n, MOST_DRAWS), ("seed", seed, 2**63)):
            if not isinstance(value, numbers.Integral) or not 0 <= value <= most:
                raise BodysegError(
                    f"{name} must be a whole number from 0 to {most:,}, not {value!r}"
                )
        return [dataclasses.replace(self, **fields) for fields in draw_fields(self, n, seed)]

    def emptied(self) -> "Result":
        """The result for a box that holds nobody: the same pose, and no pixels."""
        nothing = np.zeros_like(self.maps.mask)
        maps = dataclasses.replace(
            self.maps, mask=nothing, occluder=nothing, probability=nothing.astype(np.float32)
        )
        return dataclasses.replace(
            self, maps=maps, quality=0.0, outline=None, borders=None, taken=None, edge=None
        )

    def save(self, path: PathLike) -> None:
        """Write the whole result, trace included, to an .npz file that `bodyseg.load` reads."""
        fields = {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}
        write_fields(path, fields | {"edge": self._matte, "lengths": self._lengths})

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
        clothing = self.preview("clothing", size, window[:4])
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
    return Result(**read_fields(path))
