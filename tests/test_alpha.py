"""alpha="auto" is the ridge that generalised cross-validation picks."""

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_same_model

from growelm import ELMClassifier, ELMRegressor
from growelm._sources import count_distinct


def gcv(H, T, alpha, weights):
    """From the hat matrix itself, with each of the nodes' degrees of freedom counted 1.4 times."""
    hat = ref.fitted_values(H, np.eye(len(H)), alpha, weights)
    unspent = 1 - (1.4 * (np.trace(hat) - 1) + 1) / len(H)
    return ref.rmse(hat @ T, T, weights) ** 2 / unspent**2 if unspent > 0 else np.inf


@pytest.mark.parametrize(("nodes", "noise"), [(15, 0.1), (50, 0.1), (50, 1), (90, 0.5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_ridge_minimises_brute_force_gcv(nodes, noise, weighted):
    X, Y = ref.regression(70, features=3, outputs=2, noise=noise)
    w = 30 * ref.row_weights(70) if weighted else np.ones(70)
    model = ELMRegressor(nodes, random_state=0).fit(X, Y, w)
    H, grid = ref.hidden(model.network_, X), w.sum() * np.logspace(-10, 3, 53)
    assert model.alpha_ == pytest.approx(min(grid, key=lambda alpha: gcv(H, Y, alpha, w)))
    ref.assert_is_one_solve(model, X, Y, w)


def test_a_stream_chooses_again_from_all_its_rows():
    X, y = ref.regression(150, noise=1)
    model = ELMRegressor(40, random_state=0).fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    H, grid = ref.hidden(model.network_, X), 150 * np.logspace(-10, 3, 53)
    assert model.alpha_ == pytest.approx(min(grid, key=lambda alpha: gcv(H, y, alpha, None)))


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_chosen_ridge_still_meets_the_target(solver):
    X, y = ref.regression(100, noise=1)
    model = ELMRegressor(target_error=0.3, solver=solver, random_state=0).fit(X, y)
    free = ELMRegressor(model.n_nodes_, random_state=0).fit(X, y)
    assert model.stop_reason_ == "target_error"
    assert ref.rmse(model.predict(X), y) <= 0.3 < ref.rmse(free.predict(X), y)

    X, y = ref.classification(100, noise=2)
    model = ELMClassifier(target_error=0.02, solver=solver, random_state=0).fit(X, y)
    free = ELMClassifier(model.n_nodes_, random_state=0).fit(X, y)
    assert model.stop_reason_ == "target_error"
    assert np.sum(model.predict(X) != y) <= 2 < np.sum(free.predict(X) != y)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
@pytest.mark.parametrize("factor", [1000, 1e-200, 1e200])
def test_the_scale_of_the_weights_does_not_matter(solver, kind, factor):
    X, y = ref.classification(120)
    w = ref.row_weights(120) / ref.row_weights(120).sum()
    small, large = (kind(40, solver=solver, random_state=0).fit(X, y, s * w) for s in (1, factor))
    assert large.alpha_ / factor == pytest.approx(small.alpha_)
    large.alpha_ = small.alpha_
    assert_same_model(large, small, X)


@pytest.mark.parametrize("distinct", [1, 1023, 1024, 20_000])
def test_distinct_rows_are_counted(distinct):
    X, y = (np.repeat(part, 3, axis=0) for part in ref.regression(distinct))
    counted = count_distinct(ELMRegressor(1).fit(X, y)._grown.hashes)
    assert counted == pytest.approx(distinct, rel=0.1 if distinct >= 1024 else 0)
