"""The coarse-to-fine search, and the sampling that follows it.

Each chain carries its own population up the levels, so chains stay independent of one another
and can run on any number of threads with the same result.
"""

import functools
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from bodyseg.grids import softmax
from bodyseg.model.models import Model
from bodyseg.model.skeleton import JOINTS
from bodyseg.randomness import new_stream
from bodyseg.sampling.chain import NO_POOL, Chain
from bodyseg.sampling.metropolis import Column, Run
from bodyseg.sampling.moves.table import Move
from bodyseg.sampling.posterior import Level, Posterior
from bodyseg.sampling.records import Checkpoint, LevelTrace
from bodyseg.sampling.running import in_threads, progress_bar
from bodyseg.sampling.starts import draw_start

LADDER = (
    Level(parts=0, size=40, population=8, share=0.015),
    Level(parts=1, size=40, population=4, share=0.03),
    Level(parts=2, size=40, population=2, share=0.045),
    Level(parts=3, size=40, share=0.08),
    Level(parts=4, size=40, share=0.09),
    Level(parts=5, size=64, share=0.67),
    Level(parts=5, size=44, share=0.07, cold=False),
)
# The network's maps place every part at once and carry the detail, so one coarse level serves.
GUIDED_LADDER = (Level(parts=5, size=40, cold=False),)

MAX_RECORDS = 8192  # samples kept over all chains
RECORDS_PER_PARTICLE = 16  # at each level of the warm-up, and also the size of a level's pool
LEAST_STRIDE = 2
LONG_RUN, LONG_SLOW_RUN = 100_000, 1000  # steps in all that may be worth a progress bar
SELECTION_TEMPERATURE = 5.0  # softens the choice of particles: partial bodies can mislead


class Plan(NamedTuple):
    """How to search."""

    chains: int
    warmup: int
    steps: int
    ladder: Sequence[Level] = LADDER
    without: Collection[Move] = ()
    detected_starts: bool = True
    threads: int = 1


class Search(NamedTuple):
    warmup: tuple[LevelTrace, ...]
    samples: LevelTrace
    checkpoint: Checkpoint


def ladder_for(model: Model, guided: bool) -> tuple[Level, ...]:
    if not model.level_sizes:
        return GUIDED_LADDER if guided else LADDER
    return tuple(
        level._replace(size=size, population=min(level.population, model.most_particles))
        for level, size in zip(LADDER, model.level_sizes, strict=True)
    )


def search(posterior: Posterior, plan: Plan, seed: int | Sequence[int]) -> Search:
    """Warm the chains up from coarse to fine, then sample at the finest level."""
    _prepare(posterior, plan.ladder)
    generators = np.random.default_rng(seed).spawn(plan.chains)
    chains = _each(posterior, plan, _run_chain, generators)
    *warmup, samples = (_join(levels) for levels in zip(*(c[0] for c in chains), strict=True))
    return Search(tuple(warmup), samples, _stack([checkpoint for _, checkpoint in chains]))


def extend(posterior: Posterior, plan: Plan, earlier: Search) -> Search:
    """Take `plan.steps` more steps, with the outcome that one longer search would have had."""
    _prepare(posterior, plan.ladder[-1:])
    starts = [Checkpoint(*row) for row in zip(*earlier.checkpoint, strict=True)]
    chains = _each(posterior, plan._replace(warmup=0), _sample, starts)
    old, new = earlier.samples, _join([samples for samples, _ in chains])
    checkpoint = _stack([checkpoint for _, checkpoint in chains])
    kept = old.steps % _stride(int(checkpoint.taken[0]), plan.chains) == 0
    samples = new._replace(
        steps=np.concatenate([old.steps[kept], new.steps]),
        records=np.concatenate([old.records[:, kept], new.records], axis=1),
        tallies=old.tallies + new.tallies,
    )
    return Search(earlier.warmup, samples, checkpoint)


def _run_chain(
    posterior: Posterior, plan: Plan, generator: np.random.Generator
) -> tuple[list[LevelTrace], Checkpoint]:
    chain = Chain(posterior, new_stream(generator), plan.without)
    population = range(plan.ladder[0].population)
    particles = [draw_start(posterior, generator, plan.detected_starts) for _ in population]
    levels, pool, previous = [], NO_POOL, NO_POOL
    for level in plan.ladder:
        previous = pool
        chain.enter(level, previous)
        particles = _select(chain, particles, level.population, generator)
        steps = max(round(plan.warmup * level.share / level.population), 1)
        stride = -(-steps // RECORDS_PER_PARTICLE)
        records = []
        for index, particle in enumerate(particles):
            chain.place(particle)
            records.append(chain.advance(Run(0, steps, stride, True)))
            particles[index] = chain.state
        taken = np.add.outer(
            steps * np.arange(level.population), np.arange(stride, steps + 1, stride)
        )
        levels.append(
            LevelTrace(
                *level[:2], taken.ravel(), np.concatenate(records), chain.tallies, level.cold
            )
        )
        late = np.concatenate([rows[len(rows) // 2 :, : 2 * JOINTS] for rows in records])
        pool = late[:: -(-len(late) // RECORDS_PER_PARTICLE)].astype(float)
    (state,) = _select(chain, particles, 1, generator)
    step_sizes = chain.walker.moves[Column.STEP]
    start = Checkpoint(state, chain.walker.stream, step_sizes, previous, np.array(0))
    samples, checkpoint = _sample(posterior, plan, start, chain)
    return [*levels, samples], checkpoint


def _select(
    chain: Chain, particles: list[np.ndarray], count: int, generator: np.random.Generator
) -> list[np.ndarray]:
    """Thin the population to `count`, favouring those that this level scores well."""
    if len(particles) == count:
        return particles
    scores = np.array([chain.place(particle) for particle in particles])
    chances = softmax(scores / SELECTION_TEMPERATURE) + 1e-12
    chosen = generator.choice(
        len(particles), count, count > len(particles), chances / chances.sum()
    )
    return [particles[index] for index in chosen]


def _sample(
    posterior: Posterior, plan: Plan, start: Checkpoint, chain: Chain | None = None
) -> tuple[LevelTrace, Checkpoint]:
    """One chain's steps after warm-up, with the step sizes and the pool frozen."""
    chain = chain or Chain(posterior, start.streams.copy(), plan.without)
    level, first = plan.ladder[-1], int(start.taken)
    chain.walker.moves[Column.STEP] = start.step_sizes
    chain.enter(level, np.ascontiguousarray(start.pools))
    chain.place(start.states)
    stop = first + plan.steps
    stride = _stride(stop, plan.chains)
    records = chain.advance(Run(first, stop, stride, False))
    steps = stride * np.arange(first // stride + 1, stop // stride + 1)
    end = start._replace(states=chain.state, streams=chain.walker.stream, taken=np.array(stop))
    return LevelTrace(*level[:2], steps, records, chain.tallies), end


def _stride(steps: int, chains: int) -> int:
    """A power of two that grows with the steps, so a longer run keeps a subset of the records."""
    stride = LEAST_STRIDE if steps >= 64 * LEAST_STRIDE else 1
    while steps // stride * chains > MAX_RECORDS:
        stride *= 2
    return stride


def _prepare(posterior: Posterior, ladder: Sequence[Level]) -> None:
    """Make what the chains share before threads could each make it."""
    for level in ladder:
        posterior.scorer(level.size, level.cold)
        posterior.guides(level, NO_POOL)


def _each(
    posterior: Posterior, plan: Plan, task: Callable[..., Any], items: Sequence[Any]
) -> list[Any]:
    steps = len(items) * (plan.warmup + plan.steps)
    is_long = steps > (LONG_SLOW_RUN if posterior.is_slow else LONG_RUN)
    # The slow loop holds the GIL, so threads would only get in each other's way.
    threads = 1 if posterior.is_slow else plan.threads
    with progress_bar(steps) if is_long else nullcontext():
        return in_threads(functools.partial(task, posterior, plan), items, threads)


def _join(chains: Sequence[LevelTrace]) -> LevelTrace:
    return chains[0]._replace(
        records=np.array([chain.records for chain in chains]),
        tallies=np.array([chain.tallies for chain in chains]),
    )


def _stack(chains: Sequence[Checkpoint]) -> Checkpoint:
    return Checkpoint(*(np.array(field) for field in zip(*chains, strict=True)))
