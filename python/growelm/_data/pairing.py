"""Pairs the rows of X, y and the weights where some are lazy, and may differ from run to run.

Blocks that come from the same task are paired by construction: they are computed in one graph, in
which that task runs once. Any others are paired by position, and checked by a fingerprint.
"""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from growelm._base.extras import is_instance

Blocks = list[Any]  # Dask's Delayed, each of which computes to some whole rows
Graph = dict[Any, set[Any]]  # each task's inputs
PARTITIONS = "growelm-rows"  # names an array that is made of `partitions`
_FINGERPRINT_ROWS = 256


def is_dask(data: object) -> bool:
    return is_instance(data, "dask.array", "Array") or is_dask_frame(data)


def is_dask_frame(data: object) -> bool:
    return any(is_instance(data, "dask.dataframe", name) for name in ("DataFrame", "Series"))


def with_rows(parts: dict[str, Any]) -> dict[str, Any]:
    """The arguments that are to be paired. Of lazy frames, only Dask's can be."""
    parts = {
        name: part
        for name, part in parts.items()
        if not (part is None or np.isscalar(part) or getattr(part, "ndim", 1) == 0)
    }
    for name, part in parts.items() if len(parts) > 1 else ():
        frame = hasattr(part, "ndim") or nw.from_native(part, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise ValueError(
                f"{name} is a lazy frame, whose rows may come in another order each time. Call "
                f"collect() on it once, and take {' and '.join(parts)} from the result."
            )
    return parts


def paired_blocks(parts: dict[str, Any]) -> tuple[dict[str, Blocks], dict[str, list[int]] | None]:
    """The blocks of the Dask parts; and every part's block sizes, if position pairs the rows."""
    import dask

    lazy = {name: part for name, part in parts.items() if is_dask(part)}
    blocks = _blocks(_projected(lazy))
    if len(lazy) == len(parts) and _may_share_tasks(list(lazy.values())):
        if _share_tasks(blocks):
            return blocks, None
        if _share_tasks(as_written := _blocks(lazy)):
            return as_written, None

    graphs = [_graph(blocks.get(name)) for name in parts]
    if _shuffle_apart(graphs):
        raise _unpaired(parts, "they do not come from the same shuffle, which keeps no order")
    seen = {name: list(map(dask.delayed(_survey), each)) for name, each in blocks.items()}
    seen = dask.compute(seen, optimize_graph=False)[0]
    seen = {name: seen.get(name) or [_survey(part, is_lazy=False)] for name, part in parts.items()}
    counts = {name: [each.n_rows for each in surveys] for name, surveys in seen.items()}
    (first, n_rows), *others = ((name, sum(each)) for name, each in counts.items())
    for name, count in others:
        if count != n_rows:
            raise ValueError(f"{first} has {n_rows} rows, but {name} has {count}.")
    indexes = {_index_hashes(each) for each in seen.values() if each[0].index_sums}
    if len(dict(indexes)) < len(indexes):
        raise _unpaired(parts, "their indexes have the same labels in another order")
    check = dask.delayed(_unchanged)
    return {
        name: [
            check(block, survey.fingerprint, list(parts))
            for block, survey in zip(each, seen[name], strict=True)
        ]
        for name, each in blocks.items()
    }, counts


def _unpaired(names: Any, cause: str) -> ValueError:
    return ValueError(
        f"The rows of {' and '.join(names)} cannot be paired: {cause}. Take them as columns of one "
        "Dask frame. If you persist(), do so before you take the columns."
    )


def whole_rows(array: Any) -> Any:
    return array.rechunk({1: -1}) if array.ndim == 2 and array.numblocks[1] > 1 else array


def _blocks(lazy: dict[str, Any]) -> dict[str, Blocks]:
    """Not optimised: that would fuse a copy of a shared task into each part."""
    return {
        name: part.to_delayed(optimize_graph=False)
        if is_dask_frame(part)
        else whole_rows(part).to_delayed(optimize_graph=False).ravel().tolist()
        for name, part in lazy.items()
    }


def _projected(lazy: dict[str, Any]) -> dict[str, Any]:
    """The frames simplified as one expression, so that a file is read once, for their columns."""
    frames = {name: part for name, part in lazy.items() if is_dask_frame(part)}
    if len({frame.npartitions for frame in frames.values()}) != 1:
        return lazy | {name: frame.simplify() for name, frame in frames.items()}
    import dask.dataframe as dd
    from dask.dataframe.dask_expr import new_collection

    joint = dd.map_partitions(slice, *frames.values(), meta=(None, object), align_dataframes=False)
    simplified = map(new_collection, joint.simplify().expr.dependencies())
    return lazy | dict(zip(frames, simplified, strict=True))


def partitions(frame: Any) -> Blocks:
    """Of one frame, such that what is made of them can still be paired with its other columns."""
    blocks = frame.simplify().to_delayed(optimize_graph=False)
    is_shuffled = _shuffle_apart([_graph(blocks), {}])
    return list(frame.to_delayed(optimize_graph=False) if is_shuffled else blocks)


def _graph(blocks: Blocks | None) -> Graph:
    from dask.core import get_dependencies

    tasks = dict(blocks[0].dask) if blocks else {}
    return {key: get_dependencies(tasks, key) - {key} for key in tasks}


def _ancestors(key: Any, graph: Graph) -> Iterator[set[Any]]:
    """Breadth first, a generation at a time."""
    generation, seen = {key}, set()
    while generation:
        yield generation
        seen |= generation
        generation = {each for task in generation for each in graph.get(task, ())} - seen


def _may_share_tasks(parts: list[Any]) -> bool:
    """Arrays must be slices of one: each `to_dask_array` has its own copy of a frame's steps."""
    arrays = [part for part in parts if not is_dask_frame(part)]
    layers = [set() if is_dask_frame(part) else set(part.dask.layers) for part in parts]
    from_partitions = (any(PARTITIONS in str(name) for name in each) for each in layers if each)
    known_sizes = {array.chunks[0] for array in arrays if array.shape[0] >= 0}
    return len(known_sizes) < 2 and (bool(set.intersection(*layers)) or all(from_partitions))


def _share_tasks(blocks: dict[str, Blocks]) -> bool:
    """Whether block i of X and of each other part have a nearest common ancestor of their own."""
    (X, graph_of_X), *others = ((each, _graph(each)) for each in blocks.values())

    def nearest(block: Any, graph: Graph, other: Graph) -> set[Any]:
        shared = ({key for key in each if key in other} for each in _ancestors(block.key, graph))
        return next(filter(None, shared), set())

    for part, graph in others:
        if len(part) != len(X) or (len(X) == 1 and _shuffle_apart([graph_of_X, graph])):
            return False
        taken: set[Any] = set()
        for left, right in zip(X, part, strict=True):
            ours, theirs = nearest(left, graph_of_X, graph), nearest(right, graph, graph_of_X)
            if ours & theirs <= taken:
                return False
            taken |= ours | theirs
    return True


def _shuffle_apart(graphs: list[Graph]) -> bool:
    """Whether one has a shuffle still to run that another lacks.

    No fingerprint can tell: a shuffle may repeat its order in one graph, and not in the next.
    The plain "shuffle" is that of an array, which has a given order.
    """
    return any(
        str(key[0]).partition("-")[0][1:].endswith(("shuffle", "joinp2p"))
        and any(map(graph.get, inputs))
        and not all(key in other for other in graphs)
        for graph in graphs
        for key, inputs in graph.items()
        if isinstance(key, tuple)
    )


class _Survey(NamedTuple):
    n_rows: int
    fingerprint: tuple[int, int] | None
    index_sums: tuple[int, int] | None  # Σ hᵢ and Σ i·hᵢ, of the hashes of a pandas index


def _survey(block: Any, is_lazy: bool = True) -> _Survey:
    n_rows, sums = block.shape[0] if hasattr(block, "shape") else len(block), None
    if hasattr(block, "iloc"):
        from pandas.util import hash_pandas_object

        hashes = hash_pandas_object(block.index).to_numpy()
        sums = int(hashes.sum()), int(hashes @ np.arange(n_rows, dtype=np.uint64))
    return _Survey(n_rows, _fingerprint(block) if is_lazy else None, sums)


def _index_hashes(surveys: list[Any]) -> tuple[int, int]:
    """Of a whole index: one that ignores the order of its labels, and one that does not."""
    labels = order = start = 0
    for n_rows, _, (plain, weighted) in surveys:
        labels, order, start = labels + plain, order + weighted + start * plain, start + n_rows
    return labels % 2**64, order % 2**64


def _fingerprint(block: Any) -> tuple[int, int]:
    """The length, and a checksum of evenly spaced rows."""
    rows = slice(None, None, block.shape[0] // _FINGERPRINT_ROWS + 1)
    if issparse(block):
        cells = block.tocsr()[rows] @ np.sqrt(np.arange(block.shape[1]) + 2)
    else:
        cells = np.asarray(getattr(block, "iloc", block)[rows])
    data = ascii(cells.tolist()).encode() if cells.dtype.hasobject else cells.tobytes()
    return block.shape[0], zlib.crc32(data)


def _unchanged(block: Any, fingerprint: tuple[int, int], names: list[str]) -> Any:
    if _fingerprint(block) != tuple(fingerprint):
        raise _unpaired(names, "a Dask collection gave other rows when it was computed again")
    return block
