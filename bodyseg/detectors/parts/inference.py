"""Exact max-sum inference on a tree of parts with mixtures and springs of bounded reach.

Score maps are flat, row after row, so that every step of a distance transform is one long
vector operation. A spring allows only a few offsets along each axis, which makes trying them
all much faster than the linear-time lower envelope, and as exact.
"""

import functools
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel

IMPOSSIBLE = np.float32(-1e9)
"""Stands for −∞, which would make NaN when one message is taken from a sum of them."""

_POSSIBLE = np.float32(-1e8)
_LANES = 32  # maps are padded to a multiple of this, so that vector loops have no remainder


class Edges(NamedTuple):
    """Pairwise scores seen from one end. Entry p is the edge between part p and its parent."""

    bias: np.ndarray  # (parts, own mixture, other's mixture)
    springs: np.ndarray  # (parts, own shape, other's shape, x or y, other − own + reach)

    def reversed(self) -> "Edges":
        springs = self.springs.swapaxes(1, 2)[..., ::-1]
        return Edges(self.bias.swapaxes(1, 2).copy(), springs.copy())


class Tree:
    """Parts, each numbered after its parent, and the scores that join them.

    Parameters
    ----------
    parent : (parts,) each part's parent; part 0 is the root.
    shape_of : (mixtures,) ascending numbers; mixtures with the same one share their springs.
    from_parent : the float32 pairwise scores, IMPOSSIBLE where a pair or an offset is ruled out.
    """

    def __init__(self, parent: np.ndarray, shape_of: np.ndarray, from_parent: Edges) -> None:
        self.parent, self.shape_of, self.from_parent = parent, shape_of, from_parent
        self.reach = from_parent.springs.shape[-1] // 2
        self.first_of_shape = np.searchsorted(shape_of, np.arange(shape_of[-1] + 2))

    @functools.cached_property
    def from_child(self) -> Edges:
        return self.from_parent.reversed()


def padded_size(shape: tuple[int, int]) -> int:
    """The length of a flat score map."""
    return -(-shape[0] * shape[1] // _LANES) * _LANES


class Parse:
    """The scores of every placement of a tree on a grid.

    A placement is a (parts, 3) int array: each part's mixture, x and y.

    Parameters
    ----------
    tree : the parts and their pairwise scores.
    scores : (parts, mixtures, padded_size(shape)) float32 score of each part by itself.
        It is overwritten.
    shape : the grid's rows and columns.
    """

    def __init__(self, tree: Tree, scores: np.ndarray, shape: tuple[int, int]) -> None:
        self.tree, self.shape = tree, shape
        self._cells = shape[0] * shape[1]
        size = scores.shape[-1]
        scores[..., self._cells :] = IMPOSSIBLE
        self._columns = (np.arange(size) % shape[1]).astype(np.float32)
        self._scratch = np.full((2, size + 2 * tree.reach * shape[1]), IMPOSSIBLE)
        self._subtree = scores  # the best score of each part's subtree, given the part's state
        self._messages = np.empty_like(scores)
        for part in range(len(scores) - 1, 0, -1):
            self._send(tree.from_parent, part, scores[part], self._messages[part])
            scores[tree.parent[part]] += self._messages[part]

    @property
    def root_scores(self) -> np.ndarray:
        """(mixtures, rows, columns): the best total for each state of the root."""
        return self._subtree[0, :, : self._cells].reshape(-1, *self.shape)

    def best(self) -> tuple[float, np.ndarray]:
        """The highest total and its placement."""
        scores = self.root_scores
        mixture, y, x = np.unravel_index(scores.argmax(), scores.shape)
        return float(scores[mixture, y, x]), self.through(0, (int(mixture), int(x), int(y)))

    def max_marginals(self) -> np.ndarray:
        """(parts, mixtures, rows, columns): the best total for each state of each part."""
        beliefs = self._downward[0]
        return beliefs[..., : self._cells].reshape(*beliefs.shape[:2], *self.shape)

    def through(self, part: int, state: tuple[int, int, int]) -> np.ndarray:
        """The best placement that gives `part` this mixture, x and y."""
        tree = self.tree
        placement = np.full((len(tree.parent), 3), -1)
        placement[part] = state
        while part:
            parent = tree.parent[part]
            outside = self._downward[1][part]
            self._pick(tree.from_child, part, outside, placement[part], placement[parent])
            part = parent
        for part in np.flatnonzero(placement[:, 0] < 0).tolist():
            known = placement[tree.parent[part]]
            self._pick(tree.from_parent, part, self._subtree[part], known, placement[part])
        return placement

    @functools.cached_property
    def _downward(self) -> tuple[np.ndarray, np.ndarray]:
        """Max-marginals, and for each part its parent's without the part's own subtree."""
        beliefs, outside = np.empty_like(self._subtree), self._messages
        beliefs[0] = self._subtree[0]
        for part in range(1, len(beliefs)):
            np.subtract(beliefs[self.tree.parent[part]], outside[part], out=outside[part])
            self._send(self.tree.from_child, part, outside[part], beliefs[part])
            beliefs[part] += self._subtree[part]
        return beliefs, outside

    def _send(self, edges: Edges, edge: int, source: np.ndarray, out: np.ndarray) -> None:
        pairs = edges.bias[edge], edges.springs[edge], self.tree.first_of_shape
        _send(source, pairs, (self._columns, self.shape[1], self._scratch), out)

    def _pick(
        self, edges: Edges, edge: int, source: np.ndarray, known: np.ndarray, out: np.ndarray
    ) -> None:
        shape_of = self.tree.shape_of
        pairs = edges.bias[edge, known[0]], edges.springs[edge, shape_of[known[0]]], shape_of
        _pick(source, pairs, self.shape, known, out)


@inner_kernel
def _raise_to(best: np.ndarray, source: np.ndarray, gain: np.float32, afresh: bool) -> None:
    """best = max(best, source + gain), or just source + gain if `afresh`."""
    if afresh:
        for cell in range(best.size):
            best[cell] = source[cell] + gain
    else:
        for cell in range(best.size):
            score = source[cell] + gain
            best[cell] = score if score > best[cell] else best[cell]


@inner_kernel
def _transform(
    spring: np.ndarray, columns: np.ndarray, width: int, scratch: np.ndarray, best: np.ndarray
) -> None:
    """Raise `best` to the distance transform of the map in the middle of scratch[0]."""
    size, reach = best.size, spring.shape[1] // 2
    start = reach * width
    vertical = scratch[1, start : start + size]
    afresh = True
    for tap in range(spring.shape[1]):
        if spring[1, tap] > _POSSIBLE:
            _raise_to(vertical, scratch[0, tap * width :], spring[1, tap], afresh)
            afresh = False
    for tap in range(0 if afresh else spring.shape[1]):
        gain = spring[0, tap]
        if gain > _POSSIBLE:
            shifted = scratch[1, start + tap - reach :]
            first, end = np.float32(reach - tap), np.float32(width + reach - tap)
            for cell in range(size):
                score, old = shifted[cell] + gain, best[cell]
                in_row = (columns[cell] >= first) & (columns[cell] < end)
                best[cell] = score if in_row & (score > old) else old


@lean_kernel
def _send(source: np.ndarray, pairs: tuple, grid: tuple, out: np.ndarray) -> None:
    """For each own state, the best over the other part's states of `source` + pairwise score."""
    bias, springs, first_of_shape = pairs
    columns, width, scratch = grid
    start = springs.shape[-1] // 2 * width
    merged = scratch[0, start : start + out.shape[1]]
    for shape in range(len(springs)):
        for mixture in range(first_of_shape[shape], first_of_shape[shape + 1]):
            best = out[mixture]
            for cell in range(best.size):
                best[cell] = IMPOSSIBLE
            for other_shape in range(len(springs)):
                afresh = True
                for other in range(first_of_shape[other_shape], first_of_shape[other_shape + 1]):
                    if bias[mixture, other] > _POSSIBLE:
                        _raise_to(merged, source[other], bias[mixture, other], afresh)
                        afresh = False
                if not afresh:
                    _transform(springs[shape, other_shape], columns, width, scratch, best)


@lean_kernel
def _pick(
    source: np.ndarray, pairs: tuple, shape: tuple[int, int], known: np.ndarray, out: np.ndarray
) -> None:
    """The state that won `_send`'s maximum for one own state."""
    bias, springs, shape_of = pairs
    reach = springs.shape[-1] // 2
    left, top = known[1] - reach, known[2] - reach
    best = -np.inf
    for other in range(len(source)):
        spring = springs[shape_of[other]]
        for y in range(max(top, 0), min(top + 2 * reach + 1, shape[0])):
            gain = bias[other] + spring[1, y - top]
            if gain < _POSSIBLE and best > -np.inf:
                continue
            for x in range(max(left, 0), min(left + 2 * reach + 1, shape[1])):
                score = source[other, y * shape[1] + x] + gain + spring[0, x - left]
                if score > best:
                    best, out[0], out[1], out[2] = score, other, x, y
