"""Decides which rows the automatic networks see, with what weights and in what order.

Equal rows are merged into weights, and the rest are ordered by a hash. So the model depends on
neither the rows' order nor on whether a weight is given as repeats, and no row can be held back
while its twin is trained on.

A table of counts is the exception. Its few possible rows recur, in new data too, and to hold back
all copies of one is to hide the answer. There the copies are dealt out among the folds.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core.threads import dot, map_in_threads
from growelm._data.sources import Chunk
from growelm._data.sparse import SparseRows
from growelm._fit.estimator import Coding
from growelm._targets import Classes, Targets

_FEW_VALUES = 64  # in a numeric column that is read as a set of levels
_MIN_SHARE_OF_REPEATS = 0.2  # of the distinct rows, whose X another has too
_MAX_EMPTY_CELLS = 20  # to each cell that holds a row, in a grid that counts as filled
_COPIES, _COPIES_OF_A_ROW = 20_000, 6  # larger counts are scaled down to the larger of the two


class Given(NamedTuple):
    """Rows as the user gave them."""

    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


def coded(targets: Targets, coding: Coding, chunk: Chunk) -> tuple[Array, Floats]:
    """y as (N, m) values or labels, or as (N,) class indices; and the weights."""
    _, y, weights = coding(chunk)
    if not isinstance(targets, Classes):  # several quantiles may share one column
        y = np.broadcast_to(y.reshape(len(y), -1), (len(y), targets.n_outputs)).astype(
            np.float64, "C"
        )
    return y, np.ones(len(y)) if weights is None else weights


def _mixed(bits: Array) -> Array:
    bits = (bits ^ (bits >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((bits ^ (bits >> np.uint64(29))) * np.uint64(0x94D049BB133111EB))


def _row_hashes(columns: Iterable[Floats], start: Array) -> Array:
    for column in columns:
        floats = np.add(column, 0.0, dtype=np.float64)  # -0.0 becomes 0.0
        start = _mixed(start + np.where(np.isnan(floats), np.inf, floats).view(np.uint64))
    return start


def hashes_of_entries(X: SparseRows) -> Array:
    """One column that tells the rows of a sparse X apart."""
    bits = _row_hashes([X.values], _mixed(X.places.astype(np.uint64) + np.uint64(1)))
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits * (X.values != 0))])
    return (np.diff(sums[X.starts]) >> np.uint64(12)).astype(np.int64)


def unit_free(column: Floats) -> Floats:
    """The values' places within their range, rounded so that a change of units moves none."""
    column = column.astype(np.float64)
    low, high = np.fmin.reduce(column) / 2, np.fmax.reduce(column) / 2
    places: Floats = (column / 2 - low) / (high - low if high > low else 1)
    return np.rint(places * 2**20 + 0.2137)


def _is_table_of_counts(
    columns: list[Floats], is_text: list[bool], y: Floats, rows: Array, cells: Array, recur: bool
) -> bool:
    """Whether a new row's X is likely to be a known one. `cells` hashes X for the distinct rows.

    `recur` is whether most rows were given more than once, and not merely with a weight.
    """
    _, first, sizes = np.unique(cells, return_index=True, return_counts=True)
    if len(np.unique(y[rows, 0])) > max(len(first), _FEW_VALUES):
        return False  # a cell's rows differ in y, so they are spread over the folds as it is
    if sizes[sizes > 1].sum() >= _MIN_SHARE_OF_REPEATS * len(rows):
        return True
    # The columns' entropies add up to the logarithm of the size of their grid.
    room = np.log(_MAX_EMPTY_CELLS * len(first))
    for column, text in zip(columns, is_text, strict=True):
        shares = np.unique(column[rows[first]], return_counts=True)[1] / len(first)
        room += dot(shares, np.log(shares))
        is_level = text and (recur or 2 * len(shares) <= len(first))  # and not one for each row
        if room < 0 or (len(shares) > _FEW_VALUES and not is_level):
            return False
    return True


def training_rows(
    columns: list[Floats],
    is_text: list[bool],
    y: Array,
    weights: Floats,
    counts: Floats,
    seed: int,
    threads: int,
) -> tuple[Array, Floats]:
    """The distinct rows in random order, and their weights, which have a mean of 1.

    `counts` is how many observations each given row stands for.
    """
    outputs = y.reshape(len(y), -1).astype(np.float64)
    start = np.full(len(y), seed + 1, np.uint64)
    sides = columns, map(unit_free, [*columns, *outputs.T])
    cells, places = map_in_threads(lambda each: _row_hashes(each, start), sides, threads)
    exact = _row_hashes(outputs.T, cells)
    _, rows, group = np.unique(exact, return_index=True, return_inverse=True)
    totals = np.bincount(group, weights)
    places = places[rows]

    seen, recur = np.bincount(group, counts), 2 * np.sum(np.bincount(group) == 1) <= len(y)
    if seen.max() >= 2 and _is_table_of_counts(columns, is_text, outputs, rows, cells[rows], recur):
        seen *= min(1, max(_COPIES, _COPIES_OF_A_ROW * len(rows)) / seen.sum())
        copies = np.maximum(seen, 1).astype(np.intp)
        number = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
        rows, totals = np.repeat(rows, copies), np.repeat(totals / copies, copies)
        places = _row_hashes([number.astype(np.float64)], np.repeat(places, copies))
    order = np.argsort(places, kind="stable")
    return rows[order], np.maximum(totals[order] / totals.mean(), 1e-12)


def spread_classes_evenly(labels: Array) -> Array:
    """An order in which every run of rows has its share of each class."""
    by_class, counts = np.argsort(labels, kind="stable"), np.bincount(labels)
    sizes, starts = np.repeat(counts, counts), np.repeat(np.cumsum(counts) - counts, counts)
    return by_class[np.argsort((np.arange(len(labels)) - starts + 0.5) / sizes, kind="stable")]
