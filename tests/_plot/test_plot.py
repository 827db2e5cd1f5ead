"""`plot_growth` draws the errors that explicit predictions give; the progress bar reports them."""

import re
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from model_zoo import MAKERS, fitted, messy_table, rows
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss, root_mean_squared_error

from growelm import (
    AutoELMClassifier,
    AutoELMRegressor,
    ELMClassifier,
    ELMRegressor,
    ELMTransformer,
    plot_growth,
)

matplotlib.use("Agg")


def curves(model, *test):
    """Each line's (x, y) by the first word of its label, and the axes."""
    ax = Figure().subplots()
    assert plot_growth(model, *test, ax=ax) is ax
    return {line.get_label().split(":")[0]: line.get_data() for line in ax.get_lines()}, ax


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_regression_curves_are_those_of_the_truncated_models(n_outputs, fit_intercept):
    sets = {"training": rows(60)[:2], "test": rows(seed=1)[:2]}
    sets = {name: (X, y if n_outputs == 1 else np.c_[y, 3 * y**2]) for name, (X, y) in sets.items()}
    model = ELMRegressor(25, fit_intercept=fit_intercept, random_state=0).fit(*sets["training"])
    drawn, _ = curves(model, *sets["test"])
    for name, (X, y) in sets.items():
        errors = [model.truncate(n).predict(X) - y for n in range(1, 26)]
        np.testing.assert_array_equal(drawn[name][0], range(1, 26))
        np.testing.assert_allclose(drawn[name][1], [np.sqrt(np.mean(e**2)) for e in errors])
    assert list(drawn["kept"][0]) == [25, 25]


@pytest.mark.parametrize("labels", [["a", "b", "c"], [7, 7, 3]])
def test_a_classifier_has_one_measure_on_each_axis(labels):
    X, _, index = rows()
    y = np.array(labels)[index]
    model = ELMClassifier(15, random_state=0).fit(X, y)
    drawn, ax = curves(model, X, y)
    np.testing.assert_allclose(drawn["test"], drawn["training"])
    right = ax.figure.axes[1]
    wrong = [1 - model.truncate(n).score(X, y) for n in range(1, 16)]
    np.testing.assert_allclose(right.get_lines()[0].get_ydata(), wrong, atol=1e-12)
    assert (ax.get_ylabel(), right.get_ylabel()) == ("RMSE on the ±1 codes", "share misclassified")


@pytest.mark.parametrize(("name", "column"), [("auto-regressor", 1), ("auto-classifier", 2)])
def test_an_automatic_model_shows_each_network_and_the_sizes_kept(name, column):
    model, table = fitted(name)[0], messy_table(seed=1)
    X, y = table[0], table[column]
    drawn, ax = curves(model, X, y)
    labels = [line.get_label().lstrip("_") for line in ax.get_lines()]
    assert labels.count("training") == labels.count("validation") == 2
    assert sum(drawn["kept"][0]) == model.n_nodes_
    if column == 1:
        error = root_mean_squared_error(y, model.predict(X))
    else:
        error = log_loss(y, model.predict_proba(X))
    np.testing.assert_allclose(drawn["test, of the final model"][1], error)


@pytest.mark.parametrize("name", [name for name in MAKERS if not name.startswith("network")])
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.sampled(4)
def test_every_model_can_be_drawn(name):
    model, X = fitted(name)
    ax = plot_growth(model, X, model.predict(X))
    ax.figure.canvas.draw()
    legend = ax.figure.axes[-1].get_legend()
    assert any(f"kept: {model.n_nodes_} node" in text.get_text() for text in legend.get_texts())
    pyplot.close(ax.figure)


def test_on_a_rare_class_the_curves_fall_to_the_validation_loss():
    X = np.random.default_rng(0).normal(size=(4000, 3))
    y = np.random.default_rng(1).random(4000) < 0.1 * (np.abs(X[:, 0]) > 1)
    model = AutoELMClassifier(random_state=0).fit(X, y)
    drawn, ax = curves(model)
    assert "log loss" in ax.get_ylabel()
    assert np.mean(drawn["kept"][1]) == pytest.approx(model.validation_loss_, rel=0.05)
    assert np.ptp(drawn["validation"][1]) > 0.01


def test_several_quantiles_take_one_y():
    (model, X), y = fitted("auto-quantiles"), messy_table()[1]
    error = np.sqrt(np.mean((model.predict(X) - y[:, None]) ** 2))
    np.testing.assert_allclose(curves(model, X, y)[0]["test, of the final model"][1], error)


def test_a_transformers_curve_is_the_error_of_its_reconstructions():
    X = rows()[0]
    model = ELMTransformer(6, random_state=0).fit(X)
    smaller = map(model.truncate, range(1, 7))
    errors = [np.sqrt(np.mean((m.inverse_transform(m.transform(X)) - X) ** 2)) for m in smaller]
    drawn, _ = curves(model, X)
    np.testing.assert_allclose([drawn["training"][1], drawn["test"][1]], [errors, errors])


def test_without_test_rows_there_is_no_test_curve():
    assert set(curves(fitted("three-classes")[0])[0]) == {"training", "kept"}


def test_bad_arguments_leave_no_figure_open():
    (X, y, _), model = rows(), fitted("regressor-tanh")[0]
    before = pyplot.get_fignums()
    for arguments, error, message in [
        ((ELMRegressor(),), NotFittedError, "not fitted"),
        ((model.network_,), TypeError, "pass the estimator"),
        ((model, X), ValueError, "both X_test and y_test"),
        ((model, X, y[1:]), ValueError, "inconsistent numbers"),
        ((model, X, np.c_[y, y]), ValueError, "2 outputs"),
        ((model, X, y * np.nan), ValueError, "NaN"),
        ((model, X[:, :2], y), ValueError, "2 features"),
        ((fitted("two-classes")[0], X, ["a"] * len(X)), ValueError, "none of the model's classes"),
    ]:
        with pytest.raises(error, match=message):
            plot_growth(*arguments)
    assert pyplot.get_fignums() == before


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install 'growelm\[plot\]'"):
        plot_growth(fitted("no-nodes")[0])


@pytest.mark.parametrize("target_error", [None, 30.0])
def test_the_bar_ends_full_with_the_nodes_and_the_error(target_error, capsys):
    X, y, _ = rows()
    model = ELMRegressor(60, target_error=target_error, random_state=0, verbose=True)
    model.fit(X, 100 * y)
    last = capsys.readouterr().err.split("\r")[-1]
    assert f"{model.n_nodes_}/{model.n_nodes_}" in last
    shown = float(re.search(r"training RMSE ([\d.]+)", last)[1])
    assert shown == pytest.approx(model.train_error_path_[-1], rel=1e-3)


@pytest.mark.parametrize("kind", [ELMRegressor, AutoELMRegressor])
def test_the_bar_is_silent_unless_asked_for_and_changes_nothing(kind, capsys):
    X, y, _ = rows()
    quiet = kind(max_nodes=20, random_state=0).fit(X, y)
    assert capsys.readouterr() == ("", "")
    loud = kind(max_nodes=20, random_state=0, verbose=True).fit(X, y)
    assert "nodes" in capsys.readouterr().err
    np.testing.assert_allclose(loud.predict(X), quiet.predict(X), atol=1e-8)
