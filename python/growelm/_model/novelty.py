"""How much more a regressor errs on rows that are unlike those of training."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats, Record
from growelm._model.imputation import DRAWS, RARE_GAPS, draws_from, mean_of
from growelm._model.layers import Layers

_REACH = 2  # times the distance beyond the range
_MOSTLY = 0.5  # of a column's cells: if more were unknown in training, the model knows that sort


@dataclass(frozen=True, eq=False)
class Drift(Record):
    """The factor by which the errors grow with the distance past the last time of training."""

    columns: Array  # the time, and those that run with it
    origin: float
    distances: Floats  # (H,), rising
    factors: Floats  # (H, m), likewise

    def at(self, x: Floats) -> Floats:
        """Past the last distance, it grows in proportion."""
        h, last = np.fmax(x[:, self.columns[0]] - self.origin, 0), self.distances[-1]
        ends = np.r_[0, self.distances]
        squares = np.array([np.interp(h, ends, np.r_[0, own**2 - 1]) for own in self.factors.T])
        return np.asarray(np.hypot(1, np.sqrt(squares) * np.maximum(h / last, 1)).T)


def deviations_on_new_ground(
    network: Layers, x: Floats, ranges: Any, drift: Drift | None
) -> Floats:
    """(N, m): the root mean square change of a prediction, as its row's novel cells are replaced.

    A new gap or an unknown category takes typical values. A number beyond the range takes values
    inside its end: y is taken to change as much outside as it does over such a distance inside.
    """
    encoding, deviations = network.encoding, np.zeros((len(x), len(network.intercept)))
    readings, used = encoding.readings or (), encoding.used_columns()
    was_full, is_coded = np.zeros((2, encoding.n_columns), bool)
    for j in used if readings else ():
        was_full[j] = (readings[j].missing or 0) < RARE_GAPS and not readings[j].is_text
        is_coded[j] = not readings[j].is_text and bool(readings[j].categories)
        is_coded[j] &= readings[j].unknown < _MOSTLY
    is_new = (np.isnan(x) & was_full) | ((x < 0) & is_coded)
    low, high = ranges / 2  # halves cannot overflow
    edges = np.clip(x / 2, low, high)
    beyond = np.nan_to_num(x / 2 - edges)
    if drift:
        beyond[:, drift.columns] = beyond[:, drift.columns].clip(None, 0)
    rows = np.flatnonzero((is_new | (beyond != 0)).any(axis=1))
    if len(rows) == 0:
        return deviations
    x, is_new, edges, beyond = x[rows], is_new[rows], edges[rows], beyond[rows]
    span = np.where(high > low, high / 2 - low / 2, np.inf)
    shares = np.abs(beyond) / span * (_REACH / 2)
    inwards = np.sign(beyond) * np.minimum(shares, 1) * (high - low)
    draws = draws_from(network.typical_rows)
    if network.imputation:
        draws[:, network.imputation.columns] = network.imputation.values
    found = np.empty((DRAWS, len(rows), deviations.shape[1]))
    for k, typical in enumerate(draws):
        moved = np.where(beyond != 0, 2 * (edges - inwards * (k + 0.5) / DRAWS), x)
        found[k] = network.run("predict", np.where(is_new, typical, moved), 1)
    # Beyond the range, changes count from its end, and the model's own continuation is in doubt.
    middle, doubt, is_far = mean_of(found), np.zeros(found.shape[1:]), beyond.any(axis=1)
    middle[is_far] = network.run("predict", np.where(beyond != 0, 2 * edges, x)[is_far], 1)
    doubt[is_far] = np.abs(network.run("predict", x[is_far], 1) - middle[is_far])
    change = np.hypot.reduce(np.abs(found - middle)) / np.sqrt(DRAWS)
    deviations[rows] = change * np.maximum(shares.max(axis=1), 1)[:, None] + doubt
    return deviations
