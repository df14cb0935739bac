"""Which records of a trace get played, however long it is, and what their levels are called."""

import numpy as np

from bodyseg.sampling.trace import LevelTrace, Trace

WARMUP_FRAMES, SAMPLE_FRAMES = 24, 160  # at most, from each level of each chain
LEVEL_NAMES = ("torso", "head", "thighs", "shins", "upper arms", "whole body")


def played_levels(trace: Trace, chains: list[int]) -> list[tuple[str, LevelTrace]]:
    """Each level's name, and evenly spaced records of some chains, ending with the last."""
    levels = [(LEVEL_NAMES[level.level], level, WARMUP_FRAMES) for level in trace.warmup]
    levels.append(("samples", trace.samples, SAMPLE_FRAMES))
    return [(name, _thinned(level, chains, most)) for name, level, most in levels]


def _thinned(level: LevelTrace, chains: list[int], most: int) -> LevelTrace:
    count = len(level.steps)
    kept = np.linspace(0, count - 1, min(most, count)).round().astype(int)
    return level._replace(
        steps=level.steps[kept],
        records=level.records[:, kept][chains],
        tallies=level.tallies[chains],
    )
