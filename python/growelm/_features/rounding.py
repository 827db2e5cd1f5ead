"""Disclosure control by rounding: what a model remembers of a column is none of its cells.

A value's grid is about as wide as the gaps between its neighbours. So the bulk keeps its resolution
beside a wild cell, and a value that many rows share stays exact. Steps are powers of two: small
whole numbers stay whole, and a grid tells nothing of the cells from which it was chosen.
"""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import minimum_filter1d

from growelm._base.types import Floats

MANY_ROWS = 8  # a value that so many share is no one's own
LARGEST = np.finfo(float).max
_OFF_GRID = 0.7863  # keeps round numbers away from the edges of the grid's cells


def rounded(values: Floats, most_step: Floats, how: Callable[..., Floats] = np.rint) -> Floats:
    """To multiples of the largest power of two within `most_step`. Where that is 0, as they are."""
    with np.errstate(all="ignore"):
        step = np.ldexp(0.5, np.frexp(np.minimum(most_step, LARGEST))[1])
        steps = values / step
        is_moved = (most_step > 0) & np.isfinite(steps)
        return np.where(is_moved, (how(steps) * step).clip(-LARGEST, LARGEST), values)


def rounded_within(
    values: Floats, low: Floats, high: Floats, how: Callable[..., Floats] = np.rint
) -> Floats:
    """Where only a column's range is known: to 1/32 of it, or of the value if that is less."""
    span = np.where(high > low, high / 32 - low / 32, np.inf)
    return rounded(values, np.minimum(span, np.abs(values) / 32), how)


def local_steps(ordered: Floats, window: int = MANY_ROWS) -> Floats:
    """A quarter of the shortest run of `window` values that holds each, along the last axis.

    They are sorted, with NaN last. Too few for a run take their range, and a lone one its size.
    """
    quarters = ordered / 4
    widths = np.full_like(quarters, np.inf)
    if (n_runs := ordered.shape[-1] - window + 1) > 0:
        widths[..., :n_runs] = np.fmin(quarters[..., window - 1 :] - quarters[..., :n_runs], np.inf)
    steps = minimum_filter1d(widths, window, mode="constant", cval=np.inf, origin=(window - 1) // 2)
    span = np.fmax.reduce(quarters, axis=-1, keepdims=True) - quarters[..., :1]
    return np.where(steps < np.inf, steps, np.where(span > 0, span, np.abs(quarters)))


def coarsened(ordered: Floats) -> Floats:
    """A sorted column, on a grid that moves with its units, so that no feature depends on them."""
    middle = ordered[len(ordered) // 4 : len(ordered) - len(ordered) // 4]
    with np.errstate(all="ignore"):
        origin = middle[0] + ((middle - middle[0]) / len(middle)).sum()
        distances = np.abs((middle if middle[-1] > middle[0] else ordered) - origin)
        unit, steps = _OFF_GRID * distances.mean(), local_steps(ordered)
        moved = origin + unit * rounded((ordered - origin) / unit, steps / unit)
    # That grid would give away the one or two cells that it was made from.
    is_safe = (steps > 0) & np.isfinite(moved) & (np.count_nonzero(distances) > 2)
    return np.sort(np.where(is_safe, moved, rounded(ordered, steps)))
