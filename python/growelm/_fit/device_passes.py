"""The passes over rows that are a PyTorch tensor: summed on its device, a tile at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from growelm._base.types import Floats
from growelm._data.sources import Chunk
from growelm._data.tensors import on_host
from growelm._features.encoding import COLUMN
from growelm._model.on_device import (
    DeviceInputs,
    largest_feature,
    lifted_nodes,
    node_values,
    working_type,
)
from growelm._model.problem import Problem
from growelm._targets import Classes, Labels, Values

Nodes = tuple[str, Floats, Floats, str]  # activation, [weights; biases], shifts, precision
Parts = tuple[Floats, ...]

_MAX_ROWS = 2**14  # that are summed in float32. The tiles' sums are added in float64
_PANEL = 256  # columns of a product, which is computed only down to its diagonal


class DeviceRows:
    """A chunk as cpp/growelm/data/rows.hpp reads it, with a column for each row."""

    def __init__(self, chunk: Chunk, problem: Problem) -> None:
        self.X, self.problem = chunk.X, problem
        self.y = self.X.placed(chunk.y, np.float64).reshape(len(self.X), -1)
        self.weights = None
        if chunk.weights is not None:
            self.weights = self.X.placed(chunk.weights / problem.weight_unit)
        self._inputs = DeviceInputs(problem.encoding, self.X)
        units = np.array([problem.target_offset, problem.target_scale])
        self._offset, self._scale = self.X.placed(units[:, :, None])
        # The class for which each target is +1. Without an intercept, one more is for none.
        m = problem.targets.n_outputs
        positive = np.r_[np.arange(m) + (m == 1), [-1] * (not problem.intercept)]
        self._positive = self.X.placed(positive[:, None], np.float64)

    def features(self, rows: slice) -> Any:
        return self._if_counted(self._inputs.features(self.X.tensor[rows]), rows)

    def targets(self, rows: slice) -> Any:
        y, kind = self.y[rows].T.double(), self.problem.targets
        if isinstance(kind, Values):
            return self._if_counted((y - self._offset) / self._scale, rows)
        return (y == (self._positive if isinstance(kind, Classes) else 1)).double() * 2 - 1

    def _if_counted(self, values: Any, rows: slice) -> Any:
        return values if self.weights is None else values.where(self.weights[rows] > 0, 0)


class _Tile(NamedTuple):
    features: Any
    root: Any  # of the weights
    columns: Any  # √w·[T, 1, H], transposed
    targets: Any
    basis: Any


class DevicePasses:
    """The methods of `ChunkPasses` in passes.py, but for those of int16."""

    def __init__(self, chunk: Chunk, problem: Problem) -> None:
        self._rows, self._problem, self._X = DeviceRows(chunk, problem), problem, chunk.X

    def products(self, nodes: Nodes, n_columns: int, /) -> Parts:
        sums, squares = None, 0
        for tile in self._tiles(nodes):
            size = len(tile.columns)
            if sums is None:
                sums = self._X.placed(np.zeros(1)).new_zeros((n_columns, size))
            for first in range(0, n_columns, _PANEL):
                start = size - n_columns + first
                panel = tile.columns[start : start + _PANEL]
                end = start + len(panel)
                sums[first : first + _PANEL, :end] += panel @ tile.columns[:end].T
            squares += tile.targets.double().square().sum(1)
        return on_host(sums).T, on_host(squares)

    def reduce(self, nodes: Nodes, /) -> Parts:
        import torch

        R = None
        for tile in self._tiles(nodes):
            rows, size = torch.cat([tile.basis, tile.targets]).T.double(), len(tile.basis)
            earlier = rows.new_zeros((rows.shape[1],) * 2) if R is None else R
            R = torch.linalg.qr(torch.cat([earlier, rows]), mode="r").R
        whole = on_host(R)
        whole = whole * np.where(whole.diagonal() < 0, -1, 1)[:, None]
        return whole[:size, :size], whole[:size, size:], np.square(whole[size:, size:]).sum(axis=0)

    def errors(self, nodes: Nodes, weights: Floats, steps: Floats, /) -> Parts:
        import torch

        m, B = self._problem.targets.n_outputs, self._X.placed(weights.T)
        Z = self._X.placed(steps.reshape(len(steps), m))
        sums = B.new_zeros(len(steps) + 1)
        for tile in self._tiles(nodes, len(B) + 2 * m * len(sums)):
            Y, T = B @ tile.basis[: len(weights)].double(), tile.targets[:m].double()
            staged = torch.cat([Y[None, :m], Z[:, :, None] * Y[m:, None]]).cumsum_(0)
            if (is_wrong := self._are_wrong(staged, T)) is None:
                sums += (staged - T).square_().sum((1, 2))
            else:
                sums += is_wrong.double() @ tile.root.double().square()
        return (on_host(sums),)

    def overlaps(self, nodes: Nodes, weights: Floats, lifted: Floats, /) -> Parts:
        import torch

        B, sums = self._X.placed(weights.T), 0
        candidates = self._X.placed(lifted.T).to(working_type(self._X, "float32"))
        for tile in self._tiles(nodes, len(candidates)):
            A = tile.basis.double()
            E = tile.targets[: len(B)] - B @ A[: len(weights)]
            C = node_values(nodes[0], candidates, tile.features).double()
            sums += torch.cat([A @ E.T, C @ (E * tile.root).T])
        return (on_host(sums),)

    def _are_wrong(self, Y: Any, T: Any) -> Any:
        """For each stage and row, as Targets::error in the core. None for values."""
        if isinstance(self._problem.targets, Values):
            return None
        if isinstance(self._problem.targets, Labels) or len(T) == 1:
            return ((Y > 0) != (T > 0)).any(1)
        return T.gather(0, Y.argmax(1)) <= 0

    def _tiles(self, nodes: Nodes, more_columns: int = 0) -> Iterator[_Tile]:
        activation, parameters, shifts, precision = nodes
        dtype, ones = working_type(self._X, precision), int(self._problem.intercept)
        n_links = min(self._problem.n_links, len(shifts))
        lifted_t = self._X.placed(lifted_nodes(activation, parameters[:, n_links:]).T).to(dtype)
        less = self._X.placed(shifts[:, None]).to(dtype)
        width = self._problem.targets.n_outputs + len(shifts) + more_columns
        largest = self._X.placed(np.zeros(len(self._problem.encoding.features)))
        for rows in self._X.tiles(width, _MAX_ROWS if less.element_size() < 8 else len(self._X)):
            T, features = self._rows.targets(rows), self._rows.features(rows)
            largest = largest.maximum(features.abs().amax(1))
            columns = less.new_empty((len(T) + ones + len(shifts), T.shape[1]))
            targets, basis = columns[: len(T)], columns[len(T) :]
            targets[:], basis[:ones], H = T, 1, basis[ones:]
            H[:n_links] = features[:n_links]
            node_values(activation, lifted_t, features, out=H[n_links:])
            H -= less
            root = columns.new_ones(T.shape[1])
            if self._rows.weights is not None:
                root = self._rows.weights[rows].sqrt().to(dtype)
                columns *= root
            yield _Tile(features, root, columns, targets, basis)
        if (are_beyond := on_host(largest) > largest_feature(precision)).any():
            encoding = self._problem.encoding
            column = encoding.label(int(encoding.features[are_beyond.argmax(), COLUMN]))
            raise ValueError(f"X has a value too large to compute with in column {column}.")
