"""An estimator's parameters as JSON. What JSON lacks is an object whose "type" says what it is."""

import math
from typing import Any

import numpy as np

from growelm._file import splitters
from growelm._file.fields import Fields
from growelm._fit.estimator import check_parameters

_INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
_FLOATS = ("float16", "float32", "float64")
_DTYPES = (*_FLOATS, "int16")
_SCALARS = ("bool", *_INTEGERS, *_FLOATS)
_TYPES = ("scalar", "scalar_type", "dtype", "dict", "random_state", "list", "tuple", "array")
_TYPES_OF_CV = ("scalar", "splitter", "splits")
_TYPES_IN_CV = ("scalar", "random_state", "integers")
_KEY_LENGTH = 624  # the words of a Mersenne Twister's state


def describe(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    return {name: _describe_value(name, value) for name, value in parameters.items()}


def restore(kind: Any, fields: Fields) -> Any:
    """An unfitted estimator. A parameter that is younger than the file takes its default."""
    known = kind().get_params(deep=False)
    names = [name for name in fields.names() if name in known]
    estimator = kind(**{name: _restore_value(fields, name, fields.take(name)) for name in names})
    try:
        check_parameters(estimator)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"a parameter is not valid: {error}") from error
    seed = estimator.random_state
    is_seed = seed is None or isinstance(seed, int | np.integer | np.random.RandomState)
    fields.require(is_seed, "random_state", "an integer, a RandomState or None")
    return estimator


def _describe_value(name: str, value: Any) -> Any:
    if isinstance(value, np.generic) and value.dtype.name in _SCALARS:
        plain = _describe_value(name, value.item())
        return {"type": "scalar", "name": value.dtype.name, "value": plain}
    if isinstance(value, float) and math.isfinite(value):
        return value
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, dict) or (name == "monotonic_cst" and hasattr(value, "keys")):
        items = [[_describe_value(name, part) for part in item] for item in dict(value).items()]
        return {"type": "dict", "items": items}
    if any(value is kind for kind in (np.float32, np.float64, np.int16)):
        return {"type": "scalar_type", "name": np.dtype(value).name}
    if isinstance(value, np.dtype):
        return {"type": "dtype", "name": value.name}
    if isinstance(value, np.random.RandomState):
        state: Any = value.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            return {
                "type": "random_state",
                "key": state["state"]["key"].astype(np.uint64),
                "position": state["state"]["pos"],
                "spare_gaussian": state["gauss"] if state["has_gauss"] else None,
            }
    if name == "cv" and (arguments := splitters.arguments_of(value)) is not None:
        described = {key: _describe_value(key, each) for key, each in arguments.items()}
        return {"type": "splitter", "name": type(value).__name__, "arguments": described}
    if name == "cv" and isinstance(value, list | tuple):
        return {"type": "splits", "splits": splitters.describe_splits(value)}
    if name in ("quantile", "monotonic_cst") and isinstance(value, list | tuple | np.ndarray):
        kind = (
            "array"
            if isinstance(value, np.ndarray)
            else "list"
            if isinstance(value, list)
            else "tuple"
        )
        return {"type": kind, "items": np.array(value).tolist()}
    if name == "test_fold":
        return {"type": "integers", "values": value.astype(np.float64)}
    raise ValueError(f"the file has no way to hold {name}={value!r}; change it with set_params.")


def _restore_value(parent: Fields, name: str, value: Any, kinds: tuple[str, ...] = _TYPES) -> Any:
    if not isinstance(value, dict):
        is_finite = not isinstance(value, float) or math.isfinite(value)
        parent.require(is_finite and not isinstance(value, list), name, "a single finite value")
        return value
    fields = parent.within(name, value)
    match fields.choice("type", _TYPES_OF_CV if name == "cv" and kinds is _TYPES else kinds):
        case "splitter":
            given = fields.section("arguments")
            arguments = {
                key: _restore_value(given, key, given.take(key), _TYPES_IN_CV)
                for key in given.names()
            }
            return splitters.splitter(fields, arguments)
        case "splits":
            return splitters.restore_splits(fields)
        case "integers":
            return splitters.restore_rows(fields, "values")
        case "scalar":
            return _restore_scalar(fields)
        case "scalar_type":
            return np.dtype(fields.choice("name", _DTYPES)).type
        case "dtype":
            return np.dtype(fields.choice("name", _DTYPES))
        case "list" | "tuple" | "array" as kind:
            items = [
                _restore_value(fields, "items", each, ()) for each in fields.take("items", list)
            ]
            return (
                np.array(items) if kind == "array" else tuple(items) if kind == "tuple" else items
            )
        case "dict":
            items = fields.take("items", list)
            are_pairs = all(type(item) is list and len(item) == 2 for item in items)
            fields.require(are_pairs, "items", "a list of pairs")
            return {
                _restore_value(fields, "items", key, ("scalar",)): _restore_value(
                    fields, "items", weight, ("scalar",)
                )
                for key, weight in items
            }
        case _:
            return _restore_random_state(fields)


def _restore_scalar(fields: Fields) -> Any:
    name = fields.choice("name", _SCALARS)
    scalar = np.dtype(name).type
    if name == "bool":
        return scalar(fields.flag("value"))
    if name in _INTEGERS:
        return scalar(fields.integer("value", np.iinfo(scalar).min, np.iinfo(scalar).max))
    value = fields.take("value", float)
    fields.require(abs(value) <= float(np.finfo(scalar).max), "value", name)
    return scalar(value)


def _restore_random_state(fields: Fields) -> np.random.RandomState:
    key = fields.array("key", _KEY_LENGTH, dtype="uint64")
    fields.require(0 < key.max() < 2**32, "key", "words of 32 bits, not all zero")
    position = fields.integer("position", 0, _KEY_LENGTH)
    spare = fields.take("spare_gaussian", float, type(None))
    fields.require(math.isfinite(spare or 0.0), "spare_gaussian", "finite")
    generator = np.random.RandomState(0)
    generator.set_state(
        ("MT19937", key.astype(np.uint32), position, int(spare is not None), spare or 0.0)
    )
    return generator
