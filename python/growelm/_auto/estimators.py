"""`AutoELMRegressor` and `AutoELMClassifier`."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_consistent_length

from growelm._auto import hurry, recipe
from growelm._auto.average import grow_average, node_budgets
from growelm._auto.budget import Budget
from growelm._auto.finish import finished, within_budget
from growelm._auto.folds import Ties
from growelm._auto.networks import Run
from growelm._auto.table import TrainingTable, prepare_table
from growelm._base import checks
from growelm._base.types import Array, Floats, Seed
from growelm._core.threads import thread_count
from growelm._data import dask
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.frames import Table, check_names, open_table
from growelm._data.notices import Notices
from growelm._data.sources import Chunk, LocalSource
from growelm._features.column_readers import refuse_infinity
from growelm._features.encoding import Encoding
from growelm._features.kinds import check_column_kinds, decide_columns
from growelm._fit.estimator import Classifier, Coding, Estimator, Regressor
from growelm._fit.progress import progress_bar
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._model.layers import encode
from growelm._targets import Targets, Values
from growelm._targets.classes import ClassWeight, check_class_weight
from growelm._targets.losses import Loss, loss_named

Model = TypeVar("Model", bound="AutoELM")

_PARAMETERS = """
    X may be a pandas, Polars or PyArrow frame with text, categorical, boolean and time columns,
    and with missing values.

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
    column_kinds : dict, default=None
        From a column's name or position to "number", "category", "time" or "ignore". The other
        columns' kinds are inferred.
    cv : scikit-learn splitter, int or list of splits, default=None
        Each split gives one network its training and its held-back rows.
    max_bytes : int, default=None
        Gives the best model whose `export.to_c(..., dtype="int16")` fits in this much flash on a
        Cortex-M4 at -Os. The average is distilled into one small network with rounded weights, so
        `predict` is what the firmware computes.
"""

_ATTRIBUTES = """
    Attributes
    ----------
    network_ : Network
        The average, as one hidden layer, with the encoding of the columns.
    n_nodes_ : int
    columns_ : sequence of (name, kind, missing, n_categories, unused)
        How each column was read. It prints as a table.
    stop_reason_ : {"validation", "max_nodes", "time_limit", "rank"}
    validation_error_ : float
        The single networks' error on their held-back rows: RMSE, or the share misclassified.
        Their average usually does better.
    validation_loss_ : float
        Likewise their loss: RMSE, mean absolute error, mean Poisson deviance, mean pinball loss
        or log loss.
    feature_importances_ : array of shape (d,)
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
        column_kinds: dict[Any, str] | None = None,
        cv: Any = None,
        max_bytes: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    def fit(
        self: Model,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Model:
        """If this raises or is interrupted, the estimator stays as it was.

        Rows with the same label in `groups` are never on both sides of a fold. `X_val` and `y_val`
        take the place of folds: they judge every network, and none trains on them.
        """
        with self._turn():
            started = time.perf_counter()
            loss = self._check_parameters()
            if (X_val is None) != (y_val is None) or (X_val is not None and self.cv is not None):
                raise ValueError("Give X_val and y_val together, and not with cv.")
            deadline = started + recipe.SHARE_OF_TIME * (self.time_limit or np.inf)
            X, y, sample_weight, groups = dask.together(
                X=X, y=y, sample_weight=sample_weight, groups=groups
            )
            given = open_table(X, numeric=False, estimator=self)
            names, n_rows = self._names(given, y, reset=True), given.shape[0]
            check_consistent_length(range(n_rows), y := self._check_y(y))
            ties = Ties.of(groups, self.cv, X, y, classes=is_classifier(self))
            chunk = Chunk(np.empty(0), y, check_weights(sample_weight, n_rows))
            targets, coding = self._find_targets(LocalSource(chunk, 1), None)
            y, weights = _coded(targets, coding, chunk)
            counts = np.ones(n_rows) if chunk.weights is None else np.maximum(chunk.weights, 1)
            if ties.roles is not None:
                weights = weights * ties.roles.any(axis=0)
            check_total_weight(weights.sum())
            loss.check(y, weights)

            seed = checks.draw_seed(self.random_state)
            skipped = hurry.columns_to_skip(deadline - started, given, y, seed)
            n_columns = given.shape[1] - len(skipped)
            sample = hurry.sample_for(deadline - time.perf_counter(), n_columns, y, weights, seed)
            rows, weights = sample or (np.flatnonzero(weights), weights[weights > 0])
            with Notices() as notices:
                columns = decide_columns(
                    given, self.column_kinds, skipped, rows, counts[rows], notices
                )
                table = prepare_table(
                    columns, names, y[rows], weights, counts[rows], ties.take(rows), seed, notices
                )
                validation = None
                if X_val is not None:
                    validation = self._validation(
                        X_val, y_val, table.encoding, targets, coding, loss, notices
                    )

            budget = None
            if self.max_bytes is not None:
                budget = Budget.of(self.max_bytes, self.max_nodes, table.encoding, targets, loss)

            n_splits = None if ties.roles is None else len(ties.roles)
            budgets = node_budgets(self.n_networks or n_splits, self.max_nodes)
            left, threads = deadline - time.perf_counter(), thread_count(self.n_threads)
            left *= 1 - recipe.SHARE_OF_STUDENT * bool(budget)
            room = threads * hurry.networks_for(left, n_columns, table.y)
            is_hurried = sample is not None or bool(skipped) or room < len(budgets)
            if room < len(budgets):
                budgets = node_budgets(int(room), self.max_nodes)
            with progress_bar(bool(self.verbose), self.max_nodes, "held-back error") as report:
                run = Run(seed, deadline, threads, report)
                fitted = _fit_networks(table, validation, targets, loss, budgets, budget, run)
            if is_hurried and fitted.history:
                fitted = replace(fitted, history=replace(fitted.history, stop_reason="time_limit"))
            self._adopt(replace(fitted, feature_names=names))
        return self

    def _validation(
        self,
        X: Any,
        y: Any,
        encoding: Encoding,
        targets: Targets,
        coding: Coding,
        loss: Loss,
        notices: Notices,
    ) -> Chunk:
        """Read as `predict` would, and encoded. Of many rows, an even sample."""
        X, y = dask.together(X_val=X, y_val=y)
        try:
            table = encoding.reader.open(X, estimator=self)
            check_names(table.names, encoding.names)
            numbers = self._read(encoding, table, notices)
            check_consistent_length(numbers, y := self._check_y(y))
            targets.check_alike(y)
            y, weights = _coded(targets, coding, Chunk(numbers, y, None))
            loss.check(y, weights, is_training=False)
        except ValueError as error:
            raise ValueError(f"In X_val or y_val: {error}") from error
        check_total_weight(weights.sum())
        rows = np.flatnonzero(weights)
        if len(rows) > recipe.MOST_HELD_ROWS:
            rows = np.random.default_rng(0).choice(rows, recipe.MOST_HELD_ROWS, replace=False)
        weights = weights[rows] / weights[rows].mean()
        return Chunk(encode(encoding, numbers[rows], notices), y[rows], weights)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> Loss:
        if self.n_networks is not None:
            checks.check_count(self.n_networks, "n_networks", most=recipe.MOST_NETWORKS)
        if self.max_nodes is not None:
            checks.check_count(self.max_nodes, "max_nodes")
        if self.max_bytes is not None:
            checks.check_count(self.max_bytes, "max_bytes")
        if self.time_limit is not None:
            checks.check_real(self.time_limit, "time_limit", positive=True)
        checks.check_threads(self.n_threads)
        check_column_kinds(self.column_kinds)
        if not isinstance(self.cv, Iterator):  # which can be read only once
            check_cv(self.cv)
        check_class_weight(getattr(self, "class_weight", None))
        return loss_named(getattr(self, "loss", "squared_error"), getattr(self, "quantile", None))

    def _read(self, encoding: Encoding, table: Table, notices: Notices) -> Array:
        numbers = super()._read(encoding, table, notices)
        for column in np.flatnonzero(np.isinf(numbers).any(axis=0)).tolist():
            refuse_infinity(numbers[:, column], encoding.label(column))
        return numbers


def _fit_networks(
    table: TrainingTable,
    validation: Chunk | None,
    targets: Targets,
    loss: Loss,
    node_budgets: list[tuple[int, int]],
    budget: Budget | None,
    run: Run,
) -> Fitted:
    has_intervals = isinstance(targets, Values)
    growth = run.share(1 - recipe.SHARE_OF_INTERVALS * has_intervals)
    read = table.plain_features if has_intervals else []
    if budget is None:
        average = grow_average(table, validation, targets, loss, node_budgets, read, growth)
        return finished(average, table, run)
    read, teaching = (
        list(range(len(table.encoding.features))),
        growth.share(1 - recipe.SHARE_OF_STUDENT),
    )
    average = grow_average(table, validation, targets, loss, node_budgets, read, teaching)
    return finished(within_budget(average, table, budget, growth), table, run)


def _coded(targets: Targets, coding: Coding, chunk: Chunk) -> tuple[Array, Floats]:
    """y as (N, m) values or (N,) class indices, and the weights."""
    _, y, weights = coding(chunk)
    y = targets.ideal_outputs(y) if isinstance(targets, Values) else y
    return y, np.ones(len(y)) if weights is None else weights


class AutoELMRegressor(Regressor, AutoELM):
    __doc__ = f"""Regression for any table, with no tuning.
    {_PARAMETERS}    loss : {{"squared_error", "absolute_error", "poisson", "quantile"}}
        Predict the mean (the default), the median, a mean that is always positive, or a quantile.
        "poisson" needs y >= 0. For counts over an exposure, give y = count / exposure and
        sample_weight=exposure.
    quantile : float, default=None
        For loss="quantile", the level: between 0 and 1.
    {_ATTRIBUTES}"""

    def __init__(
        self,
        n_networks: int | None = None,
        *,
        max_nodes: int | None = None,
        time_limit: float | None = None,
        random_state: Seed = None,
        n_threads: int | None = None,
        verbose: bool = False,
        column_kinds: dict[Any, str] | None = None,
        cv: Any = None,
        max_bytes: int | None = None,
        loss: str = "squared_error",
        quantile: float | None = None,
    ) -> None:
        self._store_parameters(locals())

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal bounds that hold y with at least about this chance, on average over rows.

        In that average, rows count by their weights, as in `fit`.
        Each row has its own width, and the two sides may differ. Returns (N, 2) for one output, and
        (N, m, 2) for several. The bounds are infinite if fewer than coverage / (1 - coverage) rows
        were held back.
        """
        checks.check_share(coverage, "coverage")
        checks.check_threads(self.n_threads)
        with Notices() as notices:
            fitted, numbers = self._numbers(X, notices)
            predictions = fitted.layers.run("predict", numbers, self.n_threads, notices)
        assert isinstance(fitted.head, ValueHead) and fitted.head.intervals
        bounds = fitted.head.intervals.bounds(fitted.layers, numbers, predictions, coverage)
        return bounds[:, 0] if bounds.shape[1] == 1 else bounds

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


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
        column_kinds: dict[Any, str] | None = None,
        cv: Any = None,
        max_bytes: int | None = None,
    ) -> None:
        self._store_parameters(locals())
