"""What the chains did, and all that it takes to carry them on."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bodyseg.core.later import Patient
from bodyseg.core.storage import PathLike, load_arrays, save_arrays
from bodyseg.errors import BodysegError
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.model.labels import Box, Clothing, Keypoint, Part
from bodyseg.model.layout import (
    FARTHEST,
    Arrays,
    require,
)
from bodyseg.model.scene import MAX_BANDS, Scene, Stage
from bodyseg.sampling.answer import Answer
from bodyseg.sampling.records import (
    LARGEST_PICTURE,
    MOST_LEVELS,
    NAMES,
    ROW_SIZE,
    Checkpoint,
    LevelTrace,
    Reader,
)

__all__ = ["ROW_SIZE", "Checkpoint", "LevelTrace", "Origin", "Trace", "load_trace"]

FORMAT, VERSION = "trace", 2


class Origin(NamedTuple):
    """What the chains were run on."""

    name: str  # the photo's file name, or ""
    photo_size: tuple[int, int]
    window: tuple[int, ...]  # x0, y0, x1, y1 in the photo
    box: Box  # in the photo
    settings: dict[str, Any]  # those that are plain values
    models_hash: str  # of the fitted models in use
    hints: Hints = NO_HINTS  # in the photo
    turn: int = 0  # see `Observation`
    guess: Box | None = None  # in the photo: the found box that the network was shown


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Patient):
    """A run of the sampler. It holds the person's window of the photo, and no other pixels.

    Attributes
    ----------
    warmup : the levels of the warm-up, coarse to fine.
    samples : the steps after warm-up, which are the posterior.
    picture : (H, W, 3) uint8, the window at the working resolution. `stage` has its size.
    covered : (H, W) bool, where other people were known to stand in front.
    answer : the result that was read from the run; a `Result` fills it in.
    dissent : see `Observation`.
    """

    warmup: tuple[LevelTrace, ...]
    samples: LevelTrace
    checkpoint: Checkpoint
    picture: np.ndarray
    covered: np.ndarray
    stage: Stage
    origin: Origin
    answer: Answer | None = None
    dissent: np.ndarray | None = None

    @property
    def levels(self) -> tuple[LevelTrace, ...]:
        return (*self.warmup, self.samples)

    @property
    def best(self) -> Scene:
        """The sample with the highest posterior, in the picture's pixels."""
        return self.samples.best

    @property
    def sharpest(self) -> LevelTrace:
        """The second half of the last cold level or, if the warm-up had none, the samples."""
        for level in reversed(self.warmup):
            if level.cold and level.steps.size:
                late = slice(len(level.steps) // 2, None)
                return level._replace(steps=level.steps[late], records=level.records[:, late])
        return self.samples

    def thinned(self, most: int) -> np.ndarray:
        """(n, STATE_SIZE) at most `most` samples; see `LevelTrace.thinned`."""
        return self.samples.thinned(most)

    def to_arrays(self) -> dict[str, np.ndarray]:
        origin = self.origin._asdict() | {"hints": self.origin.hints.to_json()}
        about = {"origin": origin, "stage": self.stage._asdict()}
        arrays = {"about": np.array(json.dumps(about)), "levels": np.array(len(self.levels))}
        arrays |= {"picture": self.picture, "covered": self.covered, **self.checkpoint._asdict()}
        arrays |= {f"{kind}_names": np.array(names) for kind, names in NAMES.items()}
        if self.answer is not None:
            arrays |= self.answer.to_arrays(self.origin.window)
        if self.dissent is not None:
            arrays["dissent"] = self.dissent
        for number, level in enumerate(self.levels):
            arrays |= {f"{name}{number}": np.asarray(a) for name, a in level._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Trace":
        """Undo `to_arrays`, by name, refusing whatever no run could have written."""
        reader = Reader(arrays)
        *warmup, samples = map(reader.level, range(reader.whole("levels", 1, MOST_LEVELS)))
        require(samples.steps.size, reader.source, "it has no samples")
        picture = reader.array("picture", (None, None, 3), (0, 255), whole=True).astype(np.uint8)
        height, width, _ = picture.shape
        is_usual = 2 <= min(height, width) <= max(height, width) <= LARGEST_PICTURE
        require(is_usual, reader.source, f"its picture is {width} × {height} pixels")
        covered = reader.array("covered", (height, width), (0, 1)).astype(bool)
        try:
            about = json.loads(str(arrays["about"]))
            stage, origin = _stage(about["stage"], width, height), _origin(about["origin"])
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
            raise BodysegError(f"{reader.source} is damaged: in 'about', {error}") from None
        if "answer_clothing" in arrays:
            reader.array("answer_probability", (height, width), (0, 1))
            reader.array("answer_clothing", (height, width), (0, max(Clothing)), whole=True)
            reader.array("answer_parts", (height, width), (0, max(Part)), whole=True)
            reader.array("answer_keypoints", (len(Keypoint), 3), (-FARTHEST, FARTHEST))
        dissent = None
        if "dissent" in arrays:
            dissent = reader.array("dissent", (None, None), (-FARTHEST, FARTHEST)).astype(
                np.float32
            )
            require(dissent.size, reader.source, "the finder's map is empty")
        scenery = (picture, covered, stage, origin, Answer.from_arrays(arrays), dissent)
        return cls(tuple(warmup), samples, reader.checkpoint(), *scenery)

    def save(self, path: PathLike) -> None:
        """Write an .npz file that `load_trace` reads."""
        try:
            save_arrays(path, FORMAT, VERSION, self.to_arrays())
        except OSError as error:
            raise BodysegError(f"cannot write {path}: {error.strerror or error}") from None

    def __repr__(self) -> str:
        chains, steps = len(self.samples.records), int(self.checkpoint.taken[0])
        return f"<Trace: {chains} chains of {steps} steps after {len(self.warmup)} warm-up levels>"


def load_trace(path: PathLike) -> Trace:
    """Read a trace that `Trace.save` wrote."""
    return Trace.from_arrays(load_arrays(path, FORMAT, VERSION))


def _stage(stored: dict[str, Any], width: int, height: int) -> Stage:
    stage = Stage(**stored)
    fits = (stage.width, stage.height) == (width, height)
    fits &= 0 < stage.min_scale <= stage.max_scale <= FARTHEST and 0 <= stage.occluder_chance < 1
    if not (fits and stage.bands in range(2, MAX_BANDS + 1)):
        raise ValueError("the stage is impossible")
    kinds = (float, float, float, float, int, float, bool)  # each other mix would be compiled anew
    return Stage(*(kind(value) for kind, value in zip(kinds, stage, strict=True)))


def _origin(stored: dict[str, Any]) -> Origin:
    fields = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
    origin = Origin(**fields | {"hints": Hints.from_json(stored.get("hints", {}))})  # type: ignore[arg-type]
    (width, height), (x0, y0, x1, y1) = origin.photo_size, origin.window
    left, top, right, bottom = origin.box
    fits = all(type(side) is int for side in (*origin.photo_size, *origin.window))
    fits &= 0 <= x0 < x1 <= width <= FARTHEST and 0 <= y0 < y1 <= height <= FARTHEST
    if not (fits and x0 <= left < right <= x1 and y0 <= top < bottom <= y1):
        raise ValueError("the box, the window and the photo do not fit together")
    if origin.guess is not None:
        left, top, right, bottom = origin.guess
        if not (-FARTHEST < left < right < FARTHEST and -FARTHEST < top < bottom < FARTHEST):
            raise ValueError("the found box is impossible")
    texts = isinstance(origin.name, str) and isinstance(origin.models_hash, str)
    counts = (origin.settings[name] for name in ("chains", "warmup", "steps", "detectors"))
    if not (texts and origin.turn in range(4) and all(type(count) is int for count in counts)):
        raise ValueError("the origin is impossible")
    return origin
