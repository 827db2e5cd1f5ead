"""An automatic fit on Dask: the same three steps, as tasks.

No network reads more than 200,000 rows, so the workers draw a sample that serves them all. One
prepares it, each network is a task, and one more averages them. Only the model comes back.
"""

import math
import operator
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.utils import check_consistent_length

from growelm._auto import recipe
from growelm._auto.average import Grown
from growelm._auto.finish import Prepared, finished
from growelm._auto.networks import Run
from growelm._base.sampling import poisson_sample
from growelm._base.types import Array
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.dask import DaskSource, joined
from growelm._data.notices import Notices
from growelm._model.fitted import Fitted
from growelm._targets.losses import Loss

_MIN_OF_A_KIND = 100
_HEAVY = 10  # times the mean weight. Beyond it, a row's chance follows its weight
_MIN_SHARE_OF_TIME = 0.5  # is left after reading, however long that took
_MAX_SHARES = 24  # more networks than this use the same rows again
_TRIES = 3


class Given(NamedTuple):
    """Rows as the user gave them."""

    X: Any
    y: Any
    weights: Any = None
    groups: Any = None


Kinds = Callable[[Array], Array]  # from y, each row's kind. The sample holds some of every kind
Stratum = tuple[Any, bool]  # a kind, or None; and whether the rows have any weight


def has_counts(y: Array) -> Array:
    return np.asarray(y.reshape(len(y), -1).any(axis=1))


def class_or_any_label(y: Array) -> Array:
    return y if y.ndim == 1 else has_counts(y)


def rows_to_sample(n_networks: int | None) -> int:
    shares = min(max(n_networks or 0, recipe.FOLDS), _MAX_SHARES)
    return shares * (recipe.TRAINING_ROWS[1] + recipe.MAX_VALIDATION_ROWS)


def sample_on_workers(
    given: Given, check: Callable[..., Any], wanted: int, seed: int, kinds: Kinds | None
) -> tuple[Any, bool]:
    """A task that gives about so many rows, in their order; and whether those are all.

    Every row has the same chance, whatever its partition. A rare kind or a heavy row has a higher
    one, and its weight makes up for that.
    """
    import dask

    source = DaskSource.of(*given[:3], check, groups=given.groups, as_given=True)
    counts, weight = source.reduce(partial(_count, kinds), _add)
    parts, is_whole = source.chunks, counts.total() <= wanted
    if not is_whole:
        check_total_weight(weight)
        n_counted = sum(n for (_, counted), n in counts.items() if counted)
        usual = min(wanted / n_counted, 1)
        chances = {key: max(usual * key[1], _MIN_OF_A_KIND / n) for key, n in counts.items()}
        rule = partial(_draw, kinds, chances, usual, _HEAVY * weight / n_counted)
        draw = dask.delayed(rule, name="growelm-sample")
        parts = [draw(part, (seed, index)) for index, part in enumerate(parts)]
    return dask.delayed(_join)(*parts), is_whole


def checked(
    check_y: Callable[[Any], Array], loss: Loss, X: Any, y: Any, weights: Any, groups: Any
) -> Given:
    """Every row's y and weight is checked, though most may stay out of the sample."""
    check_consistent_length(X, y := check_y(y))
    weights = check_weights(weights, len(y))
    loss.check(
        y.reshape(len(y), -1), np.ones(len(y)) if weights is None else weights, is_training=False
    )
    return Given(X, y, weights, groups)


def _strata(kinds: Kinds | None, part: Given) -> tuple[list[Stratum], Array]:
    """Those that these rows may be in, and each row's place among them."""
    labels, index = [None], np.zeros(len(part.y), np.intp)
    if kinds:
        found, index = np.unique(kinds(part.y), return_inverse=True)
        labels = found.tolist()
    counted = True if part.weights is None else part.weights > 0
    return [(label, each) for label in labels for each in (False, True)], 2 * index + counted


def _count(kinds: Kinds | None, part: Given, threads: int) -> tuple[Counter[Stratum], float]:
    """The rows of each stratum, and the total weight."""
    strata, index = _strata(kinds, part)
    counts = +Counter(dict(zip(strata, np.bincount(index).tolist(), strict=False)))
    return counts, len(index) if part.weights is None else part.weights.sum()


def _add(first: Any, second: Any) -> Any:
    return tuple(map(operator.add, first, second))


def _draw(
    kinds: Kinds | None,
    chances: dict[Stratum, float],
    usual: float,
    heavy: float,
    part: Given | None,
    seed: Any,
) -> Given | None:
    if part is None:
        return None
    strata, index = _strata(kinds, part)
    chance = np.array([min(chances.get(each, 1), 1) for each in strata])[index]
    if part.weights is not None:
        chance = np.clip(usual * part.weights / heavy, chance, 1)
    rows = poisson_sample(chance, *seed)
    weights = usual / chance[rows] * (1 if part.weights is None else part.weights[rows])
    groups = None if part.groups is None else part.groups[rows]
    return Given(part.X.take(rows, axis=0), part.y[rows], weights, groups)


def _join(*parts: Given | None) -> Given:
    columns = zip(*(part for part in parts if part is not None), strict=True)
    return Given(*(None if each[0] is None else joined(each) for each in columns))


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
    prepare: Callable[..., Prepared], rows: Any, validation: Any, run: Run, seconds: float
) -> Fitted:
    """`prepare(rows, validation, run)` gets what those two tasks give. `seconds` is the limit."""
    import dask

    if seconds < np.inf:
        rows, validation = dask.persist(rows, validation)
        dask.delayed(_nothing)(rows, validation).compute()  # it waits for them
    deadline = max(run.deadline, time.perf_counter() + _MIN_SHARE_OF_TIME * seconds)
    run = run._replace(deadline=deadline, threads=_slots(run.threads))
    step = dask.delayed(partial(_prepare, prepare), name="growelm-prepare")
    marked = step(rows, validation, run.seed, run.seconds, run.threads).persist()
    for _ in range(_TRIES):
        try:
            return _grow_and_finish(marked, run)
        except _PreparedAnew:
            continue
    raise RuntimeError("The fit lost its workers too often. Try again on a steadier cluster.")


def _nothing(*values: Any) -> None:
    pass


def _slots(threads: int) -> int:
    """How many networks grow at once."""
    from dask.base import get_scheduler

    client = getattr(get_scheduler(), "__self__", None)
    return max(sum(client.nthreads().values()), 1) if hasattr(client, "nthreads") else threads  # type: ignore[union-attr]


def _grow_and_finish(marked: Any, run: Run) -> Fitted:
    import dask

    mark, n_plans, n_networks, share, notices = dask.delayed(_outline)(marked).compute()
    notices.tell()
    seconds = share * run.seconds / math.ceil(n_plans * n_networks / run.threads)
    grown = dask.persist(
        *(
            dask.delayed(_grow)(marked, mark, plan, network, run.seed, seconds)
            for plan in range(n_plans)
            for network in range(n_networks)
        )
    )
    n_nodes = sum(dask.compute(*map(dask.delayed(_count_nodes), grown)))  # it waits for them
    fitted: Fitted = dask.delayed(_finish)(marked, mark, run.seed, run.seconds, *grown).compute()
    if run.report:
        run.report(n_nodes // n_plans, fitted.attributes()["validation_error_"])
    return fitted


def _here(seed: int, seconds: float, threads: int = 1) -> Run:
    """The machines' clocks need not agree."""
    return Run(seed, time.perf_counter() + seconds, threads)


def _prepare(prepare: Callable[..., Prepared], rows: Any, validation: Any, *run: Any) -> _Marked:
    prepared = prepare(rows, validation, _here(*run))
    plan = prepared.plans[0]
    learned = plan.table.encoding.features, plan.table.encoding.lookup
    return _Marked(prepared, joblib.hash((learned, plan.table.y, plan.table.weights, plan.budgets)))


def _outline(marked: _Marked) -> tuple[str, int, int, float, Notices]:
    prepared, mark = marked
    n_networks = len(prepared.plans[0].budgets)
    return mark, len(prepared.plans), n_networks, prepared.share_of_networks, prepared.notices


def _grow(marked: _Marked, mark: str, plan: int, network: int, *run: Any) -> Grown | None:
    return marked.checked(mark).plans[plan].grow(range(network, network + 1), _here(*run))[0]


def _count_nodes(grown: Grown | None) -> int:
    return grown.fit.n_nodes if grown else 0


def _finish(marked: _Marked, mark: str, seed: int, seconds: float, *grown: Grown | None) -> Fitted:
    prepared = marked.checked(mark)
    count = len(grown) // len(prepared.plans)
    by_plan = (list(grown[first : first + count]) for first in range(0, len(grown), count))
    return finished(prepared, by_plan, _here(seed, seconds))
