"""Dask arrays and DataFrames as a source of rows. Only summaries leave the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from growelm._base.extras import is_instance
from growelm._base.types import Array
from growelm._data.arrays import numeric_array, unmasked
from growelm._data.sources import Chunk, Summary

_FAN_IN = 8


def is_dask(data: object) -> bool:
    return is_instance(data, "dask.array", "Array") or _is_dask_frame(data)


def _is_dask_frame(data: object) -> bool:
    return any(is_instance(data, "dask.dataframe", name) for name in ("DataFrame", "Series"))


def in_memory(data: Any) -> Any:
    """A Dask collection, computed; anything else as it is. A frame keeps its column names."""
    return data.compute() if is_dask(data) else data


def empty_like(X: Any) -> Any:
    """No rows, but the columns of X: enough for scikit-learn to check them."""
    if X.ndim != 2 or np.isnan(len(X.columns) if _is_dask_frame(X) else X.shape[1]):
        raise ValueError("A Dask X must have two dimensions, and a known number of columns.")
    if not _is_dask_frame(X):
        return np.empty((0, X.shape[1]))
    import pandas as pd

    return pd.DataFrame(columns=X.columns)


def _row_blocks(data: Any, *, sized: bool) -> Any:
    """A Dask array whose chunks are whole rows."""
    import dask.array as da

    array = data.to_dask_array() if _is_dask_frame(data) else data
    if not is_dask(array):
        array = da.from_array(np.asarray(unmasked(array)), chunks=-1, name=False)
    if sized and np.isnan(array.shape[0]):
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _numeric(X: Any) -> Any:
    """Columns of several types would otherwise meet as Python objects."""
    if not _is_dask_frame(X):
        return X
    for name, dtype in X.dtypes.items():
        if dtype.kind in "cmM":
            raise ValueError(f"X must hold real numbers; column {name!r} has dtype {dtype}.")
    return X.astype("float64")


def _unless_empty(function: Callable[..., Any], first: Any, *more: Any) -> Any:
    return None if first is None or len(first) == 0 else function(first, *more)


def _merge_all(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    return reduce(merge, present) if present else None


@dataclass(frozen=True)
class DaskSource:
    chunks: list[Any]  # each computes to a Chunk, or to None if it has no rows
    y_shape: tuple[int, ...]

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, check: Callable[..., Chunk]) -> "DaskSource":
        """`check(X, y, weights)` validates each chunk where it lies."""
        import dask

        X = _row_blocks(_numeric(X), sized=True)
        parts = [X.to_delayed().ravel()]
        for name, data in (("y", y), ("sample_weight", weights)):
            if data is None or np.ndim(data) == 0:
                parts.append([data] * X.numblocks[0])
                continue
            array = _row_blocks(data, sized=True)
            if array.shape[0] != X.shape[0]:
                raise ValueError(f"X has {X.shape[0]} rows, but {name} has {array.shape[0]}.")
            parts.append(array.rechunk({0: X.chunks[0]}).to_delayed().ravel())
        checked = dask.delayed(partial(_unless_empty, check), name="growelm-check")
        return cls(
            [checked(*chunk) for chunk in zip(*parts, strict=True)],
            (_row_blocks(y, sized=False) if is_dask(y) else np.asarray(y)).shape[1:],
        )

    def _on_chunks(self, function: Callable[..., Any], *more: Any) -> list[Any]:
        import dask

        # One task holds the function, with the nodes in it, so that each worker fetches it once.
        shared = dask.delayed(_Opaque(function), traverse=False)
        return [dask.delayed(_unless_empty)(shared, chunk, *more) for chunk in self.chunks]

    def map(self, change: Callable[[Chunk], Chunk]) -> "DaskSource":
        return DaskSource(self._on_chunks(change), self.y_shape)

    def reduce(
        self,
        summarise: Callable[[Chunk, int], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        import dask

        level = self._on_chunks(summarise, 1)  # Dask's own threads fill the cores
        combine = dask.delayed(partial(_merge_all, merge), name="growelm-merge")
        while len(level) > 1:
            level = [combine(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        summary: Summary | None = level[0].compute()
        if summary is None:
            raise ValueError("X has 0 samples: there is nothing to fit.")
        return summary


class _Opaque:
    """A function that Dask carries as data, without looking inside."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def _on_block(function: Callable[[Array], Array], block: Any) -> Array:
    return function(numeric_array(block, "X", ensure_min_samples=0))


def map_rows(function: Callable[[Array], Array], X: Any) -> Any:
    """The lazy result of `function` on each chunk of X's rows."""
    array = _row_blocks(_numeric(X), sized=False)
    meta = function(np.empty((0, array.shape[1])))
    return array.map_blocks(
        _Opaque(partial(_on_block, function)),
        drop_axis=[1] if meta.ndim == 1 else None,
        chunks=(array.chunks[0], *((width,) for width in meta.shape[1:])),
        meta=meta,
    )
