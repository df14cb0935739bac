"""Coverage and clean colours along a region's edge.

Near the edge a pixel is a mix of the colours on the two sides. Each side's colours are a local
Gaussian, and Fisher's discriminant between the two measures the mix. Where the sides look alike,
the region's own shape decides. The work follows the length of the edge.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel
from bodyseg.grids import resample
from bodyseg.images import Window
from bodyseg.images.bands import row_bands
from bodyseg.masks.local_gaussians import MOMENTS, add_moments, gaussians, spread
from bodyseg.masks.regions import Region

CELL = 2.0  # the side of a colour model's cell, in pixels of the window's picture
LEAST_REACH = 3.0  # in the photo's pixels: lenses and JPEG mix colours over this distance
PLAIN_REACH = 0.35  # in pixels of the window's picture
INWARD = 0.6  # hair's reach into the region, beside its reach out of it
SAMPLED_DEPTH = 2.0  # cells beyond the reach, in which each side's colours are learned
NOISE = 3.0  # in levels of 255
CLEARANCE = 1.6  # a colour within this many deviations of a side is wholly that side's
HAZE = 0.12  # and so is a mix this near to it
BUSY = 0.11  # a backdrop whose own colours read as this much of a mix gets half the trust
SPILLING = 30.0  # a backdrop this much more saturated than the inside begins to tint its edge
GREATEST_REACH = 100.0  # in the photo's pixels, so that a depth fits in a byte
_STEP, _DIAGONAL = 2, 3  # chamfer distances


class _At(IntEnum):
    """Where each quantity starts in a cell's model."""

    OUTSIDE = 0  # mean colours
    INSIDE = 3
    DIRECTION = 6  # a colour's mix is its product with this, plus the offset
    HUE = 9  # of the outside, as a unit vector at right angles to grey
    OFFSET = 12
    LOW = 13  # the mixes this near to 0 and to 1 are within the sides' own spread
    HIGH = 14
    TRUST = 15  # in the mix, at the edge
    FAR_TRUST = 16  # far outside it, then far inside
    VARIANCE = 18
    OWN_TINT = 19  # how much of that hue the inside has
    DESPILL = 20  # the share of any more that is taken out
    REACH = 21  # outside, then inside
    END = 23


class Seam(NamedTuple):
    """The surroundings of a region's edge within a window, in the window's own coordinates."""

    region: Region
    zone: Region  # all the pixels whose colours the matte reads
    cell: int
    reach: np.ndarray  # (2, rows, columns) how far outside and inside a pixel may be a mix


def find_seam(region: Region, window: Window, fringe: np.ndarray) -> Seam:
    """`fringe` is a map of the window's picture: how many of its pixels hair may stray there."""
    scale, region = 1 / window.zoom.min(), region.cropped(window[:4])
    width, height = region.size
    cell = max(round(CELL * scale), 2)
    rows, columns = -(-height // cell), -(-width // cell)
    fringes = np.multiply.outer([1, INWARD], resample(fringe, (rows, columns)))
    reach = (scale * np.maximum(fringes, PLAIN_REACH)).clip(LEAST_REACH, GREATEST_REACH)
    y, x = region.edge_pixels()
    near = np.zeros((rows + 2, columns + 2), np.float32)
    near[y // cell + 1, x // cell + 1] = reach[0, y // cell, x // cell] / cell + SAMPLED_DEPTH + 1
    for _ in range(int(near.max())):
        tall = np.maximum(np.maximum(near[:-2], near[2:]), near[1:-1])
        wide = np.maximum(np.maximum(tall[:, :-2], tall[:, 2:]), tall[:, 1:-1])
        np.maximum(near[1:-1, 1:-1], wide - 1, out=near[1:-1, 1:-1])
    zone = Region.from_mask(near[1:-1, 1:-1] > 0).magnified(cell, region.size)
    return Seam(region, zone, cell, reach.astype(np.float32))


def matte(picture: np.ndarray, seam: Seam, left: int = 0) -> np.ndarray:
    """The region's uint8 opacity. Takes the backdrop's colour out of `picture`, in place.

    `picture` has the window's rows, and its columns from `left` on.
    """
    mask, runs = seam.region.to_mask(), np.stack(seam.zone.runs(), axis=1)
    alpha, depth = mask.view(np.uint8), np.zeros(mask.shape, np.uint8)
    _measure_depth(mask, runs, depth)
    step = max(seam.cell // 8, 1)
    sides = np.zeros(mask[::step, ::step].shape, np.uint8)
    mixed: np.ndarray = np.zeros(seam.reach.shape[1:], bool)
    _pick_samples(mask, depth, seam.cell, step, seam.reach, sides, mixed)
    moments = np.zeros((2, MOMENTS, *mixed.shape), np.float32)
    add_moments(picture, left, sides, seam.cell, step, moments)
    wanted = resample(mixed, mixed.shape, 3.0) > 0  # with the neighbours that are interpolated
    models = np.zeros((*mixed.shape, _At.END), np.float32)
    models[wanted, : _At.REACH] = _discriminants(spread(moments)[:, :, wanted])
    models[..., _At.REACH :] = seam.reach.transpose(1, 2, 0)
    scratch = np.empty(_At.END, np.float32)
    _unmix(picture, left, mask, runs, seam.cell, models, scratch, depth)
    # To spare memory, the opacities lie where the depths were, and now join the mask.
    for rows in row_bands(*seam.zone.size):
        alpha[rows] *= 255
        np.copyto(
            alpha[rows],
            depth[rows],
            where=seam.zone.to_mask((0, rows.start, mask.shape[1], rows.stop)),
        )
    return alpha


def _discriminants(moments: np.ndarray) -> np.ndarray:
    """A row for each cell, laid out as `_At` says."""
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
    offset, variance = -(direction * outside).sum(axis=1), np.trace(pooled, axis1=1, axis2=2)
    # Before a busy backdrop, a stray hair cannot be told from a mark on the wall;
    # nor, in streaky hair, a gap from a highlight.
    far_trust = [trust / (1 + (each / BUSY) ** 4) for each in (low, np.maximum(low, high / 2))]

    tint = outside - outside.mean(axis=1, keepdims=True)
    saturation = np.linalg.norm(tint, axis=1) + 1e-3
    hue = tint / saturation[:, None]
    own_tint = (inside * hue).sum(axis=1).clip(0)
    despill = ((saturation - own_tint) / SPILLING - 1).clip(0, 1) * both_seen
    inside = np.where(both_seen[:, None], inside, outside)
    numbers = offset, low.clip(HAZE), high.clip(HAZE), trust, *far_trust, variance
    return np.column_stack([outside, inside, direction, hue, *numbers, own_tint, despill])


@lean_kernel
def _measure_depth(mask: np.ndarray, runs: np.ndarray, depth: np.ndarray) -> None:
    """The distance to the other side, in half pixels, along these runs."""
    height, width = mask.shape
    for way in (1, -1):
        for index in range(len(runs)):
            run = index if way > 0 else len(runs) - 1 - index
            y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            before = min(max(y - way, 0), height - 1)
            for along in range(stop - start):
                x = start + along if way > 0 else stop - 1 - along
                least = np.int64(depth[y, x]) or 255
                for neighbour in range(4):
                    v = y if neighbour == 3 else before
                    u = min(max(x - way if neighbour == 3 else x + neighbour - 1, 0), width - 1)
                    step = _STEP if neighbour & 1 else _DIAGONAL
                    if mask[v, u] != mask[y, x]:
                        least = min(least, step - 1)
                    elif depth[v, u]:
                        least = min(least, depth[v, u] + step)
                depth[y, x] = least


@lean_kernel
def _pick_samples(
    mask: np.ndarray,
    depth: np.ndarray,
    cell: int,
    step: int,
    reach: np.ndarray,
    sides: np.ndarray,
    mixed: np.ndarray,
) -> None:
    """Of every `step`th pixel, mark those just beyond the reach, and the cells of those within."""
    for v in range(sides.shape[0]):
        for u in range(sides.shape[1]):
            y, x = v * step, u * step
            if depth[y, x]:
                beyond = depth[y, x] / _STEP - reach[np.int64(mask[y, x]), y // cell, x // cell]
                if beyond < 0:
                    mixed[y // cell, x // cell] = True
                elif beyond < SAMPLED_DEPTH * cell:
                    sides[v, u] = 1 + mask[y, x]


@lean_kernel
def _unmix(
    picture: np.ndarray,
    first: int,
    mask: np.ndarray,
    runs: np.ndarray,
    cell: int,
    models: np.ndarray,
    model: np.ndarray,
    depth: np.ndarray,
) -> None:
    """Replace each depth along the runs by an opacity."""
    rows, columns = models.shape[:2]
    for run in range(len(runs)):
        y = runs[run, 0]
        down = max((y + 0.5) / cell - 0.5, 0.0)
        top, bottom, down = int(down), min(int(down) + 1, rows - 1), down % 1
        for x in range(runs[run, 1], runs[run, 2]):
            distance = depth[y, x] / _STEP
            if distance >= models[y // cell, int(x * (1 / cell)), _At.REACH.value + mask[y, x]]:
                depth[y, x] = 255 * mask[y, x]
                continue
            across = max((x + 0.5) / cell - 0.5, 0.0)
            left = int(across)
            right, across = min(left + 1, columns - 1), across - left
            for i in range(len(model)):
                upper = models[top, left, i] * (1 - across) + models[top, right, i] * across
                lower = models[bottom, left, i] * (1 - across) + models[bottom, right, i] * across
                model[i] = upper + down * (lower - upper)
            shape = _shape(mask, depth, y, x)
            depth[y, x] = _settle(picture[y, first + x], shape, distance, model)


@inner_kernel
def _shape(mask: np.ndarray, depth: np.ndarray, y: int, x: int) -> float:
    """The mask, with the steps of its edge smoothed."""
    if depth[y, x] > _STEP:
        return 1.0 if mask[y, x] else 0.0
    (height, width), blurred = mask.shape, 0
    for tap in range(9):
        v, u = y + tap // 3 - 1, x + tap % 3 - 1
        inside = mask[min(max(v, 0), height - 1), min(max(u, 0), width - 1)]
        blurred += inside * (1 + (v == y)) * (1 + (u == x))
    share = _share(0.5 + (blurred - 8) / 10)
    return max(share, 0.55) if mask[y, x] else min(share, 0.45)


@inner_kernel
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inner_kernel
def _settle(colour: np.ndarray, shape: float, distance: float, model: np.ndarray) -> int:
    """One pixel's opacity, from 0 to 255. Its colour becomes the inside's own."""
    outside, inside = model[_At.OUTSIDE.value :], model[_At.INSIDE.value :]
    mix, miss = model[_At.OFFSET.value], 0.0
    for channel in range(3):
        mix += model[_At.DIRECTION.value + channel] * colour[channel]
    mix = _share(mix)
    for channel in range(3):
        expected = outside[channel] + mix * (inside[channel] - outside[channel])
        miss += (colour[channel] - expected) ** 2
    # Colour counts for less far from the edge, and a third colour is no mix of the two.
    reach = model[_At.REACH.value + (shape > 0.5)]
    far, fade = _share((2 * distance - LEAST_REACH) / reach), _share(3 * (1 - distance / reach))
    trust = (1 - far) * model[_At.TRUST.value] + far * model[_At.FAR_TRUST.value + (shape > 0.5)]
    trust *= fade / (1 + (miss / (6 * model[_At.VARIANCE.value] + 600)) ** 2)
    low, high = model[_At.LOW.value], model[_At.HIGH.value]
    lean = mix - 0.5 + far * (shape * high - (1 - shape) * low)
    stretched = 0.5 + lean / max(1 - 2 * (low if lean < 0 else high), 0.2)
    opacity = shape + trust * (_share(stretched) - shape)

    backdrop = max(1 - opacity, trust * (1 - mix) * (1 - far))
    spill = -model[_At.OWN_TINT.value]
    for channel in range(3):
        own = colour[channel] + backdrop * (inside[channel] - outside[channel])
        own += backdrop * backdrop * trust * (inside[channel] - own)
        colour[channel] = int(min(max(own + 0.5, 0.0), 255.0))
        spill += colour[channel] * model[_At.HUE.value + channel]
    spill = max(spill, 0.0) * fade * model[_At.DESPILL.value]
    for channel in range(3):
        own = colour[channel] - spill * model[_At.HUE.value + channel]
        colour[channel] = int(min(max(own + 0.5, 0.0), 255.0))
    return int(255 * opacity + 0.5)
