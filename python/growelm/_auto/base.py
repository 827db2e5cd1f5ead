"""An automatic fit, in three steps: prepare the table, grow the networks, and finish."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit, TimeSeriesSplit, check_cv
from sklearn.utils import Tags, check_consistent_length

from growelm._auto import cluster, dask_sample, monotone, recipe
from growelm._auto.finish import Prepared, fitted_here
from growelm._auto.folds import GroupsAndSplits
from growelm._auto.holdout import forward_splits
from growelm._auto.networks import Run
from growelm._auto.planning import Planner
from growelm._auto.reading import Read
from growelm._auto.rows import Given, coded
from growelm._base import checks
from growelm._base.types import Seed
from growelm._core.threads import thread_count
from growelm._data import dask
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.containers import as_array
from growelm._data.frames import open_table
from growelm._data.notices import Notices
from growelm._data.sources import Chunk, LocalSource
from growelm._data.sparse import SparseRows
from growelm._features.kinds import check_column_kinds
from growelm._fit.estimator import adopt, with_parameters
from growelm._fit.predictors import Predictor
from growelm._fit.progress import progress_bar
from growelm._model.fitted import Fitted
from growelm._targets.classes import check_class_weight
from growelm._targets.losses import Loss, check_pairing, loss_named


@with_parameters
class AutoELM(Predictor):
    n_networks: int | None = None
    _: KW_ONLY
    max_nodes: int | None = None
    time_limit: float | None = None
    random_state: Seed = None
    n_threads: int | None = None
    verbose: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Encode the columns, grow the networks with early stopping, and average them.

        To meet `time_limit`, the fit may sample the rows (keeping rare classes), drop the numeric
        columns least related to y (see `columns_`), or grow fewer networks. A very short limit
        gives a model with no nodes. Failures, threads and memory are handled as in
        `ELMRegressor.fit`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            A pandas, Polars, PyArrow or Dask table, an array, a list of dicts or a sparse matrix.
            Missing values are allowed, but infinities are not.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Target values, class labels, or a matrix of 0 and 1 for multi-label classification.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights. An integer weight has the effect of repeating the row.
        groups : array-like of shape (n_samples,), default=None
            Group labels. No group is split between a network's training and validation rows.
        X_val : array-like of shape (n_val, n_features), default=None
            Validation rows for all networks, in place of `cv`. They are never trained on. If most
            are dated after X, they only evaluate the finished model.
        y_val : array-like of shape (n_val,) or (n_val, n_outputs), default=None
            The targets of `X_val`.

        Returns
        -------
        self : object
            The fitted estimator.

        Examples
        --------
        >>> from growelm import AutoELMRegressor
        >>> X, y = [[x] for x in range(50)], [2 * x for x in range(50)]
        >>> shops = [x // 5 for x in range(50)]
        >>> AutoELMRegressor(2, random_state=0).fit(X, y, groups=shops).n_features_in_
        1
        """
        with self._turn():
            started = time.perf_counter()
            self._check_parameters()
            check_pairing(self.get_params(deep=False))
            if (X_val is None) != (y_val is None) or (X_val is not None and self.cv is not None):
                raise ValueError("Give X_val and y_val together, and not with cv.")
            deadline = started + recipe.SHARE_OF_TIME * (self.time_limit or np.inf)
            run = Run(checks.draw_seed(self.random_state), deadline, thread_count(self.n_threads))
            rows = Given(X, *map(as_array, (y, sample_weight, groups)))
            validation = None if X_val is None else Given(X_val, as_array(y_val))
            fit = self._fit_on_dask if dask.is_dask(X) else self._fit_here
            adopt(self, fit(rows, validation, run))
        return self

    def _fit_here(self, rows: Given, validation: Given | None, run: Run) -> Fitted:
        X, y, weights, groups = rows
        rows = Given(*dask.together(X=X, y=y, sample_weight=weights, groups=groups))
        if validation:
            validation = Given(*dask.together(X_val=validation.X, y_val=validation.y))
        prepared = self._prepare(rows, validation, run)
        prepared.notices.tell()
        with progress_bar(bool(self.verbose), self.max_nodes, "validation error") as report:
            return fitted_here(prepared, run._replace(report=report))

    def _fit_on_dask(self, rows: Given, validation: Given | None, run: Run) -> Fitted:
        self._names(dask.columns_of(rows.X, numeric=False), rows.y, reset=True)
        loss, seconds = self._check_parameters(), run.seconds
        kinds = dask_sample.has_counts if loss.link.is_log else None
        sample = partial(
            dask_sample.sample_on_workers,
            check=partial(dask_sample.checked, self._check_y, loss),
            wanted=dask_sample.rows_to_sample(self.n_networks),
            seed=run.seed,
            kinds=dask_sample.class_or_any_label if is_classifier(self) else kinds,
        )
        task, others = sample(rows)
        bare = type(self)(**self.get_params(deep=False))  # it travels without an earlier fit
        if isinstance(self.cv, Iterator):
            bare.cv = list(itertools.islice(self.cv, recipe.MAX_NETWORKS + 1))
        if others and (np.iterable(bare.cv) or isinstance(bare.cv, PredefinedSplit)):
            raise ValueError(
                "A Dask table of this length is sampled, so cv cannot name its rows. Give a "
                "splitter such as TimeSeriesSplit, or groups, or X_val and y_val."
            )
        if validation and dask.is_dask(validation.X):
            held = sample(validation)[0]
        else:
            held = validation and dask.as_task(
                Given(*dask.together(X_val=validation.X, y_val=validation.y))
            )
        with progress_bar(bool(self.verbose), self.max_nodes, "validation error") as report:
            prepare = bare._prepare  # noqa: SLF001
            return cluster.fit_on_workers(
                prepare, task, others, held, run._replace(report=report), seconds
            )

    def _prepare(self, given: Given, held: Given | None, run: Run) -> Prepared:
        loss, notices = self._check_parameters(), Notices()
        raw = open_table(given.X, numeric=False, estimator=self)
        names, n_rows = self._names(raw, given.y, reset=True), raw.shape[0]
        check_consistent_length(range(n_rows), y := self._check_y(given.y))
        splitting = GroupsAndSplits.of(
            given.groups, self.cv, given.X, y, classes=is_classifier(self)
        )
        chunk = Chunk(np.empty(0), loss.widened(y), check_weights(given.weights, n_rows))
        targets, coding = self._find_targets(LocalSource(chunk, 1), None)
        y, weights = coded(targets, coding, chunk)
        counts = np.ones(n_rows) if chunk.weights is None else np.maximum(chunk.weights, 1)
        is_by_time = isinstance(self.cv, TimeSeriesSplit) and given.groups is None
        if splitting.roles is not None and not is_by_time:
            weights = weights * splitting.roles.any(axis=0)
        check_total_weight(weights.sum())
        loss.check(y, weights)

        if isinstance(raw.array, SparseRows) and (
            self.column_kinds or self.max_bytes or self.monotonic_cst is not None
        ):
            raise ValueError("A sparse X takes no column_kinds, max_bytes or monotonic_cst.")
        read = Read.of(raw, self.column_kinds, y, weights, counts, splitting, run, notices)
        read = read.in_time_order(raw, notices) if is_by_time else read
        signs = monotone.column_signs(self.monotonic_cst, raw, read.columns, targets)
        planner = Planner(self, self._check_y, names, targets, coding, loss, signs)
        if forward_splits(read.splitting.sides, [read.rows * 1.0, *read.times.values()]):
            return planner.backtested(read, raw, run, notices)
        n_splits = None if splitting.roles is None else len(splitting.roles)
        prepared = planner.planned(read, held, self.n_networks or n_splits, run, notices)
        return replace(prepared, trains_last=splitting.trains_last)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check_parameters(self) -> Loss:
        if self.n_networks is not None:
            checks.check_count(self.n_networks, "n_networks", most=recipe.MAX_NETWORKS)
        for name in ("max_nodes", "max_bytes"):
            if (count := getattr(self, name)) is not None:
                checks.check_count(count, name)
        if self.time_limit is not None:
            checks.check_real(self.time_limit, "time_limit", positive=True)
        checks.check_threads(self.n_threads)
        check_column_kinds(self.column_kinds)
        if not isinstance(self.cv, Iterator):  # which can be read only once
            check_cv(self.cv)
        check_class_weight(getattr(self, "class_weight", None))
        monotone.check_constraints(self.monotonic_cst)
        return Loss() if is_classifier(self) else loss_named(self.loss, self.quantile, self.power)
