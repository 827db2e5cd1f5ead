"""Judges a finished model on rows that it never saw, and corrects what it says of its errors.

Those are later rows, or those that a student under max_bytes was denied. Later rows cannot stop the
networks: to them, all that is learned of the time looks like noise.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from growelm._auto.calibration import Calibration, ValidationRows
from growelm._base.sampling import weighted_quantile
from growelm._base.types import Array, Floats
from growelm._data.containers import Rows
from growelm._model.fitted import Fitted, Validation
from growelm._model.head import ValueHead
from growelm._targets.link import Link
from growelm._targets.losses import Loss

_FACTORS = (0.8 ** np.arange(21)).tolist()  # on the logits
_NEW_CLASS = 4  # times as common in the later rows: a small model cannot have learned it
_COVERAGE, _MAX_FACTOR = 0.9, 1000


class Trial(NamedTuple):
    predictions: Floats
    y: Array
    weights: Floats
    scores: Floats  # of values: each error, in units of the side of its 90% interval
    is_fair: Array  # false for a row of a class that the model hardly knew

    @classmethod
    def of(cls, fitted: Fitted, numbers: Rows, y: Array, weights: Floats, threads: int) -> "Trial":
        predictions = fitted.layers.run("predict", numbers, threads)
        scores = np.zeros(predictions.shape)
        if isinstance(head := fitted.head, ValueHead) and head.intervals:
            bounds = head.intervals.bounds(
                fitted.layers, numbers, predictions, _COVERAGE, clips=False
            )
            sides = np.where(y < predictions, bounds[..., 0], bounds[..., 1]) - predictions
            with np.errstate(all="ignore"):
                scores = np.nan_to_num(np.abs((y - predictions) / sides)).clip(0, _MAX_FACTOR)
        return cls(predictions, y, weights, scores, np.ones(len(y), bool))

    def after(self, earlier: Array) -> "Trial":
        """Given the y that the model learned from."""
        if self.y.ndim == 2:
            return self
        before, now = (
            np.bincount(each, minlength=int(self.y.max()) + 1)[self.y] / len(each)
            for each in (earlier, self.y)
        )
        return self._replace(is_fair=_NEW_CLASS * before > now)


def forward_splits(roles: tuple[Array, Array], clocks: Iterable[Floats]) -> bool:
    """Whether by some clock, each split's training rows come before all its validation rows."""
    return len(roles[0]) > 0 and any(
        all(
            np.fmax.reduce(clock[trains], initial=-np.inf)
            <= np.fmin.reduce(clock[validates], initial=np.inf)
            < np.inf
            for trains, validates in zip(*roles, strict=True)
        )
        for clock in clocks
        if np.fmin.reduce(clock) < np.fmax.reduce(clock)
    )


def judged(fitted: Fitted, trials: list[Trial], loss: Loss, *, are_later: bool) -> Fitted:
    """With these rows' error and loss. Later ones can only make a model less sure."""
    predictions, y, weights, scores, is_fair = map(np.concatenate, zip(*trials, strict=True))
    layers, head, m = fitted.layers, fitted.head, predictions.shape[1]
    held = ValidationRows(predictions, y, weights / weights.mean())
    scale, shift = np.ones(m), np.zeros(m)
    if isinstance(head, ValueHead) and head.intervals:
        level = min(_COVERAGE * (1 + 1 / len(y)), 1)
        factor = weighted_quantile(scores, weights, level)
        factor = np.maximum(factor, 1) if are_later else np.where(factor > 0, factor, 1)
        intervals = replace(head.intervals, multiples=head.intervals.multiples * factor)
        head = replace(head, intervals=intervals)
    elif layers.encoding.limit == np.inf:  # a student's integers stay as they are
        # A temperature alone, which changes no predicted class.
        fair = ValidationRows(*(each[is_fair] for each in held))
        losses = [
            Calibration(k * scale, shift, head).scores(fair, loss)[1]
            for k in _FACTORS * (len(fair.y) > 0)
        ]
        scale *= _FACTORS[int(np.argmin(losses))] if losses else 1
        layers = layers.scaled(scale, shift)
    error, value = Calibration(scale, shift, head).scores(held, replace(loss, link=Link()))
    assert isinstance(fitted.history, Validation)
    record = replace(fitted.history, error=error, loss=value)
    return replace(fitted, layers=layers, head=head, history=record)
