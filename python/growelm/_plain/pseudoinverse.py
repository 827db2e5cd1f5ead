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
    """A matrix H that grows by columns, with its pseudoinverse updated by Greville's method.

    `H`, `pinv`, `coef` and `residual` are read-only views of buffers that are allocated once. A
    view keeps its shape, but its values can change with a later append, so copy what you want to
    keep. Calls from several threads run one after another.

    Parameters
    ----------
    targets : array-like of shape (n_samples,) or (n_samples, n_outputs)
        The right-hand side of the least-squares problem `H @ coef = targets`.
    capacity : int
        The maximum number of columns. An append beyond it raises `ValueError` and changes nothing.

    Examples
    --------
    >>> from growelm import GrowingPseudoinverse
    >>> problem = GrowingPseudoinverse([1, 2, 3], capacity=2)
    >>> problem.append([[1, 0], [1, 1], [1, 2]])
    >>> problem.H.shape, problem.pinv.shape, problem.coef.shape, problem.residual.shape
    ((3, 2), (2, 3), (2, 1), (3, 1))
    """

    def __init__(self, targets: ArrayLike, capacity: int) -> None:
        check_count(capacity, "capacity", 0, 2**56)
        checked = numeric_array(targets, "targets", ensure_2d=False)
        self._compiled = core.Pseudoinverse(checked, capacity, thread_count())

    def append(self, columns: ArrayLike) -> None:
        """Append columns to H, which may be linearly dependent on the earlier ones.

        Parameters
        ----------
        columns : array-like of shape (n_samples,) or (n_samples, n_new)
            Each column's largest absolute value must be zero, or between 1e-70 and 1e70.

        Examples
        --------
        >>> from growelm import GrowingPseudoinverse
        >>> problem = GrowingPseudoinverse([1, 2, 3], capacity=2)
        >>> problem.append([1, 1, 1])
        >>> problem.coef.round(6).tolist()
        [[2.0]]
        """
        checked = _columns(columns, "columns")
        # These two change while the columns are being read.
        if np.may_share_memory(checked, self.pinv) or np.may_share_memory(checked, self.residual):
            checked = checked.copy()
        self._compiled.append(checked)

    def gains(self, candidates: ArrayLike) -> Floats:
        """Compute how much each candidate column would reduce the sum of squared residuals.

        Parameters
        ----------
        candidates : array-like of shape (n_samples, n_candidates)
            The columns to compare.

        Returns
        -------
        gains : ndarray of shape (n_candidates,)
            The reductions. A column that is linearly dependent on H gets 0.

        Examples
        --------
        >>> from growelm import GrowingPseudoinverse
        >>> GrowingPseudoinverse([3, 4], capacity=1).gains([[1, 0], [0, 1]]).round(6).tolist()
        [9.0, 16.0]
        """
        return self._compiled.gains(_columns(candidates, "candidates"))

    def append_best(self, candidates: ArrayLike) -> int:
        """Append the candidate column that has the largest gain.

        Parameters
        ----------
        candidates : array-like of shape (n_samples, n_candidates)
            The columns to compare.

        Returns
        -------
        index : int
            The position of the appended column among the candidates.

        Examples
        --------
        >>> from growelm import GrowingPseudoinverse
        >>> GrowingPseudoinverse([3, 4], capacity=1).append_best([[1, 0], [0, 1]])
        1
        """
        return self._compiled.append_best(_columns(candidates, "candidates"))

    @property
    def H(self) -> Floats:
        """The columns appended so far, of shape (n_samples, n_columns)."""
        return self._compiled.H()

    @property
    def pinv(self) -> Floats:
        """The Moore-Penrose inverse of H, of shape (n_columns, n_samples)."""
        return self._compiled.pinv_transposed().T

    @property
    def coef(self) -> Floats:
        """The least-squares solution `pinv @ targets`, of shape (n_columns, n_outputs)."""
        return self._compiled.coef()

    @property
    def residual(self) -> Floats:
        """The residuals `targets - H @ coef`, of shape (n_samples, n_outputs)."""
        return self._compiled.residual()
