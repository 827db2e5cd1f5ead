"""From raw columns to the features that the nodes see."""

import enum
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from growelm._base.types import Array, Floats, Record
from growelm._core import core
from growelm._data.frames import Names
from growelm._features import ranges
from growelm._features.columns import Column, Columns, Reading
from growelm._features.table_reader import TableReader

KIND, COLUMN, CENTER, WIDTH, OFFSET, GAIN = range(6)  # the fields of a feature


class Kind(enum.IntEnum):
    """feature = (g(x) - offset) * gain, where g is one of these."""

    LINEAR = 0  # (x - center) / width; 0 if x is missing
    ASINH = 1  # asinh((x - center) / width); 0 if x is missing
    MISSING = 2  # 1 if x is missing, else 0
    EQUALS = 3  # 1 if x == center, else 0
    LOOKUP = 4  # lookup[center + x] for 0 <= x < width, else 0


@dataclass(frozen=True, eq=False)
class Encoding(Record):
    """Cells become category codes and seconds here; the core computes the features from those."""

    n_columns: int
    features: Floats  # a row a feature
    names: Names | None = None
    # None if it takes only numbers, with none missing; empty if only numbers, as of a sparse X.
    readings: tuple[Reading, ...] | None = None
    lookup: Floats = field(default_factory=lambda: np.empty(0))
    # Columns from n_columns on are these, a row each: time column, origin, step, slots, wraps.
    dials: Floats = field(default_factory=lambda: np.empty((0, 5)))
    bounds: Floats | None = None  # a row for each filled column: see ranges.py
    limit: float = np.inf  # features saturate at ±limit, a power of two, as they do in integers
    # The columns that have features, bounds and a place in synthetic rows, in rising order; None
    # for all. For a plain estimator the others were all zero in training.
    filled: Array | None = None

    @classmethod
    def linear(cls, center: Floats, width: Floats, names: Names | None = None) -> "Encoding":
        features = np.zeros((len(center), 6))
        features[:, COLUMN], features[:, GAIN] = np.arange(len(center)), 1
        features[:, CENTER], features[:, WIDTH] = center, width
        return cls(len(center), features, names)

    @classmethod
    def standardising(cls, mean: Floats, deviation: Floats) -> "Encoding":
        varies = deviation > 4 * np.finfo(float).eps * np.abs(mean)
        return cls.linear(mean, np.where(varies, deviation, np.maximum(np.abs(mean), 1)))

    @classmethod
    def as_given(cls, n_columns: int, names: tuple[str, ...] | None = None) -> "Encoding":
        return cls.linear(np.zeros(n_columns), np.ones(n_columns), names)

    @property
    def takes_missing(self) -> bool:
        return self.readings is not None

    @property
    def n_filled(self) -> int:
        return self.n_columns if self.filled is None else len(self.filled)

    @property
    def is_plain(self) -> bool:
        """Whether each filled column has one feature, linear or asinh, as in a plain estimator."""
        kind, column = self.compact().features[:, :2].T
        are_alike = np.array_equal(column, np.arange(self.n_filled)) and (kind <= Kind.ASINH).all()
        return bool(are_alike) and not self.takes_missing and self.limit == np.inf

    def compact(self) -> "Encoding":
        """The same features, of a table that has only the filled columns."""
        if self.filled is None:
            return self
        features = self.features.copy()
        features[:, COLUMN] = np.searchsorted(self.filled, features[:, COLUMN])
        names = self.names and tuple(self.names[j] for j in self.filled)
        return replace(self, n_columns=self.n_filled, features=features, names=names, filled=None)

    def only(self, places: Array) -> "Encoding":
        """Only these features, and only the lookup tables and dials that they read."""
        features, tables, start = self.features[places], [np.empty(0)], 0
        for feature in features:
            if feature[KIND] == Kind.LOOKUP:
                tables.append(self.lookup[int(feature[CENTER]) :][: int(np.ceil(feature[WIDTH]))])
                feature[CENTER], start = start, start + len(tables[-1])
        on_dial = features[:, COLUMN] >= self.n_columns
        used, numbers = np.unique(features[on_dial, COLUMN].astype(np.intp), return_inverse=True)
        features[on_dial, COLUMN] = self.n_columns + numbers
        dials = self.dials[used - self.n_columns]
        return replace(self, features=features, lookup=np.concatenate(tables), dials=dials)

    @property
    def is_unscaled(self) -> bool:
        return bool((self.features[:, [KIND, CENTER, WIDTH]] == [Kind.LINEAR, 0, 1]).all())

    @property
    def categories(self) -> tuple[tuple[str, ...] | None, ...]:
        return tuple(reading.categories for reading in self._readings)

    @property
    def has_text(self) -> bool:
        return any(values is not None for values in self.categories)

    @property
    def clocks(self) -> dict[int, str]:
        """For each time column, the clock on which its codes count seconds since 1970."""
        return {j: each.clock for j, each in enumerate(self._readings) if each.kind == "time"}

    @property
    def _readings(self) -> tuple[Reading, ...]:
        return self.readings or (Reading(),) * self.n_columns

    @property
    def column_names(self) -> list[str]:
        return list(self.names or map("x{}".format, range(self.n_columns)))

    def is_text(self, column: int) -> bool:
        return bool(self.readings) and self._readings[column].is_text

    def label(self, column: int) -> str | int:
        return self.names[column] if self.names else column

    def used_columns(self) -> set[int]:
        weighted = {j for j, each in enumerate(self.readings or ()) if each.flags}
        return weighted | self.featured_columns()

    def featured_columns(self) -> set[int]:
        return set(self._sources[self.features[:, GAIN] != 0].tolist())

    @property
    def _sources(self) -> Array:
        """For each feature, the column of X that it reads."""
        columns = self.features[:, COLUMN].astype(np.intp)
        if len(self.dials):
            on_dial = columns >= self.n_columns
            columns[on_dial] = self.dials[columns[on_dial] - self.n_columns, 0]
        return columns

    def signs(self, of_columns: dict[int, int]) -> Floats:
        """For each feature. A linear or asinh one rises with its column; a gap has no order."""
        signs = np.array([of_columns.get(j, 0) for j in self._sources.tolist()], np.float64)
        return np.asarray(signs * (self.features[:, KIND] <= Kind.ASINH))

    def columns(self) -> Columns:
        used = self.used_columns()
        columns = Columns(
            Column(
                self.label(j),
                each.kind,
                each.missing,
                None if each.categories is None else len(each.categories),
                None if j in used else each.unused or "it does not vary enough to learn from",
            )
            for j, each in enumerate(self._readings)
        )
        for column, each in zip(columns, self._readings, strict=True):
            column.words = each.words
        return columns

    def to_core(self, *, watched: bool = True, imputed: Any = None) -> core.Encoding:
        """`watched` is whether the core should look out for unusual values.

        Those include the new cells of the columns of an `Imputation`.
        """
        usual = np.empty((0, 3))
        if watched and self.bounds is not None:
            usual = np.c_[self.bounds[:, ranges.USUAL], np.ones(len(self.bounds))]
            if imputed:
                usual[imputed.columns, 2], sizes = 0, imputed.sizes[imputed.sizes > 0]
                usual[imputed.columns[imputed.sizes > 0], :2] = np.c_[0 * sizes, sizes - 1]
            usual = usual[self.compact()._sources]  # noqa: SLF001
        arrays = self.features, self.lookup, self.dials, usual
        return core.Encoding(self.n_columns, self.takes_missing, *arrays, self.limit)

    @property
    def reader(self) -> TableReader:
        if (reader := _READERS.get(self)) is None:
            reader = _READERS[self] = TableReader(
                self.names,
                self.readings,
                self.n_columns,
                self.used_columns(),
                self.bounds,
                self.filled,
            )
        return reader


# Outside the encodings, so that predicting changes neither a model nor its pickle.
_READERS: WeakKeyDictionary[Encoding, TableReader] = WeakKeyDictionary()
