"""Makes a user's table into the rows that the automatic networks train on.

Equal rows are merged into weights, and the rest are ordered by a hash. So the model depends on
neither the rows' order nor on whether a weight is given as repeats, and no row can be held back
while its twin is trained on.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from growelm import _auto_encoding
from growelm._encoding import Encoding
from growelm._frames import Column, Text
from growelm._network import Network
from growelm._types import Array, Floats

_SCALING_ROWS = 30_000  # enough to find a numeric column's median and spread
_ROWS_AT_ONCE = 50_000
_MOST_TARGET_MEANS = 8  # features for one text column


@dataclass(frozen=True)
class TrainingTable:
    encoding: Encoding
    features: Array  # float32
    y: Array  # (N, m) values, or class indices
    weights: Floats  # with a mean of 1


def _mixed(bits: Array) -> Array:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((bits ^ (bits >> np.uint64(29))) * np.uint64(0x94D049BB133111EB))


def _row_hashes(columns: Iterable[Floats], start: Array) -> Array:
    for column in columns:
        start = _mixed(start + np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
    return start


def _unit_free(column: Floats) -> Floats:
    """The values' places within their range, rounded so that a change of units moves none."""
    low, high = np.fmin.reduce(column) / 2, np.fmax.reduce(column) / 2
    places: Floats = (column / 2 - low) / (high - low if high > low else 1)
    return np.rint(places * 2**20 + 0.2137)


def _distinct_rows(columns: list[Floats], weights: Floats, seed: int) -> tuple[Array, Floats]:
    """Where each distinct row of positive weight first stands, in random order, and its weight."""
    rows = np.flatnonzero(weights > 0)
    start = np.full(len(rows), seed + 1, np.uint64)
    exact = _row_hashes((column[rows] for column in columns), start)
    _, first, group = np.unique(exact, return_index=True, return_inverse=True)
    rows, totals = rows[first], np.bincount(group, weights[rows])
    places = _row_hashes((_unit_free(column[rows]) for column in columns), start[: len(rows)])
    order = np.argsort(places, kind="stable")
    return rows[order], np.maximum(totals[order] / totals.mean(), 1e-12)


def _spread_classes_evenly(labels: Array) -> Array:
    """An order in which every run of rows has its share of each class."""
    by_class, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    sizes, starts = np.repeat(counts, counts), np.repeat(np.cumsum(counts) - counts, counts)
    return by_class[np.argsort((np.arange(len(labels)) - starts + 0.5) / sizes, kind="stable")]


def _as_floats(column: Column) -> Floats:
    return np.where(column.index < 0, np.nan, column.index) if isinstance(column, Text) else column


def _target_columns(y: Array) -> Floats:
    """The outputs within [0, 1]; for classes, the indicators of the commonest ones."""
    if y.ndim == 2:
        return np.column_stack([_unit_free(output) / 2**20 for output in y.T[:_MOST_TARGET_MEANS]])
    counts = np.bincount(y)
    commonest = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, _MOST_TARGET_MEANS)]
    return np.asarray(y[:, None] == commonest, dtype=np.float64)


def prepare_table(
    columns: list[Column], names: tuple[str, ...] | None, y: Array, weights: Floats, seed: int
) -> TrainingTable:
    """`y` is (N, m) values or (N,) class indices."""
    # A category is hashed by its spelling's rank among the rows that count.
    counted = weights > 0
    columns = [c.among(counted) if isinstance(c, Text) else c for c in columns]
    raw = list(map(_as_floats, columns))
    raw += list(y.reshape(len(y), -1).T.astype(np.float64))
    rows, weights = _distinct_rows(raw, weights, seed)
    y = y[rows]
    targets = _target_columns(y)

    features = _auto_encoding.FeatureList()
    categories: list[tuple[str, ...] | None] = []
    cross_fitted: dict[int, Floats] = {}
    numbers = np.empty((len(rows), len(columns)), order="F")
    shares = weights[:_SCALING_ROWS] / weights[:_SCALING_ROWS].sum()
    n_numeric = sum(not isinstance(column, Text) for column in columns)
    for j, column in enumerate(columns):
        if not isinstance(column, Text):
            categories.append(None)
            numbers[:, j] = column[rows]
            _auto_encoding.add_numeric(features, j, numbers[:_SCALING_ROWS, j], shares, n_numeric)
            continue
        known = _auto_encoding.frequent_categories(column.values, column.index[rows])
        categories.append(known)
        codes = numbers[:, j] = column.codes(known)[rows]
        _auto_encoding.add_one_hot(features, j, codes, len(known), weights / weights.sum())
        first = len(features.rows)
        means = _auto_encoding.add_target_means(features, j, codes, len(known), targets, weights)
        cross_fitted.update(enumerate(means, first))

    # Nodes need one feature to stand on, even if it is always zero.
    table = np.array(features.rows or [(0, 0, 0, 1, 0, 0)], dtype=np.float64)
    lookup = np.concatenate([np.empty(0), *features.lookup])
    encoding = Encoding(len(columns), table, names, tuple(categories), lookup)
    encoded = _encode(encoding, numbers)
    for place, values in cross_fitted.items():
        encoded[:, place] = values
    order = _spread_classes_evenly(y) if y.ndim == 1 else slice(None)
    return TrainingTable(encoding, encoded[order], y[order], weights[order])


def _encode(encoding: Encoding, numbers: Floats) -> Array:
    width = len(encoding.features)
    encoder = Network._build(
        encoding, "sigmoid", np.empty((width + 1, 0)), np.empty((0, 1)), np.zeros(1)
    )
    encoded = np.empty((len(numbers), width), np.float32)
    for first in range(0, len(numbers), _ROWS_AT_ONCE):
        part = slice(first, first + _ROWS_AT_ONCE)
        encoded[part] = encoder._core.encode(numbers[part], False, 1)
    return encoded
