"""Extreme learning machines that grow a node at a time, with exact least-squares weights."""

from growelm._classifier import ELMClassifier
from growelm._config import __version__, show_config
from growelm._network import Network
from growelm._pseudoinverse import GrowingPseudoinverse
from growelm._regressor import ELMRegressor

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "GrowingPseudoinverse",
    "Network",
    "__version__",
    "show_config",
]
