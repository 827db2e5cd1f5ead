"""Brings an older file's contents to today's format, so that the readers know only that one."""

from collections.abc import Callable
from typing import Any

Contents = tuple[Any, bytes]  # the JSON, not yet checked, and the bytes of the arrays

# Entry i takes format i + 1 to the next. Each is one function, and is never changed once released.
MIGRATIONS: list[Callable[[Any, bytes], Contents]] = []
FORMAT = len(MIGRATIONS) + 1


def brought_up_to_date(version: int, document: Any, arrays: bytes) -> Contents:
    for migrate in MIGRATIONS[version - 1 :]:
        document, arrays = migrate(document, arrays)
    return document, arrays
