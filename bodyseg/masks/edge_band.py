"""Work in a narrow band along a region's edge, tile by tile: a binary cut, and soft alpha."""

from collections.abc import Iterator
from typing import NamedTuple

import maxflow
import numpy as np
from PIL import Image

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.masks.regions import Region

_TILE = 160
_MARGIN = 6  # context around a tile; it covers the reach of the blur and of the colour samples

# The cut's constants were chosen on CCP, COCO and PASCAL training people.
_CUT_BLUR = 1.0
_SURE = 0.02  # a pixel whose blurred mask is this close to 0 or 1 keeps its side
_SAMPLE_REACH, _SAMPLE_STEP = 6, 3
_COLOUR_SPREAD = 16.0
_DENSITY_FLOOR = 0.002
_SMOOTHNESS = 2.5  # more scores the same, but wears away thin parts where the photo shows no edge
_CONTRAST_SPREAD = 20.0

_ALPHA_BLUR = 1.2
_ALPHA_REACH = 5
_ALPHA_NOISE = 20.0  # two sides closer in colour than this say less than the mask's shape does

_NEIGHBOURS = np.array([(0, 1), (1, -1), (1, 0), (1, 1), (0, -1), (-1, 1), (-1, 0), (-1, -1)])


class _Tile(NamedTuple):
    """A piece of the picture with its margin, and the band's pixels in it."""

    colours: np.ndarray
    share: np.ndarray  # the blurred mask
    y: np.ndarray
    x: np.ndarray


def cut_edge(picture: Image.Image, region: Region) -> Region:
    """Move the region's edge by a few pixels, to where the picture's colours change.

    Each pixel of the band pays for leaving the blurred mask and for being unlike the nearby
    colours of its side; neighbours of similar colour pay for being parted.
    """
    flips = [np.empty((2, 0), np.int64)]
    for tile, was_inside, places, owned in _tiles(picture, region, _CUT_BLUR):
        flips.append(places[:, owned & (_cut_tile(tile) != was_inside)])
    return region ^ Region.from_pixels(region.size, *np.concatenate(flips, axis=1))


def soft_alpha(picture: Image.Image, region: Region) -> np.ndarray:
    """The region as (H, W) uint8 opacity, soft where the picture mixes the two sides' colours."""
    alpha = region.to_mask().view(np.uint8)
    alpha *= 255
    for tile, _, places, owned in _tiles(picture, region, _ALPHA_BLUR):
        opacity = np.empty(len(tile.y))
        _unmix(tile, opacity, np.empty((2, 4)))
        alpha[tuple(places[:, owned])] = np.rint(255 * opacity[owned].clip(0, 1))
    return alpha


def _tiles(
    picture: Image.Image, region: Region, blur: float
) -> Iterator[tuple[_Tile, np.ndarray, np.ndarray, np.ndarray]]:
    """Each tile that the band crosses, and three facts about each of its band's pixels.

    They are: whether it is in the region, its y and x in the picture, and whether it belongs
    to this tile and not to the margin.
    """
    reach = int(np.ceil(2.5 * blur))
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / blur) ** 2)
    taps = (taps / taps.sum()).astype(np.float32)
    width, height = region.size
    for row, column in _tiles_near_edge(region, reach):
        x0, y0 = max(column * _TILE - _MARGIN, 0), max(row * _TILE - _MARGIN, 0)
        x1, y1 = (column + 1) * _TILE + _MARGIN, (row + 1) * _TILE + _MARGIN
        rectangle = (x0, y0, min(x1, width), min(y1, height))
        mask = region.to_mask(rectangle)
        share = _blur_down(_blur_down(mask, taps).T, taps).T.copy()
        y, x = np.divmod(np.flatnonzero(np.abs(share - 0.5) < 0.5 - _SURE), mask.shape[1])
        if len(y):
            places = np.array([y + y0, x + x0])
            owned = (places[0] // _TILE == row) & (places[1] // _TILE == column)
            yield _Tile(np.array(picture.crop(rectangle)), share, y, x), mask[y, x], places, owned


def _tiles_near_edge(region: Region, reach: int) -> list[list[int]]:
    width, height = region.size
    y, x = np.concatenate([region.column_ends(), np.divmod(region.ends, width + 1)], axis=1)
    near = np.zeros((-(-height // _TILE), -(-width // _TILE)), bool)
    for down in (-reach, reach):
        for across in (-reach, reach):
            rows, columns = (y + down).clip(0, height - 1), (x + across).clip(0, width - 1)
            near[rows // _TILE, columns // _TILE] = True
    return np.argwhere(near).tolist()


def _blur_down(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    blurred = np.zeros(values.shape, np.float32)
    _add_shifted_rows(np.ascontiguousarray(values, np.float32), taps, blurred)
    return blurred


def _cut_tile(tile: _Tile) -> np.ndarray:
    """For each pixel of the band, whether the cheapest labelling puts it inside."""
    count = len(tile.y)
    nodes = np.arange(count)
    node_at = np.full(tile.share.shape, -1)
    node_at[tile.y, tile.x] = nodes
    share = tile.share[tile.y, tile.x].astype(float)
    gain = np.log(share / (1 - share))
    _add_colour_odds(tile, gain)
    pairs, costs = np.empty((2, 4 * count), np.int64), np.empty(4 * count)
    used = _link_neighbours(tile, node_at, gain, pairs, costs)

    graph = maxflow.GraphFloat(count, used)
    graph.add_nodes(count)
    graph.add_edges(pairs[0, :used], pairs[1, :used], costs[:used], costs[:used])
    graph.add_grid_tedges(nodes, np.maximum(-gain, 0), np.maximum(gain, 0))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


@lean_kernel
def _add_shifted_rows(values: np.ndarray, taps: np.ndarray, total: np.ndarray) -> None:
    height, width = values.shape
    for y in range(height):
        for tap in range(len(taps)):
            source, weight = min(max(y + tap - len(taps) // 2, 0), height - 1), taps[tap]
            for x in range(width):
                total[y, x] += weight * values[source, x]


@inner_kernel
def _squared_distance(colours: np.ndarray, y: int, x: int, other_y: int, other_x: int) -> float:
    total = np.int64(0)
    for channel in range(3):
        step = np.int64(colours[y, x, channel]) - np.int64(colours[other_y, other_x, channel])
        total += step * step
    return float(total)


@lean_kernel
def _add_colour_odds(tile: _Tile, gain: np.ndarray) -> None:
    """Add the log ratio of two kernel densities, of nearby colours inside and outside."""
    colours, share = tile.colours, tile.share
    height, width = share.shape
    for node in range(len(gain)):
        y, x = tile.y[node], tile.x[node]
        inside = outside = 0.0
        inside_weight = outside_weight = 1e-6
        for v in range(y - _SAMPLE_REACH, y + _SAMPLE_REACH + 1, _SAMPLE_STEP):
            for u in range(x - _SAMPLE_REACH, x + _SAMPLE_REACH + 1, _SAMPLE_STEP):
                if 0 <= v < height and 0 <= u < width:
                    alike = 1 / (1 + _squared_distance(colours, y, x, v, u) / _COLOUR_SPREAD**2)
                    side = 2.0 * share[v, u] - 1
                    weight = (side * side) * (side * side)  # the doubtful samples count least
                    if side > 0:
                        inside += weight * alike * alike
                        inside_weight += weight
                    else:
                        outside += weight * alike * alike
                        outside_weight += weight
        gain[node] += np.log(
            (inside / inside_weight + _DENSITY_FLOOR) / (outside / outside_weight + _DENSITY_FLOOR)
        )


@lean_kernel
def _link_neighbours(
    tile: _Tile, node_at: np.ndarray, gain: np.ndarray, pairs: np.ndarray, costs: np.ndarray
) -> int:
    """List the band's pairs and return their number. A sure neighbour goes into `gain`."""
    height, width = node_at.shape
    used = 0
    for node in range(len(gain)):
        y, x = tile.y[node], tile.x[node]
        for way in range(8):
            v, u = y + _NEIGHBOURS[way, 0], x + _NEIGHBOURS[way, 1]
            if 0 <= v < height and 0 <= u < width and not 0 <= node_at[v, u] < node:
                contrast = _squared_distance(tile.colours, y, x, v, u) / _CONTRAST_SPREAD**2
                cost = _SMOOTHNESS / (1 + contrast) * (1.0 if v == y or u == x else 0.5**0.5)
                if node_at[v, u] < 0:
                    gain[node] += cost if tile.share[v, u] > 0.5 else -cost
                else:
                    pairs[0, used], pairs[1, used], costs[used] = node, node_at[v, u], cost
                    used += 1
    return used


@lean_kernel
def _unmix(tile: _Tile, opacity: np.ndarray, sums: np.ndarray) -> None:
    """Least squares for colour = a × inside + (1 − a) × outside, pulled towards the mask."""
    colours, share = tile.colours, tile.share
    height, width = share.shape
    for node in range(len(opacity)):
        y, x = tile.y[node], tile.x[node]
        for cell in range(8):
            sums[cell // 4, cell % 4] = 1e-9
        for v in range(max(y - _ALPHA_REACH, 0), min(y + _ALPHA_REACH + 1, height)):
            for u in range(max(x - _ALPHA_REACH, 0), min(x + _ALPHA_REACH + 1, width)):
                side = 1 if share[v, u] > 0.5 else 0
                weight = (2.0 * share[v, u] - 1) ** 8
                sums[side, 3] += weight
                for channel in range(3):
                    sums[side, channel] += weight * colours[v, u, channel]
        shape = min(max(2.0 * share[y, x] - 0.5, 0.0), 1.0)
        along, length = _ALPHA_NOISE**2 * shape, _ALPHA_NOISE**2
        for channel in range(3):
            outside = sums[0, channel] / sums[0, 3]
            step = sums[1, channel] / sums[1, 3] - outside
            along += (colours[y, x, channel] - outside) * step
            length += step * step
        # Colour speaks at the edge and fades across the band, or texture would leave a halo.
        trust = min(8.0 * share[y, x] * (1 - share[y, x]), 1.0)
        opacity[node] = shape + trust * (min(max(along / length, 0.0), 1.0) - shape)
