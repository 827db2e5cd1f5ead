"""Conformal prediction intervals, from the errors on held-back rows."""

import numpy as np

from growelm._types import Floats

_MOST_LEVELS = 1024


def interval_table(errors: Floats, weights: Floats) -> Floats:
    """(K, 2m): each output's sorted absolute errors, then the coverage that each guarantees.

    Of n rows, the i-th smallest error bounds a new one with chance i / (n + 1). A long table is
    thinned, which can only widen an interval.
    """
    n = len(errors)
    order = np.argsort(np.abs(errors), axis=0, kind="stable")
    coverage = np.cumsum(weights[order], axis=0) / (weights.sum() * (n + 1) / n)
    table = np.hstack([np.take_along_axis(np.abs(errors), order, axis=0), coverage])
    if n <= _MOST_LEVELS:
        return table
    # Counted from the top, and closest there, where high coverages lie.
    from_top = np.unique(np.rint(np.linspace(0, 1, _MOST_LEVELS) ** 2 * (n - 1)).astype(np.intp))
    return table[n - 1 - from_top[::-1]]


def half_widths(table: Floats, coverage: float) -> Floats:
    """One for each output; infinite if too few rows were held back to promise this coverage."""
    errors, guaranteed = np.hsplit(table, 2)
    return np.asarray(np.where(guaranteed >= coverage * (1 - 1e-12), errors, np.inf).min(axis=0))
