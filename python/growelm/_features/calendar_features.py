"""Calendar features: a time's trend and, where the data can show them, hour, weekday and season.

Each stands on a dial, which turns seconds into a slot: see `Dial` in cpp/growelm/data/encoding.hpp.
"""

from collections.abc import Iterable

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.times import DAY
from growelm._features import mixed, target_encoding
from growelm._features.ranges import without_strays
from growelm._features.rounding import coarsened
from growelm._features.seasons import is_trend_alone

_HOUR = 3600
_MONDAY = 4 * DAY  # 5 January 1970
_TREND_SLOTS = 2**24
# On held-back rows from the same period, a trend can pass for the season. Later it cannot, so it is
# made faint and smooth, and is used where nothing else explains the target.
_TREND_GAIN = 0.3
# Slots end up to half of this before a round time, so that no stamp lies on an edge, where rounding
# to float32 could move it across. Every step is a multiple of it.
GRAIN = 300
SEASON_SLOTS, _SEASON_STEP = 73, 1441 * GRAIN  # the year is then 16 minutes too long
_NEARLY_A_YEAR = 300 * DAY
_DAYS_OF_FOUR_YEARS, _ROWS_FOR_DATES = 1461, 10 * 366


def _add_dial(
    features: mixed.FeatureList, column: int, x: Floats, origin: float, step: float, slots: int
) -> tuple[int, Floats]:
    """One that wraps round. Gives its number as a column, and each row's slot."""
    dial = features.add_dial(column, origin, step, slots, wraps=True)
    return dial, np.floor((x - origin) / step) % slots


def _add_waves(features: mixed.FeatureList, dial: int, slot: Floats, slots: int) -> None:
    angle = 2 * np.pi * (np.arange(slots) + 0.5) / slots
    for harmonic in 1, 2:
        for wave in np.cos, np.sin:
            features.add_table(dial, slot, wave(harmonic * angle), 1 / harmonic)


def add_time(
    features: mixed.FeatureList, column: int, x: Floats, n_numeric: int, series: Iterable[Array]
) -> None:
    """`x` is seconds on the column's own clock. `series` is as in `is_trend_alone`."""
    if len(ordered := np.sort(x[~np.isnan(x)])) == 0 or ordered[0] == ordered[-1]:
        return mixed.add_numeric(features, column, x, n_numeric)
    stamps = np.unique(ordered := without_strays(ordered))  # such as a mistyped year
    span, closest = stamps[-1] - stamps[0], np.diff(stamps).min()

    # The trend stops at both ends of training: a later time counts as the last one seen.
    # What goes on from there is a term of its own.
    first, last = coarsened(ordered)[[0, -1]]
    step = (last - first) / (_TREND_SLOTS - 1)
    origin = first - step / 2
    trend = features.add_dial(column, origin, step, _TREND_SLOTS, wraps=False)
    slot = np.floor((x - origin) / step).clip(0, _TREND_SLOTS - 1)
    mixed.add_numeric(features, trend, slot, None, _TREND_GAIN)
    if column in features.signs:  # a cycle is not monotone
        return None

    early = -np.gcd.reduce(np.append(stamps % GRAIN, GRAIN).astype(np.int64)) / 2
    if span >= 2 * DAY and len(np.unique(stamps % DAY // _HOUR)) > 1:
        slots = 24 if len(np.unique(stamps % _HOUR)) == 1 else 96
        _add_waves(features, *_add_dial(features, column, x, early, DAY / slots, slots), slots)
        target_encoding.add_target_means(
            features, *_add_dial(features, column, x, early, _HOUR, 24), 24
        )
    if span >= 13 * DAY and closest < 6 * DAY:
        dial, weekday = _add_dial(features, column, x, _MONDAY + early, DAY, 7)
        mixed.add_one_hot(features, dial, weekday, 7)
        features.add_table(dial, weekday, 1.0 * (np.arange(7) >= 5), 1)
    has_season = span >= _NEARLY_A_YEAR and not is_trend_alone(
        np.where((x >= stamps[0]) & (x <= stamps[-1]), x, np.nan),
        features.targets,
        features.weights,
        series,
    )
    if has_season and closest < _NEARLY_A_YEAR / 2:
        dial, season = _add_dial(features, column, x, early, _SEASON_STEP, SEASON_SLOTS)
        _add_waves(features, dial, season, SEASON_SLOTS)
        mixed.add_numeric(features, dial, season, n_numeric, flags_gaps=False)
        if closest <= _SEASON_STEP:
            target_encoding.add_target_means(features, dial, season, SEASON_SLOTS)
    if span >= 2 * _NEARLY_A_YEAR and closest < 2 * DAY and len(x) >= _ROWS_FOR_DATES:
        # Holidays and paydays. From 1901 to 2099, the calendar repeats every four years.
        dial, slot = _add_dial(features, column, x, early, DAY, _DAYS_OF_FOUR_YEARS)
        dates = np.arange(_DAYS_OF_FOUR_YEARS).astype("M8[D]")
        months = dates.astype("M8[M]")
        day, month = (dates - months).astype(int), months.astype(int) % 12
        features.add_table(dial, slot, (31 * month + day) / 372, 1)
        features.add_table(dial, slot, day / 31, 1)
    return None
