"""Colours for the pixel classes, as (classes, 3) uint8 tables indexed by class number.

The hues are Okabe and Ito's, which stay apart under each kind of colour blindness. Body parts
need more classes than there are safe hues, so the right side is a darker shade of the left.
Garments and chains add a few of Paul Tol's hues.
"""

import numpy as np

from bodyseg.model.labels import Part

_BLACK = (0, 0, 0)
_ORANGE = (230, 159, 0)
_SKY = (86, 180, 233)
_GREEN = (0, 158, 115)
_YELLOW = (240, 228, 66)
_BLUE = (0, 114, 178)
_VERMILION = (213, 94, 0)
_PINK = (204, 121, 167)
_WHITE = (245, 245, 245)
_PURPLE = (170, 68, 153)
_INDIGO = (102, 85, 204)
_OLIVE = (153, 153, 51)

CLOTHING_COLOURS = np.array(
    [_BLACK, _VERMILION, _YELLOW, _BLUE, _ORANGE, _GREEN, _SKY, _PINK], np.uint8
)
GARMENT_COLOURS = np.array(
    [_BLACK, _VERMILION, _YELLOW, _SKY, _BLUE, _PURPLE, _ORANGE, _GREEN, _PINK, _WHITE, _INDIGO],
    np.uint8,
)
"""Hair, skin, tops, trousers and shoes have the colours of their like in `CLOTHING_COLOURS`."""
LIMB_COLOURS = np.array([_BLACK, _YELLOW, _BLUE, _ORANGE, _PINK, _GREEN, _SKY], np.uint8)

_SIDED = [_ORANGE, _PINK, _WHITE, _GREEN, _SKY, _VERMILION]
_SHADES = [np.multiply(colour, shade) for colour in _SIDED for shade in (1.0, 0.55)]
PART_COLOURS = np.array([*LIMB_COLOURS[: Part.TORSO + 1], *_SHADES], np.uint8)

PEOPLE_COLOURS = np.concatenate([[_BLACK], np.resize(CLOTHING_COLOURS[1:], (255, 3))]).astype(
    np.uint8
)
"""Black for nobody; then the hues in turn."""

LEFT_COLOUR, RIGHT_COLOUR, MIDDLE_COLOUR = _ORANGE, _SKY, _WHITE
"""For the bones of a drawn pose."""

CHAIN_COLOURS = np.array(
    [
        *(_SKY, _ORANGE, _GREEN, _PINK, _INDIGO, _VERMILION, _OLIVE, _BLUE),
        *(_PURPLE, (238, 51, 119), (140, 100, 70), (130, 140, 150)),
    ],
    np.uint8,
)
"""Lines in these show on both white and black."""
