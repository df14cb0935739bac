"""A map of bytes, kept as runs of equal values."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bodyseg.images.bands import row_bands
from bodyseg.masks.regions import Rectangle, Region


@dataclass(frozen=True, eq=False)
class Runs:
    """The uint8 values of a rectangle of a picture, row after row. No run spans two rows.

    Attributes
    ----------
    rectangle : where the map lies in the picture.
    values, lengths : each run's value and number of pixels.
    """

    rectangle: Rectangle
    values: np.ndarray
    lengths: np.ndarray

    @classmethod
    def from_array(cls, array: np.ndarray, corner: tuple[int, ...]) -> "Runs":
        """`corner` starts with the x and y of the array's top-left pixel."""
        (x0, y0), (height, width) = corner[:2], array.shape
        bands = (array[rows] for rows in row_bands(width, height))
        return cls.from_bands(bands, (x0, y0, x0 + width, y0 + height))

    @classmethod
    def from_bands(cls, bands: Iterable[np.ndarray], rectangle: Rectangle) -> "Runs":
        """From the rectangle's rows, some at a time."""
        values, lengths = [], []
        for band in bands:
            changes = np.ones(band.shape, bool)
            np.not_equal(band[:, 1:], band[:, :-1], out=changes[:, 1:])
            starts = np.flatnonzero(changes)
            values.append(band.ravel()[starts])
            lengths.append(np.diff(starts, append=band.size))
        return cls(rectangle, np.concatenate(values), np.concatenate(lengths, dtype=np.int32))

    @property
    def area(self) -> tuple[slice, slice]:
        """The index of the rectangle in an array of the whole picture."""
        x0, y0, x1, y1 = self.rectangle
        return np.s_[y0:y1, x0:x1]

    def to_array(self, table: np.ndarray | None = None) -> np.ndarray:
        """The rectangle's values, or each one's entry in `table`."""
        x0, y0, x1, y1 = self.rectangle
        values = self.values if table is None else table[self.values]
        return np.repeat(values, self.lengths).reshape(y1 - y0, x1 - x0)

    def region(self, size: tuple[int, int], table: np.ndarray | None = None) -> Region:
        """The pixels of a picture of this size whose value, or its entry in `table`, is not 0."""
        x0, y0, x1, _ = self.rectangle
        chosen = (self.values if table is None else table[self.values]) != 0
        lengths = self.lengths[chosen]
        y, x = np.divmod(np.cumsum(self.lengths)[chosen] - lengths, x1 - x0)
        return Region.from_ends(size, np.tile(y + y0, 2), np.concatenate([x, x + lengths]) + x0)
