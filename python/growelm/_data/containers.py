"""What is done alike to rows of numbers, whether they are an array, sparse or on a device."""

from typing import Any, TypeAlias

import numpy as np

from growelm._base.types import Array
from growelm._data.sparse import SparseRows
from growelm._data.tensors import TensorRows, is_tensor, on_host

# An array, SparseRows or TensorRows. Each has a shape and a length, gives some of its rows by
# indexing, and becomes a dense array under np.asarray.
Rows: TypeAlias = Any


def stacked(first: Rows, second: Rows) -> Rows:
    """`first` is in this process's memory."""
    if isinstance(second, TensorRows):
        return second.preceded_by(first)
    if isinstance(first, SparseRows) or isinstance(second, SparseRows):
        return SparseRows.stacked([first, second])
    return np.concatenate([first, second])


def with_columns(rows: Rows, columns: Array | None) -> Rows:
    """Only these columns, which must rise. None stands for all."""
    if columns is None:
        return rows
    if isinstance(rows, TensorRows):
        return TensorRows(rows.tensor[:, rows.placed(columns)])
    return SparseRows(rows.matrix[:, columns]) if isinstance(rows, SparseRows) else rows[:, columns]


def to_keep(rows: Rows) -> Rows:
    """In this process's memory, and still sparse if they were."""
    return rows if isinstance(rows, SparseRows) else np.asarray(rows, np.float64)


def like(rows: Rows, result: Array) -> Any:
    """An answer goes to where the rows are, unless it is text or times, which no tensor holds."""
    if not isinstance(rows, TensorRows) or is_tensor(result) or result.dtype.kind not in "biuf":
        return result
    return rows.placed(result)


def as_array(data: Any) -> Any:
    """A user's y or weights: a tensor or a sparse matrix as an array, anything else as it is."""
    return data.toarray() if hasattr(data, "tocsr") else on_host(data)
