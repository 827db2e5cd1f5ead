"""Chooses the link of a regressor, and the limits of its predictions."""

from dataclasses import replace

import numpy as np

from growelm._auto import recipe
from growelm._auto.networks import Run
from growelm._auto.pilot import pilot_on
from growelm._auto.table import TrainingTable
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Floats
from growelm._data.sources import Chunk
from growelm._targets.link import Link, limits_of
from growelm._targets.losses import Loss, Tweedie

_MIN_VARIATION = 0.1  # y's deviation over its mean. Below it, the logarithm is about linear
_MIN_POWER = 0.75  # of the mean, as which the noise's variance grows. A count's is 1
_LEAST_MEAN = 0.05  # as a share of y's mean: no row counts for more than one with this
_EARLY = 0.8  # of a column's distinct times
_MIN_BYTES = 2048  # under max_bytes: exp takes a tenth of these
_REACH = 1.5  # of a link that was not asked for, over the greatest y: exp could run away


def limits_for(table: TrainingTable, validation: Chunk | None) -> Floats:
    y, early = np.vstack([table.y, validation.y]) if validation else table.y, []
    for x in map(table.numbers.column, table.encoding.clocks):
        if len(times := np.unique(x[~np.isnan(x)])) > 1:
            early.append(np.flatnonzero(~(x > times[int(_EARLY * (len(times) - 1))])))
    return limits_of(y, early)


def linked(
    loss: Loss, table: TrainingTable, limits: Floats, max_bytes: int | None, run: Run
) -> Loss:
    """Under squared error, an amount whose causes multiply gets Poisson's quasi-likelihood."""
    has_room = (max_bytes or _MIN_BYTES) >= _MIN_BYTES
    if type(loss) is Loss and has_room and (limits[0] >= 0).all() and table.y.any(axis=0).all():
        mean = loss.best_constant(table.y, table.weights)
        # In steps from the mean, so that it tells no row's y.
        ceiling = mean * 2 ** (np.ceil(4 * np.log2(_REACH * table.y.max(axis=0) / mean)) / 4)
        own = np.array([limits[0], np.where(limits[1] < np.inf, limits[1], ceiling)])
        by_log = Tweedie(Link("log").within(own), power=1, reports_rmse=True)
        if _multiplies(Loss(Link().within(limits)), by_log, table, mean, run):
            return by_log
    return replace(loss, link=loss.link.within(limits))


def _multiplies(plain: Loss, by_log: Loss, table: TrainingTable, mean: Floats, run: Run) -> bool:
    """Whether the noise grows with the mean (Park's test), and a pilot errs less under the log.

    The few largest rows would decide an RMSE, so the errors are weighted as in Pearson's χ².
    """
    rows = np.arange(min(len(table.y), recipe.ROWS_OF_A_PILOT))
    y, weights = table.y[rows] / mean, table.weights[rows]
    varies = np.average((y - 1) ** 2, axis=0, weights=weights).min() > _MIN_VARIATION**2
    if not varies or (first := pilot_on(table, rows, plain, run)) is None:
        return False
    first = first / mean
    is_high = first > weighted_quantile(first, weights, 0.5)
    sides = weights[:, None] * np.array([is_high, ~is_high])
    totals = np.sum(sides * np.array([y**0, y, (y - first) ** 2])[:, None], axis=2) + 1e-30
    level, noise = (np.log(each[0] / each[1]) for each in totals[1:] / totals[0])
    if (noise <= _MIN_POWER * level).any() or (
        second := pilot_on(table, rows, by_log, run)
    ) is None:
        return False
    both = np.array([first, second / mean])
    factors = weights[:, None] / np.maximum(both.mean(axis=0), _LEAST_MEAN)
    of_first, of_second = np.sum(factors * (y - both) ** 2, axis=1)
    return bool(np.log((of_second + 1e-300) / (of_first + 1e-300)).sum() < 0)
