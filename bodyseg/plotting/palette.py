"""Colours for the pixel classes, as (classes, 3) uint8 tables indexed by class number.

The hues are Okabe and Ito's, which stay apart under each kind of colour blindness. Body parts
need more classes than there are safe hues, so the right side is a darker shade of the left.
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

CLOTHING_COLOURS = np.array(
    [_BLACK, _VERMILION, _YELLOW, _BLUE, _ORANGE, _GREEN, _SKY, _PINK], np.uint8
)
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
