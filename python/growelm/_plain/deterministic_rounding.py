"""Deterministic rounding for `dtype="int16"`: drops the bits of a sum that depend on its order."""

from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._data.sources import ColumnMoments, Moments
from growelm._fit.sketch import Sketch

_OFF_GRID = 0.2137  # keeps round numbers away from the edges of the grid's cells
_MIN_EXPONENT = np.finfo(float).minexp


def _step(size: Any, bits: int) -> Floats:
    """A power of two, so many bits below `size`."""
    exponent = np.frexp(size * (1 - _OFF_GRID))[1] - bits
    return np.asarray(np.ldexp(1.0, np.maximum(exponent, _MIN_EXPONENT)))


def _on_grid(values: Any, step: Floats) -> Floats:
    return np.asarray(np.round(values / step + _OFF_GRID) * step)


def rounded_moments(moments: Moments) -> Moments:
    n_rows, x, y = moments
    mean, deviation = np.append(x.mean, y.mean), np.append(x.deviation, y.deviation)
    # A large mean brings large rounding errors, but the grid must still resolve the deviation.
    step = np.clip(_step(np.abs(mean), 32), _step(deviation, 24), _step(deviation, 4))
    varies = deviation > 0  # a constant's mean is exact
    mean, deviation = (
        np.where(varies, _on_grid(mean * varies, step), mean),
        _on_grid(deviation, step),
    )
    weight, d = float(_on_grid(x.weight, _step(x.weight, 32))), len(x.mean)
    return Moments(
        n_rows,
        ColumnMoments(weight, mean[:d], deviation[:d], x.low, x.high),
        ColumnMoments(weight, mean[d:], deviation[d:], y.low, y.high),
    )


def rounded_sketch(sketch: Sketch) -> Sketch:
    weights = sketch.rows.weights
    return sketch._replace(rows=sketch.rows._replace(weights=_on_grid(weights, _step(weights, 24))))
