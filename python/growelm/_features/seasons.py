"""Tells a yearly season from a trend, in a series of means by time."""

import itertools
from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from growelm._base.types import Array, Floats
from growelm._data.times import YEAR

MAX_BINS = 128
# Fewer years cannot tell the two apart. Among more, a year hardly moves the trend.
_YEARS = 1.25, 6
_HARMONICS, _SURE = 12, 4  # the latter is the deviance that a season must gain
_MOSTLY, _ERAS = 0.8, 16  # of a target's variance, that the means of so many runs of bins explain
_MAX_ROWS, _MAX_SERIES = 100_000, 32


def time_bins(times: Floats, most: int = MAX_BINS) -> tuple[Array, Floats]:
    """Each row's bin, and the bins' mean times. Each has about as many of the distinct times."""
    stamps, places = np.unique(times, return_inverse=True)
    bins = places * min(most, len(stamps)) // len(stamps)
    return bins, stamps[-1] + np.bincount(bins, times - stamps[-1]) / np.bincount(bins)


def can_tell(times: Floats) -> bool:
    """From bins with these mean times."""
    years = (times[-1] - times[0]) / YEAR
    return bool(_YEARS[0] < years < _YEARS[1] and len(times) > 3 * years)


def seasonal_part(times: Floats, z: Floats, weights: Array, at: Floats) -> Floats:
    """Of each column of z, beside a smooth trend and a random walk. It may jump at the new year.

    It is the posterior mean of a Gaussian process, whose variances have the greatest likelihood.
    """
    harmonics, n = np.arange(1, _HARMONICS + 1), len(times)

    def waves(t: Floats) -> Floats:
        angles, sizes = 2 * np.pi * np.outer(t / YEAR, harmonics), harmonics**-1.5
        return np.column_stack([np.cos(angles) * sizes, np.sin(angles) * sizes, t / YEAR % 1])

    t, own = (times - times[0]) / (times[-1] - times[0]) * n, waves(times)
    low, high = np.minimum.outer(t, t), np.maximum.outer(t, t)
    kernels = np.array([low, low**2 * (3 * high - low) / 6, own @ own.T])
    noise = np.diag(1 / np.maximum(weights / (np.median(weights) + 1e-300), 1e-6))
    line = 1e4 * (1 + np.outer(t, t))
    best, found = np.inf, np.zeros((len(at), z.shape[1]))
    for variances in itertools.product((0, 0.1, 3), (0, 1e-4, 0.01, 1), (0, 0.1, 3, 100)):
        factor = cho_factor(noise + line + np.tensordot(variances, kernels, 1), check_finite=False)
        solved = cho_solve(factor, z, check_finite=False)
        squares = np.log(np.maximum(np.sum(z * solved, axis=0), 1e-300)).mean()
        deviance = (n - 2) * squares + 2 * np.log(factor[0].diagonal()).sum()
        if (deviance := deviance + _SURE * (variances[2] > 0)) < best:
            best, found = deviance, variances[2] * waves(at) @ (own.T @ solved)
    return found


def is_trend_alone(times: Floats, y: Floats, weights: Floats, series: Iterable[Array]) -> bool:
    """Whether y mostly follows the time in each series, and shows no season there.

    A season's features would then only stand in for the trend, and mislead in the next year.
    `series` are ways to number the rows' series. The first under which y follows the time counts.
    """
    rows = np.flatnonzero(~np.isnan(times))[:_MAX_ROWS]
    (bins, centres), y, weights = time_bins(times[rows]), y[rows], weights[rows]
    eras = bins * _ERAS // len(centres)

    def about_means(cell: Array) -> Floats:
        """With the degrees of freedom that the means take."""
        mass = np.bincount(cell, weights)
        means = np.array([np.bincount(cell, weights * each) / (mass + 1e-300) for each in y.T]).T
        freedom = max(len(y) - np.count_nonzero(mass), 1e-9)
        return np.asarray(np.average((y - means[cell]) ** 2, axis=0, weights=weights) / freedom)

    for numbers in series if y.size and can_tell(centres) else ():
        own = np.unique(numbers[rows], return_inverse=True)[1]
        is_sparse = 2 * _ERAS * (own.max() + 1) > len(rows)
        if is_sparse or (about_means(own * _ERAS + eras) >= (1 - _MOSTLY) * about_means(own)).any():
            continue
        z = []
        for k in np.argsort(-np.bincount(own), kind="stable")[:_MAX_SERIES]:
            mass = np.bincount(bins[own == k], weights[own == k], len(centres))
            for each in y[own == k].T:
                sums = np.bincount(bins[own == k], weights[own == k] * each, len(centres))
                z.append(np.interp(centres, centres[mass > 0], sums[mass > 0] / mass[mass > 0]))
        means = np.array(z).T - np.mean(z, axis=1)
        return not seasonal_part(centres, means, np.bincount(bins, weights), centres).any()
    return False
