"""Where training rows come from, and the summaries that are asked of them.

A source runs a function on each of its chunks and merges the answers. Every summary is written
once, here, for rows in memory, in a mapped file or on Dask workers.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from growelm._checks import is_mapped
from growelm._native import core
from growelm._problem import Chunk, Problem
from growelm._types import Array, Floats

Summary = TypeVar("Summary")
ColumnMoments = tuple[float, Floats, Floats]  # total weight, means, standard deviations

SKETCH_SIZE = 1024
_NO_HASH = np.iinfo(np.uint64).max


class Source(Protocol):
    @property
    def y_ndim(self) -> int: ...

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
    def y_ndim(self) -> int:
        return self.chunk.y.ndim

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
    x = core.column_moments(chunk.X, chunk.weights, is_mapped(chunk.X), "X", threads)
    y = core.column_moments(chunk.y, chunk.weights, False, "y", threads)
    return Moments(len(chunk.X), x, y)


def _merge_moments(a: Moments, b: Moments) -> Moments:
    return Moments(a.n_rows + b.n_rows, core.merge_moments(a.x, b.x), core.merge_moments(a.y, b.y))


class Sketch(NamedTuple):
    """The distinct rows with the smallest hashes, each with the weight of all its repeats."""

    hashes: Array
    rows: Chunk

    @classmethod
    def of(cls, source: Source, problem: Problem) -> "Sketch":
        return source.reduce(partial(_chunk_sketch, problem), _merge_sketches)


def _chunk_sketch(problem: Problem, chunk: Chunk, threads: int) -> Sketch:
    hashes, rows, weights = problem.rows(chunk).sketch(SKETCH_SIZE, threads)
    X = core.take_rows(chunk.X, rows.tolist(), is_mapped(chunk.X))
    return Sketch(hashes, Chunk(X, np.asarray(chunk.y[rows]), weights * problem.weight_unit))


def _merge_sketches(a: Sketch, b: Sketch) -> Sketch:
    pairs: Iterable[Any] = zip(a.rows, b.rows, strict=True)
    X, y, weights = map(np.concatenate, pairs)
    both = np.concatenate([a.hashes, b.hashes])
    hashes, first, group = np.unique(both, return_index=True, return_inverse=True)
    first, totals = first[:SKETCH_SIZE], np.bincount(group, weights)[:SKETCH_SIZE]
    return Sketch(hashes[:SKETCH_SIZE], Chunk(X[first], y[first], totals.astype(np.float64)))


def smallest_hashes(*hashes: Array) -> Array:
    """Always `SKETCH_SIZE` long, so that a model's size says nothing of the number of rows."""
    ordered = np.sort(np.concatenate(hashes))  # several times faster than np.unique
    smallest = np.concatenate([ordered[:1], ordered[1:][np.diff(ordered) > 0]])[:SKETCH_SIZE]
    return np.concatenate([smallest, np.full(SKETCH_SIZE - len(smallest), _NO_HASH, np.uint64)])


def count_distinct(hashes: Array) -> float:
    """Exact while the sketch has room; beyond that, within about 3%."""
    if hashes[-1] == _NO_HASH:
        return float(np.count_nonzero(hashes != _NO_HASH))
    return max(SKETCH_SIZE, (SKETCH_SIZE - 1) * 2.0**64 / float(hashes[-1]))


@dataclass(frozen=True)
class Passes:
    """The core's passes (cpp/growelm/rows/passes.hpp), run on each chunk of a source."""

    source: Source
    problem: Problem

    def products(self, *arguments: Any) -> Any:
        return self._run("products", arguments, _add_parts)

    def triangle(self, *arguments: Any) -> Any:
        return self._run("triangle", arguments, partial(_stack_triangles, self.problem))

    def mistakes(self, *arguments: Any) -> Any:
        return self._run("mistakes", arguments, np.add)

    def _run(self, name: str, arguments: tuple[Any, ...], merge: Callable[[Any, Any], Any]) -> Any:
        return self.source.reduce(partial(_chunk_pass, name, self.problem, arguments), merge)


def _chunk_pass(
    name: str, problem: Problem, arguments: tuple[Any, ...], chunk: Chunk, threads: int
) -> Any:
    return getattr(core, name)(problem.rows(chunk), threads, *arguments)


def _add_parts(a: tuple[Floats, ...], b: tuple[Floats, ...]) -> tuple[Floats, ...]:
    return tuple(map(np.add, a, b))


def _stack_triangles(
    problem: Problem, a: tuple[Floats, Floats, Floats], b: tuple[Floats, Floats, Floats]
) -> tuple[Floats, Floats, Floats]:
    total = core.Factor(problem.layout(), *a, 0, 0)
    total.absorb(core.Factor(problem.layout(), *b, 0, 0))
    return total.arrays()
