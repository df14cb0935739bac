"""Running a batch: what is missing or out of date is made, and the rest is left."""

import dataclasses
import functools
import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodyseg import __version__
from bodyseg.batch import folders
from bodyseg.core.storage import model_file
from bodyseg.errors import BodysegError
from bodyseg.images import open_photo
from bodyseg.model.labels import Box
from bodyseg.settings import Settings
from bodyseg.workers import Workers


class Outcome(NamedTuple):
    """What became of a photo: `error` says why it was skipped; `reused`, that it was current."""

    photo: Path
    folder: Path
    people: int = 0
    reused: bool = False
    error: str | None = None


@dataclass(frozen=True)
class _Job:
    photo: Path
    folder: Path
    boxes: Sequence[Box] | None
    recipe: str


@dataclass(frozen=True)
class Batch:
    """How to segment many photos, and the folder that gets a subfolder for each.

    Examples
    --------
    >>> batch = Batch(Path("results"), make_settings("fast"))  # doctest: +SKIP
    >>> outcomes = list(batch.run(find_photos(["Pictures"])))  # doctest: +SKIP
    """

    out: Path
    settings: Settings
    seed: int = 0
    trace: bool = False

    def run(
        self,
        photos: Mapping[Path, str],
        boxes: Mapping[Path, Sequence[Box]] | None = None,
        workers: Workers | None = None,
    ) -> Iterator[Outcome]:
        """Yield each photo's outcome: first those that were up to date, then the others in order.

        Parameters
        ----------
        photos : from `find_photos`.
        boxes : the people's boxes; in photos that have none, people are searched for.

        Raises
        ------
        BodysegError
            If results cannot be written. A photo that cannot be read only gets an `error`.
        """
        if self.out.exists() and not self.out.is_dir():
            raise BodysegError(f"{self.out} is a file; the results need a folder")
        self.out.mkdir(parents=True, exist_ok=True)
        assigned = folders.assign_folders(photos, self.out)
        folders.tidy(self.out, assigned)
        method = self._method()
        pending = {}
        for photo, folder in assigned.items():
            own_boxes = (boxes or {}).get(photo)
            recipe = _hash([method, own_boxes and np.array(own_boxes, float).tolist()])
            job = _Job(photo.absolute(), folder.absolute(), own_boxes, recipe)
            if stamp := _up_to_date(job):
                yield Outcome(photo, folder, stamp.people, reused=True)
            else:
                pending[photo] = job
        workers, jobs = workers or Workers(), list(pending.values())
        shared = dataclasses.replace(self, settings=workers.settings_for(self.settings, len(jobs)))
        outcomes = workers.map(
            shared._segment, jobs, "photo", functools.partial(shared._warm_up, jobs)
        )
        for photo, outcome in zip(pending, outcomes, strict=True):
            yield outcome._replace(photo=photo, folder=assigned[photo])
        folders.tidy(self.out, assigned)  # a cluster's worker may have died while writing

    def _method(self) -> str:
        """A hash of all that decides the results, but for the photos and their boxes."""
        if self.settings.detectors:  # we cannot tell whether a user's function has changed
            return uuid.uuid4().hex
        settings = dataclasses.asdict(self.settings) | {"threads": None, "priors": None}
        shipped = sorted(path.name for path in model_file("").glob("[!._]*"))
        models = [folders.digest(model_file(name, self.settings.priors)) for name in shipped]
        return _hash([__version__, settings, models, self.seed, self.trace])

    def _segment(self, job: _Job) -> Outcome:
        from bodyseg.exports import write_outputs
        from bodyseg.pipeline import segment_people_with

        try:
            if job.photo.exists() and not (job.photo.is_file() or job.photo.is_dir()):
                raise BodysegError("it is not an ordinary file")
            content = folders.digest(job.photo)
            photo = open_photo(job.photo)
            results = segment_people_with(photo, job.boxes, self.settings, self.seed)
        except Exception as error:  # one photo must not cost the rest of the batch
            return Outcome(job.photo, job.folder, error=_reason(error, job.photo))
        stamp = folders.Stamp(os.path.realpath(job.photo), content, job.recipe, len(results))
        try:
            with folders.replacing(job.folder, stamp) as empty:
                write_outputs(empty, photo, results, trace=self.trace)
        except OSError as error:
            raise BodysegError(
                f"cannot write {job.folder}: {error.strerror or error}; "
                "once that is mended, run again to finish"
            ) from None
        return Outcome(job.photo, job.folder, len(results))

    def _warm_up(self, jobs: Sequence[_Job]) -> None:
        """Compile the kernels, and meet a damaged model once and not in every photo."""
        from bodyseg.exports import cut_out
        from bodyseg.pipeline import segment_people_with

        picture = np.random.default_rng(0).integers(0, 256, (400, 160, 3), np.uint8)
        brief = dataclasses.replace(self.settings, steps=min(self.settings.steps, 60))
        cut_out(
            picture,
            segment_people_with(picture, [(10, 10, 110, 390), (60, 30, 150, 380)], brief, 0),
        )
        if any(job.boxes is None for job in jobs):
            segment_people_with(picture, None, brief, 0)


def _up_to_date(job: _Job) -> folders.Stamp | None:
    stamp = folders.read_stamp(job.folder)
    if stamp is None or stamp.recipe != job.recipe or stamp.photo != os.path.realpath(job.photo):
        return None
    same_photo = stamp.content == folders.digest(job.photo)
    return stamp if same_photo and folders.is_intact(job.folder, stamp) else None


def _reason(error: Exception, photo: Path) -> str:
    text = str(error) if isinstance(error, BodysegError) else f"{type(error).__name__}: {error}"
    return text if str(photo) in text else f"{photo}: {text}"


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()
