"""Reads a file's JSON, checking each value's type and range as it is taken."""

import math
import reprlib
import sys
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np

from growelm._base.types import Array

ARRAY_TYPES = {"float64": "<f8", "uint64": "<u8", "float32": "<f4", "uint32": "<u4"}


class Fields:
    """A JSON object, with the bytes that its arrays refer to."""

    def __init__(self, values: Any, data: bytes, place: str = "model") -> None:
        if not isinstance(values, dict):
            raise ValueError(f"{place} must be a JSON object; got {reprlib.repr(values)}.")
        self._unread, self._data, self._place = dict(values), data, place
        self._children: list[Fields] = []

    def names(self) -> list[str]:
        return list(self._unread)

    def refuse(self, name: str, reason: str) -> NoReturn:
        raise ValueError(f"{self._place}.{name} {reason}.")

    def require(self, holds: object, name: str, wanted: str) -> None:
        if not holds:
            self.refuse(name, f"must be {wanted}")

    def check_all_were_read(self) -> None:
        for name in self._unread:
            self.refuse(name[:100], "is not a known field")
        for child in self._children:
            child.check_all_were_read()

    def take(self, name: str, *types: type) -> Any:
        """The value as JSON gave it. Types are exact, so that true is not an integer."""
        if name not in self._unread:
            self.refuse(name, "is missing")
        value = self._unread.pop(name)
        if types and type(value) not in types:
            wanted = " or ".join(kind.__name__ for kind in types)
            self.refuse(name, f"must be of type {wanted}; got {reprlib.repr(value)}")
        return value

    def is_null(self, name: str) -> bool:
        """Takes the field only if it is null."""
        return self._unread.get(name, 0) is None and self.take(name) is None

    def has(self, name: str) -> bool:
        """For a field that may be null or absent."""
        return name in self._unread and not self.is_null(name)

    def within(self, name: str, values: Any) -> "Fields":
        self._children.append(Fields(values, self._data, f"{self._place}.{name}"))
        return self._children[-1]

    def section(self, name: str) -> "Fields":
        return self.within(name, self.take(name))

    def flag(self, name: str) -> bool:
        return bool(self.take(name, bool))

    def choice(self, name: str, valid: Collection[str]) -> str:
        value: str = self.take(name, str)
        self.require(value in valid, name, f"one of {', '.join(valid)}; got {reprlib.repr(value)}")
        return value

    def integer(self, name: str, least: int, most: int) -> int:
        value: int = self.take(name, int)
        self.require(least <= value <= most, name, f"from {least} to {most}; got {value}")
        return value

    def number(self, name: str, *, positive: bool = False) -> float:
        value = self.take(name, float, int)
        is_valid = 0 <= value <= sys.float_info.max and (value > 0 or not positive)
        self.require(is_valid, name, f"finite and {'above' if positive else 'at least'} 0")
        return float(value)

    def texts(self, name: str, count: int | None = None) -> tuple[str, ...]:
        values = self.take(name, list)
        self.require(all(type(value) is str for value in values), name, "a list of strings")
        self.require(count in (None, len(values)), name, f"{count} long; got {len(values)}")
        return tuple(values)

    def array(
        self,
        name: str,
        *shape: int | None,
        dtype: str = "float64",
        least: float = -math.inf,
    ) -> Array:
        """A copy of the array, which must have this shape. None stands for any length."""
        reference = self.section(name)
        stored = ARRAY_TYPES[reference.choice("type", [dtype])]
        found = reference.take("shape", list)
        fits = len(found) == len(shape) and all(
            type(length) is int and length >= 0 and wanted in (None, length)
            for length, wanted in zip(found, shape, strict=True)
        )
        pattern = ", ".join("any" if length is None else str(length) for length in shape)
        self.require(fits, name, f"of shape [{pattern}]; got {reprlib.repr(found)}")
        offset, count = reference.integer("offset", 0, len(self._data)), math.prod(found)
        # An empty array's other lengths count too: they size what is allocated later.
        if offset + np.dtype(stored).itemsize * count > len(self._data) or max(found) > len(
            self._data
        ):
            self.refuse(name, f"claims the shape {found}, which is too large for the file")
        values = np.frombuffer(self._data, stored, count, offset).reshape(found).astype(dtype)
        self.require(np.isfinite(values).all(), name, "free of NaN and infinity")
        self.require(not (values < least).any(), name, f"at least {least:g}")
        return values
