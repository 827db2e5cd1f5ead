"""Grows the automatic networks on the folds of a table, and averages them into one."""

from collections.abc import Callable

import numpy as np

from growelm._auto import recipe
from growelm._auto.folds import folds_of_all
from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._data.sources import Chunk, ColumnMoments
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


def grow_average(
    table: TrainingTable,
    validation: Chunk | None,
    targets: Targets,
    budgets: list[int],
    seed: int,
    seconds: float | None,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> Fitted:
    """`validation` is encoded rows that judge every network, in place of folds."""
    y = table.y
    offset, scale = targets.units(ColumnMoments.of(y, table.weights, "y", 1), centred=True)
    scale = np.where(scale > 0, scale, np.finfo(float).tiny)
    problem = Problem(Encoding.as_given(table.features.shape[1]), targets, offset, scale)
    options = core.FitOptions(
        loss="squared_hinge" if isinstance(targets, Classes) else "squared_error",
        effort=recipe.EFFORT_ON_FEW_NODES if sum(budgets) <= 2 * recipe.SMALL_NETWORK else 1.0,
        seed=seed,
        seconds=seconds,
    )
    if validation:
        folds = folds_of_all(len(y), table.parts, len(budgets))
    else:
        folds = table.ties.folds(y, table.parts, len(budgets), seed)
    jobs, unit = [], problem.error_unit
    for fold, budget in zip(folds, budgets, strict=True):
        training, *others = map(problem.rows, table.split(fold))
        held, joining = (problem.rows(validation), None) if validation else (others[0], others[-1])
        most_nodes = min(budget, len(y))  # no use for more nodes than rows
        jobs.append((training, held, joining, most_nodes))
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
    outputs = [fit.held_outputs * scale + offset for fit in fits.values()]
    if validation:  # all networks met the same rows, so the average itself can be calibrated
        rest = validation.y, np.asarray(validation.weights)
        head = _calibrated(targets, np.mean(outputs, axis=0), *rest)[0]
        error = _calibrated(
            targets, np.vstack(outputs), *(np.concatenate([each] * len(fits)) for each in rest)
        )[1]
    else:
        rows = np.r_[tuple(folds[index].held for index in fits)]
        head, error = _calibrated(targets, np.vstack(outputs), y[rows], table.weights[rows])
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
