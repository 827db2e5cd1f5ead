"""The Poisson, absolute and quantile losses, against a known truth and scikit-learn."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from growelm import AutoELMRegressor

LOSSES = {
    "poisson": metrics.mean_poisson_deviance,
    "absolute_error": metrics.mean_absolute_error,
    "quantile": lambda y, predicted: metrics.mean_pinball_loss(y, predicted, alpha=0.9),
}


def model_for(loss, quantile=0.9, **parameters):
    quantile = quantile if loss == "quantile" else None
    return AutoELMRegressor(loss=loss, quantile=quantile, random_state=0, **parameters)


def counts(n):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (n, 4))
    rate = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] / 2 + (X[:, 2] > 1))
    return X, rng.poisson(rate).astype(float), rate


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.sampled(3)
def test_each_loss_beats_boosted_trees_and_reports_its_own_measure(loss):
    X, y, _ = counts(8000)
    model = model_for(loss).fit(X[:2000], y[:2000])
    with threadpool_limits(1):  # its threads spin beside other tests
        trees = HistGradientBoostingRegressor(loss=loss, quantile=0.9).fit(X[:2000], y[:2000])
        ours, theirs = (LOSSES[loss](y[2000:], each.predict(X[2000:])) for each in (model, trees))
    assert ours < theirs
    assert model.validation_loss_ == pytest.approx(ours, rel=0.12)


def test_poisson_has_a_log_link_and_finds_rates_from_exposures():
    X, _, rate = counts(3000)
    rng = np.random.default_rng(1)
    exposure = np.where(rng.random(3000) < 0.5, 0.02, 5)
    model = model_for("poisson").fit(X, rng.poisson(rate * exposure) / exposure, exposure)
    network = model.network_
    assert network.link == "log"
    outputs = network.hidden(X) @ network.coef + network.intercept
    np.testing.assert_allclose(model.predict(X), np.exp(outputs[:, 0]), rtol=1e-9)
    np.testing.assert_allclose(network.predict(X[:1]), np.exp(outputs[:1]), rtol=1e-9)
    assert np.std(outputs[:, 0] - np.log(rate)) < 0.17
    assert model.predict(X).sum() == pytest.approx(rate.sum(), rel=0.03)


@pytest.mark.parametrize("quantile", [0.05, 0.5, 0.9])
def test_a_quantile_follows_the_spread_where_the_mean_is_flat(quantile):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (10_000, 3))
    size = np.exp(X[:, 0])
    y = size * rng.normal(size=len(X))
    predicted = model_for("quantile", quantile).fit(X[:4000], y[:4000]).predict(X[4000:])
    assert np.mean(y[4000:] <= predicted) == pytest.approx(quantile, abs=0.025)
    assert np.abs(predicted - norm.ppf(quantile) * size[4000:]).mean() < 0.2


@pytest.mark.parametrize("wild", [1e3, 1e12])
def test_wild_targets_do_not_move_the_median(wild):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    truth = np.sin(2 * X[:, 0]) + X[:, 1]
    y = truth + rng.normal(0, 0.1, 1500) + wild * (rng.random(1500) < 0.05)
    assert np.median(np.abs(model_for("absolute_error").fit(X, y).predict(X) - truth)) < 0.06


@pytest.mark.parametrize(("share", "jump"), [(0.1, 1e3), (0.01, 1e4)])
@pytest.mark.parametrize("loss", ["absolute_error", "quantile"])
def test_far_targets_that_a_column_tells_of_are_reached(loss, share, jump):
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(2000, 2)), rng.random(2000) < share]
    y = jump * X[:, 2] + X[:, 0] + rng.normal(size=2000)
    predicted = model_for(loss, n_networks=2).fit(X, y).predict(X)
    assert np.median(predicted[X[:, 2] > 0]) == pytest.approx(jump, rel=0.02)


@pytest.mark.parametrize("seed", [1, 2])
def test_poisson_keeps_the_total_of_rare_large_claims(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(6000, 4))
    y = (rng.logistic(size=6000) < X[:, 0] - 3) * rng.lognormal(5, 1.5, 6000)
    model = model_for("poisson").fit(X[:1500], y[:1500])
    assert model.predict(X[:1500]).mean() == pytest.approx(y[:1500].mean(), rel=1e-4)
    assert model.predict(X[1500:]).mean() == pytest.approx(y[:1500].mean(), rel=0.15)


def test_poisson_intervals_widen_with_the_rate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(23_000, 2))
    y = rng.poisson(np.exp(2 + 1.5 * X[:, 0]))
    low, high = model_for("poisson").fit(X[:3000], y[:3000]).predict_interval(X[3000:]).T
    assert np.mean(((low <= y[3000:]) & (y[3000:] <= high))[X[3000:, 0] > 2]) > 0.82


def test_poisson_fits_a_y_far_from_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 2))
    y = 1e4 + X[:, 0] + rng.normal(0, 0.1, 1500)
    assert np.std(model_for("poisson").fit(X, y).predict(X) - y) < 0.12


@pytest.mark.parametrize("quantile", [1e-50, 1 - 1e-15])
def test_the_farthest_quantiles_lie_at_the_edge(quantile):
    X, y, _ = counts(300)
    y = y + X[:, 3]
    share_below = np.mean(y <= model_for("quantile", quantile).fit(X, y).predict(X))
    assert share_below == pytest.approx(quantile, abs=0.02)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_unit_of_each_output_does_not_matter(loss):
    X, y, _ = counts(500)
    Y, units = np.c_[y, y[::-1] + X[:, 0] ** 2], np.array([2.0**-40, 2.0**50])
    plain, scaled = (model_for(loss, max_nodes=20).fit(X, each) for each in (Y, Y * units))
    np.testing.assert_allclose(scaled.predict(X) / units, plain.predict(X), atol=1e-4)
    np.testing.assert_allclose(
        scaled.predict_interval(X) / units[:, None], plain.predict_interval(X), atol=1e-2
    )


@pytest.mark.parametrize(
    ("loss", "expected"), [("poisson", 10), ("absolute_error", 4), ("quantile", 40)]
)
def test_with_nothing_to_learn_the_prediction_is_the_best_constant(loss, expected):
    y = np.tile([0, 1, 4, 5, 40], 40)
    model = model_for(loss).fit(np.ones((200, 1)), y)
    assert model.predict([[1]]) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"loss": "poisson"}, [1, 0, -2, 3], "negative y, and row 2 has -2"),
        ({"loss": "poisson"}, [0, 0, 0, 0], "every y is 0"),
        ({"loss": "poisson"}, [[1, 0]] * 4, "every y is 0 in output 1"),
        ({"loss": "huber"}, [1, 0, 2, 3], "loss"),
        ({"loss": "quantile"}, [1, 0, 2, 3], "needs a quantile"),
        ({"loss": "quantile", "quantile": 90}, [1, 0, 2, 3], "quantile"),
    ],
)
def test_what_a_loss_cannot_take_is_named_and_the_model_stays(parameters, y, message):
    X = np.arange(4.0)[:, None]
    model = AutoELMRegressor(max_nodes=2).fit(X, X[:, 0])
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), before)


def test_poisson_checks_the_validation_rows_too():
    X, y, _ = counts(40)
    with pytest.raises(ValueError, match=r"y_val: .*negative"):
        model_for("poisson").fit(X, y, X_val=X, y_val=y - 1)
