"""A sparse X. Every column gets a sparse weight, and a few are read by nodes and trees too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.frames import Table, open_table
from growelm._data.sparse import MAX_COLUMNS, SparseRows
from growelm._features.column_readers import refuse_infinities
from growelm._features.encoding import COLUMN, Encoding

_MIN_DENSE, _MAX_DENSE = 16, 32  # beside those that are filled in half of the rows
_MAX_CELLS_AN_ENTRY, _FREE_CELLS = 8, 2**24


class SparseX(NamedTuple):
    entries: SparseRows
    dense: Array  # the places of the columns that have features
    has_others: bool  # that are not empty

    @classmethod
    def of(cls, X: SparseRows, targets: Floats, weights: Floats) -> "SparseX":
        """First come the columns that have gaps or surely follow the targets, then the commonest.

        Validation cannot tell if a column was chosen by luck, so the bar is Bonferroni's.
        """
        (n_rows, width), is_gap = X.shape, np.isnan(X.values)
        if width > MAX_COLUMNS:
            raise ValueError(f"X has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
        refuse_infinities(X, int)
        entries = X.with_values(np.nan_to_num(X.values)) if is_gap.any() else X
        signs = X.with_values(np.sign(entries.values)).matrix.T
        counts = abs(signs) @ (weights > 0)
        errors = (targets - np.average(targets, axis=0, weights=weights)) * weights[:, None]
        scores = np.zeros(width)
        for error in errors.T:  # squared z statistics, on the larger of two variances
            variances = np.maximum(abs(signs) @ error**2, counts * np.mean(error**2))
            scores = np.maximum(scores, (signs @ error) ** 2 / (variances + 1e-300))
        scores *= scores > 2 * np.log(20 * (np.count_nonzero(counts) + 1) * errors.shape[1])
        is_full = 2 * counts >= np.count_nonzero(weights)
        scores[X.places[is_gap]] = np.finfo(float).max
        scores[is_full] = np.inf
        filled = np.flatnonzero(counts + scores)
        room = max(_FREE_CELLS, _MAX_CELLS_AN_ENTRY * len(X.values)) // n_rows
        count = is_full.sum() + np.clip(room, _MIN_DENSE, _MAX_DENSE)
        dense = np.sort(filled[np.lexsort([-counts[filled], -scores[filled]])[:count]])
        return cls(entries, dense if len(dense) else np.arange(1), len(filled) > count)

    def narrow(self, X: SparseRows) -> Table:
        return open_table(X.matrix[:, self.dense].toarray("F"), numeric=False)

    def take(self, rows: Array) -> "SparseX":
        return self._replace(entries=self.entries[rows])

    def widened(self, encoding: Encoding) -> Encoding:
        """From one of the narrow table."""
        features = encoding.features.copy()
        features[:, COLUMN] = self.dense[features[:, COLUMN].astype(np.intp)]
        width = self.entries.shape[1]
        return replace(encoding, n_columns=width, features=features, readings=(), filled=self.dense)
