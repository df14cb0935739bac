"""Changing the clothes, the hair and the way that the head faces."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field
from bodyseg.randomness import choose, normal, uniform

_JUMP_OF = {
    Field.SLEEVE: 1.0,
    Field.TROUSER: 1.0,
    Field.HEM: 0.5,
    Field.SKIRT: 1.0,
    Field.HAIR: 0.6,
    Field.HAIRLINE: 0.3,
    Field.GAZE: 0.8,
}
_FIELDS, _JUMPS = np.array(list(_JUMP_OF)), np.array(list(_JUMP_OF.values()))


@inner_kernel
def restyle(state: np.ndarray, stream: np.ndarray) -> float:
    """Change one attribute a little, or by enough to reach another length or garment."""
    attribute = choose(stream, len(_JUMPS))
    size = _JUMPS[attribute] * (1.0 if uniform(stream) < 0.5 else 0.2)
    state[_FIELDS[attribute]] += size * normal(stream)
    return 0.0
