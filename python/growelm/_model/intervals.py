"""Conformal intervals whose two sides follow each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from growelm._base.types import Array, Floats, Record
from growelm._data.containers import with_columns
from growelm._data.texts import without_texts
from growelm._model.layers import Layers, batches
from growelm._model.novelty import Drift, deviations_on_new_ground
from growelm._targets.link import Link

_MAX_LEVELS = 1024
MAX_RATIO = 30  # of a row's side to the usual one, either way


@dataclass(frozen=True, eq=False)
class Spread(Record):
    """A small network that gives the logarithms of a row's sides, over the usual ones."""

    features: Array  # the places of the encoded features that it reads, before the predictions
    layers: Layers

    def ratios(self, network: Layers, numbers: Array, predictions: Floats) -> Floats:
        logs = np.empty((len(numbers), len(self.layers.intercept)))
        for part in batches(len(numbers), len(network.encoding.features)):
            features = network.run("encode", numbers[part], 1)[:, self.features]
            logs[part] = self.layers.run("predict", np.c_[features, predictions[part]], 1)
        return ratios_from(logs)


def unit_of_errors(power: float, predictions: Floats) -> Floats:
    """A count's deviation is the root of its mean: its variance has the power 1."""
    return np.asarray(np.maximum(predictions, np.finfo(float).tiny) ** (power / 2))


def distances_from(limits: Floats, values: Floats) -> Floats:
    """(N, 2m): above the lower limits, then below the upper."""
    with np.errstate(over="ignore"):
        return np.asarray(np.c_[values - limits[0], limits[1] - values].clip(0))


def ratios_from(logs: Floats) -> Floats:
    return np.asarray(np.exp(logs.clip(-np.log(MAX_RATIO), np.log(MAX_RATIO))))


@dataclass(frozen=True, eq=False)
class Intervals(Record):
    """A bound is the prediction, less or plus a multiple of the row's side."""

    multiples: Floats  # (K, m), rising
    coverages: Floats  # (K, m): what each multiple guarantees
    sides: Floats  # (2, m): the usual ones, below and above
    limits: Floats  # (2, m): the least and the most that y can be
    power: float  # as in `unit_of_errors`
    spread: Spread | None = None
    drift: Drift | None = None
    # (2, filled columns), of training. Without them, as in an old file, no interval widens.
    ranges: Floats | None = None
    # (K, 2m), lower limits first. A bound just short of a limit would miss all rows on it, such as
    # a count's zeros. So it is the limit itself for predictions nearer to it than this.
    reaches: Floats | None = None

    def bounds(
        self,
        network: Layers,
        numbers: Array,
        predictions: Floats,
        coverage: float,
        *,
        clips: bool = True,
    ) -> Floats:
        """(N, m, 2). Infinite if too few rows were held back to promise this coverage."""
        is_enough = self.coverages >= coverage * (1 - 1e-12)
        below_and_above = (
            self.sides * np.where(is_enough, self.multiples, np.inf).min(axis=0)
        ).ravel()
        if self.spread:
            below_and_above = below_and_above * self.spread.ratios(network, numbers, predictions)
        unit = unit_of_errors(self.power, predictions)
        below, above = (unit * side for side in np.split(below_and_above, 2, axis=-1))
        if self.ranges is not None:
            factors, deviations = self._on_new_ground(network, numbers)
            more = ndtri((1 + coverage) / 2) * deviations
            below, above = (np.hypot(factors * side, more) for side in (below, above))
        least, most = np.where(is_enough.any(axis=0) & clips, self.limits, [[-np.inf], [np.inf]])
        if self.reaches is not None:
            near = np.where(np.tile(is_enough, 2), self.reaches, np.inf).min(axis=0)
            on_limit = distances_from(self.limits, predictions) < near
            below, above = np.hsplit(
                np.where(on_limit, np.inf, np.concatenate([below, above], -1)), 2
            )
        low = np.maximum(predictions - below, np.minimum(least, predictions))
        high = np.minimum(predictions + above, np.maximum(most, predictions))
        return np.stack([low, high], axis=-1)

    def _on_new_ground(self, network: Layers, numbers: Any) -> Floats:
        """(2, N, m): factors on the usual errors, and the deviations of further ones."""
        found = np.ones((2, len(numbers), len(network.intercept)))
        for part in batches(len(numbers), 4 * (network.encoding.n_filled + 4 * found.shape[2])):
            x = with_columns(without_texts(numbers[part]), network.encoding.filled)
            x = np.asarray(x, np.float64)
            found[0, part] = self.drift.at(x) if self.drift else 1
            found[1, part] = deviations_on_new_ground(network.compact, x, self.ranges, self.drift)
        return found

    def usual_error(self, link: Link, base: Floats) -> Floats:
        """About the errors' deviation, in the units of outputs near `base`."""
        multiples = np.where(self.coverages <= 2 / 3, self.multiples, self.multiples[0]).max(axis=0)
        unit = unit_of_errors(self.power, base)
        unit = np.exp(base * (self.power / 2 - 1)) if link.explains_logs else unit
        return np.asarray(multiples * self.sides.mean(axis=0) * unit)


def conformal_table(scores: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each output's sorted scores, and the coverage that each guarantees.

    Of n rows, the i-th smallest score bounds a new one with chance i / (n + 1). A long table is
    thinned, which can only widen an interval.
    """
    n = len(scores)
    order = np.argsort(scores, axis=0, kind="stable")
    coverages = np.cumsum(weights[order], axis=0) / (weights.sum() * (n + 1) / n)
    kept = np.arange(n)
    if n > _MAX_LEVELS:  # counted from the top, and closest there, where high coverages lie
        from_top = np.rint(np.linspace(1, 0, _MAX_LEVELS) ** 2 * (n - 1)).astype(np.intp)
        kept = np.unique(n - 1 - from_top)
    return np.take_along_axis(scores, order[kept], axis=0), coverages[kept]
