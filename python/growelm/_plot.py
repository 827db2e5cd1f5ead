"""Error against nodes."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import norm
from sklearn.base import is_classifier
from sklearn.utils import check_consistent_length

from growelm._extras import require
from growelm._labels import check_labels, labels_from
from growelm._models import network_of
from growelm._plain import PlainELM
from growelm._regressor import check_values
from growelm._stages import staged_outputs
from growelm._types import Array, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TRAINING, _TEST, _HELD_BACK, _KEPT = "C0", "C1", "C2", "0.3"


def plot_growth(
    model: Any, X_test: Any = None, y_test: Any = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the training and test error against the nodes, and mark the size kept.

    For a plain estimator both curves are the RMSE of `truncate(n)`. A classifier's is on the ±1
    codes, and the share of test rows misclassified gets an axis of its own. For an automatic
    estimator, each network has a training and a held-back curve, and the test error is that of
    their average.
    """
    if model is network_of(model):
        raise TypeError("A Network has no record of its growth; pass the estimator.")
    if (X_test is None) != (y_test is None):
        raise ValueError("Give both X_test and y_test, or neither.")
    y = None if y_test is None else _checked_targets(model, y_test)
    check_consistent_length(X_test, y)
    require("matplotlib", "plot")
    from matplotlib.ticker import LogFormatter, MaxNLocator

    if isinstance(model, PlainELM):
        test = None if y is None else _staged_errors(model, X_test, y)
        ax = _new_axes() if ax is None else ax
        top = _draw_path(ax, model, test)
    else:
        error = None if y is None else _error(model, model.predict(X_test), y)
        top = ax = _new_axes() if ax is None else ax
        _draw_rounds(ax, model, error)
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


def _new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _checked_targets(model: Any, y_test: Any) -> Array:
    if is_classifier(model):
        labels = check_labels(y_test)
        if set(model.classes_.tolist()).isdisjoint(labels.tolist()):
            raise ValueError(f"y_test has none of the model's classes, {model.classes_}.")
        return labels
    values = check_values(y_test)
    values, expected = values.reshape(len(values), -1), len(model.network_.intercept)
    if values.shape[1] != expected:
        raise ValueError(f"y_test has {values.shape[1]} outputs, but the model has {expected}.")
    return values


def _rmse(outputs: Floats, targets: Array) -> float:
    errors = outputs.ravel() - targets.ravel()
    return float(norm(errors) / np.sqrt(len(errors)))  # SciPy's norm does not overflow


def _error(model: Any, prediction: Array, y: Array) -> float:
    return float(np.mean(prediction != y)) if is_classifier(model) else _rmse(prediction, y)


def _staged_errors(model: PlainELM, X: Any, y: Array) -> Floats:
    """A row for each size: the RMSE and, for a classifier, the share misclassified."""
    stages = staged_outputs(*model._fitted_with(X), model.n_threads)
    if not is_classifier(model):
        return np.reshape([_rmse(outputs, y) for outputs in stages], (-1, 1))
    is_class = (y[:, None] == model.classes_).astype(np.float64)
    codes = np.diff(is_class) if len(model.classes_) == 2 else 2 * is_class - 1
    errors = [
        (_rmse(scores, codes), _error(model, labels_from(model.classes_, scores), y))
        for scores in stages
    ]
    return np.reshape(errors, (-1, 2))


def _draw_path(ax: "Axes", model: PlainELM, test: Floats | None) -> "Axes":
    """Returns the axes that lie on top."""
    # Not train_error_path_: under alpha="auto" that is of other weights than the test curve.
    grown = model._grown
    factor = grown.reduced.factor(grown.problem, grown.ridge)
    training = factor.error_path()[1:] * grown.problem.target_scale
    sizes = np.arange(1, model.n_nodes_ + 1)
    marker = "." if len(sizes) < 20 else ""
    ax.plot(sizes, training, color=_TRAINING, marker=marker, label="training")
    if test is not None:
        ax.plot(sizes, test[:, 0], color=_TEST, marker=marker, label="test")
    kept = f"kept: {model.n_nodes_} node{'s' * (model.n_nodes_ != 1)}"
    ax.axvline(model.n_nodes_, color=_KEPT, linestyle="--", linewidth=1, label=kept)
    ax.set(xlabel="nodes", ylabel="RMSE on the ±1 codes" if is_classifier(model) else "RMSE")
    if test is None or not is_classifier(model):
        return ax
    right: Any = ax.twinx()
    right.plot(sizes, test[:, 1], ":", color="C3", label="test, misclassified (right axis)")
    right.set_ylabel("share misclassified", color="C3")
    right.update_datalim([(0, 0)], updatex=False)
    right.autoscale_view()
    right.tick_params(axis="y", colors="C3")
    return right  # type: ignore[no-any-return]


def _draw_rounds(ax: "Axes", model: Any, test_error: float | None) -> None:
    # The error with no nodes at all would flatten the rest.
    shown = (model._rounds[:, 1] > 0) | (model._rounds[:, 4] > 0)
    network, nodes, training, held_back, is_kept = model._rounds[shown].T
    for place, index in enumerate(np.unique(network)):
        rounds, hidden = network == index, "_" * (place > 0)  # one legend entry for all networks
        for errors, color, label in (
            (training, _TRAINING, "training"),
            (held_back, _HELD_BACK, "held back"),
        ):
            ax.plot(nodes[rounds], errors[rounds], color=color, alpha=0.6, label=hidden + label)
    kept = f"kept: {model.n_nodes_} nodes in all"
    ax.plot(nodes[is_kept > 0], held_back[is_kept > 0], "o", color=_KEPT, label=kept)
    if test_error is not None:
        ax.axhline(test_error, color=_TEST, label="test, of the final model")
    measure = "share misclassified" if is_classifier(model) else "RMSE"
    ax.set(xlabel="nodes in each network", ylabel=measure)
