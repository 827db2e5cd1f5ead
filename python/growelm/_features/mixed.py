"""Chooses the features of a table as users hold it: text, gaps, heavy tails and all."""

from dataclasses import dataclass, field

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import Kind
from growelm._features.means import CategoryMeans

_MOST_ONE_HOT = 8  # categories of a column; one with more is also encoded by its target means
_LEAST_ROWS = 2  # of a category that is remembered: an identifier's values say nothing of new rows
_FLAG_GAIN = 0.7  # the distance between a two-valued feature's values

# Sharp steps at a column's quantiles let one node cut as a tree does. In a wide table they would
# mostly add noise and time.
_STEPS, _MOST_COLUMNS_WITH_STEPS = 4, 24
_STEP_WIDTH, _STEP_GAIN = 0.03, 0.8


@dataclass
class FeatureList:
    """The rows of `Encoding.features`, as they are chosen."""

    rows: list[tuple[float, ...]] = field(default_factory=list)
    lookup: list[Floats] = field(default_factory=list)
    means: list[CategoryMeans] = field(default_factory=list)

    def add_flag(self, kind: Kind, column: int, value: float, share: float) -> None:
        self.rows.append((kind, column, value, 1, share, _FLAG_GAIN))

    def add_standardised(
        self,
        kind: Kind,
        column: int,
        center: float,
        width: float,
        g: Floats,
        shares: Floats,
        gain: float = 1,
    ) -> None:
        mean = float(shares @ g)
        deviation = float(np.sqrt(shares @ (g - mean) ** 2))
        if deviation > 1e-9:
            self.rows.append((kind, column, center, width, mean, gain / deviation))


def frequent_categories(values: list[str], index: Array) -> tuple[str, ...]:
    """`index` is of distinct rows. Two values are kept however rare: they are no identifier."""
    counts = np.bincount(index[index >= 0], minlength=len(values))
    least = _LEAST_ROWS if np.count_nonzero(counts) > 2 else 1
    return tuple(values[i] for i in np.flatnonzero(counts >= least))


def _quantiles(ordered: Floats, shares: Floats, levels: Floats) -> Floats:
    # The nudge keeps rounding from choosing between two rows that split the weight exactly.
    places = np.searchsorted(np.cumsum(shares), levels * shares.sum() * (1 - 1e-9))
    return np.asarray(ordered[places])


def _asinh(x: Floats, center: float, width: float) -> Floats:
    """Finite even where the quotient overflows: the core then refuses that value by name."""
    with np.errstate(over="ignore"):
        return np.asarray(np.arcsinh(np.nan_to_num((x - center) / width)))


def add_numeric(
    features: FeatureList, column: int, x: Floats, shares: Floats, n_numeric: int
) -> None:
    """asinh about the median: linear in the bulk of the values, logarithmic in a heavy tail."""
    missing = np.isnan(x)
    if missing.all():
        return
    if missing.any():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    order = np.argsort(x)[: np.count_nonzero(~missing)]
    ordered, ordered_shares = x[order], shares[order] / shares[order].sum()
    low, high = ordered[0], ordered[-1]
    if low == high:
        return
    median = float(_quantiles(ordered, ordered_shares, np.array([0.5]))[0])
    if ((ordered == low) | (ordered == high)).all():
        g = np.nan_to_num((x - median) / (high - low))
        features.rows.append(
            (Kind.LINEAR, column, median, high - low, float(shares @ g), _FLAG_GAIN)
        )
        return
    distances = np.abs(ordered - median)
    # A few wild values must not set the scale for all the others.
    far = np.abs(_quantiles(ordered, ordered_shares, np.array([0.01, 0.99])) - median).max()
    width = 2 * float(ordered_shares @ (np.minimum(distances, 10 * far) if far > 0 else distances))
    # Nor must a tail that is both long and crowded, such as -999999 written for "unknown".
    away = distances > 0
    if ordered_shares[away] @ (distances[away] < width / 20) > 0.751 * ordered_shares[away].sum():
        near = np.argsort(distances[away])
        quartile = _quantiles(distances[away][near], ordered_shares[away][near], np.array([0.75]))
        width = 2 * float(quartile[0])
    features.add_standardised(Kind.ASINH, column, median, width, _asinh(x, median, width), shares)
    # A value that many rows share, such as a count's zero, gets a step even in a wide table.
    has_spike = ordered_shares[ordered == median].sum() > 0.3 + 1e-9
    steps = _STEPS if n_numeric <= _MOST_COLUMNS_WITH_STEPS else int(has_spike)
    narrow = width * _STEP_WIDTH
    for center in np.unique(
        _quantiles(ordered, ordered_shares, (np.arange(steps) + 0.5) / max(steps, 1))
    ):
        g = _asinh(x, center, narrow)
        features.add_standardised(Kind.ASINH, column, center, narrow, g, shares, _STEP_GAIN)


def add_one_hot(
    features: FeatureList, column: int, codes: Floats, n_known: int, shares: Floats
) -> None:
    known = codes >= 0
    totals = np.bincount(codes[known].astype(np.intp), shares[known], n_known)
    counts = np.bincount(codes[known].astype(np.intp), minlength=n_known)
    missing = np.isnan(codes)
    if missing.any() and not missing.all():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_ONE_HOT]
    if n_known == 2 and known.all():
        commonest = commonest[:1]  # the second is its opposite
    for code in np.sort(commonest):
        if min(0.003 * len(codes), 20) <= counts[code] < len(codes):
            features.add_flag(Kind.EQUALS, column, code, totals[code])


def add_target_means(
    features: FeatureList,
    column: int,
    codes: Floats,
    n_known: int,
    targets: Floats,
    weights: Floats,
) -> None:
    """Encodes each category by its shrunken mean target."""
    if n_known <= _MOST_ONE_HOT:
        return
    slot = np.where(codes >= 0, codes, n_known).astype(np.int32)
    for target in targets.T:
        means = CategoryMeans(len(features.rows), slot, n_known, target)
        by_category, by_row = means.learn(weights)
        deviation = float(np.sqrt(np.average(by_row**2, weights=weights)))
        if deviation > 1e-9:
            start = sum(map(len, features.lookup))
            features.lookup.append(by_category[:-1])
            features.rows.append((Kind.LOOKUP, column, start, n_known, 0, 1 / deviation))
            features.means.append(means)
