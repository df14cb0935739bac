"""Carrying a run on from its trace."""

import dataclasses
from typing import Any

import numpy as np

from bodyseg.core.threads import one_blas_thread
from bodyseg.errors import BodysegError
from bodyseg.images import ImageLike, open_photo
from bodyseg.model.layout import require
from bodyseg.model.scene import Field
from bodyseg.pipeline.observing import models_hash, observe_again
from bodyseg.pipeline.person import plan_for, posterior_for, trace_of
from bodyseg.pipeline.reading import read_out, refined
from bodyseg.result import Result
from bodyseg.sampling.levels import Search, extend
from bodyseg.sampling.trace import Trace
from bodyseg.settings import FUNCTIONS, Settings


@one_blas_thread
def resume(trace: Trace, steps: int, image: ImageLike | None = None, **overrides: Any) -> Result:
    """Carry a run on, with the result that one run of that many more `steps` would have had.

    Parameters
    ----------
    trace : a `Result.trace`, or one from `load_trace`.
    image : the photo, if the outline is to be refined; a trace holds only a small window of it.
    **overrides : `priors`, `detectors`, `terms` and `moves` if the run had them, since a trace
        does not store them; and `threads`.
    """
    if extra := set(overrides) - {"priors", "threads", *FUNCTIONS}:
        raise BodysegError(f"a run keeps its settings, so {min(extra)!r} cannot be given")
    origin, stored = trace.origin, dict(trace.origin.settings)
    counts = {name: stored.pop(name, 0) for name in FUNCTIONS}
    known = {field.name for field in dataclasses.fields(Settings)} - {"priors"}
    require(stored.keys() <= known, "the trace", "it has settings that bodyseg does not know")
    settings = Settings(**stored | overrides | {"steps": steps})  # type: ignore[arg-type]
    for name, count in counts.items():
        if len(getattr(settings, name)) != count:
            raise BodysegError(f"this run had {count} {name} of your own; give the same ones")
    if models_hash(settings) != origin.models_hash:
        raise BodysegError("this run was made with other fitted models; give the same `priors`")
    photo = None if image is None else open_photo(image)
    if photo and photo.size != origin.photo_size:
        raise BodysegError(f"this run's photo was {origin.photo_size} pixels, not {photo.size}")

    subject = observe_again(trace, settings)
    posterior = posterior_for(subject.observation, settings, origin=origin)
    states = np.concatenate([trace.checkpoint.states, *trace.samples.states])
    is_known = states[:, Field.COMPONENT] < posterior.prior.weights.shape[1]
    require(is_known.all(), "the trace", "a scene is of a component that the prior does not have")
    found = extend(
        posterior, plan_for(settings), Search(trace.warmup, trace.samples, trace.checkpoint)
    )
    origin = origin._replace(settings=origin.settings | {"steps": int(found.checkpoint.taken[0])})
    result = read_out(posterior, trace_of(posterior, found, origin))
    result = subject.scored(result)
    return refined(photo, result, settings) if photo else result
