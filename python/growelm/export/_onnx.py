"""A model as an ONNX graph."""

import json
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from growelm._base.checks import check_choice
from growelm._base.extras import require
from growelm._base.types import Array
from growelm._core.config import __version__
from growelm._model.head import ClassHead, LabelHead
from growelm._model.layers import Layers
from growelm.export._exportable import exportable
from growelm.export._precision import given_rows, warn_if_imprecise

if TYPE_CHECKING:
    from onnx import ModelProto


def to_onnx(model: Any, X: Any = None, *, dtype: str = "float32") -> "ModelProto":
    """Export a model to ONNX, with its preprocessing. This needs the `onnx` extra.

    The one input, "X", holds unscaled rows of shape (n_samples, n_features). Categories and times
    are passed as numbers; see `Network.codes`.

    Parameters
    ----------
    model : estimator or Network
        A fitted growelm regressor, classifier or network that does not use a "text" column.
    X : array-like of shape (n_samples, n_features), default=None
        Typical rows on which to measure the rounding error. None uses synthetic rows.
    dtype : {"float32", "float64"}, default="float32"
        The precision of the input, the arithmetic and the outputs.

    Returns
    -------
    exported : onnx.ModelProto
        Its outputs are "label" and "probabilities" for a classifier, and otherwise "prediction",
        with the shape that `predict` returns.

    Warns
    -----
    PrecisionWarning
        If the expected error of "float32" exceeds 0.1% of an output's range.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from growelm import ELMClassifier, export
    >>> X, y = load_iris(return_X_y=True)
    >>> exported = export.to_onnx(ELMClassifier(10, random_state=0).fit(X, y))
    >>> [output.name for output in exported.graph.output]
    ['label', 'probabilities']
    """
    require("onnx", "onnx")
    from onnx import TensorProto, helper

    from growelm.export._graph import Graph, add_classes, add_labels, add_network

    fitted = exportable(model)
    network, head = fitted.layers, fitted.head
    check_choice(dtype, "dtype", ("float32", "float64"))
    graph = Graph(dtype, network.encoding.n_columns)
    add_network(graph, network)
    metadata: dict[str, Any] = {"feature_names": network.encoding.names}
    if network.encoding.has_text:
        metadata["categories"] = network.encoding.categories
    if network.encoding.clocks:
        metadata["clocks"] = network.encoding.clocks
    real = graph.real_type
    outputs: dict[str, Any]
    if isinstance(head, ClassHead):
        labels = onnx_labels(head.targets.labels)
        metadata["classes"] = labels.tolist()
        add_classes(graph, labels, head.inverse_temperature)
        label_type = TensorProto.STRING if labels.dtype == object else TensorProto.INT64
        outputs = {"label": (label_type, ["N"]), "probabilities": (real, ["N", len(labels)])}
    elif isinstance(head, LabelHead):
        add_labels(graph, head.inverse_temperature)
        shape = ["N", head.targets.n_outputs]
        outputs = {"label": (TensorProto.INT64, shape), "probabilities": (real, shape)}
    else:
        shape = ["N", *head.targets.shape]
        graph("Reshape", "scores", np.array([-1, *shape[1:]], np.int64), output="prediction")
        outputs = {"prediction": (real, shape)}
    exported = graph.model(outputs)
    exported.producer_name, exported.producer_version = "growelm", __version__
    exported.doc_string = _description(network)
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in metadata.items()})
    if dtype == "float32":
        warn_if_imprecise(fitted, partial(scores_of, exported), given_rows(network, X), dtype)
    return exported


def scores_of(exported: "ModelProto", rows: Array) -> Array:
    from onnx.reference import ReferenceEvaluator

    results: Any = ReferenceEvaluator(exported).run(["scores"], {"X": rows})
    return np.asarray(results[0])


def onnx_labels(classes: Array) -> Array:
    """int64 where that holds them, as is usual in ONNX, and otherwise strings."""
    if classes.dtype.kind in "biuf" and int(classes[-1]) < 2**63:
        return classes.astype(np.int64)
    for label in map(str, classes):
        if label.encode(errors="replace").decode() != label:
            raise ValueError(
                f"The class {label!r} has a lone surrogate, and text in ONNX must be UTF-8. Rename "
                "it, and fit anew."
            )
    return np.array(list(map(str, classes)), dtype=object)


def _description(network: Layers) -> str:
    text = f"{network.summary()}. X holds raw, unscaled rows."
    if network.encoding.takes_missing:
        text += " Give NaN for a missing value."
    if network.encoding.has_text:
        text += (
            " A categorical column takes its category code: the index in that column's list in the"
            ' "categories" metadata, or -1 for any other text.'
        )
    if network.encoding.reader.worded:
        text += " In Python such other text is also read by its words, so its answer may differ."
    if network.encoding.clocks:
        text += (
            ' A time column takes seconds since 1970 on the clock that the "clocks" metadata'
            " names: Unix time plus that zone's offset."
        )
    return text
