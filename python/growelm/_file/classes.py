"""Class labels as JSON, with their NumPy type."""

import re
from typing import Any

import numpy as np

from growelm._base.types import Array
from growelm._file.fields import Fields

_DTYPE = re.compile(
    r"[<>|](b1|[iu][1248]|f(2|4|8|16)|[US][1-9][0-9]{0,6}|O|[Mm]8\[([YMWDhms]|[munpfa]s)\])"
)
_MAX_BYTES = 2**28  # fixed-width text takes more memory than it does JSON


def describe(classes: Array) -> dict[str, Any]:
    return {"dtype": classes.dtype.str, "labels": _plain(classes)}


def restore(fields: Fields) -> Array:
    name, labels = fields.take("dtype", str), fields.take("labels", list)
    fields.require(_DTYPE.fullmatch(name), "dtype", f"a type for labels; got {name[:20]!r}")
    dtype = np.dtype(name)
    check_size(fields, "labels", len(labels), dtype)
    wanted = str if dtype.kind in "USO" else int
    fields.require(set(map(type, labels)) == {wanted}, "labels", f"a list of {wanted.__name__}")
    values = [label.encode("latin-1") for label in labels] if dtype.kind == "S" else labels
    try:
        with np.errstate(over="ignore"):
            classes = np.array(values, dtype=object).astype(dtype)
        are_exact = _plain(classes) == labels
    except OverflowError:
        are_exact = False
    fields.require(are_exact, "labels", f"values of type {name}")
    fields.require((classes[:-1] < classes[1:]).all(), "labels", "distinct and sorted")
    return classes


def check_size(fields: Fields, name: str, count: int, dtype: np.dtype[Any]) -> None:
    if count * dtype.itemsize > _MAX_BYTES:
        fields.refuse(name, f"is too large: the limit for labels is {_MAX_BYTES} bytes")


def _plain(classes: Array) -> list[Any]:
    """Strings or integers: scikit-learn takes floats as labels only if they are whole."""
    if classes.dtype.kind in "UO":
        return list(classes)
    if classes.dtype.kind == "S":
        return [label.decode("latin-1") for label in classes]
    return list(map(int, classes.astype(np.int64) if classes.dtype.kind in "Mm" else classes))
