"""Sums over rows that the core cannot reach itself. cpp/growelm/passes/passes.hpp defines each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from growelm._base.types import Floats
from growelm._core import core
from growelm._data.sources import Chunk, LocalSource, Source
from growelm._data.tensors import TensorRows
from growelm._fit.device_passes import DevicePasses, Nodes, Parts
from growelm._model.problem import Problem


def passes_over(source: Source, problem: Problem) -> "core.Rows | ChunkPasses | DevicePasses":
    """The core walks rows in this process by itself, and can then hold their hidden layer."""
    if not isinstance(source, LocalSource):
        return ChunkPasses(source, problem)
    if isinstance(source.chunk.X, TensorRows):
        return DevicePasses(source.chunk, problem)
    return problem.rows(source.chunk)


@dataclass(frozen=True)
class ChunkPasses:
    """Runs the core's own pass on each chunk of a source, and merges the answers.

    Its methods are what `core.fit_plain` asks of rows. Only int16 asks for the last two.
    """

    source: Source
    problem: Problem

    def products(self, nodes: Nodes, n_columns: int, /) -> Parts:
        return self._run(_add, "products", nodes, n_columns)

    def reduce(self, nodes: Nodes, /) -> Parts:
        return self._run(partial(_stack, self.problem), "reduce", nodes)

    def errors(self, nodes: Nodes, weights: Floats, steps: Floats, /) -> Parts:
        return self._run(_add, "errors", nodes, weights, steps)

    def overlaps(self, nodes: Nodes, weights: Floats, lifted: Floats, /) -> Parts:
        return self._run(_add, "overlaps", nodes, weights, lifted)

    def extremes(self, nodes: Nodes, /) -> Parts:
        return self._run(_larger_and_count, "extremes", nodes)

    def integer_products(self, nodes: Nodes, scales: Floats, n_columns: int, /) -> Parts:
        return self._run(_add, "integer_products", nodes, scales, n_columns)

    def _run(self, merge: Callable[[Parts, Parts], Parts], name: str, *arguments: Any) -> Parts:
        return self.source.reduce(partial(_on_chunk, name, self.problem, arguments), merge)


def _on_chunk(name: str, problem: Problem, arguments: Any, chunk: Chunk, threads: int) -> Parts:
    return tuple(getattr(core, name)(problem.rows(chunk), threads, *arguments))


def _add(a: Parts, b: Parts) -> Parts:
    return tuple(map(np.add, a, b))


def _larger_and_count(a: Parts, b: Parts) -> Parts:
    return np.maximum(a[0], b[0]), a[1] + b[1]


def _stack(problem: Problem, a: Parts, b: Parts) -> Parts:
    total, more = (core.Factor(problem.to_core(), R, Z, rss, 0, 0) for R, Z, rss in (a, b))
    total.absorb(more)
    return total.arrays()
