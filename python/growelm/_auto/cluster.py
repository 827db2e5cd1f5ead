"""An automatic fit on Dask: the same steps, as tasks.

No network reads more than 200,000 rows, so one worker prepares a sample that serves them all, and
each network is a task. Deep trees are then boosted on all rows, where those lie. Only the model
comes back.
"""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np

from growelm._auto import time_budget
from growelm._auto.dask_sample import Others
from growelm._auto.depth import Depth
from growelm._auto.finish import Prepared, deepening, finished
from growelm._auto.long_depth import LongDeepening, slices_of
from growelm._auto.networks import Run
from growelm._auto.other_rows import (
    Counts,
    OtherRows,
    count_new_values,
    merge_counts,
    with_new_values,
)
from growelm._auto.plan import Grown
from growelm._auto.rows import Given
from growelm._base.types import Array
from growelm._data.dask import DaskSource, as_task
from growelm._data.notices import Notices
from growelm._deep.boosting import Boosted, Booster, Start
from growelm._deep.pieces import Piece
from growelm._deep.workers import ClusterWorkers, Workers
from growelm._features.encoding import Encoding
from growelm._model.fitted import Fitted

_MIN_SHARE_OF_TIME = 0.5  # is left after reading, however long that took
_TRIES = 3


class _PreparedAnew(Exception):
    """A lost worker's table was made again, and differs from the one that networks grew on.

    That takes a time limit, or a sample of a frame whose order Dask does not keep.
    """


class _Marked(NamedTuple):
    prepared: Prepared
    mark: str

    def checked(self, mark: str) -> Prepared:
        if mark != self.mark:
            raise _PreparedAnew
        return self.prepared


def fit_on_workers(
    prepare: Callable[..., Prepared],
    rows: Any,
    others: Others | None,
    validation: Any,
    run: Run,
    seconds: float,
) -> Fitted:
    """`prepare(rows, validation, run)` gets what those two tasks give. `seconds` is the limit."""
    import dask

    if seconds < np.inf:
        rows, validation = dask.persist(rows, validation)
        dask.delayed(_nothing)(rows, validation).compute()  # it waits for them
    deadline = max(run.deadline, time.perf_counter() + _MIN_SHARE_OF_TIME * seconds)
    workers = _workers(run.threads)
    run = run._replace(deadline=deadline, threads=workers.threads)
    step = dask.delayed(partial(_prepare, prepare), name="growelm-prepare")
    marked = step(
        rows, validation, others.n_rows if others else 0, run.seed, run.seconds, run.threads
    ).persist()
    for _ in range(_TRIES):
        try:
            return _grow_and_finish(marked, others and others.source, workers, run)
        except _PreparedAnew:
            continue
    raise RuntimeError("The fit lost its workers too often. Try again on a steadier cluster.")


def _nothing(*values: Any) -> None:
    pass


def _workers(threads: int) -> Workers:
    from dask.base import get_scheduler

    client = getattr(get_scheduler(), "__self__", None)
    return ClusterWorkers(client) if hasattr(client, "nthreads") else Workers(threads)


class _Outline(NamedTuple):
    mark: str
    n_plans: int
    n_networks: int
    share: float  # of the time that is left, for networks and trees
    share_of_networks: float  # of that
    notices: Notices
    n_pieces: int  # of the sample, if trees are to be boosted on all rows
    takes_others: bool
    has_cv: bool
    counts_values: bool
    known: tuple[Encoding, list[int]]  # and the columns that may have more categories


def _grow_and_finish(marked: Any, others: DaskSource | None, workers: Workers, run: Run) -> Fitted:
    import dask

    outline: _Outline = dask.delayed(_outline)(marked).compute()
    outline.notices.tell()
    others, counts = others if outline.takes_others else None, Counts()
    if others and (columns := outline.known[1]):
        count = partial(count_new_values, outline.known[0], columns * outline.counts_values)
        counts = {j: Counter[str]() for j in columns} | others.reduce(count, merge_counts)
    table, growth, results = (marked, outline.mark, as_task(counts)), run.share(outline.share), []
    for plan in range(outline.n_plans):
        own = growth.share(1 / (outline.n_plans - plan))
        turns = math.ceil(outline.n_networks / run.threads)
        limits = run.seed, outline.share_of_networks * own.seconds / turns
        each = (
            dask.delayed(_grow)(*table[:2], plan, k, *limits) for k in range(outline.n_networks)
        )
        grown = list(dask.persist(*each))
        *_, has_last = dask.compute(*map(dask.delayed(bool), grown))  # it waits for them
        if outline.n_pieces and has_last and own.seconds > 0:
            result = as_task(_boosted((*table, plan, grown), outline, others, workers, own))
        else:
            result = dask.delayed(_deepen)(*table[:2], plan, grown, run.seed, own.seconds).persist()
            dask.delayed(_nothing)(result).compute()
        results.append([grown, result])
    fitted: Fitted = dask.delayed(_finish)(*table, results, run.seed, run.seconds).compute()
    if run.report:
        run.report(fitted.layers.n_nodes, fitted.attributes()["validation_error_"])
    return fitted


def _boosted(
    networks: tuple[Any, ...],
    outline: _Outline,
    others: DaskSource | None,
    workers: Workers,
    run: Run,
) -> Boosted:
    import dask

    # Few workers take the sample's pieces, since each must hold all of it.
    numbers = np.array_split(np.arange(outline.n_pieces), min(outline.n_networks, outline.n_pieces))
    tasks = [dask.delayed(_pieces)(each, *networks) for each in numbers]
    start = dask.delayed(_start)(run.seed, bool(others), *networks).persist()
    chunks = others.chunks if others else []
    sizes = (
        dask.compute(*map(dask.delayed(_length), chunks)) if outline.has_cv else [0] * len(chunks)
    )
    ends = np.cumsum([0, *sizes]) / max(sum(sizes), 1)
    for k, rest in enumerate(chunks):
        tasks.append(dask.delayed(_other_pieces)(start, rest, k, ends[k : k + 2]))
    shards = workers.shards(tasks)
    return Booster(start[0].compute(), shards, workers, run.deadline).run()


def _here(seed: int, seconds: float, threads: int = 1) -> Run:
    """The machines' clocks need not agree."""
    return Run(seed, time.perf_counter() + seconds, threads)


def _prepare(
    prepare: Callable[..., Prepared], rows: Any, validation: Any, n_others: float, *limits: Any
) -> _Marked:
    prepared = prepare(rows, validation, run := _here(*limits))
    plan = prepared.plans[0]
    seconds = (
        run.seconds * run.threads * (1 - plan.share_of_networks)
        if n_others and plan.boosts_on_all
        else np.inf
    )
    if n_others > time_budget.rows_for(seconds, plan.table.encoding.n_columns, plan.table.y):
        prepared = replace(prepared, is_cut_short=True)
    learned = plan.table.encoding.features, plan.table.encoding.lookup
    return _Marked(prepared, joblib.hash((learned, plan.table.y, plan.table.weights, plan.budgets)))


def _outline(marked: _Marked) -> _Outline:
    prepared, plan = marked.prepared, marked.prepared.plans[0]
    table, is_boosted = plan.table, plan.boosts_on_all
    return _Outline(
        marked.mark,
        len(prepared.plans),
        len(plan.budgets),
        prepared.share_of_networks,
        plan.share_of_networks,
        prepared.notices,
        len(slices_of(len(table.y))) * is_boosted,
        is_boosted and not prepared.is_cut_short,
        prepared.trains_last is not None,
        # Under groups, a value counts once in each, which the partitions cannot tell apart.
        table.splitting.groups is None,
        (table.encoding, list(table.flagged)),
    )


def _grow(marked: _Marked, mark: str, plan: int, network: int, *run: Any) -> Grown | None:
    return marked.checked(mark).plans[plan].grow(range(network, network + 1), _here(*run))[0]


def _deepen(marked: _Marked, mark: str, plan: int, grown: list[Grown | None], *run: Any) -> Depth:
    return deepening(marked.checked(mark).plans[plan], grown).here(_here(*run))


def _long(
    marked: _Marked, mark: str, counts: Counts, plan: int, grown: list[Grown | None]
) -> LongDeepening:
    return LongDeepening(with_new_values(marked.checked(mark), counts).plans[plan], grown)


def _start(
    seed: int, has_others: bool, marked: _Marked, *more: Any
) -> tuple[Start, OtherRows | None]:
    deep = _long(marked, *more)
    return deep.start(seed), OtherRows.of(marked.prepared, deep) if has_others else None


def _pieces(numbers: Array, *networks: Any) -> list[Piece]:
    return _long(*networks).pieces(numbers)


def _other_pieces(start: tuple[Start, OtherRows], *partition: Any) -> list[Piece]:
    return start[1].pieces(*partition)


def _length(rest: Given | None) -> int:
    return len(rest.y) if rest else 0


def _finish(marked: _Marked, mark: str, counts: Counts, results: list[Any], *run: Any) -> Fitted:
    """A column keeps its new categories only if they got weights."""
    prepared = marked.checked(mark)
    depths = [
        LongDeepening(plan, grown).depth(found) if isinstance(found, Boosted) else found
        for plan, (grown, found) in zip(prepared.plans, results, strict=True)
    ]
    weighted = {each.column for depth in depths for each in depth.categories}
    prepared = with_new_values(prepared, {j: counts[j] for j in weighted.intersection(counts)})
    grown = (grown for grown, _ in results)
    return finished(prepared, zip(grown, depths, strict=True), _here(*run))
