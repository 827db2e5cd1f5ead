"""The Tweedie deviances under a log link: Poisson's has the power 1, and the gamma's has 2."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import boxcox, kl_div

from growelm._base.types import Floats
from growelm._core.threads import dot
from growelm._targets.losses.squared import TINY, Loss


@dataclass(frozen=True)
class Tweedie(Loss):
    reports_rmse: bool = False  # it serves the squared error, whose mean it finds too

    def options(self, y: Floats, weights: Floats) -> dict[str, Any]:
        """As in a quasi-likelihood model, the noise is measured, in units of the mean."""
        relative = y / self.units(y, weights)[1]
        dispersion = np.average(np.square(relative - 1).mean(axis=1), weights=weights)
        name, powers = "poisson" if self.power == 1 else "tweedie", [self.power]
        losses = {
            "first_loss": name,
            "loss": name,
            "first_parameters": powers,
            "parameters": powers,
        }
        return losses | {"dispersion": max(dispersion, 1e-12)}

    def check(self, y: Floats, weights: Floats, *, is_training: bool = True) -> None:
        name = {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")
        least = np.where(weights > 0, y.min(axis=1), 1)
        if (least < 0).any():
            row = int((least < 0).argmax())
            raise ValueError(
                f"loss={name!r} cannot take a negative y, and row {row} has {least[row]:g}. "
                "Use loss='squared_error'."
            )
        if name == "gamma" and not least.all():
            raise ValueError(
                f"loss='gamma' cannot take a y of 0, as row {least.argmin()} has. Use "
                "loss='tweedie' for amounts with zeros, or loss='poisson' for counts."
            )
        if is_training and not (has_any := y[weights > 0].any(axis=0)).all():
            which = f" in output {has_any.argmin()}" * (y.shape[1] > 1)
            raise ValueError(
                f"loss={name!r} needs some y above zero, and every y is 0{which}. Use "
                "loss='squared_error'."
            )

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros(y.shape[1]), np.maximum(super().best_constant(y, weights), TINY)

    def output_units(self, offset: Floats, scale: Floats) -> tuple[Floats, Floats]:
        return np.log(scale), np.ones(len(scale))

    def best_constant(self, y: Floats, weights: Floats) -> Floats:
        return np.log(self.units(y, weights)[1])

    def value(self, predictions: Floats, y: Floats, weights: Floats) -> float:
        """The mean deviance, in the form of cpp/growelm/losses/tweedie.cpp."""
        if self.reports_rmse:
            return super().value(predictions, y, weights)
        mean, a = np.maximum(predictions, TINY), 2 - self.power
        if self.power == 1:
            halves = kl_div(y, mean)
        else:
            halves = mean**a * (y / mean - 1 - boxcox(y / mean, a)) / (self.power - 1)
        return 2 * float(np.mean(dot(weights / weights.sum(), halves)))
