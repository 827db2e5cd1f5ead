"""Brings an older file's contents to today's format, so that the readers know only that one."""

from collections.abc import Callable
from typing import Any

Contents = tuple[Any, bytes]  # the JSON, not yet checked, and the bytes of the arrays


def _from_format_1(document: Any, arrays: bytes) -> Contents:
    """A plain estimator ranked by exact gains, and did not record in which dtype it finished."""
    match document:
        case {"growth": dict(growth), "parameters": dict(parameters), "network": {"dtype": dtype}}:
            parameters["screening"], growth["dtype"] = None, dtype
    return document, arrays


# Entry i takes format i + 1 to the next. Each is one function, and is never changed once released.
MIGRATIONS: list[Callable[[Any, bytes], Contents]] = [_from_format_1]
FORMAT = len(MIGRATIONS) + 1


def brought_up_to_date(version: int, document: Any, arrays: bytes) -> Contents:
    for migrate in MIGRATIONS[version - 1 :]:
        document, arrays = migrate(document, arrays)
    return document, arrays
