"""Extreme learning machines that grow a node at a time, with exact least-squares weights."""

from growelm import baselines, export
from growelm._auto import AutoELMClassifier, AutoELMRegressor
from growelm._classifier import ELMClassifier
from growelm._config import __version__, show_config
from growelm._file import load, save
from growelm._network import Network
from growelm._plot import plot_growth
from growelm._pseudoinverse import GrowingPseudoinverse
from growelm._regressor import ELMRegressor

__all__ = [
    "AutoELMClassifier",
    "AutoELMRegressor",
    "ELMClassifier",
    "ELMRegressor",
    "GrowingPseudoinverse",
    "Network",
    "__version__",
    "baselines",
    "export",
    "load",
    "plot_growth",
    "save",
    "show_config",
]
