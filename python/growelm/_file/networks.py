"""The "network" section of a file: all that prediction needs."""

from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._core import core
from growelm._features.encoding import Encoding, Kind
from growelm._file.fields import Fields
from growelm._model.network import Layers

_MOST_COLUMNS = 2**24
_KINDS = {
    "linear": Kind.LINEAR,
    "asinh": Kind.ASINH,
    "missing": Kind.MISSING,
    "equals": Kind.EQUALS,
    "lookup": Kind.LOOKUP,
}


def describe(network: Layers) -> dict[str, Any]:
    encoding = network.encoding
    kind, column, center, width, offset, gain = encoding.features.T
    name_of = {int(number): name for name, number in _KINDS.items()}
    return {
        "columns": {
            "count": encoding.n_columns,
            "names": encoding.names,
            "categories": encoding.categories,
        },
        "features": {
            "kind": [name_of[int(number)] for number in kind],
            "column": column.astype(np.uint64),
            "center": center,
            "width": width,
            "offset": offset,
            "gain": gain,
            "lookup": encoding.lookup,
        },
        "activation": network.activation,
        "dtype": network.dtype,
        "weights": network.weights,
        "biases": network.biases,
        "coef": network.coef,
        "intercept": network.intercept,
    }


def restore(fields: Fields) -> Layers:
    encoding = _restore_encoding(fields.section("columns"), fields.section("features"))
    activation = fields.choice("activation", core.ACTIVATIONS)
    biases = fields.array("biases", None, least=0 if activation == "gaussian" else -np.inf)
    weights = fields.array("weights", len(encoding.features), len(biases))
    intercept = fields.array("intercept", None)
    fields.require(len(intercept) > 0, "intercept", "at least one long")
    coef = fields.array("coef", len(biases), len(intercept))
    dtype = fields.choice("dtype", ("float64", "float32"))
    nodes = np.vstack([weights, biases])
    return Layers(encoding, activation, nodes, coef, intercept, dtype)


def _restore_encoding(columns: Fields, features: Fields) -> Encoding:
    count = columns.integer("count", 1, _MOST_COLUMNS)
    names = None if columns.is_null("names") else columns.texts("names", count)
    categories = None if columns.is_null("categories") else _restore_categories(columns, count)
    lookup = features.array("lookup", None)
    table = _restore_features(features, count, len(lookup))
    return Encoding(count, table, names, categories, lookup)


def _restore_categories(fields: Fields, count: int) -> tuple[tuple[str, ...] | None, ...]:
    def is_valid(values: Any) -> bool:
        is_text = type(values) is list and all(type(value) is str for value in values)
        return values is None or (is_text and len(set(values)) == len(values))

    columns = fields.take("categories", list)
    are_valid = len(columns) == count and all(map(is_valid, columns))
    fields.require(are_valid, "categories", "null or a list of distinct strings, for each column")
    return tuple(None if values is None else tuple(values) for values in columns)


def _restore_features(fields: Fields, n_columns: int, lookup_size: int) -> Floats:
    names = fields.texts("kind")
    fields.require(set(names) <= set(_KINDS), "kind", f"among {', '.join(_KINDS)}")
    kind = np.array([_KINDS[name] for name in names], dtype=np.float64)
    column = fields.array("column", len(kind), dtype="uint64")
    fields.require((column < n_columns).all(), "column", f"below {n_columns}")
    center, width, offset, gain = (
        fields.array(name, len(kind)) for name in ("center", "width", "offset", "gain")
    )
    fields.require((width > 0).all(), "width", "above 0")
    first, length = center[kind == Kind.LOOKUP], width[kind == Kind.LOOKUP]
    are_inside = (first >= 0) & (first % 1 == 0) & (length <= lookup_size - np.abs(first))
    fields.require(are_inside.all(), "lookup", "long enough for every feature that reads it")
    return np.column_stack([kind, column, center, width, offset, gain])
