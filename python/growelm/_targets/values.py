"""Targets that are numbers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import norm
from sklearn.utils import assert_all_finite

from growelm._base.types import Array, Floats
from growelm._data.arrays import numeric_array
from growelm._data.sources import ColumnMoments

WILD = 5  # a value lies so many times as far out as the next
_ROWS_TO_A_WILD_ONE, _MAX_WILD = 50, 8


def check_values(y: Any) -> Array:
    values = numeric_array(y, "y", ensure_2d=False)
    assert_all_finite(values, input_name="y")
    return values


@dataclass(frozen=True)
class Values:
    shape: tuple[int, ...]  # of one row of y: () or (m,)
    kind, n_temperatures = "values", 0

    @property
    def n_outputs(self) -> int:
        return math.prod(self.shape)

    def units(self, y: ColumnMoments, *, centred: bool) -> tuple[Floats, Floats]:
        """An offset and a scale for each output that bring it near 1."""
        return y.mean * centred, np.hypot(y.deviation, y.mean * (not centred))

    def check_alike(self, y: Array) -> None:
        if (n_outputs := math.prod(y.shape[1:])) != self.n_outputs:
            raise ValueError(
                f"y has {n_outputs} outputs, but the earlier rows had {self.n_outputs}."
            )

    def ideal_outputs(self, y: Array) -> Floats:
        return y.reshape(len(y), self.n_outputs).astype(np.float64)

    def predictions(self, outputs: Floats) -> Array:
        return outputs.reshape(len(outputs), *self.shape)

    def error(self, outputs: Floats, y: Array, weights: Floats | None = None) -> float:
        return rmse(outputs - self.ideal_outputs(y), weights)


class Reconstruction(Values):
    """y is X itself."""


def rmse(errors: Floats, weights: Floats | None = None) -> float:
    """Of (N, m) errors. Nothing is squared, so nothing overflows."""
    shares = 1 / len(errors) if weights is None else weights[:, None] / weights.sum()
    return float(norm((errors * np.sqrt(shares / errors.shape[1])).ravel()))


def winsorised(y: Floats, weights: Floats, reach: float = 1) -> Floats:
    """A few values beyond a wide gap are drawn in, to `reach` times as far as any other lies.

    Distances are from the median. A light row's count less, as a rate over a short exposure does.
    """
    found, weights = y.copy(), np.minimum(weights / np.median(weights), 1)
    for column in found.T:
        middle = np.median(column[:1001])
        distances = np.abs(column / 2 - middle / 2) * weights
        most = min(int(np.count_nonzero(distances)) // _ROWS_TO_A_WILD_ONE, _MAX_WILD)
        rows = np.argpartition(-distances, most)[: most + 1]
        rows = rows[np.argsort(-distances[rows])]
        if (gaps := np.flatnonzero(distances[rows[:-1]] / WILD > distances[rows[1:]])).size:
            wild, edge = rows[: gaps[-1] + 1], distances[rows[gaps[-1] + 1]]
            column[wild] = middle + (column[wild] - middle) * (reach * edge / distances[wild])
    return found
