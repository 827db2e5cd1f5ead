"""From a network's outputs to what users ask for: predictions, intervals and probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from growelm._base.types import Floats, Record
from growelm._targets import Classes, Values

_MOST_LEVELS = 1024


@dataclass(frozen=True, eq=False)
class ValueHead(Record):
    targets: Values
    intervals: Floats | None = None  # see interval_table

    def bounds(self, outputs: Floats, coverage: float) -> Floats:
        """Infinite if too few rows were held back to promise this coverage."""
        assert self.intervals is not None
        errors, guaranteed = np.hsplit(self.intervals, 2)
        half = np.where(guaranteed >= coverage * (1 - 1e-12), errors, np.inf).min(axis=0)
        bounds = np.stack([outputs - half, outputs + half], axis=-1)
        return bounds[:, 0] if len(half) == 1 else bounds


@dataclass(frozen=True, eq=False)
class ClassHead:
    targets: Classes
    sharpness: float

    def probabilities(self, outputs: Floats) -> Floats:
        logits = self.targets.logits(outputs)
        probabilities: Floats = softmax(self.sharpness * logits, axis=1)
        # Rounding can make two probabilities equal; the predicted class stays ahead.
        rows, predicted = np.arange(len(logits)), logits.argmax(axis=1)
        tied = rows[probabilities.argmax(axis=1) != predicted]
        probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities


Head = ValueHead | ClassHead


def interval_table(errors: Floats, weights: Floats) -> Floats:
    """(K, 2m): each output's sorted absolute errors, then the coverage that each guarantees.

    Of n rows, the i-th smallest error bounds a new one with chance i / (n + 1). A long table is
    thinned, which can only widen an interval.
    """
    n = len(errors)
    order = np.argsort(np.abs(errors), axis=0, kind="stable")
    coverage = np.cumsum(weights[order], axis=0) / (weights.sum() * (n + 1) / n)
    table = np.hstack([np.take_along_axis(np.abs(errors), order, axis=0), coverage])
    if n <= _MOST_LEVELS:
        return table
    # Counted from the top, and closest there, where high coverages lie.
    from_top = np.unique(np.rint(np.linspace(0, 1, _MOST_LEVELS) ** 2 * (n - 1)).astype(np.intp))
    return table[n - 1 - from_top[::-1]]
