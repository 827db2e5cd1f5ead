"""Tables that strain the arithmetic."""

import numpy as np
import pytest
import reference as ref
from reference import ACTIVATIONS, SAMPLERS, SOLVERS, assert_close, assert_same_model
from sklearn.datasets import make_friedman1

from growelm import ELMClassifier, ELMRegressor

pytestmark = pytest.mark.parametrize("solver", SOLVERS)
both_kinds = pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("scale_inputs", [True, False])
@pytest.mark.sampled(7)
def test_a_sine_wave_with_far_more_nodes_than_its_rank(solver, k, sampler, scale_inputs):
    X, y = ref.sine_wave()
    settings = {"n_candidates": k, "sampler": sampler, "scale_inputs": scale_inputs}
    model = ELMRegressor(200, alpha=0, solver=solver, random_state=0, **settings).fit(X, y)
    assert (np.diff(model.train_error_path_) <= 0).all()
    error = ref.rmse(model.predict(X), y)
    assert abs(error - ref.rmse(ref.fitted_values(ref.hidden(model.network_, X), y), y)) < 1e-6
    assert abs(error - model.train_error_path_[-1]) < 1e-6
    assert error < 1e-3


@pytest.mark.parametrize(("rows", "nodes"), [(100, 100), (40, 100), (100, 250)])
def test_as_many_nodes_as_noisy_rows_or_more_still_beat_the_mean(solver, rows, nodes):
    for seed in range(3):
        X, y = make_friedman1(1000, noise=2, random_state=seed)
        model = ELMRegressor(nodes, solver=solver, random_state=seed).fit(X[:rows], y[:rows])
        assert model.score(X[rows:], y[rows:]) > 0


def test_a_dead_relu_node_is_drawn_again(solver):
    X, y = ref.regression(features=3)
    X = np.abs(X) * [10, 20, 30]
    settings = {"activation": "relu", "scale_inputs": False, "n_candidates": 1, "alpha": 0}
    model = ELMRegressor(60, solver=solver, sampler="uniform", random_state=0, **settings).fit(X, y)
    assert (model.n_nodes_, model.stop_reason_) == (60, "max_nodes")
    assert model._fitted.growth.draws_used[-1] > 60
    assert np.linalg.matrix_rank(model.network_.hidden(X)) == 60
    ref.assert_is_one_solve(model, X, y, tolerance=1e-7)


@pytest.mark.parametrize("alpha", [0, 1.0, "auto"])
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_nothing_to_learn_gives_the_mean(solver, alpha, sampler):
    X, y = ref.regression(50)
    model = ELMRegressor(20, solver=solver, alpha=alpha, sampler=sampler, random_state=0)
    assert_close(model.fit(X[:1], y[:1]).predict(X), np.full(50, y[0]), 1e-14)
    assert (model.n_nodes_, model.stop_reason_) == (0, "rank")
    assert_close(model.fit(0 * X + 0.1, y).predict(X), np.full(50, y.mean()), 1e-14)
    for constant in (0, 0.1):
        assert_close(model.fit(X, 0 * y + constant).predict(-X), np.full(50, constant), 1e-14)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_one_feature_and_constant_or_repeated_ones(solver, activation):
    X, y = ref.sine_wave(200)
    model = ELMRegressor(30, solver=solver, activation=activation, random_state=0)
    for table in (X, np.column_stack([X, X, 0 * X, 0 * X + 0.1])):
        assert model.fit(table, y).score(table, y) > 0.999


@both_kinds
@pytest.mark.parametrize("alpha", [0, 0.5, "auto"])
@pytest.mark.parametrize("sampler", ["auto", "data"])
def test_integer_weights_equal_repeated_shuffled_rows(solver, kind, alpha, sampler):
    X, y = ref.classification(100)
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 5, 100)
    repeated = rng.permutation(np.repeat(np.arange(100), counts))
    settings = {"solver": solver, "alpha": alpha, "sampler": sampler, "random_state": 0}
    weighted = kind(25, **settings).fit(X, y, counts)
    assert_same_model(weighted, kind(25, **settings).fit(X[repeated], y[repeated]), X)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_row_of_no_weight_may_hold_anything_finite(solver, dtype):
    X, y = ref.regression()
    wild_X, wild_y, w = X.copy(), y.copy(), np.ones(300)
    wild_X[0], wild_y[0], w[0] = 1e300, -1e300, 0
    settings = {"solver": solver, "dtype": dtype, "n_candidates": 1, "random_state": 0}
    model, expected = ELMRegressor(10, **settings), ELMRegressor(10, **settings).fit(X[1:], y[1:])
    assert_same_model(model.fit(wild_X, wild_y, w), expected, X, 1e-9 if "64" in dtype else 1e-4)


def test_weights_that_span_twelve_decades(solver):
    X, y = ref.regression()
    w = np.logspace(-6, 6, 300)
    model = ELMRegressor(40, alpha=0, solver=solver, random_state=0).fit(X, y, w)
    ref.assert_is_one_solve(model, X, y, w, 1e-7)


@pytest.mark.parametrize("units", [np.logspace(-3, 6, 5), np.logspace(-300, 300, 5)], ids=str)
@pytest.mark.parametrize("y_unit", [1, 1e-200, 1e200])
def test_raw_units_are_as_good_as_standard_ones(solver, units, y_unit):
    X, y = ref.regression()
    standard = ELMRegressor(30, solver=solver, random_state=0).fit(X, y).predict(X)
    raw = ELMRegressor(30, solver=solver, random_state=0).fit(X * units, y * y_unit)
    assert_close(raw.predict(X * units) / y_unit, standard)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("alpha", [0, "auto"])
@pytest.mark.parametrize("size", [1e-6, 1e3, 1e9])
def test_unscaled_features_of_any_size_report_their_true_error(solver, activation, alpha, size):
    X, y = ref.regression(100)
    settings = {"activation": activation, "alpha": alpha, "scale_inputs": False}
    model = ELMRegressor(20, solver=solver, random_state=0, **settings).fit(size * X, y)
    error = ref.rmse(model.predict(size * X), y)
    assert error <= y.std() * (1 + 1e-9)
    if alpha == 0 and model.n_nodes_ > 0:
        assert error == pytest.approx(model.train_error_path_[-1], rel=1e-4)


def test_far_more_features_than_rows(solver):
    X, y = ref.regression(30, features=3000)
    model = ELMRegressor(20, solver=solver, alpha=0.1, random_state=0).fit(X, y)
    ref.assert_is_one_solve(model, X, y)


@pytest.mark.parametrize("rows", [2, 3, 5, 383, 384, 385, 769])
def test_row_counts_at_the_edges_of_tiles_and_packets(solver, rows):
    X, y = ref.regression(rows)
    for dtype, tolerance in [("float64", 1e-10), ("float32", 1e-4)]:
        model = ELMRegressor(13, solver=solver, alpha=0.1, dtype=dtype, random_state=0).fit(X, y)
        ref.assert_is_one_solve(model, X, y, tolerance=tolerance)
