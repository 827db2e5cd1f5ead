"""A column's cells, free of their container, and what they are as numbers, times or categories."""

import datetime as dt
import numbers
import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data import times

Held = Literal["numbers", "durations", "times", "text"]
_NUMBERS = (numbers.Real, np.bool_, Decimal)
_DURATIONS = (dt.timedelta, dt.time, np.timedelta64)
_WORDS = {"true": 1, "false": 0, "": np.nan}


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def as_number(value: Any) -> float | None:
    """NaN for blank text, and None for what is no number."""
    try:
        if isinstance(value, str):  # Python's own "1_000" is more likely a code
            word = _WORDS.get(value.strip().lower())
            return word if word is not None or "_" in value else float(value)
        return float(value) if isinstance(value, _NUMBERS) else None
    except ValueError:
        return None
    except OverflowError:
        return np.inf


def spelling(value: Any) -> str:
    """One category however it is typed: a missing cell turns a column of 3s into 3.0s."""
    if isinstance(value, dt.timedelta):  # as pandas spells it
        clock = (dt.datetime.min + dt.timedelta(0, value.seconds, value.microseconds)).time()
        return f"{value.days} days {'+' * (value.days < 0)}{clock}"
    is_number = isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64)
    is_whole = is_number and abs(value) < np.inf and value == int(value)
    return str(int(value)) if is_whole else str(value)


class Stamps(NamedTuple):
    seconds: Floats  # since 1970 in UTC; NaN if missing
    offsets: Floats  # of each one's clock; NaN if it has no zone
    zone: str | None  # if all share one that has a name


class Text(NamedTuple):
    """A column of categories: the sorted distinct values, and each row's index (-1 if missing)."""

    values: list[str]
    index: Array  # type: ignore[assignment]


@dataclass(frozen=True)
class Cells:
    """Row i holds values[index[i]], and nothing where that index is -1. Objects are distinct."""

    values: Array
    index: Array | None  # None if there is a value for each row
    held: Held
    is_categorical: bool = False  # by its dtype
    is_untyped: bool = False  # an array of strings, which is what NumPy makes of mixed rows
    zone: str | None = None
    offsets: Floats | None = None  # of datetime64 values with a zone, which are in UTC

    @classmethod
    def of(cls, array: Array) -> "Cells":
        kind = array.dtype.kind
        if kind in "fiubmM":
            return cls(array, None, {"M": "times", "m": "durations"}.get(kind, "numbers"))  # type: ignore[arg-type]
        if kind == "c":
            raise ValueError("Complex data not supported.")
        return replace(cls.of_objects(array.tolist()), is_untyped=kind in "US")

    @classmethod
    def of_objects(cls, cells: list[Any]) -> "Cells":
        try:
            places: dict[Any, int] = dict.fromkeys(cells, 0)
        except TypeError as error:
            raise TypeError(
                f"Every cell of the X argument must be a string, a boolean or a number: {error}."
            ) from error
        present = [value for value in places if type(value) is str or not is_missing(value)]
        places.update(zip(present, range(1, len(present) + 1), strict=True))
        index = np.fromiter(map(places.get, cells), np.int64, len(cells)) - 1
        types = set(map(type, present))
        if any(issubclass(kind, bytes) for kind in types):
            present = [
                each.decode(errors="backslashreplace") if isinstance(each, bytes) else each
                for each in present
            ]
        return cls(np.fromiter(present, object, len(present)), index, _held_by(types))

    def spread(self, by_value: Array, gap: Any = np.nan) -> Array:
        """From something for each value, to the same for each row."""
        return by_value if self.index is None else np.append(by_value, gap)[self.index]

    def take(self, rows: Array) -> "Cells":
        if self.index is None:
            offsets = None if self.offsets is None else self.offsets[rows]
            return replace(self, values=self.values[rows], offsets=offsets)
        used, index = np.unique(self.index[rows], return_inverse=True)
        return replace(self, values=self.values[used[used >= 0]], index=index - int(used[0] < 0))

    def numbers(self) -> tuple[Floats, Array]:
        """Each value as a float, with times in seconds; and the places of those that are none."""
        if self.held == "times":
            stamps, unread = self.stamps()
            return stamps.seconds, unread
        if self.values.dtype != object:
            timed = self.held == "durations"
            floats = times.array_seconds(self.values) if timed else self.values
            return floats.astype(np.float64, copy=False), np.empty(0, np.intp)
        read = times.duration_seconds if self.held == "durations" else as_number
        found = np.fromiter(map(read, self.values), object, len(self.values))
        return found.astype(np.float64), np.flatnonzero(np.equal(found, None))  # type: ignore[call-overload]

    def stamps(self) -> tuple[Stamps, Array]:
        """Each value as a time, and the places of those that are none."""
        if self.values.dtype.kind == "M":
            seconds = times.array_seconds(self.values)
            offsets = np.full(len(seconds), np.nan) if self.offsets is None else self.offsets
            return Stamps(seconds, offsets, self.zone), np.empty(0, np.intp)
        moments = list(map(times.as_datetime, self.values))
        unread = [
            place
            for place, (moment, value) in enumerate(zip(moments, self.values, strict=True))
            if moment is None and str(value).strip().lower() not in ("", "nan", "nat")
        ]
        names = {
            times.zone_of(moment, value)
            for moment, value in zip(moments, self.values, strict=True)
            if moment
        }
        seconds, offsets = np.reshape(list(map(times.seconds_and_offset, moments)), (-1, 2)).T
        zone = times.known_zone(names.pop()) if len(names) == 1 else None
        return Stamps(seconds, offsets, zone), np.array(unread, np.intp)

    def distinct(self) -> "Cells":
        """The same cells as objects."""
        if self.values.dtype == object:
            return self
        present = self.values == self.values
        values, places = np.unique(self.values[present], return_inverse=True)
        index = np.full(len(present), -1)
        index[present] = places
        if self.held != "numbers":
            values = values.astype(values.dtype.kind + "8[us]")
        objects = values.astype(object)
        if self.offsets is not None:
            objects[:] = [moment.replace(tzinfo=dt.UTC) for moment in objects]
        return replace(self, values=objects, index=self.spread(index, -1), offsets=None)

    def text(self) -> Text:
        cells = self.distinct()
        spellings = [value if type(value) is str else spelling(value) for value in cells.values]
        values = sorted(set(spellings))
        rank = dict(zip(values, range(len(values)), strict=True))
        return Text(values, cells.spread(np.fromiter(map(rank.get, spellings), np.int64), -1))


def _held_by(types: set[type]) -> Held:
    def held(kind: type) -> Held:
        if issubclass(kind, _DURATIONS):
            return "durations"
        if issubclass(kind, dt.date | np.datetime64) or hasattr(kind, "start_time"):
            return "times"
        return "numbers" if issubclass(kind, _NUMBERS) else "text"

    found: set[Held] = set(map(held, types)) or {"numbers"}
    return found.pop() if len(found) == 1 else "text"
