"""People, or some of their classes, on a transparent ground."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from bodyseg.errors import BodysegError
from bodyseg.images import ImageLike, Photo, open_photo
from bodyseg.images.bands import row_bands
from bodyseg.masks.matting import find_seam, matte
from bodyseg.masks.pixels import as_words, pixels_of
from bodyseg.masks.regions import Region
from bodyseg.model.classes import Classes, class_members
from bodyseg.result import Result


def cut_out(
    photo: ImageLike | Photo,
    results: Result | Sequence[Result],
    classes: Classes | None = None,
) -> Image.Image:
    """The people alone, as an RGBA picture of the photo's size.

    The edge is a matte, with the backdrop's colour taken out of it. Fully transparent pixels are
    black, so the picture keeps nothing of the surroundings.

    Parameters
    ----------
    photo : the photo that the results were made from.
    results : one result, or several.
    classes : keep only these garments, clothing classes, limbs or parts, by their lower-case
        names, as in ["top", "dress"] or "top,dress".
    """
    people = [results] if isinstance(results, Result) else list(results)
    return Image.fromarray(cut_out_pixels(open_photo(photo), people, classes))


def cut_out_pixels(photo: Photo, people: Sequence[Result], classes: Classes | None) -> np.ndarray:
    """`cut_out`, as an (H, W, 4) array."""
    check_sizes(photo, people)
    if classes is None:
        regions = [result.region for result in people]
    else:
        members = class_members(classes)
        regions = [result.region_of(members) for result in people]
    everyone = Region.empty(photo.size)
    for region in regions:
        everyone |= region
    canvas = np.zeros((photo.height, photo.width, 4), np.uint8)
    shown = [(result, region) for result, region in zip(people, regions, strict=True) if region]
    for number, (result, region) in enumerate(shown):
        _lay(canvas, photo, result, region, everyone, first=number == 0)
    for result, region in zip(people, regions, strict=True):
        if result.hints:
            _obey(canvas, photo, result, region, everyone)
    return canvas


def check_sizes(photo: Photo, results: Sequence[Result]) -> None:
    """Refuse results that were made from a photo of another size."""
    for result in results:
        if tuple(result.size) != photo.size:
            raise BodysegError(
                f"a result is for a photo of {result.size[0]} × {result.size[1]} pixels, "
                f"but this photo has {photo.width} × {photo.height}"
            )


def _lay(
    canvas: np.ndarray, photo: Photo, result: Result, own: Region, everyone: Region, first: bool
) -> None:
    """Add one person. The matte is of everyone, so that no seam shows where people touch."""
    window = result.maps.window
    seam, together = find_seam(own, window, result.maps.fringe), everyone.cropped(window[:4])
    mine, (width, height) = seam.region | (seam.zone - together), together.size
    target = canvas[window.y0 : window.y1, window.x0 : window.x1]
    # The first person is matted on the canvas itself, which spares a copy of a large photo.
    pixels = target if first else np.empty_like(target)
    pixels[:] = photo.halved(0)[window.y0 : window.y1, window.x0 : window.x1]
    picture, left = (canvas[window.y0 : window.y1], window.x0) if first else (pixels, 0)
    alpha = matte(picture, seam._replace(region=together), left)
    for rows in row_bands(width, height):
        wins = alpha[rows] > (0 if first else target[rows, :, 3])
        wins &= mine.to_mask((0, rows.start, width, rows.stop))
        pixels[rows, :, 3] = alpha[rows]
        if first:
            as_words(target[rows])[:] *= wins
        else:
            np.copyto(as_words(target[rows]), as_words(pixels[rows]), where=wins)


def _obey(canvas: np.ndarray, photo: Photo, result: Result, own: Region, everyone: Region) -> None:
    """Hinted pixels are wholly in or out."""
    (result.hinted(False) - everyone).fill(as_words(canvas), 0)
    if opaque := result.hinted(True) & own:
        x0, y0, x1, y1 = bounds = opaque.bounds
        chosen = opaque.to_mask(bounds)
        pixels = pixels_of(photo.halved(0), bounds)[chosen]
        pixels[:, 3] = 255
        canvas[y0:y1, x0:x1][chosen] = pixels
