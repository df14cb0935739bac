"""Rank-normalised split R-hat and effective sample size, after Vehtari et al. (2021).

Each function takes draws of shape (chains, n, ...) and returns the shape (...). The answer is
NaN where there is nothing to judge by: too few draws, or a quantity that never varies.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

LEAST_DRAWS = 4
TAILS = (0.05, 0.95)


def rhat(draws: np.ndarray) -> np.ndarray:
    """Near 1 if the chains' halves agree in both location and spread. Needs two chains."""
    if len(draws) < 2 or draws.shape[1] < LEAST_DRAWS:
        return np.full(draws.shape[2:], np.nan)
    halves = split_chains(draws)
    folded = np.abs(halves - np.median(halves, axis=(0, 1)))
    return np.fmax(
        _scale_reduction(_normal_scores(halves)), _scale_reduction(_normal_scores(folded))
    )


def ess_bulk(draws: np.ndarray) -> np.ndarray:
    """How many independent draws would place the distribution's centre as well as these do."""
    if draws.shape[1] < LEAST_DRAWS:
        return np.full(draws.shape[2:], np.nan)
    return _effective_size(_normal_scores(split_chains(draws)))


def ess_tail(draws: np.ndarray) -> np.ndarray:
    """The same for the 5% and 95% quantiles, whichever is worse."""
    if draws.shape[1] < LEAST_DRAWS:
        return np.full(draws.shape[2:], np.nan)
    low, high = np.quantile(draws, TAILS, axis=(0, 1))
    return np.fmin(*(_effective_size(split_chains(draws <= limit)) for limit in (low, high)))


def split_chains(draws: np.ndarray) -> np.ndarray:
    """All the first halves and then all the second halves, as chains of their own."""
    count = draws.shape[1]
    return np.concatenate([draws[:, : count // 2], draws[:, count - count // 2 :]], dtype=float)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    ranks = rankdata(draws.reshape(-1, *draws.shape[2:]), axis=0)
    return ndtri((ranks - 3 / 8) / (len(ranks) + 1 / 4)).reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variance within chains, and the estimate that adds the variance between them."""
    within = draws.var(axis=1, ddof=1).mean(axis=0)
    return within, within * (1 - 1 / draws.shape[1]) + draws.mean(axis=1).var(axis=0, ddof=1)


@np.errstate(divide="ignore", invalid="ignore")
def _scale_reduction(draws: np.ndarray) -> np.ndarray:
    within, total = _variances(draws)
    moving = np.ptp(draws, axis=1).any(axis=0)  # rounding leaves still chains a trace of variance
    return np.sqrt(total / (within * moving))


@np.errstate(divide="ignore", invalid="ignore")
def _effective_size(draws: np.ndarray) -> np.ndarray:
    chains, count = draws.shape[:2]
    within, total = _variances(draws)
    spectrum = np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), 2 * count, axis=1)
    covariance = np.fft.irfft(np.square(np.abs(spectrum)).mean(axis=0), axis=0)[:count] / count
    correlation = 1 - (within - covariance) / total
    correlation[0] = 1

    # Geyer's rule: add up pairs of lags while they are positive, never letting a pair grow.
    lags = max((count - 1) // 2, 1) * 2
    even = correlation[:lags:2]
    pairs = even + correlation[1:lags:2]
    kept = np.logical_and.accumulate(pairs > 0)
    kept[-1] = False
    stop = kept.sum(axis=0, keepdims=True)
    next_even, next_pair = (np.take_along_axis(values, stop, 0)[0] for values in (even, pairs))
    time = 2 * (np.minimum.accumulate(pairs) * kept).sum(axis=0) - 1
    time += np.where(next_pair >= 0, next_even, np.maximum(next_even, 0))
    size = chains * count
    return np.where(total > 0, size / np.maximum(time, 1 / np.log10(size)), np.nan)
