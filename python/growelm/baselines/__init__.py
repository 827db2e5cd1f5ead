"""The methods that growing networks are compared with, in plain NumPy, as estimators."""

from growelm.baselines._batch import BatchELMClassifier, BatchELMRegressor
from growelm.baselines._ielm import IELMClassifier, IELMRegressor
from growelm.baselines._opelm import OPELMClassifier, OPELMRegressor

__all__ = [
    "BatchELMClassifier",
    "BatchELMRegressor",
    "IELMClassifier",
    "IELMRegressor",
    "OPELMClassifier",
    "OPELMRegressor",
]
