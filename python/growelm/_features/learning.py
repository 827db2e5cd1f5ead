"""Learns an encoding from decided columns: what to remember of each, and which features to make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core.threads import map_in_threads
from growelm._data.cells import Text
from growelm._data.frames import Names
from growelm._data.notices import Notices, Say
from growelm._data.sources import ColumnMoments
from growelm._features import calendar_features, mixed, ranges, target_encoding
from growelm._features.columns import Reading
from growelm._features.encoding import Encoding
from growelm._features.kinds import Decided

MIN_ROWS = 2  # of a category that is remembered: a value seen once says nothing of new rows
# A column is text if over this share of its rows have a value of their own. Then only its common
# values are remembered. So is one of long values that are too many to be stored.
_MAX_FORGOTTEN, MIN_ROWS_OF_TEXT = 0.6, 10
_LONG_VALUE, _MAX_LONG_CHARACTERS = 200, 2**20


@dataclass(frozen=True)
class Numbers:
    """Some rows of a table as an encoding takes them. They are gathered only when asked for."""

    columns: list[Array | None]  # numbers or, for text, each cell's index
    codes: dict[int, Floats]  # for each text column, by that index
    rows: Array
    values: dict[int, list[str]]  # that those indices stand for

    def column(self, j: int, some: slice | Array = slice(None)) -> Floats:
        if (column := self.columns[j]) is None:
            return np.zeros(len(self.rows[some]))
        cells = column[self.rows[some]]
        return self.codes[j][cells] if j in self.codes else cells.astype(np.float64, copy=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: slice | Array) -> Floats:
        return np.array([self.column(j, some) for j in range(len(self.columns))]).T


def learn_encoding(
    columns: list[Decided],
    names: Names | None,
    rows: Array,
    groups: Array | None,
    features: mixed.FeatureList,
    notices: Notices,
    threads: int,
) -> tuple[Encoding, Numbers]:
    """From these `rows`, whose `groups` are given."""
    numbers = Numbers([None] * len(columns), {}, rows, {})
    bounds = np.tile(ranges.UNWATCHED, (len(columns), 1))
    readings = [each.reading for each in columns]
    n_numeric = sum(each.kind in ("number", "time") for each in readings)
    for j, (reading, column, was_asked) in enumerate(columns):
        if isinstance(column, Text):
            label, text = names[j] if names else j, Text(column.values, column.index[rows])
            numbers.values[j] = column.values
            readings[j], numbers.codes[j] = _remembered(
                reading, text, groups, label, notices.about(label), was_asked=was_asked
            )
        if reading.kind != "ignore":
            numbers.columns[j] = column.index if isinstance(column, Text) else column

    def features_of(j: int) -> mixed.FeatureList:
        own, reading, x = features.blank(), readings[j], numbers.column(j)
        if reading.kind in ("category", "text"):
            n_known = len(reading.categories or ())
            n_known *= target_encoding.may_matter(own, x, n_known)
            for add in mixed.add_one_hot, mixed.add_count, target_encoding.add_target_means:
                add(own, j, x if n_known else np.minimum(x, -1), n_known)
        elif reading.kind != "ignore":
            present, is_time = x[~np.isnan(x)], reading.kind == "time"
            if is_time:
                calendar_features.add_time(own, j, x, n_numeric, _series(readings, numbers))
            else:
                mixed.add_numeric(own, j, x, n_numeric)
            if own.rows:
                moments = ColumnMoments.of(present, None, "X", 1)
                bounds[j] = (
                    ranges.of_times(moments)
                    if is_time
                    else ranges.of_numbers(moments, len(present))
                )
            elif not reading.unused:
                reason = "it has only one value" if len(present) else "every cell is missing"
                readings[j] = replace(reading, unused=reason)
        return own

    for own in map_in_threads(features_of, range(len(columns)), threads):
        features.extend(own)

    many_valued = [
        j for j, each in enumerate(readings) if len(each.categories or ()) > mixed.MAX_ONE_HOT
    ]
    numeric = [j for j, each in enumerate(readings) if each.kind == "number" and not each.unused]
    numeric = numeric[: target_encoding.MAX_NUMBERS * bool(many_valued)]
    along = map_in_threads(
        lambda j: target_encoding.standardised(numbers.column(j)), numeric, threads
    )
    for j in many_valued:
        target_encoding.add_target_slopes(
            features, j, numbers.column(j), len(readings[j].categories or ()), along
        )

    # Nodes need one feature to stand on, even if it is always zero.
    table = np.array(features.rows or [(0, 0, 0, 1, 0, 0)], dtype=np.float64)
    lookup = np.concatenate([np.empty(0), *features.lookup])
    dial_table = np.array(features.dials, np.float64).reshape(-1, 5)
    encoding = Encoding(len(columns), table, names, tuple(readings), lookup, dial_table, bounds)
    return encoding, numbers


def _series(readings: list[Reading], numbers: Numbers) -> Iterator[Array]:
    """Guesses at each row's series: one for all; by categories; and by whole numbers too."""
    yield (key := np.zeros(len(numbers), np.uint64))
    for kind in "category", "number":
        before = key
        for j in (j for j, each in enumerate(readings) if each.kind == kind):
            if not (np.nan_to_num(numbers.column(j, slice(100))) % 1).any():
                cells = np.nan_to_num(numbers.column(j), nan=-2).clip(-(2**53), 2**53)
                key = key * np.uint64(1_000_003) + cells.astype(np.int64).view(np.uint64)
        if key is not before:
            yield key


def _remembered(
    reading: Reading,
    text: Text,
    groups: Array | None,
    label: str | int,
    say: Say,
    *,
    was_asked: bool,
) -> tuple[Reading, Floats]:
    """The categories worth keeping, and the codes of the text's values and then of a gap."""
    present = text.index >= 0
    index = text.index[present]
    sizes = seen = np.bincount(index, minlength=len(text.values))
    if groups is not None:  # a category counts once in each group
        pairs = np.unique(index * (groups.max() + 1) + groups[present])
        seen = np.bincount(pairs // (groups.max() + 1), minlength=len(text.values))
    n_values = int(np.count_nonzero(sizes))
    # Two values are no identifier, so each may lie within one group.
    is_kept = (seen if n_values > 2 else sizes) >= MIN_ROWS
    unused = (
        None if n_values > 1 else "it has only one value" if n_values else "every cell is missing"
    )
    is_long = sum(map(len, text.values)) > max(_LONG_VALUE * n_values, _MAX_LONG_CHARACTERS)
    is_free = n_values > 2 and np.count_nonzero(sizes == 1) > _MAX_FORGOTTEN * len(index)
    if reading.kind == "text" or (not was_asked and (is_long or is_free)):
        if re.search("[;\t|]", str(label)):
            say("is read as text, but looks like several columns in one. Pass sep=... to read_csv.")
        is_kept = (seen >= MIN_ROWS_OF_TEXT) & (not was_asked and not is_long)
        reading = replace(reading, kind="text")
    elif n_values and not is_kept.any():
        unused = f"no value occurs in two {'rows' if groups is None else 'groups'}"
    # Good and Turing: a new row is unknown as often as a row here would be, were it left out.
    unknown = sizes[~is_kept | (seen <= MIN_ROWS)].sum() / max(len(index), 1)
    known = tuple(text.values[i] for i in np.flatnonzero(is_kept))
    codes = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), np.nan)
    return replace(reading, categories=known, unknown=float(unknown), unused=unused), codes
