"""`direct_links`: the features are the first columns of H, and are no nodes."""

import dask.array as da
import numpy as np
import pytest
import reference as ref
from reference import assert_close
from sklearn.base import clone
from sklearn.linear_model import Ridge, RidgeCV

from growelm import ELMClassifier, ELMRegressor

X, Y = ref.regression(400, outputs=2)
W = ref.row_weights(400)


def rvfl(max_nodes=20, kind=ELMRegressor, **parameters):
    return kind(max_nodes, **{"direct_links": True, "random_state": 0, "alpha": 0.01} | parameters)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.5, "auto"])
@pytest.mark.parametrize("solver", ref.SOLVERS)
def test_every_solver_gives_one_solve_on_features_and_nodes(solver, alpha, intercept):
    model = rvfl(solver=solver, alpha=alpha, fit_intercept=intercept).fit(X, Y, W)
    ref.assert_is_one_solve(model, X, Y, W)
    ref.assert_same_model(model, clone(model).set_params(solver="qr").fit(X, Y, W), X, 1e-7)


@pytest.mark.parametrize("sampler", ref.SAMPLERS)
@pytest.mark.parametrize("activation", ref.ACTIVATIONS)
def test_hidden_starts_with_the_features(activation, sampler):
    model = rvfl(activation=activation, sampler=sampler).fit(X, Y)
    network = model.network_
    assert (model.n_nodes_, network.coef.shape, network.weights.shape) == (20, (25, 2), (5, 20))
    assert_close(network.hidden(X)[:, :5], (X - X.mean(0)) / X.std(0))
    assert_close(network.hidden(X), ref.hidden(network, X))
    ref.assert_is_one_solve(model, X, Y)
    found = model.explain(X)
    assert_close(found.base_values + found.values.sum(1), model.predict(X))


def test_the_best_candidate_is_that_beside_the_links():
    draws = rvfl(8, n_candidates=1, alpha=0).fit(X, Y).network_
    H = ref.hidden(draws, X)
    errors = [ref.rmse(ref.fitted_values(H[:, [0, 1, 2, 3, 4, 5 + j]], Y), Y) for j in range(8)]
    chosen = rvfl(1, n_candidates=8, alpha=0).fit(X, Y).network_
    assert_close(chosen.weights[:, 0], draws.weights[:, np.argmin(errors)])


def test_every_size_is_a_direct_fit_and_none_is_ridge_regression():
    model = rvfl().fit(X, Y)
    stages, scaled = list(model.staged_predict(X)), (X - X.mean(0)) / X.std(0)
    assert len(stages) == len(model.train_error_path_) == 20
    for size in (1, 7, 20):
        ref.assert_same_model(model.truncate(size), rvfl(size).fit(X, Y), X)
        assert_close(stages[size - 1], model.truncate(size).predict(X))
        assert_close(model.train_error_path_[size - 1], ref.rmse(stages[size - 1], Y))
    line, ridge = model.truncate(0), Ridge(0.01).fit(scaled, Y)
    assert_close(line.predict(X), ridge.predict(scaled))
    steps = np.diff(line.explain(X[:2]).values, axis=0)[0]
    assert_close(steps, (scaled[1] - scaled[0])[:, None] * ridge.coef_.T)


def test_stages_with_more_links_than_one_run_takes():
    wide, y = ref.regression(400, 150)
    model = rvfl(3).fit(wide, y)
    assert_close(np.array(list(model.staged_predict(wide)))[1], model.truncate(2).predict(wide))


def test_a_classifier_truncates_with_its_probabilities():
    _, y = ref.classification(400)
    model = rvfl(40, ELMClassifier).fit(X, y)
    ref.assert_same_model(model.truncate(9), rvfl(9, ELMClassifier).fit(X, y), X)


def test_a_target_counts_only_nodes():
    path = rvfl(40).fit(X, Y).train_error_path_
    assert rvfl(40, target_error=path[8] * 1.00001, step=4).fit(X, Y).n_nodes_ == 12
    linear = rvfl(target_error=0.01).fit(X, X @ np.arange(5.0))
    assert (linear.n_nodes_, linear.stop_reason_) == (0, "target_error")


@pytest.mark.parametrize("solver", ref.SOLVERS)
@pytest.mark.parametrize("alpha", [0, "auto"])
def test_constant_and_dependent_columns_do_no_harm(solver, alpha):
    odd = np.c_[X, np.ones(400), X[:, 0] + X[:, 1], np.eye(3)[np.arange(400) % 3]]
    model = rvfl(solver=solver, alpha=alpha).fit(odd, Y)
    assert model.n_nodes_ == 20
    ref.assert_is_one_solve(model, odd, Y, tolerance=1e-6)


@pytest.mark.parametrize("batch", [7, 130])
def test_batches(batch):
    model = rvfl()
    for first in range(0, 400, batch):
        model.partial_fit(X[first : first + batch], Y[first : first + batch])
    ref.assert_is_one_solve(model, X, Y)
    with pytest.raises(ValueError, match="direct_links must stay True"):
        model.set_params(direct_links=False).partial_fit(X, Y)


def test_a_warm_start_and_dask_equal_one_fit():
    whole = rvfl().fit(X, Y)
    grown = rvfl(6, warm_start=True).fit(X, Y).set_params(max_nodes=20).fit(X, Y)
    ref.assert_same_model(grown, whole, X)
    ref.assert_same_model(rvfl().fit(da.from_array(X, (150, 5)), Y), whole, X)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_narrow_types(dtype):
    model = rvfl(dtype=dtype, alpha=1).fit(X, Y)
    assert model.dtype_ == "float32"  # integers cannot hold a feature, which has no bound
    ref.assert_is_one_solve(model, X, Y, tolerance=1e-4)


def test_screening_ranks_beside_the_links():
    long, y = ref.regression(7000, 12)
    y = y + 30 * long[:, 3]
    screened, exact, first = (
        rvfl(60, **more).fit(long, y) for more in ({}, {"screening": None}, {"n_candidates": 1})
    )
    ref.assert_is_one_solve(screened, long, y)
    errors = [each.train_error_path_[-1] for each in (screened, exact, first)]
    assert errors[0] < 1.05 * errors[1] < errors[2]
    ref.assert_same_model(screened.truncate(25), rvfl(25).fit(long, y), long, 1e-7)


@pytest.mark.parametrize("rows", [300, 400])
def test_the_automatic_ridge_lets_the_links_use_the_rows(rows):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(1500, 300))
    y = wide[:, :5].sum(axis=1) + 0.1 * rng.normal(size=1500)
    found, linear = (
        each.fit(wide[:rows], y[:rows]).score(wide[rows:], y[rows:])
        for each in (ELMRegressor(direct_links=True, random_state=0), RidgeCV())
    )
    assert found > linear - 0.05
