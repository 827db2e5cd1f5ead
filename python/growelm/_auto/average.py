"""Grows the automatic networks on the folds of a table, and averages them into one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from growelm._auto import recipe
from growelm._auto.calibration import FEW_ROWS, ValidationRows, calibrate
from growelm._auto.folds import Fold
from growelm._auto.networks import Fit, Job, Recipe, Run, averaged, grow_networks
from growelm._auto.sparse_weights import Weights
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._data.containers import Rows
from growelm._data.sources import Chunk
from growelm._features.encoding import Encoding
from growelm._model.fitted import Validation
from growelm._model.head import Head
from growelm._model.layers import Layers, batches, on_features
from growelm._model.problem import Problem
from growelm._targets import Labels, Targets, Values
from growelm._targets.losses import Loss


class Held(NamedTuple):
    """Some of the validation rows, each as the network that held it back saw it."""

    evaluated: ValidationRows
    rows: Array | None  # in the table; None for rows of their own, which no network trained on
    features: Array
    read: list[int]  # the places of those among the encoded features
    parts: Array  # rows that belong together share one
    units: int  # of all validation rows, how many are independent
    n_folds: int  # how many different sets they are in


class Average(NamedTuple):
    layers: Layers
    head: Head
    loss: Loss
    record: Validation
    held: Held
    sparse: Weights  # which `layers` lack


def node_budgets(n_networks: int | None, max_nodes: int | None) -> list[tuple[int, int]]:
    """For each network: the most sigmoid nodes, and the most nodes of any kind."""
    if max_nodes is None:
        return [(recipe.MAX_NODES, 2**31)] * (n_networks or recipe.FOLDS)
    count = min(
        n_networks or min(recipe.FOLDS, max(1, max_nodes // recipe.SMALL_NETWORK)), max_nodes
    )
    shares = [(max_nodes + i) // count for i in range(count)]
    return [(min(share, recipe.MAX_NODES_IF_ASKED), share) for share in shares]


class Grown(NamedTuple):
    fit: Fit
    held_features: Array


@dataclass(frozen=True)
class Plan:
    """All that the networks of one average are grown from. Each can be grown apart."""

    table: TrainingTable
    validation: Chunk | None  # encoded rows that validate every network, in place of folds
    validation_cells: list[Rows]  # what the sparse term reads of those
    targets: Targets
    loss: Loss
    budgets: list[tuple[int, int]]
    read: list[int]  # the features that are kept of the validation rows
    folds: list[Fold]

    def problem(self) -> Problem:
        table, targets = self.table, self.targets
        units = np.zeros(targets.n_outputs), np.ones(targets.n_outputs)
        units = self.loss.units(table.y, table.weights) if isinstance(targets, Values) else units
        return Problem(Encoding.as_given(len(table.encoding.features)), targets, *units)

    @property
    def quota(self) -> int:
        """Of one network's validation rows, for the intervals."""
        return recipe.MAX_ROWS_FOR_INTERVALS // (1 if self.validation else len(self.folds))

    def grow(self, networks: range, run: Run) -> list[Grown | None]:
        table, validation, problem = self.table, self.validation, self.problem()
        y, held_features = table.y, dict[int, Array]()

        def job(index: int) -> Job:
            fold, (most_sigmoids, most_nodes) = self.folds[index], self.budgets[index]
            training, held, *others = table.split(fold, sides := table.sides(fold))
            cells = [[each[rows] for rows in sides] for each in table.cells]
            for own, given in zip(cells, self.validation_cells, strict=False):
                own[1] = given
            held_features[index] = held.X[: self.quota, self.read]
            most_sigmoids = min(most_sigmoids, len(y))  # no use for more than rows
            units = len(validation.y) if validation else table.splitting.units(fold.held, len(y))
            parts = list(map(problem.rows, [training, validation or held, *others]))
            inputs = list(zip(table.inputs, cells, strict=True))
            return Job(index, parts, not validation, units, most_sigmoids, most_nodes, inputs)

        # Calibration passes over all validation outputs a few dozen times.
        folds = [self.folds[index] for index in networks]
        n_held = sum(len(validation.y if validation else np.r_[fold.held]) for fold in folds)
        n_outputs = n_held * problem.targets.n_outputs
        run = run.shortened(n_outputs * recipe.SECONDS_TO_CALIBRATE_AN_OUTPUT)
        at_once = run.threads if table.is_long else len(networks)
        fits = grow_networks(self._recipe(), job, networks, at_once, run, problem.error_unit)
        return [fit and Grown(fit, held_features[i]) for i, fit in zip(networks, fits, strict=True)]

    def _recipe(self) -> Recipe:
        y, names = self.table.y, dict[str, Any](first_loss="squared_hinge", loss="log_loss")
        if isinstance(self.targets, Labels):
            names = {"first_loss": "hinge_of_labels", "loss": "logistic"}
        elif isinstance(self.targets, Values):
            names = self.loss.options(y, self.table.weights)
        are_few = sum(most for _, most in self.budgets) <= 2 * recipe.SMALL_NETWORK
        return Recipe(
            **names,
            plain_features=self.table.plain_features if np.ptp(y, axis=0).any() else [],
            effort=recipe.EFFORT_ON_FEW_NODES if are_few else 1.0,
            n_networks=len(self.budgets),
        )


def average_of(plan: Plan, grown: list[Grown | None], run: Run) -> Average:
    table, validation, loss, quota = plan.table, plan.validation, plan.loss, plan.quota
    y, problem = table.y, plan.problem()
    offset, scale = loss.output_units(problem.target_offset, problem.target_scale)
    results = [each and each.fit for each in grown]
    fits = {index: fit for index, fit in enumerate(results) if fit is not None}
    outputs = {index: fit.validation_outputs * scale + offset for index, fit in fits.items()}
    stacked = np.vstack(list(outputs.values()))
    if validation:  # all networks met the same rows, so the average itself can be calibrated
        y, weights = validation.y, np.asarray(validation.weights)
        evaluated, units = (
            ValidationRows(np.mean(list(outputs.values()), axis=0), y, weights),
            len(y),
        )
        rows = np.tile(np.arange(len(y)), len(fits))
        single = ValidationRows(stacked, y[rows], weights[rows])
        some = np.arange(len(y))[:quota]
        features, parts, own = validation.X[:quota, plan.read], some, None
    else:
        rows = np.r_[tuple(plan.folds[index].held for index in fits)]
        evaluated = single = ValidationRows(stacked, y[rows], table.weights[rows])
        units = table.splitting.units(rows, len(y))
        some = np.flatnonzero(
            np.concatenate([np.arange(len(each)) for each in outputs.values()]) < quota
        )
        features, own = np.vstack([each.held_features for each in grown if each]), rows[some]
        parts = table.parts[own]
    training = Chunk(table.encoded(slice(FEW_ROWS)), table.y, table.weights)
    found = calibrate(plan.targets, loss, evaluated, units, training)
    layers = averaged(list(fits.values()), table.encoding, offset, scale)
    n_folds = 1 if validation else len(fits)
    sparse = Weights.of(table, list(fits.values()), n_folds, scale * found.scale)
    layers = layers.scaled(found.scale, found.shift).changed(
        link=loss.link, background=table.background
    )
    if loss.link == "log":
        of_features = partial(on_features(layers).run, "predict", n_threads=run.threads)
        shift = balance(table, of_features, sparse)
        found, layers = replace(found, shift=found.shift + shift), layers.scaled(1, shift)
    evaluated = found.applied_to(ValidationRows(*(each[some] for each in evaluated)))
    held = Held(evaluated, own, features, plan.read, parts, units, n_folds)
    record = _record(results, problem.error_unit, *found.scores(single, loss))
    return Average(layers, found.head, loss, record, held, sparse)


def balance(table: TrainingTable, outputs_of: Callable[[Array], Floats], sparse: Weights) -> Floats:
    """What makes exp(outputs) total y. To average or shrink logarithms lowers their exp's mean."""
    shares = table.weights[:, None] / table.weights.sum()
    totals = [
        logsumexp(outputs_of(table.encoded(part)) + sparse.sums(part), 0, shares[part])
        for part in batches(len(shares), len(table.encoding.features))
    ]
    return np.asarray(np.log(shares[:, 0] @ table.y) - logsumexp(totals, 0))


def _record(fits: list[Fit | None], unit: float, error: float, loss: float) -> Validation:
    stops = {fit.stop if fit else "time_limit" for fit in fits}
    rounds = [
        (index, size, training * unit, held * unit, size == fit.n_nodes)
        for index, fit in enumerate(fits)
        if fit
        for size, training, held in fit.rounds
    ]
    stop_reason = min(stops, key=("time_limit", "max_nodes", "validation", "rank").index)
    return Validation(stop_reason, error, loss, np.array(rounds))
