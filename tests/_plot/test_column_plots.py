"""The plots of importances and of one row's explanation show the model's own numbers."""

import itertools

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from model_zoo import MAKERS, fitted

from growelm import ELMRegressor, plot_explanation, plot_importances

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def bars(ax):
    labels = [label.get_text() for label in ax.get_yticklabels()]
    return dict(zip(labels, (bar.get_width() for bar in ax.patches), strict=True))


@pytest.mark.parametrize("name", MAKERS)
def test_every_model_is_drawn_from_its_base_to_its_output(name):
    model, X = fitted(name)
    found, ax = model.explain(X[:1]), pyplot.subplots()[1]
    assert plot_explanation(model, X[:1], ax, output=0) is ax
    assert ax.patches[0].get_x() == pytest.approx(found.base_values[0])
    assert sorted(bars(ax).values()) == pytest.approx(sorted(found.values[0, :, 0]))
    ax.clear()
    assert sum(bars(plot_importances(model, ax)).values()) == pytest.approx(
        float(found.values.any())
    )


@pytest.mark.parametrize("name", ["auto-two-classes", "auto-classifier", "three-classes", "labels"])
def test_a_classifiers_explanation_states_the_probability(name):
    model, X = fitted(name)
    chance = model.predict_proba(X[:1])[0, -1]
    title = plot_explanation(model, X[:1], output=len(model.network_.intercept) - 1).get_title()
    assert title.endswith(f"a probability of {chance:.3g}")


def test_a_row_may_come_in_any_form():
    model, X = fitted("auto-times")
    expected = bars(plot_explanation(model, X[1:2]))
    assert f"when = {X['when'][1]:%Y-%m-%d %H:%M:%S}" in expected
    assert {f"code = {X['code'][1]}", "note = (ignored)"} < set(expected)
    for row in X.iloc[1], X.iloc[1].to_dict(), [X.iloc[1].to_dict()], list(X.iloc[1]):
        assert bars(plot_explanation(model, row)) == pytest.approx(expected)
    model, X = fitted("regressor-tanh")
    for row in X[0], list(X[0]), pd.Series(X[0]):
        assert bars(plot_explanation(model, row)) == bars(plot_explanation(model, X[:1]))


def test_a_classifier_is_explained_for_the_class_that_it_predicts():
    model, X = fitted("auto-classifier")
    for row in range(4):
        label = plot_explanation(model, X.iloc[row]).get_xlabel()
        assert label == f"decision score for {model.predict(X)[row]}"


def test_a_bad_call_is_named_and_draws_nothing():
    model, X = fitted("two-outputs")
    with pytest.raises(ValueError, match="one row; got 2"):
        plot_explanation(model, X[:2])
    with pytest.raises(ValueError, match="output"):
        plot_explanation(model, X[:1], output=2)
    assert pyplot.get_fignums() == []


def test_a_hundred_long_names_stay_apart_and_inside_the_figure():
    names = [f"$\\price$ of the annual upkeep, no. {j}, by the official count" for j in range(100)]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 100)), columns=names)
    model = ELMRegressor(30, random_state=0).fit(X, X.to_numpy() @ 0.8 ** np.arange(100))
    for ax in plot_importances(model), plot_explanation(model, X.iloc[0]):
        ax.figure.canvas.draw()
        assert len(bars(ax)) == 15 and list(bars(ax))[-1] == "86 other columns"
        boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
        assert min(box.x0 for box in boxes) >= 0 and ax.get_position().width > 0.4
