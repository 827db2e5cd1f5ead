"""Whether a narrow type can carry a model: the export is run against the network."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from growelm._base.types import Array, Floats
from growelm._data.containers import with_columns
from growelm._data.notices import Notices
from growelm._data.texts import without_texts
from growelm._features.encoding import Encoding
from growelm._model.fitted import Fitted, Growth
from growelm._model.head import ClassHead, LabelHead
from growelm._model.layers import Layers
from growelm._model.synthetic_rows import with_extremes

TOLERANCES = {"float32": 1e-3, "int16": 4e-3}  # of an output's range
_MAX_ROWS, _CELLS_AT_ONCE = 1024, 2**24
_MARGIN = 2  # other rows, and a runtime that sums in another order, may do worse than the trial

Exported = Callable[[Array], Array]  # from rows in float32 to the network's outputs


class PrecisionWarning(UserWarning):
    """Warns that rounding may make an exported model differ noticeably from `predict`.

    Examples
    --------
    >>> import warnings, growelm
    >>> warnings.simplefilter("error", growelm.export.PrecisionWarning)  # refuse such an export
    """


def warn_if_imprecise(fitted: Fitted, exported: Exported, given: Floats | None, dtype: str) -> None:
    network = fitted.layers
    rows = _likely_rows(network) if given is None else given
    error, share = expected_error(fitted, exported, rows, are_real=given is not None)
    if share <= TOLERANCES[dtype]:
        return
    if np.isfinite(error) and error > np.finfo(np.float32).tiny:
        percent = np.format_float_positional(100 * share, 2, fractional=False, trim="-")
        fault = (
            f"has an expected error of up to {error:.2g}, or about {percent}% of an output's "
            f"range. {_advice(network, rows, error)}"
        )
    else:
        fault = "overflows or underflows. Rescale X and y"
    message = f"In {dtype} this model {fault}, or export it in float64."
    warnings.warn(message, PrecisionWarning, stacklevel=3)


def _likely_rows(network: Layers) -> Floats:
    typical = network.typical_rows
    far = with_extremes(typical[: 2 * network.encoding.n_filled], network.encoding)
    return np.vstack([network.synthetic_rows(_MAX_ROWS), typical, far])


def expected_error(
    fitted: Fitted, exported: Exported, rows: Floats, *, are_real: bool
) -> tuple[float, float]:
    """For the output that fares worst: the largest error, and its share of the output's range."""
    exact = fitted.layers.run("predict", rows)
    ranges = np.ptp(exact, axis=0) if are_real else _likely_ranges(fitted, exact)
    if (targets := _target_ranges(fitted)) is not None:
        ranges = np.maximum(ranges, targets / 100)  # a model that found no signal barely varies
    size = np.abs(exact).max(axis=0)
    ranges = np.where(ranges > 1e-12 * size, ranges, size)  # a constant is measured by its size
    with np.errstate(all="ignore"):
        found = np.abs(_on_all_columns(exported, rows, fitted.layers.encoding) - exact).max(axis=0)
        found[np.isnan(found)] = np.inf
        errors = _MARGIN * found
        if isinstance(head := fitted.head, ClassHead) and len(head.targets.labels) > 1:
            # A probability's slope in a logit is at most 1/4.
            errors = np.append(errors, found.max() * head.inverse_temperature / 4)
            ranges = np.append(ranges, 1)
        elif isinstance(head, LabelHead):
            errors = np.append(errors, (found * head.inverse_temperature).max() / 4)
            ranges = np.append(ranges, 1)
        shares = np.where(errors > 0, errors / ranges, 0)
    return float(errors[shares.argmax()]), float(shares.max())


def _on_all_columns(exported: Exported, rows: Floats, encoding: Encoding) -> Array:
    """The export takes the empty columns too, which `rows` lack."""
    if encoding.filled is None:
        return exported(rows.astype(np.float32))
    outputs = []
    for part in gen_batches(len(rows), max(_CELLS_AT_ONCE // encoding.n_columns, 1)):
        wide = np.zeros((len(rows[part]), encoding.n_columns), np.float32)
        wide[:, encoding.filled] = rows[part]
        outputs.append(exported(wide))
    return np.vstack(outputs)


def given_rows(network: Layers, X: Any) -> Floats | None:
    """Some from all over X, and those that hold the columns' extremes."""
    if X is None:
        return None
    with Notices() as notices:
        table = without_texts(network.encoding.reader.numbers(X, notices))
    table = with_columns(table, network.encoding.filled)
    if len(table) == 0:
        raise ValueError("X has no rows to judge the rounding error on.")
    count = int(np.clip(_CELLS_AT_ONCE // 4 // table.shape[1], 16, _MAX_ROWS))
    chosen = np.linspace(0, len(table) - 1, min(len(table), count)).astype(np.intp)
    places = range(min(table.shape[1], count))
    columns = table.T[:count] if isinstance(table, np.ndarray) else map(table.column, places)
    ends = [np.argmax(x == end.reduce(x)) for x in columns for end in (np.fmin, np.fmax)]
    rows = np.asarray(table[np.union1d(chosen, ends)], dtype=np.float64)
    return next(network.imputation.completed(rows)) if network.imputation else rows


def _target_ranges(fitted: Fitted) -> Floats | None:
    """About the range of what each output was fitted to, if the model knows it."""
    if isinstance(fitted.head, ClassHead | LabelHead):
        scales = np.ones(len(fitted.layers.intercept))
        if isinstance(fitted.history, Growth):
            scales = fitted.history.output_units(fitted.layers.n_nodes)[1]
        return 2 * scales  # the codes are ±1
    if not isinstance(fitted.history, Growth):
        return None
    problem, factor = fitted.history.problem, fitted.history.factor
    squares = np.square(factor.Z[int(problem.intercept) :]).sum(axis=0) + factor.rss
    return np.asarray(3 * problem.target_scale * np.sqrt(squares / factor.total_weight))


def _likely_ranges(fitted: Fitted, outputs: Floats) -> Floats:
    """Made-up rows stray from the data, and there a model with large weights gives wild values."""
    low, high = np.quantile(outputs, [0.25, 0.75], axis=0)
    ranges = np.ptp(outputs, axis=0)
    ranges = np.where(high > low, np.minimum(ranges, 4 * (high - low)), ranges)
    if fitted.history is None:  # no targets to go by, but the values near the mean are tame
        near = fitted.layers.run("predict", fitted.layers.synthetic_rows(_MAX_ROWS, spread=0.02))
        return np.asarray(np.clip(20 * np.abs(near).max(axis=0), 1e-4 * ranges, ranges))
    targets = _target_ranges(fitted)
    return np.asarray(ranges if targets is None else np.minimum(ranges, targets))


def _advice(network: Layers, rows: Floats, error: float) -> str:
    """Blames the inputs or the outputs if float32 is too coarse for them; else the weights."""
    spreads = np.fmax.reduce(rows) - np.fmin.reduce(rows)
    rounding = np.fmax.reduce(np.abs(rows.astype(np.float32) - rows), initial=0)
    coarseness = rounding / np.where(spreads > 0, spreads, np.inf)
    coarse = [column for column in network.encoding.clocks if rounding[column] > 1]
    if coarse:
        label = network.encoding.label(coarse[0])
        step = 2 ** np.ceil(np.log2(2 * rounding[coarse[0]]))
        return f"It holds the times of column {label!r} only to {step:.0f} s: round them for fit"
    if coarseness.max() > TOLERANCES["float32"] / 10:
        column, filled = int(coarseness.argmax()), network.encoding.filled
        label = network.encoding.label(column if filled is None else int(filled[column]))
        return (
            f"Column {label!r} lies too far from zero "
            "for its spread: subtract an offset from it before fitting"
        )
    exact = network.run("predict", rows)
    if np.abs(exact.astype(np.float32) - exact).max() > error / (4 * _MARGIN):
        return "The outputs lie too far from zero for their spread: subtract an offset from y"
    if network.n_nodes > len(network.nodes):
        return "Rounding can move a row across the edge of a box: accept that for a few rows"
    if network.encoding.is_unscaled and not 0.1 < np.abs(rows).mean() < 10:
        return "Its inputs are far from unit size: fit with scale_inputs=True"
    largest = np.abs(network.coef).max(initial=0)
    return f"Its output weights reach {largest:.2g} and cancel: fit with a larger alpha"
