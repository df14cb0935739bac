"""The prior over scenes: loading it, drawing from it, and completing a pose with it."""

import functools
import itertools
import math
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
from bodyseg.model.layout import STATE_NAMES, places_of, require, stored_array, stored_names
from bodyseg.model.models import MODELS
from bodyseg.model.scene import MAX_BANDS, SHAPE_SIZE, STATE_SIZE, Field, Scene, Stage
from bodyseg.model.split import Split, split_of

FORMAT, VERSION = "pose prior", 2
MOST_COMPONENTS = 256  # for each viewpoint, once the blocks are multiplied out
SHAPE_COORDINATES = np.arange(2, SHAPE_SIZE)  # all of the shape but the root's position


class Block(NamedTuple):
    """A mixture for each viewpoint over some coordinates, independent of the other blocks."""

    coordinates: np.ndarray  # (d,)
    weights: np.ndarray  # (8, k), each row summing to 1 where the viewpoints are as likely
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

    @functools.cached_property
    def split(self) -> Split:
        return split_of(self.mixture)

    def save(self, path: PathLike) -> None:
        arrays = {"polar": np.array(self.mixture.polar), "blocks": np.array(len(self.blocks))}
        arrays["names"] = np.array(STATE_NAMES[:SHAPE_SIZE])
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
    state[Field.BAND_EDGES.span] = generator.random(MAX_BANDS - 1)
    state[Field.OCCLUDED] = generator.random() < stage.occluder_chance
    ends = extent / 2 + (generator.random((2, 2)) - 0.5) * (extent + 2 * OCCLUDER_MARGIN * size)
    state[Field.OCCLUDER.span] = *ends.ravel(), generator.uniform(*OCCLUDER_RADII) * size
    return state


def prior_name(model: str) -> str:
    return MODELS[model].prior_file


def load_prior(model: str = "default", priors: PathLike | None = None) -> Prior:
    """The shipped prior of a model, "default" or "paper"; or the one in a folder of priors."""
    return _read_prior(model_file(prior_name(model), priors))


@cache_by_file
def _read_prior(path: Path) -> Prior:
    stored = load_arrays(path, FORMAT, VERSION)
    places = places_of(stored_names(stored, "names", path), STATE_NAMES, path)
    blocks = []
    for number in range(int(stored_array(stored, "blocks", (), path, (1, SHAPE_SIZE), whole=True))):
        limits = (0, len(places) - 1)
        columns = stored_array(stored, f"coordinates{number}", (None,), path, limits, whole=True)
        weights = stored_array(
            stored, f"weights{number}", (len(VIEWPOINTS), None), path, (1e-30, 1)
        )
        shape = (*weights.shape, len(columns))
        means = stored_array(stored, f"means{number}", shape, path, (-20, 20))
        spreads = stored_array(
            stored, f"covariances{number}", (*shape, len(columns)), path, (-99, 99)
        )
        require(columns.size and weights.size, path, "one of its mixtures is empty")
        is_symmetric = np.allclose(spreads, spreads.swapaxes(-1, -2), atol=1e-5)
        require(is_symmetric and _is_positive(spreads), path, "it has an impossible covariance")
        blocks.append(Block(places[columns], *(a.astype(float) for a in (weights, means, spreads))))
    covered = np.sort(np.concatenate([block.coordinates for block in blocks]))
    if lacking := np.setdiff1d(SHAPE_COORDINATES, covered).tolist():
        raise BodysegError(f"{path} has no prior for {STATE_NAMES[lacking[0]]!r}; fit it again")
    require(np.array_equal(covered, SHAPE_COORDINATES), path, "its mixtures overlap")
    components = math.prod(block.weights.shape[1] for block in blocks)
    require(components <= MOST_COMPONENTS, path, f"it has over {MOST_COMPONENTS} components")
    return Prior(blocks, bool(stored_array(stored, "polar", (), path, (0, 1))))


def _is_positive(covariances: np.ndarray) -> bool:
    try:
        np.linalg.cholesky(covariances.astype(float))
    except np.linalg.LinAlgError:
        return False
    return True
