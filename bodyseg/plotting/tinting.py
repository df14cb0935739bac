"""Colouring a picture by its classes of clothing."""

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.plotting.palette import CLOTHING_COLOURS

_TINT_OPACITY = 140  # of 256
_TINTS = np.pad(CLOTHING_COLOURS, ((0, 0), (0, 1))).astype(np.uint8).view(np.uint32).ravel()


def tint(pixels: np.ndarray, clothing: np.ndarray) -> None:
    """Colour (height, width, 4) pixels by their `Clothing` classes, in place."""
    words = pixels.view(np.uint32).reshape(clothing.shape)
    _tint(words, np.require(clothing, np.uint8, ["C", "W"]), _TINTS)


@lean_kernel
def _tint(words: np.ndarray, clothing: np.ndarray, tints: np.ndarray) -> None:
    """Two channels at a time are mixed in one word, with a byte of room above each."""
    lanes, kept = np.uint32(0x00FF00FF), np.uint32(256 - _TINT_OPACITY)
    for y in range(words.shape[0]):
        for x in range(words.shape[1]):
            if clothing[y, x]:
                word, colour = words[y, x], tints[min(clothing[y, x], len(tints) - 1)]
                even = (word & lanes) * kept + (colour & lanes) * _TINT_OPACITY
                odd = (word >> 8 & lanes) * kept + (colour >> 8 & lanes) * _TINT_OPACITY
                words[y, x] = even >> 8 & lanes | odd & lanes << 8
