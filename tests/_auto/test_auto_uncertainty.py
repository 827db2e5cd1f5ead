"""Probabilities, intervals and the error estimate, against a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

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


@pytest.mark.parametrize("n_networks", [1, None])
def test_intervals_cover_each_output(n_networks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(13_000, 3))
    Y = np.sin(X[:, :2]) + rng.standard_t(4, (13_000, 2)) * [0.2, 50]
    model = AutoELMRegressor(n_networks, random_state=0).fit(X[:3000], Y[:3000])
    for coverage, slack in (0.5, 0.05), (0.9, 0.03), (0.99, 0.01):
        low, high = np.moveaxis(model.predict_interval(X[3000:], coverage), -1, 0)
        covered = np.mean((low <= Y[3000:]) & (Y[3000:] <= high), axis=0)
        assert covered == pytest.approx(coverage, abs=slack)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "most"])
def test_a_bad_coverage_is_named(coverage):
    model = AutoELMRegressor(max_nodes=1).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval([[0]], coverage)


@pytest.mark.parametrize("n_categories", [None, 10, 30])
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
