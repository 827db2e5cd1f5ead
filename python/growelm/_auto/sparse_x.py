"""A sparse X. Every column gets a sparse weight, and a few are read by nodes and trees too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.containers import with_columns
from growelm._data.frames import Table, open_table
from growelm._data.sparse import MAX_COLUMNS, SparseRows
from growelm._features.column_readers import refuse_infinities
from growelm._features.encoding import COLUMN, Encoding
from growelm._features.ranges import UNWATCHED

_MIN_DENSE, _MAX_DENSE = 16, 32  # beside those that are filled in half of the rows
_MAX_CELLS_AN_ENTRY, _FREE_CELLS = 8, 2**24


class SparseX(NamedTuple):
    entries: SparseRows  # clipped
    filled: Array  # the columns that are not empty
    limits: Floats  # on the size of their entries, so that a wild cell does little harm
    dense: Array  # the columns that have features
    are_full: Array  # whether each of those is filled in half of the rows

    @classmethod
    def of(cls, X: SparseRows, targets: Floats, weights: Floats) -> "SparseX":
        if X.shape[1] > MAX_COLUMNS:
            raise ValueError(f"X has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}.")
        refuse_infinities(X, int)
        filled, limits = _limits(X[np.flatnonzero(weights)] if weights.min() == 0 else X)
        dense = filled[_dense(with_columns(X, filled), targets, weights)] if len(filled) else [0]
        counts = (X.matrix[:, dense] != 0).sum(axis=0)
        own = cls(X, filled, limits, np.asarray(dense), 2 * counts >= len(X))
        return own._replace(entries=own.clipped(X))

    @property
    def has_others(self) -> bool:
        return len(self.filled) > len(self.dense)

    def clipped(self, X: SparseRows) -> SparseRows:
        limits = np.zeros(X.shape[1])
        limits[self.filled] = self.limits
        return X.with_values(X.values.clip(-limits[X.places], limits[X.places]))

    def narrow(self, X: SparseRows) -> Table:
        return open_table(X.matrix[:, self.dense].toarray("F"), numeric=False)

    def take(self, rows: Array) -> "SparseX":
        return self._replace(entries=self.entries[rows])

    def widened(self, encoding: Encoding) -> Encoding:
        """From one of the narrow table."""
        features = encoding.features.copy()
        features[:, COLUMN] = self.dense[features[:, COLUMN].astype(np.intp)]
        # New rows always hold some large value in a column that is mostly zero.
        bounds = np.where(self.are_full[:, None], np.asarray(encoding.bounds), UNWATCHED)
        encoding = replace(encoding, features=features, readings=(), bounds=bounds)
        return replace(encoding, n_columns=self.entries.shape[1], filled=self.dense)


def _limits(X: SparseRows) -> tuple[Array, Floats]:
    """The filled columns, and for each a power of two, from 2 to 4 times its 95th percentile."""
    own = X.values != 0
    exponents = np.frexp(np.nan_to_num(X.values[own], nan=1))[1]
    columns, ranked = np.divmod(np.sort(X.places[own] * 4096 + exponents + 2048), 4096)
    first = np.flatnonzero(np.diff(columns, prepend=-1))
    chosen = first + (0.95 * (np.diff(first, append=len(columns)) - 1)).astype(np.intp)
    return columns[first], np.ldexp(1.0, np.minimum(ranked[chosen] - 2047, 1023))


def _dense(X: SparseRows, targets: Floats, weights: Floats) -> Array:
    """The columns that are mostly filled, those that surely follow y, and then the commonest.

    Validation cannot tell if a column was chosen by luck, so the bar is Bonferroni's.
    """
    signs = X.with_values(np.sign(np.nan_to_num(X.values, nan=1))).matrix.T
    counts, scores = (flags := abs(signs)) @ (weights > 0), np.zeros(X.shape[1])
    errors = (targets - np.average(targets, axis=0, weights=weights)) * weights[:, None]
    for error in errors.T:  # squared z statistics, on the larger of two variances
        variances = np.maximum(flags @ error**2, counts * np.mean(error**2))
        scores = np.maximum(scores, (signs @ error) ** 2 / (variances + 1e-300))
    scores *= scores > 2 * np.log(20 * X.shape[1] * max(errors.shape[1], 1))
    scores[is_full := 2 * counts >= np.count_nonzero(weights)] = np.inf
    room = max(_FREE_CELLS, _MAX_CELLS_AN_ENTRY * len(X.values)) // len(X)
    count = is_full.sum() + np.clip(room, _MIN_DENSE, _MAX_DENSE)
    return np.sort(np.lexsort([-counts, -scores])[:count])
