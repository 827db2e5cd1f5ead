"""What a regressor's predictions aim at. The solvers' side is in cpp/growelm/losses."""

import numbers
from typing import Any

import numpy as np

from growelm._base import checks
from growelm._targets.link import Link
from growelm._targets.losses.pinball import Pinball
from growelm._targets.losses.squared import Loss
from growelm._targets.losses.tweedie import Tweedie

__all__ = ["Loss", "Pinball", "Tweedie", "check_pairing", "loss_named"]

_NAMES = "squared_error", "absolute_error", "poisson", "gamma", "tweedie", "quantile"
_MAX_LEVELS = 100


def check_pairing(parameters: dict[str, Any]) -> None:
    """Only for a fit: a saved model may hold a `quantile` that its loss ignored."""
    for name, owner in ("quantile", "quantile"), ("power", "tweedie"):
        if parameters.get(name) is not None and parameters["loss"] != owner:
            raise ValueError(
                f"{name} is read only under loss={owner!r}, and the loss is "
                f"{parameters['loss']!r}. Set that loss, or leave {name} at None."
            )


def loss_named(name: Any = "squared_error", quantile: Any = None, power: Any = None) -> Loss:
    """From an estimator's parameters."""
    checks.check_choice(name, "loss", _NAMES)
    if name == "quantile":
        return _pinball(quantile)
    if power is not None and not (isinstance(power, numbers.Real) and 1 < float(power) < 2):
        raise ValueError(
            f"power must lie between 1 and 2, such as 1.5; got {power!r}. For 1 use "
            "loss='poisson', and for 2 use loss='gamma'."
        )
    if power := {"poisson": 1, "tweedie": power or 1.5, "gamma": 2}.get(name):
        return Tweedie(Link("log", explains_logs=True), float(power))
    return Pinball(factor=2) if name == "absolute_error" else Loss()


def _pinball(quantile: Any) -> Pinball:
    is_list = isinstance(quantile, list | tuple) or np.ndim(quantile) == 1
    levels = list(quantile) if is_list else [quantile]
    if quantile is None or not 0 < len(levels) <= _MAX_LEVELS:
        raise ValueError(
            "loss='quantile' needs a quantile between 0 and 1, such as 0.9, or a list of up to "
            f"{_MAX_LEVELS} of them."
        )
    for level in levels:
        checks.check_share(level, "quantile")
    if len(set(levels)) < len(levels):
        raise ValueError(f"quantile lists a level twice: {quantile!r}.")
    link = Link(rising=tuple(np.argsort(levels).tolist()) if is_list else ())
    return Pinball(link, levels=tuple(map(float, levels)))
