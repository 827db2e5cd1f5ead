"""Grows the automatic networks on the folds of a table, and averages them into one."""

from collections.abc import Callable

import numpy as np

from growelm._auto import recipe
from growelm._auto.calibration import FEW_ROWS, Calibration, HeldBack, calibrate
from growelm._auto.folds import folds_of_all
from growelm._auto.networks import Job, grow_networks
from growelm._auto.table import TrainingTable
from growelm._core import core
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.encoding import Encoding
from growelm._model.fitted import Fitted, Validation
from growelm._model.network import Layers
from growelm._model.problem import Problem
from growelm._targets import Classes, Targets


def node_budgets(n_networks: int | None, max_nodes: int | None) -> list[tuple[int, int]]:
    """For each network: the most sigmoid nodes, and the most nodes of any kind."""
    if max_nodes is None:
        return [(recipe.MOST_NODES, 2**31)] * (n_networks or recipe.FOLDS)
    count = min(
        n_networks or min(recipe.FOLDS, max(1, max_nodes // recipe.SMALL_NETWORK)), max_nodes
    )
    shares = [(max_nodes + i) // count for i in range(count)]
    return [(min(share, recipe.MOST_NODES_IF_ASKED), share) for share in shares]


def grow_average(
    table: TrainingTable,
    validation: Chunk | None,
    targets: Targets,
    budgets: list[tuple[int, int]],
    seed: int,
    deadline: float,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> Fitted:
    """`validation` is encoded rows that judge every network, in place of folds."""
    y = table.y
    offset, scale = targets.units(ColumnMoments.of(y, table.weights, "y", 1), centred=True)
    scale = np.where(scale > 0, scale, np.finfo(float).tiny)
    problem = Problem(Encoding.as_given(len(table.encoding.features)), targets, offset, scale)
    are_few = sum(most for _, most in budgets) <= 2 * recipe.SMALL_NETWORK
    options = core.FitOptions(
        loss="squared_hinge" if isinstance(targets, Classes) else "squared_error",
        final_loss="log_loss" if isinstance(targets, Classes) else "squared_error",
        plain_features=table.plain_features if np.ptp(y, axis=0).any() else [],
        effort=recipe.EFFORT_ON_FEW_NODES if are_few else 1.0,
        seed=seed,
        n_networks=len(budgets),
    )
    if validation:
        folds = folds_of_all(len(y), table.parts, len(budgets))
    else:
        folds = table.ties.folds(y, table.parts, len(budgets), seed)
    unit = problem.error_unit

    def job(index: int) -> Job:
        fold, (most_sigmoids, most_nodes) = folds[index], budgets[index]
        training, held, *others = map(problem.rows, table.split(fold))
        held = problem.rows(validation) if validation else held
        most_sigmoids = min(most_sigmoids, len(y))  # no use for more than rows
        units = len(validation.y) if validation else table.ties.units(fold.held, len(y))
        more = others[0] if others else None
        return training, held, more, not validation, units, most_sigmoids, most_nodes

    # Calibration passes over all held-back outputs a few dozen times.
    n_held = sum(len(validation.y if validation else np.r_[fold.held]) for fold in folds)
    deadline -= n_held * targets.n_outputs * recipe.SECONDS_TO_CALIBRATE_AN_OUTPUT
    relay = None if report is None else lambda nodes, error: report(nodes, error * unit)
    at_once = threads if table.is_long else len(folds)
    results = grow_networks(options, job, len(folds), at_once, deadline, relay, threads)

    fits = {index: fit for index, fit in enumerate(results) if fit is not None}
    stops = {fit.stop if fit else "time_limit" for fit in results}
    rounds = [
        (index, size, training * unit, held * unit, size == len(fit.weights) - 1)
        for index, fit in fits.items()
        for size, training, held in fit.rounds
    ]
    outputs = [fit.held_outputs * scale + offset for fit in fits.values()]
    if validation:  # all networks met the same rows, so the average itself can be calibrated
        y, weights = validation.y, np.asarray(validation.weights)
        judged, units = HeldBack(np.mean(outputs, axis=0), y, weights), len(y)
        single = HeldBack(
            np.vstack(outputs), *(np.concatenate([each] * len(fits)) for each in (y, weights))
        )
    else:
        rows = np.r_[tuple(folds[index].held for index in fits)]
        judged = single = HeldBack(np.vstack(outputs), y[rows], table.weights[rows])
        units = table.ties.units(rows, len(y))
    found = calibrate(
        targets,
        judged,
        units,
        1 if validation else len(fits),
        Chunk(table.encoded(slice(FEW_ROWS)), table.y, table.weights),
    )
    layers = _averaged(list(fits.values()), problem, table.encoding, found)
    stop_reason = min(stops, key=("time_limit", "max_nodes", "validation", "rank").index)
    return Fitted(
        layers, found.head, Validation(stop_reason, *found.scores(single), np.array(rounds))
    )


def _averaged(
    fits: list[core.AutomaticFit], problem: Problem, encoding: Encoding, calibration: Calibration
) -> Layers:
    """One hidden layer: all networks' smooth nodes, and then all their boxes."""
    coefs, intercepts = zip(*(problem.output_layer(fit.weights) for fit in fits), strict=True)
    parts = [np.split(coef, [fit.nodes.shape[1]]) for coef, fit in zip(coefs, fits, strict=True)]
    coef = np.vstack([part for kind in zip(*parts, strict=True) for part in kind]) / len(fits)
    intercept = intercepts[0] + np.mean(np.subtract(intercepts, intercepts[0]), axis=0)
    nodes, boxes = np.hstack([fit.nodes for fit in fits]), np.vstack([fit.boxes for fit in fits])
    return Layers(
        encoding,
        "sigmoid",
        nodes,
        coef * calibration.trust,
        calibration.applied(intercept),
        boxes=boxes,
    )
