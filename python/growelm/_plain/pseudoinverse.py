"""The papers' engine, for the caller's own columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from growelm._base.checks import check_count
from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._core.threads import thread_count
from growelm._data.arrays import numeric_array


def _columns(data: Any, name: str) -> Array:
    return numeric_array(data, name, ensure_2d=False, ensure_min_features=0)


class GrowingPseudoinverse:
    """A matrix H that grows by columns, with its pseudoinverse kept current by Greville's update.

    `H`, `pinv`, `coef` and `residual` are read-only views of buffers that are allocated once. A
    later append shows through a view, whose shape stays. Calls from several threads take turns.

    Parameters
    ----------
    targets : array of shape (N,) or (N, m)
    capacity : int
        The most columns that H will have.
    """

    def __init__(self, targets: ArrayLike, capacity: int) -> None:
        check_count(capacity, "capacity", 0, 2**56)
        checked = numeric_array(targets, "targets", ensure_2d=False)
        self._compiled = core.Pseudoinverse(checked, capacity, thread_count())

    def append(self, columns: ArrayLike) -> None:
        """Append (N,) or (N, j) columns, dependent or not."""
        checked = _columns(columns, "columns")
        # These two change while the columns are being read.
        if np.may_share_memory(checked, self.pinv) or np.may_share_memory(checked, self.residual):
            checked = checked.copy()
        self._compiled.append(checked)

    def gains(self, candidates: ArrayLike) -> Floats:
        """The drop in squared error that each of (N, k) candidates would bring; 0 if dependent."""
        return self._compiled.gains(_columns(candidates, "candidates"))

    def append_best(self, candidates: ArrayLike) -> int:
        """Append the candidate of highest gain, and return its index."""
        return self._compiled.append_best(_columns(candidates, "candidates"))

    @property
    def H(self) -> Floats:
        """The columns so far, (N, L)."""
        return self._compiled.H()

    @property
    def pinv(self) -> Floats:
        """The Moore-Penrose inverse of H, (L, N)."""
        return self._compiled.pinv_transposed().T

    @property
    def coef(self) -> Floats:
        """`pinv @ targets`, (L, m)."""
        return self._compiled.coef()

    @property
    def residual(self) -> Floats:
        """`targets - H @ coef`, (N, m)."""
        return self._compiled.residual()
