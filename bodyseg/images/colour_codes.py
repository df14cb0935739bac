"""Converting to sRGB by the colour codes of ITU-T H.273, which HEIC, AVIF and PNG files carry."""

import re
from typing import NamedTuple

import numpy as np
from PIL import Image

HDR_WHITE = 203  # cd/m² of diffuse white, by ITU-R BT.2408
_LINEAR, _PQ, _HLG = 8, 16, 18
_KNEE = 0.8  # light above this is pressed together, as far as the brightest needs
_LEVELS = 2**14
_STRIP_ROWS = 64

_D65 = (0.3127, 0.3290)
_SRGB = ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_WIDE_PRIMARIES = {9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)), 11: _P3, 12: _P3}
_LUMINANCE_2020 = np.array([0.2627, 0.6780, 0.0593], np.float32)
_CODES_IN_HEADER = {
    "AVIF": re.compile(rb"\0\0\0\x13colrnclx\0(.)\0(.)", re.DOTALL),
    "PNG": re.compile(rb"\0\0\0\x04cICP(.)(.)\0\x01", re.DOTALL),
}


class ColourCodes(NamedTuple):
    primaries: int
    transfer: int

    @property
    def hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)


def colour_codes(image: Image.Image, header: bytes) -> ColourCodes | None:
    """None if there are none, or they are as good as sRGB. Pillow hands over only HEIC's."""
    if stated := image.info.get("nclx_profile"):
        codes = ColourCodes(stated["color_primaries"], stated["transfer_characteristics"])
    elif image.format in _CODES_IN_HEADER and (m := _CODES_IN_HEADER[image.format].search(header)):
        codes = ColourCodes(ord(m[1]), ord(m[2]))
    elif image.info.get("gamma") == 1 and "srgb" not in image.info:
        codes = ColourCodes(1, _LINEAR)
    else:
        return None
    differs = codes.hdr or codes.transfer == _LINEAR or codes.primaries in _WIDE_PRIMARIES
    return codes if differs else None


def coded_to_srgb(image: Image.Image, codes: ColourCodes) -> Image.Image:
    """An RGB picture in sRGB. HDR's diffuse white becomes white, or nearly so if there is more."""
    signal = np.array(image)
    peak = max(float(_light(signal[::8, ::8], codes).max()), 1) if codes.hdr else 1
    linear = np.linspace(0, 1, _LEVELS)
    curve = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    encoded = np.rint(255 * curve).astype(np.uint8)
    for top in range(0, len(signal), _STRIP_ROWS):
        light = _light(signal[top : top + _STRIP_ROWS], codes)
        if peak > 1:
            over = np.maximum(light - _KNEE, 0)
            light += over / (1 + over * (1 / (1 - _KNEE) - 1 / (peak - _KNEE))) - over
        levels = (light.clip(0, 1) * (_LEVELS - 1) + 0.5).astype(np.uint16)
        signal[top : top + _STRIP_ROWS] = encoded[levels]
    return Image.fromarray(signal)


def _light(signal: np.ndarray, codes: ColourCodes) -> np.ndarray:
    """Linear sRGB, in which diffuse white is 1."""
    light = _decoded(np.linspace(0, 1, 256), codes.transfer).astype(np.float32)[signal]
    if codes.transfer == _HLG:  # as on the reference display of 1,000 cd/m², with gamma 1.2
        light *= 1000 / HDR_WHITE * (light @ _LUMINANCE_2020)[..., None] ** 0.2
    primaries = _WIDE_PRIMARIES.get(codes.primaries, _SRGB)
    return light @ np.linalg.solve(_to_xyz(_SRGB), _to_xyz(primaries)).T.astype(np.float32)


def _decoded(signal: np.ndarray, transfer: int) -> np.ndarray:
    if transfer == _PQ:
        power = signal ** (32 / 2523)
        ratio = np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
        return 10_000 / HDR_WHITE * ratio ** (8192 / 1305)
    if transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper)
    if transfer == _LINEAR:
        return signal
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: tuple[tuple[float, float], ...]) -> np.ndarray:
    columns = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65)]).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])
