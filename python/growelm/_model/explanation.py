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


def shares_of_variance(deviations: Floats, errors: Floats | None) -> Floats:
    """(d,), from the (d, m) deviations of the columns' shares.

    With `errors`, the deviations of what the model misses, each output counts by the share of its
    variance that is explained. Without, the outputs have one unit.
    """
    largest = deviations.max(axis=None if errors is None else 0)
    largest = np.where(largest > 0, largest, 1)
    variances = np.square(deviations / largest)
    if errors is not None:
        with np.errstate(over="ignore"):
            missed = np.minimum(np.square(errors / largest), 1e100)
        variances /= np.maximum(variances.sum(axis=0) + missed, 1e-100)
    return np.asarray(variances.sum(axis=1) / (variances.sum() or 1))
