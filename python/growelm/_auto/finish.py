"""From grown networks to a fitted model: the average, its student if need be, and intervals."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from growelm._auto import recipe
from growelm._auto.average import Average, average_of, balance
from growelm._auto.budget import Budget
from growelm._auto.calibration import ValidationRows, recalibrate
from growelm._auto.depth import Deepening, Depth
from growelm._auto.gaps import with_imputation, with_quantile_shifts
from growelm._auto.holdout import Trial, judged
from growelm._auto.importances import deviations_of
from growelm._auto.intervals import as_solved, learn_intervals, ranges_of
from growelm._auto.long_depth import LongDeepening
from growelm._auto.memory import remembering
from growelm._auto.networks import Run
from growelm._auto.plan import Grown, Plan
from growelm._auto.pruning import pruned, recoded
from growelm._auto.short_depth import ShortDeepening
from growelm._auto.sparse_x import SparseX
from growelm._auto.student import distilled
from growelm._auto.table import TrainingTable
from growelm._auto.trend import later_times, with_trend
from growelm._base.types import Array, Floats
from growelm._data.frames import Names
from growelm._data.notices import Notices
from growelm._data.sources import Chunk
from growelm._features.encoding import GAIN
from growelm._fit.estimator import Coding, read_numbers
from growelm._model.fitted import Fitted
from growelm._model.head import ValueHead
from growelm._model.layers import batches, on_features
from growelm._targets import Values
from growelm._targets.losses import Pinball

_OVER_BUDGET, _NO_HELP = "max_bytes is better spent on others", "it does not help to predict y"


@dataclass(frozen=True)
class Prepared:
    """A fit whose table has been read, and whose networks are still to be grown."""

    plans: list[Plan]  # the best one's average is kept
    budget: Budget | None
    limits: Floats  # of y
    names: Names | None
    is_cut_short: bool
    notices: Notices  # not yet told
    sparse: SparseX | None
    coding: Coding
    weight_unit: float  # what a weight of 1 in the table stands for
    later: tuple[Any, Array, Chunk] | None  # X_val, if it follows X; some rows; their y and weights
    trials: Sequence[Trial] = ()  # of small models on cv's later rows
    trains_last: Array | None = None  # of the rows as given, those on which cv's last split trains
    judges: ValidationRows | None = None  # as `trial_run` gives them

    @property
    def share_of_growth(self) -> float:
        """Of the time that is left. The rest is for intervals."""
        return 1 - recipe.SHARE_OF_INTERVALS * isinstance(self.plans[0].targets, Values)

    @property
    def share_of_networks(self) -> float:
        return self.share_of_growth * (1 - recipe.SHARE_OF_STUDENT * bool(self.budget))


def deepening(plan: Plan, grown: list[Grown | None]) -> LongDeepening | ShortDeepening:
    return (LongDeepening if plan.boosts_on_all and grown[-1] else ShortDeepening)(plan, grown)


def fitted_here(prepared: Prepared, run: Run) -> Fitted:
    growth, plans = run.share(prepared.share_of_networks), prepared.plans
    grown = (_grown(plan, growth.share(1 / (len(plans) - done))) for done, plan in enumerate(plans))
    return finished(prepared, grown, run)


def _grown(plan: Plan, run: Run) -> tuple[list[Grown | None], Depth]:
    grown = plan.grow(range(len(plan.budgets)), run.share(plan.share_of_networks))
    return grown, deepening(plan, grown).here(run)


def trial_run(plan: Plan, budget: Budget, run: Run) -> ValidationRows | None:
    """The rows that a student was denied, with its outputs, which are not yet calibrated."""
    average = average_of(plan, *_grown(plan, run), run)
    student = distilled(average.layers, average.head, plan.table, budget, run)
    return _unseen(plan.table, student.predictor(run.threads))


def _unseen(table: TrainingTable, outputs_of: Callable[[Array], Floats]) -> ValidationRows | None:
    rows, weights = table.unseen
    if len(rows) == 0:
        return None
    return ValidationRows(outputs_of(table.encoded(rows)), table.y[rows], weights / weights.mean())


def finished(
    prepared: Prepared, grown: Iterable[tuple[list[Grown | None], Depth]], run: Run
) -> Fitted:
    """`grown` gives each plan's networks and deep trees."""
    table, growth = prepared.plans[0].table, run.share(prepared.share_of_growth)
    averages = (
        (average_of(plan, *each, run), Deepening(plan, each[0]))
        for plan, each in zip(prepared.plans, grown, strict=True)
    )
    average, deep = min(averages, key=lambda each: each[0].record.loss or 0)
    if table.has_twins and not prepared.budget:
        average = remembering(average, deep, growth)
    if isinstance(average.head, ValueHead):
        average = average._replace(held=as_solved(average, table))
    trend, later = later_times(average, table, continues=not prepared.budget)
    if prepared.budget:
        average = within_budget(average, table, prepared.budget, prepared.judges, growth)
    record = average.record
    if prepared.is_cut_short:
        record = replace(record, stop_reason="time_limit")
    reason = _NO_HELP + " within time_limit" * (record.stop_reason == "time_limit")
    reason = _OVER_BUDGET if prepared.budget else reason
    tried = table.encoding.used_columns().union(table.numbers.codes)
    encoding = average.sparse.marked(average.layers.encoding)
    layers = average.layers.changed(encoding=trend.marked(encoding) if trend else encoding)
    layers, held = pruned(layers, tried, reason), average.held
    terms = average.sparse.term(table, prepared.sparse)
    encoding = prepared.sparse.widened(layers.encoding) if prepared.sparse else layers.encoding
    layers = layers.changed(encoding=encoding, terms=[*layers.terms, *terms])
    layers = with_trend(layers, trend, prepared.limits) if trend else layers

    def numbers_of(rows: Array) -> Floats:
        return recoded(table.numbers[rows], table.encoding, encoding)

    if not prepared.budget:  # the firmware has no room for it
        layers = with_imputation(layers, average, table, numbers_of)
    features = held.features * (layers.encoding.features[held.read, GAIN] != 0)
    held = held._replace(features=features)
    if isinstance(head := average.head, ValueHead):
        intervals = learn_intervals(held, average.loss, prepared.limits, later, run)
        head = replace(head, intervals=replace(intervals, ranges=ranges_of(table, encoding)))
    if not prepared.sparse:
        record = replace(record, deviations=deviations_of(layers, table, numbers_of, run.threads))
    fitted, trials = Fitted(layers, head, record, prepared.names), list(prepared.trials)
    if isinstance(average.loss, Pinball):
        fitted = with_quantile_shifts(fitted, average.loss)
    if len(rows := table.unseen[0]):
        trial = Trial.of(fitted, numbers_of(rows), table.y[rows], table.unseen[1], run.threads)
        fitted = judged(fitted, [trial], average.loss, are_later=False)
    if prepared.later:
        X, rows, (_, y, weights) = prepared.later
        numbers = read_numbers(encoding, encoding.reader.open(X), Notices())[rows]
        trials.append(Trial.of(fitted, numbers, y, np.asarray(weights), run.threads))
    return judged(fitted, trials, average.loss, are_later=True) if trials else fitted


def within_budget(
    average: Average, table: TrainingTable, budget: Budget, judges: ValidationRows | None, run: Run
) -> Average:
    """The student, with all that the validation rows say of it in place of the teacher."""
    student, held = distilled(average.layers, average.head, table, budget, run), average.held
    teacher, of_student = on_features(average.layers), student.predictor(run.threads)
    if held.rows is None:
        outputs = of_student(held.features)
    else:  # each network's error on the rows that it held back, plus the student's departure
        parts = batches(len(held.rows), len(held.read))
        encoded = (table.encoded(held.rows[part]) for part in parts)
        gaps = [of_student(each) - teacher.run("predict", each, run.threads) for each in encoded]
        outputs = held.evaluated.outputs + np.vstack(gaps)
    evaluated = held.evaluated._replace(outputs=outputs)
    judges = judges or _unseen(table, of_student) or evaluated
    found = recalibrate(average.head, average.loss, judges)
    if average.loss.link.is_log:
        found = replace(
            found, shift=balance(table.whole, of_student, average.sparse, average.loss.power)
        )
    error, loss = found.scores(judges, average.loss)
    return average._replace(
        layers=student.scaled(found.scale, found.shift),
        head=found.head,
        record=replace(average.record, error=error, loss=loss),
        held=held._replace(
            evaluated=found.applied_to(evaluated),
            features=student.converted(held.features[:, student.places]),
            read=list(range(len(student.places))),
            gain=1.0,
        ),
    )
