"""What the chains did, and all that it takes to carry them on."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bodyseg.core.storage import PathLike, load_arrays, save_arrays
from bodyseg.errors import BodysegError
from bodyseg.grids import softmax
from bodyseg.hints import NO_HINTS, Hints
from bodyseg.likelihood.canvas import TERMS
from bodyseg.model.labels import Box
from bodyseg.model.scene import STATE_SIZE, Scene, Stage

FORMAT, VERSION = "trace", 1
STUCK_GAP = 40.0  # a chain this far below another in log-posterior gets 1/e of its share
ROW_SIZE = STATE_SIZE + TERMS + 2


class LevelTrace(NamedTuple):
    """The thinned steps of every chain at one level. A chain's particles follow one another.

    Attributes
    ----------
    level : from 0, the torso alone, to 5, the whole body.
    size : pixels along the box's longer side at this level.
    steps : (n,) how many steps each chain had taken at this level by each record.
    records : (chains, n, ROW_SIZE) float32; read it through the properties.
    tallies : (chains, 2, moves) tries and acceptances of each `Move`, over all steps.
    """

    level: int
    size: float
    steps: np.ndarray
    records: np.ndarray
    tallies: np.ndarray

    @property
    def states(self) -> np.ndarray:
        """(chains, n, STATE_SIZE) scenes in the picture's pixels; see `Field`."""
        return self.records[..., :STATE_SIZE]

    @property
    def terms(self) -> np.ndarray:
        """(chains, n, 6) the log-posterior's terms; see `Term`."""
        return self.records[..., STATE_SIZE:-2]

    @property
    def log_posterior(self) -> np.ndarray:
        return self.terms.sum(axis=-1)

    @property
    def moves(self) -> np.ndarray:
        """(chains, n) the `Move` that each recorded step tried."""
        return self.records[..., -2].astype(int)

    @property
    def accepted(self) -> np.ndarray:
        return self.records[..., -1] > 0


class Checkpoint(NamedTuple):
    """Where the chains stand, each field with a row for every chain."""

    states: np.ndarray  # float64
    streams: np.ndarray  # the random state
    step_sizes: np.ndarray
    pools: np.ndarray  # the previous level's draws
    taken: np.ndarray  # steps since warm-up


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
    guessed: bool = False  # whether the box was found and not given


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """A run of the sampler. It holds the person's window of the photo, and no other pixels.

    Attributes
    ----------
    warmup : the levels of the warm-up, coarse to fine.
    samples : the steps after warm-up, which are the posterior.
    picture : (H, W, 3) uint8, the window at the working resolution. `stage` has its size.
    covered : (H, W) bool, where other people were known to stand in front.
    """

    warmup: tuple[LevelTrace, ...]
    samples: LevelTrace
    checkpoint: Checkpoint
    picture: np.ndarray
    covered: np.ndarray
    stage: Stage
    origin: Origin

    @property
    def levels(self) -> tuple[LevelTrace, ...]:
        return (*self.warmup, self.samples)

    @property
    def best(self) -> Scene:
        """The sample with the highest posterior, in the picture's pixels."""
        states = self.samples.states.reshape(-1, STATE_SIZE)
        return Scene(states[self.samples.log_posterior.argmax()].astype(float))

    def thinned(self, most: int) -> np.ndarray:
        """(n, STATE_SIZE) at most `most` samples, spread evenly over the steps.

        Chains that have mixed get even shares. One that is stuck far below the others is in a
        mode with little mass, and gets less.
        """
        states = self.samples.states.reshape(-1, STATE_SIZE)
        shares = softmax(self.samples.log_posterior.mean(axis=1, dtype=float) / STUCK_GAP)
        count, edges = min(most, len(states)), np.linspace(0, len(states), len(shares) + 1)
        rows = np.interp((np.arange(count) + 0.5) / count, [0, *shares.cumsum()], edges)
        return states[rows.astype(int)].astype(float)

    def to_arrays(self) -> dict[str, np.ndarray]:
        origin = self.origin._asdict() | {"hints": self.origin.hints.to_json()}
        about = {"origin": origin, "stage": self.stage._asdict()}
        arrays = {"about": np.array(json.dumps(about)), "levels": np.array(len(self.levels))}
        arrays |= {"picture": self.picture, "covered": self.covered, **self.checkpoint._asdict()}
        for number, level in enumerate(self.levels):
            arrays |= {f"{name}{number}": np.asarray(a) for name, a in level._asdict().items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Trace":
        about = json.loads(str(arrays["about"]))
        origin = {k: tuple(v) if isinstance(v, list) else v for k, v in about["origin"].items()}
        origin["hints"] = Hints.from_json(about["origin"].get("hints", {}))
        *warmup, samples = (
            LevelTrace(
                int(arrays[f"level{number}"]),
                float(arrays[f"size{number}"]),
                *(arrays[f"{name}{number}"] for name in LevelTrace._fields[2:]),
            )
            for number in range(int(arrays["levels"]))
        )
        checkpoint = Checkpoint(*(arrays[name] for name in Checkpoint._fields))
        scenery = (arrays["picture"], arrays["covered"], Stage(**about["stage"]))
        return cls(tuple(warmup), samples, checkpoint, *scenery, Origin(**origin))  # type: ignore[arg-type]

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
