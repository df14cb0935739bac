"""Writing PNG files quickly: one filter for all rows, and ISA-L's deflate, which frees the GIL."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from isal import isal_zlib
from PIL import Image

from bodyseg.core.jit import lean_kernel

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPE_OF_CHANNELS = {1: 0, 3: 2, 4: 6}
_INDEXED = 3
_UP_FILTER = 2
_STRIP_PIXELS = 2**17  # a strip stays in the processor's cache


def write_png(
    path: Path,
    picture: np.ndarray | Image.Image,
    palette: np.ndarray | None = None,
    opaque: bool = False,
) -> None:
    """Write the pixels, and no metadata.

    Parameters
    ----------
    picture : grey, RGB or RGBA, of uint8 or uint16.
    palette : (colours, 3) uint8, which a uint8 grey picture's values then index.
    opaque : whether to leave out the last of four uint8 channels.
    """
    width, height = picture.size if isinstance(picture, Image.Image) else picture.shape[1::-1]
    first = _rows(picture, 0, 1, opaque)
    channels = first[0, 0].size
    kind = _COLOUR_TYPE_OF_CHANNELS[channels] if palette is None else _INDEXED
    strip = max(_STRIP_PIXELS // width, 1)
    filtered = np.full((strip, 1 + first.nbytes), _UP_FILTER, np.uint8)
    above, packer = np.zeros(first.nbytes, np.uint8), isal_zlib.compressobj(1)
    with path.open("wb") as file:
        file.write(_SIGNATURE)
        _chunk(file, b"IHDR", struct.pack(">IIBB3x", width, height, 8 * first.itemsize, kind))
        if palette is not None:
            _chunk(file, b"PLTE", palette.tobytes())
        for top in range(0, height, strip):
            values = _rows(picture, top, min(top + strip, height), opaque)
            big_endian = np.ascontiguousarray(values, values.dtype.newbyteorder(">"))
            rows = big_endian.view(np.uint8).reshape(len(values), -1)
            np.subtract(rows[0], above, out=filtered[0, 1:])
            np.subtract(rows[1:], rows[:-1], out=filtered[1 : len(rows), 1:])
            above = rows[-1]
            if packed := packer.compress(filtered[: len(rows)].data):
                _chunk(file, b"IDAT", packed)
        _chunk(file, b"IDAT", packer.flush())
        _chunk(file, b"IEND", b"")


def _rows(picture: np.ndarray | Image.Image, top: int, bottom: int, opaque: bool) -> np.ndarray:
    if isinstance(picture, Image.Image):
        return np.asarray(picture.crop((0, top, picture.width, bottom)))
    if opaque:
        packed = np.empty((bottom - top, picture.shape[1], 3), np.uint8)
        _pack(picture[top:bottom].ravel(), packed.ravel())
        return packed
    return picture[top:bottom]


@lean_kernel
def _pack(fours: np.ndarray, threes: np.ndarray) -> None:
    for pixel in range(len(fours) // 4):
        for channel in range(3):
            threes[3 * pixel + channel] = fours[4 * pixel + channel]


def _chunk(file: BinaryIO, name: bytes, data: bytes) -> None:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(name))
    file.writelines([struct.pack(">I4s", len(data), name), data, struct.pack(">I", checksum)])
