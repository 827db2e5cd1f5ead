"""Lets skl2onnx convert the estimators, alone or inside a Pipeline."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, is_classifier

from growelm._auto.estimators import AutoELMClassifier, AutoELMRegressor
from growelm._data.cells import as_number
from growelm._fit.estimator import fitted_of
from growelm._model.head import LabelHead
from growelm._plain.estimators import ELMClassifier, ELMRegressor
from growelm._plain.transformer import ELMTransformer
from growelm.export._exportable import exportable
from growelm.export._onnx import onnx_labels, to_onnx

_MIN_OPSET = 13
_CLASSIFIER_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "nocl": [True, False],
    "raw_scores": [True, False],
    "output_class_labels": [True, False],
}


def register_when_imported() -> None:
    """skl2onnx has no plug-in mechanism, and is too slow to import for those who never use it."""
    if sys.modules.get("skl2onnx"):
        _register()
    else:
        sys.meta_path.insert(0, _RegisterAfterImport())


class _RegisterAfterImport:
    """Finds skl2onnx where Python would, and leaves every other import alone."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "skl2onnx" else None
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_register(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:
                _register()

        spec.loader.exec_module = execute_and_register
        return spec  # type: ignore[no-any-return]


def _register() -> None:
    from skl2onnx import update_registered_converter

    for kind in (ELMRegressor, ELMClassifier, ELMTransformer, AutoELMRegressor, AutoELMClassifier):
        more = {"options": _CLASSIFIER_OPTIONS, "parser": _parse_classifier}
        more = more if issubclass(kind, ClassifierMixin) else {}
        alias = f"Growelm{kind.__name__}"
        update_registered_converter(kind, alias, _declare_outputs, _convert, **more)


def _parse_classifier(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """skl2onnx's own, once the labels are known to be text that it can encode."""
    from skl2onnx._parse import _parse_sklearn_classifier

    onnx_labels(model.classes_)
    return _parse_sklearn_classifier(scope, model, inputs, custom_parsers=custom_parsers)


def _precision(operator: Any) -> str:
    from skl2onnx.common.data_types import DoubleTensorType, StringTensorType

    types = [type(variable.type) for variable in operator.inputs]
    if StringTensorType in types:
        raise ValueError(
            "In ONNX a categorical column takes its category code, not its text: convert with "
            "model.network_.codes(X) as the sample input."
        )
    return "float64" if DoubleTensorType in types else "float32"


def _labels(operator: Any) -> Any:
    model = operator.raw_operator
    as_indices = operator.scope_inst.get_options(model, {"nocl": False})["nocl"]
    return onnx_labels(np.arange(len(model.classes_)) if as_indices else model.classes_)


def _declare_outputs(operator: Any) -> None:
    from skl2onnx.common import data_types as types

    model, n_rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    n_outputs = len(exportable(model).layers.intercept)
    real = types.DoubleTensorType if _precision(operator) == "float64" else types.FloatTensorType
    if not is_classifier(model):
        operator.outputs[0].type = real([n_rows, n_outputs])
        return
    zipmap = operator.scope_inst.get_options(model, {"zipmap": True})["zipmap"]
    if isinstance(fitted_of(model).head, LabelHead):
        if zipmap:
            raise ValueError('A multi-label model needs options={"zipmap": False}.')
        operator.outputs[0].type = types.Int64TensorType([n_rows, n_outputs])
        operator.outputs[1].type = real([n_rows, n_outputs])
        return
    if zipmap is True:
        real = types.FloatTensorType  # the only type that ZipMap takes
    labels = _labels(operator)
    label = types.StringTensorType if labels.dtype == object else types.Int64TensorType
    operator.outputs[0].type = label([n_rows])
    operator.outputs[1].type = real([n_rows, len(labels)])


def _in_order_of_fit(operator: Any) -> list[Any]:
    """Inputs that bear the columns' names are joined by name, and others as they come."""
    inputs, names = list(operator.inputs), fitted_of(operator.raw_operator).feature_names or ()
    by_name = {variable.raw_name: variable for variable in inputs}
    if len(inputs) == 1 or not by_name.keys() & set(names):
        return inputs
    if by_name.keys() != set(names):
        raise ValueError(
            f"The inputs must be the columns of training, {list(names)}; got {list(by_name)}."
        )
    return [by_name[name] for name in names]


def _refuse_raw_categories(operator: Any) -> None:
    """Inputs laid out as in `fit` would hold the categories' names, where the graph takes codes."""
    encoding = fitted_of(operator.raw_operator).layers.encoding
    names = {variable.raw_name for variable in operator.inputs}
    for column, reading in enumerate(encoding.readings or ()):
        label, values = encoding.label(column), list(map(as_number, reading.categories or ()))
        is_raw = label in names if encoding.names else reading.held == "numbers"
        if is_raw and any(value not in (None, code) for code, value in enumerate(values)):
            raise ValueError(
                f"Column {label!r} holds categories, and in ONNX it takes their codes, not the "
                "numbers themselves. Use growelm.export.to_onnx, and feed it network_.codes(X)."
            )


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """Splices the graph of `to_onnx` between the operator's inputs and outputs."""
    from onnx import helper, numpy_helper

    if container.target_opset < _MIN_OPSET:
        raise ValueError(f"growelm needs a target_opset of at least {_MIN_OPSET}.")
    model = operator.raw_operator
    graph = to_onnx(model, dtype=_precision(operator)).graph
    _refuse_raw_categories(operator)
    prefix = scope.get_unique_operator_name("growelm") + "_"

    def add(kind: str, inputs: list[str], output: str, **attributes: Any) -> str:
        name = scope.get_unique_operator_name(prefix + kind)
        container.add_node(kind, inputs, [output], name=name, **attributes)
        return output

    def add_constant(name: str, values: Any) -> str:
        element_type = helper.np_dtype_to_tensor_dtype(values.dtype)
        content = [text.encode() for text in values] if values.dtype == object else values.ravel()
        container.add_initializer(name, element_type, values.shape, content)
        return name

    real = graph.input[0].type.tensor_type.elem_type
    columns = [  # a frame arrives as one input for each column
        add("Cast", [variable.full_name], f"{prefix}input_{index}", to=real)
        for index, variable in enumerate(_in_order_of_fit(operator))
    ]
    add("Concat", columns, prefix + "X", axis=1)
    for constant in graph.initializer:
        add_constant(prefix + constant.name, numpy_helper.to_array(constant))
    for node in graph.node:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        inputs = [prefix + name for name in node.input]
        outputs = [prefix + name for name in node.output]
        name = scope.get_unique_operator_name(prefix + node.op_type)
        container.add_node(node.op_type, inputs, outputs, name=name, **attributes)
    if not is_classifier(model):
        add("Identity", [prefix + "scores"], operator.outputs[0].full_name)
        return
    label, probabilities = operator.outputs
    if is_multi_label := isinstance(fitted_of(model).head, LabelHead):
        add("Identity", [prefix + "label"], label.full_name)
    else:
        labels = add_constant(prefix + "labels", _labels(operator))
        add("Gather", [labels, prefix + "class_index"], label.full_name)
    wanted = probabilities.type.to_onnx_type().tensor_type.elem_type
    values = prefix + "probabilities"
    if scope.get_options(model, {"raw_scores": False})["raw_scores"]:
        values = prefix + "scores"
        if len(model.classes_) == 2 and not is_multi_label:  # skl2onnx expects a column a class
            signs = np.array([-1, 1], helper.tensor_dtype_to_np_dtype(real))
            values = add("Mul", [values, add_constant(prefix + "signs", signs)], prefix + "signed")
    add("Cast", [values], probabilities.full_name, to=wanted)
