"""alpha="auto": the ridge is chosen after growth, from the factor alone."""

import bisect
from collections.abc import Callable

import numpy as np

from growelm._native import core

NEGLIGIBLE = 1e-10  # the ridge while growing, as a share of the total weight
_STEPS = np.logspace(0, 13, 53)

# Choosing among candidates makes a node worth more than one degree of freedom; plain GCV then
# picks models that are worse than the mean once the nodes approach the rows.
_FREEDOM_INFLATION = 1.4


def choose_ridge(
    factor: core.Factor, n_distinct: float, meets_target: Callable[[float, float], bool] | None
) -> float:
    """The ridge of least generalised cross-validation error, among those that meet the target.

    `meets_target(ridge, rss)` is taken to hold for the factor's own ridge, and up to some limit.
    """
    ridges = factor.ridge * _STEPS
    freedom, rss = factor.ridge_profile(ridges)
    unspent = 1 - (_FREEDOM_INFLATION * freedom + 1) / n_distinct
    scores = np.where(unspent > 0, rss / np.maximum(unspent, 1e-12) ** 2, np.inf)

    def best_below(end: int) -> int:
        return int(scores[:end].argmin()) if np.isfinite(scores[:end]).any() else end - 1

    def fails(step: int) -> bool:
        return step > 0 and meets_target is not None and not meets_target(ridges[step], rss[step])

    best = best_below(len(ridges))
    while fails(best):
        best = best_below(bisect.bisect_left(range(best), True, key=fails))
    return float(ridges[best])
