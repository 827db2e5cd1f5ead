"""From a network's outputs to what users ask for: predictions, intervals and probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from growelm._base.types import Floats
from growelm._model.intervals import Intervals
from growelm._targets import Classes, Labels, Values


@dataclass(frozen=True, eq=False)
class ValueHead:
    targets: Values
    intervals: Intervals | None = None


@dataclass(frozen=True, eq=False)
class ClassHead:
    targets: Classes
    inverse_temperature: float

    def probabilities(self, outputs: Floats) -> Floats:
        logits = self.targets.logits(outputs)
        probabilities: Floats = softmax(self.inverse_temperature * logits, axis=1)
        # Rounding can make two probabilities equal; the predicted class stays ahead.
        rows, predicted = np.arange(len(logits)), logits.argmax(axis=1)
        tied = rows[probabilities.argmax(axis=1) != predicted]
        probabilities[tied, predicted[tied]] = np.nextafter(probabilities[tied].max(axis=1), 1)
        return probabilities


@dataclass(frozen=True, eq=False)
class LabelHead:
    targets: Labels
    inverse_temperature: Floats  # for each label

    def probabilities(self, outputs: Floats) -> Floats:
        """Never certain, and above a half just where the label is predicted."""
        least = np.where(outputs > 0, np.nextafter(0.5, 1), np.finfo(float).tiny)
        return np.asarray(expit(self.inverse_temperature * outputs).clip(least, np.nextafter(1, 0)))


Head = ValueHead | ClassHead | LabelHead
