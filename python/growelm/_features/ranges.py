"""Where a column's values lay in training, and when new ones are too far from there.

A column has six bounds, in rising order: far, usual, lowest seen, highest seen, usual, far. One
value past a far bound is told, and so is a majority past the usual ones. The two differ for a long
tail, whose next record may lie well beyond the last. All six come from the extremes rounded
outwards, so that none gives a cell away.
"""

from collections.abc import Callable

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.notices import Say
from growelm._data.sources import ColumnMoments
from growelm._data.times import YEAR
from growelm._features.rounding import LARGEST, rounded, rounded_within

UNWATCHED = LARGEST * np.array([-1, -1, -1, 1, 1, 1])
_FAR, USUAL, SEEN = [0, 5], [1, 4], [2, 3]
_SHORT_TAIL = 3  # standard deviations, from the mean to the last value
_MAX_STRAYS, _ROWS_TO_A_STRAY, _WIDE_GAP = 8, 50, 0.2  # the last is a share of the others' range
_MAX_SPANS = 1000
_ENOUGH_ROWS = 30  # fewer show only a part of the range
_MIN_ROWS_FOR_A_MAJORITY = 5


def _bounds(low: Floats, high: Floats, usual: Floats, below: Floats, above: Floats) -> Floats:
    sides = [low - usual * below, low - usual, low, high, high + usual, high + usual * above]
    return np.asarray(np.column_stack(sides).clip(-LARGEST, LARGEST))


def _extremes(moments: ColumnMoments) -> tuple[Floats, Floats]:
    low, high = moments.low, moments.high
    return rounded_within(low, low, high, np.floor), rounded_within(high, low, high, np.ceil)


def of_numbers(moments: ColumnMoments, n_rows: float) -> Floats:
    (_, mean, deviation, least, most), (low, high) = moments, _extremes(moments)
    with np.errstate(all="ignore"):
        span = np.where(most > least, high - low, 10 * np.maximum(np.abs(low), 1))
        tails = np.array([mean - least, most - mean]) / (_SHORT_TAIL * deviation)
        # Of two long tails, one is the shorter by chance.
        spans = np.where(tails > 1, tails.max(axis=0) ** 3, 1).clip(1, _MAX_SPANS)
        below, above = rounded(spans, spans / 16)
        return _bounds(low, high, span * max(_ENOUGH_ROWS / n_rows, 1), below, above)


def without_strays(ordered: Floats) -> Floats:
    """A sorted column, less a few values at each end that lie beyond a wide gap."""
    few = min(_MAX_STRAYS, len(ordered) // _ROWS_TO_A_STRAY)
    halves = ordered / 2
    wide = _WIDE_GAP * (halves[-few - 1] - halves[few]) or np.inf
    low, high = (
        np.flatnonzero(np.abs(np.diff(each[: few + 1])) > wide) for each in (halves, halves[::-1])
    )
    return ordered[low.max(initial=-1) + 1 : len(ordered) - high.max(initial=-1) - 1]


def of_times(moments: ColumnMoments) -> Floats:
    """Later times are expected. These bounds are for a wrong unit or century."""
    low, high = _extremes(moments)
    return _bounds(low, high, np.maximum(3 * (high - low), 20 * YEAR), *np.ones((2, 1)))


def far_columns(
    count_outside: Callable[[Floats, Floats], Array], bounds: Floats, n_rows: int
) -> list[int]:
    """Those of which `tell_if_far` would tell, among rows with no gaps."""
    n_far, n_unusual = (count_outside(*bounds[:, pair].T) for pair in (_FAR, USUAL))
    are_most = (n_rows >= _MIN_ROWS_FOR_A_MAJORITY) & (2 * n_unusual > n_rows)
    return list(map(int, np.flatnonzero((n_far > 0) | are_most)))


def tell_if_far(
    x: Array, bounds: Floats, show: Callable[[float], str], say: Say, *, counts: bool
) -> None:
    far_low, usual_low, low, high, usual_high, far_high = bounds
    least, most = float(np.fmin.reduce(x)), float(np.fmax.reduce(x))
    if not (least < usual_low or most > usual_high):
        return
    n_outside, n_present = np.count_nonzero((x < usual_low) | (x > usual_high)), (x == x).sum()
    are_most = n_present >= _MIN_ROWS_FOR_A_MAJORITY and 2 * n_outside > n_present
    if are_most or least < far_low or most > far_high:
        worst = least if low / 2 - least / 2 > most / 2 - high / 2 else most
        count = f" ({n_outside} of {len(x)} rows)" * counts
        say(
            f"has values far outside the range from {show(low)} to {show(high)} that the model was "
            f"built on, such as {show(worst)}{count}. Answers there are guesses. "
            "Check the column's unit, or fit anew on rows like these."
        )
