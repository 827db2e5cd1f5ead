"""`AutoELMRegressor` and `AutoELMClassifier`."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any

from sklearn.utils import Tags

from growelm._auto.base import AutoELM
from growelm._base import checks
from growelm._base.types import Array, Floats
from growelm._data.notices import Notices
from growelm._fit.estimator import with_parameters
from growelm._fit.predictors import Classifier, Regressor
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._targets.classes import ClassWeight

_PARAMETERS = """
    X may be a pandas, Polars, PyArrow or Dask frame with text, categorical, boolean and time
    columns, and with missing values. It may also be a SciPy sparse matrix.

    Parameters
    ----------
    n_networks : int, default=None
        How many networks are averaged, each with its own validation rows. None takes six, or fewer
        if `max_nodes` would leave each less than 64 nodes.
    max_nodes : int, default=None
        A cap on the nodes of all networks together.
    time_limit : float, default=None
        Seconds after which `fit` returns the best model so far. Of a table that is too long for
        the time, a random sample is used.
    random_state : int, RandomState or None, default=None
    n_threads : int, default=None
        None follows OMP_NUM_THREADS, threadpoolctl and the CPUs allowed; -1 takes all CPUs.
    verbose : bool, default=False
        Show a progress bar.
    column_kinds : dict, default=None
        From a column's name or position to "number", "category", "text", "time" or "ignore". The
        other columns' kinds are inferred.
    cv : scikit-learn splitter, int or list of splits, default=None
        Each split gives one network its training and its validation rows. Splits that run forward
        in time only test the model, which then learns from all rows.
    max_bytes : int, default=None
        Gives the best model whose `export.to_c(..., dtype="int16")` fits in this much flash on a
        Cortex-M4 at -Os. The average is distilled into one small network with rounded weights, so
        `predict` is what the firmware computes.
    monotonic_cst : dict or list, default=None
        For each column, by name or position: 1 if the prediction may only rise with it, -1 if it
        may only fall, and 0 for no constraint. It holds for all rows, in the exports too. It is
        for numbers and times, and for values or the second of two classes.
"""

_ATTRIBUTES = """
    Attributes
    ----------
    network_ : Network
        The average, as one hidden layer, with the encoding of the columns.
    n_nodes_ : int
    columns_ : sequence of (name, kind, missing, n_categories, unused)
        How each column was read. It prints as a table. A model of a sparse X has none.
    stop_reason_ : {"validation", "max_nodes", "time_limit", "size_limit"}
    validation_error_ : float
        The single networks' error on their validation rows: RMSE, or the share misclassified.
        Their average usually does better. With X_val, and in most tables of over 60,000 rows, it is
        the average's own.
    validation_loss_ : float
        Likewise their loss: RMSE, mean absolute error, mean deviance, mean pinball loss or
        log loss.
    feature_importances_ : array of shape (d,)
"""


def _bounds(
    coverage: float, fitted: Fitted, numbers: Array, n_threads: int | None, notices: Notices
) -> Floats:
    predictions = fitted.layers.run("predict", numbers, n_threads, notices)
    assert isinstance(fitted.head, ValueHead) and fitted.head.intervals
    bounds = fitted.head.intervals.bounds(fitted.layers, numbers, predictions, coverage)
    return bounds[:, 0] if bounds.shape[1] == 1 else bounds


@with_parameters
class AutoELMRegressor(Regressor, AutoELM):
    __doc__ = f"""Regression for any table, with no tuning.
    {_PARAMETERS}    loss : str, default="squared_error"
        "squared_error" predicts the mean, and chooses a log link if y is an amount whose causes
        multiply. "absolute_error" predicts the median, and "quantile" any level. Three more predict
        the mean under a log link: "poisson" for counts, "gamma" for amounts above zero, and
        "tweedie" for amounts with zeros. For totals over an exposure, give y = total / exposure and
        sample_weight=exposure.
    quantile : float or list of floats, default=None
        For loss="quantile", the level: between 0 and 1. With a list, `predict` gives a column for
        each level, and they never cross.
    power : float, default=None
        For loss="tweedie": between 1 (Poisson) and 2 (gamma). None means 1.5.
    {_ATTRIBUTES}"""

    _: KW_ONLY
    column_kinds: dict[Any, str] | None = None
    cv: Any = None
    max_bytes: int | None = None
    monotonic_cst: Any = None
    loss: str = "squared_error"
    quantile: Any = None
    power: float | None = None

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Conformal bounds that hold y with at least about this chance, on average over rows.

        In that average, rows count by their weights, as in `fit`.
        Each row has its own width, and the two sides may differ. Returns (N, 2) for one output, and
        (N, m, 2) for several. The bounds are infinite if fewer than coverage / (1 - coverage) rows
        were held back.
        """
        checks.check_share(coverage, "coverage")
        return self._for_rows(X, partial(_bounds, coverage))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags


@with_parameters
class AutoELMClassifier(Classifier, AutoELM):
    __doc__ = f"""Classification for any table, with no tuning.
    {_PARAMETERS}    class_weight : dict or "balanced", default=None
        A multi-label y, which is a matrix of 0 and 1, takes none.
    {_ATTRIBUTES}    classes_ : array
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    column_kinds: dict[Any, str] | None = None
    cv: Any = None
    max_bytes: int | None = None
    monotonic_cst: Any = None
