"""The automatic estimators on awkward values, shapes and weights."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import r2_score, recall_score

from growelm import AutoELMClassifier, AutoELMRegressor

pytestmark = pytest.mark.filterwarnings("error")


def surface(n_rows, seed=0):
    """The best possible R² is 0.97."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=n_rows)


X, y = surface(600)
X_new, y_new = surface(1000, seed=1)


def regressor(*data):
    return AutoELMRegressor(2, random_state=0).fit(*data)


def classifier(*data, **parameters):
    return AutoELMClassifier(2, random_state=0, **parameters).fit(*data)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1.8, 32), (1e3, 1e6), (1e300, 0)])
def test_a_change_of_units_changes_nothing(scale, shift):
    model, moved = regressor(X, y), regressor(X * scale + shift, y * scale + shift)
    bounds = (moved.predict_interval(X_new * scale + shift) - shift) / scale
    assert_allclose(bounds, model.predict_interval(X_new), atol=1e-6)
    assert moved.validation_error_ / scale == pytest.approx(model.validation_error_)


def test_heavy_tails():
    assert regressor(np.sinh(3 * X), y).score(np.sinh(3 * X_new), y_new) > 0.85


@pytest.mark.parametrize(("count", "value"), [(2, 1e6), (2, -1e300), (30, -999999), (90, 1e30)])
def test_wild_values_do_not_flatten_the_others(count, value):
    wild = X.copy()
    wild[:count, 0] = value
    assert regressor(wild, y).score(X_new, y_new) > 0.85  # 0.65 without that column


def test_a_value_that_overflows_is_refused_and_its_column_not_dropped():
    wild = X / 100
    wild[0, 2] = -np.finfo(float).max
    with pytest.raises(ValueError, match=r"too large.*column 2"):
        regressor(wild, y)


def test_a_constant_target():
    model = regressor(X, np.full(600, 0.1))
    assert (model.n_nodes_, model.validation_error_) == (0, 0)
    assert_array_equal(model.predict_interval(X_new), 0.1)


def test_constant_features_give_the_mean_and_the_shares():
    assert_allclose(regressor(0 * X, y).predict(X_new), y.mean(), atol=1e-6)
    model = classifier(0 * X, y > 0.8)
    assert_allclose(model.predict_proba(X_new)[:, 1], np.mean(y > 0.8), atol=0.01)


def test_one_row_and_two():
    assert_allclose(regressor(X[:1], y[:1]).predict(X_new), y[0])
    model = regressor(X[:2], y[:2])
    assert_allclose(model.predict(X_new), y[:2].mean(), atol=1e-6)
    assert_array_equal(model.predict_interval(X[:1]), [[-np.inf, np.inf]])


def test_ten_rows_show_a_trend():
    model = AutoELMRegressor(random_state=0).fit(np.arange(10.0)[:, None], np.arange(10.0))
    assert_allclose(model.predict([[1.5], [4.5], [7.5]]), [1.5, 4.5, 7.5], atol=0.5)


def test_a_wide_table():
    wide = np.random.default_rng(0).normal(size=(500, 1000))
    target = 2 * wide[:, 7] - wide[:, 99]
    assert regressor(wide[:150], target[:150]).score(wide[150:], target[150:]) > 0.9


def test_many_outputs_in_units_of_their_own():
    mix, units = np.random.default_rng(0).normal(size=(4, 20)), np.logspace(-8, 8, 20)
    model = regressor(X, np.tanh(X @ mix) * units)
    scores = r2_score(np.tanh(X_new @ mix) * units, model.predict(X_new), multioutput="raw_values")
    assert scores.min() > 0.95
    assert model.predict_interval(X_new).shape == (1000, 20, 2)


def test_one_class():
    model = classifier(X, ["only"] * 600)
    assert_array_equal(model.predict(X_new), "only")
    assert_array_equal(model.predict_proba(X_new), np.ones((1000, 1)))


def test_a_class_of_three_rows():
    labels, apart = np.where(y > 0, "high", "low"), X.copy()
    labels[:3], apart[:3] = "rare", 4 + 0.2 * X[:3]
    model = classifier(apart, labels)
    assert model.predict([[4, 4, 4, 4]]) == "rare"
    assert model.score(X_new, np.where(y_new > 0, "high", "low")) > 0.85


def test_many_classes():
    blobs, labels = make_blobs(1200, 8, centers=40, random_state=0)
    model = classifier(blobs[:800], labels[:800], max_nodes=200)
    assert model.score(blobs[800:], labels[800:]) > 0.97
    assert_array_equal(model.predict_proba(blobs).argmax(axis=1), model.predict(blobs))


@pytest.mark.parametrize("fit", [regressor, classifier])
@pytest.mark.parametrize("columns", [["town", "x"], ["town"]])
def test_integer_weights_are_repeats_in_any_order(fit, columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"town": np.rint(4 * X[:, 0]).astype(str), "x": X[:, 1]})[columns]
    weights, target = rng.integers(0, 4, 600), y if fit is regressor else y > 0
    rows = rng.permutation(np.repeat(np.arange(600), weights))
    weighted, repeated = fit(frame, target, weights), fit(frame.iloc[rows], target[rows])
    assert_array_equal(weighted.network_.predict(frame), repeated.network_.predict(frame))
    assert weighted.validation_error_ == repeated.validation_error_


@pytest.mark.parametrize("scale", [1e-200, 1 / 600, 1000, 1e200])
def test_the_scale_of_the_weights_changes_nothing(scale):
    weights = np.random.default_rng(0).uniform(0.1, 3, 600)
    for fit, target in (regressor, y), (classifier, y > 0):
        plain, scaled = fit(X, target, weights), fit(X, target, weights * scale)
        assert_allclose(scaled.network_.predict(X_new), plain.network_.predict(X_new), atol=1e-6)


def test_extreme_weights():
    light = np.arange(600) < 100
    assert regressor(X, y + 50 * light, np.where(light, 1e-30, 1)).score(X_new, y_new) > 0.85
    model = regressor(X, y, np.r_[1e100, np.ones(599)])
    assert_allclose(model.predict(X[:1]), y[0], atol=1e-4)


def test_class_weight():
    labels = y > 1.8
    weighted = classifier(X, labels, np.where(labels, 5, 1))
    by_class = classifier(X, labels, class_weight={True: 5})
    assert_array_equal(by_class.predict_proba(X_new), weighted.predict_proba(X_new))
    plain, balanced = (
        recall_score(y_new > 1.8, classifier(X, labels, class_weight=how).predict(X_new))
        for how in (None, "balanced")
    )
    assert balanced > plain


@pytest.mark.parametrize("n_bits", [1, 2, 4])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_few_distinct_rows_many_times_over(n_bits, noise):
    """Parity: no distinct row can be guessed from the others."""
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2, (1500, n_bits))
    parity = bits.sum(axis=1) % 2
    labels = parity ^ (rng.random(1500) < noise)
    model = AutoELMClassifier(random_state=0).fit(bits, labels)
    assert_array_equal(model.predict(bits), parity)
    assert model.validation_error_ == pytest.approx(np.mean(labels != parity))
    assert model.predict_proba(bits).max(axis=1).mean() == pytest.approx(1 - noise, abs=0.03)


def test_a_price_list_as_dummy_columns():
    item, prices = np.arange(900) % 30, np.random.default_rng(0).uniform(1, 9, 30)
    assert_allclose(
        regressor(np.eye(30)[item], prices[item]).predict(np.eye(30)), prices, atol=0.05
    )


def test_a_table_of_counts_gives_its_shares():
    rng = np.random.default_rng(0)
    shares, groups = rng.uniform(0.2, 0.8, 20), [[f"group {i}"] for i in range(20)]
    counts = np.rint(np.r_[shares, 1 - shares] * 10**6)
    model = classifier(groups * 2, np.repeat([1, 0], 20), counts)
    assert_allclose(model.predict_proba(groups)[:, 1], shares, atol=0.04)


@pytest.mark.slow
def test_a_million_rows():
    long, target = surface(10**6, seed=2)
    model = AutoELMRegressor(random_state=0).fit(long, target)
    trees = HistGradientBoostingRegressor(random_state=0).fit(long, target)
    assert model.score(X_new, y_new) > trees.score(X_new, y_new)
    assert 0.2 < model.validation_error_ < 1.1 * 0.2  # cautious: it is that of single networks
