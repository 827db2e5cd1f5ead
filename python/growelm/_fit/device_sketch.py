"""`core.Rows.sketch` for a tensor, on its device. The hashes are those of sketches.cpp to the bit.

PyTorch computes only with signed integers, so the unsigned steps are spelled out.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from growelm._base.types import Array, Floats
from growelm._data.sources import Chunk
from growelm._data.tensors import on_host
from growelm._fit.device_passes import DeviceRows
from growelm._model.problem import Problem
from growelm._targets import Classes

_GOLDEN, _SIGN = 0x9E3779B97F4A7C15 - 2**64, -(2**63)


def sketches_of_tiles(
    chunk: Chunk, problem: Problem, sizes: tuple[int, int]
) -> Iterator[list[tuple[Array, Array, Floats]]]:
    """For each tile and each of the two sketches: the hashes, their rows and their weights."""
    import torch

    table, width = DeviceRows(chunk, problem), len(problem.encoding.features)
    for rows in chunk.X.tiles(2 * (width + table.y.shape[1])):
        features = table.features(rows)
        y = table.y[rows].T if isinstance(problem.targets, Classes) else table.targets(rows)
        cells = _cells(torch.cat([features, y]))
        places = torch.arange(len(cells), device=cells.device)[:, None]
        hashes = _scrambled(_scrambled(cells + places * _GOLDEN).sum(0) + _GOLDEN)
        priority = (4.2137 + features.square().sum(0) * (4 / width)).clamp(max=2**20).long()
        weights = torch.ones_like(y[0]) if table.weights is None else table.weights[rows]
        yield [
            _smallest(keys, weights, size, rows.start)
            for keys, size in zip((hashes, _divided(hashes, priority)), sizes, strict=True)
        ]


def _cells(values: Any) -> Any:
    import torch

    return ((values * 2.0**24 + 0.2137).round() + 0.0).contiguous().view(torch.int64)


def _shifted(bits: Any, places: int) -> Any:
    return (bits >> places) & (2 ** (64 - places) - 1)


def _scrambled(bits: Any) -> Any:
    bits = (bits ^ _shifted(bits, 30)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ _shifted(bits, 27)) * (0x94D049BB133111EB - 2**64)
    return bits ^ _shifted(bits, 31)


def _divided(bits: Any, divisor: Any) -> Any:
    even = _shifted(bits, 1) // divisor * 2
    return even + (bits - even * divisor >= divisor)


def _smallest(keys: Any, weights: Any, size: int, first_row: int) -> tuple[Array, Array, Floats]:
    import torch

    rows = ((weights > 0) & (size > 0)).nonzero()[:, 0]
    distinct, rank = (keys[rows] ^ _SIGN).unique(return_inverse=True)
    distinct, rows, rank = distinct[:size], rows[rank < size], rank[rank < size]
    firsts = torch.zeros_like(distinct).scatter_reduce(0, rank, rows, "amin", include_self=False)
    totals = weights.new_zeros(len(distinct)).index_add(0, rank, weights[rows])
    return on_host(distinct ^ _SIGN).view(np.uint64), on_host(firsts) + first_row, on_host(totals)
