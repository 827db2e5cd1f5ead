"""Numbers that are written with a unit, such as "1498 CC", "12.5%" or "$40"."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from growelm._base.types import Array

_MONEY = "$¢£¤¥\u20a0-\u20c0"
# No comma, whose meaning depends on the locale, and no leading zero, which marks a code.
_QUANTITY = re.compile(
    rf"(?P<sign>[-+]?)(?P<money>[{_MONEY}]?)\s?"
    r"(?P<minus>-?)(?P<digits>(0|[1-9]\d{0,14})(\.\d+)?|\.\d+)\s?"
    rf"(?P<unit>(?:[^\W\d_]|[%‰°{_MONEY}])(?:[^\W\d_]|[/. ]){{0,15}})?",
)
_CODE = re.compile(r"\d+[A-Z]")
_NEARLY_ALL, _ROWS_TO_LEARN_A_VALUE = 0.95, 30


def _parsed(text: str) -> tuple[str, str] | None:
    """The number as text, and the unit."""
    if not (found := _QUANTITY.fullmatch(text.strip())) or (found["sign"] and found["minus"]):
        return None
    return found["sign"] + found["minus"] + found["digits"], found["money"] + (found["unit"] or "")


def shared_unit(values: Iterable[str], totals: Array, *, are_numbers: bool) -> str | None:
    """That of nearly all rows, if every value that has a digit is a quantity.

    Unless they `are_numbers` by the user's word, none may be a code such as "12B", nor a bare
    number, which may be on another scale, as 950 is beside "1.2K".
    """
    rows: Counter[str] = Counter()
    for value, total in zip(values, totals, strict=True):
        found = _parsed(value)
        if not found and not re.search(r"\d", value):
            continue
        is_plain = found and (found[1] or float(found[0]) == 0) and not _CODE.fullmatch(value)
        if not found or not (is_plain or are_numbers):
            return None
        rows[found[1]] += total
    unit = max(filter(None, rows), key=rows.__getitem__, default=None)
    if not unit:
        return None
    # The other cells become missing. Where values recur that much, categories lose less.
    are_common = totals.sum() >= _ROWS_TO_LEARN_A_VALUE * len(totals) and not are_numbers
    return (
        unit
        if rows[unit] + rows[""] >= (1 - 1e-9 if are_common else _NEARLY_ALL) * totals.sum()
        else None
    )


def without_unit(cell: Any, unit: str) -> Any:
    """A cell in another unit stays as it is, so it is no number. Case counts, as in mW and MW."""
    found = _parsed(cell) if isinstance(cell, str) else None
    return found[0] if found and found[1] == unit else cell
