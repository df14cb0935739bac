"""The one scene that a result gives."""

import numpy as np

from bodyseg.model.scene import Field, Scene
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Trace


def typical_best(trace: Trace) -> Scene:
    """The best sample, with the posterior's median lengths of sleeve and trouser."""
    scene, lengths = trace.best, slice(Field.SLEEVE, Field.TROUSER + 1)
    scene.state[lengths] = np.median(trace.samples.states[..., lengths], axis=(0, 1))
    return scene


def shown_states(posterior: Posterior, trace: Trace, most: int) -> np.ndarray:
    """(n, STATE_SIZE) the scenes whose renderings the labels are made from."""
    return trace.thinned(most)


def fitted_scene(posterior: Posterior, trace: Trace) -> Scene:
    """The one scene that fits the person best, in the picture's pixels."""
    return typical_best(trace)
