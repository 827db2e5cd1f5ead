"""Learns intervals from the errors on validation rows."""

import numpy as np

from growelm._auto import recipe
from growelm._auto.average import Held
from growelm._auto.networks import Job, Recipe, Run, averaged, grow_networks
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Floats
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.encoding import Encoding
from growelm._features.rounding import MANY_ROWS, rounded
from growelm._model.intervals import (
    Intervals,
    Spread,
    conformal_table,
    no_limits,
    ratios_from,
    unit_of_errors,
)
from growelm._model.layers import Layers
from growelm._model.problem import Problem
from growelm._targets import Values
from growelm._targets.losses import Loss, Poisson

# Each network chose its size and ridges on its validation rows, so the errors there are too small,
# by about a share of so many over a fold's rows.
_CHOICES = 2
_SIDE_LEVEL = 0.95  # a side is this quantile of the errors towards it
_MIN_SIDE = 0.1  # of the other side
_FAR_SCORE = 3  # a wild row tells of its neighbours no more than one at this score
_MIN_ROWS_FOR_SKEW = 100
_MIN_SHARE_AT_A_LIMIT, _MIN_ROWS_AT_A_LIMIT = 0.01, 10


def _limits_of(y: Floats, loss: Loss) -> Floats:
    """A least or a greatest y that many rows share, such as a count's 0, is taken as its limit."""
    ends = np.array([y.min(axis=0), y.max(axis=0)])
    counts = np.array([(y == end).sum(axis=0) for end in ends])
    least = max(_MIN_ROWS_AT_A_LIMIT, _MIN_SHARE_AT_A_LIMIT * len(y))
    limits = np.where(counts >= least, ends, no_limits(y.shape[1]))
    return limits.clip(0) if loss.link == "log" else limits


def learn_intervals(held: Held, loss: Loss, all_y: Floats, run: Run) -> Intervals:
    """A row's score is its error over the side towards which it erred.

    No row's sides were learned from that row, so new rows score as these do.
    """
    (outputs, y, weights), units = held.evaluated, held.units
    predictions = loss.predictions(outputs)
    errors = (y - predictions) / unit_of_errors(loss.link, predictions)
    towards, spread = np.maximum(np.c_[-errors, errors], 0), None  # (N, 2m): below, then above
    sides, scores = _sides_and_scores(towards, weights, units)
    if found := _learn_spread(held, predictions, scores, run):
        spread = Spread(np.array(held.read, np.intp), found[0])
        sides, scores = _sides_and_scores(towards / ratios_from(found[1]), weights, units)
    scores = np.maximum(*np.hsplit(scores, 2)) * (1 + _CHOICES * held.n_folds / units)
    multiples, coverages = conformal_table(scores, weights)
    # The largest would tell a wild y. To round them up keeps the coverage.
    largest = multiples[-MANY_ROWS:]
    largest[:] = np.maximum.accumulate(rounded(largest, largest / 64, np.ceil))
    return Intervals(multiples, coverages, sides, _limits_of(all_y, loss), spread)


def _sides_and_scores(towards: Floats, weights: Floats, units: int) -> tuple[Floats, Floats]:
    sides = weighted_quantile(towards, weights, _SIDE_LEVEL).reshape(2, -1)
    least = _MIN_SIDE if units >= _MIN_ROWS_FOR_SKEW else 1
    sides = np.maximum(sides, least * sides.max(axis=0))
    largest = np.maximum(*np.split(towards.max(axis=0), 2))
    sides = np.where(sides > 0, sides, np.maximum(largest, np.finfo(float).tiny))
    return sides, np.minimum(towards / sides.ravel(), 1e30)


def _learn_spread(
    held: Held, predictions: Floats, scores: Floats, run: Run
) -> tuple[Layers, Floats] | None:
    """Two networks, each validated on the other's rows: their average, and each row's outputs."""
    halves = [np.flatnonzero(held.parts % 2 == half) for half in (0, 1)]
    least = recipe.MIN_ROWS_FOR_SPREAD
    are_few = held.units < least or min(map(len, halves)) < least / 4
    if are_few or not scores.any() or run.seconds < 0:
        return None
    weights, n_features = held.evaluated.weights, held.features.shape[1]
    moments = ColumnMoments.of(predictions, weights, "y", 1)
    encoding = Encoding.standardising(
        np.r_[np.zeros(n_features), moments.mean], np.r_[np.ones(n_features), moments.deviation]
    )
    X, weights = np.c_[held.features, predictions], weights / weights.mean()
    # The Poisson loss gives the logarithm of a mean, here of the squared scores on each side.
    squares, loss = np.minimum(scores, _FAR_SCORE) ** 2, Poisson()
    problem = Problem(encoding, Values(scores.shape[1:]), *loss.units(squares, weights))
    rows = [problem.rows(Chunk(X[half], squares[half], weights[half])) for half in halves]

    def job(index: int) -> Job:
        parts = [rows[1 - index], rows[index]]
        return Job(index, parts, True, len(halves[index]), *recipe.SPREAD_BUDGET)

    options = Recipe("poisson", "poisson", plain_features=range(X.shape[1]), n_networks=2)
    fits = [
        fit for fit in grow_networks(options, job, range(2), 2, run._replace(report=None)) if fit
    ]
    if len(fits) < 2:
        return None
    logs, root = np.empty_like(scores), np.full(scores.shape[1], 0.5)
    for half, fit in zip(halves, fits, strict=True):
        logs[half] = fit.validation_outputs * root
    return averaged(fits, encoding, np.zeros(len(root)), root), logs
