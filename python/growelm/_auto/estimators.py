"""`AutoELMRegressor` and `AutoELMClassifier`."""

import time
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import Tags, check_consistent_length

from growelm._auto import recipe
from growelm._auto.average import grow_average, node_budgets
from growelm._auto.rows import sample_for
from growelm._auto.table import prepare_table
from growelm._base import checks
from growelm._base.types import Floats, Seed
from growelm._core.threads import thread_count
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.dask import in_memory
from growelm._data.frames import Column, Text, column_names, read_columns, take_rows
from growelm._data.sources import Chunk, LocalSource
from growelm._fit.estimator import Classifier, Estimator, Regressor
from growelm._fit.progress import progress_bar
from growelm._targets import Values
from growelm._targets.classes import ClassWeight, check_class_weight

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


class AutoELM(Estimator):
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
        self._store_parameters(locals())

    def fit(self: Model, X: Any, y: Any, sample_weight: Any = None) -> Model:
        """If this raises or is interrupted, the estimator stays as it was."""
        with self._turn():
            started = time.perf_counter()
            self._check_parameters()
            deadline = started + recipe.SHARE_OF_TIME * (self.time_limit or np.inf)
            columns, names = self._read(X := in_memory(X)), self._names(X, y, reset=True)
            n_rows = len(columns[0].index if isinstance(columns[0], Text) else columns[0])
            check_consistent_length(range(n_rows), y := self._check_y(y))
            given = Chunk(np.empty(0), y, check_weights(sample_weight, n_rows))
            targets, coding = self._find_targets(LocalSource(given, 1), None)
            _, y, weights = coding(given)
            y = targets.ideal_outputs(y) if isinstance(targets, Values) else y
            counts = np.ones(n_rows) if given.weights is None else np.maximum(given.weights, 1)
            weights = np.ones(n_rows) if weights is None else weights
            check_total_weight(weights.sum())

            seed = checks.draw_seed(self.random_state)
            sample = sample_for(deadline - time.perf_counter(), len(columns), y, weights, seed)
            if sample is not None:
                rows, weights = sample
                columns, y, counts = [take_rows(c, rows) for c in columns], y[rows], counts[rows]
            table = prepare_table(columns, column_names(X), y, weights, counts, seed)

            budgets, threads = (
                node_budgets(self.n_networks, self.max_nodes),
                thread_count(self.n_threads),
            )
            left = None if self.time_limit is None else deadline - time.perf_counter()
            with progress_bar(bool(self.verbose), self.max_nodes, "held-back error") as report:
                fitted = grow_average(table, targets, budgets, seed, left, report, threads)
            if sample is not None and fitted.history:
                fitted = replace(fitted, history=replace(fitted.history, stop_reason="time_limit"))
            self._adopt(replace(fitted, feature_names=names))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        if self.n_networks is not None:
            checks.check_count(self.n_networks, "n_networks", most=1000)
        if self.max_nodes is not None:
            checks.check_count(self.max_nodes, "max_nodes")
        if self.time_limit is not None:
            checks.check_real(self.time_limit, "time_limit", positive=True)
        checks.check_threads(self.n_threads)
        check_class_weight(getattr(self, "class_weight", None))

    def _read(self, X: Any) -> list[Column]:
        columns = read_columns(X)
        names = column_names(X) or range(len(columns))
        for name, column in zip(names, columns, strict=True):
            if not isinstance(column, Text) and np.isinf(column).any():
                raise ValueError(
                    f"Input X contains infinity in column {name!r}. Use NaN for a missing value."
                )
        return columns


class AutoELMRegressor(Regressor, AutoELM):
    __doc__ = f"""Regression for any table, with no tuning.
    {_PARAMETERS}{_ATTRIBUTES}"""

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal bounds that hold y with at least about this chance, on average over rows.

        Returns (N, 2) for one output, and (N, m, 2) for several. The bounds are infinite if fewer
        than coverage / (1 - coverage) rows were held back.
        """
        checks.check_real(coverage, "coverage", positive=True)
        if coverage >= 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
        return np.asarray(self._answer(X, lambda head: partial(head.bounds, coverage=coverage)))


class AutoELMClassifier(Classifier, AutoELM):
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
        class_weight: ClassWeight = None,
    ) -> None:
        self._store_parameters(locals())
