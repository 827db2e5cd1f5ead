"""What y is. Each kind says how its rows are coded, and how outputs become predictions."""

from growelm._targets.classes import Classes
from growelm._targets.values import Values

__all__ = ["Classes", "Targets", "Values"]

Targets = Values | Classes
