"""Changing the background's bands."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.scene import Field, Stage
from bodyseg.randomness import choose, normal, uniform


@inner_kernel
def reband(state: np.ndarray, stage: Stage, stream: np.ndarray) -> float:
    """Nudge an edge between bands, put it anywhere, or turn all the bands a quarter."""
    edge, kind = Field.BAND_EDGES.value + choose(stream, stage.bands - 1), uniform(stream)
    if kind < 0.75:
        state[edge] += 0.03 * normal(stream)
    elif kind < 0.95:
        state[edge] = uniform(stream)
    else:
        state[Field.VERTICAL_BANDS.value] = 1 - state[Field.VERTICAL_BANDS.value]
    return 0.0
