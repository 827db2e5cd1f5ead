"""dtype="int16": exact sums, the same bits everywhere, and floats where rounding would cost."""

import dask.array as da
import numpy as np
import pytest
import reference as ref
from numpy.testing import assert_array_equal
from reference import assert_close
from sklearn.base import clone

import growelm
from growelm import ELMClassifier, ELMRegressor
from growelm._core import core

LARGEST = 2047
kernels = pytest.mark.parametrize("vnni", [False, True][: 1 + core.HAS_VNNI])


def in_big_integers(A, B):
    return A.astype(int).astype(object).T @ B.astype(int).astype(object)


@kernels
@pytest.mark.parametrize("rows", [511, 512, 513, 768, 1025, 5000])
def test_the_largest_values_overflow_nothing(rows, vnni):
    signs = np.c_[np.ones(rows), -np.ones(rows), np.resize([1, -1], rows)]
    expected = in_big_integers(LARGEST * signs, LARGEST * signs)
    A = np.tile(LARGEST * signs, 35)
    assert core.integer_cross(A, A, vnni).tolist() == np.tile(expected, (35, 35)).tolist()


@kernels
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (7, 3, 50), (33, 101, 9), (600, 49, 17), (64, 57, 64)]
)
def test_the_sums_are_those_of_big_integers(shape, vnni):
    rng, (rows, *widths) = np.random.default_rng(0), shape
    A, B = (rng.uniform(-2200, 2200, (rows, width)).astype(np.float32) for width in widths)
    rounded = (np.rint(part).clip(-LARGEST, LARGEST) for part in (A, B))
    assert core.integer_cross(A, B, vnni).tolist() == in_big_integers(*rounded).tolist()


def int16(kind=ELMRegressor, nodes=40, **changes):
    return kind(nodes, **{"dtype": "int16", "random_state": 0} | changes)


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "sine", "gaussian"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [None, ref.row_weights(1501)])
def test_the_model_is_near_the_exact_solve(activation, intercept, weights):
    X, Y = ref.regression(1501, outputs=2, noise=0.3)
    model = int16(alpha=0.1, activation=activation, fit_intercept=intercept).fit(X, Y, weights)
    assert (model.dtype_, model.solver_, model.network_.dtype) == ("int16", "cholesky", "float64")
    ref.assert_is_one_solve(model, X, Y, weights, 2e-3)
    assert_close(model.train_error_path_[-1], ref.rmse(model.predict(X), Y, weights), 1e-3)


def assert_same_bits(found, expected, X):
    assert found.dtype_ == expected.dtype_ == "int16"
    assert found.alpha_ == expected.alpha_
    assert_array_equal(found.train_error_path_, expected.train_error_path_)
    for name in ("weights", "biases", "coef", "intercept"):
        assert_array_equal(getattr(found.network_, name), getattr(expected.network_, name))
    method = "predict_proba" if hasattr(found, "classes_") else "predict"
    assert_array_equal(getattr(found, method)(X), getattr(expected, method)(X))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"screening": None, "n_candidates": 5},
        {"n_candidates": 1, "nodes": 230, "activation": "sine"},
        {"kind": ELMClassifier, "class_weight": "balanced", "activation": "gaussian"},
        {"sampler": "data", "fit_intercept": False, "target_error": 0.45, "activation": "tanh"},
    ],
    ids=str,
)
def test_threads_chunks_order_and_maps_change_no_bit(changes, tmp_path):
    X, y = ref.regression(6001, features=9, noise=0.3)
    X, w = X * np.logspace(-3, 3, 9) + 1e3, ref.row_weights(6001)
    X[-900:], y[-900:] = X[:300].repeat(3, axis=0), y[:300].repeat(3)
    if "kind" in changes:
        y = np.digitize(y, [3, 4])
    expected = int16(n_threads=1, **changes).fit(X, y, w)
    np.save(tmp_path / "X.npy", X)
    for rows in (
        X,
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        da.from_array(X, chunks=((1, 2222, 0, 3778), 9)),
    ):
        assert_same_bits(int16(n_threads=3, **changes).fit(rows, y, w), expected, X[:99])
    assert_same_bits(clone(expected).fit(X[::-1], y[::-1], w[::-1]), expected, X[:99])


def test_batches_are_rounded_too():
    X, y = ref.classification(3000)
    model = int16(ELMClassifier, alpha=0.1).fit(X[:500], y[:500])
    for rows in np.split(np.arange(500, 3000), 2):
        assert model.partial_fit(X[rows], y[rows]).dtype_ == "int16"
    ref.assert_is_one_solve(model, X, ref.codes(y, range(3)), tolerance=2e-3)


X, Y = ref.regression(1000, noise=0.3)
HARD = {
    "no noise": ({}, *ref.sine_wave(), None),
    "no noise or ridge": ({"alpha": 0}, *ref.sine_wave(), None),
    "one output without noise": (
        {"nodes": 30, "alpha": 1e-6, "screening": None},  # so that both choose the same nodes
        X[:, :2],
        np.c_[Y, 1e-3 * X[:, 0]],
        None,
    ),
    "large features": ({"activation": "sine", "scale_inputs": False}, X / 4 + 1e6, Y, None),
    "faint features": ({"scale_inputs": False, "alpha": 0, "nodes": 5}, X * 1e-6, Y, None),
    "one heavy row": ({}, X, Y, np.r_[1e7, np.ones(999)]),
    "a named solver": ({"solver": "greville"}, X, Y, None),
}


@pytest.mark.parametrize("case", HARD)
def test_where_rounding_would_cost_the_fit_is_that_of_floats(case):
    changes, *rows = HARD[case]
    model, in_floats = (int16(dtype=dtype, **changes).fit(*rows) for dtype in ("int16", "float64"))
    assert model.dtype_ in ("float32", "float64")
    assert model.n_nodes_ == in_floats.n_nodes_
    errors = [
        np.sqrt(np.average(np.square(each.predict(rows[0]) - rows[1]), axis=0, weights=rows[2]))
        for each in (model, in_floats)
    ]
    np.testing.assert_allclose(*errors, rtol=0.01, atol=1e-9)


def test_an_unbounded_activation_takes_floats():
    model = int16(activation="relu", alpha=1.0).fit(X, Y)
    assert model.dtype_ == "float32"
    ref.assert_is_one_solve(model, X, Y, tolerance=1e-4)


def test_float32_says_when_it_handed_over():
    assert int16(dtype="float32", alpha=1.0).fit(X, Y).dtype_ == "float32"
    assert int16(dtype="float32", alpha=0).fit(*ref.sine_wave()).dtype_ == "float64"


def test_constant_features_give_no_nodes():
    model = int16().fit(np.full((500, 2), 3.3), Y[:500], np.full(500, 3.0))
    assert (model.n_nodes_, model.stop_reason_) == (0, "rank")


@pytest.mark.parametrize("dtype", ["int16", np.int16, np.dtype("int16")], ids=repr)
def test_it_is_saved_and_truncated(dtype, tmp_path):
    growelm.save(model := int16(dtype=dtype).fit(X, Y), tmp_path / "model.elm")
    loaded = growelm.load(tmp_path / "model.elm")
    assert repr(loaded.dtype) == repr(dtype)
    assert_same_bits(loaded.truncate(9), model.truncate(9), X)


@pytest.mark.parametrize("activation", ["sigmoid", "gaussian"])
def test_an_automatic_ridge_does_not_excuse_the_rounding_that_made_it_large(activation):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(0, 0.1, 3000)
    X[0] = 9999  # which squeezes the other rows into a few levels of each node
    model = ELMRegressor(n_candidates=1, activation=activation, random_state=0)
    rounded, exact = (
        np.std(model.set_params(dtype=dtype).fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:])
        for dtype in ("int16", "float64")
    )
    assert rounded < 1.01 * exact


@pytest.mark.parametrize("seed", range(5))
def test_rounding_does_not_hide_the_weak_directions_that_a_small_ridge_would_use(seed):
    """Under a named solver, int16 scales the columns as usual, and then computes in floats."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(3000, 3))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(0, 0.1, 3000)
    model = ELMRegressor(n_candidates=1, activation="gaussian", dtype="int16", random_state=0)
    rounded, exact = (
        np.std(model.set_params(solver=how).fit(X[:1000], y[:1000]).predict(X[1000:]) - y[1000:])
        for how in ("auto", "qr")
    )
    assert rounded < 1.01 * exact
