"""The kinds of model that can be saved, exported and plotted."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from growelm._auto import AutoELMClassifier, AutoELMRegressor
from growelm._classifier import ELMClassifier
from growelm._network import Network
from growelm._regressor import ELMRegressor

ESTIMATORS: tuple[Any, ...] = (ELMRegressor, ELMClassifier, AutoELMRegressor, AutoELMClassifier)


def network_of(model: Any) -> Network:
    if isinstance(model, Network):
        return model
    if not isinstance(model, ESTIMATORS):
        names = ", ".join(kind.__name__ for kind in ESTIMATORS)
        raise TypeError(f"Expected {names} or Network; got {type(model).__name__}.")
    check_is_fitted(model)
    network: Network = model.network_
    return network
