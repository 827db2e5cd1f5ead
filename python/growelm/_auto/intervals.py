"""Learns intervals from the errors on validation rows."""

import numpy as np

from growelm._auto import recipe
from growelm._auto.average import Held
from growelm._auto.networks import Run
from growelm._auto.pilot import pilot
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Floats
from growelm._data.sources import Chunk, ColumnMoments
from growelm._features.encoding import Encoding
from growelm._features.rounding import MANY_ROWS, rounded
from growelm._model.intervals import (
    Intervals,
    Spread,
    conformal_table,
    ratios_from,
    unit_of_errors,
)
from growelm._model.layers import Layers
from growelm._targets.losses import Loss, loss_named

# Each network chose its size and ridges on its validation rows, so the errors there are too small,
# by about a share of so many over a fold's rows.
_CHOICES = 2
_SIDE_LEVEL = 0.95  # a side is this quantile of the errors towards it
_MIN_SIDE = 0.1  # of the other side
_FAR_SCORE = 3  # a wild row tells of its neighbours no more than one at this score
_MIN_ROWS_FOR_SKEW = 100


def learn_intervals(held: Held, loss: Loss, limits: Floats, run: Run) -> Intervals:
    """A row's score is its error over the side towards which it erred.

    No row's sides were learned from that row, so new rows score as these do.
    """
    (outputs, y, weights), units = held.evaluated, held.units
    predictions = loss.link(outputs)
    errors = (y - predictions) / unit_of_errors(loss.power, predictions)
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
    return Intervals(multiples, coverages, sides, limits, loss.power, spread)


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
