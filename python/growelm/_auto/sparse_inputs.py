"""What the sparse term may read: flags of categories, pairs of them, words, or a sparse X."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from growelm._base.types import Floats
from growelm._data.cells import Text
from growelm._data.containers import Rows
from growelm._data.texts import TextRows, Texts, check_lengths
from growelm._features.encoding import Encoding
from growelm._features.learning import Numbers
from growelm._features.mixed import MAX_ONE_HOT

_MAX_PAIRS, _FEW_NUMBERS, _ROWS_TO_COUNT = 12, 64, 2000
_MAX_PARTNER = 2**13  # as many as a pair's key can tell apart


class Input(NamedTuple):
    """As `SparseInput` in cpp/growelm/terms/terms.hpp."""

    kind: str
    column: int = 0
    partner: int = 0

    @property
    def columns(self) -> list[int]:
        return {"entries": [], "pairs": [self.column, self.partner]}.get(self.kind, [self.column])


def choose_inputs(encoding: Encoding, numbers: Numbers) -> list[Input]:
    """Dense features serve a column of few values."""
    inputs = []
    for j, each in enumerate(encoding.readings or ()):
        if each.kind == "text" or len(numbers.codes.get(j, ())) - 1 > MAX_ONE_HOT:
            inputs.append(Input("flags", j))
            inputs += [Input("words", j)] * (each.kind == "text" or each.held == "text")
        if (
            each.unit and j < _MAX_PARTNER
        ):  # its numbers may be codes. A column paired with itself flags the whole ones
            inputs.append(Input("pairs", j, j))
    return inputs + _pairs(encoding, numbers)


def _pairs(encoding: Encoding, numbers: Numbers) -> list[Input]:
    """Each many-valued category with each smaller column of codes or of a few whole numbers."""
    readings = (encoding.readings or ())[:_MAX_PARTNER]
    sizes = {j: len(each.categories) for j, each in enumerate(readings) if each.categories}
    many = [j for j in sizes if sizes[j] > MAX_ONE_HOT]
    for j, each in enumerate(readings if many else ()):
        if each.kind == "number" and not each.unused:
            x = np.unique(numbers.column(j, slice(_ROWS_TO_COUNT)))
            if len(x) <= _FEW_NUMBERS and not ((x < 0) | (x % 1 > 0)).any():
                sizes[j] = len(x)
    ranked = sorted(sizes, key=lambda j: -sizes[j])[: _MAX_PAIRS + 1]
    pairs = [(j, k) for i, j in enumerate(ranked) if j in many for k in ranked[i + 1 :]]
    pairs.sort(key=lambda pair: -sizes[pair[0]] * sizes[pair[1]])
    return [Input("pairs", *pair) for pair in pairs[:_MAX_PAIRS]]


def cells_of(
    inputs: list[Input],
    encoding: Encoding,
    codes: Callable[[int], Floats],
    text: Callable[[int], Text],
    entries: Rows,
) -> list[Rows]:
    """For each input, what it reads of some rows, given their columns or their sparse X."""

    @cache
    def words(j: int) -> TextRows:
        values, index = text(j)
        check_lengths(values, encoding.label(j))
        return TextRows.of_column(Texts.of(values), index)

    def read(kind: str, j: int, partner: int) -> Rows:
        if kind == "entries":
            return entries
        if kind == "pairs":
            return np.c_[codes(j), codes(partner)].astype(np.float32)
        # Texts that are not stored are flagged by their hashes.
        return words(j) if kind == "words" or not known[j] else codes(j)[:, None]

    known = encoding.categories
    return [read(*each) for each in inputs]
