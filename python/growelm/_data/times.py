"""Times as seconds, and the clocks of time zones."""

import datetime as dt
import re
import zoneinfo
from functools import lru_cache
from typing import Any

import numpy as np
from dateutil import parser

from growelm._base.types import Array, Floats

DAY = 86_400
YEAR = 365.2425 * DAY
LATEST, EARLIEST = 8029 * YEAR, -1968 * YEAR  # about the years 9999 and 1
_EPOCH, _SECOND = dt.datetime(1970, 1, 1), dt.timedelta(seconds=1)
_ZONED_EPOCH = _EPOCH.replace(tzinfo=dt.UTC)
# Python takes any character between date and time, which would make a time of "20240131-0012".
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d([T ].+)?")
# A version number such as 2024.1.3 has no leading zeros.
_YEAR_FIRST = re.compile(r"\d{4}(([-/])\d\d?\2\d\d?|\.\d\d\.\d\d|年\d\d?月\d\d?日)")
# In "9:00-10:00" the second time is no offset.
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?)(?=:| ?[ap]\.?m)(:\d\d(?::\d\d(?:[.,]\d+)?)?)? ?(?:([ap])\.?m\b\.?)?"
    r" ?(z\b|utc|gmt)? ?((?:\+|(?<![ T]\d:\d\d)(?<![ T]\d\d:\d\d)-)\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_YEARS, _LONGEST_TEXT, _NAMES = {*range(1600, 2200), 9999}, 64, parser.parserinfo()


def from_iso(text: str) -> dt.datetime | None:
    try:
        match = _ISO.fullmatch(text.strip())
        return match and dt.datetime.fromisoformat(match[0])
    except ValueError:
        return None


@lru_cache(2**16)
def _iso_date(text: str) -> str | None:
    """Of a date with a four-digit year that comes first, or beside the name of a month."""
    numbers = re.findall(r"\d+", text)
    if _YEAR_FIRST.fullmatch(text):
        text, year, day = "-".join(numbers), numbers[0], numbers[2]
    elif len(numbers) == 2 and any(map(_NAMES.month, re.findall(r"[^\W\d]+", text))):
        day, year = sorted(numbers, key=len)
    else:
        return None
    try:
        found = parser.parse(text, default=_EPOCH, ignoretz=True)
    except (ValueError, OverflowError):
        return None
    # dateutil would make a date of "2024/18/08" too.
    is_as_written = (found.year, found.day, found.time()) == (int(year), int(day), dt.time())
    return found.date().isoformat() if is_as_written and found.year in _YEARS else None


def _from_words(text: str) -> dt.datetime | None:
    """dateutil is slow, so it reads each day once, and the clock is respelled as ISO 8601."""
    text, clock = " ".join(text.split()), ""
    if match := _CLOCK.search(text):
        hour, rest, half, utc, offset = match.groups("")
        if not (rest or half) or (half and not 1 <= int(hour) <= 12):
            return None
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        clock = f"T{hours:02}{rest}{offset or (utc and 'Z')}"
        text = f"{text[: match.start()].rstrip(' ,:-')} {text[match.end() :]}".strip(" ,")
    day = _iso_date(text.removesuffix(" at").removesuffix("T"))
    return from_iso(day + clock) if day else None


def as_datetime(value: Any) -> dt.datetime | None:
    """Text is read only if the order of its day and month needs no guess."""
    if isinstance(value, str):
        return from_iso(value) or (_from_words(value) if len(value) <= _LONGEST_TEXT else None)
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    value = getattr(value, "start_time", value)  # a period
    if isinstance(value, dt.datetime):
        return value if value == value else None
    return dt.datetime.combine(value, dt.time()) if isinstance(value, dt.date) else None


def seconds_and_offset(moment: dt.datetime | None) -> tuple[float, float]:
    """Since 1970 in UTC, and how far its clock is ahead. With no zone: as if in UTC, and NaN."""
    if moment is None:
        return np.nan, np.nan
    if (offset := moment.utcoffset()) is None:
        return dt.datetime.__sub__(moment, _EPOCH) / _SECOND, np.nan
    return dt.datetime.__sub__(moment, _ZONED_EPOCH) / _SECOND, offset / _SECOND


def duration_seconds(value: dt.timedelta | dt.time | np.timedelta64) -> float:
    """A time of day counts from midnight."""
    if isinstance(value, dt.time):
        return seconds_and_offset(dt.datetime.combine(_EPOCH, value))[0]
    if isinstance(value, dt.timedelta):
        return value / _SECOND
    return float(value / np.timedelta64(1, "s"))


def array_seconds(values: Array) -> Floats:
    if values.dtype.kind == "M":
        values = values.astype("M8[us]") - np.datetime64(0, "us")
    return np.asarray(values / np.timedelta64(1, "s"))


def as_text(seconds: float) -> str:
    return str(np.datetime64(int(np.clip(seconds, EARLIEST, LATEST)), "s"))


def known_zone(name: object) -> str | None:
    """The name, if it is one of the IANA database."""
    try:
        return zoneinfo.ZoneInfo(name).key if isinstance(name, str) else None
    except (KeyError, ValueError, OSError):
        return None


def zone_of(moment: dt.datetime, source: object) -> object:
    """Its zone's name, if any. Text that ends in "+00:00", unlike "Z", may be London in winter."""
    if moment.tzinfo is dt.UTC:
        is_named = not isinstance(source, str) or source.strip().endswith(("Z", "UTC"))
        return "UTC" if is_named else None
    return getattr(moment.tzinfo, "key", getattr(moment.tzinfo, "zone", None))


def offset_at(zone: str, seconds: float) -> float:
    moment = _ZONED_EPOCH + _SECOND * min(max(seconds, EARLIEST), LATEST)
    return seconds_and_offset(moment.astimezone(zoneinfo.ZoneInfo(zone)))[1]


def offsets_at(zone: str, seconds: Floats) -> Floats:
    """Asks for both ends of each day, and for single times only when the clocks change."""
    days, day_of = np.unique(np.nan_to_num(seconds) // DAY, return_inverse=True)
    ends = np.array([[offset_at(zone, (day + end) * DAY) for day in days] for end in (0, 1)])
    offsets: Floats = ends[0, day_of]
    changing = (offsets != ends[1, day_of]) & ~np.isnan(seconds)
    offsets[changing] = [offset_at(zone, each) for each in seconds[changing].tolist()]
    return offsets
