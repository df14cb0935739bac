"""Running a batch: what is missing or out of date is made, and the rest is left."""

import contextlib
import dataclasses
import functools
import hashlib
import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from isal import isal_zlib

from bodyseg import __version__
from bodyseg.batch.corrections import Conflict, Corrections, read_corrections
from bodyseg.batch.folders import OutFolder, Slot
from bodyseg.batch.head_start import head_start, load_ahead
from bodyseg.batch.inputs import Listing
from bodyseg.batch.method import note_method
from bodyseg.batch.publishing import publish
from bodyseg.batch.replacing import alone, settled
from bodyseg.batch.stamps import Stamp, digest, is_intact, read_stamp, write_stamp
from bodyseg.batch.tables import write_tables
from bodyseg.core.storage import cache_by_file, model_file
from bodyseg.errors import BodysegError
from bodyseg.exports.choices import Outputs
from bodyseg.images import Photo, open_photo
from bodyseg.model.labels import Box
from bodyseg.settings import Settings
from bodyseg.workers import Workers

if TYPE_CHECKING:
    from bodyseg.result import Result


class Outcome(NamedTuple):
    """What became of a photo: `error` says why it was skipped; `reused`, that it was current."""

    photo: Path
    folder: Path
    people: int = 0
    reused: bool = False
    error: str | None = None
    notes: tuple[str, ...] = ()


class _Job(NamedTuple):
    slot: Slot
    boxes: tuple[Box, ...]
    clear: bool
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
    outputs: Outputs = dataclasses.field(default_factory=Outputs)

    def run(
        self,
        photos: Mapping[Path, Listing],
        boxes: Mapping[Path, Sequence[Box]] | None = None,
        workers: Workers | None = None,
        clear: bool = False,
    ) -> Iterator[Outcome]:
        """Yield each photo's outcome: first those that were up to date, then the others in order.

        It waits for any other run into the same folder, and ends by writing the folder's tables.

        Parameters
        ----------
        photos : from `find_photos`.
        boxes : the people's boxes, which are kept for later runs. Other photos follow their
            stored boxes and corrections or, without any, are searched for people.
        clear : whether to drop the stored boxes and corrections of these photos first.

        Raises
        ------
        BodysegError
            If results cannot be written. A photo that cannot be read only gets an `error`.
        """
        out = OutFolder(Path(self.out))
        with alone(out.path, "run", "Waiting for another run into the same folder to finish."):
            recipe, pending = self.recipe(), {}
            for photo, slot in out.assign(photos).items():
                given = np.array((boxes or {}).get(photo, ()), float).tolist()
                absolute = slot._replace(photo=photo.absolute(), folder=slot.folder.absolute())
                job = _Job(absolute, tuple(map(tuple, given)), clear, recipe)
                if stamp := _reuse(job, out.stamp(slot.folder.name)):
                    yield Outcome(photo, slot.folder, len(stamp.people), reused=True)
                else:
                    pending[slot] = job
            workers, jobs = workers or Workers(), list(pending.values())
            settings = workers.settings_for(self.settings, len(jobs))
            shared = dataclasses.replace(self, settings=settings)
            searching = any(not job.boxes for job in jobs)
            warm_up = functools.partial(shared._warm_up, searching)
            meanwhile = functools.partial(load_ahead, settings, searching)
            outcomes = workers.map(shared._finish, jobs, "photo", warm_up, meanwhile)
            for slot, outcome in zip(pending, outcomes, strict=True):
                yield outcome._replace(photo=slot.photo, folder=slot.folder)
            write_tables(out, self.outputs.categories)
            note_method(out.path, self.settings, self.seed)

    def recipe(self) -> str:
        """A hash of all that decides the files, but for the photos and their corrections."""
        settings = vars(self.settings) | {"threads": None, "priors": None}
        if any(value and isinstance(value, tuple) for value in settings.values()):
            return uuid.uuid4().hex  # we cannot tell whether a user's own function has changed
        shipped = sorted(path.name for path in model_file("").glob("[!._]*"))
        models = [_checksum(model_file(name, self.settings.priors)) for name in shipped]
        outputs = dataclasses.asdict(self.outputs) | {"categories": None}  # added without a rerun
        text = json.dumps([__version__, settings, models, self.seed, outputs], default=repr)
        return hashlib.sha256(text.encode()).hexdigest()

    def segment(self, photo: Photo, corrections: Corrections) -> "list[Result]":
        """The photo's people: those of the corrections, in their order, or else those found."""
        from bodyseg.pipeline import segment_people_with

        if corrections.people is None:
            return segment_people_with(photo, None, self.settings, self.seed)
        boxes: list = [person.box for person in corrections.people]
        hints = [person.hints for person in corrections.people]
        return segment_people_with(photo, boxes, self.settings, self.seed, hints) if boxes else []

    def _finish(self, job: _Job) -> Outcome:
        while True:
            with contextlib.suppress(Conflict):  # the user corrected it meanwhile
                return self._attempt(job)

    def _attempt(self, job: _Job) -> Outcome:
        path, folder, source = job.slot
        try:
            if path.exists() and not (path.is_file() or path.is_dir()):
                raise BodysegError("it is not an ordinary file")
            content, photo = digest(path), open_photo(path)
            with settled(folder.parent):
                before = read_corrections(folder, content, source.name)
            after, notes = _revised(before, job, photo)
            with head_start(self.settings, searching=after.people is None):
                results = self.segment(photo, after)
        except Exception as error:  # one photo must not cost the rest of the batch
            return Outcome(path, folder, error=_reason(error, path))
        notes += publish(
            job.slot,
            Stamp(source, content, job.recipe),
            photo,
            results,
            self.outputs,
            before=before,
            after=after,
            writer="run",
            threads=self.settings.threads,
        )
        return Outcome(path, folder, len(results), notes=tuple(notes))

    def _warm_up(self, searching: bool) -> None:
        """Compile the kernels, and meet a damaged model once and not in every photo."""
        from bodyseg.exports import cut_out
        from bodyseg.pipeline import segment_people_with

        picture = np.random.default_rng(0).integers(0, 256, (400, 160, 3), np.uint8)
        lengths: dict = {
            name: min(getattr(self.settings, name), 60) for name in ("warmup", "steps")
        }
        brief = dataclasses.replace(self.settings, **lengths)
        cut_out(
            picture,
            segment_people_with(picture, [(10, 10, 110, 390), (60, 30, 150, 380)], brief, 0),
        )
        if searching:
            segment_people_with(picture, None, brief, 0)


def _revised(before: Corrections, job: _Job, photo: Photo) -> tuple[Corrections, list[str]]:
    """The corrections under this run's options, and a note on each box that cannot be used."""
    after = Corrections(revision=before.revision) if job.clear else before
    if not job.boxes or job.boxes == after.given:
        return after, []
    usable, faults = [], []
    for box in job.boxes:
        try:
            photo.check_box(box)
            usable.append(box)
        except BodysegError as fault:
            faults.append(fault)
    if not usable or not np.isfinite(job.boxes).all():
        raise faults[0]
    notes = [f"Left out of {job.slot.source.name}: {fault}" for fault in faults]
    return after.with_boxes(job.boxes, usable), notes


def _reuse(job: _Job, stamp: Stamp | None) -> Stamp | None:
    """The stamp, if the folder is up to date. A photo that has only moved is noted in it."""
    path, folder, source = job.slot
    if stamp is None or stamp.recipe != job.recipe or stamp.content != digest(path):
        return None
    try:
        stored = read_corrections(folder, stamp.content, source.name)
    except (BodysegError, OSError):
        return None
    cleared = job.clear and (stored.edited or stored.given != job.boxes)
    replaced = job.boxes and job.boxes != stored.given
    renamed = PurePosixPath(source.name).name != PurePosixPath(stamp.source.name).name
    if cleared or replaced or renamed or stored.revision != stamp.corrections:
        return None
    if stored.notice or not is_intact(folder, stamp):
        return None
    if source != stamp.source:
        with settled(folder.parent):
            if read_stamp(folder) == stamp:
                write_stamp(folder, dataclasses.replace(stamp, source=source))
    return stamp


@cache_by_file
def _checksum(model: Path) -> int:
    """It only has to notice a change, and SHA-256 of all the models would delay every start."""
    checksum = 0
    with contextlib.suppress(OSError), model.open("rb") as file:
        while block := file.read(2**18):
            checksum = isal_zlib.crc32(block, checksum)
    return checksum


def _reason(error: Exception, photo: Path) -> str:
    text = str(error) if isinstance(error, BodysegError) else f"{type(error).__name__}: {error}"
    return text if str(photo) in text else f"{photo}: {text}"
