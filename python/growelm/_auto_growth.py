"""Grows the automatic networks on the folds of a table, and averages them into one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from growelm._auto_table import TrainingTable
from growelm._encoding import Encoding
from growelm._native import core
from growelm._network import Network
from growelm._problem import Chunk, Problem
from growelm._types import Array, Floats

_FOLDS = 6
_MOST_NODES = 1024  # in one network, unless max_nodes asks for more
_SMALL_NETWORK = 64
_MOST_HELD_ROWS = 30_000
# Up to the first, each network trains on all rows. Beyond, they share the table out between them.
_TRAINING_ROWS = 50_000, 170_000


@dataclass(frozen=True)
class Averaged:
    network: Network
    stop_reason: str
    held_rows: Array  # rows of the table that were held back, and the outputs for them in y's units
    held_outputs: Floats
    rounds: Floats  # network, nodes, training error, held-back error, whether this size was kept


def node_budgets(n_networks: int | None, max_nodes: int | None) -> list[int]:
    """The most nodes of each network."""
    if max_nodes is None:
        return [_MOST_NODES] * (n_networks or _FOLDS)
    count = min(n_networks or min(_FOLDS, max(1, max_nodes // _SMALL_NETWORK)), max_nodes)
    return [min((max_nodes + i) // count, 4 * _MOST_NODES) for i in range(count)]


def _folds(n_rows: int, count: int) -> list[tuple[slice, slice]]:
    """(training, held back) for each network. The training rows follow, and wrap round the end."""
    n_folds = min(max(_FOLDS, count), n_rows)
    most = int(np.clip(n_rows // count, *_TRAINING_ROWS))
    folds = []
    for fold in (index % n_folds for index in range(count)):
        start, end = n_rows * fold // n_folds, n_rows * (fold + 1) // n_folds
        end = min(end, start + _MOST_HELD_ROWS)
        size = min(max(n_rows - (end - start), 1), most)
        folds.append((slice(end, end + size), slice(start, end)))
    return folds


def grow_average(
    table: TrainingTable,
    n_codes: int | None,
    budgets: list[int],
    seed: int,
    seconds: float | None,
    report: Callable[[int, float], None] | None,
    threads: int,
) -> Averaged:
    """`n_codes` is the number of ±1 outputs of a classifier."""
    y = table.y
    if n_codes is None:
        _, offset, scale = core.column_moments(y, table.weights, False, "y", 1)
        scale = np.where(scale > 0, scale, np.finfo(float).tiny)
    else:
        offset, scale = np.zeros(n_codes), np.ones(n_codes)
    typical_scale = float(np.hypot.reduce(scale) / np.sqrt(len(scale)))

    width = table.features.shape[1]
    as_given = Encoding.linear(np.zeros(width), np.ones(width), None)
    problem = Problem(as_given, "sigmoid", "float32", True, n_codes is not None, 0 * offset, 1, 1)
    folds = _folds(len(y), len(budgets))

    def rows(chunk: Chunk) -> core.Rows:
        return problem.rows(chunk if n_codes else chunk._replace(y=(chunk.y - offset) / scale))

    jobs = []
    for fold, budget in zip(folds, budgets, strict=True):
        training, held = map(rows, table.split(*fold))
        jobs.append((training, held, min(budget, len(y))))  # no use for more nodes than rows
    # Few nodes are quick to refine, and each must count.
    effort = 4.0 if sum(budgets) <= 2 * _SMALL_NETWORK else 1.0
    relay = None if report is None else lambda nodes, error: report(nodes, error * typical_scale)
    results = core.grow_members(jobs, effort, seed, seconds, relay, threads)

    grown = {index: member for index, member in enumerate(results) if member is not None}
    members = list(grown.values())
    network = Network._build(
        table.encoding,
        "sigmoid",
        np.hstack([member.nodes for member in members]),
        np.vstack([member.weights[1:] for member in members]) * (scale / len(members)),
        np.mean([member.weights[0] for member in members], axis=0) * scale + offset,
    )
    stops = {member.stop if member else "time_limit" for member in results}
    if "max_nodes" in stops and len(y) < min(budgets):
        stops = stops - {"max_nodes"} | {"rank"}
    return Averaged(
        network,
        min(stops, key=("time_limit", "max_nodes", "validation", "rank").index),
        np.r_[tuple(folds[index][1] for index in grown)],
        np.vstack([member.held_outputs for member in members]) * scale + offset,
        np.array(
            [
                (index, nodes, *(typical_scale * e for e in errors), nodes == member.nodes.shape[1])
                for index, member in grown.items()
                for nodes, *errors in member.rounds
            ]
        ),
    )
