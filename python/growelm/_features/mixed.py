"""Chooses the features of a table as users hold it: text, gaps, heavy tails and all."""

from dataclasses import dataclass, field

import numpy as np

from growelm._base.types import Array, Floats
from growelm._features.encoding import Kind
from growelm._features.means import CategoryMeans

_MOST_ONE_HOT = 8  # categories of a column; one with more is also encoded by its target means
_SCALING_ROWS = 30_000  # enough to find a numeric column's median and spread
_FLAG_GAIN = 0.7  # the distance between a two-valued feature's values

# Sharp steps at a column's quantiles let one node cut as a tree does. In a wide table they would
# mostly add noise and time.
_STEPS, _MOST_COLUMNS_WITH_STEPS = 4, 24
_STEP_WIDTH, _STEP_GAIN = 0.03, 0.8


@dataclass
class FeatureList:
    """The rows of `Encoding.features`, as they are chosen for some training rows."""

    n_columns: int
    weights: Floats
    targets: Floats  # (N, a few), whose means stand for categories
    parts: Array  # a row's mean targets come from the other parts
    rows: list[tuple[float, ...]] = field(default_factory=list)
    lookup: list[Floats] = field(default_factory=list)
    dials: list[tuple[float, ...]] = field(default_factory=list)
    means: list[CategoryMeans] = field(default_factory=list)

    def add_dial(self, column: int, origin: float, step: float, slots: int, *, wraps: bool) -> int:
        """Gives the number under which features read it."""
        self.dials.append((column, origin, step, slots, wraps))
        return self.n_columns + len(self.dials) - 1

    def add_lookup(self, column: int, table: Floats, gain: float) -> None:
        self.rows.append((Kind.LOOKUP, column, sum(map(len, self.lookup)), len(table), 0, gain))
        self.lookup.append(table)

    def add_table(self, column: int, codes: Floats, table: Array, gain: float) -> None:
        """table[code], centred, so that an unknown or missing value stands at the mean."""
        known = codes >= 0
        mass = np.bincount(codes[known].astype(np.intp), self.weights[known], len(table))
        if np.ptp(table[mass > 0]) > 1e-9:
            self.add_lookup(column, table - np.average(table, weights=mass), gain)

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


def _quantiles(ordered: Floats, shares: Floats, levels: Floats) -> Floats:
    # The nudge keeps rounding from choosing between two rows that split the weight exactly.
    places = np.searchsorted(np.cumsum(shares), levels * shares.sum() * (1 - 1e-9))
    return np.asarray(ordered[places])


def _asinh(x: Floats, center: float, width: float) -> Floats:
    """Finite even where the quotient overflows: the core then refuses that value by name."""
    with np.errstate(over="ignore"):
        return np.asarray(np.arcsinh(np.nan_to_num((x - center) / width)))


def add_numeric(
    features: FeatureList,
    column: int,
    x: Floats,
    n_numeric: int | None,
    gain: float = 1,
    *,
    flags_gaps: bool = True,
) -> None:
    """asinh about the median: linear in the bulk of the values, logarithmic in a heavy tail.

    `n_numeric` is the number of such columns, or None for no steps.
    """
    x, shares = x[:_SCALING_ROWS], features.weights[:_SCALING_ROWS]
    missing, shares = np.isnan(x), shares / shares.sum()
    if missing.all():
        return
    if flags_gaps and missing.any():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    order = np.argsort(x)[: np.count_nonzero(~missing)]
    ordered, ordered_shares = x[order], shares[order] / shares[order].sum()
    low, high = ordered[0], ordered[-1]
    if low == high:
        return
    median = float(_quantiles(ordered, ordered_shares, np.array([0.5]))[0])
    if ((ordered == low) | (ordered == high)).all():
        mean = low + (high - low) * ordered_shares[ordered == high].sum()  # where a gap stands
        features.rows.append((Kind.LINEAR, column, mean, high - low, 0, _FLAG_GAIN))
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
    features.add_standardised(
        Kind.ASINH, column, median, width, _asinh(x, median, width), shares, gain
    )
    if n_numeric is None:
        return
    # A value that many rows share, such as a count's zero, gets a step even in a wide table.
    has_spike = ordered_shares[ordered == median].sum() > 0.3 + 1e-9
    steps = _STEPS if n_numeric <= _MOST_COLUMNS_WITH_STEPS else int(has_spike)
    narrow = width * _STEP_WIDTH
    for center in np.unique(
        _quantiles(ordered, ordered_shares, (np.arange(steps) + 0.5) / max(steps, 1))
    ):
        g = _asinh(x, center, narrow)
        features.add_standardised(Kind.ASINH, column, center, narrow, g, shares, _STEP_GAIN)


def add_one_hot(features: FeatureList, column: int, codes: Floats, n_known: int) -> None:
    known, shares = codes >= 0, features.weights / features.weights.sum()
    totals = np.bincount(codes[known].astype(np.intp), shares[known], n_known)
    counts = np.bincount(codes[known].astype(np.intp), minlength=n_known)
    missing = np.isnan(codes)
    if missing.any() and not missing.all():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    commonest = np.argsort(-counts, kind="stable")[:_MOST_ONE_HOT]
    if n_known == 2:
        commonest = commonest[:1]  # the second is its opposite
    for code in np.sort(commonest):
        if not min(0.003 * len(codes), 20) <= counts[code] < len(codes):
            continue
        if 1 < n_known <= _MOST_ONE_HOT:  # no row may show what "none of these" means
            features.add_table(column, codes, 1.0 * (np.arange(n_known) == code), _FLAG_GAIN)
        else:
            features.add_flag(Kind.EQUALS, column, code, totals[code])


def add_target_means(features: FeatureList, column: int, codes: Floats, n_known: int) -> None:
    """Encodes each category by its shrunken mean target."""
    if n_known <= _MOST_ONE_HOT:
        return
    slot, weights = np.where(codes >= 0, codes, n_known).astype(np.int32), features.weights
    for target in features.targets.T:
        means = CategoryMeans(len(features.rows), slot, n_known, target)
        by_category, by_row = means.learn(weights, features.parts)
        deviation, in_use = (
            float(np.sqrt(np.average(each**2, weights=weights)))
            for each in (by_row, by_category[slot])
        )
        if deviation > 1e-9:
            # A category within one part is 0 in training, and must not be huge afterwards.
            features.add_lookup(column, by_category[:-1], 1 / max(deviation, in_use / 2))
            features.means.append(means)
