"""The scenes that stand for the posterior where a close fit matters more than honest spread."""

import numpy as np

from bodyseg.likelihood.terms import LATE_TERMS
from bodyseg.model.scene import Field, Scene
from bodyseg.model.skeleton import LEVELS
from bodyseg.sampling.chain import Chain
from bodyseg.sampling.metropolis import Run
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.posterior import Level, Posterior
from bodyseg.sampling.trace import Trace

FITTING_LEVEL, FIGURE_GAIN = Level(parts=LEVELS - 1, size=52), 4.0
FITTING_SHARE = 0.7  # of the steps that the chains sampled
FEWEST_FITTING_STEPS, MOST_FITTING_STEPS = 80, 1700
_JUMPS = [Move.KEYPOINT_MAPS, Move.DETECTED_POSE, Move.CROSSOVER, Move.VIEWPOINT, Move.MARGINAL]
_JUMPS += [Move.SWEEP, Move.OWN]


def shown_states(posterior: Posterior, trace: Trace, most: int) -> np.ndarray:
    """(n, STATE_SIZE) the scenes whose renderings the labels are made from."""
    return trace.sharpest.thinned(most)


def fitted_scene(posterior: Posterior, trace: Trace) -> Scene:
    """The one scene that fits the person best, in the picture's pixels.

    If the warm-up had no cold level, this is the sample whose rendering fits best, improved by a
    cold run for all but the shortest chains. The lengths of sleeve and trouser are medians, which
    are steadier.
    """
    level, lengths = trace.sharpest, [Field.SLEEVE, Field.TROUSER]
    scene = level.best
    if not level.cold:
        fits = level.terms[..., LATE_TERMS].sum(axis=-1)
        scene = Scene(level.states[np.unravel_index(fits.argmax(), fits.shape)].astype(float))
        steps = int(min(FITTING_SHARE * trace.checkpoint.taken.sum(), MOST_FITTING_STEPS))
        if steps >= FEWEST_FITTING_STEPS and posterior.likelihood != "cut":
            chain = Chain(posterior.outlined(FIGURE_GAIN), ~trace.checkpoint.streams[0], _JUMPS)
            chain.enter(FITTING_LEVEL)
            chain.place(scene.state)
            records = chain.advance(Run(0, steps, 4, True))
            level = level._replace(records=records[None, len(records) // 2 :])
            scene = level.best
    scene.state[lengths] = np.median(level.states[..., lengths], axis=(0, 1))
    return scene
