"""Dask arrays and DataFrames as a source of rows. Only summaries leave the workers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from growelm._base.extras import is_instance
from growelm._base.types import Array
from growelm._data.arrays import unmasked
from growelm._data.frames import Table, open_table
from growelm._data.sources import Chunk, Summary

_FAN_IN = 8
# The names of Dask's tasks: those that end a shuffle, and those within one.
_SHUFFLE = re.compile(r"((disk|task|simple|p2p)shuffle|hashjoinp2p)-")
_WORK_OF_A_SHUFFLE = re.compile(r"zpartd-|shuffle-barrier|^(split|group)-.*shuffle")


def is_dask(data: object) -> bool:
    return is_instance(data, "dask.array", "Array") or _is_dask_frame(data)


def _is_dask_frame(data: object) -> bool:
    return any(is_instance(data, "dask.dataframe", name) for name in ("DataFrame", "Series"))


def in_memory(data: Any) -> Any:
    """A Dask collection, computed; anything else as it is. A frame keeps its column names."""
    return data.compute() if is_dask(data) else data


def as_task(value: Any) -> Any:
    """Dask then carries it as it is."""
    import dask

    return dask.delayed(value, traverse=False)


def _steps(frame: Any) -> list[Any]:
    """The expressions that a frame's rows come through. A scalar has no order to pass on."""
    found, ahead = {}, [frame.expr.lower_completely()]
    while ahead:
        if (step := ahead.pop()).ndim > 0 and (name := step._name) not in found:  # noqa: SLF001
            found[name] = step
            ahead += step.dependencies()
    return list(found.items())


def _shuffles(data: Any) -> set[str]:
    """The steps behind a collection that may order its rows anew each time they run."""
    if _is_dask_frame(data):
        return {
            name for name, step in _steps(data) if _SHUFFLE.match(type(step).__name__.lower() + "-")
        }
    keys = data.__dask_graph__() if is_dask(data) else ()
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    are_to_run = any(map(_WORK_OF_A_SHUFFLE.search, names))  # not so once it is persisted
    return set(filter(_SHUFFLE.match, names)) if are_to_run else set()


def _may_reorder(data: Any) -> bool:
    """A user's own function may do so too."""
    steps = _steps(data) if _is_dask_frame(data) else ()
    return bool(_shuffles(data)) or any(type(step).__name__ == "MapPartitions" for _, step in steps)


def _must_run_once(**parts: Any) -> bool:
    """If so, they stay paired only in one graph that is not optimised.

    Optimising gives each collection a shuffle of its own, and so rows in an order of its own.
    """
    (first, shuffles), *others = (
        (name, _shuffles(part))
        for name, part in parts.items()
        if name in ("X", "X_val") or not (part is None or np.isscalar(part))
    )
    for name, own in others:
        if own != shuffles:
            raise ValueError(
                f"The rows of {first} and {name} cannot be paired: Dask keeps no order of rows "
                "through set_index, sort_values, merge or shuffle, and they do not stand on the "
                "same such steps. Take both as columns of one Dask frame. If you persist(), do so "
                "before you take the columns."
            )
    return any(map(_may_reorder, parts.values()))


def together(on_X: Callable[[Any], Any] | None = None, /, **parts: Any) -> list[Any]:
    """Arguments that have the same rows, in memory and still paired. `on_X` is applied first."""
    runs_once = any(map(is_dask, parts.values())) and _must_run_once(**parts)
    if on_X:
        parts["X"] = on_X(parts["X"])
    if not runs_once:
        return list(map(in_memory, parts.values()))
    import dask

    def whole(part: Any) -> Any:
        if _is_dask_frame(part):
            return part.repartition(npartitions=1).to_delayed(optimize_graph=False)[0]
        if is_dask(part):
            blocks = _row_blocks(part, sized=False).to_delayed(optimize_graph=False)
            return dask.delayed(np.concatenate)(blocks.ravel().tolist())
        return part

    return list(dask.compute(*map(whole, parts.values()), optimize_graph=False))


def columns_of(X: Any, *, numeric: bool) -> Table:
    """No rows, but the columns of X."""
    if X.ndim != 2 or np.isnan(len(X.columns) if _is_dask_frame(X) else X.shape[1]):
        raise ValueError("A Dask X must have two dimensions, and a known number of columns.")
    if _is_dask_frame(X):
        from dask.dataframe.utils import make_meta

    empty = make_meta(X) if _is_dask_frame(X) else np.empty((0, X.shape[1]))
    return open_table(empty, numeric=numeric, ensure_min_samples=0)


def _frame_numbers(partition: Any) -> Array:
    table = open_table(partition, numeric=True, ensure_min_samples=0)
    return np.asarray(table.only_numbers(), float)


def _as_given(partition: Any) -> Any:
    return partition


def joined(parts: Sequence[Any]) -> Any:
    """Arrays or partitions, one after another, as `compute` would join them."""
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(list(map(unmasked, parts)))
    from dask.dataframe.dispatch import concat

    return concat(list(parts))


def _frame_blocks(frame: Any, convert: Callable[[Any], Array]) -> Any:
    """As `to_dask_array`, which would optimise a shuffle too."""
    import dask.array as da
    from dask.base import tokenize
    from dask.dataframe.utils import make_meta
    from dask.highlevelgraph import HighLevelGraph

    parts, meta = (
        frame.to_delayed(optimize_graph=not _may_reorder(frame)),
        convert(make_meta(frame)),
    )
    name, rest = f"growelm-rows-{tokenize(convert, parts[0].key)}", meta.shape[1:]
    meta = meta if isinstance(meta, np.ndarray) else np.empty(meta.shape, object)
    tasks = {(name, i, *(0 for _ in rest)): (convert, part.key) for i, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=parts[:1])  # they share one
    return da.Array(graph, name, ((np.nan,) * len(parts), *((n,) for n in rest)), meta=meta)


def _row_blocks(data: Any, *, sized: bool, convert: Callable[[Any], Array] = np.asarray) -> Any:
    """A Dask array whose chunks are whole rows."""
    import dask.array as da

    array = _frame_blocks(data, convert) if _is_dask_frame(data) else data
    if not is_dask(array):
        array = da.from_array(np.asarray(unmasked(array)), chunks=-1, name=False)
    if sized and np.isnan(array.shape[0]):
        array = array.copy().compute_chunk_sizes()
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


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

        others = {"y": y, "sample_weight": weights, **more}
        optimise = not _must_run_once(X=X, **others)
        X = _row_blocks(X, sized=True, convert=_as_given if as_given else _frame_numbers)
        parts = [X.to_delayed(optimise).ravel()]
        for name, data in others.items():
            if data is None or np.ndim(data) == 0:
                parts.append([data] * X.numblocks[0])
                continue
            array = _row_blocks(data, sized=True)
            if array.shape[0] != X.shape[0]:
                raise ValueError(f"X has {X.shape[0]} rows, but {name} has {array.shape[0]}.")
            parts.append(array.rechunk({0: X.chunks[0]}).to_delayed(optimise).ravel())
        checked = dask.delayed(partial(_unless_empty, check), name="growelm-check")
        y = X if y is None else (_row_blocks(y, sized=False) if is_dask(y) else np.asarray(y))
        return cls([checked(*chunk) for chunk in zip(*parts, strict=True)], y.shape[1:])

    def _on_chunks(self, function: Callable[..., Any], *more: Any) -> list[Any]:
        import dask

        # One task holds the function, with the nodes in it, so that each worker fetches it once.
        shared = as_task(_Opaque(function))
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


def map_rows(function: Callable[[Any], Array], X: Any) -> Any:
    """The lazy result of `function` on each chunk of X's rows, or on each partition."""
    if _is_dask_frame(X):
        return _frame_blocks(X, _Opaque(function))
    array = _row_blocks(X, sized=False)
    meta = function(np.empty((0, array.shape[1])))
    return array.map_blocks(
        _Opaque(function),
        drop_axis=[1] if meta.ndim == 1 else None,
        new_axis=[2] if meta.ndim == 3 else None,
        chunks=(array.chunks[0], *((width,) for width in meta.shape[1:])),
        meta=meta,
    )
