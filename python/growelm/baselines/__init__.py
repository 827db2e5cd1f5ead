"""The methods that growing networks are compared with, in plain NumPy, as estimators."""

from growelm.baselines._batch import BatchELMClassifier, BatchELMRegressor
from growelm.baselines._frozen import IELMClassifier, IELMRegressor
from growelm.baselines._pruned import OPELMClassifier, OPELMRegressor

__all__ = [
    "BatchELMClassifier",
    "BatchELMRegressor",
    "IELMClassifier",
    "IELMRegressor",
    "OPELMClassifier",
    "OPELMRegressor",
]
