"""What `explain` returns."""

from dataclasses import dataclass

import numpy as np

from growelm._base.types import Floats


@dataclass(frozen=True, eq=False)
class Explanation:
    """`base_values + values.sum(axis=1)` is the network's outputs, before any link.

    Attributes
    ----------
    values : array of shape (N, d, m)
        How far each column of X moves each output from its base value.
    base_values : array of shape (m,)
        About the mean output on the training rows.
    feature_names : list of str
        The columns' names, or "x0", "x1", ... if they have none.
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]


def shares_of_variance(values: Floats, *, have_one_unit: bool) -> Floats:
    """(d,), from centred `values`. Outputs in different units count equally."""
    axes = None if have_one_unit else (0, 1)
    largest = np.abs(values).max(axis=axes, keepdims=True)
    squares = np.square(values / np.where(largest > 0, largest, 1)).sum(axis=0, keepdims=True)
    shares = (squares / np.maximum(squares.sum(axis=axes, keepdims=True), 1)).sum(axis=(0, 2))
    return np.asarray(shares / (shares.sum() or 1))
