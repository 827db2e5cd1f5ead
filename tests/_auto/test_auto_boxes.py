"""Boxes: what they learn, and that they are nodes like any other."""

import numpy as np
import pytest
from model_zoo import fitted
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from growelm import AutoELMClassifier, AutoELMRegressor


def inside_by_hand(boxes, features):
    """Each box as the list of tests that a row must pass, or fail, to be in it."""
    columns, tests = [], {}
    for place, parent, feature, threshold, above in boxes:
        tests = {0: []} if place == 1 else tests
        passes = (features[:, int(feature)] > threshold) == above
        tests[place], tests[parent] = [*tests[parent], passes], [*tests[parent], ~passes]
        columns.append(np.all(tests[place], axis=0))
    return np.column_stack(columns)


@pytest.mark.parametrize("name", ["auto-boxes", "auto-class-boxes"])
def test_the_hidden_layer_is_the_features_the_smooth_nodes_and_the_boxes(name):
    model, X = fitted(name)
    network, (_, _, trees, *sparse) = model.network_, model.network_._layers.terms
    encoded, hidden, boxes = network.encode(X), network.hidden(X), trees.describe()["boxes"]
    sums = hidden @ network.coef + network.intercept
    assert_allclose(network.predict(X), sums.clip(*network.limits), atol=1e-10)
    hidden = hidden[:, : hidden.shape[1] - sum(map(len, sparse))]
    assert len(boxes) > 30
    smooth = expit(encoded @ network.weights + network.biases)
    assert_allclose(hidden, np.c_[encoded, smooth, inside_by_hand(boxes, encoded)], atol=1e-12)
    assert hidden.shape[1] == encoded.shape[1] + model.n_nodes_
    alone = [network.predict(X[i : i + 1]) for i in range(20)]
    assert_array_equal(np.vstack(alone), network.predict(X)[:20])


def test_a_small_sharp_box_is_learned():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (9000, 5))
    y = 5.0 * ((X[:, 0] == 17) & (X[:, 1] > 9)) + (X[:, 2] % 7 == 0) * (X[:, 3] < 11)
    model = AutoELMRegressor(2, random_state=0).fit(X[:6000], y[:6000] + rng.normal(0, 0.1, 6000))
    assert model.score(X[6000:], y[6000:]) > 0.98


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_boxes_weights_are_those_of_one_ridge_solve(n_classes, weighted):
    """At the optimum, the loss's gradient by each box is the same multiple of its weight."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 30, (3000, 4)) + rng.random((3000, 4)) / 100
    y = (X[:, 0] % 9 < 4) * 2.0 + (X[:, 1] % 7 < 2) + rng.normal(0, 0.4, 3000)
    weights = rng.uniform(0.2, 3, 3000) if weighted else np.ones(3000)
    if n_classes:
        y = np.digitize(y, [1.5, 0.5, 2.5][: n_classes - 1] if n_classes == 2 else [0.5, 1.5, 2.5])
    model = (AutoELMClassifier if n_classes else AutoELMRegressor)(1, random_state=0)
    network = model.fit(X, y, weights).network_
    n_boxes, outputs = model.n_nodes_ - len(network.biases), network.predict(X)
    if n_classes:
        # Calibration has moved the intercept, to where the residuals no longer sum to zero.
        logits, ideal = np.c_[np.zeros((3000, int(n_classes == 2))), outputs], np.eye(n_classes)[y]
        for _ in range(200):
            logits += np.log(weights @ ideal / (weights @ softmax(logits, axis=1)))
        residual = (ideal - softmax(logits, axis=1))[:, -outputs.shape[1] :]
    else:
        residual = y[:, None] - outputs
    pull = network.hidden(X)[:, -n_boxes:].T @ (weights[:, None] * residual)
    agreement = np.corrcoef(pull.ravel(), network.coef[-n_boxes:].ravel())[0, 1]
    assert agreement > (0.8 if n_classes or weighted else 0.99)
