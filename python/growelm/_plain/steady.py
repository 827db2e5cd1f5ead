"""For `dtype="int16"`: rounds away the last bits of float sums, which depend on their order."""

from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._data.sources import ColumnMoments, Moments
from growelm._fit.sketch import Sketch

_OFF_GRID = 0.2137  # keeps round numbers away from the edges of the grid's cells


def _step(size: Any, bits: int) -> Floats:
    """A power of two, so many bits below `size`."""
    exponent = np.frexp(size * (1 - _OFF_GRID))[1] - bits
    return np.asarray(np.ldexp(1.0, np.maximum(exponent, np.finfo(float).minexp)))


def _on_grid(values: Any, step: Floats) -> Floats:
    return np.asarray(np.round(values / step + _OFF_GRID) * step)


def _steady_columns(moments: ColumnMoments) -> ColumnMoments:
    weight, mean, deviation, low, high = moments
    # A large mean brings large rounding errors, but the grid must still resolve the deviation.
    step = np.clip(_step(np.abs(mean), 32), _step(deviation, 24), _step(deviation, 4))
    varies = deviation > 0  # a constant's mean is exact
    mean = np.where(varies, _on_grid(mean * varies, step), mean)
    weight = float(_on_grid(weight, _step(weight, 32)))
    return ColumnMoments(weight, mean, _on_grid(deviation, step), low, high)


def steady_moments(moments: Moments) -> Moments:
    return Moments(moments.n_rows, _steady_columns(moments.x), _steady_columns(moments.y))


def steady_sketch(sketch: Sketch) -> Sketch:
    weights = sketch.rows.weights
    return sketch._replace(rows=sketch.rows._replace(weights=_on_grid(weights, _step(weights, 24))))
