"""How far each column moves the outputs on the training rows, by importance sampling.

A row's chance grows with its target's squared distance from the mean, so rare large effects count.
"""

from collections.abc import Callable

import numpy as np

from growelm._auto.table import TrainingTable
from growelm._base.sampling import systematic_sample
from growelm._base.types import Array, Floats
from growelm._model.layers import Layers

_ROWS, _MIN_ROWS, _MAX_CELLS = 256, 32, 2**21


def deviations_of(
    layers: Layers, table: TrainingTable, numbers_of: Callable[[Array], Floats], threads: int
) -> Floats:
    """(d, m)."""
    y, weights = table.y, table.weights
    if y.ndim == 1:
        distances = 1 / np.bincount(y, weights)[y]
    else:
        away = y / (np.abs(y).max(axis=0) + np.finfo(float).tiny)
        away = np.square(away - np.average(away, axis=0, weights=weights))
        distances = (away / (np.average(away, axis=0, weights=weights) + 1e-300)).sum(axis=1)
    odds = 1 + distances / (np.average(distances, weights=weights) + 1e-300)
    count = _MAX_CELLS // (layers.encoding.n_columns * len(layers.intercept))
    drawn = systematic_sample(weights * odds, int(np.clip(count, _MIN_ROWS, _ROWS)))
    rows, repeats = np.unique(drawn, return_counts=True)
    shares = (repeats / odds[rows] / np.sum(repeats / odds[rows]))[:, None, None]
    quick = layers.changed(background=layers.typical_rows[:_MIN_ROWS], imputation=None)
    values = quick.explain(numbers_of(rows), threads).values
    return np.asarray(np.hypot.reduce((values - np.sum(shares * values, axis=0)) * np.sqrt(shares)))
