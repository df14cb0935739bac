"""Coverage and clean colours along a region's edge.

Near the edge a pixel is a mix of the colours on the two sides. Each side's colours are a local
Gaussian, and Fisher's discriminant between the two measures the mix. Where the sides look alike,
the region's own shape decides. The work follows the length of the edge.
"""

from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.grids import resample
from bodyseg.images import Window
from bodyseg.masks.local_gaussians import MOMENTS, add_moments, gaussians, spread
from bodyseg.masks.regions import Region

CELL = 2.0  # the side of a colour model's cell, in pixels of the window's picture
LEAST_REACH = 2.2  # in the photo's pixels: lenses and JPEG mix colours over this distance
PLAIN_REACH = 0.35  # in pixels of the window's picture
SAMPLED_DEPTH = 2.0  # cells beyond the reach, in which each side's colours are learned
NOISE = 3.0  # in levels of 255
CLEARANCE = 1.3  # a colour within this many deviations of a side is wholly that side's
_STEP, _DIAGONAL = 5, 7  # chamfer distances


class Seam(NamedTuple):
    """The surroundings of a region's edge within a window, in the window's own coordinates."""

    region: Region
    zone: Region  # all the pixels whose colours the matte reads
    cell: int
    reach: np.ndarray  # for each cell, how far from the edge a pixel may be a mix


def find_seam(region: Region, window: Window, fringe: np.ndarray) -> Seam:
    """`fringe` is a map of the window's picture: how many of its pixels hair may stray there."""
    scale, region = 1 / window.zoom.min(), region.cropped(window[:4])
    width, height = region.size
    cell = max(round(CELL * scale), 2)
    rows, columns = -(-height // cell), -(-width // cell)
    reach = (scale * np.maximum(resample(fringe, (rows, columns)), PLAIN_REACH)).clip(LEAST_REACH)
    y, x = region.edge_pixels()
    near = np.zeros((rows + 2, columns + 2), np.float32)
    near[y // cell + 1, x // cell + 1] = reach[y // cell, x // cell] / cell + SAMPLED_DEPTH + 1
    for _ in range(int(near.max())):
        tall = np.maximum(np.maximum(near[:-2], near[2:]), near[1:-1])
        wide = np.maximum(np.maximum(tall[:, :-2], tall[:, 2:]), tall[:, 1:-1])
        np.maximum(near[1:-1, 1:-1], wide - 1, out=near[1:-1, 1:-1])
    zone = Region.from_mask(near[1:-1, 1:-1] > 0).magnified(cell, region.size)
    return Seam(region, zone, cell, reach.astype(np.float32))


def matte(picture: np.ndarray, seam: Seam) -> np.ndarray:
    """The region's uint8 opacity. Takes the backdrop's colour out of `picture`, in place."""
    mask, runs = seam.region.to_mask(), np.stack(seam.zone.runs(), axis=1)
    depth, sides = np.zeros(mask.shape, np.uint16), np.zeros(mask.shape, np.uint8)
    _measure_depth(mask, runs, depth)
    mixed: np.ndarray = np.zeros(seam.reach.shape, bool)
    _pick_samples(mask, runs, depth, seam.cell, seam.reach, sides, mixed)
    moments = np.zeros((2, MOMENTS, *mixed.shape), np.float32)
    add_moments(picture, sides, seam.cell, max(seam.cell // 8, 1), moments)
    wanted = resample(mixed, mixed.shape, 2.0) > 0  # with the neighbours that are interpolated
    models = np.zeros((*mixed.shape, 15), np.float32)
    models[wanted] = _discriminants(spread(moments)[:, :, wanted], seam.reach[wanted])
    alpha = mask.view(np.uint8) * np.uint8(255)
    _unmix(picture, mask, runs, depth, seam.cell, seam.reach, models, np.empty(15, "f4"), alpha)
    return alpha


def _discriminants(moments: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """A row for each cell, as `_unmix` reads it."""
    (outside, outside_spread), (inside, inside_spread) = map(gaussians, moments)
    noise = NOISE**2 * np.eye(3)
    step, pooled = inside - outside, outside_spread + inside_spread + 2 * noise
    direction = np.linalg.solve(pooled, step[..., None])[..., 0]
    direction /= (direction * step).sum(axis=1, keepdims=True) + 1e-3
    low, high = (
        CLEARANCE * np.sqrt(np.einsum("ni,nij,nj->n", direction, each + noise, direction).clip(0))
        for each in (outside_spread, inside_spread)
    )
    both_seen = (moments[:, 0] > 0).all(axis=0) & (np.abs(step).max(axis=1) > NOISE)
    trust = (2.5 * (1 - low - high)).clip(0, 1) * both_seen
    direction *= (trust > 0)[:, None]
    variance = np.trace(pooled, axis1=1, axis2=2)
    offset = -(direction * outside).sum(axis=1)
    low, high = low.clip(0, 0.45), high.clip(0, 0.45)
    inside = np.where(both_seen[:, None], inside, outside)
    return np.column_stack([outside, inside, direction, offset, low, high, trust, variance, reach])


@lean_kernel
def _measure_depth(mask: np.ndarray, runs: np.ndarray, depth: np.ndarray) -> None:
    """The distance to the other side, in fifths of a pixel; 0 stays where there is none near."""
    height, width = mask.shape
    for way in (1, -1):
        for index in range(len(runs)):
            run = index if way > 0 else len(runs) - 1 - index
            y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            before = min(max(y - way, 0), height - 1)
            for along in range(stop - start):
                x = start + along if way > 0 else stop - 1 - along
                least = np.int64(depth[y, x]) or 60_000
                for neighbour in range(4):
                    v = y if neighbour == 3 else before
                    u = min(max(x - way if neighbour == 3 else x + neighbour - 1, 0), width - 1)
                    step = _STEP if neighbour & 1 else _DIAGONAL
                    if mask[v, u] != mask[y, x]:
                        least = min(least, step - 2)
                    elif depth[v, u]:
                        least = min(least, depth[v, u] + step)
                depth[y, x] = least


@lean_kernel
def _pick_samples(
    mask: np.ndarray,
    runs: np.ndarray,
    depth: np.ndarray,
    cell: int,
    reach: np.ndarray,
    sides: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Mark the pixels just beyond the reach, and the cells with pixels within it."""
    for run in range(len(runs)):
        y = runs[run, 0]
        for x in range(runs[run, 1], runs[run, 2]):
            row, column = y // cell, int(x * (1 / cell) + 1e-6)
            beyond = depth[y, x] / _STEP - reach[row, column]
            if beyond < 0:
                mixed[row, column] = True
            elif beyond < SAMPLED_DEPTH * cell:
                sides[y, x] = 1 + mask[y, x]


@lean_kernel
def _unmix(
    picture: np.ndarray,
    mask: np.ndarray,
    runs: np.ndarray,
    depth: np.ndarray,
    cell: int,
    reach: np.ndarray,
    models: np.ndarray,
    model: np.ndarray,
    alpha: np.ndarray,
) -> None:
    (height, width), (rows, columns) = mask.shape, reach.shape
    for run in range(len(runs)):
        y = runs[run, 0]
        down = max((y + 0.5) / cell - 0.5, 0.0)
        top, bottom, down = int(down), min(int(down) + 1, rows - 1), down % 1
        for x in range(runs[run, 1], runs[run, 2]):
            distance = depth[y, x] / _STEP
            if distance >= reach[y // cell, int(x * (1 / cell) + 1e-6)]:
                continue
            across = max((x + 0.5) / cell - 0.5, 0.0)
            left = int(across)
            right, across = min(left + 1, columns - 1), across - left
            for i in range(len(model)):
                upper = models[top, left, i] * (1 - across) + models[top, right, i] * across
                lower = models[bottom, left, i] * (1 - across) + models[bottom, right, i] * across
                model[i] = upper + down * (lower - upper)
            mix, low, high, trust, variance = model[9], model[10], model[11], model[12], model[13]
            for channel in range(3):
                mix += model[6 + channel] * picture[y, x, channel]
            mix, miss = min(max(mix, 0.0), 1.0), 0.0
            for channel in range(3):
                expected = model[channel] + mix * (model[3 + channel] - model[channel])
                miss += (picture[y, x, channel] - expected) ** 2
            # A third colour is no mix of the two, and colour counts less far from the edge.
            trust /= 1 + (miss / (6 * variance + 600)) ** 2
            trust *= min(max(3 * (1 - distance / model[14]), 0.0), 1.0)

            shape = 1.0 if mask[y, x] else 0.0
            if depth[y, x] <= _STEP:
                blurred = 0
                for tap in range(9):
                    v, u = y + tap // 3 - 1, x + tap % 3 - 1
                    inside = mask[min(max(v, 0), height - 1), min(max(u, 0), width - 1)]
                    blurred += inside * (1 + (v == y)) * (1 + (u == x))
                shape = min(max(0.5 + (blurred - 8) / 10, 0.0), 1.0)
            stretched = min(max((mix - low) / (1 - low - high), 0.0), 1.0)
            opacity = shape + trust * (stretched - shape)
            alpha[y, x] = int(255 * opacity + 0.5)

            backdrop = max(1 - opacity, trust * (1 - mix))
            for channel in range(3):
                own = picture[y, x, channel] + backdrop * (model[3 + channel] - model[channel])
                own += backdrop * backdrop * trust * (model[3 + channel] - own)
                picture[y, x, channel] = int(min(max(own + 0.5, 0.0), 255.0))
