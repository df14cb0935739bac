"""The structured SVM's quadratic program, by coordinate ascent on its dual.

Minimises ½‖w − w₀‖² + Σ C ξ² over the constraints found so far. Each says that one placement
outscores another by a margin, less a slack ξ; either placement may be absent. With squared
slacks, constraints can share one and every step is still exact in a single coordinate.
"""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.detectors.parts.scoring import PartWeights
from bodyseg.learning.detector.placements import Pool, Structure, visit

ABSENT = -1
_SETTLED = -0.1  # a constraint that is unused and met by this much is seldom worth a visit

Placed = tuple[int, np.ndarray]
"""A grid's number in the pool, and a placement on it."""


class Constraints(NamedTuple):
    """score(first) − score(second) ≥ margin − slack. Rows past the last one added are blank."""

    grids: np.ndarray  # (n, 2), or ABSENT
    placements: np.ndarray  # (n, 2, parts, 3)
    margins: np.ndarray
    slacks: np.ndarray  # which slack each one uses
    norms: np.ndarray  # squared length of the feature difference; 0 until measured
    duals: np.ndarray
    violations: np.ndarray  # at the latest visit
    slack_duals: np.ndarray  # (slacks,) sum of the duals that share it
    slack_costs: np.ndarray  # (slacks,) C


class Solver:
    """Holds the weights, and moves them in place to the optimum for the constraints added."""

    def __init__(
        self,
        weights: PartWeights,
        structure: Structure,
        pool: Pool,
        costs: np.ndarray,
        capacity: int,
    ) -> None:
        self.weights, self._structure, self._pool = weights, structure, pool
        self._blank = PartWeights(*(np.zeros_like(array) for array in weights))
        self.count = 0
        self.constraints = Constraints(
            grids=np.full((capacity, 2), ABSENT),
            placements=np.zeros((capacity, 2, len(structure.parent), 3), np.int16),
            margins=np.zeros(capacity),
            slacks=np.zeros(capacity, int),
            norms=np.zeros(capacity),
            duals=np.zeros(capacity),
            violations=np.zeros(capacity),
            slack_duals=np.zeros(len(costs)),
            slack_costs=costs,
        )

    def add(self, higher: Placed | None, lower: Placed | None, margin: float, slack: int) -> None:
        rows = self.constraints
        for side, placed in enumerate((higher, lower)):
            if placed is not None:
                rows.grids[self.count, side], rows.placements[self.count, side] = placed
        rows.margins[self.count], rows.slacks[self.count] = margin, slack
        self.count += 1

    def active(self) -> np.ndarray:
        """The constraints that hold the weights in place, or nearly do."""
        rows = self.constraints
        return np.flatnonzero(((rows.duals > 0) | (rows.violations > _SETTLED))[: self.count])

    def ascend(self, order: np.ndarray) -> None:
        """Take the exact step in each of these constraints' duals in turn."""
        _ascend(self.weights, self._blank, (self._structure, self._pool), self.constraints, order)


@inner_kernel
def _difference(
    weights: PartWeights, data: tuple, rows: Constraints, row: int, step: float
) -> float:
    """`visit` for the first placement less the second."""
    total = 0.0
    for side in range(2):
        if rows.grids[row, side] != ABSENT:
            sign = 1 - 2 * side
            grid, placement = rows.grids[row, side], rows.placements[row, side]
            total += sign * visit(weights, data[0], data[1], grid, placement, sign * step)
    return total


@lean_kernel
def _ascend(
    weights: PartWeights, blank: PartWeights, data: tuple, rows: Constraints, order: np.ndarray
) -> None:
    for row in order:
        slack = rows.slacks[row]
        softness = 0.5 / rows.slack_costs[slack]
        shortfall = rows.margins[row] - _difference(weights, data, rows, row, 0.0)
        rows.violations[row] = shortfall - softness * rows.slack_duals[slack]
        if rows.violations[row] <= 0 and rows.duals[row] == 0:
            continue
        if rows.norms[row] == 0:
            _difference(blank, data, rows, row, 1.0)
            rows.norms[row] = _difference(blank, data, rows, row, 0.0)
            _difference(blank, data, rows, row, -1.0)
        step = max(rows.violations[row] / (rows.norms[row] + softness), -rows.duals[row])
        rows.duals[row] += step
        rows.slack_duals[slack] += step
        _difference(weights, data, rows, row, step)
