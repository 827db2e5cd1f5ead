"""Carries a trend on past the last time of training, and finds how the errors grow there.

The networks hold their level after that time. What they would then miss on the training rows, the
working residual with the time's trend frozen at its end, is a plain series that nears zero there.
It is averaged by time and by series, and forecast by kalman.py: first for all rows together, and
then for what each series adds.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from growelm._auto import kalman
from growelm._auto.average import Average
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.times import YEAR
from growelm._features.calendar_features import SEASON_SLOTS
from growelm._features.encoding import COLUMN, KIND, Kind
from growelm._features.ranges import without_strays
from growelm._features.seasons import can_tell, seasonal_part, time_bins
from growelm._model.head import ClassHead, ValueHead
from growelm._model.layers import Layers, batches, encode, on_features
from growelm._model.terms.trend import MAX_KEYS, MAX_SIZE, Trend
from growelm._targets.losses import Pinball

_MAX_ROWS, _MAX_CELLS, _ROWS_TO_CHOOSE_SERIES, _ROWS_TO_TEST = 200_000, 2**23, 30_000, 4000
_MIN_TIMES = 4
_ALIKE = 0.9  # the correlation of two times that run together
_MAX_DIGITS, _MAX_CANDIDATES, _ERAS = 3, 32, 8
_MIN_SHARE, _SURE = 0.02, 4  # of the variance, that a column of series must explain; a z statistic
_MAX_RISE = 5  # of the logarithm of a ceiling
_NEGLIGIBLE = 0.01  # of the noise's variance


class Backtest(NamedTuple):
    """Forecasts of some training rows, each from several earlier origins."""

    columns: list[int]  # the time, and those that run with it
    origin: float
    span: float
    distances: Floats  # (H,)
    places: Array  # of the rows among the validation rows or, if those are not in the table, in it
    is_last: Array  # whether each is in the last bin of time
    y: Floats
    fitted: Floats  # (n, m): the model's own outputs
    outputs: Floats  # (H, n, m); NaN if the origin would be too early


class _Residuals(NamedTuple):
    """Of the first rows of the table that have a time."""

    columns: list[int]
    origin: float
    rows: Array
    times: Floats
    outputs: Floats
    frozen: Floats  # the outputs with the trend at its end
    sums: Floats  # the weights times the working residuals about those
    weights: Floats  # the rows' own, times the loss's curvature
    noise: Floats  # (m,): the variance of a working residual of weight 1, about `outputs`

    def by_cell(self, cell: Array, size: int) -> tuple[Floats, Array]:
        """The means and the weights, (size, m)."""
        sums, weights = (
            np.column_stack([np.bincount(cell, each, size) for each in both.T])
            for both in (self.sums, self.weights)
        )
        return sums / np.where(weights > 0, weights, 1), weights


def later_times(
    average: Average, table: TrainingTable, *, continues: bool
) -> tuple[Trend | None, Backtest | None]:
    """Unless the trend `continues`, the backtest is that of holding the level."""
    if not (dials := _clock(table)) or (own := _residuals(average, table, dials)) is None:
        return None, None
    stamps, (bins, centres), m = np.unique(own.times), time_bins(own.times), own.sums.shape[1]
    unit, n = float(np.median(np.diff(centres))), len(centres)
    times, (pooled, weights) = (centres - own.origin) / unit, own.by_cell(bins, n)
    scale = np.sqrt(own.noise + np.mean(own.weights) * pooled.var(axis=0)) + 1e-150
    sign, step = table.column_signs.get(own.columns[0]), YEAR / SEASON_SLOTS
    seasons, past = np.zeros((1, m)), np.zeros((n, m))
    has_season = (
        (table.encoding.dials[:, [0, 3]] == [own.columns[0], SEASON_SLOTS]).all(axis=1).any()
    )
    if continues and has_season and can_tell(centres):
        # With the trend frozen, the networks meet seasons as no training row showed them.
        at = np.r_[own.origin + (np.arange(SEASON_SLOTS) + 0.5) * step, centres]
        part = seasonal_part(centres, pooled / scale, weights.mean(axis=1), at)
        seasons, past = np.split(part * scale, [SEASON_SLOTS]) if part.any() else (seasons, past)
    cells = [kalman.Cells(times, (pooled - past) / scale, weights)]

    rest = own._replace(sums=own.sums - own.weights * pooled[bins])
    columns, sizes, key = _series(rest, table, _MAX_CELLS // (n * m))
    keys, series = np.unique(key, return_inverse=True)
    if columns:
        values, weights = rest.by_cell(bins * len(keys) + series, n * len(keys))
        cells.append(kalman.Cells(times, (values / scale).reshape(n, -1), weights.reshape(n, -1)))
    trials = [kalman.Trial.of(each, has_slope=continues) for each in cells]
    best = int(np.argmax(sum(logsumexp(each.log_weights, axis=1) for each in trials)))
    damping = kalman.DAMPINGS[best] * n
    common, *added = (np.reshape(each.states(best), (2, n, -1, m)) * scale for each in trials)
    # The last row serves a series that is not known.
    is_known = (keys >= 0) & (np.bincount(series) > 1) & bool(columns)
    states = np.concatenate([*(common + each[:, :, is_known] for each in added), common], axis=2)
    series = np.where(is_known, np.cumsum(is_known) - 1, is_known.sum())[series]

    levels, slopes = states[:, -1]
    levels = levels - slopes * times[-1]
    if sign:
        levels, slopes = (sign * np.maximum(sign * each, 0) for each in (levels, slopes))
    onset = max(float(np.median(np.diff(stamps))), unit / 16)
    timing = np.array([own.columns[0], own.origin, onset, damping * unit, step])
    arrays = timing, np.array(columns), np.array(sizes), keys[is_known], levels, slopes / unit
    soon = (levels + slopes * kalman.damped(np.array(n / 8), damping))[series]
    matters = (
        np.mean(own.weights * (soon**2 + seasons.var(axis=0)), axis=0) > _NEGLIGIBLE * own.noise
    ).any()
    term = Trend(np.eye(m), *arrays, seasons) if continues and matters else None
    if not isinstance(average.head, ValueHead):
        return term, None

    tested = np.arange(len(table.y)) if average.held.rows is None else average.held.rows
    places = np.flatnonzero(np.isin(tested, own.rows))[:_ROWS_TO_TEST]
    some, horizons = own.rows.searchsorted(tested[places]), 2 ** np.arange(int(np.log2(n / 2)) + 1)
    origins = bins[some] - horizons[:, None]
    level, slope = states[:, origins.clip(0), series[some]]
    reach = kalman.damped((own.times[some] - own.origin) / unit - times[origins.clip(0)], damping)
    outputs = own.frozen[some] + past[bins[some]] + level + slope * reach[..., None]
    outputs[origins < kalman.first_origin(n)] = np.nan
    test: Any = (
        unit * n,
        unit * horizons,
        places,
        bins[some] == n - 1,
        table.y[own.rows[some]],
        own.outputs[some],
        outputs,
    )
    return term, Backtest(own.columns, own.origin, *test)


def with_trend(layers: Layers, trend: Trend, limits: Floats) -> Layers:
    """A ceiling that only holds exp back, and that y does not have, rises with the trend."""
    link = layers.link
    if link.is_log and link.limits is not None:
        reach = kalman.damped(trend.timing[3] / kalman.DAMPINGS[-1], trend.timing[3])
        rise = (trend.levels + trend.slopes * reach).max(axis=0).clip(0, _MAX_RISE)
        ceiling = link.limits[1] * np.exp(rise * np.isinf(limits[1]))
        link = replace(link, limits=np.array([link.limits[0], ceiling]))
    return layers.changed(terms=[*layers.terms, trend], link=link)


def _clock(table: TrainingTable) -> list[int]:
    """The dial of the time that ends last, and those that run with it, as deliveries do.

    Any other, such as a date of birth, is no clock.
    """
    dials = table.encoding.dials
    trends = np.flatnonzero(dials[:, 4] == 0).tolist()
    x = {k: table.numbers.column(int(dials[k, 0]), slice(_ROWS_TO_TEST)) for k in trends}

    def are_alike(first: int, second: int) -> bool:
        both = np.array([x[first], x[second]])
        both = both[:, np.isfinite(both).all(axis=0)]
        return both.size > 0 and np.ptp(both, axis=1).all() and np.corrcoef(both)[0, 1] > _ALIKE

    last = max(trends, key=lambda k: dials[k, 1] + dials[k, 2] * dials[k, 3], default=0)
    own = (k for k in trends if k == last or are_alike(k, last))
    return sorted(own, key=lambda k: np.isnan(x[k]).sum())


def _residuals(average: Average, table: TrainingTable, dials: list[int]) -> _Residuals | None:
    encoding, head, loss = table.encoding, average.head, average.loss
    columns, first, step, slots, _ = encoding.dials[dials].T
    columns, ends = columns.astype(int).tolist(), first + step * (slots - 0.5)
    count = min(len(table.y), _MAX_ROWS, _MAX_CELLS // head.targets.n_outputs)
    times = table.numbers.column(columns[0], slice(count))
    if np.isnan(times).all():
        return None
    low, high = without_strays(np.sort(times[~np.isnan(times)]))[[0, -1]]
    rows = np.flatnonzero((times >= low) & (times <= high))
    if len(np.unique(times[rows])) < _MIN_TIMES:
        return None
    last = table.numbers[:1]
    last[:, columns] = ends
    is_trend = np.isin(encoding.features[:, COLUMN] - encoding.n_columns, dials)
    is_trend &= encoding.features[:, KIND] != Kind.MISSING
    at_end, network, both = encode(encoding, last, None), on_features(average.layers, "float32"), []
    for part in batches(count, len(is_trend)):
        features = table.encoded(part)
        pair = [
            network.run("predict", x, 1) for x in (features, np.where(is_trend, at_end, features))
        ]
        both.append(np.array(pair) + average.sparse.sums(part))
    (outputs, frozen), y = np.concatenate(both, axis=1)[:, rows], table.y[rows]
    if not isinstance(head, ValueHead):
        means, m = head.probabilities(outputs)[:, -outputs.shape[1] :], outputs.shape[1]
        y = np.eye(len(head.targets.labels))[y, -m:] if isinstance(head, ClassHead) else y
        curvature = np.maximum(means * (1 - means), 0.01)
        errors = (y - means) / curvature
    elif loss.link.is_log:
        means = np.exp(outputs.clip(-300, 300))
        curvature, errors = (means / means.mean(axis=0)) ** (2 - loss.power), y / means - 1
    else:
        curvature, errors = np.ones(y.shape), y - loss.link(outputs)
        if isinstance(loss, Pinball):  # a quantile is off centre, and minds no wild value
            errors = errors.clip(*np.quantile(errors, [0.02, 0.98], axis=0))
            errors -= errors.mean(axis=0)
    weights = curvature * table.weights[rows, None]
    with np.errstate(over="ignore"):
        sums, noise = weights * (outputs - frozen + errors), np.mean(weights * errors**2, axis=0)
        if not np.isfinite(np.square(sums).sum()):
            return None
    return _Residuals(columns, ends[0], rows, times[rows], outputs, frozen, sums, weights, noise)


def _explained(own: _Residuals, cell: Array) -> Floats:
    """Each cell's share of the residuals' squares that its mean explains, less each row's luck."""
    shares, n = np.zeros(cell.max() + 1), len(cell)
    for sums, weights in zip(own.sums[:n].T, own.weights[:n].T, strict=True):
        products = np.bincount(cell, sums) ** 2 - np.bincount(cell, sums**2)
        total = np.sum(sums**2 / (weights + 1e-300)) + 1e-300
        shares += products / (np.bincount(cell, weights) + 1e-300) / total
    return np.asarray(shares / own.sums.shape[1])


def _series(own: _Residuals, table: TrainingTable, most: int) -> tuple[list[int], list[int], Array]:
    """The columns whose values drift apart, by forward selection; their sizes; the rows' keys.

    A key is negative if a cell is missing or unknown.
    """
    candidates, some = dict[int, Array](), slice(_ROWS_TO_CHOOSE_SERIES)
    readings, used = table.encoding.readings or (), table.encoding.used_columns()
    for j in sorted(used - table.column_signs.keys(), key=lambda j: not readings[j].categories):
        if readings[j].kind in ("number", "category") and len(candidates) < _MAX_CANDIDATES:
            x = np.nan_to_num(table.numbers.column(j, own.rows), nan=-1)
            if ((x % 1 == 0) & (x >= -1) & (x < MAX_SIZE)).all() and x.max() > 0:
                candidates[j] = x.astype(np.int64)
    eras, key = time_bins(own.times, _ERAS)[0][some], np.zeros(len(own.rows), np.int64)
    chosen, so_far = dict[int, int](), 0.0
    while len(chosen) < _MAX_DIGITS:
        trials = []
        for j in sorted(candidates.keys() - chosen.keys()):
            x, size = candidates[j], int(candidates[j].max()) + 1
            longer = np.where((x < 0) | (key < 0), -1, key * size + x)
            keys, series = np.unique(longer[some], return_inverse=True)
            if len(keys) <= most and size * np.prod([1.0, *chosen.values()]) <= MAX_KEYS:
                shares = _explained(own, series * _ERAS + eras)
                chance = _SURE * np.sqrt(2 * np.count_nonzero(shares)) / len(eras)
                trials.append((shares.sum() - chance, j, size, longer))
        best = max(trials, key=lambda each: round(each[0], 9), default=None)
        if best is None or best[0] < so_far + _MIN_SHARE:
            break
        so_far, j, chosen[j], key = best
    return list(chosen), list(chosen.values()), key
