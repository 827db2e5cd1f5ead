"""Finds a cell among a column's categories."""

import datetime as dt
from itertools import repeat
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.cells import as_number, spelling
from growelm._data.notices import shown
from growelm._data.texts import folded
from growelm._data.times import as_datetime, from_iso

UNKNOWN = -1


def _meaning(value: Any) -> Any:
    """What a CSV reader might make of it: 7 of "007", and 1 of "True". Integers stay exact."""
    number = as_number(value)
    if number is None:
        return from_iso(value) if isinstance(value, str) else as_datetime(value)
    if not abs(number) < np.inf:
        return None
    try:
        return int(value) if number == int(number) else number
    except ValueError:
        return number


def _coarse(meaning: Any) -> Any:
    """0.1 is one category in float32 and in float64."""
    is_fraction = isinstance(meaning, float) and meaning != int(meaning)
    return ("float32", float(np.float32(meaning))) if is_fraction else None


def _folded(text: str) -> Any:
    meaning = _meaning(text)
    return " ".join(folded(text).split()) if meaning is None else meaning


class Codebook:
    """A column's known categories. Its tables are built at first use, and kept for later rows."""

    def __init__(self, known: tuple[str, ...], *, were_text: bool, is_free: bool) -> None:
        """In free text, no cell is a slip for a known one."""
        self._known, self._were_text, self._is_free = known, were_text, is_free
        self.by_text = dict(zip(known, range(len(known)), strict=True))
        # Not cached_property: before Python 3.12 it takes a lock, which a fork could inherit held.
        self._by_meaning: dict[Any, list[int]] | None = None
        self._by_folded: dict[Any, str] | None = None

    def codes(self, values: Array) -> tuple[Floats, str | None]:
        """The codes of distinct objects, and the first doubt about one."""
        codes, doubts = np.fromiter(map(self.by_text.get, values, repeat(UNKNOWN)), float), []
        for place in np.flatnonzero(codes == UNKNOWN).tolist():
            codes[place], doubt = self.find(values[place])
            doubts.append(doubt)
        return codes, next(filter(None, doubts), None)

    def find(self, value: Any) -> tuple[int, str | None]:
        """For a value that is not in `by_text`: its code, and a doubt about that."""
        if isinstance(value, str) and self._were_text:
            return UNKNOWN, None if self._is_free else self._near_miss(value)
        same = self._with_meaning_of(value)
        code = self.by_text.get(spelling(value), same[0] if same else UNKNOWN)
        if len(same) < 2 or isinstance(value, dt.date):
            return code, None
        first, second = (shown(self._known[each]) for each in same[:2])
        return code, (
            f"has {shown(value)}, which could be the category {first} or {second}. "
            "Read the column as text, as with read_csv(..., dtype=str)."
        )

    def _with_meaning_of(self, value: Any) -> list[int]:
        if self._by_meaning is None:
            table: dict[Any, list[int]] = {}
            for code, meaning in enumerate(map(_meaning, self._known)):
                for key in {meaning, _coarse(meaning)} - {None}:
                    table.setdefault(key, []).append(code)
            self._by_meaning = table
        meaning = _meaning(value)
        return self._by_meaning.get(meaning) or self._by_meaning.get(_coarse(meaning), [])

    def _near_miss(self, text: str) -> str | None:
        if self._by_folded is None:
            self._by_folded = dict(zip(map(_folded, self._known), self._known, strict=True))
        if (near := self._by_folded.get(_folded(text))) is None:
            return None
        return (
            f"has {shown(text)} where fit saw {shown(near)}, so it counts as an unknown category. "
            "Spell it as in training."
        )
