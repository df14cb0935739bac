"""The prior over scenes: loading it, drawing from it, and completing a pose with it."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bodyseg.core.storage import PathLike, cache_by_file, load_arrays, model_file, save_arrays
from bodyseg.errors import BodysegError
from bodyseg.model.density import (
    HORIZONTAL_CHANCE,
    OCCLUDER_MARGIN,
    OCCLUDER_RADII,
    Mixture,
    from_residual,
    log_prior,
)
from bodyseg.model.labels import VIEWPOINTS
from bodyseg.model.scene import MAX_BANDS, SHAPE_SIZE, STATE_SIZE, Field, Scene, Stage

FORMAT, VERSION = "pose prior", 1


class Block(NamedTuple):
    """A mixture for each viewpoint over some coordinates, independent of the other blocks."""

    coordinates: np.ndarray  # (d,)
    weights: np.ndarray  # (8, k), each row summing to 1
    means: np.ndarray  # (8, k, d)
    covariances: np.ndarray  # (8, k, d, d)


class Prior:
    """A product of independent mixtures for each viewpoint, multiplied out into one mixture."""

    def __init__(self, blocks: Sequence[Block], polar: bool) -> None:
        self.blocks = list(blocks)
        counts = (range(block.weights.shape[1]) for block in blocks)
        choices = np.array(list(itertools.product(*counts))).T
        size = (len(blocks[0].weights), choices.shape[1])
        self.weights = np.full(size, 1 / size[0])
        log_norm, mean = np.zeros(size), np.zeros((*size, SHAPE_SIZE))
        covariance, precision = np.zeros((2, *size, SHAPE_SIZE, SHAPE_SIZE))
        for block, choice in zip(blocks, choices, strict=True):
            rows, columns = np.ix_(block.coordinates, block.coordinates)
            self.weights *= block.weights[:, choice]
            log_norm -= 0.5 * np.linalg.slogdet(block.covariances)[1][:, choice]
            mean[..., block.coordinates] = block.means[:, choice]
            covariance[..., rows, columns] = block.covariances[:, choice]
            precision[..., rows, columns] = np.linalg.inv(block.covariances)[:, choice]
        self.mixture = Mixture(np.log(self.weights) + log_norm, mean, covariance, precision, polar)
        self._roots: dict[tuple[int, int], np.ndarray] = {}

    def save(self, path: PathLike) -> None:
        arrays = {"polar": np.array(self.mixture.polar), "blocks": np.array(len(self.blocks))}
        for number, block in enumerate(self.blocks):
            for name, array in block._asdict().items():
                arrays[f"{name}{number}"] = array.astype("i2" if name == "coordinates" else "f4")
        save_arrays(path, FORMAT, VERSION, arrays)

    def log_density(self, scene: Scene, stage: Stage) -> float:
        """The scene's log-prior, up to a constant."""
        return log_prior(self.mixture, stage, np.array(scene.state, float), np.empty(SHAPE_SIZE))

    def draw(
        self, stage: Stage, generator: np.random.Generator, viewpoint: int | None = None
    ) -> Scene:
        """An exact draw, with the body anywhere on or near the stage."""
        weights = self.weights.copy()
        if viewpoint is not None:
            weights[np.arange(len(weights)) != view_index(viewpoint)] = 0
        while True:
            flat = generator.choice(weights.size, p=weights.ravel() / weights.sum())
            state = draw_setting(stage, generator)
            if self.fill_shape(state, divmod(flat, weights.shape[1]), generator):
                return Scene(state)

    def fill_shape(
        self,
        state: np.ndarray,
        component: tuple[int, int],
        generator: np.random.Generator | None = None,
        spread: float = 1.0,
    ) -> bool:
        """Give `state` a shape drawn from one component, or its mean. False if it is no shape."""
        state[Field.VIEWPOINT], state[Field.COMPONENT] = component
        residual = np.zeros(SHAPE_SIZE)
        if generator is not None:
            if component not in self._roots:
                covariance = self.mixture.covariance[component][2:, 2:]
                self._roots[component] = np.linalg.cholesky(covariance)
            residual[2:] = spread * self._roots[component] @ generator.normal(size=SHAPE_SIZE - 2)
        return from_residual(residual, self.mixture.mean[component], self.mixture.polar, state)


@functools.lru_cache(maxsize=4)
def loosened(prior: Prior, slack: float) -> Prior:
    """The prior with the joints' standard deviations multiplied by `slack`."""
    if slack == 1:
        return prior
    blocks = []
    for block in prior.blocks:
        factors = np.where(block.coordinates < Field.LOG_RADII, slack, 1.0)
        blocks.append(block._replace(covariances=block.covariances * np.outer(factors, factors)))
    return Prior(blocks, prior.mixture.polar)


def view_index(viewpoint: int) -> int:
    if viewpoint not in VIEWPOINTS:
        raise BodysegError(f"viewpoint must be one of {VIEWPOINTS}, not {viewpoint!r}")
    return VIEWPOINTS.index(viewpoint)


def draw_setting(stage: Stage, generator: np.random.Generator) -> np.ndarray:
    """A state with everything but the body's shape drawn from its prior."""
    state = np.zeros(STATE_SIZE)
    extent, size = np.array([stage.width, stage.height]), max(stage.width, stage.height)
    state[:2] = extent / 2 + (generator.random(2) - 0.5) * stage.max_scale
    state[Field.LOG_SCALE] = generator.uniform(np.log(stage.min_scale), np.log(stage.max_scale))
    state[Field.VERTICAL_BANDS] = generator.random() > HORIZONTAL_CHANCE
    state[Field.BAND_EDGES : Field.OCCLUDED] = generator.random(MAX_BANDS - 1)
    state[Field.OCCLUDED] = generator.random() < stage.occluder_chance
    ends = extent / 2 + (generator.random((2, 2)) - 0.5) * (extent + 2 * OCCLUDER_MARGIN * size)
    state[Field.OCCLUDER :] = *ends.ravel(), generator.uniform(*OCCLUDER_RADII) * size
    return state


def prior_name(model: str) -> str:
    return "pose-paper.npz" if model == "paper" else "pose.npz"


def load_prior(model: str = "default", priors: PathLike | None = None) -> Prior:
    """The shipped prior of a model, "default" or "paper"; or the one in a folder of priors."""
    return _read_prior(model_file(prior_name(model), priors))


@cache_by_file
def _read_prior(path: Path) -> Prior:
    stored = load_arrays(path, FORMAT, VERSION)
    blocks = [
        Block(
            stored[f"coordinates{number}"].astype(int),
            *(stored[f"{name}{number}"].astype(float) for name in Block._fields[1:]),
        )
        for number in range(int(stored["blocks"]))
    ]
    return Prior(blocks, bool(stored["polar"]))
