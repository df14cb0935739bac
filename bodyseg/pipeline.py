"""From a photo to results: `segment`, `segment_people` and `resume`."""

import dataclasses
import numbers
from collections.abc import Iterable
from typing import Any

from threadpoolctl import ThreadpoolController

from bodyseg.crowd import segment_together
from bodyseg.errors import BodysegError, NoPersonFound
from bodyseg.finding import find_people
from bodyseg.images import ImageLike, Photo, Window, open_photo
from bodyseg.inference import infer, look_at, plan_for, read_out, refined, trace_of
from bodyseg.model.labels import Box
from bodyseg.observing import box_in_picture, models_hash, observe, posterior_for
from bodyseg.result import Result
from bodyseg.sampling.levels import Search, extend
from bodyseg.sampling.trace import Trace
from bodyseg.settings import Settings, make_settings

MOST_BOXES = 500
# The matrices are small, and idle BLAS threads would spin on the cores that the chains need.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


def segment(
    image: ImageLike,
    box: Box | None = None,
    *,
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
    return segment_with(image, box, make_settings(preset, **overrides), seed)


def segment_people(
    image: ImageLike,
    boxes: Iterable[Box] | None = None,
    *,
    preset: str = "balanced",
    seed: int = 0,
    **overrides: Any,
) -> list[Result]:
    """Segment everyone in a photo together, so that no pixel belongs to two people.

    Takes the arguments of `segment`. Results come in the order of `boxes` or, without them,
    the most prominent first. The list is empty if nobody is found.
    """
    return segment_people_with(image, boxes, make_settings(preset, **overrides), seed)


@one_blas_thread
def segment_with(
    image: ImageLike | Photo, box: Box | None, settings: Settings, seed: int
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
    result = infer(look_at(photo, box, settings), settings, seed)
    return dataclasses.replace(refined(photo, result, settings), score=score)


@one_blas_thread
def segment_people_with(
    image: ImageLike | Photo, boxes: Iterable[Box] | None, settings: Settings, seed: int
) -> list[Result]:
    """`segment_people`, with settings that are already made."""
    photo = open_photo(image)
    _check_seed(seed)
    if boxes is not None:
        given = list(boxes) if isinstance(boxes, Iterable) else [boxes]
        if len(given) > MOST_BOXES:
            raise BodysegError(f"{len(given)} boxes were given, and the limit is {MOST_BOXES}")
        return segment_together(photo, [photo.check_box(box) for box in given], settings, seed)
    found = find_people(photo, settings, seed)
    results = segment_together(photo, [person.box for person in found], settings, seed)
    return [
        dataclasses.replace(result, score=person.score)
        for result, person in zip(results, found, strict=True)
        if result.region
    ]


@one_blas_thread
def resume(trace: Trace, steps: int, image: ImageLike | None = None, **overrides: Any) -> Result:
    """Carry a run on, with the result that one run of that many more `steps` would have had.

    Parameters
    ----------
    trace : a `Result.trace`, or one from `load_trace`.
    image : the photo, if the outline is to be refined; a trace holds only a small window of it.
    **overrides : `priors` and `detectors` if the run had them, since a trace does not store them;
        and `threads`.
    """
    if extra := set(overrides) - {"priors", "detectors", "threads"}:
        raise BodysegError(f"a run keeps its settings, so {min(extra)!r} cannot be given")
    origin, stored = trace.origin, dict(trace.origin.settings)
    own_detectors = stored.pop("detectors")
    settings = Settings(**stored | overrides | {"steps": steps})  # type: ignore[arg-type]
    if len(settings.detectors) != own_detectors:
        raise BodysegError(
            f"this run had {own_detectors} detectors of your own; give the same ones"
        )
    if models_hash(settings) != origin.models_hash:
        raise BodysegError("this run was made with other fitted models; give the same `priors`")
    photo = None if image is None else open_photo(image)
    if photo and photo.size != origin.photo_size:
        raise BodysegError(f"this run's photo was {origin.photo_size} pixels, not {photo.size}")

    window = Window(*origin.window, *trace.picture.shape[1::-1])  # type: ignore[call-arg]
    observation = observe(trace.picture, box_in_picture(window, origin.box), settings)
    if trace.covered.any():
        observation = dataclasses.replace(observation, covered=trace.covered)
    posterior = posterior_for(observation, settings)
    found = extend(
        posterior, plan_for(settings), Search(trace.warmup, trace.samples, trace.checkpoint)
    )
    origin = origin._replace(settings=origin.settings | {"steps": int(found.checkpoint.taken[0])})
    result = read_out(posterior, trace_of(posterior, found, origin))
    return refined(photo, result, settings) if photo else result


def _check_seed(seed: int) -> None:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise BodysegError(f"seed must be a whole number, 0 or more, not {seed!r}")
