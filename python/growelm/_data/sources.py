"""Where training rows come from, and their moments.

A source runs a function on each of its chunks and merges the answers. Every summary is written
once, for rows in memory, in a mapped file, on a device or on Dask workers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol, TypeVar

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._data.arrays import is_mapped
from growelm._data.containers import Rows
from growelm._data.tensors import TensorRows

Summary = TypeVar("Summary")


class ColumnMoments(NamedTuple):
    weight: float
    mean: Floats
    deviation: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, table: Rows, weights: Floats | None, name: str, threads: int) -> "ColumnMoments":
        if isinstance(table, TensorRows):
            tiles = (
                cls(*found) if isinstance(found, tuple) else cls.of(found, None, name, 1)
                for found in table.moments_of_tiles(weights)
            )
            return reduce(cls.merged, tiles)
        return cls(*core.column_moments(table, weights, name, threads, mapped=is_mapped(table)))

    def of_columns(self, columns: Array | None) -> "ColumnMoments":
        """None stands for all."""
        if columns is None:
            return self
        return ColumnMoments(self.weight, *(each[columns] for each in self[1:]))

    def merged(self, other: "ColumnMoments") -> "ColumnMoments":
        return ColumnMoments(*core.merge_moments(self, other))


class Chunk(NamedTuple):
    """Checked rows. For a classifier, `y` holds labels at first, and then class indices."""

    X: Rows
    y: Rows
    weights: Floats | None


class Source(Protocol):
    @property
    def y_shape(self) -> tuple[int, ...]:
        """Of one row."""

    def reduce(
        self,
        summarise: Callable[[Chunk, int], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        """`summarise` takes a chunk and a number of threads."""

    def map(self, change: Callable[[Chunk], Chunk]) -> "Source": ...


@dataclass(frozen=True)
class LocalSource:
    chunk: Chunk
    threads: int

    @property
    def y_shape(self) -> tuple[int, ...]:
        return tuple(self.chunk.y.shape[1:])

    def reduce(
        self,
        summarise: Callable[[Chunk, int], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        return summarise(self.chunk, self.threads)

    def map(self, change: Callable[[Chunk], Chunk]) -> "LocalSource":
        return LocalSource(change(self.chunk), self.threads)


class Moments(NamedTuple):
    n_rows: int
    x: ColumnMoments
    y: ColumnMoments

    @classmethod
    def of(cls, source: Source) -> "Moments":
        return source.reduce(_chunk_moments, _merge_moments)


def _chunk_moments(chunk: Chunk, threads: int) -> Moments:
    x = ColumnMoments.of(chunk.X, chunk.weights, "X", threads)
    y = ColumnMoments.of(chunk.y, chunk.weights, "y", threads)
    return Moments(len(chunk.X), x, y)


def _merge_moments(a: Moments, b: Moments) -> Moments:
    return Moments(a.n_rows + b.n_rows, a.x.merged(b.x), a.y.merged(b.y))
