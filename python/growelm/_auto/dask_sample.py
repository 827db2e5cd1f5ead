"""The sample of a Dask table on which its columns are judged and its networks are grown."""

import operator
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_consistent_length

from growelm._auto import recipe
from growelm._auto.other_rows import left_out
from growelm._auto.rows import Given
from growelm._base.sampling import poisson_sample
from growelm._base.types import Array
from growelm._data.arrays import check_total_weight, check_weights
from growelm._data.dask import DaskSource, joined
from growelm._targets.losses import Loss

_MIN_OF_A_KIND = 100
_HEAVY = 10  # times the mean weight. Beyond it, a row's chance follows its weight
_MAX_SHARES = 24  # more networks than this use the same rows again

Kinds = Callable[[Array], Array]  # from y, each row's kind. The sample holds some of every kind
Stratum = tuple[Any, bool]  # a kind, or None; and whether the rows have any weight


class Others(NamedTuple):
    source: DaskSource
    n_rows: float  # about


def has_counts(y: Array) -> Array:
    return np.asarray(y.reshape(len(y), -1).any(axis=1))


def class_or_any_label(y: Array) -> Array:
    return y if y.ndim == 1 else has_counts(y)


def rows_to_sample(n_networks: int | None) -> int:
    shares = min(max(n_networks or 0, recipe.FOLDS), _MAX_SHARES)
    return shares * (recipe.TRAINING_ROWS[1] + recipe.MAX_VALIDATION_ROWS)


def sample_on_workers(
    given: Given, check: Callable[..., Any], wanted: int, seed: int, kinds: Kinds | None
) -> tuple[Any, Others | None]:
    """A task that gives about so many rows, in their order; and the others, if there are any.

    Every row has the same chance, whatever its partition. A rare kind or a heavy row has a higher
    one, and its weight makes up for that.
    """
    import dask

    source = DaskSource.of(*given[:3], check, groups=given.groups, as_given=True)
    counts, weight = source.reduce(partial(_count, kinds), _add)
    parts, others = source.chunks, None
    if counts.total() > wanted:
        check_total_weight(weight)
        n_counted = sum(n for (_, counted), n in counts.items() if counted)
        usual = min(wanted / n_counted, 1)
        chances = {key: max(usual * key[1], _MIN_OF_A_KIND / n) for key, n in counts.items()}
        rule = partial(_draw, kinds, chances, usual, _HEAVY * weight / n_counted)
        draw = dask.delayed(rule, name="growelm-sample")
        rest = dask.delayed(partial(left_out, usual), name="growelm-rest")
        chunks = [rest(part, (seed, index)) for index, part in enumerate(parts)]
        others = Others(DaskSource(chunks, source.y_shape), (1 - usual) * n_counted)
        parts = [draw(part, (seed, index)) for index, part in enumerate(parts)]
    return dask.delayed(_join)(*parts), others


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
