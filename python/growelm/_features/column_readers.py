"""Applies a column's `Reading` to cells of any type, and tells of what does not fit it."""

import datetime as dt
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from growelm._base.chance import SMALL_CHANCE, is_unexpected
from growelm._base.types import Array, Floats
from growelm._data import times
from growelm._data.cells import Cells, Stamps, as_number
from growelm._data.containers import Rows
from growelm._data.notices import Say, shown
from growelm._data.sparse import SparseRows
from growelm._data.texts import without_texts
from growelm._features import advice, units
from growelm._features.codebook import UNKNOWN, Codebook
from growelm._features.columns import Reading

_FEW_MISSING, _ROWS_TO_EVALUATE_GAPS = 0.05, 10
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})


class Reader:
    def __init__(self, reading: Reading, label: str | int) -> None:
        self.reading, self.label = reading, label

    def quick(self, cell: Any) -> float | None:
        """Reads one cell, or gives None if there might be something to tell."""
        raise NotImplementedError

    def read(self, cells: Cells, say: Say) -> Floats:
        raise NotImplementedError

    def tell_if_emptied(self, x: Floats, say: Say) -> None:
        before = self.reading.missing
        was_full = before is not None and before < _FEW_MISSING
        if not was_full or len(x) < _ROWS_TO_EVALUATE_GAPS:
            return
        if (now := np.count_nonzero(np.isnan(x)) / len(x)) > 0.5:
            say(
                f"is missing (None or NaN) in {now:.0%} of the rows, against {before:.0%} in "
                "training. Check the step that made it, such as a join or a conversion."
            )

    def _tell_of_unread(self, cells: Cells, unread: Array, wanted: str, say: Say) -> None:
        """Only a column that was text in training is expected to have stray words in it."""
        if len(unread) == 0:
            return
        texts = [str(value) for value in cells.values[unread[:100]]]
        is_formatted = advice.is_formatted_time if wanted == "times" else advice.is_formatted_number
        cure = advice.to_times if wanted == "times" else advice.to_numbers
        example = next(filter(is_formatted, texts), None)
        remedy = cure(self.label) if example else "Mend them, or make them missing with na_values."
        if example and self.reading.unit:
            remedy = f"Give them in the unit {self.reading.unit!r}, with no commas."
        cell = shown(example or texts[0])
        if self.reading.held != "text" or 1 < len(unread) == len(cells.values):
            raise ValueError(
                f"Column {self.label!r} held {wanted} in training, but has {cell}. {remedy}"
            )
        count = np.isin(np.asarray(cells.index), unread).sum()
        say(
            f"is read as {wanted}, so cells such as {cell} count as missing ({count} in all). "
            f"{remedy} If the column holds categories, {advice.to_kind(self.label, 'category')}."
        )


class NumberReader(Reader):
    def quick(self, cell: Any) -> float | None:
        if type(cell) in _PLAIN_NUMBERS and self.reading.held not in ("durations", "times"):
            return cell  # type: ignore[no-any-return]
        if type(cell) is str and self.reading.unit:
            return as_number(units.without_unit(cell, self.reading.unit))
        return math.nan if cell is None else None

    def read(self, cells: Cells, say: Say) -> Floats:
        cells = without_unit(cells, self.reading.unit)
        floats, unread = cells.numbers()
        self._tell_of_unread(cells, unread, "numbers", say)
        before, now = (
            "numbers" if held == "text" else held for held in (self.reading.held, cells.held)
        )
        if before not in (None, now) and not np.isnan(floats).all():
            example = cells.values[np.isnan(floats).argmin()]
            say(
                f"held {before} in training, but has {now} such as {shown(example)}. Times and "
                "durations count in seconds here. Give the column the type that it had."
            )
        return cells.spread(floats)


def without_unit(cells: Cells, unit: str | None) -> Cells:
    if not unit or cells.held != "text":
        return cells
    bare = (units.without_unit(value, unit) for value in cells.values)
    return replace(cells, values=np.fromiter(bare, object, len(cells.values)))


class UnusedReader(Reader):
    """Whatever the cells hold, no answer depends on them."""

    def __init__(self, reading: Reading, label: str | int) -> None:
        super().__init__(reading, label)
        self._of_categories = CategoryReader(reading, label)

    def quick(self, cell: Any) -> float:
        return math.nan

    def read(self, cells: Cells, say: Say) -> Floats:
        if self.reading.categories is not None:
            return self._of_categories.read(cells, lambda _: None)
        return cells.spread(cells.numbers()[0])

    def tell_if_emptied(self, x: Floats, say: Say) -> None:
        return


class CategoryReader(Reader):
    def __init__(self, reading: Reading, label: str | int) -> None:
        super().__init__(reading, label)
        were_text = reading.held in (None, "text")
        self.codebook = Codebook(
            reading.categories or (), were_text=were_text, is_free=reading.is_text
        )

    def quick(self, cell: Any) -> float | None:
        if type(cell) is str and (known := self.codebook.by_text.get(cell)) is not None:
            return known
        if type(cell) not in (str, int, bool):
            return math.nan if cell is None or (type(cell) is float and cell != cell) else None
        code, doubt = self.codebook.find(cell)
        return None if doubt or (code == UNKNOWN and self.reading.unknown < SMALL_CHANCE) else code

    def read(self, cells: Cells, say: Say) -> Floats:
        tell_if_digits_are_lost(cells, say)
        cells = cells.distinct()
        by_value, doubt = self.codebook.codes(cells.values)
        codes, is_unknown = cells.spread(by_value), by_value == UNKNOWN
        is_expected = self.reading.is_text and cells.held == self.reading.held
        if is_expected or not (doubt or is_unknown.any()):
            return codes
        if is_unknown.any() and self._could_be_codes(cells):
            self._tell_of_codes(cells, say)
        if doubt:
            say(doubt)
        n_unknown, n_present = (codes == UNKNOWN).sum(), (codes == codes).sum()
        if 2 * n_unknown > n_present and is_unexpected(n_unknown, n_present, self.reading.unknown):
            known = self.reading.categories
            say(
                f"is mostly unknown to the model ({n_unknown} of {n_present} cells): it has "
                f"{shown(cells.values[is_unknown.argmax()])} where fit saw values such as "
                f"{shown(known[:2]) if known else self.reading.held}. These rows get "
                f"{'an answer from their words' if self.reading.words else 'an average answer'}. "
                "Spell the values as in training, or fit anew."
            )
        return codes

    def tell_if_codes(self, cells: Cells, read: Floats, say: Say, *, was_named: bool) -> None:
        """For an array of numbers, in which codes could all pass for the names of categories."""
        was_other = was_named or self.reading.held != "numbers"
        if was_other and self._could_be_codes(cells) and (np.abs(read - cells.values) > 0).any():
            self._tell_of_codes(cells, say)

    def _could_be_codes(self, cells: Cells) -> bool:
        if cells.held != "numbers" or cells.is_categorical:
            return False
        x = cells.numbers()[0]
        return bool(self.are_codes(x).all()) and not np.isnan(x).all()

    def are_codes(self, x: Floats) -> Array:
        is_inside = (x >= UNKNOWN) & (x < len(self.codebook.by_text)) & (x == np.floor(x))
        return np.asarray(is_inside | np.isnan(x))

    def _tell_of_codes(self, cells: Cells, say: Say) -> None:
        say(
            f"holds categories such as {shown((self.reading.categories or ())[:2])}, but has "
            f"numbers such as {shown(np.fmax.reduce(cells.numbers()[0]))}. They are read as the "
            "categories' names. If they came from Network.codes, use Network.predict_codes."
        )


def refuse_infinity(x: Array, label: str | int) -> None:
    if np.isinf(x).any():
        raise ValueError(
            f"Input X contains infinity in column {label!r}. Use NaN for a missing value."
        )


def refuse_infinities(numbers: Rows, label: Callable[[int], str | int]) -> None:
    if isinstance(numbers, SparseRows):
        columns = numbers.places[np.isinf(numbers.values)]
    else:
        columns = np.flatnonzero(np.isinf(without_texts(numbers)).any(axis=0))
    if len(columns):
        refuse_infinity(np.array(np.inf), label(int(columns[0])))


def tell_if_digits_are_lost(cells: Cells, say: Say) -> None:
    if cells.values.dtype.kind != "f" or len(cells.values) == 0:
        return
    largest = np.fmax.reduce(np.abs(cells.values))
    if 2.0 ** (np.finfo(cells.values.dtype).nmant + 1) < largest < np.inf:
        say(
            f"has categories such as {shown(largest)} in {cells.values.dtype}, which cannot hold "
            "all their digits, so different ones may have merged. Give them as integers or text."
        )


class TimeReader(Reader):
    """Gives seconds since 1970 on the clock of the column's zone."""

    def quick(self, cell: Any) -> float | None:
        seconds, offset = times.seconds_and_offset(times.as_datetime(cell))
        zone = self.reading.zone
        if seconds != seconds:
            return math.nan if cell is None or isinstance(cell, dt.date) else None  # NaT is one
        if offset != offset or zone is None:
            return seconds if offset != offset and zone is None else None
        if isinstance(zone, str):
            return seconds + times.offset_at(zone, seconds)
        return seconds + offset if offset in zone and (offset or len(zone) == 1) else None

    def read(self, cells: Cells, say: Say) -> Floats:
        if cells.held in ("numbers", "durations"):
            seconds = self._bare_seconds(cells, say)
            stamps = Stamps(seconds, np.full(len(seconds), np.nan), None)
        else:
            stamps, unread = cells.stamps()
            self._tell_of_unread(cells, unread, "times", say)
        return cells.spread(stamps.seconds + self._offsets(stamps, say))

    def _bare_seconds(self, cells: Cells, say: Say) -> Floats:
        seconds = cells.numbers()[0]
        if np.isnan(seconds).all():
            return seconds
        example = shown(cells.values[np.nanargmax(np.abs(seconds))])
        remedy = f"Convert them, as with pd.to_datetime(X[{self.label!r}], unit='ms')."
        if (seconds > times.LATEST).any() or (seconds < times.EARLIEST).any():
            raise ValueError(
                f"Column {self.label!r} holds times, but has {example}, which is too large to be "
                f"seconds since 1970. {remedy}"
            )
        if self.reading.held != cells.held:
            say(
                f"held times in training, but has {cells.held} such as {example}. They are read as "
                f"seconds since 1970 in UTC. {remedy} If they came from Network.codes, use "
                "Network.predict_codes."
            )
        return seconds

    def _offsets(self, stamps: Stamps, say: Say) -> Any:
        zone, present = self.reading.zone, ~np.isnan(stamps.seconds)
        has_none = np.isnan(stamps.offsets)
        if (unlike := present & (has_none == (zone is not None))).any():
            say(
                f"has times {'without' if zone else 'with'} a time zone, such as "
                f"{times.as_text(stamps.seconds[unlike.argmax()])} in UTC, unlike those that the "
                "model learned from. A time without a zone is taken as UTC, so hours and weekdays "
                "may be off. Give all of them a zone, or none, with tz_localize."
            )
        if zone is None:
            return 0
        if isinstance(zone, str):
            return times.offsets_at(zone, stamps.seconds)
        own, seen = np.nan_to_num(stamps.offsets), np.array(zone)
        nearest = seen[np.searchsorted((seen[1:] + seen[:-1]) / 2, own)]
        if len(zone) > 1:
            is_doubtful = (own != nearest) | (stamps.zone == "UTC")
        else:  # one offset is a zone of its own, unless the new one looks like its summer time
            is_doubtful = (np.abs(own - nearest) == 3600) & (stamps.zone != "UTC")
        if (doubtful := present & is_doubtful).any():
            say(
                f"has times at UTC{own[doubtful.argmax()] / 3600:+g} hours, and fit saw other "
                "offsets but no zone's name, so the local hour may be off. Name the zone in both, "
                f"as with pd.to_datetime(X[{self.label!r}], utc=True).dt.tz_convert(zone)."
            )
        return nearest


def reader_for(reading: Reading, label: str | int, *, is_used: bool = True) -> Reader:
    kinds = {
        "number": NumberReader,
        "category": CategoryReader,
        "text": CategoryReader,
        "time": TimeReader,
    }
    return (kinds[reading.kind] if is_used else UnusedReader)(reading, label)
