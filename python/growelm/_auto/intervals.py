"""Learns intervals from the errors on validation rows."""

from typing import Any

import numpy as np
from sklearn.isotonic import isotonic_regression

from growelm._auto import recipe
from growelm._auto.average import Average, Held
from growelm._auto.networks import Run
from growelm._auto.pilot import pilot
from growelm._auto.table import TrainingTable
from growelm._auto.trend import Backtest
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Floats
from growelm._core.threads import dot
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.encoding import Encoding
from growelm._features.ranges import SEEN, without_strays
from growelm._features.rounding import LARGEST, MANY_ROWS, coarsened, rounded
from growelm._model.intervals import (
    Intervals,
    Spread,
    conformal_table,
    distances_from,
    ratios_from,
    unit_of_errors,
)
from growelm._model.layers import Layers, on_features
from growelm._model.novelty import Drift
from growelm._targets.losses import Loss, loss_named

# Each network chose its size and ridges on its validation rows, so the errors there are too small,
# by about a share of so many over a fold's rows.
_CHOICES = 2
_SIDE_LEVEL = 0.95  # a side is this quantile of the errors towards it
_MIN_SIDE = 0.1  # of the other side
_FAR_SCORE = 3  # a wild row tells of its neighbours no more than one at this score
# _FAR_SCORE and the ridge shrink the sides' logarithms, which the best of these factors undoes.
_SLOPES = 1, 1.1, 1.2, 1.3
_MIN_ROWS_FOR_SKEW = 100
_SOLVED, _OPTIMISM = 1e-4, 1.25  # of y's range; new rows' errors over those of training rows then
_HIGH_LEVEL = 0.9  # the quantile of the scores that stands for large errors


def learn_intervals(
    held: Held, loss: Loss, limits: Floats, later: Backtest | None, run: Run
) -> Intervals:
    """A row's score is its error over the side towards which it erred.

    No row's sides were learned from that row, so new rows score as these do.
    """
    (outputs, y, weights), units = held.evaluated, held.units
    predictions = loss.link(outputs)
    errors = (y - predictions) / unit_of_errors(loss.power, predictions)
    towards, spread = np.maximum(np.c_[-errors, errors], 0), None  # (N, 2m): below, then above
    (sides, scores), ratios = _sides_and_scores(towards, weights, units), np.ones(towards.shape)
    if found := _learn_spread(held, predictions, scores, run):
        slope = min(_SLOPES, key=lambda s: _loss_of_sides(towards, s * found[1], weights))
        spread = Spread(np.array(held.read, np.intp), found[0].scaled(slope, 0))
        ratios = ratios_from(slope * found[1])
        sides, scores = _sides_and_scores(towards / ratios, weights, units)
    scores = np.maximum(*np.hsplit(scores, 2)) * (1 + _CHOICES * held.n_folds / units)
    multiples, coverages = conformal_table(scores, weights)
    reaches = _learn_reaches(y, predictions, weights, limits, coverages)
    middling, large = np.broadcast_to(held.gain, (2, y.shape[1]))
    gains = middling + (large - middling) * ((coverages - 0.5) / (_HIGH_LEVEL - 0.5)).clip(0, 1)
    multiples = np.maximum.accumulate(multiples * gains)
    # The largest would tell a wild y. To round them up keeps the coverage.
    largest = multiples[-MANY_ROWS:]
    largest[:] = np.maximum.accumulate(rounded(largest, largest / 64, np.ceil))
    drift = None
    if later:
        widths = sides.ravel() * (1 if held.rows is None else ratios[later.places])
        drift = _learn_drift(
            later, loss, widths, large * weighted_quantile(scores, weights, _HIGH_LEVEL)
        )
    return Intervals(multiples, coverages, sides, limits, loss.power, spread, drift, None, reaches)


def _learn_reaches(
    y: Floats, predictions: Floats, weights: Floats, limits: Floats, coverages: Floats
) -> Floats | None:
    """A limit is a bound where the chance that y lies on it passes 1 − coverage.

    That chance is an isotonic regression on the prediction. One more row on the limit, with the
    farthest prediction, keeps it from falling to 0 by luck.
    """
    distances, on_limit = distances_from(limits, predictions), distances_from(limits, y) == 0
    misses, reaches = np.tile(1 - coverages, 2), np.zeros((len(coverages), 2 * y.shape[1]))
    for side in np.flatnonzero(on_limit.sum(axis=0) >= MANY_ROWS).tolist():
        ordered = distances[order := np.argsort(distances[:, side]), side]
        chances = isotonic_regression(
            np.r_[on_limit[order, side], 1.0],
            sample_weight=np.r_[weights[order] / weights.mean(), 1],
            increasing=False,
        )
        edges = np.r_[0, ordered[1:] / 2 + ordered[:-1] / 2, LARGEST, LARGEST]
        reaches[:, side] = edges[(-chances).searchsorted(-misses[:, side])]
    return reaches if reaches.any() else None


def as_solved(average: Average, table: TrainingTable) -> Held:
    """Tiny errors come from the ridge and the solver's tolerance, whichever rows were held back.

    The last solve changes them at will, so then the finished model's own are taken.
    """
    held, y = average.held, average.held.evaluated.y
    errors = np.abs(y / 2 - average.loss.link(held.evaluated.outputs) / 2).max(axis=0)
    if held.rows is None or (errors >= _SOLVED * np.ptp(y / 2, axis=0)).any():
        return held
    outputs = on_features(average.layers).run("predict", table.encoded(held.rows), 1)
    outputs += average.sparse.sums(held.rows)
    return held._replace(evaluated=held.evaluated._replace(outputs=outputs), gain=_OPTIMISM)


def ranges_of(table: TrainingTable, encoding: Encoding) -> Floats:
    """(2, filled columns). Unlike the encoding's bounds, they move with a column's units."""
    ranges = np.asarray(encoding.bounds)[:, SEEN].T.copy()
    for j in np.flatnonzero(ranges[1] < LARGEST).tolist():
        x = table.numbers.column(j)
        ranges[:, j] = coarsened(without_strays(np.sort(x[~np.isnan(x)])))[[0, -1]]
    return ranges


def _learn_drift(later: Backtest, loss: Loss, sides: Floats, usual: Floats) -> Drift:
    """What the backtest's squared scores add to those of the fit itself, over the `usual` ones.

    No backtest shows a change of course that is yet to come, so a little more is added. A jump in
    the very last rows may or may not last, so half of it counts.
    """

    def score(outputs: Floats, rows: Any = True, level: float = _HIGH_LEVEL) -> Floats:
        predictions = loss.link(outputs)
        errors = (later.y - predictions) / unit_of_errors(loss.power, predictions)
        scores = np.maximum(*np.hsplit(np.c_[-errors, errors] / sides, 2))
        scores = scores[~np.isnan(outputs[:, 0]) & rows]
        return np.quantile(scores, level, axis=0) if len(scores) else 0 * usual

    with np.errstate(all="ignore"):
        added = np.array([score(each) ** 2 - score(later.fitted) ** 2 for each in later.outputs])
        added = np.maximum(added, score(later.outputs[0], later.is_last, 0.5) ** 2 / 4 - usual**2)
        added = np.nan_to_num(added / usual**2).clip(0, 1e12)
    added = np.maximum.accumulate(added) + later.distances[:, None] / later.span
    return Drift(np.array(later.columns), later.origin, later.distances, np.sqrt(1 + added))


def _sides_and_scores(towards: Floats, weights: Floats, units: int) -> tuple[Floats, Floats]:
    sides = weighted_quantile(towards, weights, _SIDE_LEVEL).reshape(2, -1)
    least = _MIN_SIDE if units >= _MIN_ROWS_FOR_SKEW else 1
    sides = np.maximum(sides, least * sides.max(axis=0))
    largest = np.maximum(*np.split(towards.max(axis=0), 2))
    sides = np.where(sides > 0, sides, np.maximum(largest, np.finfo(float).tiny))
    return sides, np.minimum(towards / sides.ravel(), 1e30)


def _loss_of_sides(towards: Floats, logs: Floats, weights: Floats) -> float:
    """The pinball loss of the sides, each over its mean error, so that all outputs count alike."""
    ratios, sizes = ratios_from(logs), dot(weights / weights.sum(), towards)
    gaps = towards - ratios * weighted_quantile(towards / ratios, weights, _SIDE_LEVEL)
    gaps /= np.where(sizes > 0, sizes, 1)
    return float(dot(weights, gaps * (_SIDE_LEVEL - (gaps < 0))).sum())


def _learn_spread(
    held: Held, predictions: Floats, scores: Floats, run: Run
) -> tuple[Layers, Floats] | None:
    """A network of the sides' logarithms, and each row's from a network that held it back."""
    if held.units < recipe.MIN_ROWS_FOR_SPREAD or not scores.any():
        return None
    weights, n_features = held.evaluated.weights, held.features.shape[1]
    moments = ColumnMoments.of(predictions, weights, "y", 1)
    encoding = Encoding.standardising(
        np.r_[np.zeros(n_features), moments.mean], np.r_[np.ones(n_features), moments.deviation]
    )
    # The Poisson loss gives the logarithm of a mean, here of the squared scores on each side.
    rows = Chunk(np.c_[held.features, predictions], np.minimum(scores, _FAR_SCORE) ** 2, weights)
    found = pilot(rows, held.parts, encoding, loss_named("poisson"), run)
    return found and (found.layers.scaled(0.5, 0), found.outputs / 2)
