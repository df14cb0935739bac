"""The scenes that stand for the posterior where a close fit matters more than honest spread."""

import numpy as np

from bodyseg.model.scene import Field, Scene
from bodyseg.sampling.chain import Chain
from bodyseg.sampling.levels import GUIDED_LADDER
from bodyseg.sampling.metropolis import Run
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.posterior import Posterior
from bodyseg.sampling.trace import Trace

FITTING_SHARE = 0.4  # of the steps that the chains sampled
FEWEST_FITTING_STEPS, MOST_FITTING_STEPS = 40, 1500
_JUMPS = [Move.KEYPOINT_MAPS, Move.DETECTED_POSE, Move.CROSSOVER, Move.VIEWPOINT, Move.MARGINAL]
_JUMPS += [Move.SWEEP, Move.OWN]


def shown_states(posterior: Posterior, trace: Trace, most: int) -> np.ndarray:
    """(n, STATE_SIZE) the scenes whose renderings the labels are made from."""
    return trace.sharpest.thinned(most)


def fitted_scene(posterior: Posterior, trace: Trace) -> Scene:
    """The one scene that fits the person best, in the picture's pixels.

    If the warm-up had no cold level, all but the shortest runs take a cold run from the best
    sample. The lengths of sleeve and trouser are medians, which are steadier.
    """
    level, lengths = trace.sharpest, [Field.SLEEVE, Field.TROUSER]
    steps = int(min(FITTING_SHARE * trace.checkpoint.taken.sum(), MOST_FITTING_STEPS))
    if steps >= FEWEST_FITTING_STEPS and not level.cold and posterior.likelihood != "cut":
        chain = Chain(posterior, ~trace.checkpoint.streams[0], without=_JUMPS)
        chain.enter(GUIDED_LADDER[-1]._replace(cold=True))
        chain.place(trace.best.state)
        records = chain.advance(Run(0, steps, 4, True))
        level = level._replace(records=records[None, len(records) // 2 :])
    scene = level.best
    scene.state[lengths] = np.median(level.states[..., lengths], axis=(0, 1))
    return scene
