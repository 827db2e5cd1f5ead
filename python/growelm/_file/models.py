"""From a model to the named fields of its file, and back."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from growelm._auto.estimators import AutoELMClassifier, AutoELMRegressor
from growelm._core.config import __version__
from growelm._file import classes, growth, intervals, networks, parameters, requests
from growelm._file.fields import Fields
from growelm._fit.estimator import adopt
from growelm._model.fitted import Fitted, Growth, Validation
from growelm._model.head import ClassHead, Head, LabelHead, ValueHead
from growelm._model.layers import Layers
from growelm._model.network import Network, network_from
from growelm._plain.base import PlainELM
from growelm._plain.estimators import ELMClassifier, ELMRegressor
from growelm._plain.transformer import ELMTransformer
from growelm._targets import Classes, Labels, Reconstruction, Targets, Values

_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        ELMRegressor,
        ELMClassifier,
        ELMTransformer,
        AutoELMRegressor,
        AutoELMClassifier,
        Network,
    )
}
_AUTOMATIC_STOPS = ("validation", "max_nodes", "time_limit", "size_limit", "rank")


def describe(model: Any, fitted: Fitted) -> dict[str, Any]:
    name, head, history = type(model).__name__, fitted.head, fitted.history
    if type(model) not in _KINDS.values():
        raise TypeError(f"A file cannot hold the subclass {name}: save its network_, or pickle it.")
    document: dict[str, Any] = {
        "kind": name,
        "written_by": f"growelm {__version__}",
        "network": networks.describe(fitted.layers),
    }
    if history is None:
        return document
    document |= {"parameters": parameters.describe(model), "feature_names": fitted.feature_names}
    document["requests"] = requests.describe(model)
    if isinstance(head, ClassHead):
        document["classes"] = classes.describe(head.targets.labels)
    elif isinstance(head, LabelHead):
        document["classes"] = None
    elif isinstance(model, ELMTransformer):
        document["output"] = requests.describe_output(model)
    else:
        document["y_is_flat"] = head.targets.shape == ()
    if isinstance(history, Growth):
        return document | {"growth": growth.describe(history)}
    return document | {"validation": _describe_validation(history, head)}


def restore(fields: Fields) -> Any:
    kind = _KINDS[fields.choice("kind", _KINDS)]
    fields.take("written_by", str)
    layers = networks.restore(fields.section("network"))
    if kind is Network:
        return network_from(layers)
    model = parameters.restore(kind, fields.section("parameters"))
    requests.restore(model, fields.section("requests"))
    n_columns, n_outputs = layers.encoding.n_columns, len(layers.intercept)
    names = None if fields.is_null("feature_names") else fields.texts("feature_names", n_columns)
    targets: Targets
    if kind is ELMTransformer:
        targets = Reconstruction((n_columns,))
        fields.require(n_outputs == n_columns, "network", "one with an output for each column")
        requests.restore_output(model, fields)
    elif is_classifier(model) and n_outputs > 1 and fields.is_null("classes"):
        targets = Labels(n_outputs)
    elif is_classifier(model):
        targets = Classes(classes.restore(fields.section("classes")))
        fields.require(
            targets.n_outputs == n_outputs, "classes", f"as many as {n_outputs} outputs stand for"
        )
    else:
        targets = Values(() if fields.flag("y_is_flat") else (n_outputs,))
        fields.require(targets.n_outputs == n_outputs, "y_is_flat", "false")
    encoding = layers.encoding
    if not layers.link.is_trivial and kind is not AutoELMRegressor:
        raise ValueError(f"an {kind.__name__} has no link.")
    if len(layers.coef) > layers.n_nodes and kind is ELMTransformer:
        raise ValueError(f"an {kind.__name__} has no direct links.")
    if isinstance(model, PlainELM):
        if not layers.is_plain:
            raise ValueError(
                f"an {kind.__name__} has one feature a column, and no categories or boxes."
            )
        history = growth.restore(layers, targets, fields.section("growth"))
        adopt(model, Fitted(layers, history.head(), history, names))
    else:
        if not encoding.takes_missing:
            raise ValueError(f"an {kind.__name__} needs readings for its columns.")
        head, validation = _restore_validation(layers, targets, fields.section("validation"))
        adopt(model, Fitted(layers, head, validation, names))
    return model


def _describe_validation(validation: Validation, head: Head) -> dict[str, Any]:
    section = {
        "stop_reason": validation.stop_reason,
        "error": validation.error,
        "loss": validation.loss,
        "rounds": validation.rounds,
        "rounds_are_losses": validation.are_losses,
        "deviations": validation.deviations,
    }
    if isinstance(head, ClassHead):
        return section | {"sharpness": head.inverse_temperature}
    if isinstance(head, LabelHead):
        return section
    assert head.intervals
    return section | {"intervals": intervals.describe(head.intervals)}


def _restore_validation(
    layers: Layers, targets: Targets, fields: Fields
) -> tuple[Head, Validation]:
    stop_reason, error = fields.choice("stop_reason", _AUTOMATIC_STOPS), fields.number("error")
    loss = None if fields.is_null("loss") else fields.number("loss")
    rounds, shape = (
        fields.array("rounds", None, 5, least=0),
        (layers.encoding.n_filled, targets.n_outputs),
    )
    deviations = (
        None if fields.is_null("deviations") else fields.array("deviations", *shape, least=0)
    )
    are_losses = fields.flag("rounds_are_losses")
    validation = Validation(stop_reason, error, loss, rounds, are_losses, deviations)
    if isinstance(targets, Classes):
        return ClassHead(targets, fields.number("sharpness")), validation
    if isinstance(targets, Labels):
        return LabelHead(targets, np.ones(targets.n_outputs)), validation
    return ValueHead(targets, intervals.restore(layers, fields.section("intervals"))), validation
