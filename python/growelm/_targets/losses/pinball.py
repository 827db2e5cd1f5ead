"""The pinball loss, whose predictions are quantiles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from growelm._base.sampling import weighted_quantile
from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._targets.losses.squared import TINY, Loss

_LONG_TAIL = 3  # y's deviation over its robust spread
_MIN_LEVEL = 1e-6  # that float32 can solve for
_SURE = 2  # a t statistic


@dataclass(frozen=True)
class Pinball(Loss):
    levels: tuple[float, ...] = (0.5,)  # one for all outputs, or one for each
    factor: float = 1  # 2 makes the median's loss the absolute error
    starts_from_mean: bool = False

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        first = "squared_error" if self.starts_from_mean else "blurred_pinball"
        levels = np.clip(self.levels, _MIN_LEVEL, 1 - _MIN_LEVEL)
        # Few rows lie beyond a far quantile, so the nodes are chosen at a level nearer the median.
        milder = expit(logit(levels) / 2)
        return {
            "first_loss": first,
            "first_parameters": milder,
            "loss": "pinball",
            "parameters": levels,
        }

    def variants(self, y: Floats, weights: Floats) -> list[Loss]:
        """Bounded steps ignore far rows. That is right only if X cannot foretell them."""
        from_mean = replace(self, starts_from_mean=True)
        has_tail = from_mean.units(y, weights)[1] / _LONG_TAIL > self.units(y, weights)[1]
        return [self, from_mean] if has_tail.any() else [self]

    def widened(self, y: Array) -> Array:
        if self.link.rising and y.size > len(y):
            raise ValueError(
                f"A list of quantiles needs a y of one column, and y has {y.shape[1]}. Fit a model "
                "for each column."
            )
        return np.repeat(y.reshape(-1, 1), len(self.levels), axis=1) if self.link.rising else y

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        if self.starts_from_mean:
            return super().units(y, weights)
        median = weighted_quantile(y, weights, 0.5)
        distances, scale = np.abs(y - median), np.full(len(median), TINY)
        for j, column in enumerate(distances.T):
            if (differs := column > 0).any():
                scale[j] = weighted_quantile(column[differs], weights[differs], 0.7)
        return median, np.maximum(scale, 1e-12 * distances.max(axis=0))

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        return self._quantiles(y, weights, 0.0)

    def _quantiles(self, y: Floats, weights: Floats, log_odds: Any) -> Floats:
        """Of each column at its level, moved by these log odds."""
        levels = logit(np.broadcast_to(self.levels, y.shape[1]))
        pairs = zip(y.T, levels, strict=True)
        return np.array([weighted_quantile(x, weights, expit(at + log_odds)) for x, at in pairs]).T

    def evidence(self, outputs: Array, y: Floats, constant: Floats) -> list[tuple[Array, Floats]]:
        robust = rankdata(outputs, axis=0), np.sign(y - constant)
        return [robust, (outputs, y)] if self.starts_from_mean else [robust]

    def correction(self, outputs: Floats, y: Floats, weights: Floats) -> Floats:
        """Smoothing and the ridge both pull a fit off its level.

        The errors' own quantile is the best shift, unless limits cut the outputs off.
        """
        log_odds = np.array([0, *np.outer(np.arange(1, 17) / 4, [-1, 1]).flat])
        shifts = self._quantiles(y - outputs, weights, log_odds)
        if self.link.limits is None:
            return np.asarray(shifts[0])
        each = ((outputs + shift).clip(*self.link.limits) for shift in shifts)
        best = np.argmin(
            [dot(weights / weights.sum(), self._losses(own, y)) for own in each], axis=0
        )
        return np.asarray(shifts[best, np.arange(len(best))])

    def is_futile(self, outputs: Floats, y: Floats, weights: Floats, constant: Floats) -> Array:
        """A quantile at a limit may stay there for all rows, however well X foretells the rest."""
        gains = self._losses(constant, y) - self._losses(self.link(outputs), y)
        gains = gains / (np.abs(gains).max(axis=0) + TINY) * weights[:, None]
        is_at_a_limit = (constant == self.link.bounds(len(constant))).any(axis=0)
        return np.asarray(is_at_a_limit & (gains.sum(axis=0) <= _SURE * np.hypot.reduce(gains)))

    def _losses(self, predictions: Floats, y: Floats) -> Floats:
        errors = y - predictions
        return np.asarray(errors * (np.array(self.levels) - (errors < 0)))

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        losses = self._losses(predictions, y)
        return self.factor * float(np.mean(dot(weights / weights.sum(), losses)))
