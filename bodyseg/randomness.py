"""Random numbers for kernels. The whole state is one integer, so a trace can store it."""

import math

import numpy as np

from bodyseg.core.jit import inner_kernel, lean_kernel


def new_stream(generator: np.random.Generator) -> np.ndarray:
    """The state of a fresh SplitMix64 stream."""
    return generator.integers(2**64, size=1, dtype=np.uint64)


@lean_kernel
def uniform(stream: np.ndarray) -> float:
    """A draw from the open interval (0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = stream[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return (float(np.int64(bits >> np.uint64(12))) + 0.5) * 2.0**-52


@inner_kernel
def normal(stream: np.ndarray) -> float:
    return math.sqrt(-2.0 * math.log(uniform(stream))) * math.cos(2.0 * math.pi * uniform(stream))


@inner_kernel
def accept(log_ratio: float, stream: np.ndarray) -> bool:
    """The Metropolis rule. NaN rejects."""
    return log_ratio >= 0 or math.log(uniform(stream)) < log_ratio


@inner_kernel
def choose(stream: np.ndarray, count: int) -> int:
    """One of 0 to count - 1, each as likely."""
    return int(uniform(stream) * count)


@inner_kernel
def choose_weighted(stream: np.ndarray, cumulative: np.ndarray) -> int:
    """An index, drawn in proportion to the weights whose running sum is `cumulative`."""
    low, high = 0, len(cumulative) - 1
    target = uniform(stream) * cumulative[high]
    while low < high:
        middle = (low + high) // 2
        if cumulative[middle] > target:
            high = middle
        else:
            low = middle + 1
    return low
