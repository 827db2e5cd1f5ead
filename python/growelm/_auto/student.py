"""Distils the averaged network, the teacher, into a student that fits a budget of bytes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from growelm._auto import recipe
from growelm._auto.augmentation import augmented_rows
from growelm._auto.budget import Budget
from growelm._auto.networks import Run
from growelm._auto.table import TrainingTable
from growelm._base.fixed_point import largest
from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._firmware import size_model
from growelm._firmware.fixed_point import in_fixed_point
from growelm._firmware.program import Program
from growelm._model.head import ClassHead, Head, ValueHead
from growelm._model.layers import Layers, batches, encode, on_features
from growelm._model.terms import Nodes
from growelm._model.terms.nodes_in_c import BIAS_BITS
from growelm._targets.link import Link

_TEMPERATURE = 2  # softer probabilities tell the student how the losing classes rank
_ROWS_TO_ROUND_ON, _FRESH_ROWS = 4096, 1024


class Student(NamedTuple):
    layers: Layers
    places: Array  # of its features among the teacher's
    converted: Callable[[Array], Array]  # from those of the teacher to its own
    fresh_rows: Floats  # which it did not learn from
    bits: tuple[int, ...] = ()  # of its weights, as `in_fixed_point` takes them

    def predictor(self, threads: int) -> Callable[[Array], Floats]:
        """From the teacher's features to its outputs."""
        small = on_features(self.layers)
        return lambda x: small.run("predict", self.converted(x[:, self.places]), threads)

    def scaled(self, factors: Floats, shifts: Floats) -> Layers:
        """With factors · outputs + shifts, and still in integers."""
        layers = self.layers.scaled(factors, shifts)
        if (factors == 1).all():
            return layers
        return in_fixed_point(layers, self.fresh_rows, *self.bits)[0]


class _Lesson(NamedTuple):
    """The student learns means under `loss`. The teacher's outputs are offset + scale · its own."""

    loss: str
    means: Floats
    offset: Floats
    scale: Floats

    @classmethod
    def of(cls, outputs: Floats, head: Head, link: Link) -> "_Lesson":
        offset, ones = outputs.mean(axis=0), np.ones(outputs.shape[1])
        if not isinstance(head, ValueHead):
            logits, compete = outputs / _TEMPERATURE, isinstance(head, ClassHead) and len(ones) > 1
            means = softmax(logits, axis=1) if compete else expit(logits)
            return cls("log_loss" if compete else "logistic", means, 0 * ones, ones * _TEMPERATURE)
        if link.is_log:
            rates = np.exp(outputs - outputs.max(axis=0))
            mean = rates.mean(axis=0)
            return cls("poisson", rates / mean, np.log(mean) + outputs.max(axis=0), ones)
        span = np.maximum(np.ptp(outputs, axis=0), np.finfo(float).tiny)
        spread = np.maximum(((outputs - offset) / span).std(axis=0), 1e-3) * span
        return cls("squared_error", (outputs - offset) / spread, offset, spread)


def distilled(
    teacher: Layers, head: Head, table: TrainingTable, budget: Budget, run: Run
) -> Student:
    if (whole := _rounded_if_it_fits(teacher, table, budget)) is not None:
        return whole
    importances = _importances(teacher)
    offered = budget.on_offer(importances, table.plain_features)
    economy, listed = budget.economy.only(offered), budget.size_model(offered)

    effort = _effort(teacher, len(table.y), budget.max_bytes)
    a_row = teacher.compiled.multiplications(1) + recipe.COST_OF_A_FEATURE * len(importances)
    affordable = min(recipe.SHARE_OF_LESSONS * effort, run.seconds * recipe.LESSONS_A_SECOND)
    count = int(np.clip(affordable / a_row, *recipe.LESSON_ROWS))
    near_in = np.array(sorted(table.plain_features, key=lambda j: -importances[j]))
    rows, fresh = np.split(augmented_rows(table, count + _FRESH_ROWS, near_in, run.seed), [count])
    features = np.empty((count, len(offered)), np.float32, order="F")
    outputs, quick = np.empty((count, budget.n_outputs)), on_features(teacher, "float32")
    for part in batches(count, len(importances)):
        encoded = encode(teacher.encoding, rows[part], None, run.threads)
        features[part] = economy.converted(encoded[:, offered])
        outputs[part] = quick.run("predict", encoded, run.threads)
    lesson = _Lesson.of(outputs, head, teacher.link)

    kept, nodes, coef, intercept = core.distil(
        features,
        np.asfortranarray(lesson.means, np.float32),
        lesson.loss,
        table.signs[offered],
        core.Prices(
            node=listed.node,
            weight=size_model.WEIGHT,
            placed_weight=size_model.PLACED_WEIGHT,
            features=listed.features,
        ),
        core.Allowance(
            bytes=budget.max_bytes - listed.fixed,
            multiplications=effort,
            seconds=run.seconds if run.deadline < np.inf else None,
        ),
        max_nodes=budget.max_nodes or recipe.MAX_NODES_IF_ASKED,
        seed=run.seed,
        threads=run.threads,
    )
    # A ReLU node can be scaled at will, so each gets the whole range of its integers.
    by_weights = np.abs(nodes[:-1]).max(axis=0) / largest(8)
    by_bias = np.abs(nodes[-1]) * 2**BIAS_BITS / largest(16)
    sizes = np.maximum(by_weights, by_bias).astype(np.float64) * (2**8 + 1e-3) + 1e-30
    economy = economy.only(np.array(kept))
    student = teacher.changed(
        encoding=economy.encoding,
        terms=[Nodes(coef * sizes[:, None] * lesson.scale, nodes / sizes, "relu")],
        intercept=lesson.offset + lesson.scale * intercept[:, 0],
    )
    bits = 8, budget.coef_bits
    student = in_fixed_point(student, rows[:_ROWS_TO_ROUND_ON], *bits)[0]
    return Student(student, offered[kept], economy.converted, fresh, bits)


def _rounded_if_it_fits(teacher: Layers, table: TrainingTable, budget: Budget) -> Student | None:
    if sum(map(np.count_nonzero, (teacher.nodes.weights, teacher.coef))) > budget.max_bytes / 2:
        return None
    rows = table.numbers[:_ROWS_TO_ROUND_ON]
    rounded = in_fixed_point(teacher, rows)[0]
    if Program(rounded, "int16", "", lambda: rows).flash > budget.max_bytes:
        return None
    return Student(rounded, np.arange(teacher.n_features), np.asarray, rows)


def _importances(teacher: Layers) -> Floats:
    """Roughly, for each feature."""
    unit = np.maximum(np.abs(teacher.coef).max(0, initial=0), 1e-300)
    each = [
        term.importances(np.square(term.coef / unit).sum(axis=1), teacher.n_features)
        for term in teacher.terms
    ]
    return np.asarray(np.sum(each, axis=0))


def _effort(teacher: Layers, n_rows: int, max_bytes: int) -> float:
    """Multiplications that take about as long as the teacher did. A clock would not repeat."""
    n_smooth, n_outputs = len(teacher.nodes), len(teacher.intercept)
    size = n_smooth * (teacher.n_features + 100) + 10 * (teacher.n_nodes - n_smooth)
    effort = recipe.EFFORT_OF_STUDENT * (n_rows + 3000) * size * n_outputs**0.2
    return float(np.clip(effort, recipe.MIN_EFFORT, recipe.MAX_EFFORT_A_BYTE * max_bytes))
