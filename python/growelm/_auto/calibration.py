"""What all networks' validation rows say together: the shrinkage of the outputs, and the head."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import betainc, log_softmax

from growelm._base.chance import SMALL_CHANCE
from growelm._base.types import Array, Floats
from growelm._core.threads import dot
from growelm._data.sources import Chunk
from growelm._model.head import ClassHead, Head, LabelHead, ValueHead
from growelm._targets import Classes, Labels, Targets, Values
from growelm._targets.losses import Loss

# Each network chose its size and ridges on its validation rows, so even on pure noise the outputs
# follow the targets there. These are t statistics: up to the first is chance, from the second not.
_CHANCE, _SURE = 2.5, 5.5
FEW_ROWS = 50
_MIN_FACTOR = 0.05  # it keeps the order of the rows
_PRIOR_ROWS = 2.0  # for an inverse temperature of 1 and biases of 0
_ONE_LABEL = ClassHead(Classes(np.arange(2)), 1.0)


class ValidationRows(NamedTuple):
    outputs: Floats
    y: Array  # (N, m) values, or class indices
    weights: Floats

    def by_label(self) -> list["ValidationRows"]:
        pairs = zip(self.outputs.T, self.y.T.astype(np.intp), strict=True)
        return [ValidationRows(outputs[:, None], y, self.weights) for outputs, y in pairs]


@dataclass(frozen=True)
class Calibration:
    """The outputs become scale · outputs + shift. For classes, those are the logits."""

    scale: Floats
    shift: Floats
    head: Head
    # Shrinkage changes no predicted class, so the error is drawn towards that of guessing instead.
    shrinkage: float = 0.0
    error_of_guessing: float = 0.0

    @classmethod
    def of_labels(cls, parts: list["Calibration"]) -> "Calibration":
        """From that of each label, as of two classes."""
        scale, shift = np.array([(each.scale[0], each.shift[0]) for each in parts]).T
        return cls(scale, shift, LabelHead(Labels(len(parts)), np.ones(len(parts))))

    def applied_to(self, held: ValidationRows) -> ValidationRows:
        return held._replace(outputs=held.outputs * self.scale + self.shift)

    def scores(self, held: ValidationRows, loss: Loss) -> tuple[float, float]:
        """The error and the loss."""
        outputs, targets = self.applied_to(held).outputs, self.head.targets
        if isinstance(self.head, LabelHead):
            losses = np.logaddexp(0, outputs * (1 - 2 * held.y)).mean(axis=1)
            error = targets.error(outputs, held.y, held.weights)
            return error, float(np.average(losses, weights=held.weights))
        if isinstance(self.head, ValueHead):
            given = loss.link(outputs), held.y, held.weights
            return targets.error(*given), loss.value(*given)
        logs = log_softmax(self.head.targets.logits(outputs), axis=1)
        log_loss = -np.average(logs[np.arange(len(logs)), held.y], weights=held.weights)
        error = targets.error(outputs, self.head.targets.labels[held.y], held.weights)
        error += self.shrinkage * max(self.error_of_guessing - error, 0)
        return error, float(log_loss) + 0.0


def calibrate(
    targets: Targets, loss: Loss, held: ValidationRows, units: int, training: Chunk
) -> Calibration:
    """`units` counts the independent validation rows.

    `training` is all rows, which give the constant that doubt falls back on. Its features are
    read only if there are `FEW_ROWS`.
    """
    y, weights = training.y, np.asarray(training.weights)
    if isinstance(targets, Values):
        constant = loss.best_constant(y, weights)
        proofs = [
            _shrinkage_factor(*pair, held.weights, units)
            for pair in loss.evidence(*held[:2], constant)
        ]
        proofs += [
            _follows_a_feature(*pair, weights, units) * 1.0
            for pair in loss.evidence(training.X, y, constant)
        ]
        factor = np.where(np.ptp(y, axis=0) == 0, 1, np.max(proofs, axis=0))
        shift = (1 - factor) * constant
        shift += loss.correction(factor * held.outputs + shift, held.y, held.weights)
        is_futile = loss.is_futile(factor * held.outputs + shift, held.y, held.weights, constant)
        factor, shift = factor * ~is_futile, np.where(is_futile, constant, shift)
        return Calibration(factor, shift, ValueHead(targets))
    if isinstance(targets, Labels):
        each = zip(held.by_label(), y.T.astype(np.intp), strict=True)
        one = partial(calibrate, _ONE_LABEL.targets, loss)
        return Calibration.of_labels([one(own, units, training._replace(y=y)) for own, y in each])
    n_classes, m = len(targets.labels), targets.n_outputs
    if n_classes == 1:
        return Calibration(np.ones(1), np.zeros(1), ClassHead(targets, 1.0))
    is_class = held.y[:, None] == np.arange(n_classes)
    factor = _shrinkage_factor(held.outputs, 1.0 * is_class[:, -m:], held.weights, units).max()
    prior = np.log(np.bincount(y, weights, n_classes) + 1e-3)
    shift = (1 - factor) * (prior[1:] - prior[0] if m == 1 else prior)
    logits = targets.logits(held.outputs * factor + shift)
    inverse_temperature, biases = _temperature_scaling(logits, is_class, held.weights, factor == 1)
    biases = biases[1:] - biases[0] if m == 1 else biases
    scale, shift = np.full(m, factor * inverse_temperature), inverse_temperature * shift + biases
    guessing = 1 - np.bincount(y, weights).max() / weights.sum()
    return Calibration(scale, shift, ClassHead(targets, 1.0), 1 - factor, guessing)


def recalibrate(head: Head, loss: Loss, held: ValidationRows) -> Calibration:
    """For a student, which keeps its teacher's shrinkage."""
    ones = np.ones(held.outputs.shape[1])
    if isinstance(head, LabelHead):
        return Calibration.of_labels(
            [recalibrate(_ONE_LABEL, loss, own) for own in held.by_label()]
        )
    if isinstance(head, ValueHead):
        return Calibration(ones, loss.correction(*held), head)
    if len(head.targets.labels) == 1:
        return Calibration(ones, 0 * ones, head)
    is_class = held.y[:, None] == np.arange(len(head.targets.labels))
    logits = head.targets.logits(held.outputs)
    factor, biases = _temperature_scaling(logits, is_class, held.weights, may_sharpen=False)
    return Calibration(factor * ones, biases[1:] - biases[0] if len(ones) == 1 else biases, head)


def _standardised(values: Array, weights: Floats) -> Floats:
    """Times the roots of the rows' shares, so that products sum to correlations."""
    shares, values = weights / weights.sum(), values.astype(np.float64)
    values /= np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    values -= dot(shares, values)
    values /= np.maximum(np.sqrt(dot(shares, values**2)), 1e-14)
    return np.asarray(values * np.sqrt(shares)[:, None])


def _follows_a_feature(features: Array, y: Floats, weights: Floats, units: int) -> Array:
    """For each output. A few validation rows prove little, but a plain correlation still can."""
    if not 3 < units <= len(y) <= FEW_ROWS:
        return np.zeros(y.shape[1], bool)
    closest = np.square(_standardised(features, weights).T @ _standardised(y, weights)).max(axis=0)
    effective = min(units, weights.sum() ** 2 / (weights @ weights))
    chance = betainc(max(effective - 2, 1e-3) / 2, 0.5, np.maximum(1 - closest, 0))
    return np.asarray(features.shape[1] * chance < SMALL_CHANCE)


def _shrinkage_factor(outputs: Floats, y: Floats, weights: Floats, units: int) -> Floats:
    """For each output, by how surely it is correlated with its target."""
    correlation = np.sum(_standardised(outputs, weights) * _standardised(y, weights), axis=0)
    t = correlation * np.sqrt(max(units - 2, 1) / np.maximum(1 - correlation**2, 1e-12))
    return np.asarray(np.clip((t - _CHANCE) / (_SURE - _CHANCE), _MIN_FACTOR, 1))


def _temperature_scaling(
    logits: Floats, is_class: Array, weights: Floats, may_sharpen: bool
) -> tuple[float, Floats]:
    """Of least log loss for softmax(inverse temperature · logits + biases)."""
    # About their means, so that the biases' prior does not hold back the inverse temperature.
    mean = np.average(logits, axis=0, weights=weights)
    centred, wanted = np.ascontiguousarray((logits - mean).T), is_class.T * weights
    start = np.r_[1.0, np.zeros(len(mean))]

    def objective(point: Floats) -> tuple[float, Floats]:
        logs = log_softmax(point[0] * centred + (mean + point[1:])[:, None], axis=0)
        slopes, away = np.exp(logs) * weights - wanted, point - start
        gradient = np.r_[np.sum(slopes * centred), slopes.sum(axis=1)] + _PRIOR_ROWS * away
        value = _PRIOR_ROWS * away @ away / 2 - np.sum(wanted * logs)
        return value / len(weights), gradient / len(weights)

    bounds = [(0.05, 5 if may_sharpen else 1)] + [(None, None)] * len(mean)
    point = minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": 20}).x
    return float(point[0]), point[1:] + (1 - point[0]) * mean
