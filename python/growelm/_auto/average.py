"""Grows the automatic networks on the folds of a table, and averages them into one."""

from collections.abc import Callable

import numpy as np

from growelm._auto import recipe
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._features.encoding import Encoding
from growelm._model.fitted import Fitted, Validation
from growelm._model.head import ClassHead, Head, ValueHead, interval_table
from growelm._model.network import Layers
from growelm._model.problem import Problem
from growelm._targets import Classes, Targets


def node_budgets(n_networks: int | None, max_nodes: int | None) -> list[int]:
    """The most nodes of each network."""
    if max_nodes is None:
        return [recipe.MOST_NODES] * (n_networks or recipe.FOLDS)
    count = min(
        n_networks or min(recipe.FOLDS, max(1, max_nodes // recipe.SMALL_NETWORK)), max_nodes
    )
    return [min((max_nodes + i) // count, recipe.MOST_NODES_IF_ASKED) for i in range(count)]


def _folds(n_rows: int, count: int) -> list[tuple[slice, slice]]:
    """(training, held back) for each network. The training rows follow, and wrap round the end."""
    n_folds = min(max(recipe.FOLDS, count), n_rows)
    most = int(np.clip(n_rows // count, *recipe.TRAINING_ROWS))
    folds = []
    for fold in (index % n_folds for index in range(count)):
        start, end = n_rows * fold // n_folds, n_rows * (fold + 1) // n_folds
        end = min(end, start + recipe.MOST_HELD_ROWS)
        size = min(max(n_rows - (end - start), 1), most)
        folds.append((slice(end, end + size), slice(start, end)))
    return folds


def grow_average(
    table: TrainingTable,
    targets: Targets,
    budgets: list[int],
    seed: int,
    seconds: float | None,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> Fitted:
    y = table.y
    offset, scale = targets.units(core.column_moments(y, table.weights, "y", 1), centred=True)
    scale = np.where(scale > 0, scale, np.finfo(float).tiny)
    problem = Problem(Encoding.as_given(table.features.shape[1]), targets, offset, scale)
    options = core.FitOptions(
        loss="squared_hinge" if isinstance(targets, Classes) else "squared_error",
        effort=recipe.EFFORT_ON_FEW_NODES if sum(budgets) <= 2 * recipe.SMALL_NETWORK else 1.0,
        seed=seed,
        seconds=seconds,
    )
    folds, jobs, unit = _folds(len(y), len(budgets)), [], problem.error_unit
    for fold, budget in zip(folds, budgets, strict=True):
        training, held = map(problem.rows, table.split(*fold))
        jobs.append((training, held, min(budget, len(y))))  # no use for more nodes than rows
    relay = None if report is None else lambda nodes, error: report(nodes, error * unit)
    results = core.fit_automatic(options, jobs, report=relay, threads=threads)

    fits = {index: fit for index, fit in enumerate(results) if fit is not None}
    coefs, intercepts = zip(
        *(problem.output_layer(fit.weights) for fit in fits.values()), strict=True
    )
    nodes = np.hstack([fit.nodes for fit in fits.values()])
    intercept = intercepts[0] + np.mean(np.subtract(intercepts, intercepts[0]), axis=0)
    layers = Layers(
        table.encoding, options.activation, nodes, np.vstack(coefs) / len(fits), intercept
    )

    stops = {fit.stop if fit else "time_limit" for fit in results}
    if "max_nodes" in stops and len(y) < min(budgets):
        stops = stops - {"max_nodes"} | {"rank"}
    rounds = [
        (index, size, training * unit, held * unit, size == fit.nodes.shape[1])
        for index, fit in fits.items()
        for size, training, held in fit.rounds
    ]
    rows = np.r_[tuple(folds[index][1] for index in fits)]
    outputs = np.vstack([fit.held_outputs for fit in fits.values()]) * scale + offset
    head, error = _calibrated(targets, outputs, y[rows], table.weights[rows])
    stop_reason = min(stops, key=("time_limit", "max_nodes", "validation", "rank").index)
    return Fitted(layers, head, Validation(stop_reason, error, np.array(rounds)))


def _calibrated(targets: Targets, outputs: Floats, y: Array, weights: Floats) -> tuple[Head, float]:
    """The head and the error, from the outputs on held-back rows."""
    head: Head
    if isinstance(targets, Classes):
        y = targets.labels[y]
        head = ClassHead(targets, core.fit_sharpness(outputs, targets.ideal_outputs(y), weights))
    else:
        head = ValueHead(targets, interval_table(outputs - y, weights))
    return head, targets.error(outputs, y, weights)
