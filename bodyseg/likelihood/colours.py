"""A picture's colours: Lab values, its own palette, and what each colour says about clothing."""

import functools
from pathlib import Path

import numpy as np

from bodyseg.core.jit import kernel
from bodyseg.core.storage import PathLike, cache_by_file, load_arrays, model_file
from bodyseg.model.labels import Clothing
from bodyseg.model.layout import stored_array
from bodyseg.model.models import MODELS

PALETTE_SIZE = 64
CHROMA_GAIN = 3.0  # hue tells garments apart; lightness mostly tells folds apart
COLOUR_BINS = 16  # a channel, in the table of learned colours
FILE_NAME, FORMAT, VERSION = "colours.npz", "colour table", 1

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)
_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2127, 0.7151, 0.0722], [0.0178, 0.1095, 0.8727]])


def to_lab(picture: np.ndarray) -> np.ndarray:
    """(3, H, W) CIE Lab of an sRGB picture. scikit-image's takes longer than a `fast` run."""
    xyz = _to_xyz(np.array(picture, np.uint8, order="C"))
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@kernel
def _to_xyz(picture: np.ndarray) -> np.ndarray:
    height, width, _ = picture.shape
    xyz = np.empty((3, height, width), np.float32)
    for y in range(height):
        for x in range(width):
            pixel = picture[y, x]
            red, green, blue = _LINEAR[pixel[0]], _LINEAR[pixel[1]], _LINEAR[pixel[2]]
            for row in range(3):
                xyz[row, y, x] = _XYZ[row, 0] * red + _XYZ[row, 1] * green + _XYZ[row, 2] * blue
    return xyz


def find_palette(lab: np.ndarray, rounds: int = 4) -> np.ndarray:
    """(64, 3) k-means colours of a picture, started from pixels spread over it."""
    pixels = np.ascontiguousarray(lab).reshape(3, -1)
    spread = (np.arange(PALETTE_SIZE) * 0.618034 % 1 * pixels.shape[1]).astype(int)
    palette = pixels[:, spread].T.copy()
    for _ in range(rounds):
        _move_to_means(pixels, _nearest(pixels, palette), palette)
    return palette


@kernel
def _move_to_means(pixels: np.ndarray, nearest: np.ndarray, palette: np.ndarray) -> None:
    sums = np.zeros((len(palette), 4))
    for pixel in range(len(nearest)):
        sums[nearest[pixel], 3] += 1
        for channel in range(3):
            sums[nearest[pixel], channel] += pixels[channel, pixel]
    for colour in range(len(palette)):
        for channel in range(3 if sums[colour, 3] else 0):
            palette[colour, channel] = sums[colour, channel] / sums[colour, 3]


def palette_indices(lab: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """The nearest palette colour to each pixel."""
    return _nearest(np.ascontiguousarray(lab).reshape(3, -1), palette).reshape(lab.shape[1:])


@kernel
def _nearest(pixels: np.ndarray, palette: np.ndarray) -> np.ndarray:
    count, block, gain = pixels.shape[1], 512, np.float32(CHROMA_GAIN**2)
    nearest, best = np.empty(count, np.uint8), np.empty(block, np.int32)
    for start in range(0, count, block):
        size = min(block, count - start)
        lights, reds, yellows = pixels[0, start:], pixels[1, start:], pixels[2, start:]
        for pixel in range(size):
            best[pixel] = 2**31 - 1
        for colour in range(len(palette)):
            light, red, yellow = palette[colour, 0], palette[colour, 1], palette[colour, 2]
            for pixel in range(size):
                dl, da, db = lights[pixel] - light, reds[pixel] - red, yellows[pixel] - yellow
                distance = np.int32(np.float32(8) * (dl * dl + gain * (da * da + db * db)))
                # The index rides in the low bits, so that one vectorised minimum finds both.
                best[pixel] = min(best[pixel], np.int32(distance * PALETTE_SIZE + colour))
        for pixel in range(size):
            nearest[start + pixel] = best[pixel] % PALETTE_SIZE
    return nearest


def colour_bins(picture: np.ndarray) -> np.ndarray:
    """Each pixel's column in a table of learned colours."""
    bins = (picture // (256 // COLOUR_BINS)).astype(np.intp)
    return (bins[..., 0] * COLOUR_BINS + bins[..., 1]) * COLOUR_BINS + bins[..., 2]


def load_colour_table(model: str, priors: PathLike | None = None) -> np.ndarray:
    """(7, bins) log of how much likelier a colour is in each `Clothing` class than elsewhere."""
    if MODELS[model].fixed_skin:
        return _fixed_skin_table()
    return _read_table(model_file(FILE_NAME, priors))


@cache_by_file
def _read_table(path: Path) -> np.ndarray:
    stored, shape = load_arrays(path, FORMAT, VERSION), (len(Clothing) - 1, COLOUR_BINS**3)
    return stored_array(stored, "log_ratios", shape, path, (-100, 100)).astype(np.float32)


@functools.cache
def _fixed_skin_table() -> np.ndarray:
    """The body paper's Gaussian over Cb and Cr, against an even spread of photos' chroma."""
    centres = (np.indices((COLOUR_BINS,) * 3).reshape(3, -1) + 0.5) * (256 / COLOUR_BINS)
    blue = 128 + np.array([-0.168736, -0.331264, 0.5]) @ centres
    red = 128 + np.array([0.5, -0.418688, -0.081312]) @ centres
    log_ratio = 2.5 - 0.5 * (((blue - 102) / 14) ** 2 + ((red - 153) / 12) ** 2)
    table = np.zeros((len(Clothing), COLOUR_BINS**3), np.float32)
    table[[Clothing.FACE, Clothing.ARMS, Clothing.LEGS]] = np.maximum(log_ratio, -4)
    return table[1:]
