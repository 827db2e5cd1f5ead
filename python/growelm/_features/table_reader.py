"""From raw X to the numbers that an encoding takes, with codes and seconds for text and times."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data import times
from growelm._data.cells import Cells, spelling
from growelm._data.containers import Rows, with_columns
from growelm._data.dask import in_memory
from growelm._data.frames import Names, Table, check_names, open_table
from growelm._data.notices import Notices
from growelm._data.sparse import SparseRows
from growelm._data.texts import TextRows, Texts, check_lengths, text_code, without_texts
from growelm._features import ranges
from growelm._features.codebook import UNKNOWN
from growelm._features.column_readers import CategoryReader, Reader, reader_for
from growelm._features.columns import Reading

_MAX_COLUMNS_TOLD = 100  # of a sparse table or a tensor: each is gathered to be looked at


@dataclass(eq=False)
class TableReader:
    """Its fields are those of its `Encoding`, which it may not keep alive."""

    names: Names | None
    readings: tuple[Reading, ...] | None
    n_columns: int
    used: set[int]
    bounds: Floats | None
    filled: Array | None

    def __post_init__(self) -> None:
        self.takes_numbers_as_they_are = all(
            each.kind == "number" and each.held in (None, "numbers", "text")
            for each in self.readings or ()
        )
        self.worded = [j for j, each in enumerate(self.readings or ()) if each.words]

    @cached_property
    def columns(self) -> list[Reader]:
        """A wide table of numbers seldom needs them."""
        return list(map(self._reader, range(self.n_columns)))

    def _reader(self, j: int) -> Reader:
        reading = self.readings[j] if self.readings else Reading()
        return reader_for(reading, self.names[j] if self.names else j, is_used=j in self.used)

    def open(self, X: Any, **options: Any) -> Table:
        keys = self.names or ()
        return open_table(in_memory(X), numeric=self.readings is None, keys=keys, **options)

    def numbers(self, X: Any, notices: Notices) -> Rows:
        """(N, columns), once X's columns are found to be those of training."""
        table = self.open(X, ensure_min_samples=0)
        check_names(table.names, self.names)
        return self.numbers_from(table, notices)

    def numbers_from(self, table: Table, notices: Notices) -> Rows:
        self._check_width(table)
        if not self.readings:
            return table.only_numbers()
        ready = table.array if self.takes_numbers_as_they_are else None
        if isinstance(ready, SparseRows):
            return ready
        numbers = np.empty(table.shape, order="F") if ready is None else ready
        texts: list[str] = []
        for j, reader in enumerate(self.columns if table.shape[0] else ()):
            say = notices.about(reader.label)
            if reader.reading.kind == "ignore":
                numbers[:, j] = np.nan
            elif ready is None:
                numbers[:, j] = reader.read(cells := table.cells(j), say)
            if isinstance(reader, CategoryReader) and table.array is not None:
                was_named = bool(self.names)
                reader.tell_if_codes(table.cells(j), numbers[:, j], say, was_named=was_named)
            reader.tell_if_emptied(numbers[:, j], say)
            if reader.reading.words:
                _add_texts(numbers[:, j], cells, texts, reader.label)
        return TextRows(numbers, Texts.of(texts), self.worded) if texts else numbers

    def row_numbers(self, row: Mapping[Any, Any]) -> Rows | None:
        """The short way for one row. None if it needs a closer look."""
        if not self.names:
            return None
        try:
            cells = [reader.quick(row[reader.label]) for reader in self.columns]
            if None in cells:
                return None
            texts: list[str] = []
            for j in self.worded:
                if cells[j] == UNKNOWN:
                    cells[j] = text_code(len(texts))
                    texts.append(spelling(row[self.names[j]]))
                    check_lengths(texts[-1:], self.names[j])
            numbers = np.array([cells], np.float64)
            return TextRows(numbers, Texts.of(texts), self.worded) if texts else numbers
        except (KeyError, OverflowError):
            return None

    def refuse_text(self, what: str) -> None:
        """`what` takes rows as numbers."""
        for reader in (self.columns[j] for j in self.worded):
            if reader.reading.is_text:
                raise ValueError(
                    f"Column {reader.label!r} is read by its words, which {what} cannot take. To "
                    f"do without them, fit with column_kinds={{{reader.label!r}: 'ignore'}}, or "
                    "'category' if its values recur."
                )

    def checked_codes(self, given: Any) -> Rows:
        self.refuse_text("predict_codes")
        keys = self.names or ()
        table = open_table(in_memory(given), numeric=True, keys=keys, ensure_min_samples=0)
        check_names(table.names, self.names)
        self._check_width(table)
        codes = table.only_numbers()
        if not self.readings:
            return codes
        codes = np.asarray(codes)
        for reader, x in zip(self.columns, codes.T, strict=True):
            if isinstance(reader, CategoryReader) and not (fits := reader.are_codes(x)).all():
                raise ValueError(
                    f"Column {reader.label!r} has {x[fits.argmin()]:g}, which is not one of its "
                    "category codes. Give raw rows to predict, not to predict_codes."
                )
        return codes

    def tell_if_far(self, numbers: Rows, notices: Notices, *, counts: bool = True) -> None:
        """`counts` is false if the rows are only the columns' extremes."""
        if self.bounds is None or len(numbers) == 0:
            return
        filled = range(self.n_columns) if self.filled is None else self.filled.tolist()
        columns: Iterable[tuple[int, Array]]
        if isinstance(numbers := without_texts(numbers), np.ndarray):
            low, high = self.bounds[:, ranges.USUAL].T
            ends = (end.reduce(numbers)[filled] for end in (np.fmin, np.fmax))
            are_out = np.flatnonzero((next(ends) < low) | (next(ends) > high)).tolist()
            columns = ((j, numbers[:, filled[j]]) for j in are_out)
        else:
            numbers = with_columns(numbers, self.filled)
            far = ranges.far_columns(numbers.count_outside, self.bounds, len(numbers))
            columns = ((j, numbers.column(j)) for j in far[:_MAX_COLUMNS_TOLD])
        for j, x in columns:
            reader = self.columns[j] if self.readings else self._reader(filled[j])
            bounds = self.bounds[j]
            show = times.as_text if reader.reading.kind == "time" else "{:.6g}".format
            ranges.tell_if_far(x, bounds, show, notices.about(reader.label), counts=counts)

    def _check_width(self, table: Table) -> None:
        if table.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, but Network is expecting {self.n_columns} "
                "features as input."
            )


def _add_texts(codes: Floats, cells: Cells, texts: list[str], label: str | int) -> None:
    """In place: each cell that is no known category comes to stand for its text, in `texts`."""
    cells, is_unknown = cells.distinct(), codes == UNKNOWN
    used, places = np.unique(np.asarray(cells.index)[is_unknown], return_inverse=True)
    codes[is_unknown] = text_code(len(texts) + places)
    new = [value if type(value) is str else spelling(value) for value in cells.values[used]]
    check_lengths(new, label)
    texts += new
