"""The structured SVM's outer loop: mine a batch of examples, re-solve, and go on."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bodyseg.core.storage import load_arrays, save_arrays
from bodyseg.detectors.parts.features import TEMPLATE
from bodyseg.detectors.parts.layout import PARENT, PARTS, Mixtures
from bodyseg.detectors.parts.scoring import PartScorer, PartWeights
from bodyseg.errors import BodysegError
from bodyseg.learning.detector import mining
from bodyseg.learning.detector.clusters import count_links
from bodyseg.learning.detector.examples import Example
from bodyseg.learning.detector.placements import Pool, Structure, relocate
from bodyseg.learning.detector.recipe import Recipe
from bodyseg.learning.detector.solver import Solver

_KIND, _VERSION = "part model checkpoint", 1
_CHECKPOINT_SECONDS = 60
_BATCH = 64
_REVISITS = 16  # earlier constraints visited for each example mined
_LATENT_FROM = 0.15  # of the way through; before that, templates are too poor to move parts
_AVERAGE_FROM = 0.5  # the model is the mean of the weights from here on, which is steadier
_BACKGROUND_COST = 2.0  # times a person's
_PRIOR_SCALE = (
    0.02  # score for each unit of log-probability, in the weights that the SVM starts from
)


class Training:
    """One run over fixed examples, people first, whose parts have their mixtures `assigned`."""

    def __init__(self, examples: Sequence[Example], assigned: np.ndarray, recipe: Recipe) -> None:
        self._examples, self._recipe = examples, recipe
        self._pool = Pool.gather([example.grids for example in examples])
        self._first_grid = np.cumsum([0, *(len(example.grids) for example in examples)])
        centres = np.rint([example.truth.centres for example in examples if example.truth])
        self._labelled = np.dstack([assigned, centres]).astype(np.int16)
        mixtures = recipe.mixtures
        self._links, variance, probability = count_links(self._labelled, mixtures)
        self._structure = Structure(
            PARENT, mixtures.shape_of, mixtures.pattern_of, self._links.rest
        )
        # Two slacks an example: one for its score, and one for its mislabellings.
        costs = np.full((len(examples), 2), recipe.cost / recipe.variants)
        costs[len(assigned) :] *= _BACKGROUND_COST
        weights = _generative_weights(mixtures, variance, probability)
        capacity = costs.size * recipe.passes
        self._solver = Solver(weights, self._structure, self._pool, costs.ravel(), capacity)
        self._sums = PartWeights(*(np.zeros_like(array) for array in weights))
        rng = np.random.default_rng(recipe.seed)
        order = np.concatenate([rng.permutation(len(examples)) for _ in range(recipe.passes)])
        self._batches = np.array_split(order, -(-len(order) // _BATCH))
        self._done = 0

    def run(self, checkpoint: Path, signature: str) -> PartScorer:
        """Train, going on from `checkpoint` if it exists, and writing it every minute."""
        if checkpoint.exists():
            self._restore(checkpoint)
        total, saved = len(self._batches), time.monotonic()
        first_averaged = int(_AVERAGE_FROM * total)
        left = range(self._done, total)
        for number in tqdm(left, "Training", total, initial=self._done, unit="batch", disable=None):
            self._learn_from(number)
            if number >= first_averaged:
                for running, array in zip(self._sums, self._solver.weights, strict=True):
                    running += array
            self._done = number + 1
            if time.monotonic() - saved >= _CHECKPOINT_SECONDS:
                counters = {"signature": signature, "done": self._done, "count": self._solver.count}
                save_arrays(checkpoint, _KIND, _VERSION, self._state() | counters)
                saved = time.monotonic()
        mean = PartWeights(*(running / (total - first_averaged) for running in self._sums))
        return self._scorer(mean)

    def _scorer(self, weights: PartWeights) -> PartScorer:
        """Fold the last bank of filters, which every part shares, into the others."""
        filters = weights.filters[:-1] + weights.filters[-1]
        return PartScorer(self._recipe.mixtures, self._links, weights._replace(filters=filters))

    def _learn_from(self, batch: int) -> None:
        solver = self._solver
        scorer = self._scorer(solver.weights)
        earlier, first_new = solver.active(), solver.count
        for number in self._batches[batch].tolist():
            self._mine(scorer, number, latent=batch >= _LATENT_FROM * len(self._batches))
        new = np.arange(first_new, solver.count)
        rng = np.random.default_rng([self._recipe.seed, batch])
        revisited = rng.permutation(earlier)[: _REVISITS * _BATCH]
        solver.ascend(np.concatenate([new, rng.permutation(np.concatenate([new, revisited]))]))

    def _mine(self, scorer: PartScorer, number: int, latent: bool) -> None:
        example, solver, first = self._examples[number], self._solver, self._first_grid[number]
        truth = example.truth
        if truth is None:
            solver.add(
                None, (first, mining.hardest_negative(scorer, example.grids[0])), 1, 2 * number
            )
            return
        grid, right = first + truth.level, self._labelled[number]
        if latent:
            choices = mining.nearby_states(truth, example.grids[truth.level], right[:, 0])
            chosen = relocate(solver.weights, self._structure, self._pool, grid, choices)
            right = choices[np.arange(len(PARTS)), chosen]
        solver.add((grid, right), None, 1, 2 * number)
        if self._recipe.mislabelled:
            level, wrong, loss = mining.worst_mislabelling(scorer, example, right)
            solver.add((grid, right), (first + level, wrong), loss, 2 * number + 1)

    def _state(self) -> dict[str, np.ndarray]:
        solver = self._solver
        records: dict[str, Any] = {
            "weights": solver.weights,
            "sums": self._sums,
            "constraints": solver.constraints,
        }
        return {
            f"{name}.{field}": array
            for name, record in records.items()
            for field, array in record._asdict().items()
        }

    def _restore(self, checkpoint: Path) -> None:
        stored = load_arrays(checkpoint, _KIND, _VERSION)
        # The kernels trust stored placements to lie on this run's grids.
        for name, array in self._state().items():
            if stored[name].shape != array.shape:
                raise _foreign(checkpoint)
            array[...] = stored[name]
        self._done, self._solver.count = int(stored["done"]), int(stored["count"])


def check_checkpoint(checkpoint: Path, signature: str) -> None:
    """Refuse to go on from, or to overwrite, the checkpoint of another run."""
    if checkpoint.exists() and load_arrays(checkpoint, _KIND, _VERSION)["signature"] != signature:
        raise _foreign(checkpoint)


def _foreign(checkpoint: Path) -> BodysegError:
    return BodysegError(
        f"{checkpoint} is from a run with other data or settings; "
        "repeat those to finish it, or delete it to start afresh"
    )


def _generative_weights(
    mixtures: Mixtures, variance: np.ndarray, probability: np.ndarray
) -> PartWeights:
    """Blank templates, with the springs and biases of a Gaussian fit to the labels."""
    parts, patterns = len(PARTS), mixtures.patterns + 1
    springs = np.zeros((*probability.shape, 5), np.float32)
    springs[..., 0] = _PRIOR_SCALE * np.log(probability * mixtures.shapes)
    springs[..., 2::2] = -_PRIOR_SCALE / (2 * variance)
    return PartWeights(
        filters=np.zeros((parts + 1, mixtures.filters, TEMPLATE), np.float32),
        springs=springs,
        pattern_bias=np.zeros((parts, patterns, patterns), np.float32),
        pair_bias=np.zeros((parts, mixtures.count, mixtures.count), np.float32),
        offset=np.zeros(1, np.float32),
    )
