"""Decides in `fit` what kind each column is. docs/columns.md states the rules for users."""

import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.cells import Cells, Text, as_number
from growelm._data.frames import Table
from growelm._data.notices import Notices, Say, shown
from growelm._data.times import as_datetime
from growelm._features import advice, units
from growelm._features.column_readers import (
    reader_for,
    refuse_infinity,
    tell_if_digits_are_lost,
    without_unit,
)
from growelm._features.columns import KINDS, Reading, Zone

_PROBES = 200  # distinct values, which spare most text a full try at parsing
_FEW_VALUES = 8  # so many lose nothing as categories
_VALUES_TO_A_WORD, _MAX_STRAY_ROWS = 10, 0.05
_NEARLY_ALL = 0.9
_MIN_CODE_LENGTH, _MAX_EXACT_DIGITS = 5, 15
_ROWS_TO_LEARN_A_VALUE = 10
_LEADING_ZERO, _WHOLE = re.compile(r"0\d"), re.compile(r"[-+]?\d+(\.0)?")
_MIN_UNIX_TIME = 1e8  # 1973. Smaller numbers are more likely days, or digits such as 20240131


class Decided(NamedTuple):
    reading: Reading
    column: Array | Text
    was_asked: bool

    def take(self, rows: Array) -> "Decided":
        if not isinstance(self.column, Text):
            return self._replace(column=self.column[rows])
        cells = Cells(np.array(self.column.values, object), self.column.index, "text")
        return self._replace(column=cells.take(rows).text())


def check_column_kinds(asked: Any) -> None:
    if asked is not None and not isinstance(asked, Mapping):
        raise ValueError(f"column_kinds must be a dict or None; got {shown(asked)}.")
    for key, kind in (asked or {}).items():
        is_key = isinstance(key, str | numbers.Integral) and not isinstance(key, bool)
        if not is_key or not isinstance(kind, str) or kind not in KINDS:
            raise ValueError(
                f"column_kinds maps a column's name or position to one of {KINDS}; "
                f"got {shown(key)}: {shown(kind)}."
            )


def by_position(asked: Mapping[Any, Any] | None, table: Table, name: str) -> dict[int, Any]:
    """The parameter of this name, whose keys are columns' names or positions."""
    width, found = table.shape[1], dict[int, Any]()
    places: dict[Any, int] = {place: place % width for place in range(-width, width)}
    labels = table.names or (() if table.frame is None else table.frame.columns)
    for key, kind in (asked or {}).items():
        place = labels.index(key) if key in labels else places.get(key)
        if place is None:
            has = f"the columns {shown(list(labels))}" if labels else f"{width} unnamed columns"
            raise ValueError(f"{name} names {key!r}, but X has {has}.")
        if found.setdefault(place, kind) != kind:
            what = "kinds" if isinstance(kind, str) else "signs"
            raise ValueError(f"{name} gives column {table.label(place)!r} two {what}.")
    return found


def decide_columns(
    table: Table,
    asked: Mapping[Any, str] | None,
    skipped: set[int],
    rows: Array,
    weights: Floats,
    notices: Notices,
) -> list[Decided]:
    """Only these `rows` count, with these positive `weights`."""
    kinds, columns = by_position(asked, table, "column_kinds"), []
    nothing = np.full(len(rows), np.nan)
    for j in range(table.shape[1]):
        if kinds.get(j, "ignore" if j in skipped else None) == "ignore":
            reason = "column_kinds says to ignore it" if j in kinds else "time_limit left no room"
            reading = Reading("ignore", unused=reason)
            columns.append(Decided(reading, nothing, True))
            continue
        cells, label = table.cells(j), table.label(j)
        cells = cells if len(rows) == table.shape[0] else cells.take(rows)
        columns.append(_decide(cells, kinds.get(j), label, weights, notices.about(label)))
    return columns


def _decide(
    cells: Cells, asked: str | None, label: str | int, weights: Floats, say: Say
) -> Decided:
    unit = _unit(cells, asked, weights)
    kind = asked or ("number" if unit else _inferred(cells, label, weights, say))
    reading = Reading(kind, cells.held, unit=unit)
    column: Array | Text
    if kind in ("category", "text"):
        tell_if_digits_are_lost(cells, say)
        column = cells.text()
        missing = column.index < 0
    else:
        if kind == "time":
            reading = replace(reading, zone=_zone(cells, label, say))
        _require_readable(without_unit(cells, unit), kind, label)
        column = reader_for(reading, label).read(cells, say)
        refuse_infinity(column, label)
        missing = np.isnan(column)
        if kind == "number" and cells.index is None and cells.values.dtype.kind in "fiu":
            column = cells.values  # a narrower type, or a mapped file, is not held in float64
    share = float(np.average(missing, weights=weights))
    return Decided(replace(reading, missing=share), column, asked is not None)


def _unit(cells: Cells, asked: str | None, weights: Floats) -> str | None:
    """A few values lose nothing as categories."""
    is_open = asked is None and not cells.is_categorical and len(cells.values) > _FEW_VALUES
    if cells.held != "text" or cells.index is None or not (is_open or asked == "number"):
        return None
    totals = np.bincount(cells.index + 1, weights, len(cells.values) + 1)[1:]
    return units.shared_unit(map(str, cells.values), totals, are_numbers=asked == "number")


def _require_readable(cells: Cells, kind: str, label: str | int) -> None:
    read, cure = (
        (as_datetime, advice.to_times) if kind == "time" else (as_number, advice.to_numbers)
    )
    if cells.held == "text" and all(read(value) is None for value in cells.values):
        raise ValueError(
            f"Column {label!r} is to be read as a {kind}, but has only cells such as "
            f"{shown(cells.values[0])}. {cure(label)}"
        )


def _zone(cells: Cells, label: str | int, say: Say) -> Zone:
    if cells.held in ("numbers", "durations"):
        largest = np.fmax.reduce(np.abs(cells.numbers()[0]), initial=0)
        if 0 < largest < _MIN_UNIX_TIME:
            say(
                f"has numbers such as {largest:.10g}, which are read as seconds since 1970. If "
                f"they are not, use pd.to_datetime(X[{label!r}], unit=... or format=...)."
            )
        return None
    stamps = cells.stamps()[0]
    offsets = np.unique(stamps.offsets[~np.isnan(stamps.offsets)]).astype(int).tolist()
    return stamps.zone or tuple(offsets) or None


def _inferred(cells: Cells, label: str | int, weights: Floats, say: Say) -> str:
    if cells.is_categorical:
        return "category"
    if cells.held == "times":
        return "time"
    if cells.held == "numbers":
        _tell_if_dates(cells, label, say)
    if cells.held != "text":
        return "number"

    text = cells.text()
    totals = np.bincount(text.index + 1, weights, len(text.values) + 1)[1:]
    probes = text.values[:: len(text.values) // _PROBES + 1]
    if not _nearly_all(advice.is_formatted_time, probes):
        kind = _kind_of_digits(text.values, totals, probes, cells.is_untyped, label, say)
        if kind:
            return kind
    if _readable(_as_time, text.values, totals, probes) is not None:
        return "time"
    for looks_so, what, cure, least in (
        (advice.is_formatted_time, "times", advice.to_times, 2),
        (advice.is_formatted_number, "numbers", advice.to_numbers, _FEW_VALUES + 1),
    ):
        like = [value for value in probes if looks_so(value)]
        is_many = len(text.values) >= least or len(text.values) > len(text.index) / 2
        if is_many and 2 * len(like) > len(probes):
            unread = (value for value in like if as_number(value) is None)
            if example := next(unread, like[0] if what == "times" else None):
                say(
                    f"is read as categories or text, but looks like {what}, such as "
                    f"{shown(example)}. "
                    f"{cure(label)} To keep it as it is, {advice.to_kind(label, 'category')}."
                )
    return "category"


def _nearly_all(holds: Callable[[str], bool], texts: list[str]) -> bool:
    return sum(map(holds, texts)) >= _NEARLY_ALL * len(texts)


def _as_time(text: str) -> Any:
    """Eight digits alone could be anything."""
    return None if text.strip().isdigit() else as_datetime(text)


def _as_quantity(text: str) -> float | None:
    return as_number(text) if any(map(str.isdigit, text)) else None


def _readable(
    read: Callable[[str], Any], values: list[str], totals: Array, probes: list[str]
) -> Array | None:
    """Which values `read` takes, if the others are only blanks and a few stray words."""
    if 2 * sum(read(value) is not None for value in probes) < len(probes) - _FEW_VALUES:
        return None
    is_read = np.array([read(value) is not None for value in values])
    stray = [i for i in np.flatnonzero(~is_read) if values[i].strip().lower() not in ("", "nan")]
    # Beside a few numbers, "3+" is one more level, and "?" is a gap.
    are_rare_words = totals[stray].sum() <= _MAX_STRAY_ROWS * totals.sum() and not any(
        re.search(r"\d", values[i]) for i in stray
    )
    is_clear = are_rare_words or _VALUES_TO_A_WORD * len(stray) <= is_read.sum()
    return is_read if is_read.any() and is_clear else None


def _kind_of_digits(
    values: list[str],
    totals: Array,
    probes: list[str],
    is_untyped: bool,
    label: str | int,
    say: Say,
) -> str | None:
    """For text that is, but for stray words, all numbers: whether they are quantities or codes."""
    if (is_read := _readable(_as_quantity, values, totals, probes)) is None:
        return None
    digits = [value.strip() for value, read in zip(values, is_read, strict=True) if read]
    words = [value for value, read in zip(values, is_read, strict=True) if not read]
    has_words = any(word.strip().lower() not in ("", "nan") for word in words)
    are_whole, lengths = all(map(_WHOLE.fullmatch, digits)), set(map(len, digits))
    example, as_numbers = shown(digits[len(digits) // 2]), advice.to_kind(label, "number")
    rows_a_value = totals[is_read].sum() / len(digits)
    are_alike = len(lengths) == 1 and all(map(str.isdigit, digits))
    is_padded = are_whole and any(map(_LEADING_ZERO.match, digits))
    is_long = are_whole and max(lengths) > _MAX_EXACT_DIGITS
    if (
        is_padded
        or is_long
        or (are_alike and max(lengths) >= _MIN_CODE_LENGTH and rows_a_value >= 2)
    ):
        could_be_quantities = (is_untyped and not is_padded) or not (are_alike or is_long)
        if has_words or (could_be_quantities and rows_a_value < _ROWS_TO_LEARN_A_VALUE):
            say(f"is read as codes, such as {example}. If they are quantities, {as_numbers}.")
        return "category"
    are_spelled_apart = rows_a_value >= 2 and len({repr(float(each)) for each in digits}) < len(
        digits
    )
    if has_words or (is_untyped and not are_spelled_apart):
        return "number"
    if len(digits) <= _FEW_VALUES and rows_a_value >= 2:
        return "category"
    if are_whole or are_spelled_apart:
        is_code = are_alike and max(lengths) >= _MIN_CODE_LENGTH - 1
        if len(digits) > 2 and not is_code and rows_a_value < _ROWS_TO_LEARN_A_VALUE:
            say(
                f"is text, so its numbers, such as {example}, are read as categories, and many are "
                f"too rare to learn. If they are quantities, {as_numbers}."
            )
        return "category"
    say(
        f"is text such as {example}, and is read as numbers. To confirm that, convert it or "
        f"{as_numbers}; if they are codes, {advice.to_kind(label, 'category')}."
    )
    return "number"


def _tell_if_dates(cells: Cells, label: str | int, say: Say) -> None:
    x = cells.numbers()[0]
    low, high = np.fmin.reduce(x, initial=np.inf), np.fmax.reduce(x, initial=0)
    if not any(19 * unit < low < high < 21 * unit for unit in (1e6, 1e8, 1e10, 1e12)):
        return
    values = np.unique(x[~np.isnan(x)])
    spelled = [f"{value:.15g}" for value in values[:: len(values) // _PROBES + 1]]
    if len(values) > _FEW_VALUES and all(map(advice.is_formatted_time, spelled)):
        say(
            f"is read as numbers, but looks like dates, such as {spelled[0]}. Convert them with "
            f"pd.to_datetime(X[{label!r}], format=...), or {advice.to_kind(label, 'number')}."
        )
