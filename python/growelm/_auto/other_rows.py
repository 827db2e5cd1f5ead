"""The rows of a Dask table that its sample left out. They become pieces where they lie."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from growelm._auto.depth import Cutter
from growelm._auto.finish import Prepared
from growelm._auto.long_depth import LongDeepening, slices_of
from growelm._auto.rows import Given, coded
from growelm._base.sampling import poisson_sample
from growelm._base.types import Array, Floats
from growelm._data.cells import Cells
from growelm._data.notices import Notices
from growelm._data.sources import Chunk
from growelm._data.texts import TextRows, without_texts
from growelm._deep.pieces import Piece
from growelm._features import ranges
from growelm._features.codebook import UNKNOWN
from growelm._features.encoding import CENTER, COLUMN, Encoding
from growelm._features.learning import MIN_ROWS, MIN_ROWS_OF_TEXT
from growelm._fit.estimator import Coding, read_numbers
from growelm._model.layers import Layers, encode

Counts = dict[int, Counter[str]]  # by column: the values that the sample has not made categories
_MAX_VALUES = 2**21  # that are counted, the commonest first


def left_out(chance: float, part: Given | None, seed: tuple[int, int]) -> Given | None:
    """Together with a sample drawn by this seed, each row has its own weight on average."""
    if part is None:
        return None
    is_left = np.ones(len(part.y), bool) if part.weights is None else part.weights > 0
    is_left[poisson_sample(np.full(len(is_left), chance), *seed)] = False
    rows = np.flatnonzero(is_left)
    return Given(*(None if each is None else each.take(rows, axis=0) for each in part))


def count_new_values(encoding: Encoding, columns: list[int], rest: Given, threads: int) -> Counts:
    reader, counts = encoding.reader, Counts()
    table = reader.open(rest.X, ensure_min_samples=0)
    for j in columns if len(rest.y) else ():
        is_new = reader.columns[j].read(cells := table.cells(j), lambda _: None) == UNKNOWN
        values, index = cells.take(np.flatnonzero(is_new)).text()
        counts[j] = Counter(dict(zip(values, np.bincount(index).tolist(), strict=True)))
    return counts


def merge_counts(first: Counts, second: Counts) -> Counts:
    merged = {j: first.get(j, Counter()) + second.get(j, Counter()) for j in first | second}
    return {
        j: each if len(each) <= _MAX_VALUES else Counter(dict(each.most_common(_MAX_VALUES)))
        for j, each in merged.items()
    }


def with_new_values(prepared: Prepared, counts: Counts) -> Prepared:
    """Those that recur follow the known ones. To the features they stay unknown.

    These columns' mean targets leave the validation rows out. Or else the other rows' errors, from
    which each category's weight comes, would hold those rows' targets.
    """
    if not counts:
        return prepared
    table = prepared.plans[0].table
    readings, lookup = list(table.encoding.readings or ()), table.encoding.lookup.copy()
    for j, each in counts.items():
        least = MIN_ROWS_OF_TEXT if readings[j].is_text else MIN_ROWS
        new = sorted(value for value, count in each.items() if count >= least)
        readings[j] = replace(readings[j], categories=(*(readings[j].categories or ()), *new))
    for means, learned in zip(table.means, prepared.plans[0].means(-1), strict=True):
        column, first = table.encoding.features[means.feature, [COLUMN, CENTER]].astype(int)
        if column in counts:
            lookup[first : first + means.n_known] = learned.whole[:-1]
    encoding = replace(table.encoding, readings=tuple(readings), lookup=lookup)
    books = {j: {value: k for k, value in enumerate(encoding.categories[j] or ())} for j in counts}

    def codes(j: int, values: list[str]) -> Floats:
        return np.array([*(books[j].get(value, UNKNOWN) for value in values), np.nan])

    numbers = table.numbers
    numbers = replace(
        numbers, codes=numbers.codes | {j: codes(j, numbers.values[j]) for j in counts}
    )
    cells, held_cells = list(table.cells), list(prepared.plans[0].validation_cells)
    for j in counts:
        cells[table.flagged[j]] = numbers.column(j)[:, None]
        if text := prepared.plans[0].validation_texts.get(j):
            held_cells[table.flagged[j]] = codes(j, text.values)[text.index, None]
    table = replace(table, encoding=encoding, numbers=numbers, cells=cells, features=None)
    plans = [replace(plan, table=table, validation_cells=held_cells) for plan in prepared.plans]
    return replace(prepared, plans=plans)


def _hashes(features: Array, y: Array) -> Array:
    bits = np.c_[features, y].astype(np.float32).view(np.uint32)
    return np.asarray(bits @ np.random.default_rng(0).integers(2**63, size=bits.shape[1]))


class OtherRows(NamedTuple):
    networks: Layers  # with their sparse term
    cutter: Cutter
    coding: Coding
    weight_unit: float
    flagged: list[int]
    # A row is late if it is a twin of a validation row, if its group is held back, or else if the
    # splitter holds back the sample's row that lies as far into the table.
    twins: Array
    groups: set[str]
    trains: Array | None

    @classmethod
    def of(cls, prepared: Prepared, deep: LongDeepening) -> "OtherRows":
        table, fold, splitting = deep.table, deep.plan.folds[-1], deep.table.splitting
        networks = deep.networks.changed(
            encoding=deep.sparse.marked(table.encoding),
            terms=[*deep.networks.terms, *deep.sparse.term(table, None)],
            dtype="float32",
        )
        twins, groups, trains = np.empty(0), set[str](), prepared.trains_last
        if splitting.groups is not None:
            groups, trains = set(splitting.names[splitting.groups[~fold.informs]]), None
        elif not deep.plan.validation:
            twins = _hashes(table.encoded(fold.held), table.y[fold.held])
        units = prepared.coding, prepared.weight_unit
        return cls(networks, deep.cutter, *units, list(table.flagged), twins, groups, trains)

    def pieces(self, rest: Given | None, number: int, span: Floats) -> list[Piece]:
        """`span` is where this partition begins and ends, as shares of the table."""
        encoding, pieces = self.networks.encoding, list[Piece]()
        if rest is None or len(rest.y) == 0:
            return pieces
        numbers = read_numbers(encoding, encoding.reader.open(rest.X), Notices())
        chunk = Chunk(numbers, rest.y, rest.weights)
        y, weights = coded(self.cutter.problem.targets, self.coding, chunk)
        is_late = np.zeros(len(y), bool)
        if self.trains is not None:
            places = np.linspace(span[0], span[1], len(y), endpoint=False) * len(self.trains)
            is_late = ~self.trains[places.astype(np.intp)]
        if rest.groups is not None:
            names, index = Cells.of(rest.groups.ravel()).text()
            if index.min() < 0:
                raise ValueError("groups is missing in a row: every row needs its group.")
            is_late = np.array([name in self.groups for name in names])[index]
        for k, rows in enumerate(slices_of(len(y))):
            own = _tamed(numbers[rows], encoding)
            chunk = Chunk(encode(encoding, own, None), y[rows], weights[rows] / self.weight_unit)
            is_late[rows] |= np.isin(_hashes(chunk.X, chunk.y), self.twins)
            codes = [without_texts(own)[:, j] for j in self.flagged]
            more = {"is_late": is_late[rows], "number": (number + 1) * 2**20 + k}
            pieces.append(
                self.cutter.piece(chunk, self.networks.run("predict", own, 1), codes, **more)
            )
        return pieces


def _tamed(numbers: Any, encoding: Encoding) -> Any:
    """The networks have seen no cell far beyond the sample's, and could answer it wildly."""
    if isinstance(numbers, TextRows):
        return TextRows(_tamed(numbers.numbers, encoding), numbers.texts, numbers.columns)
    return np.clip(numbers, *np.asarray(encoding.bounds)[:, ranges.USUAL].T)
