"""The mask and the borders between classes, at the photo's own resolution."""

import math
from typing import NamedTuple

import numpy as np

from bodyseg.core.later import later
from bodyseg.grids import resample
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.images import MARGIN, Photo, Window, carried
from bodyseg.masks.pixels import bands_of, pixels_of
from bodyseg.masks.regions import Region
from bodyseg.masks.runs import Runs
from bodyseg.masks.snapping import snap_labels
from bodyseg.outline.close_cut import cut_closely
from bodyseg.outline.closer import Examiner, look_closer
from bodyseg.readout.cutting import log_odds_of
from bodyseg.readout.pinning import Pins
from bodyseg.result import WindowMaps

FIRST_ENLARGEMENT = 1.5  # the close cut is this much finer than the picture, or up to twice that
OVERRULED = 0.15  # the probability left to a cell that the close cut took from the person


class Refined(NamedTuple):
    """The fields of a `Result` that refining sets."""

    maps: WindowMaps
    outline: Region
    borders: Runs


def refine(
    photo: Photo, maps: WindowMaps, hints: Hints = NO_HINTS, examine: Examiner | None = None
) -> Refined:
    """Cut the figure again in a finer picture, then follow each border to full size.

    With `examine`, a detector first looks at the person again in that finer picture.
    """
    times = max(0, math.floor(math.log2(1 / maps.window.zoom.min() / FIRST_ENLARGEMENT)))
    close, pixels = _level(photo, maps.window, times)
    odds = carried(log_odds_of(maps.mask, maps.probability), maps.window, close)
    hints = hints.mapped(close.to_picture)
    if examine:
        odds = look_closer(examine, pixels, odds, hints)
    pins = Pins.of(hints, odds.shape) if hints else None
    mask = cut_closely(pixels, odds, pins, max(odds.shape) / (1 + 2 * MARGIN))

    def codes() -> np.ndarray:
        picture = np.dstack([maps.picture, maps.picture[..., 0]])
        whole = [(slice(0, len(pixels)), pixels)]
        return next(snap_labels(maps.outfit, picture, _within(maps.window, close), whole)) * mask

    if not times:  # the mask is at full size already, so the classes can wait until they are read
        outline = Runs.from_array(mask.view(np.uint8), maps.window).region(photo.size)
        borders = later(lambda: Runs.from_array(codes(), maps.window))
        return Refined(_corrected(maps, mask), outline, borders)
    x0, y0, x1, y1 = rectangle = maps.window[:4]
    place = _within(close, Window(*rectangle, x1 - x0, y1 - y0))
    bands = snap_labels(codes(), pixels, place, bands_of(photo.halved(0), rectangle))
    borders = Runs.from_bands(bands, rectangle)
    return Refined(_corrected(maps, mask), borders.region(photo.size), borders)


def _level(photo: Photo, window: Window, times: int) -> tuple[Window, np.ndarray]:
    """The pixels that cover a window after the photo is halved so many times, and their place."""
    step = 2**times
    x0, y0, x1, y1 = (*(side // step for side in window[:2]), *(-(-s // step) for s in window[2:4]))
    place = Window(x0 * step, y0 * step, x1 * step, y1 * step, x1 - x0, y1 - y0)
    return place, pixels_of(photo.halved(times), (x0, y0, x1, y1))


def _within(inner: Window, outer: Window) -> Window:
    """Where one window's picture lies in another's."""
    return Window(*outer.box_in_picture(inner[:4]), *inner[4:])  # type: ignore[arg-type]


def _corrected(maps: WindowMaps, mask: np.ndarray) -> WindowMaps:
    """The working maps, brought into line with the close cut's mask."""
    share = resample(mask, maps.mask.shape)
    probability = maps.probability.copy()
    np.minimum(probability, OVERRULED, out=probability, where=maps.mask & (share < 0.1))
    np.maximum(probability, 1 - OVERRULED, out=probability, where=~maps.mask & (share > 0.9))
    mask = share > 0.5
    occluder = later(lambda: maps.occluder & ~mask)
    return maps.replaced(mask=mask, probability=probability, occluder=occluder)
