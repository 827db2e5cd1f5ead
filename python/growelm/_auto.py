"""`AutoELMRegressor` and `AutoELMClassifier`."""

import time
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from growelm import _checks, _labels
from growelm._auto_growth import Averaged, grow_average, node_budgets
from growelm._auto_rows import sample_for
from growelm._auto_table import TrainingTable, prepare_table
from growelm._frames import Column, Text, column_names, read_columns, take_rows
from growelm._intervals import half_widths, interval_table
from growelm._native import core
from growelm._problem import Chunk
from growelm._progress import progress_bar
from growelm._regressor import check_values, shaped_like_y
from growelm._threads import thread_count
from growelm._types import Array, Floats, Seed

Model = TypeVar("Model", bound="AutoELM")

_PARAMETERS = """
    X may be a pandas or Polars frame with text, categorical, boolean and time columns, and with
    missing values.

    Parameters
    ----------
    n_networks : int, default=None
        How many networks are averaged, each with its own held-back rows. None takes six, or fewer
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
"""

_ATTRIBUTES = """
    Attributes
    ----------
    network_ : Network
        The average, as one hidden layer, with the encoding of the columns.
    n_nodes_ : int
    stop_reason_ : {"validation", "max_nodes", "time_limit", "rank"}
    validation_error_ : float
        The single networks' error on their held-back rows: RMSE, or the share misclassified.
        Their average usually does better.
"""


class AutoELM(BaseEstimator):
    def __init__(
        self,
        n_networks: int | None = None,
        *,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_networks = n_networks
        self.max_nodes = max_nodes
        self.time_limit = time_limit
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def fit(self: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
        """If this raises or is interrupted, the estimator stays as it was."""
        started = time.perf_counter()
        with _checks.restored_on_failure(self):
            self._check_parameters()
            columns = self._read(X, y, reset=True)
            n_rows = len(columns[0].index if isinstance(columns[0], Text) else columns[0])
            given = _checks.check_weights(sample_weight, n_rows)
            counts = np.ones(n_rows) if given is None else np.maximum(given, 1)
            y, weights, n_codes = self._targets(y, given, n_rows)
            weights = np.ones(n_rows) if weights is None else weights
            _checks.check_total_weight(weights.sum())
            seed = _checks.draw_seed(self.random_state)
            # A little of the time is kept for what follows growth.
            deadline = started + 0.97 * (self.time_limit or np.inf)
            sample = sample_for(deadline - time.perf_counter(), len(columns), y, weights, seed)
            if sample is not None:
                rows, weights = sample
                columns, y, counts = [take_rows(c, rows) for c in columns], y[rows], counts[rows]
            table = prepare_table(columns, column_names(X), y, weights, counts, seed)

            budgets = node_budgets(self.n_networks, self.max_nodes)
            left = None if self.time_limit is None else deadline - time.perf_counter()
            with progress_bar(bool(self.verbose), self.max_nodes, "held-back error") as report:
                threads = thread_count(self.n_threads)
                average = grow_average(table, n_codes, budgets, seed, left, report, threads)
            self.network_ = average.network
            self.n_nodes_ = len(average.network.coef)
            self.stop_reason_ = average.stop_reason if sample is None else "time_limit"
            self._rounds = average.rounds
            self._assess(table, average)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        if self.n_networks is not None:
            _checks.check_count(self.n_networks, "n_networks", most=1000)
        if self.max_nodes is not None:
            _checks.check_count(self.max_nodes, "max_nodes")
        if self.time_limit is not None:
            _checks.check_real(self.time_limit, "time_limit", positive=True)
        _checks.check_threads(self.n_threads)

    def _read(self, X: Any, y: Any = "no_validation", *, reset: bool = False) -> list[Column]:
        columns = read_columns(X)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        names = column_names(X) or range(len(columns))
        for name, column in zip(names, columns, strict=True):
            if not isinstance(column, Text) and np.isinf(column).any():
                raise ValueError(
                    f"Input X contains infinity in column {name!r}. Use NaN for a missing value."
                )
        return columns

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        _checks.check_threads(self.n_threads)
        columns = self._read(X)
        self.network_._encoding.check_names(column_names(X))  # old scikit-learn can miss Polars'
        numbers = self.network_._encoding.numbers_from(columns)
        return self.network_._predict_numbers(numbers, self.n_threads)

    def _targets(
        self, y: Any, weights: Floats | None, n_rows: int
    ) -> tuple[Array, Floats | None, int | None]:
        """y and the weights as `prepare_table` takes them, and the number of ±1 outputs."""
        raise NotImplementedError

    def _assess(self, table: TrainingTable, average: Averaged) -> None:
        """Set `validation_error_`, and calibrate, from the held-back outputs."""
        raise NotImplementedError


def _check_length(y: Array, n_rows: int) -> Array:
    if len(y) != n_rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}.")
    return y


class AutoELMRegressor(RegressorMixin, AutoELM):
    __doc__ = f"""Regression for any table, with no tuning.
    {_PARAMETERS}{_ATTRIBUTES}"""

    def predict(self, X: Any) -> Floats:
        """The prediction for each row."""
        outputs = self._outputs(X)
        return shaped_like_y(self._y_is_flat, outputs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal bounds that hold y with at least about this chance, on average over rows.

        Returns (N, 2) for one output, and (N, m, 2) for several. The bounds are infinite if fewer
        than coverage / (1 - coverage) rows were held back.
        """
        _checks.check_real(coverage, "coverage", positive=True)
        if coverage >= 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
        middle = self._outputs(X)
        half = half_widths(self._interval_table, coverage)
        bounds = np.stack([middle - half, middle + half], axis=-1)
        return bounds[:, 0] if len(half) == 1 else bounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(
        self, y: Any, weights: Floats | None, n_rows: int
    ) -> tuple[Array, Floats | None, None]:
        values = _check_length(check_values(y), n_rows)
        self._y_is_flat = values.ndim == 1
        return values.reshape(n_rows, -1).astype(np.float64), weights, None

    def _assess(self, table: TrainingTable, average: Averaged) -> None:
        errors = average.held_outputs - table.y[average.held_rows]
        weights = table.weights[average.held_rows]
        shares = weights[:, None] / (weights.sum() * errors.shape[1])
        self.validation_error_ = float(np.hypot.reduce(np.abs(errors) * np.sqrt(shares), axis=None))
        self._interval_table = interval_table(errors, weights)


class AutoELMClassifier(ClassifierMixin, AutoELM):
    __doc__ = f"""Classification for any table, with no tuning.
    {_PARAMETERS}    class_weight : dict or "balanced", default=None
    {_ATTRIBUTES}    classes_ : array
    """

    def __init__(
        self,
        n_networks: int | None = None,
        *,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
        class_weight: _labels.ClassWeight = None,
    ) -> None:
        super().__init__(
            n_networks,
            max_nodes=max_nodes,
            time_limit=time_limit,
            random_state=random_state,
            n_threads=n_threads,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        scores = self._outputs(X)
        return _labels.labels_from(self.classes_, scores)

    def decision_function(self, X: Any) -> Floats:
        """The network's outputs: (N,) for two classes, and (N, classes) for more."""
        return _labels.decision(self._outputs(X))

    def predict_proba(self, X: Any) -> Floats:
        """A softmax of the outputs, with its sharpness fitted to the held-back rows."""
        scores = self._outputs(X)
        return _labels.probabilities_from(self.classes_, self._sharpness, scores)

    def _targets(
        self, y: Any, weights: Floats | None, n_rows: int
    ) -> tuple[Array, Floats | None, int]:
        _labels.check_class_weight(self.class_weight)
        labelled = Chunk(np.empty(0), _check_length(_labels.check_labels(y), n_rows), weights)
        self.classes_, totals = _labels.class_totals(labelled)
        factors = _labels.class_factors(self.class_weight, self.classes_, totals)
        _, index, weights = _labels.index_labels(self.classes_, factors, labelled)
        return index, weights, _labels.output_count(self.classes_)

    def _assess(self, table: TrainingTable, average: Averaged) -> None:
        index, weights = table.y[average.held_rows], table.weights[average.held_rows]
        scores = average.held_outputs
        wrong = _labels.labels_from(np.arange(len(self.classes_)), scores) != index
        self.validation_error_ = float(np.average(wrong, weights=weights))
        positive = np.arange(scores.shape[1]) if scores.shape[1] > 1 else 1
        codes = np.where(index[:, None] == positive, 1.0, -1.0)
        self._sharpness = core.fit_sharpness(scores, codes, weights)
