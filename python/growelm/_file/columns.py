"""The "columns" section of a network: how each is read."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from growelm._base.types import Array
from growelm._data.cells import Held
from growelm._data.sparse import MAX_COLUMNS
from growelm._data.times import DAY, known_zone
from growelm._features.columns import KINDS, Reading, Zone
from growelm._features.encoding import Encoding
from growelm._file.fields import Fields


def describe(encoding: Encoding) -> dict[str, Any]:
    return {
        "count": encoding.n_columns,
        "names": encoding.names,
        "readings": encoding.readings and list(map(vars, encoding.readings)),
        "bounds": encoding.bounds,
        "filled": None if encoding.filled is None else encoding.filled.astype(np.uint64),
    }


def restore(fields: Fields) -> Encoding:
    """It has no features yet."""
    count = fields.integer("count", 1, MAX_COLUMNS)
    names = None if fields.is_null("names") else fields.texts("names", count)
    filled = None if fields.is_null("filled") else _filled(fields, count)
    n_filled = count if filled is None else len(filled)
    bounds = None if fields.is_null("bounds") else fields.array("bounds", n_filled, 6)
    is_sorted = bounds is None or np.all(bounds[:, :-1] <= bounds[:, 1:])
    fields.require(is_sorted, "bounds", "in rising order")
    encoding = Encoding(count, np.empty((0, 6)), names, bounds=bounds, filled=filled)
    if fields.is_null("readings"):
        return encoding
    entries = fields.take("readings", list)
    fields.require(filled is None or not entries, "filled", "null")
    fields.require(len(entries) == count * (filled is None), "readings", f"{count} long")
    readings = tuple(_reading(fields.within("readings", each)) for each in entries)
    return replace(encoding, readings=readings)


def _filled(fields: Fields, count: int) -> Array:
    filled = fields.array("filled", None, dtype="uint64")
    are_valid = len(filled) > 0 and (filled[:-1] < filled[1:]).all() and filled[-1] < count
    fields.require(are_valid, "filled", f"rising, and below {count}")
    return filled.astype(np.intp)


def _reading(fields: Fields) -> Reading:
    kind = fields.choice("kind", KINDS)
    held: Any = None if fields.is_null("held") else fields.choice("held", get_args(Held))
    categories = None if fields.is_null("categories") else fields.texts("categories")
    are_distinct = categories is None or len(set(categories)) == len(categories)
    is_valid = are_distinct and (categories is None) == (kind not in ("category", "text"))
    fields.require(
        is_valid, "categories", "distinct strings for a category or text, and otherwise null"
    )
    missing = None if fields.is_null("missing") else _share(fields, "missing")
    unused = fields.take("unused", str, type(None))
    zone, unknown = _zone(fields), _share(fields, "unknown")
    unit, flags, words = fields.take("unit", str, type(None)), *map(fields.flag, ("flags", "words"))
    fields.require(not words or kind in ("category", "text"), "words", f"false for a {kind}")
    return Reading(kind, held, categories, zone, missing, unknown, unused, unit, flags, words)


def _share(fields: Fields, name: str) -> float:
    share = fields.number(name)
    fields.require(share <= 1, name, "at most 1")
    return share


def _zone(fields: Fields) -> Zone:
    zone = fields.take("zone", str, list, type(None))
    if isinstance(zone, list):
        are_offsets = all(type(each) is int and abs(each) <= DAY for each in zone)
        fields.require(zone and are_offsets and zone == sorted(zone), "zone", "sorted offsets")
        return tuple(zone)
    fields.require(zone is None or known_zone(zone), "zone", "a zone that tzdata knows")
    return zone  # type: ignore[no-any-return]
