"""From the rows that were read to the plans of the networks: the table, the link and the folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length

from growelm._auto import amounts, recipe, time_budget
from growelm._auto.budget import Budget
from growelm._auto.finish import Prepared, fitted_here, trial_run
from growelm._auto.folds import folds_of_all
from growelm._auto.holdout import Trial
from growelm._auto.networks import Run
from growelm._auto.outliers import without_wild_targets, without_wild_validation
from growelm._auto.plan import Plan, node_budgets
from growelm._auto.reading import Read
from growelm._auto.rows import Given, coded
from growelm._auto.sparse_inputs import cells_of
from growelm._auto.table import TrainingTable, prepare_table
from growelm._base.types import Array
from growelm._data.arrays import check_total_weight
from growelm._data.cells import Text
from growelm._data.containers import Rows, with_columns
from growelm._data.frames import Names, Table, check_names
from growelm._data.notices import Notices
from growelm._data.sources import Chunk
from growelm._data.sparse import SparseRows
from growelm._features.ranges import without_strays
from growelm._fit.estimator import Coding, read_numbers
from growelm._model.layers import encode
from growelm._targets import Targets, Values
from growelm._targets.losses import Loss, Pinball


class _Validation(NamedTuple):
    rows: Array  # of X_val
    chunk: Chunk  # encoded
    cells: list[Rows]  # of the sparse term's inputs
    texts: dict[int, Text]
    is_later: bool  # then they test only the finished model


@dataclass(frozen=True)
class Planner:
    model: Any  # the estimator, for its parameters
    check_y: Callable[[Any], Array]
    names: Names | None
    targets: Targets
    coding: Coding
    loss: Loss
    signs: dict[int, int]

    def planned(
        self, read: Read, held: Given | None, n_networks: int | None, run: Run, notices: Notices
    ) -> Prepared:
        """A student is judged on rows that it never saw.

        Intervals need those for the model itself. A classifier has none, so if there is time it
        learns from all rows, and takes the calibration and the loss of a trial run that does not.
        """
        holds_out = bool(self.model.max_bytes and not held)
        first = self._planned(read, held, n_networks, run, notices, holds_out=holds_out)
        plan = first.plans[0]
        misses_rows = len(plan.table.unseen[0]) and len(plan.table.y) <= recipe.ROWS_TO_SPARE
        if (
            not (first.budget and misses_rows)
            or isinstance(self.targets, Values)
            or run.seconds < np.inf
        ):
            return first
        budgets = node_budgets(min(len(plan.budgets), 2), self.model.max_nodes)
        plan = replace(plan, budgets=budgets, folds=plan.folds[: len(budgets)])
        whole = self._planned(read, None, n_networks, run, Notices())
        return replace(whole, notices=notices, judges=trial_run(plan, first.budget, run))

    def _planned(
        self,
        read: Read,
        held: Given | None,
        n_networks: int | None,
        run: Run,
        notices: Notices,
        *,
        holds_out: bool = False,
    ) -> Prepared:
        targets, loss, max_bytes = self.targets, self.loss, self.model.max_bytes
        are_values = isinstance(targets, Values)
        is_mean = are_values and not isinstance(loss, Pinball)
        table = prepare_table(
            read.columns,
            self.names,
            read.y,
            read.weights,
            read.counts,
            read.splitting,
            run.seed,
            notices,
            run.threads,
            read.sparse,
            self.signs,
            seeks_twins=not held,
            holds_out=holds_out,
        )
        table = without_wild_targets(table, run, notices) if is_mean else table
        if max_bytes:  # a student has no sparse term
            table = replace(table, inputs=[], cells=[])
        validation, cells, texts, later = None, list[Rows](), dict[int, Text](), None
        if held:
            own = self._validation(held, table, read, notices)
            if own.is_later:
                later = held.X, own.rows, own.chunk
            else:
                validation, cells, texts = own.chunk, own.cells, own.texts
        if validation and is_mean:
            validation = without_wild_validation(table, validation, notices)
        limits = np.empty(0)
        if are_values:
            limits = amounts.limits_for(table, later[2] if later else validation)
            loss = amounts.linked(loss, table, limits, max_bytes, run)

        budget, kept, max_nodes = None, table.plain_features * are_values, self.model.max_nodes
        if max_bytes is not None:
            budget = Budget.of(max_bytes, max_nodes, table.encoding, targets, loss)
            kept = list(range(len(table.encoding.features)))
        budgets = node_budgets(n_networks, max_nodes)
        left = run.seconds * (1 - recipe.SHARE_OF_STUDENT * bool(budget))
        room = run.threads * time_budget.networks_for(left, read.width, table.y)
        is_cut_short = read.is_sample or room < len(budgets)
        if room < len(budgets):
            budgets = node_budgets(int(room), max_nodes)
        sizes = table.parts, len(budgets), table.rows_of_a_network(len(budgets))
        if validation:
            folds = folds_of_all(len(table.y), *sizes)
        else:
            folds = table.splitting.folds(
                table.y, table.weights, *sizes, run.seed, overlaps=are_values
            )
        plans = [
            Plan(table, validation, cells, texts, targets, each, budgets, kept, folds, not budget)
            for each in loss.variants(table.y, table.weights)
        ]
        units = self.coding, read.weights.sum() / len(table.y)
        return Prepared(
            plans, budget, limits, self.names, is_cut_short, notices, read.sparse, *units, later
        )

    def backtested(self, read: Read, raw: Table, run: Run, notices: Notices) -> Prepared:
        """For splits that run forward. Each of the last tests a small model.

        The final one takes random folds of all rows.
        """
        count = 1 if len(read.y) > recipe.LONG_TABLE or run.seconds < np.inf else recipe.BACKTESTS
        splits, n_networks = list(zip(*read.splitting.sides, strict=True)), self.model.n_networks
        read, trials = read._replace(splitting=replace(read.splitting, roles=None)), []
        for trains, validates in splits[-count:]:
            early, late = read.take(np.flatnonzero(trains)), np.flatnonzero(validates)
            if len(early.y) == 0:
                raise ValueError("Each split of cv needs rows of some weight on both of its sides.")
            n_units = early.splitting.units(slice(None), len(early.y))
            if n_units > 1 and np.ptp(early.y, axis=0).any():
                own = run.share(recipe.SHARE_OF_BACKTESTS)
                fitted = fitted_here(
                    self.planned(early, None, min(n_networks or 2, 2), own, Notices()), own
                )
                numbers = read_numbers(fitted.layers.encoding, raw, Notices())[read.rows[late]]
                trial = Trial.of(fitted, numbers, read.y[late], read.weights[late], run.threads)
                trials.append(trial.after(early.y))
        return replace(self.planned(read, None, n_networks, run, notices), trials=trials)

    def _validation(
        self, held: Given, training: TrainingTable, read: Read, notices: Notices
    ) -> "_Validation":
        """Read as `predict` would. Of many rows, a sample."""
        sparse, loss, targets, coding = read.sparse, self.loss, self.targets, self.coding
        encoding = sparse.widened(training.encoding) if sparse else training.encoding
        try:
            table = encoding.reader.open(held.X, estimator=self.model)
            check_names(table.names, encoding.names)
            numbers = read_numbers(encoding, table, notices)
            check_consistent_length(numbers, y := loss.widened(self.check_y(held.y)))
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
        times = np.asarray(with_columns(numbers, np.array(list(read.times), np.intp)))
        ends = [
            without_strays(np.sort(x[x == x]))[-1] if (x == x).any() else np.inf
            for x in read.times.values()
        ]
        is_later = bool((np.mean(times > ends, axis=0) > 0.5).any())
        chunk = Chunk(encode(encoding, numbers, notices), y[rows], weights)
        return _Validation(rows, chunk, cells, texts, is_later)
