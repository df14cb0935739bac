"""From a photo to results: `segment` and `segment_people`."""

import dataclasses
import numbers
from collections.abc import Iterable, Sequence
from typing import Any

from bodyseg.core.threads import one_blas_thread
from bodyseg.errors import BodysegError, NoPersonFound
from bodyseg.hints import Hints, checked_hints
from bodyseg.images import ImageLike, Photo, open_photo
from bodyseg.model.labels import Box
from bodyseg.pipeline.crowd import segment_together
from bodyseg.pipeline.finding import find_people
from bodyseg.pipeline.observing import look_at
from bodyseg.pipeline.person import infer
from bodyseg.pipeline.reading import refined
from bodyseg.result import Result
from bodyseg.settings import Settings, make_settings

MOST_BOXES = 500


def segment(
    image: ImageLike,
    box: Box | None = None,
    *,
    hints: Hints | None = None,
    preset: str = "balanced",
    seed: int = 0,
    **overrides: Any,
) -> Result:
    """Segment one person.

    Parameters
    ----------
    image : a path, a PIL image or an RGB array.
    box : (x0, y0, x1, y1) around the person, in pixels of the photo as a viewer shows it.
        Without one, the most prominent person is taken.
    preset : "fast", "balanced", "thorough" or "paper".
    seed : the same photo, settings and seed give the same result.
    **overrides : fields of `Settings`, such as `network=False`.

    Raises
    ------
    NoPersonFound
        If there is no box and nobody is found.
    BodysegError
        If the photo, the box or a setting is bad, or a model file is missing or damaged.

    Examples
    --------
    >>> import bodyseg, skimage.data
    >>> result = bodyseg.segment(skimage.data.astronaut(), box=(20, 15, 365, 512))
    >>> result.clothing.shape, result.keypoints.shape
    ((512, 512), (19, 3))
    """
    return segment_with(image, box, make_settings(preset, **overrides), seed, hints)


def segment_people(
    image: ImageLike,
    boxes: Iterable[Box] | None = None,
    *,
    hints: Sequence[Hints | None] | None = None,
    preset: str = "balanced",
    seed: int = 0,
    **overrides: Any,
) -> list[Result]:
    """Segment everyone in a photo together, so that no pixel belongs to two people.

    Takes the arguments of `segment`. Results come in the order of `boxes` or, without them,
    the most prominent first. The list is empty if nobody is found.
    """
    return segment_people_with(image, boxes, make_settings(preset, **overrides), seed, hints)


@one_blas_thread
def segment_with(
    image: ImageLike | Photo,
    box: Box | None,
    settings: Settings,
    seed: int,
    hints: Hints | None = None,
) -> Result:
    """`segment`, with settings that are already made."""
    photo, score = open_photo(image), 1.0
    _check_seed(seed)
    if box is None:
        found = find_people(photo, settings, seed)
        if not found:
            raise NoPersonFound(f"nobody was found in {photo.name or 'the photo'}; give a box")
        box, score = found[0]
    else:
        box = photo.check_box(box)
    result = infer(look_at(photo, box, settings, checked_hints(hints, photo.size)), settings, seed)
    return dataclasses.replace(refined(photo, result, settings), score=score)


@one_blas_thread
def segment_people_with(
    image: ImageLike | Photo,
    boxes: Iterable[Box] | None,
    settings: Settings,
    seed: int,
    hints: Sequence[Hints | None] | None = None,
) -> list[Result]:
    """`segment_people`, with settings that are already made."""
    photo = open_photo(image)
    _check_seed(seed)
    if boxes is not None:
        given = list(boxes) if isinstance(boxes, Iterable) else [boxes]
        if len(given) > MOST_BOXES:
            raise BodysegError(f"{len(given)} boxes were given, and the limit is {MOST_BOXES}")
        subjects = [
            look_at(photo, photo.check_box(box), settings, checked_hints(own, photo.size))
            for box, own in zip(given, hints or [None] * len(given), strict=True)
        ]
        return segment_together(photo, subjects, settings, seed)
    found = find_people(photo, settings, seed)
    results = segment_together(
        photo, [look_at(photo, person.box, settings) for person in found], settings, seed
    )
    return [
        dataclasses.replace(result, score=person.score)
        for result, person in zip(results, found, strict=True)
        if result.region
    ]


def _check_seed(seed: int) -> None:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise BodysegError(f"seed must be a whole number, 0 or more, not {seed!r}")
