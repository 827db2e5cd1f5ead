"""From raw columns to the features that the nodes see."""

import enum
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from growelm._base.types import Array, Floats, Record
from growelm._core import core
from growelm._data.arrays import numeric_array
from growelm._data.frames import (
    Codebook,
    Table,
    Text,
    as_numbers,
    column_names,
    read_columns,
)


class Kind(enum.IntEnum):
    """feature = (g(x) - offset) * gain, where g is one of these."""

    LINEAR = 0  # (x - center) / width; 0 if x is missing
    ASINH = 1  # asinh((x - center) / width); 0 if x is missing
    MISSING = 2  # 1 if x is missing, else 0
    EQUALS = 3  # 1 if x == center, else 0
    LOOKUP = 4  # lookup[center + x] for 0 <= x < width, else 0


@dataclass(frozen=True, eq=False)
class Encoding(Record):
    """Text becomes category codes here; the core then computes the features from numbers."""

    n_columns: int
    features: Floats  # a row a feature: kind, column, center, width, offset, gain
    names: tuple[str, ...] | None = None
    # Set for the encodings that take missing values and text: a column's categories, or None.
    categories: tuple[tuple[str, ...] | None, ...] | None = None
    lookup: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def linear(cls, center: Floats, width: Floats, names: tuple[str, ...] | None) -> "Encoding":
        features = np.zeros((len(center), 6))
        features[:, 1:4] = np.column_stack([np.arange(len(center)), center, width])
        features[:, 5] = 1
        return cls(len(center), features, names)

    @classmethod
    def standardising(
        cls, mean: Floats, deviation: Floats, names: tuple[str, ...] | None
    ) -> "Encoding":
        varies = deviation > 4 * np.finfo(float).eps * np.abs(mean)
        return cls.linear(mean, np.where(varies, deviation, np.maximum(np.abs(mean), 1)), names)

    @classmethod
    def as_given(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Encoding":
        return cls.linear(np.zeros(n_columns), np.ones(n_columns), names)

    @property
    def takes_missing(self) -> bool:
        return self.categories is not None

    @property
    def has_text(self) -> bool:
        return any(values is not None for values in self.categories or ())

    def to_core(self) -> core.Encoding:
        return core.Encoding(self.n_columns, self.takes_missing, self.features, self.lookup)

    def numbers(self, X: Any) -> Array:
        """Raw X as an (N, n_columns) array of numbers, checked against the training columns."""
        is_numeric = isinstance(X, np.ndarray) and X.dtype.kind in "fiub"
        if self.takes_missing and (self.has_text or not is_numeric):
            return self.numbers_from(read_columns(X), column_names(X))
        return self.numbers_from(numeric_array(X, "X", ensure_min_samples=0), column_names(X))

    def numbers_from(self, columns: Table, names: tuple[str, ...] | None) -> Array:
        if names is not None and self.names is not None and names != self.names:
            raise ValueError(
                f"The columns must be those of training, in order: {list(self.names)}; "
                f"got {list(names)}."
            )
        width = len(columns) if isinstance(columns, list) else columns.shape[1]
        if width != self.n_columns:
            raise ValueError(
                f"X has {width} features, but Network is expecting {self.n_columns} features "
                "as input."
            )
        if not isinstance(columns, list):
            return columns
        used = set(self.features[self.features[:, 5] != 0, 1].tolist())
        table = []
        for j, (column, codebook) in enumerate(zip(columns, self._codebooks(), strict=True)):
            if codebook is not None:
                table.append(codebook.codes(column))
            elif isinstance(column, Text) and j not in used:  # it may have been empty in training
                table.append(np.full(len(column.index), np.nan))
            else:
                table.append(as_numbers(column, self.names[j] if self.names else j))
        return np.array(table).T

    def _codebooks(self) -> list[Codebook | None]:
        assert self.categories is not None
        if self not in _CODEBOOKS:
            _CODEBOOKS[self] = [None if c is None else Codebook(c) for c in self.categories]
        return _CODEBOOKS[self]


# Outside the encodings, so that predicting changes neither a model nor its pickle.
_CODEBOOKS: WeakKeyDictionary[Encoding, list[Codebook | None]] = WeakKeyDictionary()
