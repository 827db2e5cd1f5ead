"""Decides which columns are imputed at prediction: see _model/imputation.py."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from growelm._auto.average import Average
from growelm._auto.calibration import Calibration, ValidationRows
from growelm._auto.table import TrainingTable
from growelm._base.chance import SMALL_CHANCE
from growelm._base.types import Array, Floats
from growelm._model.fitted import Fitted, Validation
from growelm._model.head import LabelHead, ValueHead
from growelm._model.imputation import RARE_GAPS, Imputation
from growelm._model.layers import Layers
from growelm._targets.link import Link
from growelm._targets.losses import Pinball

_FEW_GAPS = 20  # rows. What the networks learned from so few must prove itself
_MIN_ROWS, _BETTER = 3, 0.7  # for that; the most that its loss may be, over that of imputing


def with_imputation(
    layers: Layers, average: Average, table: TrainingTable, numbers_of: Callable[[Array], Floats]
) -> Layers:
    """A column needs none if training showed such cells, or if its words stand in for them."""
    head, held, m = average.head, average.held, len(layers.intercept)
    mean = "sigmoid" if m == 1 or isinstance(head, LabelHead) else "softmax"
    mean = "values" if isinstance(head, ValueHead) else mean
    scores = Calibration(np.ones(m), np.zeros(m), head).scores

    def tell_nothing(j: int) -> bool:
        """Whether this column's gaps, which are few, are served as well by imputation."""
        is_gap = np.isnan(table.numbers.column(j))
        if is_gap.sum() < _MIN_ROWS or is_gap.sum() > _FEW_GAPS or held.rows is None:
            return bool(is_gap.sum() < _MIN_ROWS)
        if len(places := np.flatnonzero(is_gap[held.rows])) < _MIN_ROWS:
            return False
        own = ValidationRows(*(each[places] for each in held.evaluated))
        trial = layers.changed(imputation=Imputation.of(layers, [j], mean))
        imputed = own._replace(outputs=trial.run("predict", numbers_of(held.rows[places]), 1))
        of_imputing = scores(imputed, replace(average.loss, link=Link()))[1]
        return scores(own, average.loss)[1] >= _BETTER * of_imputing

    readings = layers.encoding.readings or ()
    columns = [
        j
        for j in sorted(layers.encoding.featured_columns() if readings else ())
        if readings[j].unknown < SMALL_CHANCE and not readings[j].words
        if not (share := readings[j].missing) or (share < RARE_GAPS and tell_nothing(j))
    ]
    return layers.changed(imputation=Imputation.of(layers, columns, mean)) if columns else layers


def with_quantile_shifts(fitted: Fitted, loss: Pinball) -> Fitted:
    """A mixture's quantile lies further out than the mean of its parts' quantiles.

    The noise and a column's share of the output are taken to be normal.
    """
    imputation, head, record = fitted.layers.imputation, fitted.head, fitted.history
    assert isinstance(head, ValueHead) and head.intervals and isinstance(record, Validation)
    if imputation is None or record.deviations is None:
        return fitted
    noise = head.intervals.sides.mean() / ndtri(0.95)
    more = np.hypot(noise, record.deviations[imputation.columns].mean(axis=1)) - noise
    imputation = replace(imputation, shifts=np.outer(more, ndtri(loss.levels)) + imputation.shifts)
    return replace(fitted, layers=fitted.layers.changed(imputation=imputation))
