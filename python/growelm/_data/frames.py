"""X as a table: a frame of any library that narwhals reads, an array, a tensor or rows as dicts."""

import sys
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array

from growelm._base.extras import is_instance
from growelm._base.types import Array
from growelm._data import times
from growelm._data.arrays import numeric_array, readable, unmasked
from growelm._data.cells import Cells
from growelm._data.containers import Rows
from growelm._data.notices import shown
from growelm._data.sparse import SparseRows
from growelm._data.tensors import TensorRows, is_tensor, on_host

Names = tuple[str, ...]
_MAX_NAMES_SHOWN = 5


@dataclass(frozen=True)
class Table:
    """A column is read only when it is asked for, so one that is ignored may hold anything."""

    shape: tuple[int, int]
    names: Names | None
    read: Callable[[int], Cells]
    array: Rows | None = None  # X itself, if it is no frame and holds only numbers
    frame: Any = None  # X in narwhals, if it is a frame

    def label(self, column: int) -> str | int:
        return self.names[column] if self.names else column

    def cells(self, column: int) -> Cells:
        try:
            return self.read(column)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{error} It is in column {self.label(column)!r}.") from error

    def numeric_part(self, rows: Array) -> tuple[Array, Array]:
        """The places of the columns whose dtype is a number's, and these rows of them."""
        if self.frame is None:
            whole = np.empty((self.shape[0], 0)) if self.array is None else self.array
            return np.arange(whole.shape[1]), whole[rows]
        places = np.flatnonzero(
            [dtype.is_float() or dtype.is_integer() for dtype in self.frame.schema.dtypes()]
        )
        if len(places) == 0:
            return places, np.empty((len(rows), 0))
        return places, self.frame[rows, places].to_numpy().astype(np.float64)

    def only_numbers(self) -> Rows:
        """For the models that take nothing else."""
        if self.array is not None:
            return self.array
        dtypes = set() if self.frame is None else set(self.frame.schema.dtypes())
        if len(dtypes) == 1 and dtypes.pop().is_float():
            return readable(self.frame.to_numpy(), "X")  # as a rule without a copy
        numbers = np.empty(self.shape, order="F")
        for column in range(self.shape[1]):
            numbers[:, column] = self._only_numbers(column)
        return numbers

    def _only_numbers(self, column: int) -> Array:
        try:
            cells = self.read(column)
            floats, unread = cells.numbers()
            if cells.held in ("numbers", "text") and len(unread) == 0:
                return cells.spread(floats)
            found = f"text such as {shown(cells.values[unread[0]])}" if len(unread) else cells.held
            fault = f"holds {found}. The automatic estimators read text and times."
        except (TypeError, ValueError) as error:
            fault = f"does not. {error}"
        raise ValueError(f"X must hold real numbers; column {self.label(column)!r} {fault}")


def open_table(X: Any, *, numeric: bool, keys: Names | None = None, **options: Any) -> Table:
    """`keys` are those to take from dicts, or None for all. `options` go to `check_array`."""
    rows = X if isinstance(X, list | tuple) else [X]
    if rows and isinstance(rows[0], Mapping) and not issparse(rows[0]):
        return _of_dicts(rows, keys)
    if issparse(X) or (numeric and is_tensor(X)):
        held = (SparseRows if issparse(X) else TensorRows).of(X, **options)
        return Table(held.shape, None, lambda j: Cells.of(held.column(j)), held)
    X = on_host(X)
    frame = None if isinstance(X, np.ndarray) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.LazyFrame):
        table = _of_frame(frame.collect() if isinstance(frame, nw.LazyFrame) else frame)
        if 0 in table.shape:
            check_array(np.empty(table.shape), input_name="X", **options)  # it words the refusal
        return table
    if numeric:
        array = numeric_array(X, "X", **options)
    else:
        X = np.array(X, dtype=object) if isinstance(X, list | tuple) else unmasked(X)
        array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X", **options)
    whole = readable(array, "X") if array.dtype.kind in "fiub" else None
    return Table((len(array), array.shape[1]), None, lambda j: Cells.of(array[:, j]), whole)


def _names(labels: Sequence[Any]) -> Names | None:
    return tuple(map(str, labels)) if all(isinstance(name, str) for name in labels) else None


def _of_dicts(rows: Sequence[Any], keys: Names | None) -> Table:
    if keys == ():
        raise ValueError("The model was fitted without column names, so it cannot read a dict.")
    labels: Sequence[Any] = keys or list(dict.fromkeys(key for row in rows for key in row))
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"Row {number} is a {type(row).__name__}, among rows that are dicts.")
        if absent := [label for label in labels if label not in row]:
            raise ValueError(
                f"Row {number} lacks the columns {shown(absent)}. Give None for a missing value."
            )
    if not labels or not _names(labels):
        raise ValueError("A row as a dict needs column names as its keys.")
    return Table(
        (len(rows), len(labels)),
        _names(labels),
        lambda j: Cells.of_objects([row[labels[j]] for row in rows]),
    )


def _of_frame(frame: Any) -> Table:
    if is_instance(native := frame.to_native(), "polars", "DataFrame"):
        # Merely asking an Enum column for its dtype copies and checks every level.
        polars = sys.modules["polars"]
        enums = polars.col(polars.Enum).cast(polars.String).cast(polars.Categorical)
        frame = nw.from_native(native.with_columns(enums))
    labels = frame.columns
    read: Callable[[int], Cells] = partial(_of_series, frame, labels)
    if is_instance(native, "pandas", "DataFrame"):
        read = partial(_of_pandas, cache(lambda: [each.array for _, each in native.items()]), read)
    return Table(frame.shape, _names(labels), read, frame=frame)


def _of_pandas(arrays: Callable[[], Any], otherwise: Callable[[int], Cells], column: int) -> Cells:
    """The two usual dtypes. By way of narwhals, they would take most of a prediction's time."""
    array = arrays()[column]
    if isinstance(dtype := array.dtype, sys.modules["pandas"].StringDtype):
        if dtype.storage == "pyarrow":
            index, distinct = array.factorize()
            return replace(Cells.of_objects(distinct.tolist()), index=index)
    elif type(array).__name__ == "NumpyExtensionArray" and dtype.kind in "fiub":
        return Cells.of(np.asarray(array))
    return otherwise(column)


def _of_series(frame: Any, labels: Sequence[Any], column: int) -> Cells:
    series = frame.get_column(labels[column])
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Int128 | nw.UInt128) or dtype.is_nested():
        return Cells.of_objects(series.to_list())
    is_categorical, array = isinstance(dtype, nw.Categorical | nw.Enum), series.to_numpy()
    if series.null_count() if is_categorical else dtype.is_integer() and array.dtype.kind == "f":
        # Beside a gap, integers become floats and may merge, and Arrow fills a dictionary's gaps.
        present, cells = ~series.is_null().to_numpy(), Cells.of(series.drop_nulls().to_numpy())
        index = np.full(len(present), -1)
        index[present] = cells.spread(np.arange(len(cells.values)), -1)
        return replace(cells, index=index, is_categorical=is_categorical)
    cells = Cells.of(array)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        utc, zone = cells.spread(cells.numbers()[0]), times.known_zone(dtype.time_zone)
        if fixed := times.from_iso("1970-01-01T00:00" + dtype.time_zone.removeprefix("UTC")):
            offsets = np.full(len(utc), np.nan_to_num(times.seconds_and_offset(fixed)[1]))
        else:
            clock = Cells.of(series.dt.replace_time_zone(None).to_numpy())
            offsets = np.round(clock.spread(clock.numbers()[0]) - utc)
        return Cells(
            np.round(utc * 1e6).astype("M8[us]"), None, "times", zone=zone, offsets=offsets
        )
    return replace(cells, is_categorical=True) if is_categorical else cells


def check_names(given: Names | None, known: Names | None) -> None:
    """In scikit-learn's words. Before 1.9 it misses the names of Polars and PyArrow frames."""
    if given is None or known is None or given == known:
        return

    def listed(title: str, names: list[str]) -> str:
        cut = names[:_MAX_NAMES_SHOWN] + ["..."] * (len(names) > _MAX_NAMES_SHOWN)
        return title + "".join(f"\n- {name}" for name in cut) + "\n" if names else ""

    details = listed("Feature names unseen at fit time:", sorted(set(given) - set(known)))
    details += listed(
        "Feature names seen at fit time, yet now missing:", sorted(set(known) - set(given))
    )
    moved = [
        f"{name} stands where {old} stood"
        for name, old in zip(given, known, strict=False)
        if name != old
    ]
    raise ValueError(
        "The feature names should match those that were passed during fit.\n"
        + (details or listed("Feature names must be in the same order as they were in fit.", moved))
        + f"The columns of training, in order: {textwrap.shorten(str(list(known)), 500)}"
    )
