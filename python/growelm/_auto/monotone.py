"""Reads `monotonic_cst`. The terms keep the constraints: see `signs` in terms/terms.hpp."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from growelm._data.frames import Table
from growelm._data.notices import shown
from growelm._features.kinds import Decided, by_position
from growelm._targets import Targets, Values


def check_constraints(asked: Any) -> None:
    if asked is None:
        return
    signs = list(asked.values()) if isinstance(asked, Mapping) else np.array(asked, object).tolist()
    if not isinstance(signs, list) or not all(
        isinstance(sign, numbers.Real | np.bool_) and float(sign) in (-1, 0, 1) for sign in signs
    ):
        raise ValueError(
            "monotonic_cst must be a dict from a column's name or position to -1, 0 or 1, or a "
            f"list with one of those for each column; got {shown(asked)}."
        )


def column_signs(
    asked: Any, table: Table, columns: list[Decided], targets: Targets
) -> dict[int, int]:
    """By position: 1 if predictions may only rise with the column, and -1 if they may only fall."""
    if asked is not None and not hasattr(asked, "keys") and len(asked) != len(columns):
        raise ValueError(
            f"monotonic_cst has {len(asked)} entries, but X has {len(columns)} columns."
        )
    pairs = (
        dict(asked) if hasattr(asked, "keys") else dict(enumerate(() if asked is None else asked))
    )
    by_key = by_position(pairs, table, "monotonic_cst") if hasattr(asked, "keys") else pairs
    signs = {j: int(sign) for j, sign in by_key.items() if sign}
    if signs and not isinstance(targets, Values) and targets.n_outputs > 1:
        raise ValueError(
            "monotonic_cst is for values or two classes: not more, or a multi-label y."
        )
    for j in signs:
        if (kind := columns[j].reading.kind) in ("category", "text"):
            raise ValueError(
                f"monotonic_cst constrains column {table.label(j)!r}, which is read as a {kind} "
                "and so has no order. Give it as numbers, with the kind 'number' in column_kinds "
                "if need be."
            )
    return signs
