"""Dask arrays and DataFrames as a source of rows. Only summaries leave the workers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import issparse, vstack

from growelm._base.types import Array
from growelm._data import pairing
from growelm._data.arrays import unmasked
from growelm._data.frames import Table, open_table
from growelm._data.pairing import is_dask as is_dask
from growelm._data.pairing import is_dask_frame
from growelm._data.sources import Chunk, Summary

_FAN_IN = 8


def in_memory(data: Any) -> Any:
    """A Dask collection, computed; anything else as it is. A frame keeps its column names."""
    return data.compute() if is_dask(data) else data


def as_task(value: Any) -> Any:
    """Dask then carries it as it is."""
    import dask

    return dask.delayed(value, traverse=False)


def together(on_X: Callable[[Any], Any] | None = None, /, **parts: Any) -> list[Any]:
    """Arguments with the same rows, in memory and still paired. `on_X` is applied where X lies."""
    rows, blocks = pairing.with_rows(parts), dict[str, pairing.Blocks]()
    if any(map(is_dask, rows.values())):
        import dask

        blocks = pairing.paired_blocks(rows)[0]
        if on_X and "X" in blocks:
            blocks["X"] = _on_each(blocks["X"], on_X)
        parts |= {name: joined(each) for name, each in dask.compute(blocks)[0].items()}
    if on_X and "X" not in blocks:
        parts["X"] = on_X(parts["X"])
    return list(map(in_memory, parts.values()))


def columns_of(X: Any, *, numeric: bool) -> Table:
    """No rows, but the columns of X."""
    if X.ndim != 2 or np.isnan(len(X.columns) if is_dask_frame(X) else X.shape[1]):
        raise ValueError("A Dask X must have two dimensions, and a known number of columns.")
    if is_dask_frame(X):
        from dask.dataframe.utils import make_meta

    empty = make_meta(X) if is_dask_frame(X) else np.empty((0, X.shape[1]))
    return open_table(empty, numeric=numeric, ensure_min_samples=0)


def joined(parts: Sequence[Any]) -> Any:
    """Arrays or partitions, one after another, as `compute` would join them."""
    if not (parts := [part for part in parts if part is not None]):
        raise ValueError("X has 0 samples.")
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(list(map(unmasked, parts)))
    if issparse(parts[0]):
        return vstack(parts)
    from dask.dataframe.dispatch import concat

    return concat(parts)


def _cut(blocks: pairing.Blocks, sizes: list[int], ends: Array) -> pairing.Blocks:
    """The same rows, in blocks that end elsewhere."""
    import dask

    starts, cut = np.cumsum([0, *sizes]), []
    for first, end in pairwise([0, *ends]):
        span = range(starts.searchsorted(first, "right") - 1, starts.searchsorted(end))
        pieces = [(blocks[i], max(first - starts[i], 0), end - starts[i]) for i in span]
        cut.append(dask.delayed(_join_pieces)(pieces) if first < end else None)
    return cut


def _join_pieces(pieces: list[tuple[Any, int, int]]) -> Any:
    return joined([_plain(getattr(rows, "iloc", rows)[first:end]) for rows, first, end in pieces])


def _plain(rows: Any) -> Any:
    return np.asarray(rows) if hasattr(rows, "iloc") else rows


def _check_chunk(check: Callable[..., Chunk], as_given: bool, X: Any, *others: Any) -> Chunk | None:
    if X.shape[0] == 0 and not any(np.ndim(each) and np.shape(each)[0] for each in others):
        return None
    if hasattr(X, "iloc") and not as_given:
        X = np.asarray(open_table(X, numeric=True).only_numbers(), float)
    return check(X, *map(_plain, others))


def _on_each(blocks: pairing.Blocks, function: Callable[..., Any], *more: Any) -> pairing.Blocks:
    import dask

    # One task holds the function, with the nodes in it, so that each worker fetches it once.
    shared = as_task(_Opaque(function))
    return [dask.delayed(_unless_empty)(shared, block, *more) for block in blocks]


def _unless_empty(function: Callable[..., Any], first: Any, *more: Any) -> Any:
    is_empty = first is None or getattr(first, "shape", (1,))[0] == 0
    return None if is_empty else function(first, *more)


def _merge_all(merge: Callable[[Any, Any], Any], *summaries: Any) -> Any:
    present = [summary for summary in summaries if summary is not None]
    return reduce(merge, present) if present else None


@dataclass(frozen=True)
class DaskSource:
    chunks: list[Any]  # each computes to a Chunk, or to None if it has no rows
    y_shape: tuple[int, ...]

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        weights: Any,
        check: Callable[..., Chunk],
        *,
        as_given: bool = False,
        **more: Any,
    ) -> "DaskSource":
        """`check(X, y, weights, *more)` validates each chunk where it lies.

        A frame's partitions become numbers first, unless they are wanted `as_given`. With no y, the
        targets are X itself.
        """
        import dask

        parts = {"X": X, "y": y, "sample_weight": weights, **more}
        rows = {
            name: part if is_dask(part) else np.asarray(unmasked(part))
            for name, part in pairing.with_rows(parts).items()
        }
        blocks, sizes = pairing.paired_blocks({name: parts[name] for name in rows})
        if sizes:
            ends = np.cumsum(sizes["X"])
            for name, part in rows.items():
                if not is_dask(part):
                    blocks[name] = list(map(as_task, np.split(part, ends[:-1])))
                elif sizes[name] != sizes["X"]:
                    blocks[name] = _cut(blocks[name], sizes[name], ends)
        columns = (blocks.get(name, [part] * len(blocks["X"])) for name, part in parts.items())
        checked = dask.delayed(partial(_check_chunk, check, as_given), name="growelm-check")
        chunks = [checked(*chunk) for chunk in zip(*columns, strict=True)]
        return cls(chunks, tuple(rows.get("y", X).shape[1:]))

    def map(self, change: Callable[[Chunk], Chunk]) -> "DaskSource":
        return DaskSource(_on_each(self.chunks, change), self.y_shape)

    def reduce(
        self,
        summarise: Callable[[Chunk, int], Summary],
        merge: Callable[[Summary, Summary], Summary],
    ) -> Summary:
        import dask

        level = _on_each(self.chunks, summarise, 1)  # Dask's own threads fill the cores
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


def map_rows(function: Callable[[Any], Array], X: Any) -> Any:
    """The lazy result of `function` on each chunk of X's rows, or on each partition."""
    if is_dask_frame(X):
        return _map_partitions(_Opaque(function), X)
    array = pairing.whole_rows(X)
    meta = function(np.empty((0, array.shape[1])))
    return array.map_blocks(
        _Opaque(function),
        drop_axis=[1] if meta.ndim == 1 else None,
        new_axis=[2] if meta.ndim == 3 else None,
        chunks=(array.chunks[0], *((width,) for width in meta.shape[1:])),
        meta=meta,
    )


def _map_partitions(function: Callable[[Any], Array], frame: Any) -> Any:
    """Dask's own would fuse the frame's tasks, which its other columns then could not share."""
    import dask.array as da
    from dask.base import tokenize
    from dask.dataframe.utils import make_meta
    from dask.highlevelgraph import HighLevelGraph

    parts, meta = pairing.partitions(frame), function(make_meta(frame))
    name, rest = f"{pairing.PARTITIONS}-{tokenize(function, parts[0].key)}", meta.shape[1:]
    tasks = {(name, i, *(0 for _ in rest)): (function, part.key) for i, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=parts[:1])  # they share one
    return da.Array(graph, name, ((np.nan,) * len(parts), *((n,) for n in rest)), meta=meta)
