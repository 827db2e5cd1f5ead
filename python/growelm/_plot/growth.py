"""Error against nodes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import check_consistent_length

from growelm._base.extras import require
from growelm._base.types import Array, Floats
from growelm._data.containers import as_array
from growelm._data.dask import together
from growelm._fit.estimator import fitted_of, fitted_with_numbers
from growelm._model.fitted import Fitted, Validation
from growelm._model.head import ClassHead, ValueHead
from growelm._model.stages import staged_outputs
from growelm._plot.axes import axes_or_new
from growelm._targets import Classes, Labels, Reconstruction, Targets
from growelm._targets.classes import check_labels
from growelm._targets.labels import check_classes_or_labels
from growelm._targets.values import check_values, rmse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRAINING, _TEST, _VALIDATION, _KEPT = "C0", "C1", "C2", "0.3"


def plot_growth(
    model: Any, X_test: Any = None, y_test: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Plot the error against the number of hidden nodes, and mark the size that was kept.

    For `ELMRegressor`, `ELMClassifier` and `ELMTransformer`, the curves are the RMSE of
    `truncate(n)`. A classifier's is on the ±1 targets, with the test misclassification rate on a
    second axis. An automatic estimator has a training and a validation curve for each network
    (RMSE, or a classifier's loss), and a level line for the test error of the final model.

    Parameters
    ----------
    model : estimator
        A fitted growelm estimator.
    X_test : array-like of shape (n_samples, n_features), default=None
        Rows on which to compute the test error.
    y_test : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
        Their targets. An `ELMTransformer` needs none.
    ax : matplotlib Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor, plot_growth
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = plot_growth(ELMRegressor(20, random_state=0).fit(X[:300], y[:300]), X[300:], y[300:])
    """
    fitted = fitted_of(model)
    if fitted.history is None:
        raise TypeError("A Network has no record of its growth; pass the estimator.")
    X_test, y_test = together(X_test=X_test, y_test=y_test)
    if isinstance(fitted.head.targets, Reconstruction) and y_test is None:
        y_test = X_test
    if (X_test is None) != (y_test is None):
        raise ValueError("Give both X_test and y_test, or neither.")
    levels = fitted.layers.link.rising
    if y_test is not None and levels and np.size(y_test) == len(y_test):  # quantiles share one y
        y_test = np.repeat(check_values(as_array(y_test)).reshape(len(y_test), -1), len(levels), 1)
    y = None if y_test is None else _checked_targets(fitted.head.targets, as_array(y_test))
    check_consistent_length(X_test, y)
    require("matplotlib", "plot")
    from matplotlib.ticker import LogFormatter, MaxNLocator

    numbers = np.empty(0)
    if y is not None:
        fitted, numbers = fitted_with_numbers(model, X_test)
    if isinstance(fitted.history, Validation):
        error = None
        if y is not None:
            outputs = fitted.layers.run("predict", numbers, model.n_threads)
            error = _test_score(fitted, fitted.history, outputs, y)
        top = ax = axes_or_new(ax)
        _draw_rounds(ax, fitted, fitted.history, error)
    else:
        test = None if y is None else _staged_errors(fitted, numbers, y, model.n_threads)
        ax = axes_or_new(ax)
        top = _draw_path(ax, fitted, test)
    ax.xaxis.set_major_locator(
        MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
    )
    lowest, highest = ax.dataLim.intervaly
    if 0 < 30 * lowest < highest:
        ax.set_yscale("log")
        ax.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(0, 0)))
    else:
        ax.update_datalim([(0, 0)], updatex=False)
        ax.autoscale_view()
    ax.grid(alpha=0.25)
    lines = [*ax.get_lines(), *(() if top is ax else top.get_lines())]
    top.legend(handles=[line for line in lines if not str(line.get_label()).startswith("_")])
    return ax


def _checked_targets(targets: Targets, y_test: Any) -> Array:
    if isinstance(targets, Classes):
        labels = check_labels(y_test)
        if set(targets.labels.tolist()).isdisjoint(labels.tolist()):
            raise ValueError(f"y_test has none of the model's classes, {targets.labels}.")
        return labels
    if isinstance(targets, Labels):
        targets.check_alike(matrix := check_classes_or_labels(y_test))
        return matrix
    values = check_values(y_test)
    if values[0].size != targets.n_outputs:
        raise ValueError(
            f"y_test has {values[0].size} outputs, but the model has {targets.n_outputs}."
        )
    return values


def _test_score(fitted: Fitted, history: Validation, outputs: Floats, y: Array) -> float:
    head = fitted.head
    if isinstance(head, ValueHead) or not history.are_losses:
        return head.targets.error(outputs, y)
    if isinstance(head, ClassHead):  # a class that it does not know has no probability
        chances = head.probabilities(outputs)[y[:, None] == head.targets.labels]
    else:
        chances = np.abs(1.0 - y - head.probabilities(outputs))
    return float(-np.log(np.maximum(chances, np.finfo(float).tiny)).mean())


def _staged_errors(fitted: Fitted, numbers: Array, y: Array, n_threads: int | None) -> Floats:
    """A row for each size: the RMSE of the outputs, and the error of the predictions."""
    targets, stages = fitted.head.targets, staged_outputs(fitted, numbers, n_threads)
    ideal = targets.ideal_outputs(y)
    return np.reshape([(rmse(stage - ideal), targets.error(stage, y)) for stage in stages], (-1, 2))


def _draw_path(ax: "Axes", fitted: Fitted, test: Floats | None) -> "Axes":
    """Returns the axes that lie on top."""
    # Not train_error_path_: under alpha="auto" that is of other weights than the test curve.
    training = fitted.growth.problem.error_path(fitted.growth.final_factor())
    sizes, has_classes = np.arange(1, len(training) + 1), not isinstance(fitted.head, ValueHead)
    marker = "." if len(sizes) < 20 else ""
    ax.plot(sizes, training, color=_TRAINING, marker=marker, label="training")
    if test is not None:
        ax.plot(sizes, test[:, 0], color=_TEST, marker=marker, label="test")
    kept = f"kept: {len(sizes)} node{'s' * (len(sizes) != 1)}"
    ax.axvline(len(sizes), color=_KEPT, linestyle="--", linewidth=1, label=kept)
    ax.set(xlabel="nodes", ylabel="RMSE on the ±1 codes" if has_classes else "RMSE")
    if test is None or not has_classes:
        return ax
    right: Any = ax.twinx()
    right.plot(sizes, test[:, 1], ":", color="C3", label="test, misclassified (right axis)")
    right.set_ylabel("share misclassified", color="C3")
    right.update_datalim([(0, 0)], updatex=False)
    right.autoscale_view()
    right.tick_params(axis="y", colors="C3")
    return right  # type: ignore[no-any-return]


def _draw_rounds(ax: "Axes", fitted: Fitted, history: Validation, test_error: float | None) -> None:
    all_rounds = history.rounds
    # The error with no nodes at all would flatten the rest.
    shown = (all_rounds[:, 1] > 0) | (all_rounds[:, 4] > 0)
    network, nodes, training, validation, is_kept = all_rounds[shown].T
    for place, index in enumerate(np.unique(network)):
        rounds, hidden = network == index, "_" * (place > 0)  # one legend entry for all networks
        for errors, color, label in (
            (training, _TRAINING, "training"),
            (validation, _VALIDATION, "validation"),
        ):
            ax.plot(nodes[rounds], errors[rounds], color=color, alpha=0.6, label=hidden + label)
    kept = f"kept: {fitted.layers.n_nodes} nodes in all"
    ax.plot(nodes[is_kept > 0], validation[is_kept > 0], "o", color=_KEPT, label=kept)
    if test_error is not None:
        ax.axhline(test_error, color=_TEST, label="test, of the final model")
    measure = "RMSE" if isinstance(fitted.head, ValueHead) else "share misclassified"
    measure = "log loss (squared hinge for the smooth nodes)" if history.are_losses else measure
    ax.set(xlabel="nodes in each network", ylabel=measure)
