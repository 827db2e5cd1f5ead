"""A SciPy sparse matrix as rows that the core reads. No step makes all of them dense."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.utils import check_array

from growelm._base.types import Array, Floats

MAX_COLUMNS = 2**24  # that a file holds


class SparseRows:
    """CSR in one set of types, with each row's places distinct and rising."""

    def __init__(self, matrix: Any) -> None:
        """`matrix` must be in that order, and no one else's to change."""
        self.shape: tuple[int, int] = matrix.shape
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        self.places = np.ascontiguousarray(matrix.indices, np.int64)
        self.values = np.ascontiguousarray(matrix.data, np.float64)

    @classmethod
    def of(cls, given: Any, **options: Any) -> "SparseRows":
        """Entries at one place add up, as in `toarray`. `options` go to `check_array`."""
        own = given.copy()
        if hasattr(own, "check_format"):  # SciPy trusts the indices, and so does the core
            own.check_format(full_check=True)
        own = check_array(own, "csr", ensure_all_finite=False, input_name="X", **options)
        own.sum_duplicates()
        return cls(own)

    @classmethod
    def stacked(cls, parts: list[Any]) -> "SparseRows":
        matrices = [csr_array(getattr(part, "matrix", part), dtype=np.float64) for part in parts]
        return cls(vstack(matrices, "csr").sorted_indices())

    @property
    def matrix(self) -> Any:
        return csr_array((self.values, self.places, self.starts), self.shape)

    def with_values(self, values: Floats) -> "SparseRows":
        return SparseRows(csr_array((values, self.places, self.starts), self.shape))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | Array) -> "SparseRows":
        return SparseRows(self.matrix[rows].sorted_indices())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.matrix.toarray(), dtype)

    def count_outside(self, low: Floats, high: Floats) -> Array:
        """For each column."""
        is_outside = (self.values < low[self.places]) | (self.values > high[self.places])
        n_zeros = len(self) - np.bincount(self.places, minlength=len(low))
        n_stored = np.bincount(self.places[is_outside], minlength=len(low))
        return np.asarray(n_stored + n_zeros * ((low > 0) | (high < 0)))

    def column(self, j: int) -> Floats:
        return np.asarray(self.matrix[:, [j]].toarray()[:, 0])
