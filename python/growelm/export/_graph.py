"""A network's arithmetic as ONNX operators, each of which means the same from opset 13 on."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from growelm._base.types import Array, Floats
from growelm._features.encoding import Encoding, Kind
from growelm._model.imputation import DRAWS, Imputation
from growelm._model.layers import Layers

_OPSET, _IR_VERSION = 17, 8


class Graph:
    """Collects operators. Its input is called "X"."""

    def __init__(self, dtype: str, n_columns: int) -> None:
        self.dtype = np.dtype(dtype)
        self.real_type = helper.np_dtype_to_tensor_dtype(self.dtype)
        self.index_type = TensorProto.INT64
        self.rows = "X"  # what the network reads
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._input = helper.make_tensor_value_info("X", self.real_type, ["N", n_columns])

    def __call__(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Adds an operator, and names its result. An input is such a name, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def rounded(self, values: Array) -> Array:
        with np.errstate(over="ignore"):  # the check of precision reports it
            return values.astype(self.dtype)

    def model(self, outputs: dict[str, tuple[int, list[str | int]]]) -> ModelProto:
        """`outputs` gives each one's element type and shape."""
        declared = [helper.make_tensor_value_info(name, *kind) for name, kind in outputs.items()]
        graph = helper.make_graph(self.nodes, "growelm", [self._input], declared, self.constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)

    def centred(self, x: str, center: Floats) -> str:
        """In two steps, since the part of a centre that float32 drops may matter."""
        high = self.rounded(center)
        return self("Sub", self("Sub", x, high), center - high)

    def find(self, keys: Array, key: str) -> str:
        """Its place among these sorted ones, or else their number. A binary search."""
        steps = 2 ** np.arange(len(keys).bit_length())[::-1]
        padded = self.constant(np.r_[keys, np.full(2 * steps[0] - len(keys), 2**62)])
        place = self("Mul", key, 0)
        for step in steps:
            probe = self("Add", place, step)
            place = self("Where", self("Less", key, self("Gather", padded, probe)), place, probe)
        return self("Where", self("Equal", self("Gather", padded, place), key), place, len(keys))

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        return self.constant(self.rounded(array) if array.dtype.kind == "f" else array)

    def constant(self, array: Array) -> str:
        """In the array's own type."""
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def add_network(graph: Graph, network: Layers) -> None:
    """Computes "scores", which is `network.predict(X)`."""
    if not (imputation := network.imputation):
        graph("Identity", _predictions(graph, network), output="scores")
        return
    # One more row, of gaps, spares the runtimes empty tensors, which some get wrong.
    X = graph("Concat", "X", np.full((1, network.encoding.n_columns), np.nan), axis=0)
    places, is_new, completed = _completed(graph, X, imputation, network.encoding.n_columns)
    graph.rows = graph("Concat", X, completed, axis=0)
    scores = _predictions(graph, network)
    count, m = graph("Gather", graph("Shape", X), [0]), len(network.intercept)
    draws = graph("Reshape", graph("Slice", scores, count, [2**62]), [DRAWS, -1, m])
    means = _averaged(graph, draws, imputation.average)
    if imputation.shifts.any():
        counted = graph(
            "Cast", graph("Gather", is_new, imputation.columns, axis=1), to=graph.real_type
        )
        means = graph("Add", means, graph("MatMul", counted, imputation.shifts))
    plain = graph("Slice", scores, [0], count)
    scores = graph("ScatterND", plain, places, _limited(graph, means, network))
    graph("Slice", scores, [0], [-1], output="scores")


def _completed(
    graph: Graph, X: str, imputation: Imputation, n_columns: int
) -> tuple[str, str, str]:
    """The places of the rows with new cells; a mask of those cells; the rows for each draw."""
    is_imputed = np.isin(np.arange(n_columns), imputation.columns)
    sizes, values = np.zeros(n_columns), np.zeros((DRAWS, 1, n_columns))
    sizes[imputation.columns], values[:, 0, imputation.columns] = (
        imputation.sizes,
        imputation.values,
    )
    is_outside = graph("Or", graph("Less", X, 0.0), graph("GreaterOrEqual", X, sizes))
    is_gap = graph("And", graph("Not", graph("Equal", X, X)), is_imputed)
    is_new = graph("Or", is_gap, graph("And", is_outside, sizes > 0))
    counts = graph("ReduceSum", graph("Cast", is_new, to=graph.index_type), [1], keepdims=0)
    places = graph("Transpose", graph("NonZero", counts))
    is_new, rows = (graph("Gather", each, graph("Reshape", places, [-1])) for each in (is_new, X))
    return places, is_new, graph("Reshape", graph("Where", is_new, values, rows), [-1, n_columns])


def _averaged(graph: Graph, draws: str, average: str) -> str:
    """As `Imputation.averaged`, over the first axis."""
    if average == "values":
        return graph("ReduceSum", graph("Div", draws, float(DRAWS)), [0], keepdims=0)
    if average == "sigmoid":
        draws = graph("Mul", graph("Unsqueeze", draws, [3]), [0.0, 1.0])
    logs = graph("LogSoftmax", draws, axis=3 if average == "sigmoid" else 2)
    # ReduceLogSumExp takes its axes in different ways in different opsets.
    logs = graph("Gather", graph("Sub", logs, graph("LogSoftmax", logs, axis=0)), 0)
    if average == "sigmoid":
        return graph("Sub", *(graph("Gather", logs, k, axis=2) for k in (1, 0)))
    return graph("Sub", logs, np.log(DRAWS))


def _limited(graph: Graph, total: str, network: Layers) -> str:
    if network.link.limits is None:
        return total
    floor, ceiling = network.link.inner_bounds(len(network.intercept), graph.dtype)
    total = graph("Where", graph("Less", total, floor), floor, total)  # Max need not pass NaN on
    return graph("Where", graph("Greater", total, ceiling), ceiling, total)


def _predictions(graph: Graph, network: Layers) -> str:
    features = _encode(graph, network.encoding)
    # Zero, or NaN for a row that predict would refuse: an activation might clamp that away.
    alarm = graph("Gemm", graph("Sub", features, features), np.ones((network.n_features, 1)))
    if np.isfinite(limit := network.encoding.limit):
        features = graph("Min", graph("Max", features, -limit), limit)
    # The columns' means move into the intercept, which is added last: smaller sums round less.
    means = graph.rounded(network.run("hidden", network.synthetic_rows(64)).mean(axis=0))
    sums, ends = alarm, np.cumsum(list(map(len, network.terms)))
    for term, own in zip(network.terms, np.split(means, ends[:-1]), strict=True):
        if len(term):
            sums = graph("Gemm", graph("Sub", term.to_onnx(graph, features), own), term.coef, sums)
    total = graph("Add", sums, network.intercept + means @ network.coef)
    link, m = network.link, len(network.intercept)
    total = _limited(graph, graph("Exp", total) if link.is_log else total, network)
    if link.rising:
        ordered = graph("TopK", total, np.array([m], np.int64), largest=0)
        graph.nodes[-1].output.append(ordered + "_places")
        total = graph("Gather", ordered, np.argsort(link.rising).astype(np.int64), axis=1)
    return total


def add_classes(graph: Graph, labels: Array, inverse_temperature: float) -> None:
    """Computes "class_index", "label" and "probabilities" from "scores"."""
    logits = graph("Mul", "scores", [0.0, 1.0]) if len(labels) == 2 else "scores"
    graph("ArgMax", logits, axis=1, keepdims=0, output="class_index")
    graph("Gather", labels, "class_index", output="label")
    graph("Softmax", graph("Mul", logits, inverse_temperature), axis=1, output="probabilities")


def add_labels(graph: Graph, inverse_temperature: Floats) -> None:
    """Computes "label" and "probabilities" from "scores", with a column for each label."""
    graph("Cast", graph("Greater", "scores", 0.0), to=TensorProto.INT64, output="label")
    graph("Sigmoid", graph("Mul", "scores", inverse_temperature), output="probabilities")


def _encode(graph: Graph, encoding: Encoding) -> str:
    """The features are computed kind by kind, and then put in their order."""
    kinds, _, _, _, offset, gain = encoding.features.T
    parts, table = [], _with_dials(graph, encoding.dials) if len(encoding.dials) else graph.rows
    for kind in np.unique(kinds):
        _, column, center, width, _, _ = encoding.features[kinds == kind].T
        x = graph("Gather", table, column.astype(np.int64), axis=1)
        if kind == Kind.MISSING:
            parts.append(graph("Where", graph("Equal", x, x), 0.0, 1.0))
        elif kind == Kind.EQUALS:
            parts.append(graph("Where", graph("Equal", x, center), 1.0, 0.0))
        elif kind == Kind.LOOKUP:
            parts.append(_look_up(graph, x, center, width, encoding.lookup))
        else:
            g = graph("Div", graph.centred(x, center), width)
            g = _asinh(graph, g) if kind == Kind.ASINH else g
            parts.append(
                graph("Where", graph("Equal", x, x), g, 0.0) if encoding.takes_missing else g
            )
    features = graph("Concat", *parts, axis=1) if len(parts) > 1 else parts[0]
    if (np.diff(kinds) < 0).any():
        features = graph("Gather", features, np.argsort(np.argsort(kinds, kind="stable")), axis=1)
    if offset.any() or (gain != 1).any():
        return graph("Mul", graph("Sub", features, offset), gain)
    return features


def _with_dials(graph: Graph, dials: Floats) -> str:
    """X, and after it the dials' slots. They are found in float64, whatever the graph's type."""
    column, origin, step, slots, wraps = dials.T

    def real(values: Any) -> str:
        return graph("Cast", values, to=TensorProto.DOUBLE)

    def exact(values: Floats) -> str:
        return graph.constant(np.array(values, np.float64))

    x = graph("Gather", graph.rows, column.astype(np.int64), axis=1)
    is_finite = graph("Equal", graph("Sub", x, x), 0.0)
    place = graph(
        "Div", graph("Sub", real(graph("Where", is_finite, x, 0.0)), exact(origin)), exact(step)
    )
    low, high = np.where(wraps, -(2.0**52), 0), np.where(wraps, 2.0**52, slots - 1)
    place = graph("Min", graph("Max", place, exact(low)), exact(high))
    # Older runtimes have no Floor in float64, and a cast rounds towards zero.
    whole = graph("Cast", place, to=TensorProto.INT64)
    over = graph("Cast", graph("Greater", real(whole), place), to=TensorProto.INT64)
    slot = graph("Mod", graph("Sub", whole, over), slots.astype(np.int64))
    found = graph("Where", is_finite, graph("Cast", slot, to=graph.real_type), x)
    return graph("Concat", graph.rows, found, axis=1)


def _asinh(graph: Graph, x: str) -> str:
    if graph.dtype == np.float32:
        return graph("Asinh", x)
    # ONNX Runtime has no Asinh in float64.
    root = graph("Sqrt", graph("Add", graph("Mul", x, x), 1.0))
    return graph("Mul", graph("Sign", x), graph("Log", graph("Add", graph("Abs", x), root)))


def _look_up(graph: Graph, x: str, first: Floats, length: Floats, table: Floats) -> str:
    is_known = graph("And", graph("GreaterOrEqual", x, 0.0), graph("Less", x, length))
    code = graph("Cast", graph("Where", is_known, x, 0.0), to=TensorProto.INT64)
    values = graph("Gather", table, graph("Add", code, first.astype(np.int64)))
    return graph("Where", is_known, values, 0.0)
