"""From raw X to the numbers that an encoding takes, with codes and seconds for text and times."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data import times
from growelm._data.containers import Rows, with_columns
from growelm._data.dask import in_memory
from growelm._data.frames import Names, Table, check_names, open_table
from growelm._data.notices import Notices
from growelm._features import ranges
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
        if self.readings is None:
            return table.only_numbers()
        ready = table.array if self.takes_numbers_as_they_are else None
        numbers = np.empty(table.shape, order="F") if ready is None else ready
        for j, reader in enumerate(self.columns if table.shape[0] else ()):
            say = notices.about(reader.label)
            if reader.reading.kind == "ignore":
                numbers[:, j] = np.nan
            elif ready is None:
                numbers[:, j] = reader.read(table.cells(j), say)
            if isinstance(reader, CategoryReader) and table.array is not None:
                was_named = bool(self.names)
                reader.tell_if_codes(table.cells(j), numbers[:, j], say, was_named=was_named)
            reader.tell_if_emptied(numbers[:, j], say)
        return numbers

    def row_numbers(self, row: Mapping[Any, Any]) -> Floats | None:
        """The short way for one row. None if it needs a closer look."""
        if not self.names:
            return None
        try:
            cells = [reader.quick(row[reader.label]) for reader in self.columns]
            return None if None in cells else np.array([cells], np.float64)
        except (KeyError, OverflowError):
            return None

    def checked_codes(self, given: Any) -> Rows:
        keys = self.names or ()
        table = open_table(in_memory(given), numeric=True, keys=keys, ensure_min_samples=0)
        check_names(table.names, self.names)
        self._check_width(table)
        codes = table.only_numbers()
        if self.readings is None:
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
        if isinstance(numbers, np.ndarray):
            columns = enumerate(numbers[:, j] for j in filled)
        else:
            numbers = with_columns(numbers, self.filled)
            far = ranges.far_columns(numbers.count_outside, self.bounds, len(numbers))
            columns = ((j, numbers.column(j)) for j in far[:_MAX_COLUMNS_TOLD])
        for j, x in columns:
            reader = self._reader(filled[j]) if self.readings is None else self.columns[j]
            bounds = self.bounds[j]
            show = times.as_text if reader.reading.kind == "time" else "{:.6g}".format
            ranges.tell_if_far(x, bounds, show, notices.about(reader.label), counts=counts)

    def _check_width(self, table: Table) -> None:
        if table.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, but Network is expecting {self.n_columns} "
                "features as input."
            )
