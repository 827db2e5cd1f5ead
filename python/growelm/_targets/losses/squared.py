"""The squared error, and what every loss can do."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._data.sources import ColumnMoments
from growelm._targets.link import Link
from growelm._targets.values import rmse

TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Loss:
    """Its predictions are means. y is (N, m), and outputs precede the link."""

    link: Link = field(default_factory=Link)
    power: float = 0  # the noise's variance is taken to grow as this power of the prediction

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """For the core."""
        return {"first_loss": "squared_error", "loss": "squared_error"}

    def variants(self, y: Floats, weights: Floats) -> list["Loss"]:
        """The ways of fitting this loss that are worth a try on this y."""
        return [self]

    def widened(self, y: Array) -> Array:
        """y as given, with a column for each output."""
        return y

    def check(self, y: Floats, weights: Floats, *, is_training: bool = True) -> None:
        """Raises if the loss cannot take this y."""

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """An offset and a scale for each output that bring y near 1."""
        moments = ColumnMoments.of(y, weights, "y", 1)
        return moments.mean, np.where(moments.deviation > 0, moments.deviation, TINY)

    def output_units(self, offset: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """Those of the outputs, given those of y."""
        return offset, scale

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        """As an output."""
        return np.asarray(dot(weights / weights.sum(), y))

    def evidence(self, outputs: Array, y: Floats, constant: Floats) -> list[tuple[Array, Floats]]:
        """Pairs, of which one must be correlated if the outputs are to beat the constant."""
        return [(outputs, y)]

    def correction(self, outputs: Floats, y: Floats, weights: Floats) -> Floats:
        """What to add to the outputs, by rows that were held back."""
        return np.zeros(y.shape[1])

    def is_futile(self, outputs: Floats, y: Floats, weights: Floats, constant: Floats) -> Array:
        """For each output: whether to predict the constant, whatever the evidence."""
        return np.zeros(y.shape[1], bool)

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        return rmse(predictions - y, weights)
