"""Sets of pixels whose cost follows the length of their outline, not their area."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

Rectangle = tuple[int, int, int, int]
"""x0, y0, x1, y1 in whole pixels, x1 and y1 exclusive."""


@dataclass(frozen=True, eq=False)
class Region:
    """Some pixels of a picture, as runs along its rows. Combine them with ``& | ^ -``.

    Attributes
    ----------
    size : the picture's width and height.
    ends : where each run starts and stops, rising, as ``y * (width + 1) + x``. The spare column
        keeps a run from reaching into the next row.
    """

    size: tuple[int, int]
    ends: np.ndarray

    @classmethod
    def empty(cls, size: tuple[int, int]) -> "Region":
        return cls(size, np.empty(0, np.int64))

    @classmethod
    def from_mask(cls, mask: np.ndarray) -> "Region":
        ends = np.flatnonzero(np.diff(mask, axis=1, prepend=False, append=False))
        return cls((mask.shape[1], mask.shape[0]), ends)

    @classmethod
    def from_rectangle(cls, size: tuple[int, int], rectangle: Rectangle) -> "Region":
        x0, y0, x1, y1 = rectangle
        return cls.from_ends(size, np.arange(y0, y1).repeat(2), np.tile([x0, x1], y1 - y0))

    @classmethod
    def from_ends(cls, size: tuple[int, int], y: np.ndarray, x: np.ndarray) -> "Region":
        """The region that starts or stops at the left side of each of these pixels."""
        return cls(size, cancel_pairs(y.astype(np.int64) * (size[0] + 1) + x))

    @classmethod
    def from_pixels(cls, size: tuple[int, int], y: np.ndarray, x: np.ndarray) -> "Region":
        """The region of these pixels, each given once."""
        return cls.from_ends(size, np.concatenate([y, y]), np.concatenate([x, x + 1]))

    def __bool__(self) -> bool:
        return len(self.ends) > 0

    def __xor__(self, other: "Region") -> "Region":
        return Region(self.size, cancel_pairs(np.concatenate([self.ends, other.ends])))

    def __and__(self, other: "Region") -> "Region":
        return self._combine(other, np.logical_and)

    def __or__(self, other: "Region") -> "Region":
        return self._combine(other, np.logical_or)

    def __sub__(self, other: "Region") -> "Region":
        return self._combine(other, np.greater)

    def _combine(self, other: "Region", rule: Callable[..., np.ndarray]) -> "Region":
        places = np.sort(np.concatenate([self.ends, other.ends]), kind="stable")
        inside = rule(*(np.searchsorted(r.ends, places, "right") & 1 for r in (self, other)))
        return Region(self.size, places[np.diff(inside, prepend=False)])

    @property
    def area(self) -> int:
        return int((self.ends[1::2] - self.ends[::2]).sum())

    @property
    def bounds(self) -> Rectangle:
        """The smallest rectangle around the region; all zeros if it is empty."""
        if not self:
            return 0, 0, 0, 0
        y, start, stop = self.runs()
        return int(start.min()), int(y[0]), int(stop.max()), int(y[-1]) + 1

    def runs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each run's row, first column, and the column after its last."""
        y, start = np.divmod(self.ends[::2], self.size[0] + 1)
        return y, start, start + self.ends[1::2] - self.ends[::2]

    def column_ends(self) -> tuple[np.ndarray, np.ndarray]:
        """y and x of each pixel at whose top side the region starts or stops; y may be height."""
        lowered = Region(self.size, self.ends + self.size[0] + 1)
        y, start, stop = (self ^ lowered).runs()
        return np.repeat(y, stop - start), _ranges(start, stop)

    def edge_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """y and x of each pixel that differs from the one above it or to its left."""
        width, height = self.size
        (y, x), (row, column) = self.column_ends(), np.divmod(self.ends, width + 1)
        down, across = (y > 0) & (y < height), (column > 0) & (column < width)
        return np.concatenate([y[down], row[across]]), np.concatenate([x[down], column[across]])

    def magnified(self, times: int, size: tuple[int, int]) -> "Region":
        """The region with times × times pixels for each of its own, cropped to `size`."""
        rows = np.arange(min(size[1], self.size[1] * times)) // times
        y, x = self._ends_in(rows)
        return Region.from_ends(size, y, np.minimum(times * x, size[0]))

    def cropped(self, rectangle: Rectangle) -> "Region":
        """The region in a picture that is this rectangle of its own."""
        x0, y0, x1, y1 = rectangle
        return self.resampled(rectangle, (x1 - x0, y1 - y0))

    def placed(self, corner: tuple[int, ...], size: tuple[int, int]) -> "Region":
        """The region in a larger picture, with its own top-left at the x and y of `corner`."""
        y, x = np.divmod(self.ends, self.size[0] + 1)
        return Region(size, (y + corner[1]) * (size[0] + 1) + x + corner[0])

    def resampled(self, rectangle: Rectangle, size: tuple[int, int]) -> "Region":
        """A rectangle of the picture stretched to `size`; each pixel copies its nearest."""
        x0, y0, x1, y1 = rectangle
        columns = x0 + (2 * np.arange(size[0]) + 1) * (x1 - x0) // (2 * size[0])
        y, x = self._ends_in(y0 + (2 * np.arange(size[1]) + 1) * (y1 - y0) // (2 * size[1]))
        return Region.from_ends(size, y, np.searchsorted(columns, x))

    def _ends_in(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The runs' ends in these rows: each one's index in `rows`, and its x."""
        stride = self.size[0] + 1
        first, stop = np.searchsorted(self.ends, [rows * stride, (rows + 1) * stride])
        chosen = _ranges(first, stop)
        return np.arange(len(rows)).repeat(stop - first), self.ends[chosen] % stride

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each of these pixels is in the region."""
        return np.searchsorted(self.ends, y * (self.size[0] + 1) + x, "right") % 2 == 1

    def fill(self, canvas: np.ndarray, value: float) -> None:
        """Set the region's pixels in an array of the whole picture."""
        x0, y0, x1, y1 = bounds = self.bounds
        canvas[y0:y1, x0:x1][self.to_mask(bounds)] = value

    def to_mask(self, rectangle: Rectangle | None = None) -> np.ndarray:
        """A bool array of the whole picture, or of a rectangle inside it."""
        x0, y0, x1, y1 = rectangle or (0, 0, *self.size)
        stride = self.size[0] + 1
        first, last = np.searchsorted(self.ends, [y0 * stride, y1 * stride])
        y, x = np.divmod(self.ends[first:last], stride)
        places = (y - y0) * (x1 - x0) + np.minimum(np.maximum(x, x0), x1) - x0
        places = np.concatenate([[0], places, [(y1 - y0) * (x1 - x0)]])
        inside = np.arange(len(places) - 1) % 2 == 1
        return np.repeat(inside, places[1:] - places[:-1]).reshape(y1 - y0, x1 - x0)


def cancel_pairs(places: np.ndarray) -> np.ndarray:
    """The values that occur an odd number of times, rising."""
    values, counts = np.unique(places, return_counts=True)
    return values[counts % 2 == 1]


def _ranges(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The numbers from each start up to its stop, one range after another."""
    lengths = stop - start
    return np.arange(lengths.sum()) + np.repeat(stop - np.cumsum(lengths), lengths)
