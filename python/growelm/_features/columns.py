"""How a column is read: decided once in `fit`, and kept with the network."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from growelm._data.cells import Held

KINDS = "number", "category", "text", "time", "ignore"
HEADINGS: tuple[str, ...] = "name", "kind", "missing", "categories", "words", "unused"
# A name in the IANA database; or, where none was given, the offsets from UTC that were seen.
Zone = str | tuple[int, ...] | None


@dataclass(frozen=True)
class Reading:
    """`held` and `missing` are None for an ignored column, and from a file of format 1."""

    kind: str = "number"
    held: Held | None = None  # what the cells were in training
    categories: tuple[str, ...] | None = None
    zone: Zone = None
    missing: float | None = None  # the share of rows
    unknown: float = 0.0  # the share of new cells that is expected among no categories
    unused: str | None = None  # the reason
    unit: str | None = None  # that its numbers are written with
    flags: bool = False  # whether a term reads its cells, and not only its features
    words: bool = False  # and whether it reads the cells' text

    @property
    def is_text(self) -> bool:
        """Whether its cells are mostly no known category, so that no code can stand for them."""
        return self.kind == "text" or self.categories == ()

    @property
    def clock(self) -> str:
        if isinstance(self.zone, tuple):
            return " or ".join(f"UTC{offset / 3600:+g}" for offset in self.zone)
        return self.zone or "no zone"


class _Fields(NamedTuple):
    name: str | int
    kind: str
    missing: float | None
    n_categories: int | None
    unused: str | None


class Column(_Fields):
    words = False  # whether the model reads its words


class Columns(tuple[Column, ...]):
    """`columns_`: a `Column` for each column of X, by position or by name."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return {column.name: column for column in self}[key]
        return super().__getitem__(key)

    def __repr__(self) -> str:
        rows = [HEADINGS, *map(printed, self)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def printed(column: Column) -> tuple[str, ...]:
    name, kind, missing, n_categories, unused = column
    share = "" if missing is None else f"{missing:.1%}"
    name = str(name).encode(errors="backslashreplace").decode()  # a lone surrogate cannot print
    count = "" if n_categories is None else str(n_categories)
    return name, kind, share, count, "yes" * column.words, unused or ""
