"""Reads the columns of pandas and Polars frames and of arrays, whatever they hold."""

import contextlib
import datetime as dt
import numbers
import sys
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from sklearn.utils import check_array

from growelm._base.extras import is_instance
from growelm._base.types import Array, Floats
from growelm._data.arrays import unmasked


@dataclass(frozen=True)
class Text:
    """A column of categories: the sorted distinct values, and each row's index (-1 if missing)."""

    values: list[str]
    index: Array

    def among(self, rows: Array) -> "Text":
        """With only the values that these rows hold; the others become missing."""
        used = np.flatnonzero(np.bincount(self.index[rows] + 1)[1:])
        if len(used) == len(self.values):
            return self
        renumbered = np.full(len(self.values) + 1, -1)
        renumbered[used] = np.arange(len(used))
        return Text([self.values[i] for i in used], renumbered[self.index])


Column = Floats | Text
Table = Array | list[Column]  # numbers alone stay one array, which is not copied


def take_rows(column: Column, rows: Array) -> Column:
    return Text(column.values, column.index[rows]) if isinstance(column, Text) else column[rows]


def column_names(X: Any) -> tuple[str, ...] | None:
    names = getattr(X, "columns", None)
    if names is None or not all(isinstance(name, str) for name in names):
        return None
    return tuple(map(str, names))


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_ | Decimal)


def _is_time(value: object) -> bool:
    return isinstance(value, dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64)


def _seconds(value: Any) -> float:
    """Since 1970, or since midnight. A time without a zone is taken as UTC, as frames take it."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_array_seconds(np.asarray(value)))
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(seconds=1)
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date(1970, 1, 1), value)
    elif not isinstance(value, dt.datetime):
        value = dt.datetime.combine(value, dt.time())
    return float((value if value.tzinfo else value.replace(tzinfo=dt.timezone.utc)).timestamp())


def _array_seconds(cells: Array) -> Floats:
    since = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
    return np.asarray(since / np.timedelta64(1, "s"))


def _spelling(value: Any) -> str:
    """One category however it is typed: a missing cell turns a column of 3s into 3.0s."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    is_whole = _is_number(value) and abs(value) < np.inf and value == int(value)
    return str(int(value)) if is_whole else str(value)


def _from_objects(cells: list[Any], *, categorical: bool) -> Column:
    try:
        present = [value for value in dict.fromkeys(cells) if not _is_missing(value)]
    except TypeError as error:
        raise TypeError(
            f"Every cell of the X argument must be a string, a boolean or a number: {error}."
        ) from error
    for fits, convert in () if categorical else ((_is_time, _seconds), (_is_number, float)):
        if all(map(fits, present)):
            as_float = dict(zip(present, map(convert, present), strict=True))
            return np.array(list(map(as_float.get, cells)), dtype=np.float64)
    spellings = list(map(_spelling, present))
    values = sorted(set(spellings))
    position = {text: index + 1 for index, text in enumerate(values)}
    index_of = dict.fromkeys(cells, 0) | dict(
        zip(present, map(position.get, spellings), strict=True)
    )
    return Text(values, np.fromiter(map(index_of.get, cells), np.int64, len(cells)) - 1)


def _from_array(cells: Array) -> Column:
    if cells.dtype.kind in "mM":
        return _array_seconds(cells)
    if cells.dtype.kind in "fiub":
        return cells.astype(np.float64, copy=False)
    if cells.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    return _from_objects(cells.tolist(), categorical=False)


def _from_categorical(series: Any) -> Text:
    """Only the levels in use are spelled: one row may declare a million."""
    index, used = series.cat.codes.factorize()
    present = used.to_numpy() >= 0
    levels = _from_objects(list(series.cat.categories.take(used[present])), categorical=True)
    assert isinstance(levels, Text)
    places = np.full(len(used), -1)
    places[present] = levels.index
    return Text(levels.values, places[index])


def _from_pandas(series: Any) -> Column:
    if series.dtype.name == "category":
        return _from_categorical(series)
    if series.dtype.name.startswith("period"):
        series = series.dt.start_time
    if series.dtype.kind in "fiub":
        return np.asarray(series.to_numpy(dtype=np.float64, na_value=np.nan))
    if series.dtype.kind == "M" and not series.dtype.name.endswith("[pyarrow]"):
        return _from_array(series.to_numpy(dtype="datetime64[us]"))
    return _from_array(series.to_numpy())


def _from_polars(series: Any) -> Column:
    if series.dtype.is_integer() or series.dtype.is_float():
        return _from_array(series.cast(float).to_numpy())
    if series.dtype.is_temporal():
        return _from_array(series.to_numpy())
    return _from_objects(series.to_list(), categorical=False)


def _parsed_if_numbers(cells: Array) -> Column:
    """An array of strings is what NumPy makes of rows that mix numbers and text."""
    try:
        return cells.astype(np.float64)
    except ValueError:
        return _from_array(cells)


def read_columns(X: Any) -> list[Column]:
    """Numbers, booleans and times (in seconds) become floats, with NaN for a missing cell."""
    if is_instance(X, "pandas", "DataFrame") and X.size > 0:
        return [_from_pandas(series) for _, series in X.items()]
    if is_instance(X, "polars", "DataFrame") and not X.is_empty():
        # Merely asking an Enum column for its dtype copies and checks every level.
        polars = sys.modules["polars"]
        X = X.with_columns(polars.col(polars.Enum).cast(polars.String))
        return [_from_polars(series) for series in X.get_columns()]
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    table = check_array(unmasked(X), dtype=None, ensure_all_finite=False, input_name="X")
    return list(map(_parsed_if_numbers if table.dtype.kind in "US" else _from_array, table.T))


def _codes_by_number(known: tuple[str, ...]) -> dict[float, int]:
    """A CSV reader makes numbers of "007" and "True" if no other text is there."""
    code_of: dict[float, int] = {}
    for code, value in enumerate(known):
        with contextlib.suppress(ValueError):
            number = float({"true": 1, "false": 0}.get(value.lower(), value))
            if number not in code_of or value == _spelling(number):
                code_of[number] = code
    return code_of


class Codebook:
    """A column's known categories. Its tables are built at first use, and kept for later rows."""

    def __init__(self, known: tuple[str, ...]) -> None:
        self._known = known
        # Not cached_property: before Python 3.12 it takes a lock, which a fork could inherit held.
        self._by_text: dict[str, int] | None = None
        self._by_number: dict[float, int] | None = None

    def codes(self, column: Column) -> Floats:
        """Each row's place among the categories: -1 if it is not there, and NaN if missing."""
        if isinstance(column, Text):
            if self._by_text is None:
                self._by_text = {value: code for code, value in enumerate(self._known)}
            codes: Floats = np.array([*(self._by_text.get(v, -1) for v in column.values), np.nan])
            return codes[column.index]
        missing = np.isnan(column)
        if missing.all():  # a lone row's gap reads as a number, and needs no table
            return np.full(len(column), np.nan)
        if self._by_number is None:
            self._by_number = _codes_by_number(self._known)
        distinct, index = np.unique(column, return_inverse=True)
        codes = np.array([self._by_number.get(x, -1) for x in distinct.tolist()], np.float64)
        return np.where(missing, np.nan, codes[index])


def as_numbers(column: Column, name: object) -> Floats:
    if not isinstance(column, Text):
        return column
    try:
        return np.array([*map(float, column.values), np.nan])[column.index]
    except ValueError as error:
        raise ValueError(f"Column {name!r} held numbers in training: {error}.") from error
