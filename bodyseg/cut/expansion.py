"""Multi-label graph cut on an 8-neighbour grid, by α-expansion.

Every shortcut here is exact: each move is still the best expansion of its label.
"""

import maxflow
import numpy as np

from bodyseg.core.jit import inner_kernel, kernel, lean_kernel
from bodyseg.errors import BodysegError

NEIGHBOURS = ((0, 1), (1, 0), (1, 1), (1, -1))
"""The (dy, dx) of the pair that each of the four planes of `weights` joins a pixel to."""

_FIXED, _OPEN = -2, -1  # in `nodes`; a pixel in the graph holds its node's number


def contrast_weights(features: np.ndarray, strength: float) -> np.ndarray:
    """Potts weights that are low across strong edges: strength × exp(−d² / 2 mean d²) / distance.

    Parameters
    ----------
    features : (channels, H, W), such as Lab colours.

    Returns
    -------
    (4, H, W), in the order of `NEIGHBOURS`.
    """
    squares = _squared_differences(np.ascontiguousarray(features, np.float32))
    squares *= np.float32(-0.5 / (squares.mean() + 1e-6))
    weights = np.exp(np.maximum(squares, -30, out=squares), out=squares)
    weights *= (strength / np.hypot(*np.transpose(NEIGHBOURS))).astype(np.float32)[:, None, None]
    return weights


def multilabel_cut(
    costs: np.ndarray, weights: np.ndarray, start: np.ndarray | None = None, cycles: int = 2
) -> np.ndarray:
    """Label a grid so that the labels' costs plus the weights of split pairs are low.

    Parameters
    ----------
    costs : (labels, H, W). Infinity forbids a label at a pixel, and makes the cut quicker.
    weights : (4, H, W), not negative: what each pair in `NEIGHBOURS` pays if its labels differ.
    start : (H, W) labels to start from; by default each pixel's cheapest.
    cycles : at most this many passes over the labels, in their order.

    Examples
    --------
    >>> costs = np.array([[[0, 0, 1, 0, 5, 5]], [[5, 5, 0, 5, 0, 0]]])
    >>> multilabel_cut(costs, np.ones((4, 1, 6)))
    array([[0, 0, 0, 0, 1, 1]], dtype=uint8)
    """
    if np.ndim(costs) != 3 or len(costs) > 255 or np.shape(weights) != (4, *np.shape(costs)[1:]):
        raise BodysegError(
            "costs must be (labels, H, W), with at most 255 labels, and weights (4, H, W); "
            f"got {np.shape(costs)} and {np.shape(weights)}"
        )
    if not np.min(weights) >= 0:
        raise BodysegError("weights must not be negative or NaN")
    start = np.argmin(costs, axis=0) if start is None else np.asarray(start)
    if start.shape != np.shape(costs)[1:] or not 0 <= start.min() <= start.max() < len(costs):
        raise BodysegError(f"start must be (H, W), with labels from 0 to {len(costs) - 1}")
    problem = Expansions(costs, weights, start)
    settled = 0  # labels in a row whose expansion has nothing left to change
    for turn in range(cycles * len(costs)):
        settled = 1 if problem.expand(turn % len(costs)) else settled + 1
        if settled == len(costs):
            break
    return problem.labels


class Expansions:
    """A labelling that expansion moves improve. The graph and its buffers serve every move."""

    def __init__(self, costs: np.ndarray, weights: np.ndarray, start: np.ndarray) -> None:
        self._costs = np.ascontiguousarray(costs, np.float32)
        height, width = start.shape
        # A border of weightless pixels spares the kernels every bounds check.
        self._labels = np.zeros((height + 2, width + 2), np.uint8)
        self._labels[1:-1, 1:-1] = start
        self._steps = np.array([dy * (width + 2) + dx for dy, dx in NEIGHBOURS])
        self._steps = np.concatenate([self._steps, -self._steps])
        size = self._labels.size
        self._links, self._ceiling = np.zeros((size, 8), np.float32), np.zeros(size, np.float32)
        _link(np.ascontiguousarray(weights, np.float32), self._steps, self._links)
        _set_ceilings(self._costs, self._labels, self._links, self._ceiling)
        self._nodes = np.full(size, _FIXED, np.int32)
        self._gains, self._pixels = np.empty((2, size)), np.empty((2, size), np.int32)
        self._graph = maxflow.GraphFloat()

    @property
    def labels(self) -> np.ndarray:
        return self._labels[1:-1, 1:-1].copy()

    def expand(self, label: int) -> bool:
        """Let any pixels take `label` where that lowers the energy. True if some did."""
        grid = (self._labels, self._links, self._steps, self._nodes)
        count = _open_pixels(self._costs, label, self._ceiling, grid, self._gains, self._pixels)
        if count == 0:
            return False
        pixels = self._pixels[0, :count]
        terminals, ends, capacities = _expansion_graph(label, grid, self._gains[0], pixels)
        self._graph.reset()
        nodes = self._graph.add_nodes(count)
        self._graph.add_grid_tedges(nodes, terminals[0], terminals[1])
        self._graph.add_edges(ends[0], ends[1], capacities[0], capacities[1])
        self._graph.maxflow()
        switched = pixels[self._graph.get_grid_segments(nodes)]
        self._ceiling[switched] += self._gains[0, switched]
        self._labels.ravel()[switched] = label
        return len(switched) > 0


@kernel
def _squared_differences(features: np.ndarray) -> np.ndarray:
    channels, height, width = features.shape
    squares = np.zeros((4, height, width), np.float32)
    for plane in range(4):
        dy, dx = NEIGHBOURS[plane]
        first, stop = max(-dx, 0), width - max(dx, 0)
        for channel in range(channels):
            for y in range(height - dy):
                here, there = features[channel, y, first:], features[channel, y + dy, first + dx :]
                out = squares[plane, y, first:]
                for x in range(stop - first):
                    out[x] += (here[x] - there[x]) * (here[x] - there[x])
    return squares


@lean_kernel
def _link(weights: np.ndarray, steps: np.ndarray, links: np.ndarray) -> None:
    """Give each pixel the weights to all eight of its neighbours."""
    _, height, width = weights.shape
    for y in range(height):
        for plane in range(4):
            dy, dx = NEIGHBOURS[plane]
            if y + dy < height:
                for x in range(max(-dx, 0), width - max(dx, 0)):
                    pixel = (y + 1) * (width + 2) + x + 1
                    links[pixel, plane] = weights[plane, y, x]
                    links[pixel + steps[plane], plane + 4] = weights[plane, y, x]


@lean_kernel
def _set_ceilings(
    costs: np.ndarray, labels: np.ndarray, links: np.ndarray, ceiling: np.ndarray
) -> None:
    """A pixel never takes a label that costs more than its own plus all of its links."""
    _, height, width = costs.shape
    for y in range(height):
        for x in range(width):
            pixel = (y + 1) * (width + 2) + x + 1
            total = costs[labels[y + 1, x + 1], y, x]
            for way in range(8):
                total += links[pixel, way]
            ceiling[pixel] = total


@lean_kernel
def _open_pixels(
    costs: np.ndarray,
    label: int,
    ceiling: np.ndarray,
    grid: tuple[np.ndarray, ...],
    gains: np.ndarray,
    pixels: np.ndarray,
) -> int:
    """List in pixels[0] those that might switch, with their change of cost in gains[0]."""
    labels, _, _, nodes = grid
    _, height, width = costs.shape
    count = 0
    for y in range(height):
        row, limits = costs[label, y], ceiling[(y + 1) * (width + 2) + 1 :]
        cheap = 0
        for x in range(width):  # this loop vectorises, and most rows end here
            cheap += row[x] < limits[x]
        for x in range(width if cheap else 0):
            if row[x] < limits[x] and labels[y + 1, x + 1] != label:
                pixel = (y + 1) * (width + 2) + x + 1
                gains[0, pixel] = row[x] - costs[labels[y + 1, x + 1], y, x]
                nodes[pixel], pixels[0, count] = _OPEN, pixel
                count += 1
    _fix_hopeless(label, grid, gains, pixels[0, :count], pixels[1])
    kept = 0
    for index in range(count):
        if nodes[pixels[0, index]] == _OPEN:
            nodes[pixels[0, index]], pixels[0, kept] = kept, pixels[0, index]
            kept += 1
    return kept


@inner_kernel
def _fix_hopeless(
    label: int,
    grid: tuple[np.ndarray, ...],
    gains: np.ndarray,
    pixels: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Fix each pixel that loses by switching even if all its open neighbours switch too.

    Fixing one worsens its neighbours' best case, so the reduction spreads.
    """
    labels, links, steps, nodes = grid
    flat, best_case, pending = labels.reshape(labels.size), gains[1], 0
    for pixel in pixels:
        change = gains[0, pixel]
        for way in range(8):
            other = np.uint64(pixel + steps[way])
            joins = (nodes[other] == _OPEN) | (flat[other] == label)
            change += links[pixel, way] * (-1 if joins else flat[other] == flat[pixel])
        best_case[pixel] = change
        if change >= 0:
            stack[pending] = pixel
            pending += 1
    for index in range(pending):
        nodes[stack[index]] = _FIXED
    while pending:
        pending -= 1
        pixel = stack[pending]
        for way in range(8):
            other = np.uint64(pixel + steps[way])
            if nodes[other] == _OPEN:
                best_case[other] += links[pixel, way] * (1 + (flat[other] == flat[pixel]))
                if best_case[other] >= 0:
                    nodes[other], stack[pending] = _FIXED, other
                    pending += 1


@kernel
def _expansion_graph(
    label: int, grid: tuple[np.ndarray, ...], gains: np.ndarray, pixels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The binary problem, in which a node on the sink's side switches. Clears `nodes`."""
    labels, links, steps, nodes = grid
    flat, count, edges = labels.reshape(labels.size), len(pixels), 0
    terminals = np.empty((2, count))
    ends, capacities = np.empty((2, 4 * count), np.int32), np.empty((2, 4 * count))
    for node in range(count):
        pixel = pixels[node]
        change = gains[pixel]
        for way in range(8):
            other, link = np.uint64(pixel + steps[way]), links[pixel, way]
            same = flat[other] == flat[pixel]
            if nodes[other] == _FIXED:
                change += link * (-1 if flat[other] == label else same)
                continue
            if not same:  # the pair pays unless both switch
                link *= 0.5
                change -= link
            if way < 4:
                ends[0, edges], ends[1, edges] = node, nodes[other]
                capacities[0, edges] = capacities[1, edges] = link
                edges += 1
        terminals[0, node], terminals[1, node] = max(change, 0.0), max(-change, 0.0)
    for pixel in pixels:
        nodes[pixel] = _FIXED
    return terminals, ends[:, :edges], capacities[:, :edges]
