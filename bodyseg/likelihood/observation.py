"""Everything seen about one person."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from bodyseg.detectors.evidence import Evidence
from bodyseg.grids import Shape, resample
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.likelihood.colours import colour_bins, find_palette, to_lab
from bodyseg.model.framing import is_cut_below
from bodyseg.model.labels import Box

REFERENCE_SIZE = 64  # per-pixel weights hold when the box's longer side has this many pixels
BOX_RAMP = 0.05  # a pixel this share of the box's size beyond it is wholly outside


@dataclass(frozen=True, eq=False)
class Observation:
    """A picture of the person's window, and what is known about it.

    Attributes
    ----------
    picture : (H, W, 3) uint8.
    box : in the picture's pixels; None to look for the person all over it.
    colour_table : see `load_colour_table`.
    evidence : each detector's findings, by its name.
    covered : (H, W) bool, where somebody else is known to stand in front.
    hints : what the user knows, in the picture's pixels.
    turn : the anticlockwise quarter turns, 0 to 3, that would stand the person upright.
    dissent : for somebody who was found, what the finder adds to the log-odds of the figure. The
        map covers the picture, at any resolution.
    """

    picture: np.ndarray
    box: Box | None
    colour_table: np.ndarray
    evidence: Mapping[str, Evidence] = field(default_factory=dict)
    covered: np.ndarray | None = None
    hints: Hints = NO_HINTS
    turn: int = 0
    dissent: np.ndarray | None = None

    @property
    def shape(self) -> Shape:
        return self.picture.shape[0], self.picture.shape[1]

    @property
    def bounds(self) -> Box:
        """The box or, without one, the whole picture."""
        return self.box or (0, 0, self.shape[1], self.shape[0])

    @property
    def size(self) -> float:
        x0, y0, x1, y1 = self.bounds
        return max(x1 - x0, y1 - y0)

    @property
    def is_cut_below(self) -> bool:
        return self.box is not None and is_cut_below(self.box, self.shape, self.turn)

    @functools.cached_property
    def is_guided(self) -> bool:
        """Whether a detector has marked out the limbs and the clothes, as the network does."""
        return any(self.maps("limbs")) and any(self.maps("clothing"))

    @functools.cached_property
    def lab(self) -> np.ndarray:
        return to_lab(self.picture)

    @functools.cached_property
    def palette(self) -> np.ndarray:
        return find_palette(resample(self.lab, self.shape_at(REFERENCE_SIZE)))

    @functools.cached_property
    def class_colours(self) -> np.ndarray:
        """(7, H, W) what each pixel's colour says for each class of clothing."""
        return self.colour_table.take(colour_bins(self.picture), axis=1)

    def shape_at(self, size: float) -> Shape:
        """The grid on which the box's longer side has `size` pixels."""
        height, width = (max(round(side * size / self.size), 2) for side in self.shape)
        return height, width

    def maps(self, name: str) -> Iterator[tuple[str, np.ndarray]]:
        """Each detector that gave one field of `Evidence`, with that field."""
        for detector, evidence in self.evidence.items():
            if getattr(evidence, name) is not None:
                yield detector, getattr(evidence, name)

    def outside_box(self, shape: Shape) -> np.ndarray:
        """From 0 inside the box to 1 well beyond it."""
        x0, y0, x1, y1 = self.bounds
        ys, xs = (
            (np.arange(n) + 0.5) * side / n for n, side in zip(shape, self.shape, strict=True)
        )
        rows, columns = (
            np.clip(np.maximum(low - at, at - high) / (BOX_RAMP * self.size), 0, 1).astype("f4")
            for at, low, high in ((ys, y0, y1), (xs, x0, x1))
        )
        return np.maximum(rows[:, None], columns)
