"""Moving parts up and down the depth layers."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.labels import Part
from bodyseg.model.scene import Field
from bodyseg.randomness import choose, normal, uniform


@inner_kernel
def relayer(state: np.ndarray, step: float, stream: np.ndarray) -> float:
    """Bring one part nearer or take it farther, alone or with the rest of its limb."""
    part, change = 1 + choose(stream, Part.RIGHT_FOOT.value), step * normal(stream)
    last = part
    if part >= Part.LEFT_UPPER_ARM.value and uniform(stream) < 0.5:
        last = Part.RIGHT_HAND.value if part <= Part.RIGHT_HAND.value else Part.RIGHT_FOOT.value
    for moved in range(part, last + 1, 2):
        state[Field.DEPTHS.value + moved - 1] += change
    return 0.0
