"""Tables on which a flexible model can do worse than a simple one."""

import numpy as np
import pandas as pd
import pytest
from reference import rmse
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, roc_auc_score

from growelm import AutoELMClassifier, AutoELMRegressor


def test_a_slope_for_each_of_many_categories():
    rng = np.random.default_rng(0)
    category, x = rng.integers(50, size=4000), rng.normal(size=4000)
    X = pd.DataFrame({"noise": rng.normal(size=4000), "c": [f"c{i}" for i in category], "x": x})
    y = rng.normal(size=50)[category] * x + rng.normal(0, 0.1, 4000)
    assert AutoELMRegressor(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.9


@pytest.mark.parametrize("n_networks", [None, 1])
@pytest.mark.parametrize("noise", [0.1, 3])
@pytest.mark.sampled(2)
def test_a_wide_linear_target(noise, n_networks):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 100))
    y = X @ rng.normal(size=100) + rng.normal(0, noise, 3000)
    ours, ridge = (
        rmse(model.fit(X[:1000], y[:1000]).predict(X[1000:]), y[1000:])
        for model in (AutoELMRegressor(n_networks, random_state=0), RidgeCV())
    )
    assert ours < 1.05 * ridge


def error_over_the_means(n, seed, draw):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n + 2000, 5)), draw(rng, n + 2000)
    model = AutoELMRegressor(random_state=seed).fit(X[:n], y[:n])
    return rmse(model.predict(X[n:]), y[n:]) / rmse(np.full(2000, y[:n].mean()), y[n:])


def test_a_few_rows_of_noise_seldom_lose_to_the_mean():
    ratios = [error_over_the_means(20 + i, i, lambda rng, n: rng.normal(size=n)) for i in range(25)]
    assert np.sum(np.array(ratios) > 1.05) <= 3


@pytest.mark.parametrize("n", [8, 10])
def test_a_few_rows_on_a_line_are_not_taken_for_noise(n):
    for seed in range(4):
        X = np.random.default_rng(seed).normal(size=(n, 1))
        assert AutoELMRegressor(random_state=0).fit(X, 2 * X[:, 0]).score(X, 2 * X[:, 0]) > 0.85


def test_noise_with_a_heavy_tail_seldom_loses_to_the_mean():
    ratios = [error_over_the_means(300, i, lambda rng, n: rng.standard_t(2, n)) for i in range(20)]
    assert np.sum(np.array(ratios) > 1.05) <= 1


def test_five_positive_rows_among_thousands():
    scores = []
    for seed in range(5):
        X, y = np.random.default_rng(seed).normal(size=(6000, 8)), np.zeros(6000, bool)
        y[:5] = y[3000:3500] = True
        X[y, :3] += 1.3
        models = AutoELMClassifier(random_state=seed), LogisticRegression()
        said = (model.fit(X[:3000], y[:3000]).predict_proba(X[3000:])[:, 1] for model in models)
        scores.append([roc_auc_score(y[3000:], each) for each in said])
    ours, logistic = np.mean(scores, axis=0)
    assert ours > logistic - 0.05


def test_small_risks_are_stated_within_a_factor_of_two():
    rng = np.random.default_rng(0)
    X = rng.random((20_000, 5))
    risk = 0.001 * 500 ** X[:, 0]
    model = AutoELMClassifier(random_state=0).fit(X[:10_000], rng.random(10_000) < risk[:10_000])
    said, risk = model.predict_proba(X[10_000:])[:, 1], risk[10_000:]
    for tenth in np.array_split(np.argsort(risk), 10):
        assert 0.5 < said[tenth].mean() / risk[tenth].mean() < 2


def test_a_late_output_in_small_units_gets_its_mean_targets():
    rng = np.random.default_rng(0)
    town, x = rng.integers(100, size=4000), rng.normal(size=4000)
    X = pd.DataFrame({"town": [f"t{i}" for i in town], "x": x})
    Y = np.c_[np.outer(x, range(1, 12)), 1e-6 * rng.normal(size=100)[town]]
    Y *= 1 + rng.normal(0, 0.1, Y.shape)
    predicted = AutoELMRegressor(2, random_state=0).fit(X[:3000], Y[:3000]).predict(X[3000:])
    assert (np.std(predicted - Y[3000:], axis=0) < 0.3 * Y.std(axis=0)).all()


@pytest.mark.parametrize("n_classes", [2, 5])
def test_validation_loss_is_a_cautious_estimate_of_the_log_loss(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 5))
    y = (2 * X[:, :n_classes] + rng.gumbel(size=(8000, n_classes))).argmax(axis=1)
    model = AutoELMClassifier(random_state=0).fit(X[:3000], y[:3000])
    loss = log_loss(y[3000:], model.predict_proba(X[3000:]))
    assert 0.93 * loss < model.validation_loss_ < 1.1 * loss
    assert model.validation_error_ == pytest.approx(1 - model.score(X[3000:], y[3000:]), abs=0.03)


def test_a_regressors_validation_loss_is_its_error():
    model = AutoELMRegressor(max_nodes=4).fit(np.arange(40)[:, None], np.arange(40) % 7)
    assert model.validation_loss_ == model.validation_error_ > 0
