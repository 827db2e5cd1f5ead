"""`cv` as plain values: one of scikit-learn's splitters by its arguments, or a list of splits."""

import inspect
from typing import Any

import numpy as np
from sklearn import model_selection

from growelm._base.types import Array
from growelm._file.fields import Fields

SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)


def arguments_of(value: Any) -> dict[str, Any] | None:
    """None for anything but those splitters themselves."""
    kind = type(value)
    if kind.__name__ not in SPLITTERS or kind is not getattr(model_selection, kind.__name__):
        return None
    held = getattr(value, "cvargs", {}) | vars(value)  # where the repeated ones keep n_splits
    return {name: held[name] for name in inspect.signature(kind).parameters}


def splitter(fields: Fields, arguments: dict[str, Any]) -> Any:
    kind = getattr(model_selection, fields.choice("name", SPLITTERS))
    try:
        return kind(**arguments)
    except TypeError as error:
        fields.refuse("arguments", f"do not suit the splitter: {error}")


def describe_splits(splits: Any) -> list[dict[str, Array]]:
    def rows(side: Any) -> Array:
        side = np.asarray(side)
        return (np.flatnonzero(side) if side.dtype == bool else side).astype(np.float64)

    return [{"training": rows(training), "held": rows(held)} for training, held in splits]


def restore_rows(fields: Fields, name: str) -> Array:
    rows = fields.array(name, None)
    fields.require(((rows % 1 == 0) & (np.abs(rows) < 2**53)).all(), name, "whole numbers")
    return rows.astype(np.int64)


def restore_splits(fields: Fields) -> list[tuple[Array, Array]]:
    splits = (fields.within("splits", each) for each in fields.take("splits", list))
    return [(restore_rows(each, "training"), restore_rows(each, "held")) for each in splits]
