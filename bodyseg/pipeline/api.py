"""From a photo to results: `segment` and `segment_people`."""

import numbers
from collections.abc import Iterable, Sequence
from typing import Any

from bodyseg.core.threads import cores, one_blas_thread
from bodyseg.errors import BodysegError, NoPersonFound
from bodyseg.hints import Hints, checked_hints
from bodyseg.images import ImageLike, Photo, open_photo
from bodyseg.model.labels import Box
from bodyseg.pipeline.crowd import segment_together, shared_among
from bodyseg.pipeline.finding import find_hinted, find_people
from bodyseg.pipeline.judging import Found, dissent
from bodyseg.pipeline.observing import Subject, look_at, look_closer
from bodyseg.pipeline.person import infer
from bodyseg.pipeline.reading import refined
from bodyseg.result import Result
from bodyseg.sampling.running import in_threads
from bodyseg.settings import Settings, make_settings

MOST_BOXES = 5000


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
        Without one, the hints say who is meant, or else the most prominent person is taken.
    hints : what you know about the person; the result obeys it.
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
    boxes: Iterable[Box | None] | None = None,
    *,
    hints: Sequence[Hints | None] | None = None,
    preset: str = "balanced",
    seed: int = 0,
    **overrides: Any,
) -> list[Result]:
    """Segment everyone in a photo together, so that no pixel belongs to two people.

    Takes the arguments of `segment`, with a `Hints` or None for each box. A box may be None if
    its hints say who is meant. Results come in the order of `boxes` or, without them,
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
    photo = open_photo(image)
    _check_seed(seed)
    subject = _subject(photo, box, settings, seed, hints)
    return refined(photo, subject.scored(infer(subject, settings, seed)), settings)


@one_blas_thread
def segment_people_with(
    image: ImageLike | Photo,
    boxes: Iterable[Box | None] | None,
    settings: Settings,
    seed: int,
    hints: Sequence[Hints | None] | None = None,
) -> list[Result]:
    """`segment_people`, with settings that are already made."""
    photo = open_photo(image)
    _check_seed(seed)
    if hints is not None and not isinstance(hints, list | tuple):
        raise BodysegError("hints must be a list, with a Hints or None for each box")
    if boxes is None and hints is None:
        found = find_people(photo, settings, seed)
        each = shared_among(settings, len(found))
        subjects = in_threads(
            lambda one: _found(photo, one, found, each), found, cores(settings.threads)
        )
        results = segment_together(photo, subjects, settings, seed)
        return [result for result in results if result.region]
    if boxes is None:
        boxes = [None] * len(hints or ())
    given = list(boxes) if isinstance(boxes, Iterable) else [boxes]
    if len(given) > MOST_BOXES:
        raise BodysegError(f"{len(given)} boxes were given, and the limit is {MOST_BOXES}")
    if hints is not None and len(hints) != len(given):
        raise BodysegError(
            f"there are {len(given)} boxes but {len(hints)} hints; give one for each"
        )
    pairs = list(zip(given, hints or [None] * len(given), strict=True))
    for box, own in pairs:
        if box is None and not len(checked_hints(own, photo.size).on_person):
            raise BodysegError("a person with no box needs a hint on them, to say who is meant")
    each = shared_among(settings, len(pairs))
    subjects = in_threads(
        lambda pair: _subject(photo, pair[0], each, seed, pair[1]), pairs, cores(settings.threads)
    )
    return segment_together(photo, subjects, settings, seed)


def _subject(
    photo: Photo, box: Box | None, settings: Settings, seed: int, hints: Hints | None
) -> Subject:
    hints = checked_hints(hints, photo.size)
    if box is not None:
        return look_at(photo, photo.check_box(box), settings, hints)
    if hints and (glance := find_hinted(photo, settings, seed, hints)):
        return look_closer(photo, glance, settings)
    if not hints and (found := find_people(photo, settings, seed, only_one=True)):
        return _found(photo, found[0], found, settings)
    raise NoPersonFound(f"nobody was found in {photo.name or 'the photo'}; give a box")


def _found(photo: Photo, person: Found, everyone: list[Found], settings: Settings) -> Subject:
    subject = look_closer(photo, person.glance, settings, dissent(person, everyone))
    return subject._replace(score=person.score)


def _check_seed(seed: int) -> None:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise BodysegError(f"seed must be a whole number, 0 or more, not {seed!r}")
