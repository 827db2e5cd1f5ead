"""What `explain` returns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import exprel

from growelm._base.types import Floats


@dataclass(frozen=True, eq=False)
class Explanation:
    """The additive contributions of the columns to each output, as returned by `explain`.

    `base_values + values.sum(axis=1)` is the prediction, its logarithm under the Poisson, gamma and
    Tweedie losses, or a classifier's decision score.

    Attributes
    ----------
    values : ndarray of shape (n_samples, n_features, n_outputs)
        How far each column of X moves each output from its base value.
    base_values : ndarray of shape (n_outputs,)
        Approximately the mean output on the training rows.
    feature_names : list of str
        The column names, or "x0", "x1", ... if X had none.
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]


def shares_of_exp(values: Floats, base: Floats) -> tuple[Floats, Floats]:
    """From an explanation of s to one of exp(s), by the secant of exp between the base and s.

    This is the logarithmic mean Divisia index, and DeepLIFT's rescale rule.
    """
    return values * (
        np.exp(base) * exprel(values.sum(axis=1, keepdims=True).clip(None, 500))
    ), np.exp(base)


def adding_up_to(totals: Floats, values: Floats) -> Floats:
    """What limits, sorting or rounding changed is shared out by the sizes of the values."""
    sizes = np.abs(values)
    whole = sizes.sum(axis=1, keepdims=True)
    sizes /= np.where(whole > 0, whole, 1)
    return np.asarray(values + sizes * (totals - values.sum(axis=1))[:, None])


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
