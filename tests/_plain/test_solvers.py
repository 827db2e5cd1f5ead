"""Every solver grows the nodes that brute force picks, and gives them least-squares weights."""

import numpy as np
import pytest
import reference as ref
from reference import ACTIVATIONS, SAMPLERS, SOLVERS, assert_close, assert_same_model
from scipy.stats import kstest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

from growelm import ELMRegressor

every_solver = pytest.mark.parametrize("solver", SOLVERS)


@every_solver
@pytest.mark.parametrize("intercept", [True, False])
def test_without_a_ridge_the_weights_are_those_of_lstsq(solver, intercept):
    X, Y = ref.regression(801, outputs=3)
    model = ELMRegressor(70, solver=solver, alpha=0, fit_intercept=intercept, random_state=0)
    network = model.fit(X, Y).network_
    A = np.column_stack([ref.hidden(network, X), np.full(801, float(intercept))])
    expected = np.linalg.lstsq(A, Y, rcond=None)[0]
    assert_close(np.vstack([network.coef, network.intercept]), expected)
    assert model.solver_ == solver.replace("auto", "cholesky")
    assert (model.n_nodes_, model.stop_reason_, model.alpha_) == (70, "max_nodes", 0)


@every_solver
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("intercept", [True, False])
def test_with_a_ridge_the_weights_are_those_of_scikit_learn(solver, activation, intercept):
    X, Y = ref.regression(outputs=2)
    w, settings = 50 * ref.row_weights(300), {"alpha": 0.7, "fit_intercept": intercept}
    model = ELMRegressor(30, solver=solver, activation=activation, random_state=0, **settings)
    network = model.fit(X, Y, w).network_
    ridge = Ridge(solver="svd", **settings).fit(ref.hidden(network, X), Y, w)
    assert_close(network.coef, ridge.coef_.T)
    assert_close(network.intercept, ridge.intercept_ + np.zeros(2))


def greedy_choice(H, Y, k, alpha, weights):
    """Refits with each of a step's k columns, and takes the one of least penalised error."""

    def loss(columns):
        coef, intercept = ref.least_squares(H[:, columns], Y, alpha, weights)
        errors = np.square(H[:, columns] @ coef + intercept - Y).sum(axis=1)
        return weights @ errors + alpha * np.square(coef).sum()

    chosen = []
    for first in range(0, H.shape[1], k):
        chosen.append(min(range(first, first + k), key=lambda j: loss([*chosen, j])))
    return chosen


@pytest.mark.parametrize(("k", "nodes"), [(2, 60), (7, 30), (10, 25), (61, 5)])
@pytest.mark.parametrize("alpha", [0, 2.0])
def test_blocked_growth_picks_what_refitting_all_candidates_at_each_step_would(k, nodes, alpha):
    X, Y = ref.regression(200, outputs=2)
    Y, w = Y * [1, 3], ref.row_weights(200)
    # With one candidate a step and a ridge, every draw is kept: the nodes are the stream itself.
    stream = ELMRegressor(k * nodes, n_candidates=1, alpha=1, random_state=4).fit(X, Y, w).network_
    chosen = greedy_choice(ref.hidden(stream, X), Y, k, alpha, w)
    for solver in SOLVERS:
        model = ELMRegressor(nodes, n_candidates=k, alpha=alpha, solver=solver, random_state=4)
        np.testing.assert_array_equal(model.fit(X, Y, w).network_.biases, stream.biases[chosen])


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("k", [1, 5])
def test_the_solvers_agree(sampler, activation, k):
    X, y = ref.regression(500)
    settings = {"n_candidates": k, "sampler": sampler, "activation": activation, "random_state": 1}
    first, *others = (ELMRegressor(50, solver=name, **settings).fit(X, y) for name in SOLVERS)
    assert first.n_nodes_ == 50
    ref.assert_is_one_solve(first, X, y)
    for model in others:
        assert_same_model(model, first, X, 1e-7)


@every_solver
@pytest.mark.parametrize("alpha", [0, 3.0, "auto"])
def test_the_error_path_is_that_of_refitting_each_size(solver, alpha):
    X, Y = ref.regression(outputs=2)
    w = ref.row_weights(300)
    model = ELMRegressor(30, solver=solver, alpha=alpha, random_state=0).fit(X, Y, w)
    H, ridge = ref.hidden(model.network_, X), 1e-10 * w.sum() if alpha == "auto" else alpha
    path = [ref.rmse(ref.fitted_values(H[:, :n], Y, ridge, w), Y, w) for n in range(1, 31)]
    assert_close(model.train_error_path_, path)


@every_solver
def test_more_outputs_than_nodes_or_a_block(solver):
    X, Y = ref.regression(outputs=70)
    ref.assert_is_one_solve(ELMRegressor(20, solver=solver, random_state=0).fit(X, Y), X, Y)


@every_solver
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_float32_is_close_to_float64_even_far_from_the_origin(solver, activation):
    X, y = ref.regression(900)
    X, y = X + 1e8, y + 1e8
    settings = {"solver": solver, "activation": activation, "n_candidates": 1, "random_state": 0}
    single = ELMRegressor(40, dtype="float32", **settings).fit(X, y)
    double = ELMRegressor(40, **settings).fit(X, y)
    assert single.network_.dtype == "float32"
    assert 0 < np.abs(single.predict(X) - double.predict(X)).max() < 1e-3 * np.ptp(y)


@every_solver
@pytest.mark.parametrize("alpha", [0, "auto"])
def test_float32_on_ill_conditioned_rows_reports_its_true_error(solver, alpha):
    X, y = ref.sine_wave()
    model = ELMRegressor(100, solver=solver, alpha=alpha, dtype="float32", random_state=0).fit(X, y)
    error = ref.rmse(model.predict(X), y)
    assert error < 2e-3
    assert abs(error - model.train_error_path_[-1]) < 2e-4


ILL_CONDITIONED = {
    "one feature": ref.sine_wave,
    "two features": lambda: ref.regression(600, features=2, noise=0),
    "two features and noise": lambda: ref.regression(600, features=2),
    "small unscaled features": lambda: load_diabetes(return_X_y=True),
}


@pytest.mark.parametrize("table", ILL_CONDITIONED)
@pytest.mark.parametrize("alpha", [0, 1e-9, "auto"])
@pytest.mark.parametrize("k", [1, 4])
def test_auto_is_as_accurate_as_qr_on_ill_conditioned_rows(table, alpha, k):
    X, y = ILL_CONDITIONED[table]()
    settings = {"alpha": alpha, "n_candidates": k, "sampler": "uniform", "scale_inputs": False}
    auto, qr = (
        ELMRegressor(120, solver=solver, random_state=0, **settings).fit(X, y)
        for solver in ("auto", "qr")
    )
    assert np.linalg.cond(auto.network_.hidden(X)) > 1e6
    ref.assert_is_one_solve(auto, X, y, tolerance=1e-6)
    assert ref.rmse(auto.predict(X), y) <= 1.001 * ref.rmse(qr.predict(X), y) + 1e-6 * y.std()


def test_the_uniform_sampler_is_the_papers():
    X, y = ref.regression(50, features=8)
    network = (
        ELMRegressor(400, n_candidates=1, sampler="uniform", random_state=0).fit(X, y).network_
    )
    for values in (network.weights.ravel(), network.biases):
        assert kstest(values, "uniform", (-1, 2)).pvalue > 0.01


def test_more_candidates_and_guided_draws_each_lower_the_error():
    X, y = ref.regression(1000, features=12)
    one, ten, guided = (
        ELMRegressor(40, n_candidates=k, sampler=sampler, random_state=0).fit(X, y).score(X, y)
        for k, sampler in [(1, "auto"), (10, "auto"), (10, "data")]
    )
    assert one < ten < guided


def test_the_seed_decides_the_nodes():
    X, y = ref.regression(50)

    def first_bias(seed):
        return ELMRegressor(1, random_state=seed).fit(X, y).network_.biases[0]

    assert first_bias(1) == first_bias(np.int8(1)) != first_bias(2)
    assert first_bias(np.random.RandomState(1)) == first_bias(np.random.RandomState(1))
    assert first_bias(None) != first_bias(None)
