"""What a notebook shows of a fitted estimator, below scikit-learn's diagram."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

from sklearn.base import BaseEstimator

from growelm._features.columns import HEADINGS, Column, printed
from growelm._model.fitted import Fitted, Validation
from growelm._model.head import ValueHead

_MAX_COLUMNS, _MAX_CHARACTERS = 30, 100


class NotebookDisplay(BaseEstimator):
    """A Pipeline's diagram calls neither of these on its steps, so it stays as it is."""

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_  # an AttributeError under display="text"
        return lambda: diagram() + _summary(getattr(self, "_fitted", None))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        if "text/html" in bundle:
            bundle["text/html"] += _summary(getattr(self, "_fitted", None))
        return bundle


def _summary(fitted: Fitted | None) -> str:
    if fitted is None:
        return ""
    encoding, figures = fitted.layers.encoding, _figures(fitted)
    shown = min(encoding.n_columns, _MAX_COLUMNS)
    if encoding.readings:
        headings, columns = HEADINGS, encoding.columns()[:shown]
    else:  # all are numbers, and a sparse X may have millions
        names = fitted.feature_names or range(shown)
        headings = HEADINGS[:2]
        columns = [Column(name, "number", None, None, None) for name in names[:shown]]
    caption = f"Columns ({shown} of {encoding.n_columns:,})"
    tables = _table("Fit", list(figures), [list(figures.values())])
    tables += _table(caption, headings, (printed(each)[: len(headings)] for each in columns))
    # The classes keep MathJax from reading names with dollar signs as formulas.
    return f'<div class="growelm-summary tex2jax_ignore mathjax_ignore">{tables}</div>'


def _figures(fitted: Fitted) -> dict[str, str]:
    history, has_values = fitted.history, isinstance(fitted.head, ValueHead)
    assert history is not None
    if isinstance(history, Validation):
        errors = {
            "validation loss" if has_values else "validation log loss": history.loss,
            "validation RMSE" if has_values else "validation misclassification rate": history.error,
        }
    else:  # train_error_path_ may be empty, and under alpha="auto" it is of other weights
        problem = history.problem
        rmse = history.final_factor().error_path(problem.error_units)[-1] * problem.error_unit
        errors = {"training RMSE" if has_values else "training RMSE on ±1 targets": rmse}
    figures = {name: f"{error:.4g}" for name, error in errors.items() if error is not None}
    return figures | {"nodes": f"{fitted.layers.n_nodes:,}", "stop reason": history.stop_reason}


def _table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, body = _row("th", headings), "".join(_row("td", row) for row in rows)
    return f"<table><caption>{caption}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: Sequence[str]) -> str:
    texts = (escape(cell[:_MAX_CHARACTERS]) + "…" * (len(cell) > _MAX_CHARACTERS) for cell in cells)
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{t}</{tag}>' for t in texts) + "</tr>"
