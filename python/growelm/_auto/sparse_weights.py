"""How the networks' sparse weights become one term. An input is kept only if it helps."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from growelm._auto.networks import Fit
from growelm._auto.sparse_inputs import Input
from growelm._auto.sparse_x import SparseX
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.containers import Rows, with_columns
from growelm._data.sources import ColumnMoments
from growelm._data.texts import TextRows, Texts
from growelm._features.encoding import KIND, Encoding, Kind
from growelm._model.terms import Sparse
from growelm._model.terms.sparse import CENTRE, DEVIATION, FIRST_CODE

# t statistics, pooled over the networks. Chance seldom reaches the first, which a column needs if
# no feature reads it. To ask that of each input would drop several that stand in for each other.
_SURE, _LIKELY = 3, 1
_ROWS_FOR_DEVIATIONS = 2000


class Weights(NamedTuple):
    """For each input that was kept: what it reads of the training rows, and its term."""

    kept: list[tuple[Input, Rows, Sparse]]

    @classmethod
    def of(cls, table: TrainingTable, fits: list[Fit], n_folds: int, scale: Floats) -> "Weights":
        """The mean over the networks.

        To drop an input shifts no output, as it is centred. A sparse X is centred through the
        intercept, so it stays if any network kept it.
        """
        each, encoding = [fit.terms["sparse"] for fit in fits], table.encoding
        # Two rows of a category in different folds are evidence in both, so half of them count.
        evidence = np.mean([own["evidence"][:, 0] for own in each], 0) * max(n_folds / 2, 1) ** 0.5
        read = encoding.only(np.flatnonzero(encoding.features[:, KIND] != Kind.MISSING))
        proven = read.used_columns().union(
            given.column for given, t in zip(table.inputs, evidence, strict=True) if t > _SURE
        )
        kept = []
        for k, given in enumerate(table.inputs):
            bars_exports = given.kind == "words" and encoding.is_text(given.column)
            least = _LIKELY if proven.issuperset(given.columns) and not bars_exports else _SURE
            parts = [own for arrays in each if len((own := _of_input(arrays, k))["key"])]
            if parts and (evidence[k] > least or given.kind == "entries"):
                kept.append((given, table.cells[k], Sparse.sum_of(parts).scaled(scale / len(fits))))
        return cls(kept)

    def with_categories(
        self, table: TrainingTable, more: dict[Input, Floats], scale: Floats
    ) -> "Weights":
        """`more` has a weight for each known category of some inputs."""
        kept = {given: (cells, [term.arrays]) for given, cells, term in self.kept}
        for given, weights in more.items():
            own = kept.setdefault(given, (table.cells[table.inputs.index(given)], []))[1]
            own.append(_rows(given.column, FIRST_CODE + np.arange(len(weights)), weights * scale))
        return Weights([(given, cells, Sparse.sum_of(own)) for given, (cells, own) in kept.items()])

    def sums(self, rows: slice | Array) -> Floats | float:
        """On these rows of the training table."""
        return sum((term.sums(cells[rows]) for _, cells, term in self.kept), 0.0)

    def marked(self, encoding: Encoding) -> Encoding:
        """With readings that say what is used of each column."""
        readings = list(encoding.readings or ())
        for given, cells, _ in self.kept:
            for j in given.columns:
                words = readings[j].words or isinstance(cells, TextRows)
                readings[j] = replace(readings[j], flags=True, words=words)
        return replace(encoding, readings=tuple(readings))

    def term(self, table: TrainingTable, sparse: SparseX | None) -> list[Sparse]:
        """One, or none."""
        weights = table.weights
        parts, some = [term.arrays for *_, term in self.kept], slice(_ROWS_FOR_DEVIATIONS)
        of_texts, limits = dict[int, Floats](), np.empty(0)
        for (kind, j, _), cells, term in self.kept:
            if kind == "entries":
                assert sparse
                own = with_columns(cells, term.column.astype(np.intp))
                x = ColumnMoments.of(own.with_values(np.nan_to_num(own.values)), weights, "X", 1)
                limits = sparse.limits[sparse.filled.searchsorted(term.column)]
                parts.append(_rows(term.column, CENTRE, x.mean[:, None] * term.weights))
                parts.append(_rows(term.column, DEVIATION, x.deviation[:, None] * term.weights))
            elif isinstance(cells, TextRows):
                is_unknown = table.numbers.column(j, some)[:, None] == -1
                of_texts[j] = of_texts.get(j, 0) + term.sums(cells[some]) * is_unknown
                if known := table.encoding.categories[j]:  # their words join their own weights
                    places = np.arange(len(known))
                    sums = term.sums(TextRows.of_column(Texts.of(known), places))
                    parts.append(_rows(j, FIRST_CODE + places, sums))
        for j, sums in of_texts.items():
            deviations = ColumnMoments.of(sums, weights[some], "y", 1).deviation
            parts.append(_rows(j, DEVIATION, deviations[None]))
        return [replace(Sparse.sum_of(parts), limits=limits)] if parts else []


def _of_input(arrays: dict[str, Floats], number: int) -> dict[str, Floats]:
    own = slice(*arrays["input"][:, 0].searchsorted([number, number + 1]))
    return {name: arrays[name][own] for name in ("column", "key", "weights")}


def _rows(column: Array | int, key: Array | int, weights: Floats) -> dict[str, Floats]:
    zeros = np.zeros(len(weights))
    return {"column": zeros + column, "key": zeros + key, "weights": weights}
