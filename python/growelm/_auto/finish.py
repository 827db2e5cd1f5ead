"""From grown networks to a fitted model: the average, its student if need be, and intervals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from growelm._auto import recipe
from growelm._auto.average import Average, average_of, balance
from growelm._auto.budget import Budget
from growelm._auto.calibration import recalibrate
from growelm._auto.depth import Depth
from growelm._auto.intervals import learn_intervals
from growelm._auto.long_depth import LongDeepening
from growelm._auto.networks import Run
from growelm._auto.plan import Grown, Plan
from growelm._auto.pruning import pruned
from growelm._auto.short_depth import ShortDeepening
from growelm._auto.sparse_x import SparseX
from growelm._auto.student import distilled
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.frames import Names
from growelm._data.notices import Notices
from growelm._features.encoding import GAIN
from growelm._fit.estimator import Coding
from growelm._model.fitted import Fitted
from growelm._model.head import ClassHead, LabelHead, ValueHead
from growelm._model.layers import batches, on_features
from growelm._targets import Values

_ERROR_OF_AVERAGE = 0.75  # its squared error over that of single networks, as a rule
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
    trains_last: Array | None  # of the rows as given, those on which cv's last split trains

    @property
    def share_of_growth(self) -> float:
        """Of the time that is left. The rest is for intervals."""
        return 1 - recipe.SHARE_OF_INTERVALS * isinstance(self.plans[0].targets, Values)

    @property
    def share_of_networks(self) -> float:
        return self.share_of_growth * (1 - recipe.SHARE_OF_STUDENT * bool(self.budget))


def deepening(plan: Plan, grown: list[Grown | None]) -> LongDeepening | ShortDeepening:
    return (LongDeepening if plan.boosts_on_all and grown[-1] else ShortDeepening)(plan, grown)


def finished(
    prepared: Prepared, grown: Iterable[tuple[list[Grown | None], Depth]], run: Run
) -> Fitted:
    """`grown` gives each plan's networks and deep trees."""
    table, growth = prepared.plans[0].table, run.share(prepared.share_of_growth)
    averages = (
        average_of(plan, *each, run) for plan, each in zip(prepared.plans, grown, strict=True)
    )
    average = min(averages, key=lambda each: each.record.loss or 0)
    if prepared.budget:
        average = within_budget(average, table, prepared.budget, growth)
    record = average.record
    if prepared.is_cut_short:
        record = replace(record, stop_reason="time_limit")
    reason = _NO_HELP + " within time_limit" * (record.stop_reason == "time_limit")
    reason = _OVER_BUDGET if prepared.budget else reason
    tried = table.encoding.used_columns().union(table.numbers.codes)
    layers = average.layers.changed(encoding=average.sparse.marked(average.layers.encoding))
    layers, held = pruned(layers, tried, reason), average.held
    terms = average.sparse.term(table, prepared.sparse)
    encoding = prepared.sparse.widened(layers.encoding) if prepared.sparse else layers.encoding
    layers = layers.changed(encoding=encoding, terms=[*layers.terms, *terms])
    features = held.features * (layers.encoding.features[held.read, GAIN] != 0)
    held = held._replace(features=features)
    if isinstance(head := average.head, ValueHead):
        head = replace(head, intervals=learn_intervals(held, average.loss, prepared.limits, run))
    return Fitted(layers, head, record, prepared.names)


def within_budget(average: Average, table: TrainingTable, budget: Budget, run: Run) -> Average:
    """The student, with all that the validation rows say of it in place of the teacher."""
    student, held = distilled(average.layers, average.head, table, budget, run), average.held
    teacher, small = on_features(average.layers), on_features(student.layers)

    def of_student(features: Array) -> Floats:
        return small.run("predict", student.converted(features[:, student.places]), run.threads)

    if held.rows is None:
        outputs = of_student(held.features)
    else:
        encoded = (
            table.encoded(held.rows[part]) for part in batches(len(held.rows), len(held.read))
        )
        pairs = [(of_student(each), teacher.run("predict", each, run.threads)) for each in encoded]
        both = (each.unlinked for each in (student.layers, average.layers))
        fresh = [each.run("predict", student.fresh_rows, run.threads) for each in both]
        own, taught = map(np.vstack, zip(*pairs, strict=True))
        n_weights = sum(
            map(np.count_nonzero, (student.layers.nodes.parameters, student.layers.coef))
        )
        outputs = _as_if_unseen(average, own, taught, fresh, n_weights)
    evaluated = held.evaluated._replace(outputs=outputs)
    found = recalibrate(average.head, average.loss, evaluated)
    if average.loss.link.is_log:
        found = replace(found, shift=balance(table, of_student, average.sparse))
    error, loss = found.scores(evaluated, average.loss)
    return average._replace(
        layers=student.scaled(found.scale, found.shift),
        head=found.head,
        record=replace(average.record, error=error, loss=loss),
        held=held._replace(
            evaluated=found.applied_to(evaluated),
            features=student.converted(held.features[:, student.places]),
            read=list(range(len(student.places))),
        ),
    )


def _as_if_unseen(
    average: Average, student: Floats, teacher: Floats, fresh: list[Floats], n_weights: int
) -> Floats:
    """The teacher saw every row, and passed on a share of what it remembers. That is taken out.

    What it remembers of a row is its lead over the network that held the row back. The share is
    that at which the squared error is the teacher's, plus the gap between the two on `fresh` rows.
    But P weights cannot remember much of N rows, so it is at most Akaike's final prediction error,
    (N + P) / (N − P) times the student's own. It is never below that of the single networks.
    """
    head, (unseen, y, weights) = average.head, average.held.evaluated
    means: Callable[[Floats], Floats] = average.loss.link
    if isinstance(head, ClassHead):
        means, y = head.probabilities, np.eye(len(head.targets.labels))[y]
    elif isinstance(head, LabelHead):
        means = head.probabilities
    # A rare class, or all that varies in an output, may be absent from these rows.
    unit = np.where(np.ptp(y, axis=0) > 0, np.ptp(y, axis=0), np.inf)

    def squares(a: Floats, b: Floats, weights: Floats | None = None) -> float:
        gaps = (a - b) / unit
        gaps -= np.average(gaps, axis=0, weights=weights)  # a quantile is off centre on purpose
        return float(np.average(np.square(gaps).sum(axis=1), weights=weights))

    of_networks, n_values = squares(means(unseen), y, weights), unseen.size
    optimism = (n_values + n_weights) / max(n_values - n_weights, 1)
    most = _ERROR_OF_AVERAGE * of_networks + squares(*map(means, fresh))
    expected = max(min(optimism * squares(means(student), y, weights), most), of_networks)
    for share in np.linspace(0, 1, 21):
        outputs = student - share * (teacher - unseen)
        if squares(means(outputs), y, weights) >= expected:
            break
    return np.asarray(outputs)
