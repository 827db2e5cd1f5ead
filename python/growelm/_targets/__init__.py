"""What y is. Each kind says how its rows are coded, and how outputs become predictions."""

from growelm._targets.classes import Classes
from growelm._targets.labels import Labels
from growelm._targets.values import Reconstruction, Values

__all__ = ["Classes", "Labels", "Reconstruction", "Targets", "Values"]

Targets = Values | Classes | Labels
