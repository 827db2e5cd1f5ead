"""alpha="auto": the ridge is chosen after growth, from the factor alone."""

import bisect
from collections.abc import Callable

import numpy as np

from growelm._native import core
from growelm._types import Floats

NEGLIGIBLE = 1e-10  # the ridge while growing, as a share of the total weight
_STEPS = np.logspace(0, 13, 53)


def _gcv(rss: Floats, freedom: Floats, n_distinct: float, n_chosen: int) -> Floats:
    """Generalised cross-validation, made cautious for nodes that approach the rows.

    A degree of freedom counts 1.4 times. The luck of choosing among candidates lies in the weakest
    directions, so it counts up to 2.2 times as those are let in. One standard error is added.
    """
    inflation = 1.4 + (0.8 * (freedom / n_chosen) ** 2 if n_chosen else 0)
    spare = n_distinct - inflation * freedom - 1
    safe = np.maximum(spare, 1e-12)
    return np.where(spare > 0, rss / safe**2 * (1 + np.sqrt(2 / safe)), np.inf)


def choose_ridge(
    factor: core.Factor,
    n_distinct: float,
    n_chosen: int,
    meets_target: Callable[[float, float], bool] | None,
) -> float:
    """The ridge of least generalised cross-validation error, among those that meet the target.

    `n_chosen` is the number of nodes that won over other candidates.
    `meets_target(ridge, rss)` is taken to hold for the factor's own ridge, and up to some limit.
    """
    ridges = factor.ridge * _STEPS
    freedom, rss = factor.ridge_profile(ridges)
    scores = _gcv(rss, freedom, n_distinct, n_chosen)

    def best_below(end: int) -> int:
        return int(scores[:end].argmin()) if np.isfinite(scores[:end]).any() else end - 1

    def fails(step: int) -> bool:
        return step > 0 and meets_target is not None and not meets_target(ridges[step], rss[step])

    best = best_below(len(ridges))
    while fails(best):
        best = best_below(bisect.bisect_left(range(best), True, key=fails))
    return float(ridges[best])
