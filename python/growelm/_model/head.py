"""From a network's outputs to what users ask for: predictions, intervals and probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from growelm._base.types import Floats
from growelm._model.intervals import Intervals
from growelm._targets import Classes, Values


@dataclass(frozen=True, eq=False)
class ValueHead:
    targets: Values
    intervals: Intervals | None = None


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
