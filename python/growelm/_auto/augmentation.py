"""Data augmentation for distillation: new rows near those of training."""

import numpy as np

from growelm._auto.table import TrainingTable
from growelm._base.types import Array, Floats

_RIVALS, _ROWS_AT_ONCE = 64, 256  # a row's partner is the nearest of so many, drawn for so many
_MAX_FEATURES = 64  # by which nearness is measured
_REAL_SHARE = 0.1
_FARTHEST, _SCATTER = 0.5, 0.7  # in units of the way to the partner
_SWAPPED = 0.3  # the share of categories and gaps that come from the partner


def augmented_rows(table: TrainingTable, count: int, near_in: Array, seed: int) -> Floats:
    """Each is a row moved towards a partner, and scattered by as much as the two differ.

    Steps are counted in a column's distinct values, so units and tails do not matter, and a column
    holds only values that it held. `near_in` are features, those that matter most first.
    """
    rng = np.random.default_rng(seed)
    drawn = rng.choice(len(table.weights), count, p=table.weights / table.weights.sum())
    rows, own = np.unique(drawn, return_inverse=True)
    partners = _partners(table.encoded(rows, near_in[:_MAX_FEATURES]), own, rng)
    partners = np.where(rng.random(count) < _REAL_SHARE, own, partners)
    along = rng.uniform(0, _FARTHEST, count)
    augmented = np.zeros((count, table.encoding.n_columns), order="F")
    for j in sorted(table.encoding.used_columns()):
        values = table.numbers.column(j, rows)
        augmented[:, j] = values[np.where(rng.random(count) < _SWAPPED, partners, own)]
        if table.encoding.categories[j] is None and (present := ~np.isnan(values)).any():
            levels = np.unique(values[present])
            ranks = np.searchsorted(levels, values)
            steps = (ranks[partners] - ranks[own]) * rng.normal(along, _SCATTER)
            moved = levels.take(ranks[own] + np.rint(steps).astype(np.intp), mode="clip")
            augmented[:, j] = np.where(present[own] & present[partners], moved, augmented[:, j])
    return augmented


def _partners(features: Array, own: Array, rng: np.random.Generator) -> Array:
    partners = np.empty_like(own)
    for start in range(0, len(own), _ROWS_AT_ONCE):
        some, rivals = own[start:][:_ROWS_AT_ONCE], rng.choice(own, _RIVALS)
        nearness = 2 * features[some] @ features[rivals].T - np.square(features[rivals]).sum(axis=1)
        nearness[some[:, None] == rivals] = -np.inf
        partners[start:][:_ROWS_AT_ONCE] = rivals[nearness.argmax(axis=1)]
    return partners
