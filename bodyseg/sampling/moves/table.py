"""Every move: its name, how often it is tried, its first step size, and how it is called."""

from enum import IntEnum

import numba
import numpy as np

from bodyseg.model.density import Mixture
from bodyseg.model.scene import Stage
from bodyseg.model.skeleton import FIRST_LEVEL
from bodyseg.randomness import choose, uniform
from bodyseg.sampling.moves.background import reband
from bodyseg.sampling.moves.clothing import restyle
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.crossover import crossover
from bodyseg.sampling.moves.depth import relayer
from bodyseg.sampling.moves.details import refresh
from bodyseg.sampling.moves.edge_guided import ENDS, aim_limb
from bodyseg.sampling.moves.exchange import exchange
from bodyseg.sampling.moves.map_guided import jump_to_maps
from bodyseg.sampling.moves.occluder import occlude
from bodyseg.sampling.moves.perturb import nudge_joint, shift, swing, widen, zoom
from bodyseg.sampling.moves.pose_guided import borrow
from bodyseg.sampling.moves.prior_draw import redraw, slide
from bodyseg.sampling.moves.sweep import sweep


class Move(IntEnum):
    """The table of moves. Files store their names, so the order is free.

    A line has the move's share of the steps in a cold search, its share where the rendered terms
    are softened, and its first step size if it has one.
    """

    row: tuple[float, float, float]

    def __new__(cls, cold_share: float, soft_share: float, first_step: float = 0.0) -> "Move":
        move = int.__new__(cls, len(cls.__members__))
        move._value_, move.row = int(move), (cold_share, soft_share, first_step)
        return move

    JOINT = 18, 2, 0.015
    SHIFT = 10, 1, 0.012
    SWING = 8, 1, 0.15
    WIDTH = 10, 0, 0.15
    ZOOM = 3, 0.5, 0.02
    SLIDE = 4, 0, 0.3
    CROSSOVER = 3, 1
    DEPTH = 2, 0, 0.3
    MARGINAL = 1, 0
    CONDITIONAL = 6, 1
    VIEWPOINT = 5, 0
    CLOTHING = 12, 4
    BACKGROUND = 4, 3
    OCCLUDER = 3, 2
    PARALLEL_EDGES = 3, 0
    KEYPOINT_MAPS = 30, 0
    DETECTED_POSE = 5, 0
    PREVIOUS_LEVEL = 1, 0
    SWEEP = 2, 60, 40
    DETAILS = 0, 10, 0.7
    # Only `run_slowly` makes these two.
    EXCURSION = 200, 150  # many steps on the rendered labels, judged once on the cut ones
    OWN = 30, 20  # the user's `moves`


COLD_SHARES, SOFT_SHARES, FIRST_STEPS = np.array([move.row for move in Move], float).T.copy()


@numba.njit(inline="always")  # compiled apart, every move would be optimised once more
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
    if move == Move.SWEEP.value:
        return sweep(state, step, setting, work, stream)
    if move == Move.DETAILS.value:
        return refresh(state, step, prior, guides.split, work, stream)
    raise NotImplementedError("a Move has no branch in propose")
