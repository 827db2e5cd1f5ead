"""A sample of the distinct rows that does not depend on their order or their chunks."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from growelm._base.types import Array, Floats
from growelm._core import core
from growelm._data.arrays import is_mapped
from growelm._data.containers import Rows, stacked, to_keep
from growelm._data.sources import Chunk, Source
from growelm._data.sparse import SparseRows
from growelm._data.tensors import TensorRows
from growelm._fit.device_sketch import sketches_of_tiles
from growelm._model.problem import Problem

SKETCH_SIZE = 1024
_NO_HASH = np.iinfo(np.uint64).max


class Sketch(NamedTuple):
    """The distinct rows with the smallest hashes, each with the weight of all its repeats."""

    hashes: Array
    rows: Chunk


def sketches(
    source: Source, problem: Problem, far_size: int = 0, size: int = SKETCH_SIZE
) -> list[Sketch]:
    """A uniform one, and one that leans to far rows: see cpp/growelm/data/sketches.hpp."""
    sizes = size, far_size
    return source.reduce(partial(_chunk_sketches, problem, sizes), partial(_merge_each, sizes))


def _chunk_sketches(
    problem: Problem, sizes: tuple[int, int], chunk: Chunk, threads: int
) -> list[Sketch]:
    def sketch(hashes: Array, rows: Array, weights: Floats) -> Sketch:
        X, y = _taken(chunk.X, rows), chunk.y[rows]
        y = y if isinstance(y, SparseRows) else np.asarray(y)
        return Sketch(hashes, Chunk(X, y, weights * problem.weight_unit))

    if not isinstance(chunk.X, TensorRows):
        return [sketch(*found) for found in problem.rows(chunk).sketch(*sizes, threads)]
    tiles = (
        [sketch(*found) for found in tile] for tile in sketches_of_tiles(chunk, problem, sizes)
    )
    return reduce(partial(_merge_each, sizes), tiles)


def _taken(X: Rows, rows: Array) -> Rows:
    if isinstance(X, np.ndarray):
        return core.take_rows(X, rows.tolist(), is_mapped(X))
    return to_keep(X[rows])


def _merge_each(sizes: tuple[int, int], a: list[Sketch], b: list[Sketch]) -> list[Sketch]:
    return list(map(_merge, sizes, a, b))


def _merge(size: int, a: Sketch, b: Sketch) -> Sketch:
    X, y, weights = map(stacked, a.rows, b.rows)
    both = np.concatenate([a.hashes, b.hashes])
    hashes, first, group = np.unique(both, return_index=True, return_inverse=True)
    first, totals = first[:size], np.bincount(group, weights)[:size]
    return Sketch(hashes[:size], Chunk(X[first], y[first], totals.astype(np.float64)))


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
