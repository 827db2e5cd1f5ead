"""From a model to the named fields of its file, and back."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from growelm._config import __version__
from growelm._file import classes, growth, networks, parameters
from growelm._file.fields import Fields
from growelm._labels import output_count
from growelm._models import ESTIMATORS, network_of
from growelm._network import Network
from growelm._plain import PlainELM

_KINDS = {kind.__name__: kind for kind in (*ESTIMATORS, Network)}
_AUTOMATIC_STOPS = ("validation", "max_nodes", "time_limit", "rank")


def describe(model: Any) -> dict[str, Any]:
    network = network_of(model)
    if type(model) not in _KINDS.values():
        name = type(model).__name__
        raise TypeError(f"A file cannot hold the subclass {name}: save its network_, or pickle it.")
    document: dict[str, Any] = {
        "kind": type(model).__name__,
        "written_by": f"growelm {__version__}",
        "network": networks.describe(network),
    }
    if model is network:
        return document
    names = getattr(model, "feature_names_in_", None)
    document["parameters"] = parameters.describe(model)
    document["feature_names"] = None if names is None else list(names)
    if is_classifier(model):
        document["classes"] = classes.describe(model.classes_)
    else:
        document["y_is_flat"] = bool(model._y_is_flat)
    if isinstance(model, PlainELM):
        document["growth"] = growth.describe(model)
    else:
        document["validation"] = _describe_validation(model)
    return document


def restore(fields: Fields) -> Any:
    kind = _KINDS[fields.choice("kind", _KINDS)]
    fields.take("written_by", str)
    network = networks.restore(fields.section("network"))
    if kind is Network:
        return network
    model = parameters.restore(kind, fields.section("parameters"))
    model.n_features_in_, n_outputs = network._encoding.n_columns, len(network.intercept)
    if not fields.is_null("feature_names"):
        names = fields.texts("feature_names", model.n_features_in_)
        model.feature_names_in_ = np.array(names, dtype=object)
    if is_classifier(model):
        model.classes_ = classes.restore(fields.section("classes"))
        fits = output_count(model.classes_) == n_outputs
        fields.require(fits, "classes", f"as many as {n_outputs} outputs stand for")
    else:
        model._y_is_flat = fields.flag("y_is_flat")
        fields.require(n_outputs == 1 or not model._y_is_flat, "y_is_flat", "false")
    if isinstance(model, PlainELM):
        growth.restore(model, network, fields.section("growth"))
    else:
        _restore_validation(model, network, fields.section("validation"))
    return model


def _describe_validation(model: Any) -> dict[str, Any]:
    """What an automatic estimator learned from its held-back rows."""
    section = {
        "stop_reason": model.stop_reason_,
        "error": float(model.validation_error_),
        "rounds": model._rounds,
    }
    if is_classifier(model):
        return section | {"sharpness": float(model._sharpness)}
    half_widths, coverages = np.hsplit(model._interval_table, 2)
    return section | {"half_widths": half_widths, "coverages": coverages}


def _restore_validation(model: Any, network: Network, fields: Fields) -> None:
    if not network._encoding.takes_missing:
        raise ValueError(f"an {type(model).__name__} needs categories for its columns.")
    model.network_, model.n_nodes_ = network, len(network.biases)
    model.stop_reason_ = fields.choice("stop_reason", _AUTOMATIC_STOPS)
    model.validation_error_ = fields.number("error")
    model._rounds = fields.array("rounds", None, 5, least=0)
    if is_classifier(model):
        model._sharpness = fields.number("sharpness")
    else:
        half_widths = fields.array("half_widths", None, len(network.intercept), least=0)
        fields.require(len(half_widths) > 0, "half_widths", "at least one row long")
        coverages = fields.array("coverages", *half_widths.shape, least=0)
        fields.require((coverages <= 1).all(), "coverages", "at most 1")
        model._interval_table = np.hstack([half_widths, coverages])
