"""Winsorises a few values of y that lie far beyond all others, unless X foretells them.

They would outweigh all other rows in a mean, in the validation loss and in the shrinkage.
"""

from dataclasses import replace

import numpy as np

from growelm._auto import recipe
from growelm._auto.networks import Run
from growelm._auto.pilot import pilot_on
from growelm._auto.table import TrainingTable
from growelm._base.types import Floats
from growelm._data.notices import Notices, Say
from growelm._data.sources import Chunk
from growelm._targets.losses import Loss
from growelm._targets.values import WILD, winsorised

_FORETOLD = 0.01  # a pilot that held the row back ranks it among this share of the farthest


def without_wild_targets(table: TrainingTable, run: Run, notices: Notices) -> TrainingTable:
    tame = winsorised(table.y, table.weights)
    wild = np.flatnonzero((tame != table.y).any(axis=1))
    if len(wild) == 0:
        return table
    others = np.setdiff1d(np.arange(min(len(tame), recipe.ROWS_OF_A_PILOT)), wild)
    rows, parts = np.r_[wild, others], np.r_[: len(wild), table.parts[others]]
    marked = replace(table, y=winsorised(table.y, table.weights, WILD))
    if (found := pilot_on(marked, rows, Loss(), run, parts)) is None:
        return table
    high, low = (np.quantile(found[len(wild) :], q, axis=0) for q in (1 - _FORETOLD, _FORETOLD))
    own, given = found[: len(wild)], table.y[wild]
    tame[wild] = np.where(np.where(given > tame[wild], own > high, own < low), given, tame[wild])
    _tell(table.y, tame, notices.about("y"))
    return replace(table, y=tame)


def without_wild_validation(table: TrainingTable, rows: Chunk, notices: Notices) -> Chunk:
    """What no training row comes near, X cannot foretell."""
    weights = np.r_[table.weights, rows.weights]
    tame = winsorised(np.vstack([table.y, rows.y]), weights)[len(table.y) :]
    tame = np.where((rows.y >= table.y.min(axis=0)) & (rows.y <= table.y.max(axis=0)), rows.y, tame)
    _tell(rows.y, tame, notices.about("y_val"))
    return rows._replace(y=tame)


def _tell(given: Floats, tame: Floats, say: Say) -> None:
    if (is_moved := tame != given).any():
        say(
            f"has {is_moved.sum()} of {len(tame)} values far beyond all others, which X does not "
            f"foretell. They are drawn in: {given[is_moved][0]:g} counts as "
            f"{tame[is_moved][0]:g}. If they are real, the predictions total too little of them."
        )
