"""Weighted quantiles, and the two ways of sampling rows by their weights or chances."""

from typing import Any

import numpy as np

from growelm._base.types import Array, Floats

OFF_GRID = 0.4863  # keeps round numbers away from the edges of a grid


def weighted_quantile(values: Floats, weights: Floats, levels: Any) -> Floats:
    """Along the first axis: the least value with this share of the weight at or below it."""
    if values.ndim > 1:
        return np.array([weighted_quantile(column, weights, levels) for column in values.T])
    order = np.argsort(values, kind="stable")
    # The nudge keeps rounding from choosing between two rows that split the weight exactly.
    places = np.cumsum(weights[order]).searchsorted(levels * weights.sum() * (1 - 1e-9))
    return np.asarray(values[order[places]])


def systematic_sample(weights: Any, count: int) -> Array:
    """Each row's number, about as often as its weight says."""
    passed = np.cumsum(weights)
    return np.asarray(passed.searchsorted((np.arange(count) + OFF_GRID) / count * passed[-1]))


def poisson_sample(chances: Floats, *seed: int) -> Array:
    """The numbers of the rows that are drawn, each by its own chance."""
    # A stream of its own: the user's table may have come from this very seed.
    rng = np.random.default_rng([*seed, len(chances)])
    return np.flatnonzero(rng.random(len(chances)) < chances)
