"""Handing a body and its clothes over to another viewpoint's model."""

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.model.density import Mixture, component_of, to_residual
from bodyseg.model.scene import SHAPE_SIZE, Field
from bodyseg.model.skeleton import Joint
from bodyseg.randomness import choose, uniform
from bodyseg.sampling.moves.prior_draw import adopt


def _followers() -> np.ndarray:
    """Sets of coordinates that keep their offset from the model's mean rather than their value."""
    follows = np.zeros((4, SHAPE_SIZE), bool)
    follows[1:, Field.GAZE] = follows[1:, Field.DEPTHS.span] = True
    follows[2:, 2 * Joint.NOSE : Field.LOG_RADII] = True
    for pair in (Joint.LEFT_SHOULDER, Joint.LEFT_HIP, Joint.LEFT_TOES):
        follows[3, 2 * pair : 2 * pair + 4] = True
    return follows


_FOLLOWERS = _followers()


@inner_kernel
def exchange(state: np.ndarray, prior: Mixture, work: np.ndarray, stream: np.ndarray) -> float:
    """Change viewpoint or component. The limbs and clothes stay; what shows the turn may follow."""
    views, components = prior.log_weight.shape
    view, component = component_of(state)
    old, new = work[0], work[1]
    log_factor = to_residual(state, prior.mean[view, component], prior.polar, old)
    turn = choose(stream, 3) - 1 if uniform(stream) < 0.7 else choose(stream, views)
    view = (view + turn) % views
    if turn == 0 or uniform(stream) < 0.3:
        component = choose(stream, components)
    state[Field.VIEWPOINT.value], state[Field.COMPONENT.value] = view, component
    to_residual(state, prior.mean[view, component], prior.polar, new)
    follows = _FOLLOWERS[choose(stream, len(_FOLLOWERS))]
    for index in range(SHAPE_SIZE):
        if follows[index]:
            new[index] = old[index]
    return log_factor + adopt(state, prior.mean[view, component], prior.polar, new)
