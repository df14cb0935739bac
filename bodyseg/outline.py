"""Outlines at the photo's own resolution, and sharing out the pixels where they overlap."""

import dataclasses
import math
from collections.abc import Iterable

from bodyseg.edge_band import cut_edge
from bodyseg.enlarging import enlarge_mask
from bodyseg.images import Photo
from bodyseg.regions import Region
from bodyseg.result import Result, WindowMaps

_FIRST_ENLARGEMENT = 1.5  # the first cut is this much finer than the picture, or up to twice that


def refine_outline(photo: Photo, maps: WindowMaps) -> Region:
    """The mask with its edge cut afresh at each doubling, up to the photo's own resolution.

    Time and memory follow the outline's length.
    """
    enlargement = 1 / maps.window.zoom.min()
    coarsest = max(0, math.floor(math.log2(enlargement / _FIRST_ENLARGEMENT)))
    picture = photo.halved(coarsest)
    region = cut_edge(picture, enlarge_mask(maps.mask, maps.window, picture.size, 2**coarsest))
    for times in reversed(range(coarsest)):
        picture = photo.halved(times)
        region = cut_edge(picture, region.doubled(picture.size))
    return region & Region.from_rectangle(photo.size, maps.window[:4])


def make_exclusive(results: Iterable[Result]) -> list[Result]:
    """Give each pixel to the first of the results, ordered front to back, that claims it.

    What a person loses becomes part of their `occluder`.
    """
    exclusive: list[Result] = []
    for result in results:
        region, taken = result.region, result.taken or Region.empty(result.size)
        for in_front in exclusive:
            if _windows_meet(in_front, result):
                taken |= region & in_front.region
        exclusive.append(dataclasses.replace(result, taken=taken) if taken else result)
    return exclusive


def _windows_meet(first: Result, second: Result) -> bool:
    a, b = first.maps.window, second.maps.window
    return a.x0 < b.x1 and b.x0 < a.x1 and a.y0 < b.y1 and b.y0 < a.y1
