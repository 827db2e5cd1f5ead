"""The sum of terms: threads inside a network, the tile cache, real links and true logits."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mean_pinball_loss

from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto import plan

rng = np.random.default_rng(0)
X = rng.normal(size=(20_000, 4))
y = np.sin(2 * X[:, 0]) + np.floor(5 * X[:, 1]) % 2 + rng.normal(0, 0.5, len(X))
CLASSES = np.digitize(y, [-0.5, 0.5])


def outputs_of_one_network(kind, target, threads):
    model = kind(1, max_nodes=400, random_state=0, n_threads=threads).fit(X, target)
    assert model.n_nodes_ > len(model.network_.biases) > 0, "every term takes part"
    return model.network_.predict(X[:500])


@pytest.mark.parametrize(("kind", "target"), [(AutoELMClassifier, CLASSES), (AutoELMRegressor, y)])
@pytest.mark.sampled(2)
def test_neither_threads_nor_the_cache_change_a_network(kind, target, monkeypatch):
    expected = outputs_of_one_network(kind, target, 1)
    assert_array_equal(outputs_of_one_network(kind, target, 3), expected)
    monkeypatch.setattr(plan, "Recipe", partial(plan.Recipe, cache_bytes=0))
    assert_array_equal(outputs_of_one_network(kind, target, 2), expected)


@pytest.mark.parametrize("max_nodes", [1, None])
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
def test_the_shipped_model_has_the_loss_that_was_validated(loss, max_nodes):
    """With X_val no row joins the last solve, so a single network is shipped as it was scored."""
    model = AutoELMRegressor(1, max_nodes=max_nodes, loss=loss, random_state=0)
    model.fit(X[:3000], y[:3000], X_val=X[3000:5000], y_val=y[3000:5000])
    errors = model.predict(X[3000:5000]) - y[3000:5000]
    shipped = np.sqrt(np.mean(errors**2)) if loss == "squared_error" else np.abs(errors).mean()
    assert shipped == pytest.approx(model.validation_loss_, rel=1e-5)


def test_links_are_the_features_themselves():
    network = AutoELMRegressor(random_state=0).fit(X[:500], X[:500] @ [1, 2, 3, 4]).network_
    far = X[:50] * 3
    features = network.encode(far)
    assert network.weights.shape == (features.shape[1], len(network.biases))
    assert_array_equal(network.hidden(far)[:, : features.shape[1]], features)
    assert network.coef[: features.shape[1]].any()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_decision_function_is_the_logits(n_classes):
    model = AutoELMClassifier(random_state=0).fit(X[:1000], CLASSES[:1000] % n_classes)
    logits = model.decision_function(X[1000:1200])
    expected = softmax(logits, axis=1) if n_classes > 2 else expit(np.c_[-logits, logits])
    assert_allclose(model.predict_proba(X[1000:1200]), expected, atol=1e-12)
    assert_allclose(model.network_.predict(X[1000:1200]).squeeze(), logits, atol=1e-12)


def test_probabilities_are_calibrated_when_the_sigmoids_fill_max_nodes():
    labels = np.digitize(2 * X[:, 0] + 0.3 * X[:, 3], [-2, 0, 1, 3])
    model = AutoELMClassifier(max_nodes=1, random_state=0).fit(X[:2000, :3], labels[:2000])
    loss = log_loss(labels[2000:], model.predict_proba(X[2000:, :3]))
    assert loss == pytest.approx(model.validation_loss_, rel=0.15)
    linear = LogisticRegression().fit(X[:2000, :3], labels[:2000])
    assert loss < 1.1 * log_loss(labels[2000:], linear.predict_proba(X[2000:, :3]))


@pytest.mark.parametrize(("level", "threshold"), [(0.5, 1.5), (0.9, 3.5)])
def test_a_quantile_of_mostly_zeros_is_learned(level, threshold):
    target = np.maximum(2 * X[:, 0] + np.sin(2 * X[:, 1]) - threshold, 0)
    model = AutoELMRegressor(2, loss="quantile", quantile=level, random_state=0)
    predicted = model.fit(X[:2000], target[:2000]).predict(X[2000:])
    ours, constant = (
        mean_pinball_loss(target[2000:], p, alpha=level) for p in (predicted, 0 * predicted)
    )
    assert ours < 0.25 * constant
