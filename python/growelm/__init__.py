"""Extreme learning machines that grow a node at a time, with exact least-squares weights."""

from growelm import baselines, export
from growelm._auto.estimators import AutoELMClassifier, AutoELMRegressor
from growelm._core.config import __version__, show_config
from growelm._data.notices import DataWarning
from growelm._file import load, save
from growelm._model.network import Network
from growelm._plain.estimators import ELMClassifier, ELMRegressor
from growelm._plain.pseudoinverse import GrowingPseudoinverse
from growelm._plain.transformer import ELMTransformer
from growelm._plot.columns import plot_explanation, plot_importances
from growelm._plot.growth import plot_growth

__all__ = [
    "AutoELMClassifier",
    "AutoELMRegressor",
    "DataWarning",
    "ELMClassifier",
    "ELMRegressor",
    "ELMTransformer",
    "GrowingPseudoinverse",
    "Network",
    "__version__",
    "baselines",
    "export",
    "load",
    "plot_explanation",
    "plot_growth",
    "plot_importances",
    "save",
    "show_config",
]
