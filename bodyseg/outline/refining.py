"""Outlines at the photo's own resolution."""

import math

from bodyseg.images import Photo
from bodyseg.masks.edge_band import cut_edge
from bodyseg.masks.enlarging import enlarge_mask
from bodyseg.masks.regions import Region
from bodyseg.result import WindowMaps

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
        region = cut_edge(picture, region.magnified(2, picture.size))
    return region & Region.from_rectangle(photo.size, maps.window[:4])
