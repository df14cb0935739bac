"""Changing the clothes, the hair and the way that the head faces."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field
from bodyseg.randomness import choose, normal, uniform

_JUMPS = np.array([1.0, 1.0, 0.5, 1.0, 0.6, 0.3, 0.8])  # from SLEEVE to GAZE


@inner_kernel
def restyle(state: np.ndarray, stream: np.ndarray) -> float:
    """Change one attribute a little, or by enough to reach another length or garment."""
    attribute = choose(stream, len(_JUMPS))
    size = _JUMPS[attribute] * (1.0 if uniform(stream) < 0.5 else 0.2)
    state[Field.SLEEVE.value + attribute] += size * normal(stream)
    return 0.0
