"""How far sleeves and trousers reach, read from the labels."""

import numpy as np

from bodyseg.model.labels import LIMB_OF_PART, Clothing, Limb
from bodyseg.model.scene import LENGTH_NAMES, LENGTH_REACHES

LEAST_SHARE = 0.015  # of the person: less of a limb than this says nothing
HAND = 0.3  # the share of a lower arm's pixels that the longest sleeve leaves bare


def cloth_lengths(mask: np.ndarray, clothing: np.ndarray, parts: np.ndarray) -> tuple[str, str]:
    """The names of the sleeves' length and of the trousers' or skirt's."""
    pairs = LIMB_OF_PART[parts[mask]] * len(Clothing) + clothing[mask]
    counts = np.bincount(pairs, minlength=len(Limb) * len(Clothing)).reshape(len(Limb), -1)
    cloth = counts[:, [Clothing.UPPER, Clothing.LOWER]].sum(axis=1)
    least = max(LEAST_SHARE * len(pairs), 1)
    arms, legs = [Limb.UPPER_ARM, Limb.LOWER_ARM], [Limb.UPPER_LEG, Limb.LOWER_LEG]
    return (
        _length(cloth[arms], counts[arms, Clothing.ARMS], least, 1 - HAND),
        _length(cloth[legs], counts[legs, Clothing.LEGS], least, 1.0),
    )


def _length(cloth: np.ndarray, skin: np.ndarray, least: float, fullest: float) -> str:
    """The reach is 1 at the elbow or knee, and 2 at the wrist or ankle."""
    seen = cloth + skin >= least
    upper, lower = cloth / np.maximum(cloth + skin, 1)
    lower = min(lower / fullest, 1)
    if not seen[1]:  # cloth that covers all that shows is taken to go on
        lower = float(not seen[0] or upper > 0.85)
    if not seen[0]:
        upper = float(lower > 0.1)
    return LENGTH_NAMES[np.abs(LENGTH_REACHES - upper - lower).argmin()]
