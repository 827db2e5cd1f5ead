"""From a network's outputs to what users ask for: predictions, intervals and probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from growelm._base.types import Floats
from growelm._core import core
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
        return core.softmax(outputs, self.inverse_temperature, len(self.targets.labels))


@dataclass(frozen=True, eq=False)
class LabelHead:
    targets: Labels
    inverse_temperature: Floats  # for each label

    def probabilities(self, outputs: Floats) -> Floats:
        """Never certain, and above a half just where the label is predicted."""
        least = np.where(outputs > 0, np.nextafter(0.5, 1), np.finfo(float).tiny)
        return np.asarray(expit(self.inverse_temperature * outputs).clip(least, np.nextafter(1, 0)))


Head = ValueHead | ClassHead | LabelHead
