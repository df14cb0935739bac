"""A map of bytes, kept as runs of equal values."""

from dataclasses import dataclass

import numpy as np

from bodyseg.masks.regions import Rectangle


@dataclass(frozen=True, eq=False)
class Runs:
    """The uint8 values of a rectangle of a picture, row after row.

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
        (x0, y0), flat = corner[:2], array.ravel()
        starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
        lengths = np.diff(starts, append=len(flat)).astype(np.int32)
        return cls((x0, y0, x0 + array.shape[1], y0 + array.shape[0]), flat[starts], lengths)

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
