"""Makes a user's table into the rows that the automatic networks train on."""

import operator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from growelm._auto import recipe
from growelm._auto.folds import Fold, GroupsAndSplits, telling_rows
from growelm._auto.rows import hashes_of_entries, spread_classes_evenly, training_rows, unit_free
from growelm._auto.sparse_inputs import Input, cells_of, choose_inputs
from growelm._auto.sparse_x import SparseX
from growelm._auto.twins import TWINS, are_cells, twins_among
from growelm._base.types import Array, Floats
from growelm._core.threads import map_in_threads
from growelm._data.cells import Text
from growelm._data.containers import Rows
from growelm._data.frames import Names
from growelm._data.notices import Notices
from growelm._data.sources import Chunk, ColumnMoments
from growelm._data.times import DAY
from growelm._features.encoding import GAIN, Encoding
from growelm._features.kinds import Decided
from growelm._features.learning import Numbers, learn_encoding
from growelm._features.means import CategoryMeans, LearnedMeans
from growelm._features.mixed import FeatureList
from growelm._features.rounding import local_steps, rounded
from growelm._model.background import background_of, with_tails
from growelm._model.layers import encode
from growelm._targets.values import winsorised

_MAX_CELLS_HELD = 2**24  # a longer table is encoded a fold at a time
_ROWS_FOR_BACKGROUND, _MIN_ROWS_FOR_THREADS = 1024, 20_000
_FEW_VALUES, _FEW_ROWS = 64, 200
_WIDE, _NEAR_ZERO = 10, 0.05  # of an amount: its greatest over its least; a share of its median


@dataclass(frozen=True)
class TrainingTable:
    encoding: Encoding
    numbers: Numbers
    features: Array | None  # encoded in float32, unless the table is too long for that
    y: Array  # (N, m) values, or class indices
    weights: Floats  # with a mean of 1
    means: list[CategoryMeans]
    splitting: GroupsAndSplits
    parts: Array
    plain_features: list[int]  # all but those that only reshape another
    signs: Floats  # for each feature: 1 or -1 if the outputs must rise or fall with it, or else 0
    column_signs: dict[int, int]
    background: Floats
    rare_rows: Array  # on which every network trains, where they share a long table out
    inputs: list[Input]  # of the sparse term
    cells: list[Rows]  # that each of those reads
    has_twins: bool  # whose clusters are then the groups of `splitting`
    unseen: tuple[Array, Floats]  # rows that have next to no weight above, and their true weights

    @property
    def is_long(self) -> bool:
        return len(self.y) > recipe.LONG_TABLE

    @property
    def whole(self) -> "TrainingTable":
        """With the true weights of the unseen rows."""
        (rows, own), n = self.unseen, len(self.y)
        weights = self.weights * (1 - own.sum() / n)
        weights[rows] = own
        return replace(self, weights=weights)

    def rows_of_a_network(self, count: int) -> int:
        """Deep trees make up for the others, except in the weights of words or entries.

        Where most rows have the same y, as with rare events, a network needs more of them.
        """
        (least, most), n = recipe.TRAINING_ROWS, len(self.y)
        if not any(
            each.kind == "entries" or self.encoding.is_text(each.column) for each in self.inputs
        ):
            most = min(most, recipe.CELLS_OF_A_NETWORK // len(self.encoding.features))
        enough = recipe.SHARE_TELLING * least * n / max(telling_rows(self.y, self.weights), 1)
        return int(max(min(max(n // count, enough), most), least))

    @property
    def flagged(self) -> dict[int, int]:
        """For each column of many categories, the place of its codes among the inputs."""
        known = self.encoding.categories
        places = {each.column: k for k, each in enumerate(self.inputs) if each.kind == "flags"}
        return {column: k for column, k in places.items() if known[column]}

    def encoded(self, rows: slice | Array, places: Array | None = None) -> Array:
        """All features, or those at these places."""
        if self.features is not None:
            return self.features[rows] if places is None else self.features[rows][:, places]
        encoding = self.encoding if places is None else self.encoding.only(places)
        return encode(encoding, replace(self.numbers, rows=self.numbers.rows[rows]), None)

    def sides(self, fold: Fold) -> list[slice | Array]:
        """One network's rows: for training, for validation and, if there are any, the others."""
        training, is_lacking = fold.training, fold.informs.copy()
        is_lacking[training] = False
        if (rare := self.rare_rows[is_lacking[self.rare_rows]]).size:
            training = np.r_[training, rare]
        return [training, fold.held, *([] if fold.others is None else [fold.others])]

    def chunk(
        self, rows: slice | Array, means: list[LearnedMeans], parts: Array | None = None
    ) -> Chunk:
        """With these mean targets. Rows that those were learned from need the table's `parts`."""
        features = self.encoded(rows)
        features = features.copy() if means and features.base is not None else features
        for each, learned in zip(self.means, means, strict=True):
            values = learned.of(each.slot[rows], None if parts is None else parts[rows])
            features[:, each.feature] = values * self.encoding.features[each.feature, GAIN]
        return Chunk(features, self.y[rows], self.weights[rows])


def _as_floats(column: Floats | Text) -> Floats:
    """A category is hashed by its spelling's rank."""
    return np.where(column.index < 0, np.nan, column.index) if isinstance(column, Text) else column


def _denied(y: Array, splitting: GroupsAndSplits, seed: int) -> Array:
    """The rows held out to validate a student: whole groups, and none of a small table or under cv.

    A class keeps all its rows if it has few, or if it would lose over half of them.
    """
    (least, most), groups = recipe.ROWS_DENIED, splitting.groups
    groups = np.arange(len(y)) if groups is None else groups
    count = int(min(recipe.SHARE_DENIED, most / len(y)) * (groups.max() + 1))
    if count < least or splitting.roles is not None:
        return np.empty(0, np.intp)
    is_drawn = np.random.default_rng([seed, 2]).permutation(groups.max() + 1)[groups] < count
    if y.ndim == 1:
        sizes = np.bincount(y)
        is_drawn &= ((sizes > recipe.FEW_OF_A_CLASS) & (2 * np.bincount(y, is_drawn) <= sizes))[y]
    return np.flatnonzero(is_drawn)


def target_columns(y: Array) -> Floats:
    """The outputs within [0, 1]; for classes, their indicators, or random codes if many."""
    if y.ndim == 2:
        y = y[:, :1] if (y == y[:, :1]).all() else y  # as for several quantiles
        y = winsorised(y, np.ones(len(y)))
        # An amount's categories may differ by orders of magnitude, which only its logarithm shows.
        amounts = (
            x for x in y.T if x.min() >= 0 and x.max() > _WIDE * (x[x > 0].min(initial=np.inf))
        )
        logs = [np.log(x + _NEAR_ZERO * np.median(x[x > 0])) for x in amounts]
        y = np.column_stack([y, *logs]) if y.shape[1] == 1 else y
        return np.column_stack([unit_free(output) / 2**20 for output in y.T])
    counts = np.bincount(y)
    if len(counts) - 1 > recipe.MAX_TARGET_MEANS:
        return np.asarray(
            np.random.default_rng(0).random((len(counts), recipe.MAX_TARGET_MEANS))[y]
        )
    commonest = np.argsort(-counts, kind="stable")[:-1]  # the last follows from the others
    return np.asarray(y[:, None] == commonest, dtype=np.float64)


def _rare_rows(numbers: Numbers, encoding: Encoding) -> Array:
    """Those with a rare gap, or a rare value in a column of few. The rarest come first."""
    if len(numbers) <= (share := recipe.TRAINING_ROWS[0]):
        return np.empty(0, np.intp)
    rarity = np.full(len(numbers), len(numbers))
    for j in encoding.used_columns():
        x = numbers.column(j)
        if len(np.unique(x[:_ROWS_FOR_BACKGROUND])) > _FEW_VALUES:
            x = np.isnan(x)
        values, counts = np.unique(x, return_counts=True)
        if counts.min() <= _FEW_ROWS:
            rarity = np.minimum(rarity, counts[values.searchsorted(x)])
    rows = np.flatnonzero(rarity <= _FEW_ROWS)
    return np.asarray(rows[np.argsort(rarity[rows], kind="stable")[: share // 20]])


def _unlinked_times(x: Floats, period: float) -> Floats:
    """Each time is rounded, and moved to another row's place within the day or the week."""
    present = np.flatnonzero(~np.isnan(x))
    both = np.array([x[present], np.roll(x[present], 1) % period])
    for each, coarseness in zip(both, (4, 1), strict=True):  # a date must move by weeks
        order = np.argsort(each)
        each[order] = rounded(each[order], coarseness * local_steps(each[order]))
    (times, phases), x = both, x.copy()
    moved = times + (phases - times + period / 2) % period - period / 2
    x[present] = np.where(times == x[present], times, moved)
    return x


def _background(numbers: Numbers, weights: Floats, encoding: Encoding) -> Floats:
    # In a table of counts, a row's copies are one row.
    _, first, copy_of = np.unique(
        numbers.rows[:_ROWS_FOR_BACKGROUND], return_index=True, return_inverse=True
    )
    order = np.argsort(first)
    sample, shares = numbers[first[order]], np.bincount(copy_of, weights[: len(copy_of)])[order]
    are_codes = np.array([each.kind in ("category", "text") for each in encoding.readings or ()])
    # Plain rounding would move times to hours and weekdays that training never saw.
    cycles = [(int(j), step * slots) for j, _, step, slots, wraps in encoding.dials if wraps]
    periods = {j: period for j, period in cycles if period <= 7 * DAY}  # the last is the longest
    are_exact = are_codes.copy()
    for j, period in periods.items():
        if not np.isnan(sample[:, j]).all():
            sample[:, j], are_exact[j] = _unlinked_times(sample[:, j], period), True
    rows = background_of(sample, shares, are_exact)
    moments = np.zeros((4, encoding.n_columns))
    for j in encoding.used_columns():
        column = numbers.column(j)
        if (present := ~np.isnan(column)).any():
            found = ColumnMoments.of(column[present, None], weights[present], "X", 1)
            moments[:, j] = np.ravel(found[1:])
    return with_tails(rows, ColumnMoments(1, *moments), are_codes)


def prepare_table(
    columns: list[Decided],
    names: Names | None,
    y: Array,
    weights: Floats,
    counts: Floats,
    splitting: GroupsAndSplits,
    seed: int,
    notices: Notices,
    threads: int,
    sparse: SparseX | None,
    signs: dict[int, int],
    *,
    seeks_twins: bool,
    holds_out: bool,
) -> TrainingTable:
    """`y` is (N, m) values or labels, or (N,) class indices, and `weights` are positive.

    Of a `sparse` X, `columns` are the dense ones.
    """
    threads = threads if len(y) > _MIN_ROWS_FOR_THREADS else 1
    read = [each.column for each in columns if each.reading.kind != "ignore"]
    entries = sparse.entries if sparse and sparse.has_others else None
    if entries is not None:  # one column of ids stands for all
        read = [Text([], hashes_of_entries(entries))]
    tags = splitting.tags()
    is_text = [isinstance(column, Text) for column in read] + [True] * len(tags)
    rows, weights = training_rows(
        [*map(_as_floats, read), *tags], is_text, y, weights, counts, seed, threads
    )
    if y.ndim == 1:
        order = spread_classes_evenly(y[rows])
        rows, weights = rows[order], weights[order]
    y, splitting = y[rows], splitting.take(rows)
    targets, groups, twins = target_columns(y), splitting.groups, None
    if seeks_twins and not tags and entries is None and len(np.unique(rows)) == len(rows):
        twins = twins_among(columns, rows, y, targets)
    if twins is not None:
        notices.about(None)(TWINS)
        if len(rows) <= recipe.LONG_TABLE and not are_cells(columns, rows, twins):
            splitting = GroupsAndSplits(twins)
    denied = _denied(y, splitting, seed) if holds_out else np.empty(0, np.intp)
    unseen = denied, weights[denied]
    if len(denied):
        weights[denied] = 1e-12
        weights /= weights.mean()
    parts, are_independent = splitting.parts(len(rows), seed), not splitting.tags()
    features = FeatureList(len(columns), weights, targets, parts, are_independent, signs)
    encoding, numbers = learn_encoding(columns, names, rows, groups, features, notices, threads)
    plain = sorted(set(range(len(encoding.features))) - features.reshaped)
    is_held = len(rows) * len(encoding.features) <= _MAX_CELLS_HELD
    encoded = encode(encoding, numbers, None, threads) if is_held else None
    steps = partial(_background, numbers, weights, encoding), partial(_rare_rows, numbers, encoding)
    background, rare_rows = map_in_threads(operator.call, steps, threads)

    def text(j: int) -> Text:
        values, index = columns[j].column
        return Text(values, index[rows])

    inputs = choose_inputs(encoding, numbers) if entries is None else [Input("entries")]
    inputs = [each for each in inputs if signs.keys().isdisjoint(each.columns)]
    cells = cells_of(inputs, encoding, numbers.column, text, entries and entries[rows])
    return TrainingTable(
        encoding,
        numbers,
        encoded,
        y,
        weights,
        features.means,
        splitting,
        features.parts,
        plain,
        encoding.signs(signs),
        signs,
        background,
        rare_rows,
        inputs,
        cells,
        splitting.groups is not None and groups is None,
        unseen,
    )
