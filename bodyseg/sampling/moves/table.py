"""Every move: its name, how often it is tried, its first step size, and how it is called."""

from enum import IntEnum

import numpy as np

from bodyseg.core.jit import lean_kernel
from bodyseg.model.density import Mixture
from bodyseg.model.scene import Stage
from bodyseg.model.skeleton import FIRST_LEVEL
from bodyseg.randomness import choose, uniform
from bodyseg.sampling.moves.background import reband
from bodyseg.sampling.moves.clothing import restyle
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.crossover import crossover
from bodyseg.sampling.moves.depth import relayer
from bodyseg.sampling.moves.edge_guided import ENDS, aim_limb
from bodyseg.sampling.moves.exchange import exchange
from bodyseg.sampling.moves.map_guided import jump_to_maps
from bodyseg.sampling.moves.occluder import occlude
from bodyseg.sampling.moves.perturb import nudge_joint, shift, swing, widen, zoom
from bodyseg.sampling.moves.pose_guided import borrow
from bodyseg.sampling.moves.prior_draw import redraw, slide


class Move(IntEnum):
    JOINT = 0
    SHIFT = 1
    SWING = 2
    WIDTH = 3
    ZOOM = 4
    SLIDE = 5
    CROSSOVER = 6
    DEPTH = 7
    MARGINAL = 8
    CONDITIONAL = 9
    VIEWPOINT = 10
    CLOTHING = 11
    BACKGROUND = 12
    OCCLUDER = 13
    PARALLEL_EDGES = 14
    KEYPOINT_MAPS = 15
    DETECTED_POSE = 16
    PREVIOUS_LEVEL = 17


# move: (share of the steps, first step size or 0 if it has none)
_TABLE = {
    Move.JOINT: (18, 0.015),
    Move.SHIFT: (10, 0.012),
    Move.SWING: (8, 0.15),
    Move.WIDTH: (10, 0.15),
    Move.ZOOM: (3, 0.02),
    Move.SLIDE: (4, 0.3),
    Move.CROSSOVER: (3, 0),
    Move.DEPTH: (2, 0.3),
    Move.MARGINAL: (1, 0),
    Move.CONDITIONAL: (6, 0),
    Move.VIEWPOINT: (5, 0),
    Move.CLOTHING: (12, 0),
    Move.BACKGROUND: (4, 0),
    Move.OCCLUDER: (3, 0),
    Move.PARALLEL_EDGES: (3, 0),
    Move.KEYPOINT_MAPS: (30, 0),
    Move.DETECTED_POSE: (5, 0),
    Move.PREVIOUS_LEVEL: (1, 0),
}
SHARES, FIRST_STEPS = np.array([_TABLE[move] for move in Move], float).T.copy()


@lean_kernel
def propose(
    move: int,
    step: float,
    state: np.ndarray,
    setting: tuple[Mixture, Stage, Guides],
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """Edit `state` by one move, and return the log Hastings factor."""
    prior, stage, guides = setting
    joint = guides.joints[choose(stream, len(guides.joints))]
    step *= 0.5 if uniform(stream) < 0.6 else 1.75  # parts differ in how tightly they are held
    if move == Move.JOINT.value:
        return nudge_joint(state, joint, step, stream)
    if move == Move.SHIFT.value:
        return shift(state, joint, step, stream)
    if move == Move.SWING.value:
        return swing(state, joint, step, stream)
    if move == Move.WIDTH.value:
        return widen(state, joint, step, stream)
    if move == Move.ZOOM.value:
        return zoom(state, joint, step, stream)
    if move == Move.SLIDE.value:
        return slide(state, joint, step, prior, work, stream)
    if move == Move.CROSSOVER.value:
        return crossover(state, stream)
    if move == Move.DEPTH.value:
        return relayer(state, step, stream)
    if move in (Move.MARGINAL.value, Move.CONDITIONAL.value):
        return redraw(state, joint, move == Move.CONDITIONAL.value, prior, work, stream)
    if move == Move.VIEWPOINT.value:
        return exchange(state, prior, work, stream)
    if move == Move.CLOTHING.value:
        return restyle(state, stream)
    if move == Move.BACKGROUND.value:
        return reband(state, stage, stream)
    if move == Move.OCCLUDER.value:
        return occlude(state, stage, stream)
    if move == Move.PARALLEL_EDGES.value:
        limbs = 0
        for end in ENDS:  # they join the search in this order
            limbs += FIRST_LEVEL[end] <= guides.level
        return aim_limb(state, ENDS[choose(stream, limbs)], guides.lines, stage, work, stream)
    if move == Move.KEYPOINT_MAPS.value:
        return jump_to_maps(state, guides.spots, stage, stream)
    if move in (Move.DETECTED_POSE.value, Move.PREVIOUS_LEVEL.value):
        pool = guides.poses if move == Move.DETECTED_POSE.value else guides.previous
        return borrow(state, joint, pool, stream)
    raise NotImplementedError("a Move has no branch in propose")
