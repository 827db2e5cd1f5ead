"""`AutoELMRegressor` and `AutoELMClassifier`."""

from dataclasses import KW_ONLY
from functools import partial
from typing import Any, overload

from sklearn.utils import Tags

from growelm._auto.base import AutoELM
from growelm._base import checks
from growelm._base.types import Array, DaskCollection, Floats
from growelm._data.notices import Notices
from growelm._fit.estimator import with_parameters
from growelm._fit.predictors import Classifier, Regressor
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._targets.classes import ClassWeight


def _bounds(
    coverage: float, fitted: Fitted, numbers: Array, n_threads: int | None, notices: Notices
) -> Floats:
    predictions = fitted.layers.run("predict", numbers, n_threads, notices)
    assert isinstance(fitted.head, ValueHead) and fitted.head.intervals
    bounds = fitted.head.intervals.bounds(fitted.layers, numbers, predictions, coverage)
    return bounds[:, 0] if bounds.shape[1] == 1 else bounds


@with_parameters
class AutoELMRegressor(Regressor, AutoELM):
    """Regression on a table of numbers, categories, text, dates and missing values, with no tuning.

    It encodes the columns, grows several networks with early stopping on validation rows, adds
    boosted trees where they help, and averages the results. Without `time_limit`, the model does
    not depend on `n_threads`. In a notebook, it shows its columns and its validation loss.

    Parameters
    ----------
    n_networks : int, default=None
        The number of networks averaged; 1 is the fastest. None uses one for each fold of `cv`, or
        else six, or fewer if `max_nodes` would leave each under 64 nodes.
    max_nodes : int, default=None
        A cap on the sigmoid nodes, rule nodes (boxes) and tree splits of all networks together. One
        network has at most 1024 sigmoid nodes without it, and 4096 with it.
    time_limit : float, default=None
        Seconds after which `fit` returns the best model so far. Reading X can overrun the limit.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.
    n_threads : int, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl's OpenMP limit and the CPUs allowed at the
        time of each call. -1 uses all of those CPUs.
    verbose : bool, default=False
        Show a progress bar with the nodes tried and the error so far. It does not change the model.
    column_kinds : dict, default=None
        Maps a column's name or position to "number", "category", "text", "time" or "ignore". The
        kinds of the other columns are inferred.
    cv : int, cross-validation splitter or iterable of splits, default=None
        Each split, of up to 1000, gives one network its training and validation rows. Splits that
        run forward in time only evaluate the model, which then learns from all rows.
    max_bytes : int, default=None
        The flash memory of a Cortex-M4 in which `export.to_c(model, dtype="int16")` must fit. The
        model is distilled and quantised to fit, so `predict` matches the firmware.
    monotonic_cst : dict or array-like of shape (n_features,), default=None
        For numeric and time columns, 1 makes the prediction non-decreasing, -1 non-increasing, and
        0 leaves it free. In binary classification it applies to the probability of `classes_[1]`.
    loss : str, default="squared_error"
        "squared_error" predicts the mean, with a log link if that suits a non-negative y.
        "absolute_error" predicts the median, and "quantile" any quantile. "poisson" (counts),
        "gamma" (positive amounts) and "tweedie" (amounts with zeros) predict the mean with a log
        link. With an exposure, fit `y = total / exposure` with `sample_weight=exposure`.
    quantile : float or list of float, default=None
        Only for `loss="quantile"`: a level in (0, 1), or up to 100 levels, which never cross.
    power : float, default=None
        Only for `loss="tweedie"`: between 1 (Poisson) and 2 (gamma). None means 1.5.

    Attributes
    ----------
    network_ : Network
        The fitted network, with its weights and the preprocessing of X.
    n_nodes_ : int
        The size of the model, counted as for `max_nodes`. Direct links do not count.
    columns_ : tuple of named tuples
        How each column was read, indexed by name or position; absent for a sparse X. An entry has
        `name`, `kind`, `missing` (a fraction of the rows), `n_categories` and `unused` (the reason,
        or None). Its attribute `words` says whether the model uses the words in the column.
    stop_reason_ : {"validation", "max_nodes", "time_limit", "size_limit", "rank"}
        "validation" is early stopping. "size_limit" is a built-in cap on sigmoid nodes, on trees
        or, with `max_bytes`, on boxes. "rank" means that no linearly independent node was left.
    validation_error_ : float
        The RMSE of the single networks on their validation rows; their average usually does better.
        If they share those rows, as with `X_val` and in most tables of over 60,000 rows, it is the
        RMSE of the average. If `cv` runs forward in time, it is the RMSE on later rows.
    validation_loss_ : float
        The `loss` on the same rows: RMSE, mean absolute error, mean deviance or mean pinball loss.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if X had names that are all strings.

    Examples
    --------
    >>> from growelm import AutoELMRegressor
    >>> X = [{"area": 30 + i, "city": ["Oslo", "Rome"][i % 2]} for i in range(100)]
    >>> y = [row["area"] * (9 if row["city"] == "Oslo" else 5) for row in X]
    >>> model = AutoELMRegressor(n_networks=1, random_state=0).fit(X, y)
    >>> model.columns_["city"].kind, model.predict({"area": 75, "city": "Rome"}).shape
    ('category', (1,))
    """

    _: KW_ONLY
    column_kinds: dict[Any, str] | None = None
    cv: Any = None
    max_bytes: int | None = None
    monotonic_cst: Any = None
    loss: str = "squared_error"
    quantile: Any = None
    power: float | None = None

    @overload
    def predict_interval(self, X: DaskCollection, coverage: float = 0.9) -> Any: ...
    @overload
    def predict_interval(self, X: object, coverage: float = 0.9) -> Floats: ...
    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats | Any:
        """Compute a conformal prediction interval for each row.

        Each row has its own width, and an interval need not be symmetric. The bounds are infinite
        if there were fewer than coverage / (1 − coverage) validation rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, as in `predict`. A Dask collection gives a lazy Dask array.
        coverage : float, default=0.9
            The probability that an interval contains y. It holds on average over new rows that
            resemble the training rows, weighted as in `fit`, and not for each single row.

        Returns
        -------
        bounds : ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and upper bounds.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from growelm import AutoELMRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> AutoELMRegressor(1, random_state=0).fit(X, y).predict_interval(X[:5]).shape
        (5, 2)
        """
        checks.check_share(coverage, "coverage")
        return self._for_rows(X, partial(_bounds, coverage))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss in ("poisson", "gamma", "tweedie")
        return tags


@with_parameters
class AutoELMClassifier(Classifier, AutoELM):
    """Classification on a table of numbers, categories, text, dates and missing values.

    It is the counterpart of `AutoELMRegressor` for binary, multiclass and multi-label targets, and
    has the same fitted attributes, apart from those below.

    Parameters
    ----------
    n_networks : int, default=None
        The number of networks averaged; 1 is the fastest. None uses one for each fold of `cv`, or
        else six, or fewer if `max_nodes` would leave each under 64 nodes.
    max_nodes : int, default=None
        A cap on the sigmoid nodes, rule nodes (boxes) and tree splits of all networks together. One
        network has at most 1024 sigmoid nodes without it, and 4096 with it.
    time_limit : float, default=None
        Seconds after which `fit` returns the best model so far. Reading X can overrun the limit.
    random_state : int or RandomState, default=None
        Seeds the random draws. Pass an integer for a reproducible fit.
    n_threads : int, default=None
        None follows `OMP_NUM_THREADS`, threadpoolctl's OpenMP limit and the CPUs allowed at the
        time of each call. -1 uses all of those CPUs.
    verbose : bool, default=False
        Show a progress bar with the nodes tried and the error so far. It does not change the model.
    class_weight : dict or "balanced", default=None
        Weights of the classes, for a y that is not multi-label. "balanced" gives each class the
        same total, but only (n / 8)² of it to a class of n < 8 rows, if two classes have 8 or more.
    column_kinds : dict, default=None
        Maps a column's name or position to "number", "category", "text", "time" or "ignore". The
        kinds of the other columns are inferred.
    cv : int, cross-validation splitter or iterable of splits, default=None
        Each split, of up to 1000, gives one network its training and validation rows. Splits that
        run forward in time only evaluate the model, which then learns from all rows.
    max_bytes : int, default=None
        The flash memory of a Cortex-M4 in which `export.to_c(model, dtype="int16")` must fit. The
        model is distilled and quantised to fit, so `predict` matches the firmware.
    monotonic_cst : dict or array-like of shape (n_features,), default=None
        For numeric and time columns, 1 makes the prediction non-decreasing, -1 non-increasing, and
        0 leaves it free. In binary classification it applies to the probability of `classes_[1]`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels, or the column numbers of a multi-label y.
    validation_error_ : float
        The misclassification rate on the validation rows.
    validation_loss_ : float
        The log loss on the validation rows. It is NaN for a model loaded from a file of format 1.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from growelm import AutoELMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AutoELMClassifier(n_networks=1, random_state=0).fit(X, y)
    >>> model.predict(X[:2]).tolist(), model.decision_function(X).shape
    ([0, 0], (150, 3))
    """

    _: KW_ONLY
    class_weight: ClassWeight = None
    column_kinds: dict[Any, str] | None = None
    cv: Any = None
    max_bytes: int | None = None
    monotonic_cst: Any = None
