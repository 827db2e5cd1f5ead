"""Probabilities, intervals and the error estimate, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import poisson

from growelm import AutoELMClassifier, AutoELMRegressor


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 4))
    truth = softmax(1.5 * X[:, :n_classes], axis=1)
    labels = (rng.random((6000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    model = AutoELMClassifier(random_state=0).fit(X[:2000], labels[:2000])
    said, truth = model.predict_proba(X[2000:]).ravel(), truth[2000:].ravel()
    for band in np.array_split(np.argsort(said), 8):
        assert said[band].mean() == pytest.approx(truth[band].mean(), abs=0.04)


@pytest.mark.parametrize(("n_networks", "n"), [(1, 12_000), (None, 3000)])
def test_intervals_cover_each_output(n_networks, n):
    """With 2000 rows or more held back, each slack is over four standard errors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n + 10_000, 3))
    Y = np.sin(X[:, :2]) + rng.standard_t(4, (len(X), 2)) * [0.2, 50]
    model = AutoELMRegressor(n_networks, random_state=0).fit(X[:n], Y[:n])
    for coverage, slack in (0.5, 0.05), (0.9, 0.03), (0.99, 0.01):
        low, high = np.moveaxis(model.predict_interval(X[n:], coverage), -1, 0)
        covered = np.mean((low <= Y[n:]) & (Y[n:] <= high), axis=0)
        assert covered == pytest.approx(coverage, abs=slack)


@pytest.fixture(scope="module")
def skewed():
    """The errors are exponential, and their size varies twentyfold with column 0."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (14_000, 3))
    size = np.exp(1.5 * X[:, 0])
    y = 5 * X[:, 1] + size * rng.exponential(size=len(X))
    return AutoELMRegressor(random_state=0).fit(X[:4000], y[:4000]), X[4000:], y[4000:], size[4000:]


def test_intervals_follow_each_rows_spread_and_skew(skewed):
    model, X, y, size = skewed
    (low, high), middle = model.predict_interval(X).T, model.predict(X)
    for fifth in np.array_split(np.argsort(size), 5):
        assert 0.84 < np.mean((low <= y)[fifth] & (y <= high)[fifth]) < 0.97
    assert np.corrcoef(high - low, size)[0, 1] > 0.9
    assert np.median((high - middle) / (middle - low)) > 1.5  # 2.1 for the exact quantiles


def test_the_noisiest_rows_are_covered_as_often_as_promised():
    """Shrunken scales cover them 85% of the time. The mean of four fits errs by about 1%."""
    rng, covered = np.random.default_rng(1), []
    for seed in range(4):
        X = rng.uniform(-1, 1, (14_000, 3))
        X[4000:, 0] = rng.uniform(0.6, 1, 10_000)
        y = 5 * X[:, 1] + np.exp(1.5 * X[:, 0]) * rng.exponential(size=len(X))
        model = AutoELMRegressor(random_state=seed).fit(X[:4000], y[:4000])
        low, high = model.predict_interval(X[4000:]).T
        covered.append(np.mean((low <= y[4000:]) & (y[4000:] <= high)))
    assert 0.865 < np.mean(covered) < 0.95


def test_intervals_are_nested_around_the_prediction(skewed):
    model, X, _, _ = skewed
    bounds = np.array([model.predict_interval(X, each) for each in (0.01, 0.5, 0.9, 0.99, 0.99999)])
    ladder = np.vstack([bounds[::-1, :, 0], model.predict(X), bounds[:, :, 1]])
    assert (ladder[1:] >= ladder[:-1]).all()
    assert np.isfinite(bounds[:-1]).all() and np.isinf(bounds[-1]).all()


@pytest.mark.filterwarnings("ignore::growelm.DataWarning")
@pytest.mark.parametrize("far", [1e20, 1e39, 1e60])
def test_a_row_that_can_be_predicted_gets_an_interval(skewed, far):
    model, row = skewed[0], [[far, 1, 1]]
    low, high = model.predict_interval(row)[0]
    assert -np.inf < low <= model.predict(row)[0] <= high < np.inf


def test_the_spread_of_pure_noise_is_not_learned_by_heart():
    rng, covered = np.random.default_rng(0), []
    for _ in range(6):
        X, y = rng.normal(size=(2400, 20)), rng.normal(size=2400)
        model = AutoELMRegressor(random_state=0).fit(X[:400], y[:400])
        low, high = model.predict_interval(X[400:]).T
        covered.append(np.mean((low <= y[400:]) & (y[400:] <= high)))
    assert 0.885 < np.mean(covered) < 0.93


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "poisson", "quantile"])
def test_intervals_of_counts_cover_under_every_loss_and_stay_above_zero(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = rng.poisson(np.exp(0.5 + 0.7 * X[:, 0]))
    level = 0.9 if loss == "quantile" else None
    model = AutoELMRegressor(loss=loss, quantile=level, random_state=0).fit(X[:2000], y[:2000])
    low, high = model.predict_interval(X[2000:]).T
    assert 0.88 < np.mean((low <= y[2000:]) & (y[2000:] <= high)) < 0.95
    assert (low >= np.minimum(0, model.predict(X[2000:]))).all()


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "most"])
def test_a_bad_coverage_is_named(coverage):
    model = AutoELMRegressor(max_nodes=1).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval([[0]], coverage)


@pytest.mark.parametrize("n_categories", [None, 10, 30])
@pytest.mark.sampled(3)
def test_pure_noise_is_not_reported_as_learned(n_categories):
    """Every row stands three times, and the text columns are encoded by their mean targets."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(12):
        X, y = pd.DataFrame(rng.random((100, 5))), rng.normal(size=100)
        for column in range(4 if n_categories else 0):
            X[column] = (X[column] * n_categories).astype(int).astype(str)
        X, y = pd.concat([X] * 3), np.tile(y / y.std(), 3)
        regressor = AutoELMRegressor(random_state=0).fit(X, y)
        classifier = AutoELMClassifier(random_state=0).fit(X, y > np.median(y))
        errors.append([regressor.validation_error_, classifier.validation_error_])
    rmse, misclassified = np.mean(errors, axis=0)
    assert rmse > 0.97
    assert misclassified > 0.46


def test_validation_error_is_a_cautious_estimate_of_the_test_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 5))
    y = 100 * (X[:, 0] * X[:, 1] + 0.5 * rng.normal(size=6000))
    model = AutoELMRegressor(random_state=0).fit(X[:1000], y[:1000])
    error = np.sqrt(np.mean((model.predict(X[1000:]) - y[1000:]) ** 2))
    assert 0.97 * error < model.validation_error_ < 1.2 * error


def test_every_interval_holds_a_zero_that_is_likely_in_every_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 3))
    y = rng.poisson(np.exp(0.8 * X[:, 0].clip(-2, 2) - 1.8))
    model = AutoELMRegressor(loss="poisson", random_state=0).fit(X[:4000], y[:4000])
    low, high = model.predict_interval(X[4000:]).T
    assert not low.any()
    assert 0.89 < np.mean(y[4000:] <= high) < 0.97  # the lower tail's 5% cannot be left out


@pytest.mark.parametrize(("loss", "sign"), [("poisson", 1), ("squared_error", -1)])
def test_a_bound_leaves_the_limit_only_where_few_rows_lie_on_it(loss, sign):
    """Counts whose chance of a zero goes from nearly all to nearly none."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(24_000, 3))
    means = np.exp(1.3 * X[:, 0].clip(-2, 3) - 1.5)
    y = sign * rng.poisson(means)
    model = AutoELMRegressor(loss=loss, random_state=0).fit(X[:4000], y[:4000])
    narrower = None
    for coverage in 0.8, 0.9, 0.95:
        bounds = model.predict_interval(X[4000:], coverage)
        is_covered = (bounds[:, 0] <= y[4000:]) & (y[4000:] <= bounds[:, 1])
        low, high = poisson.interval(coverage, means)  # which covers more than asked, too
        assert coverage - 0.02 < is_covered.mean() < np.mean((low <= sign * y) & (sign * y <= high))
        assert np.exp(-means[4000:][(bounds != 0).all(axis=1)]).max(initial=0) < 3 * (1 - coverage)
        assert narrower is None or ((bounds - narrower) * [-1, 1] >= 0).all()
        narrower = bounds
    assert (model.predict_interval(X[4000:], 0.8) != 0).all(axis=1).sum() > 100
