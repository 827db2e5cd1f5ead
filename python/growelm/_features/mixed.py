"""Chooses the features of a table as users hold it: text, gaps, heavy tails and all."""

from dataclasses import dataclass, field, replace

import numpy as np

from growelm._base.sampling import weighted_quantile
from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._features.encoding import Kind
from growelm._features.means import CategoryMeans
from growelm._features.rounding import MANY_ROWS, coarsened

MAX_ONE_HOT = 8  # categories of a column; one with more is also encoded by its target means
_SCALING_ROWS = 30_000  # enough to find a numeric column's median and spread
_FLAG_GAIN = 0.7  # the distance between a two-valued feature's values

# Sharp steps at a column's quantiles let one node cut as a tree does. In a wide table they would
# mostly add noise and time.
_STEPS, _MAX_COLUMNS_WITH_STEPS = 4, 24
_STEP_WIDTH, _STEP_GAIN = 0.03, 0.8
_SHORT_TAIL = 3.2  # widths from the median, or about five standard deviations of a bell curve
_COUNT_GAIN, _MIN_SPREAD_OF_COUNTS = 0.5, 0.3


@dataclass
class FeatureList:
    """The rows of `Encoding.features`, as they are chosen for some training rows."""

    n_columns: int
    weights: Floats
    targets: Floats  # (N, a few), whose means stand for categories
    parts: Array  # a row's mean targets come from the other parts
    are_independent: bool  # or else tied by groups or splits
    signs: dict[int, int] = field(default_factory=dict)  # of the monotone columns
    rows: list[tuple[float, ...]] = field(default_factory=list)
    lookup: list[Floats] = field(default_factory=list)
    dials: list[tuple[float, ...]] = field(default_factory=list)
    means: list[CategoryMeans] = field(default_factory=list)
    reshaped: set[int] = field(default_factory=set)  # those that rise and fall with an earlier one

    def blank(self) -> "FeatureList":
        return FeatureList(
            self.n_columns, self.weights, self.targets, self.parts, self.are_independent, self.signs
        )

    def extend(self, other: "FeatureList") -> None:
        first, start = len(self.rows), sum(map(len, self.lookup))
        for kind, column, center, *rest in other.rows:
            column += len(self.dials) * (column >= self.n_columns)
            self.rows.append((kind, column, center + start * (kind == Kind.LOOKUP), *rest))
        self.lookup += other.lookup
        self.dials += other.dials
        self.means += [replace(each, feature=first + each.feature) for each in other.means]
        self.reshaped |= {first + place for place in other.reshaped}

    def add_dial(self, column: int, origin: float, step: float, slots: int, *, wraps: bool) -> int:
        """Gives the number under which features read it."""
        self.dials.append((column, origin, step, slots, wraps))
        return self.n_columns + len(self.dials) - 1

    def add_lookup(self, column: int, table: Floats, gain: float) -> None:
        start = sum(map(len, self.lookup))
        self.rows.append((Kind.LOOKUP, column, start, len(table), 0, gain))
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
        mean = float(dot(shares, g))
        deviation = float(np.sqrt(dot(shares, (g - mean) ** 2)))
        if deviation > 1e-9:
            self.rows.append((kind, column, center, width, mean, gain / deviation))


def _asinh(x: Floats, center: float, width: float) -> Floats:
    """Finite even where the quotient overflows: the core then refuses that value by name."""
    with np.errstate(over="ignore"):
        return np.asarray(np.arcsinh(np.nan_to_num((x - center) / width)))


def _scaling_sample(x: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The first rows, which are a random sample, and any later ones of a sort that they lack.

    So gaps, a second or a third value and a long tail are found however rare they are.
    """
    first, later = x[:_SCALING_ROWS], x[_SCALING_ROWS:]
    low, high, missing = np.fmin.reduce(first), np.fmax.reduce(first), np.isnan(first)
    is_like = (later >= low) & (later <= high)
    if (missing | (first == low) | (first == high)).all():
        is_like = (later == low) | (later == high)
    extra = len(first) + np.flatnonzero(~(is_like | (np.isnan(later) & missing.any())))
    weights = np.r_[weights[: len(first)], weights[extra] * len(first) / len(x)]
    return np.r_[first, x[extra]], weights / weights.sum()


def add_numeric(
    features: FeatureList,
    column: int,
    x: Floats,
    n_numeric: int | None,
    gain: float = 1,
    *,
    flags_gaps: bool = True,
) -> None:
    """Linear, or with a long tail asinh about the median: logarithmic there, linear in the bulk.

    `n_numeric` is the number of such columns, or None for no steps.
    """
    x, shares = _scaling_sample(x, features.weights)
    missing = np.isnan(x)
    if missing.all():
        return
    if flags_gaps and missing.any():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    order = np.argsort(x)[: np.count_nonzero(~missing)]
    ordered, ordered_shares = x[order], shares[order] / shares[order].sum()
    if ordered[0] == ordered[-1]:
        return
    is_high = ordered == ordered[-1]
    is_flag = (is_high | (ordered == ordered[0])).all()
    ordered = coarsened(ordered)  # so that no centre or width is a cell
    if np.count_nonzero(ordered[1:] > ordered[:-1]) < MANY_ROWS:
        x[order] = ordered  # among so few values, the features' moments could be solved for one
    if is_flag:
        low, high = ordered[0], ordered[-1]
        mean = low + (high - low) * ordered_shares[is_high].sum()  # where a gap stands
        features.rows.append((Kind.LINEAR, column, mean, high - low, 0, _FLAG_GAIN))
        return
    median = float(weighted_quantile(ordered, ordered_shares, 0.5))
    distances = np.abs(ordered - median)
    # A few wild values must not set the scale for all the others.
    far = np.abs(weighted_quantile(ordered, ordered_shares, np.array([0.01, 0.99])) - median).max()
    width = 2 * float(
        dot(ordered_shares, np.minimum(distances, 10 * far) if far > 0 else distances)
    )
    # Nor must a tail that is both long and crowded, such as -999999 written for "unknown".
    away = distances > 0
    if dot(ordered_shares[away], distances[away] < width / 20) > 0.751 * ordered_shares[away].sum():
        width = 2 * float(weighted_quantile(distances[away], ordered_shares[away], 0.75))
    if distances.max() <= _SHORT_TAIL * width:
        g = np.nan_to_num((x - median) / width)
        features.add_standardised(Kind.LINEAR, column, median, width, g, shares, gain)
    else:
        g = _asinh(x, median, width)
        features.add_standardised(Kind.ASINH, column, median, width, g, shares, gain)
    if n_numeric is None:
        return
    # A value that many rows share, such as a count's zero, gets a step even in a wide table.
    has_spike = ordered_shares[ordered == median].sum() > 0.3 + 1e-9
    steps = _STEPS if n_numeric <= _MAX_COLUMNS_WITH_STEPS else int(has_spike)
    narrow, first_step = width * _STEP_WIDTH, len(features.rows)
    levels = (np.arange(steps) + 0.5) / max(steps, 1)
    for center in np.unique(weighted_quantile(ordered, ordered_shares, levels)):
        g = _asinh(x, center, narrow)
        features.add_standardised(Kind.ASINH, column, center, narrow, g, shares, _STEP_GAIN)
    features.reshaped.update(range(first_step, len(features.rows)))


def add_one_hot(features: FeatureList, column: int, codes: Floats, n_known: int) -> None:
    known, shares = codes >= 0, features.weights / features.weights.sum()
    totals = np.bincount(codes[known].astype(np.intp), shares[known], n_known)
    counts = np.bincount(codes[known].astype(np.intp), minlength=n_known)
    missing = np.isnan(codes)
    if missing.any() and not missing.all():
        features.add_flag(Kind.MISSING, column, 0, float(shares[missing].sum()))
    commonest = np.argsort(-counts, kind="stable")[:MAX_ONE_HOT]
    if n_known == 2:
        commonest = commonest[:1]  # the second is its opposite
    for code in np.sort(commonest):
        # Of many categories, a rare one has its target mean.
        least = min(0.003 * len(codes), 20) if n_known > MAX_ONE_HOT else 1
        if not least <= counts[code] < len(codes):
            continue
        if 1 < n_known <= MAX_ONE_HOT:  # no row may show what "none of these" means
            features.add_table(column, codes, 1.0 * (np.arange(n_known) == code), _FLAG_GAIN)
        else:
            features.add_flag(Kind.EQUALS, column, code, totals[code])


def add_count(features: FeatureList, column: int, codes: Floats, n_known: int) -> None:
    """How common a category is. An unknown one counts as average, as it may be new and not rare."""
    if n_known <= MAX_ONE_HOT:
        return
    known = codes[codes >= 0].astype(np.intp)
    table = np.log(np.bincount(known, minlength=n_known))
    table -= table[known].mean()
    if (spread := np.sqrt(np.sum(table[known] ** 2) / len(codes))) > _MIN_SPREAD_OF_COUNTS:
        features.add_lookup(column, table, _COUNT_GAIN / spread)
