"""Rows of numbers in which some cells stand for texts, which the core reads by their words."""

import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from growelm._base.types import Array, Floats

MAX_CHARACTERS = 1_000_000


def check_lengths(texts: Iterable[str], label: str | int) -> None:
    if (longest := max(map(len, texts), default=0)) > MAX_CHARACTERS:
        raise ValueError(
            f"Column {label!r} has a cell of {longest:,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}. Shorten it, as with X[{label!r}].str[:{MAX_CHARACTERS}]."
        )


def folded(text: str) -> str:
    """Without the differences of case, width and composition."""
    return unicodedata.normalize("NFKC", text).casefold()


class Texts(NamedTuple):
    """Folded, in UTF-8, one after another."""

    data: bytes
    starts: Array

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        each = [folded(text).encode(errors="surrogatepass") for text in texts]
        return cls(b"".join(each), np.cumsum([0, *map(len, each)], dtype=np.int64))


def text_code(place: Any) -> Any:
    """What a cell holds to stand for the text at this place. -1 is a cell with no text given."""
    return -2.0 - place


class TextRows:
    """As an array it holds category codes alone, with -1 for each text."""

    def __init__(self, numbers: Floats, texts: Texts, columns: list[int]) -> None:
        self.numbers, self.texts, self.columns, self.shape = numbers, texts, columns, numbers.shape

    @classmethod
    def of_column(cls, texts: Texts, index: Array) -> "TextRows":
        """`index` gives each row's text, or -1 if it is missing."""
        return cls(np.where(index < 0, np.nan, text_code(index))[:, None], texts, [0])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> "TextRows":
        return TextRows(self.numbers[rows], self.texts, self.columns)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        codes = np.array(self.numbers, dtype)
        codes[:, self.columns] = np.maximum(codes[:, self.columns], -1)
        return codes


def without_texts(rows: Any) -> Any:
    return np.asarray(rows) if isinstance(rows, TextRows) else rows
