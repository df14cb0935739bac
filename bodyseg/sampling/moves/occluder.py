"""Adding, removing and reshaping the occluder."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.density import OCCLUDER_MARGIN, OCCLUDER_RADII
from bodyseg.model.scene import Field, Stage
from bodyseg.randomness import choose, normal, uniform


@inner_kernel
def occlude(state: np.ndarray, stage: Stage, stream: np.ndarray) -> float:
    """A birth or a death, with the capsule redrawn from its prior; or a nudge to a present one."""
    capsule, size = state[Field.OCCLUDER.value :], max(stage.width, stage.height)
    toggle_chance = 0.2  # of a present occluder; an absent one always toggles
    present = state[Field.OCCLUDED.value]
    if present and uniform(stream) > toggle_chance:
        what, step = choose(stream, 3), size * (0.015 if uniform(stream) < 0.5 else 0.06)
        for index in range(2 * what, min(2 * what + 2, 5)):
            capsule[index] += step * normal(stream)
        return 0.0
    for index in range(4):
        extent = stage.height if index % 2 else stage.width
        capsule[index] = extent / 2 + (uniform(stream) - 0.5) * (
            extent + 2 * OCCLUDER_MARGIN * size
        )
    thinnest, thickest = OCCLUDER_RADII
    capsule[4] = size * (thinnest + uniform(stream) * (thickest - thinnest))
    state[Field.OCCLUDED.value] = 1 - present
    return np.log(toggle_chance) * (-1 if present else 1)
