"""`staged_predict`, `truncate` and `warm_start` each equal a direct fit of that size."""

import numpy as np
import pytest
import reference as ref
from reference import SAMPLERS, SOLVERS, assert_close, assert_same_model
from sklearn.base import clone

from growelm import ELMClassifier, ELMRegressor

both_kinds = pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])


@both_kinds
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(("alpha", "intercept"), [(0, True), (0.2, False)])
@pytest.mark.sampled(7)
def test_truncate_and_warm_start_equal_direct_fits(kind, solver, sampler, alpha, intercept):
    X, y = ref.classification()
    w = ref.row_weights(300)
    base = kind(
        solver=solver, sampler=sampler, alpha=alpha, fit_intercept=intercept, random_state=0
    )
    full = clone(base).set_params(max_nodes=37).fit(X, y, w)
    growing = clone(base).set_params(warm_start=True)
    for size in (1, 10, 20, 37):
        direct = clone(base).set_params(max_nodes=size).fit(X, y, w)
        assert_same_model(full.truncate(size), direct, X)
        assert_same_model(growing.set_params(max_nodes=size).fit(X, y, w), direct, X)
        assert growing.n_nodes_ == full.truncate(size).n_nodes_ == size
    regrown = full.truncate(13).set_params(warm_start=True, max_nodes=37).fit(X, y, w)
    assert_same_model(regrown, full, X)


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start_goes_on_past_dead_draws_a_met_target_and_an_unseeded_start(solver):
    X, y = ref.regression(features=3)
    settings = {"activation": "relu", "scale_inputs": False, "solver": solver, "n_candidates": 2}
    model = ELMRegressor(40, target_error=0.8, random_state=np.random.RandomState(0), **settings)
    assert model.fit(X + 4, y).stop_reason_ == "target_error"
    model.set_params(warm_start=True, target_error=None).fit(X + 4, y)
    direct = ELMRegressor(40, random_state=np.random.RandomState(0), **settings).fit(X + 4, y)
    assert_same_model(model, direct, X + 4, 1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_warm_start_keeps_the_scaling_and_nodes_and_solves_on_the_new_rows(solver):
    X, y = ref.regression()
    model = ELMRegressor(10, solver=solver, warm_start=True, random_state=0).fit(X, y)
    before = model.network_.hidden(X)
    new_X, new_Y = ref.regression(200, outputs=2, seed=1)
    model.set_params(max_nodes=20).fit(new_X + 1, new_Y)
    assert_close(model.network_.hidden(X)[:, :10], before, 1e-14)
    ref.assert_is_one_solve(model, new_X + 1, new_Y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("activation", ["sigmoid", "relu"])
def test_warm_start_on_fewer_rows_than_nodes(solver, activation):
    X, y = ref.regression()
    settings = {"solver": solver, "activation": activation, "random_state": 0}
    model = ELMRegressor(30, alpha=0, warm_start=True, **settings).fit(X, y).fit(X[:6], y[:6])
    assert model.n_nodes_ == 30
    H = ref.hidden(model.network_, X[:6])
    assert_close(model.network_.coef, np.linalg.pinv(H - H.mean(0), 1e-10) @ y[:6, None], 1e-3)


@pytest.mark.parametrize(
    ("change", "cause"), [({"max_nodes": 3}, "truncate"), ({"activation": "tanh"}, "activation")]
)
def test_warm_start_refuses_what_would_drop_or_alter_nodes(change, cause):
    X, y = ref.regression()
    with pytest.raises(ValueError, match=cause):
        ELMRegressor(5, warm_start=True).fit(X, y).set_params(**change).fit(X, y)


@pytest.mark.parametrize("outputs", [None, 2])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, "auto"])
def test_each_stage_is_a_dense_solve_of_that_size(outputs, intercept, alpha):
    X, y = ref.regression(outputs=outputs)
    new_X = ref.regression(40, seed=1)[0]
    model = ELMRegressor(110, alpha=alpha, fit_intercept=intercept, random_state=0).fit(X, y)
    H, new_H = (ref.hidden(model.network_, rows) for rows in (X, new_X))
    stages = list(model.staged_predict(new_X))
    assert len(stages) == 110
    for size in (1, 2, 50, 95, 96, 97, 110):
        coef, offset = ref.least_squares(H[:, :size], y, model.alpha_, None, intercept)
        expected = (new_H[:, :size] @ coef + offset).reshape(40, *y.shape[1:])
        assert_close(stages[size - 1], expected, 1e-7)
        assert_close(model.truncate(size).predict(new_X), expected, 1e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_stages_of_a_classifier_are_labels(classes):
    X, index = ref.classification(classes=classes)
    model = ELMClassifier(12, random_state=0).fit(X, np.array(["a", "b", "c"])[index])
    expected = [model.truncate(size).predict(X) for size in range(1, 13)]
    np.testing.assert_array_equal(list(model.staged_predict(X)), expected)


def test_ill_conditioned_stages_follow_the_error_path():
    X, y = ref.sine_wave()
    model = ELMRegressor(200, alpha=0, random_state=0).fit(X, y)
    errors = [ref.rmse(stage, y) for stage in model.staged_predict(X)]
    assert_close(errors, model.train_error_path_, 1e-7)


@both_kinds
def test_truncate_keeps_the_ridge_and_leaves_the_original_alone(kind):
    X, y = ref.classification()
    model = kind(20, random_state=0).fit(X, y)
    smaller = model.truncate(5)
    assert (smaller.alpha_, smaller.max_nodes) == (model.alpha_, 5)
    smaller.partial_fit(X, y[::-1])
    assert_same_model(model, clone(model).fit(X, y), X, 0)
    for size in (-1, 21, 2.0):
        with pytest.raises(ValueError, match="n_nodes"):
            model.truncate(size)
