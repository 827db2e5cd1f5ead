"""What a regressor's predictions aim at. The solvers' side is in cpp/growelm/losses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import kl_div
from scipy.stats import rankdata

from growelm._base import checks
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._data.sources import ColumnMoments
from growelm._targets.values import rmse

_TINY = np.finfo(float).tiny
_LONG_TAIL = 3  # y's deviation over its robust spread
_MIN_LEVEL = 1e-6  # that float32 can solve for


class Loss:
    """The squared error, whose predictions are means. y is (N, m), and outputs precede the link."""

    link = "identity"

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """For the core."""
        return {"first_loss": "squared_error", "loss": "squared_error"}

    def variants(self, y: Floats, weights: Floats) -> list["Loss"]:
        """The ways of fitting this loss that are worth a try on this y."""
        return [self]

    def check(self, y: Floats, weights: Floats, *, is_training: bool = True) -> None:
        """Raises if the loss cannot take this y."""

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """An offset and a scale for each output that bring y near 1."""
        moments = ColumnMoments.of(y, weights, "y", 1)
        return moments.mean, np.where(moments.deviation > 0, moments.deviation, _TINY)

    def output_units(self, offset: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """Those of the outputs, given those of y."""
        return offset, scale

    def predictions(self, outputs: Floats) -> Floats:
        return outputs

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        """As an output."""
        return np.asarray(dot(weights / weights.sum(), y))

    def evidence(self, outputs: Array, y: Floats, constant: Floats) -> list[tuple[Array, Floats]]:
        """Pairs, of which one must be correlated if the outputs are to beat the constant."""
        return [(outputs, y)]

    def correction(self, outputs: Floats, y: Floats, weights: Floats) -> Floats:
        """What to add to the outputs, by rows that were held back."""
        return np.zeros(y.shape[1])

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        return rmse(predictions - y, weights)


class Poisson(Loss):
    link = "log"

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """As in a quasi-Poisson model, the noise is measured, in units of the mean."""
        relative = y / self.units(y, weights)[1]
        dispersion = np.average(np.square(relative - 1).mean(axis=1), weights=weights)
        return {"first_loss": "poisson", "loss": "poisson", "dispersion": max(dispersion, 1)}

    def check(self, y: Floats, weights: Floats, *, is_training: bool = True) -> None:
        if (is_negative := (y < 0).any(axis=1) & (weights > 0)).any():
            row = int(is_negative.argmax())
            raise ValueError(
                f"loss='poisson' cannot take a negative y, and row {row} has {y[row].min():g}. "
                "Use it for counts and rates, or choose another loss."
            )
        if is_training and not (has_any := y[weights > 0].any(axis=0)).all():
            which = f" in output {has_any.argmin()}" * (y.shape[1] > 1)
            raise ValueError(f"loss='poisson' needs some y above zero, and every y is 0{which}.")

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros(y.shape[1]), np.maximum(super().best_constant(y, weights), _TINY)

    def output_units(self, offset: Floats, scale: Floats) -> tuple[Floats, Floats]:
        return np.log(scale), np.ones(len(scale))

    def predictions(self, outputs: Floats) -> Floats:
        return np.exp(outputs)

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        return np.log(self.units(y, weights)[1])

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        """The mean deviance."""
        return _mean(2 * kl_div(y, np.maximum(predictions, _TINY)), weights)


@dataclass(frozen=True)
class Pinball(Loss):
    quantile: float
    factor: float = 1  # 2 makes the median's loss the absolute error
    starts_from_mean: bool = False

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        first = "squared_error" if self.starts_from_mean else "blurred_pinball"
        level = min(max(self.quantile, _MIN_LEVEL), 1 - _MIN_LEVEL)
        # Few rows lie beyond a far quantile, so the nodes are chosen at a level nearer the median.
        milder = level**0.5 / (level**0.5 + (1 - level) ** 0.5)
        return {"first_loss": first, "first_quantile": milder, "loss": "pinball", "quantile": level}

    def variants(self, y: Floats, weights: Floats) -> list[Loss]:
        """Bounded steps ignore far rows. That is right only if X cannot foretell them."""
        from_mean = replace(self, starts_from_mean=True)
        has_tail = from_mean.units(y, weights)[1] / _LONG_TAIL > self.units(y, weights)[1]
        return [self, from_mean] if has_tail.any() else [self]

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        if self.starts_from_mean:
            return super().units(y, weights)
        median = weighted_quantile(y, weights, 0.5)
        distances, scale = np.abs(y - median), np.full(len(median), _TINY)
        for j, column in enumerate(distances.T):
            if (differs := column > 0).any():
                scale[j] = weighted_quantile(column[differs], weights[differs], 0.7)
        return median, np.maximum(scale, 1e-12 * distances.max(axis=0))

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        return weighted_quantile(y, weights, self.quantile)

    def evidence(self, outputs: Array, y: Floats, constant: Floats) -> list[tuple[Array, Floats]]:
        robust = rankdata(outputs, axis=0), np.sign(y - constant)
        return [robust, (outputs, y)] if self.starts_from_mean else [robust]

    def correction(self, outputs: Floats, y: Floats, weights: Floats) -> Floats:
        """Smoothing and the ridge both pull a fit off its level."""
        return weighted_quantile(y - outputs, weights, self.quantile)

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        errors = y - predictions
        return self.factor * _mean(errors * (self.quantile - (errors < 0)), weights)


def _mean(values: Array, weights: Floats) -> float:
    return float(np.mean(dot(weights / weights.sum(), values)))


def loss_named(name: Any, quantile: Any) -> Loss:
    """From an estimator's parameters. As in scikit-learn, only "quantile" reads `quantile`."""
    checks.check_choice(name, "loss", ("squared_error", "absolute_error", "poisson", "quantile"))
    if quantile is not None or name == "quantile":
        if quantile is None:
            raise ValueError("loss='quantile' needs a quantile between 0 and 1, such as 0.9.")
        checks.check_share(quantile, "quantile")
    if name == "quantile":
        return Pinball(float(quantile))
    return {"squared_error": Loss(), "absolute_error": Pinball(0.5, 2), "poisson": Poisson()}[name]
