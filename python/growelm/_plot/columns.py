"""What each column does: in the model as a whole, and for one row."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from growelm._base.checks import check_count
from growelm._base.types import Array, Floats
from growelm._data.notices import Notices
from growelm._data.tensors import on_host
from growelm._data.texts import TextRows
from growelm._features.encoding import Encoding
from growelm._fit.estimator import fitted_of
from growelm._model.fitted import Fitted
from growelm._model.head import ClassHead, LabelHead, ValueHead
from growelm._plot.axes import axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_BARS, _LONGEST_NAME, _LONGEST_VALUE = 15, 36, 19
_UP, _DOWN, _OTHERS = "C3", "C0", "0.6"


def plot_importances(model: Any, ax: "Axes | None" = None) -> "Axes":
    """Plot `feature_importances_` as bars. Beyond 15 columns, the least important share one bar.

    Parameters
    ----------
    model : estimator or Network
        A fitted growelm model.
    ax : matplotlib Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor, plot_importances
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = plot_importances(ELMRegressor(20, random_state=0).fit(X, y))
    """
    fitted = fitted_of(model)
    labels, shares, shown = _largest(_short_names(fitted), fitted.importances())
    ax = _axes_with_rows(ax, labels)
    colors = [_DOWN] * len(shown) + [_OTHERS] * (len(labels) - len(shown))
    bars = ax.barh(range(len(labels)), shares, color=colors)
    ax.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize="small")
    ax.set(xlabel="share of the importance", xlim=(0, 1.18 * (shares.max() or 1)))
    return ax


def plot_explanation(
    model: Any, row: Any, ax: "Axes | None" = None, *, output: int | None = None
) -> "Axes":
    """Plot the `explain` values of one row as a waterfall, from the base value to the output.

    Parameters
    ----------
    model : estimator or Network
        A fitted growelm model.
    row : array-like of shape (n_features,) or (1, n_features)
        One row, as a table, a Series, a dict or an array.
    ax : matplotlib Axes, default=None
        The axes to draw on. None makes a new figure.
    output : int, default=None
        The output to show. None is a classifier's highest score, or a regressor's first output.

    Returns
    -------
    ax : matplotlib Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from growelm import ELMRegressor, plot_explanation
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = plot_explanation(ELMRegressor(20, random_state=0).fit(X, y), X[0])
    """
    fitted = fitted_of(model)
    numbers = _one_row(fitted.layers.encoding, row)
    found = fitted.explain(numbers, 1, None)
    totals = found.base_values + found.values[0].sum(axis=0)
    if output is None:
        output = 0 if isinstance(fitted.head, ValueHead) else int(totals.argmax())
    check_count(output, "output", least=0, most=len(totals) - 1)
    base, total = found.base_values[output], totals[output]
    cells = _cells(fitted.layers.encoding, np.asarray(numbers)[0])
    labels = [f"{name} = {cell}" for name, cell in zip(_short_names(fitted), cells, strict=True)]
    labels, steps, _ = _largest(labels, found.values[0, :, output])

    ax = _axes_with_rows(ax, labels)
    ends = base + np.cumsum(steps)
    colors = np.where(steps > 0, _UP, _DOWN)
    bars = ax.barh(range(len(labels)), steps, left=ends - steps, color=colors, height=0.7)
    ax.bar_label(bars, [f"{step:+.3g}" for step in steps], padding=3, fontsize="small")
    ax.vlines(ends[:-1], np.arange(len(ends) - 1), np.arange(1, len(ends)), "0.5", linewidth=0.6)
    ax.axvline(base, color="0.5", linestyle="--", linewidth=1, zorder=0)
    ax.axvline(total, color="0.8", linewidth=1, zorder=0)
    ax.use_sticky_edges = False
    ax.margins(x=0.25)
    ax.locator_params(axis="x", nbins=5)
    ax.set_xlabel(_output_name(fitted, output), parse_math=False)
    title = f"from the base value {base:.5g} to {total:.5g}"
    if fitted.layers.link.explains_logs:
        title += f"\na prediction of {np.exp(total):.5g}"
    if not isinstance(fitted.head, ValueHead):
        chance = fitted.head.probabilities(totals[None])[0, -len(totals) :][output]
        title += f"\na probability of {chance:.3g}"
    ax.set_title(title, fontsize="medium")
    return ax


def _axes_with_rows(ax: "Axes | None", labels: list[str]) -> "Axes":
    ax = axes_or_new(ax, (5.5 + 0.07 * max(map(len, labels)), 1.4 + 0.3 * len(labels)))
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _largest(labels: list[str], values: Floats) -> tuple[list[str], Floats, Array]:
    """Labels and values by falling size, with the sum of the rest last; and the columns shown."""
    order = np.argsort(-np.abs(values), kind="stable")
    shown, rest = np.split(order, [_MAX_BARS - (len(order) > _MAX_BARS)])
    labels = [labels[j] for j in shown]
    if len(rest) == 0:
        return labels, values[shown], shown
    return [*labels, f"{len(rest)} other columns"], np.r_[values[shown], values[rest].sum()], shown


def _shortened(text: str, most: int) -> str:
    """Long names tend to differ at their ends. No font has a lone surrogate, so it is escaped."""
    text = " ".join(text.encode(errors="backslashreplace").decode().split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 2 - 1) :]}"


def _short_names(fitted: Fitted) -> list[str]:
    names = [_shortened(name, _LONGEST_NAME) for name in fitted.column_names]
    counts = Counter(names)
    return [f"{name} [{j}]" if counts[name] > 1 else name for j, name in enumerate(names)]


def _one_row(encoding: Encoding, row: Any) -> Any:
    if not isinstance(row, dict) and len(getattr(row, "shape", None) or np.shape(row)) == 1:
        if hasattr(row, "keys") and encoding.names:
            row = dict(row)
        elif len(row) == 0 or not isinstance(next(iter(row)), dict):
            row = [list(on_host(row))]
    with Notices() as notices:
        numbers = encoding.reader.numbers(row, notices)
        encoding.reader.tell_if_far(numbers, notices)
    if len(numbers) != 1:
        raise ValueError(f"plot_explanation takes one row; got {len(numbers)}.")
    return numbers if isinstance(numbers, TextRows) else np.asarray(numbers)


def _cells(encoding: Encoding, codes: Floats) -> list[str]:
    """A row's values, as the model read them."""
    cells, clocks = [], encoding.clocks
    for j, (code, categories) in enumerate(zip(codes, encoding.categories, strict=True)):
        if encoding.readings and encoding.readings[j].kind == "ignore":
            cells.append("(ignored)")
        elif np.isnan(code):
            cells.append("(missing)")
        elif encoding.readings and encoding.readings[j].kind == "text":
            cells.append("(text)")
        elif categories is not None:
            text = categories[int(code)] if code >= 0 else "(rare or new)"
            cells.append(_shortened(text, _LONGEST_VALUE))
        elif j in clocks:
            cells.append(str(np.datetime64(int(code), "s")).replace("T", " "))
        else:
            cells.append(f"{code:.5g}")
    return cells


def _output_name(fitted: Fitted, output: int) -> str:
    n_outputs = len(fitted.layers.intercept)
    if isinstance(fitted.head, ClassHead):
        label = fitted.head.targets.labels[-1 if n_outputs == 1 else output]
        return f"decision score for {_shortened(str(label), _LONGEST_NAME)}"
    if isinstance(fitted.head, LabelHead):
        return f"decision score for label {output}"
    name = "logarithm of the prediction" if fitted.layers.link.explains_logs else "prediction"
    return name + f" of output {output}" * (n_outputs > 1)
