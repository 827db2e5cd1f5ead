"""Small problems, and their answers by plain dense algebra."""

import os
import subprocess
import sys

import numpy as np
from scipy.special import expit

SOLVERS = ("auto", "greville", "schur", "qr", "cholesky")
ACTIVATIONS = ("sigmoid", "tanh", "relu", "sine", "gaussian")
SAMPLERS = ("auto", "uniform", "data")
EPS = np.finfo(float).eps


def regression(rows=300, features=5, outputs=None, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, features))
    directions = rng.standard_normal((features, outputs or 1)) / np.sqrt(features)
    Y = 3 + np.sin(2 * X @ directions) + X[:, :1] * X[:, -1:]
    Y += noise * rng.standard_normal(Y.shape)
    return 2 * X + 1, Y if outputs else Y[:, 0]


def classification(rows=300, classes=3, noise=0.3, seed=0):
    X, y = regression(rows, noise=noise, seed=seed)
    return X, np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)


def sine_wave(rows=500):
    """Smooth nodes on one feature make H as ill-conditioned as it can be."""
    X = np.linspace(0, 1, rows)[:, None]
    return X, np.sin(2 * np.pi * X[:, 0])


def row_weights(rows, seed=1):
    return np.random.default_rng(seed).uniform(0.2, 3, rows)


def codes(y, classes):
    signs = np.where(np.asarray(y)[:, None] == np.asarray(classes), 1.0, -1.0)
    return signs[:, 1:] if len(classes) == 2 else signs


def hidden(network, X):
    """With the direct links first."""
    features = network.encode(X)
    n_links = len(network.coef) - len(network.biases)
    return np.c_[features[:, :n_links], _nodes(network, features)]


def _nodes(network, features):
    if network.activation == "gaussian":
        distances = np.square(features[:, :, None] - network.weights).sum(axis=1)
        return np.exp(-network.biases * distances)
    functions = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda z: z.clip(0), "sine": np.sin}
    return functions[network.activation](features @ network.weights + network.biases)


def least_squares(H, T, alpha=0.0, weights=None, intercept=True):
    """(coef, intercept) by SVD, with √alpha·I stacked under the centred, weighted H."""
    T = T.reshape(len(H), -1)
    weights = np.ones(len(H)) if weights is None else weights
    h_mean, t_mean = (intercept * (weights @ part) / weights.sum() for part in (H, T))
    root, L = np.sqrt(weights)[:, None], H.shape[1]
    A = np.vstack([root * (H - h_mean), np.sqrt(alpha) * np.eye(L)])
    B = np.vstack([root * (T - t_mean), np.zeros((L, T.shape[1]))])
    coef = np.linalg.lstsq(A, B, rcond=EPS)[0]
    return coef, t_mean - h_mean @ coef


def fitted_values(H, T, alpha=0.0, weights=None, intercept=True):
    coef, offset = least_squares(H, T, alpha, weights, intercept)
    return H @ coef + offset


def rmse(predicted, T, weights=None):
    errors = predicted.reshape(len(T), -1) - T.reshape(len(T), -1)
    return np.sqrt(np.average(np.square(errors).mean(axis=1), weights=weights))


def assert_close(actual, expected, tolerance=1e-9):
    """Equal in shape, and in value to `tolerance` of the largest expected value."""
    assert np.shape(actual) == np.shape(expected)
    scale = np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=False)


def assert_is_one_solve(model, X, T, weights=None, tolerance=1e-8):
    """The model's outputs are those of a dense ridge solve on its own nodes."""
    H = hidden(model.network_, X)
    expected = fitted_values(H, T, model.alpha_, weights, model.fit_intercept)
    assert_close(model.network_.predict(X), expected, tolerance)


def assert_same_model(actual, expected, X, tolerance=1e-8):
    assert_close(actual.network_.weights, expected.network_.weights, tolerance)
    assert_close(actual.network_.biases, expected.network_.biases, tolerance)
    assert_close(actual.network_.predict(X), expected.network_.predict(X), tolerance)
    assert_close(actual.train_error_path_, expected.train_error_path_, tolerance)
    assert_close(actual.alpha_, expected.alpha_)
    if hasattr(expected, "classes_"):
        assert actual.classes_.tolist() == expected.classes_.tolist()
        assert_close(actual.predict_proba(X), expected.predict_proba(X), max(tolerance, 1e-6))


def assert_is_pseudoinverse(pinv, H, rank=None):
    """The four Penrose conditions, and the SVD's answer, to what cond(H) allows."""
    U, s, Vt = np.linalg.svd(H, full_matrices=False)
    U, s, Vt = U[:, :rank], s[:rank], Vt[:rank]
    tolerance = 100 * EPS * s[0] / s[-1]
    assert_close(pinv, (Vt.T / s) @ U.T, tolerance)
    assert_close(H @ pinv @ H, H, tolerance)
    assert_close(pinv @ H @ pinv, pinv, tolerance)
    for projector in (H @ pinv, pinv @ H):
        assert_close(projector.T, projector, tolerance)


def run_python(*arguments, launcher=(), timeout=300, **environment):
    """What a new interpreter prints. It can import this module."""
    done = subprocess.run(
        [*launcher, sys.executable, *map(str, arguments)],
        cwd=os.path.dirname(__file__),
        env=os.environ | {"PYTHONPATH": os.path.dirname(__file__)} | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
