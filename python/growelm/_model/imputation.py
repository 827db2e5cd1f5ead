"""Multiple imputation of the cells that training never showed: a new gap, or a new category.

No weight was learned for such a cell. So the row is answered with each of a few typical values in
its place, and the answers are averaged: predictions as they are, and logits as probabilities.
"""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_expit, logsumexp

from growelm._base.types import Array, Floats, Record
from growelm._data.texts import TextRows
from growelm._features.mixed import MAX_ONE_HOT

if TYPE_CHECKING:
    from growelm._model.layers import Layers

DRAWS, RARE_GAPS = 16, 0.02  # the latter is a share of the training rows
AVERAGES = "values", "sigmoid", "softmax"
_CONTEXTS = 8  # rows in which each code is tried


def _without_gaps(rows: Floats) -> Floats:
    """Each takes its column's middle value."""
    middles = np.sort(rows, axis=0)[(rows == rows).sum(axis=0) // 2, np.arange(rows.shape[1])]
    return np.where(np.isnan(rows), middles, rows)


def draws_from(background: Floats) -> Floats:
    """(DRAWS, d), a stratified sample: of each slice of a column, the value nearest its mean.

    They are dealt out by the ranks of the first rows, which keeps about the columns' correlations.
    """
    rows, draws = (
        np.resize(_without_gaps(background), (max(len(background), DRAWS), background.shape[1])),
        [],
    )
    for part in np.array_split(np.sort(rows, axis=0), DRAWS):
        halves = np.nan_to_num(part) / 2
        nearest = np.abs(halves - (halves / len(part)).sum(axis=0)).argmin(axis=0)
        draws.append(part[nearest, np.arange(part.shape[1])])
    ranks = np.argsort(np.argsort(rows[:DRAWS], axis=0, kind="stable"), axis=0)
    return np.take_along_axis(np.array(draws), ranks, axis=0)


def _typical_codes(network: "Layers", background: Floats, column: int) -> Floats:
    """Like `draws_from`, for codes, which have no order. Their first output gives them one.

    A code's effect depends on the other columns, so it is taken in several rows. Each slice gives
    the code that is nearest its mean in all of those.
    """
    codes = np.resize(background[:, column], max(len(background), DRAWS))
    distinct, places = np.unique(codes, return_inverse=True)
    rows = np.repeat(background[None, :_CONTEXTS], len(distinct), 0)
    rows[:, :, column] = distinct[:, None]
    outputs = network.unlinked.run("predict", rows.reshape(-1, rows.shape[2]), 1)[:, 0]
    effects = outputs.reshape(len(distinct), -1)[places] / (np.abs(outputs).max() or 1)
    totals = effects.sum(axis=1)
    medoids = [
        part[np.square(effects[part] - effects[part].mean(axis=0)).sum(axis=1).argmin()]
        for part in np.array_split(np.argsort(totals, kind="stable"), DRAWS)
    ]
    return np.asarray(codes[medoids][np.argsort(np.argsort(totals[:DRAWS], kind="stable"))])


def mean_of(parts: Iterable[Floats]) -> Floats:
    """Of DRAWS arrays, summed in turn, so that no row's result depends on the others."""
    return np.asarray(reduce(operator.add, (each / DRAWS for each in parts)))


@dataclass(frozen=True, eq=False)
class Imputation(Record):
    columns: Array  # of X
    sizes: Array  # for each: how many categories it has, or 0 for numbers and times
    values: Floats  # (DRAWS, columns)
    shifts: Floats  # (columns, m): a new cell adds these to the average, as a quantile needs
    average: str  # one of AVERAGES

    @classmethod
    def of(cls, network: "Layers", columns: list[int], average: str) -> "Imputation":
        encoding, background = network.encoding, _without_gaps(network.typical_rows)
        sizes = np.array([len(encoding.categories[j] or ()) for j in columns], np.intp)
        values = draws_from(background[:, columns])
        for k in np.flatnonzero(sizes > MAX_ONE_HOT):
            values[:, k] = _typical_codes(network, background, columns[k])
        return cls(
            np.array(columns, np.intp),
            sizes,
            values,
            np.zeros((len(columns), len(network.intercept))),
            average,
        )

    def are_new(self, numbers: Any) -> Array:
        """(N, columns)."""
        x = (numbers.numbers if isinstance(numbers, TextRows) else numbers)[:, self.columns]
        return np.asarray(np.isnan(x) | ((self.sizes > 0) & ((x < 0) | (x >= self.sizes))))

    def rows_of(self, numbers: Any) -> Array:
        """Those that have a new cell."""
        return np.flatnonzero(self.are_new(numbers).any(axis=1))

    def completed(self, numbers: Any) -> Iterator[Any]:
        """A copy of these rows for each draw."""
        is_new, has_texts = self.are_new(numbers), isinstance(numbers, TextRows)
        for values in self.values:
            x = np.array(numbers.numbers if has_texts else numbers, np.float64)
            x[:, self.columns] = np.where(is_new, values, x[:, self.columns])
            yield TextRows(x, numbers.texts, numbers.columns) if has_texts else x

    def averaged(self, outputs: Iterable[Floats]) -> Floats:
        if self.average == "values":
            return mean_of(outputs)
        if self.average == "sigmoid":
            yes, no = reduce(np.logaddexp, (log_expit([each, -each]) for each in outputs))
            return np.asarray(yes - no)
        logs = (each - logsumexp(each, axis=1, keepdims=True) for each in outputs)
        return np.asarray(reduce(np.logaddexp, logs) - np.log(DRAWS))
