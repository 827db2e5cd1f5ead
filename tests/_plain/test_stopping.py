"""Growth stops at the first size that meets the target, or at the rank, and says which."""

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_close

from growelm import ELMClassifier, ELMRegressor

every_solver = pytest.mark.parametrize("solver", SOLVERS)


def first_size_to_meet(errors, target, step):
    return next(n for n in range(step, len(errors) + 1, step) if errors[n - 1] <= target)


@every_solver
@pytest.mark.parametrize("step", [1, 7])
@pytest.mark.parametrize("alpha", [0, 0.05])
def test_regression_stops_at_the_first_checked_size_that_meets_the_target(solver, step, alpha):
    X, Y = ref.regression(outputs=2)
    Y, w = 100 * Y, ref.row_weights(300)
    settings = {"max_nodes": 70, "solver": solver, "alpha": alpha, "random_state": 0}
    path = ELMRegressor(**settings).fit(X, Y, w).train_error_path_
    target = path[43:45].mean()
    model = ELMRegressor(target_error=target, step=step, **settings).fit(X, Y, w)
    assert model.stop_reason_ == "target_error"
    assert model.n_nodes_ == first_size_to_meet(path, target, step)
    assert_close(ref.rmse(model.predict(X), Y, w), path[model.n_nodes_ - 1])


@every_solver
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("step", "intercept"), [(1, True), (5, False)])
def test_classification_stops_on_the_weighted_share_misclassified(solver, classes, step, intercept):
    X, y = ref.classification(classes=classes)
    w, T = ref.row_weights(300), ref.codes(y, range(classes))
    settings = {"solver": solver, "alpha": 0.01, "fit_intercept": intercept, "random_state": 0}
    H, shares = ref.hidden(ELMClassifier(60, **settings).fit(X, y, w).network_, X), []
    for n in range(1, 61):
        scores = ref.fitted_values(H[:, :n], T, 0.01, w, intercept)
        predicted = scores[:, 0] > 0 if classes == 2 else scores.argmax(axis=1)
        shares.append(np.average(predicted != y, weights=w))
    target = shares[44]
    model = ELMClassifier(60, target_error=target, step=step, **settings).fit(X, y, w)
    assert model.stop_reason_ == "target_error"
    assert model.n_nodes_ == first_size_to_meet(shares, target + 1e-12, step)


def test_a_long_run_of_sizes_is_counted_right():
    """Past 128 nodes, one block has more sizes than one pass counts mistakes for."""
    X, y = ref.classification(400, noise=3)
    settings = {"max_nodes": 390, "n_candidates": 1, "alpha": 1e-4, "random_state": 0}
    stages = ELMClassifier(**settings).fit(X, y).staged_predict(X)
    shares = [np.mean(predicted != y) for predicted in stages]
    for size in (230, 330, 360):
        model = ELMClassifier(target_error=shares[size], **settings).fit(X, y)
        assert model.n_nodes_ == first_size_to_meet(shares, shares[size], 1)


def test_the_last_size_is_checked_whatever_the_step():
    X, y = ref.regression()
    error = ELMRegressor(10, random_state=0).fit(X, y).train_error_path_[-1]
    for target, reason in [(1.001 * error, "target_error"), (0.999 * error, "max_nodes")]:
        model = ELMRegressor(10, target_error=target, step=7, random_state=0).fit(X, y)
        assert (model.n_nodes_, model.stop_reason_) == (10, reason)


@every_solver
@pytest.mark.parametrize("intercept", [True, False])
def test_zero_nodes_is_a_model(solver, intercept):
    X, y = ref.regression()
    model = ELMRegressor(target_error=50, solver=solver, fit_intercept=intercept).fit(X, y)
    assert (model.n_nodes_, model.stop_reason_) == (0, "target_error")
    assert_close(model.predict(X), np.full(300, intercept * y.mean()))
    assert model.network_.hidden(X).shape == (300, 0)
    assert list(model.staged_predict(X)) == list(model.train_error_path_) == []
    classifier = ELMClassifier(target_error=1, solver=solver, fit_intercept=intercept).fit(X, y > 2)
    assert classifier.n_nodes_ == 0
    assert_close(classifier.predict_proba(X).sum(axis=1), np.ones(300))


@every_solver
@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("intercept", [True, False])
def test_five_distinct_rows_stop_at_the_rank(solver, k, dtype, intercept):
    X, y = (np.repeat(part, 20, axis=0) for part in ref.regression(5))
    settings = {"solver": solver, "dtype": dtype, "fit_intercept": intercept, "random_state": 0}
    model = ELMRegressor(50, n_candidates=k, alpha=0, **settings).fit(X, y)
    assert (model.n_nodes_, model.stop_reason_) == (5 - intercept, "rank")
    assert_close(model.predict(X), y, 1e-9 if dtype == "float64" else 1e-3)


@every_solver
def test_a_tiny_target_is_met_truly(solver):
    X, y = ref.sine_wave()
    model = ELMRegressor(target_error=1e-6, alpha=0, solver=solver, random_state=0).fit(X, y)
    assert model.stop_reason_ == "target_error"
    assert ref.rmse(model.predict(X), y) <= 1e-6 < model.train_error_path_[-2]
