"""An automatic fit, in three steps: prepare the table, grow the networks, and finish."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import Tags, check_consistent_length

from growelm._auto import amounts, cluster, dask_sample, monotone, recipe, time_budget
from growelm._auto.budget import Budget
from growelm._auto.depth import Depth
from growelm._auto.finish import Prepared, deepening, finished
from growelm._auto.folds import GroupsAndSplits, folds_of_all
from growelm._auto.holdout import Trial, forward_splits
from growelm._auto.networks import Run
from growelm._auto.outliers import without_wild_targets, without_wild_validation
from growelm._auto.plan import Grown, Plan, node_budgets
from growelm._auto.reading import Read
from growelm._auto.rows import Given, coded
from growelm._auto.sparse_inputs import cells_of
from growelm._auto.sparse_x import SparseX
from growelm._auto.table import TrainingTable, prepare_table
from growelm._base import checks
from growelm._base.types import Array, Seed
from growelm._core.threads import thread_count
from growelm._data import dask
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.cells import Text
from growelm._data.containers import Rows, as_array, with_columns
from growelm._data.frames import Names, check_names, open_table
from growelm._data.notices import Notices
from growelm._data.sources import Chunk, LocalSource
from growelm._data.sparse import SparseRows
from growelm._features.kinds import check_column_kinds
from growelm._fit.estimator import Coding, adopt, read_numbers, with_parameters
from growelm._fit.predictors import Predictor
from growelm._fit.progress import progress_bar
from growelm._model.fitted import Fitted
from growelm._model.layers import encode
from growelm._targets import Targets, Values
from growelm._targets.classes import check_class_weight
from growelm._targets.losses import Loss, Pinball, check_pairing, loss_named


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
        """If this raises or is interrupted, the estimator stays as it was.

        Rows with the same label in `groups` are never on both sides of a fold. `X_val` and `y_val`
        take the place of folds: they validate every network, and none trains on them. If they are
        of later dates, they test the finished model.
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
            return _fitted(prepared, run._replace(report=report))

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
        if splitting.roles is not None:
            weights = weights * splitting.roles.any(axis=0)
        check_total_weight(weights.sum())
        loss.check(y, weights)

        if isinstance(raw.array, SparseRows) and (
            self.column_kinds or self.max_bytes or self.monotonic_cst is not None
        ):
            raise ValueError("A sparse X takes no column_kinds, max_bytes or monotonic_cst.")
        read = Read.of(raw, self.column_kinds, y, weights, counts, splitting, run, notices)
        signs = monotone.column_signs(self.monotonic_cst, raw, read.columns, targets)
        plan = partial(self._plan, names, targets, coding, loss, signs)
        if not forward_splits(read.splitting.sides, [read.rows * 1.0, *read.times.values()]):
            n_splits = None if splitting.roles is None else len(splitting.roles)
            prepared = plan(read, held, self.n_networks or n_splits, run, notices)
            return replace(prepared, trains_last=splitting.trains_last)
        # Each of the last splits is a backtest of a small model. The final one takes random folds.
        is_dear = len(read.y) > recipe.LONG_TABLE or run.seconds < np.inf
        splits = list(zip(*read.splitting.sides, strict=True))[
            -(1 if is_dear else recipe.BACKTESTS) :
        ]
        read, trials = read._replace(splitting=replace(read.splitting, roles=None)), []
        for trains, validates in splits:
            early, late = read.take(np.flatnonzero(trains)), np.flatnonzero(validates)
            if len(early.y) == 0:
                raise ValueError("Each split of cv needs rows of some weight on both of its sides.")
            if (
                np.ptp(early.y, axis=0).any()
                and early.splitting.units(slice(None), len(early.y)) > 1
            ):
                own, count = run.share(recipe.SHARE_OF_BACKTESTS), min(self.n_networks or 2, 2)
                fitted = _fitted(plan(early, None, count, own, Notices()), own)
                numbers = read_numbers(fitted.layers.encoding, raw, Notices())[read.rows[late]]
                trial = Trial.of(fitted, numbers, read.y[late], read.weights[late], run.threads)
                trials.append(trial.after(early.y))
        return replace(plan(read, None, self.n_networks, run, notices), trials=trials)

    def _plan(
        self,
        names: Names | None,
        targets: Targets,
        coding: Coding,
        loss: Loss,
        signs: dict[int, int],
        read: Read,
        held: Given | None,
        n_networks: int | None,
        run: Run,
        notices: Notices,
    ) -> Prepared:
        sparse, seed = read.sparse, run.seed
        table = prepare_table(
            read.columns,
            names,
            read.y,
            read.weights,
            read.counts,
            read.splitting,
            seed,
            notices,
            run.threads,
            sparse,
            signs,
            seeks_twins=not held,
            holds_out=bool(self.max_bytes and not held),
        )
        if isinstance(targets, Values) and not isinstance(loss, Pinball):
            table = without_wild_targets(table, run, notices)
        weight_unit = read.weights.sum() / len(table.y)
        if self.max_bytes:  # a student has no sparse term
            table = replace(table, inputs=[], cells=[])
        validation, cells, texts = None, list[Rows](), dict[int, Text]()
        later = None
        if held:
            rows, numbers, validation, cells, texts = self._validation(
                held, table, sparse, targets, coding, loss, notices
            )
            x = np.asarray(with_columns(numbers, np.array(list(read.times), np.intp)))
            ends = [np.fmax.reduce(each) for each in read.times.values()]
            if (np.mean(x > ends, axis=0) > 0.5).any():  # they judge only the finished model
                later, cells, texts = (held.X, rows, validation._replace(X=x)), [], {}

        if (
            validation
            and isinstance(targets, Values)
            and not isinstance(loss, Pinball)
            and not later
        ):
            validation = without_wild_validation(table, validation, notices)
        limits = np.empty(0)
        if isinstance(targets, Values):
            limits = amounts.limits_for(table, validation)
            loss = amounts.linked(loss, table, limits, self.max_bytes, run)
        validation = None if later else validation

        budget, kept = None, table.plain_features if isinstance(targets, Values) else []
        if self.max_bytes is not None:
            budget = Budget.of(self.max_bytes, self.max_nodes, table.encoding, targets, loss)
            kept = list(range(len(table.encoding.features)))
        budgets = node_budgets(n_networks, self.max_nodes)
        left = run.seconds * (1 - recipe.SHARE_OF_STUDENT * bool(budget))
        room = run.threads * time_budget.networks_for(left, read.width, table.y)
        is_cut_short = read.is_sample or room < len(budgets)
        if room < len(budgets):
            budgets = node_budgets(int(room), self.max_nodes)
        sizes = table.parts, len(budgets), table.rows_of_a_network(len(budgets))
        if validation:
            folds = folds_of_all(len(table.y), *sizes)
        else:
            folds = table.splitting.folds(
                table.y, table.weights, *sizes, seed, overlaps=isinstance(targets, Values)
            )
        plans = [
            Plan(table, validation, cells, texts, targets, each, budgets, kept, folds, not budget)
            for each in loss.variants(table.y, table.weights)
        ]
        return Prepared(
            plans,
            budget,
            limits,
            names,
            is_cut_short,
            notices,
            sparse,
            coding,
            weight_unit,
            later,
        )

    def _validation(
        self,
        held: Given,
        training: TrainingTable,
        sparse: SparseX | None,
        targets: Targets,
        coding: Coding,
        loss: Loss,
        notices: Notices,
    ) -> tuple[Array, Rows, Chunk, list[Rows], dict[int, Text]]:
        """The rows that are taken; those as `predict` reads them, and encoded; inputs' cells."""
        encoding = sparse.widened(training.encoding) if sparse else training.encoding
        try:
            table = encoding.reader.open(held.X, estimator=self)
            check_names(table.names, encoding.names)
            numbers = read_numbers(encoding, table, notices)
            check_consistent_length(numbers, y := loss.widened(self._check_y(held.y)))
            targets.check_alike(y)
            y, weights = coded(targets, coding, Chunk(numbers, y, None))
            loss.check(y, weights, is_training=False)
        except ValueError as error:
            raise ValueError(f"In X_val or y_val: {error}") from error
        check_total_weight(weights.sum())
        rows = np.flatnonzero(weights)
        if len(rows) > recipe.MAX_VALIDATION_ROWS:
            rows = np.random.default_rng(0).choice(rows, recipe.MAX_VALIDATION_ROWS, replace=False)
        weights = weights[rows] / weights[rows].mean()
        numbers = numbers[rows]
        cells = cells_of(
            training.inputs,
            encoding,
            lambda j: np.asarray(with_columns(numbers, np.array([j])))[:, 0],
            lambda j: table.cells(j).take(rows).text(),
            sparse and sparse.clipped(SparseRows.stacked([numbers])),
        )
        texts = {j: table.cells(j).take(rows).text() for j in training.flagged}
        return (
            rows,
            numbers,
            Chunk(encode(encoding, numbers, notices), y[rows], weights),
            cells,
            texts,
        )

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


def _fitted(prepared: Prepared, run: Run) -> Fitted:
    growth, plans = run.share(prepared.share_of_networks), prepared.plans
    grown = (_grown(plan, growth.share(1 / (len(plans) - done))) for done, plan in enumerate(plans))
    return finished(prepared, grown, run)


def _grown(plan: Plan, run: Run) -> tuple[list[Grown | None], Depth]:
    grown = plan.grow(range(len(plan.budgets)), run.share(plan.share_of_networks))
    return grown, deepening(plan, grown).here(run)
