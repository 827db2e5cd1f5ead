"""The time budget: how much of a table, and how many networks, a time limit leaves room for.

The rates are those of a slow core. They keep the work before and after growth, which cannot be cut
short, to a part of the limit, and leave each network enough time to be of use.
"""

import numpy as np

from growelm._base.sampling import poisson_sample
from growelm._base.types import Array, Floats
from growelm._data.cells import Text
from growelm._data.frames import Table
from growelm._data.sparse import SparseRows
from growelm._features.kinds import Decided

_CELLS_A_SECOND, _CELLS_OF_OVERHEAD = 400_000, 10
_OUTPUTS_TO_A_CELL, _CHARACTERS_TO_A_CELL = 3, 3
_MIN_SAMPLE, _MIN_OF_A_CLASS, _MIN_OF_MANY_CLASSES = 500, 20, 5
_COLUMNS_A_SECOND, _MIN_COLUMNS, _ROWS_TO_RANK = 200, 50, 1000
_NETWORK_CELLS_A_SECOND, _CELLS_OF_A_NETWORK = 2_400_000, 50_000


def _n_outputs(y: Array) -> int:
    return int(y.shape[1] if y.ndim == 2 else y.max())


def sparse_cells(columns: list[Decided], entries: SparseRows | None) -> int:
    """The columns that would cost as much as a row's words or sparse entries."""
    texts = [each.column for each in columns if isinstance(each.column, Text)]
    lengths = sum(sum(map(len, values)) / len(index) for values, index in texts)
    return int(
        lengths / _CHARACTERS_TO_A_CELL + (len(entries.values) / len(entries) if entries else 0)
    )


def rows_for(seconds: float, n_columns: int, y: Array) -> float:
    cells = n_columns + _CELLS_OF_OVERHEAD + _n_outputs(y) / _OUTPUTS_TO_A_CELL
    return max(_MIN_SAMPLE, seconds * _CELLS_A_SECOND / cells)


def sample_for(
    seconds: float, n_columns: int, y: Array, weights: Floats, seed: int
) -> tuple[Array, Floats] | None:
    """As many rows as the time allows, with weights that stand in for the rest; None if all."""
    wanted, counted = rows_for(seconds, n_columns, y), weights > 0
    if counted.sum() <= wanted:
        return None
    chance = counted * (wanted / counted.sum())
    if y.ndim == 1:
        least = np.clip(wanted / (y.max() + 1), _MIN_OF_MANY_CLASSES, _MIN_OF_A_CLASS)
        chance = np.maximum(
            chance, counted * (least / np.maximum(np.bincount(y, counted), least))[y]
        )
    rows = poisson_sample(chance, seed)
    return rows, weights[rows] / chance[rows]


def networks_for(seconds: float, n_columns: int, y: Array) -> float:
    """Each output is solved for in every pass, so here it costs as much as several columns."""
    cells = _CELLS_OF_A_NETWORK + len(y) * (n_columns + _CELLS_OF_OVERHEAD + 3 * _n_outputs(y))
    return max(1.0, seconds * _NETWORK_CELLS_A_SECOND / cells)


def columns_to_skip(seconds: float, table: Table, y: Array, seed: int) -> set[int]:
    """Of too many columns of numbers, those that seem least related to the targets."""
    room = max(_MIN_COLUMNS, seconds * _COLUMNS_A_SECOND)
    if table.shape[1] <= room:
        return set()
    rng = np.random.default_rng([seed, table.shape[1]])
    rows = np.sort(rng.permutation(len(y))[:_ROWS_TO_RANK])
    places, x = table.numeric_part(rows)
    targets = y[rows] if y.ndim == 2 else rng.normal(size=(y.max() + 1, 4))[y[rows]]
    x, targets = _standardised(x), _standardised(targets[:, :8])
    relation = sum(
        np.square(targets.T @ each).sum(axis=0) for each in (x, _standardised(np.abs(x)))
    )
    return set(places[np.argsort(-relation, kind="stable")[int(room) :]].tolist())


def _standardised(values: Array) -> Array:
    with np.errstate(all="ignore"):
        values = np.nan_to_num(
            values.astype(np.float32) - np.nan_to_num(values[0]).astype(np.float32),
            posinf=0,
            neginf=0,
        )
        values -= values.mean(axis=0)
        values /= np.sqrt(np.einsum("ij,ij->j", values, values)) + 1e-30
    return np.asarray(values)
