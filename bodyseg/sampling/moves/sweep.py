"""Many cheap steps on the keypoints alone, offered as one proposal (Liu's surrogate transitions).

The inner steps keep the surrogate: the prior's marginal over keypoints, scale and component,
times the keypoint maps and viewpoint scores. Each is reversible, and a run of them is as likely
backward as forward, so the run is reversible too: its Hastings factor is the surrogate's ratio,
inverted. The details follow with their whitened offsets unchanged. What is left to judge is the
rendered terms, once.
"""

import math
from enum import IntEnum

import numpy as np

from bodyseg.core.jit import inner_kernel
from bodyseg.likelihood.marks import apartness, heat_at
from bodyseg.model.density import Mixture, component_of
from bodyseg.model.labels import FACE_POINTS, MIRRORED_KEYPOINT, Keypoint
from bodyseg.model.scene import Field, Stage, copy_values
from bodyseg.model.skeleton import IN_SUBTREE, JOINT_OF_KEYPOINT
from bodyseg.model.split import (
    KEYPOINT_ENTRIES,
    MARKED,
    UNMARKED,
    multiply,
    read_details,
    write_details,
)
from bodyseg.randomness import accept, choose, choose_weighted, normal, uniform
from bodyseg.sampling.moves.context import Guides
from bodyseg.sampling.moves.map_guided import chance_of, draw_spot, spot_density

# The chance that a keypoint is drawn from its map, and not from the prior given the rest; and the
# same for one that is thought to lie beyond the picture.
MAP_CHANCE, BEYOND_MAP_CHANCE = 0.8, 0.1
KEYPOINTS = len(Keypoint)
EVERY = KEYPOINTS  # as the subject of an update: the whole body
# An inner state is the keypoints' x and y, and then these.
_LOG_SCALE, _VIEW, _COMPONENT = range(MARKED, MARKED + 3)


class Update(IntEnum):
    JUMP = 0  # draw one keypoint afresh
    CARRY = 1  # shift a keypoint with all that hangs from it
    SWAP = 2  # exchange those with their twins
    SCALE = 3
    COMPONENT = 4


_BELOW = np.vstack([IN_SUBTREE[np.ix_(JOINT_OF_KEYPOINT, JOINT_OF_KEYPOINT)], [True] * KEYPOINTS])


def _cycle() -> np.ndarray:
    """Updates and their subjects. Neighbours are close on the body, so a short run is local."""
    head = [*range(KEYPOINTS)[FACE_POINTS], Keypoint.NECK, Keypoint.HEAD_TOP]
    turn = [(Update.COMPONENT, EVERY), (Update.SCALE, EVERY), (Update.COMPONENT, EVERY)]
    cycle = [*[(Update.JUMP, keypoint) for keypoint in 2 * head], (Update.CARRY, Keypoint.HEAD_TOP)]
    for top in (Keypoint.LEFT_SHOULDER, Keypoint.LEFT_HIP):
        left, right = (range(top + side, top + 6, 2) for side in (0, 1))
        jumps = [(Update.JUMP, keypoint) for keypoint in (*left, *right)]
        carries = [(Update.CARRY, left[1]), (Update.CARRY, right[1])]
        cycle += [*turn, *jumps, *[(Update.SWAP, keypoint) for keypoint in left], *jumps, *carries]
    return np.array([*cycle, (Update.SWAP, EVERY), (Update.CARRY, EVERY)])


_CYCLE = _cycle()


@inner_kernel
def _log_prior(inner: np.ndarray, offsets: np.ndarray, guides: Guides) -> float:
    """The surrogate less its maps. Leaves the keypoints' offsets from their mean in `offsets`."""
    split, view, component = guides.split, int(inner[_VIEW]), int(inner[_COMPONENT])
    mean, precision = split.mean[view, component], split.precision[view, component]
    score = split.log_weight[view, component] + guides.marks.viewpoint[view]
    shrink = math.exp(-inner[_LOG_SCALE])
    # Loops of a constant length this short would be unrolled, and not vectorised.
    for index in range(len(mean)):
        offsets[index] = inner[index] * shrink - mean[index]
    for row in range(len(mean)):
        pull = 0.0
        for column in range(len(mean)):
            pull += precision[row, column] * offsets[column]
        score -= 0.5 * offsets[row] * pull
    return score - (MARKED - 2) * inner[_LOG_SCALE]


@inner_kernel
def _rise_on_maps(old: np.ndarray, new: np.ndarray, stage: Stage, guides: Guides) -> float:
    """The change in the rest of the surrogate. Most keypoints stay put, and cost no look-up."""
    rise = 0.0
    for keypoint in range(KEYPOINTS):
        at, twin = 2 * keypoint, 2 * MIRRORED_KEYPOINT[keypoint]
        moved = old[at] != new[at] or old[at + 1] != new[at + 1]
        for sign in (-1, 1):
            inner = new if sign > 0 else old
            x, y = inner[at], inner[at + 1]
            apart = apartness(guides.marks, keypoint, x - inner[twin], y - inner[twin + 1])
            rise += sign * 0.5 * apart
            if moved:
                rise += sign * heat_at(guides.marks, stage, keypoint, x, y)
    return rise


@inner_kernel
def _jump(
    inner: np.ndarray,
    offsets: np.ndarray,
    keypoint: int,
    stage: Stage,
    guides: Guides,
    stream: np.ndarray,
) -> tuple[float, float]:
    """One whole inner step, at the cost of two rows of the precision.

    Returns the rise of `_log_prior`, and that of the whole surrogate.
    """
    precision = guides.split.precision[int(inner[_VIEW]), int(inner[_COMPONENT])]
    at, scale, pull_x, pull_y = 2 * keypoint, math.exp(inner[_LOG_SCALE]), 0.0, 0.0
    for column in range(len(precision)):
        pull_x += precision[at, column] * offsets[column]
        pull_y += precision[at + 1, column] * offsets[column]
    xx, xy, yy = precision[at, at], precision[at, at + 1], precision[at + 1, at + 1]
    determinant = xx * yy - xy * xy
    mean_x = inner[at] - scale * (yy * pull_x - xy * pull_y) / determinant
    mean_y = inner[at + 1] - scale * (xx * pull_y - xy * pull_x) / determinant
    map_chance = BEYOND_MAP_CHANCE if guides.marks.off_map[keypoint] > 0 else MAP_CHANCE
    map_chance *= guides.spots.size > 0
    if uniform(stream) < map_chance:
        new_x, new_y = draw_spot(guides.spots, stage, keypoint, stream)
    else:
        down = scale * normal(stream) * math.sqrt(xx / determinant)
        new_x = mean_x + scale * normal(stream) / math.sqrt(xx) - down * xy / xx
        new_y = mean_y + down

    peak = (1 - map_chance) * math.sqrt(determinant) / (2 * math.pi * scale * scale)
    prior_rise, rise, odds, twin = 0.0, 0.0, 1.0, 2 * MIRRORED_KEYPOINT[keypoint]
    for sign in (-1, 1):
        x, y = (new_x, new_y) if sign > 0 else (inner[at], inner[at + 1])
        dx, dy = (x - mean_x) / scale, (y - mean_y) / scale
        log_prior = -0.5 * (xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy)
        prior_rise += sign * log_prior
        rise += sign * (log_prior + heat_at(guides.marks, stage, keypoint, x, y))
        rise += sign * apartness(guides.marks, keypoint, x - inner[twin], y - inner[twin + 1])
        density = peak * math.exp(max(log_prior, -300.0))
        density += map_chance * spot_density(guides.spots, stage, keypoint, x, y)
        odds = odds / density if sign > 0 else density
    if not accept(rise + math.log(odds), stream):
        return 0.0, 0.0
    offsets[at] += (new_x - inner[at]) / scale
    offsets[at + 1] += (new_y - inner[at + 1]) / scale
    inner[at], inner[at + 1] = new_x, new_y
    return prior_rise, rise


@inner_kernel
def _turn_or_scale(
    inner: np.ndarray, update: int, stage: Stage, guides: Guides, stream: np.ndarray
) -> float:
    """Change the component or the scale. Legs beyond the picture, which nothing else holds, keep
    their offsets from the mean, as seen from the hip."""
    means, view, component = guides.split.mean, int(inner[_VIEW]), int(inner[_COMPONENT])
    old, old_scale, change, log_factor = (
        means[view, component],
        math.exp(inner[_LOG_SCALE]),
        0.0,
        0.0,
    )
    if update == Update.COMPONENT.value:
        each, drawn = means.shape[1], choose_weighted(stream, guides.components)
        odds = chance_of(guides.components, view * each + component)
        log_factor = math.log(odds / chance_of(guides.components, drawn))
        view, component = drawn // each, drawn % each
    else:
        change = 0.4 * (uniform(stream) - 0.5)
    inner[_VIEW], inner[_COMPONENT] = view, component
    inner[_LOG_SCALE] += change
    new, scale = means[view, component], math.exp(inner[_LOG_SCALE])
    for index in range(2 * Keypoint.LEFT_KNEE.value, 2 * Keypoint.RIGHT_ANKLE.value + 2):
        if guides.marks.off_map[index // 2] > 0 and not guides.marks.held[index // 2]:
            hip = 2 * Keypoint.LEFT_HIP.value + (index - 2 * Keypoint.LEFT_HIP.value) % 4
            offset = (inner[index] - inner[hip]) / old_scale - (old[index] - old[hip])
            inner[index] = inner[hip] + scale * (offset + new[index] - new[hip])
            log_factor += change
    return log_factor if stage.min_scale <= scale <= stage.max_scale else -math.inf


@inner_kernel
def _edit(
    inner: np.ndarray, update: int, subject: int, stage: Stage, guides: Guides, stream: np.ndarray
) -> float:
    """Propose any update but a jump, and return its log Hastings factor."""
    if update in (Update.COMPONENT.value, Update.SCALE.value):
        return _turn_or_scale(inner, update, stage, guides, stream)
    reach = math.exp(inner[_LOG_SCALE]) * (0.03 if subject == EVERY else 0.25) * uniform(stream)
    shifts = reach * (2 * uniform(stream) - 1), reach * (2 * uniform(stream) - 1)
    for keypoint in range(KEYPOINTS):
        twin = MIRRORED_KEYPOINT[keypoint] if update == Update.SWAP.value else keypoint
        if not _BELOW[subject, keypoint]:
            continue
        if guides.marks.held[keypoint] or guides.marks.held[twin]:
            return -math.inf
        for axis in range(2):
            one, other = 2 * keypoint + axis, 2 * twin + axis
            if update == Update.CARRY.value:
                inner[one] += shifts[axis]
            elif keypoint < twin:
                inner[one], inner[other] = inner[other], inner[one]
    if update == Update.SWAP.value and subject == EVERY:
        inner[_VIEW] = (4 - int(inner[_VIEW])) % 8
    return 0.0


@inner_kernel
def sweep(
    state: np.ndarray,
    updates: float,
    setting: tuple[Mixture, Stage, Guides],
    work: np.ndarray,
    stream: np.ndarray,
) -> float:
    """Take about `updates` inner steps from anywhere in the cycle, in either direction."""
    prior, stage, guides = setting
    split, (old_view, old_component) = guides.split, component_of(state)
    inner, offsets, trial, trial_offsets = work[0, : MARKED + 3], work[1], work[2], work[3]
    details, white, scratch = work[4], work[5], work[6]
    for index in range(MARKED):
        inner[index] = state[KEYPOINT_ENTRIES[index]]
    inner[_LOG_SCALE] = old_log_scale = state[Field.LOG_SCALE.value]
    inner[_VIEW], inner[_COMPONENT] = old_view, old_component
    log_prior, risen = _log_prior(inner, offsets, guides), 0.0
    entry, way = choose(stream, len(_CYCLE)), 1 if uniform(stream) < 0.5 else len(_CYCLE) - 1
    for _ in range(int(min(updates + 1, len(_CYCLE)))):
        entry = (entry + way) % len(_CYCLE)
        update, subject = _CYCLE[entry, 0], _CYCLE[entry, 1]
        if update == Update.JUMP.value:
            if not guides.marks.held[subject]:
                rises = _jump(inner, offsets, subject, stage, guides, stream)
                log_prior, risen = log_prior + rises[0], risen + rises[1]
            continue
        copy_values(inner, trial)
        log_factor = _edit(trial, update, subject, stage, guides, stream)
        trial_prior = _log_prior(trial, trial_offsets, guides)
        rise = trial_prior - log_prior + _rise_on_maps(inner, trial, stage, guides)
        if accept(rise + log_factor, stream):
            copy_values(trial[: len(inner)], inner)
            copy_values(trial_offsets[:MARKED], offsets)
            log_prior, risen = trial_prior, risen + rise
    if risen == 0:
        return -math.inf  # nothing moved, so there is nothing to render

    read_details(split, prior, state, scratch, details)
    for index in range(MARKED):
        state[KEYPOINT_ENTRIES[index]] = inner[index]
    view, component = int(inner[_VIEW]), int(inner[_COMPONENT])
    state[Field.VIEWPOINT.value], state[Field.COMPONENT.value] = view, component
    state[Field.LOG_SCALE.value] = inner[_LOG_SCALE]
    log_jacobian = UNMARKED * (inner[_LOG_SCALE] - old_log_scale)
    if view != old_view or component != old_component:
        multiply(split.inverse_root[old_view, old_component], details, white)
        multiply(split.root[view, component], white, details)
        log_jacobian += split.log_weight[view, component] - prior.log_weight[view, component]
        log_jacobian -= split.log_weight[old_view, old_component]
        log_jacobian += prior.log_weight[old_view, old_component]
    if not write_details(split, prior, state, scratch, details):
        return -math.inf
    return log_jacobian - risen
