"""Synthetic rows, from a network's numbers alone: roughly where the training rows lay."""

import numpy as np

from growelm._base.types import Floats
from growelm._features import ranges
from growelm._features.calendar_features import GRAIN
from growelm._features.encoding import CENTER, WIDTH, Encoding, Kind

_MAX_CELLS, _MIN_ROWS = 2**22, 16


def synthetic_rows(
    encoding: Encoding, activation: str, nodes: Floats, n_rows: int, spread: float
) -> Floats:
    """Independent columns, with the means of training and `spread` times its deviations.

    A very wide table gets fewer rows.
    """
    n_rows = min(n_rows, max(_MAX_CELLS // encoding.n_columns, _MIN_ROWS))
    rng, features = np.random.default_rng(0), encoding.features.copy()
    if encoding.is_unscaled and nodes[:-1].size > 0:
        features[:, CENTER], features[:, WIDTH] = _where_the_nodes_lie(activation, nodes)
    rows = np.zeros((n_rows, encoding.n_columns + len(encoding.dials)))
    for kind, column, center, width, offset, gain in features[::-1]:  # a column's first one wins
        x = rows[:, int(column)]
        if kind in (Kind.LINEAR, Kind.ASINH) and gain != 0:
            g = offset + spread * rng.uniform(-(3**0.5), 3**0.5, n_rows) / gain
            x[:] = center + width * (np.sinh(g.clip(-20, 20)) if kind == Kind.ASINH else g)
        elif kind == Kind.LOOKUP:
            x[:] = np.floor(rng.uniform(0, width, n_rows))
        elif kind == Kind.EQUALS:
            x[rng.random(n_rows) < 0.25] = center
    if encoding.bounds is not None:  # for a time whose trend a small model left out
        for column in np.unique(encoding.dials[:, 0]).astype(int):
            low, high = encoding.bounds[column, ranges.SEEN]
            rows[:, column] = rng.uniform(low, high, n_rows)
    for place, (column, origin, step, slots, wraps) in enumerate(encoding.dials):
        x = rows[:, int(column)]
        if not wraps:  # the trend comes first
            x[:] = origin + step * rows[:, encoding.n_columns + place].clip(0, slots)
        else:  # it begins half a tick before a round time
            tick = 2 * (-origin % GRAIN) or 1
            x[:] = np.round(x / tick) * tick
    return rows[:, : encoding.n_columns]


def with_extremes(rows: Floats, encoding: Encoding) -> Floats:
    """A copy in which each row has one column at the lowest or highest value of training."""
    rows = rows.copy()
    if encoding.bounds is not None:
        places = np.arange(len(rows))
        columns = places // 2 % encoding.n_filled
        seen = encoding.bounds[:, ranges.SEEN][columns, places % 2]
        is_known = np.abs(seen) < np.finfo(float).max
        rows[places[is_known], columns[is_known]] = seen[is_known]
    return rows


def _where_the_nodes_lie(activation: str, nodes: Floats) -> tuple[Floats, Floats]:
    """The centre and the widths of the region in which the nodes vary."""
    weights, biases = nodes[:-1], nodes[-1]
    if activation == "gaussian":
        return weights.mean(axis=1), weights.std(axis=1)
    slopes = np.sqrt(len(weights) * np.square(weights).mean(axis=1))
    widths = np.divide(1, slopes, out=np.zeros_like(slopes), where=slopes > 0)
    center = np.linalg.lstsq(weights.T * widths, -biases, rcond=0.01)[0]
    return center * widths, widths
