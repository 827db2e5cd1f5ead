"""alpha="auto" is the ridge that generalised cross-validation picks."""

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_same_model

from growelm import ELMClassifier, ELMRegressor
from growelm._fit.sketch import count_distinct


def gcv(H, T, alpha, weights):
    """From the hat matrix itself, as docs/algorithms.md defines it for chosen nodes."""
    hat = ref.fitted_values(H, np.eye(len(H)), alpha, weights)
    freedom = np.trace(hat) - 1
    spare = len(H) - (1.4 + 0.8 * (freedom / H.shape[1]) ** 2) * freedom - 1
    if spare <= 0:
        return np.inf
    return ref.rmse(hat @ T, T, weights) ** 2 / spare**2 * (1 + np.sqrt(2 / spare))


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
    counted = count_distinct(ELMRegressor(1).fit(X, y)._fitted.growth.hashes)
    assert counted == pytest.approx(distinct, rel=0.1 if distinct >= 1024 else 0)


@pytest.mark.parametrize(("n_levels", "n_columns"), [(2, 2), (2, 4), (5, 2)])
def test_few_possible_rows_that_recur_are_learned(n_levels, n_columns):
    rng = np.random.default_rng(0)
    X, cells = rng.integers(n_levels, size=(1000, n_columns)), (n_levels,) * n_columns
    y = rng.normal(size=cells)[tuple(X.T)]
    assert ELMRegressor(random_state=0).fit(X[:150], y[:150]).score(X, y) > 0.99
    stream, labels = ELMClassifier(random_state=0), X.sum(axis=1) % 3
    for rows in np.split(np.arange(1000), 10):
        stream.partial_fit(X[rows], labels[rows])
    assert stream.score(X, labels) == 1


def test_a_table_of_counts_may_come_as_weights():
    X, y, counts = np.eye(20), np.arange(20.0) % 7, np.arange(20) + 5
    model, repeated = ELMRegressor(random_state=0), ELMRegressor(random_state=0)
    repeated.fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert model.fit(X, y, counts).score(X, y) > 0.99
    assert model.alpha_ == pytest.approx(repeated.alpha_)


@pytest.mark.parametrize("are_flags", [False, True])
def test_copies_count_once_where_many_rows_are_possible(are_flags):
    X, y = ref.regression(40, 20 if are_flags else 1, noise=1)
    X = X > 0 if are_flags else X
    once, copied = (
        ELMRegressor(random_state=0).fit(X.repeat(n, axis=0), y.repeat(n)).alpha_ for n in (1, 50)
    )
    assert copied == pytest.approx(50 * once)


def errors_beside_the_mean(rows, features):
    ratios = []
    for seed in range(10):
        X, y = ref.regression(1500, features, noise=1, seed=seed)
        model = ELMRegressor(random_state=seed).fit(X[:rows], y[:rows])
        of_model = np.mean((model.predict(X[rows:]) - y[rows:]) ** 2)
        ratios.append(of_model / np.mean((y[:rows].mean() - y[rows:]) ** 2))
    return np.array(ratios)


@pytest.mark.parametrize(
    ("rows", "features"), [(100, 5), (150, 5), (200, 5), (300, 5), (200, 10), (300, 10)]
)
def test_the_defaults_beat_the_mean_when_half_of_y_is_noise(rows, features):
    assert errors_beside_the_mean(rows, features).max() < 1


@pytest.mark.parametrize("rows", [100, 150])
def test_the_defaults_stay_near_the_mean_when_little_can_be_learned(rows):
    """Here even the best ridge in hindsight gains nothing on some seeds."""
    ratios = errors_beside_the_mean(rows, features=10)
    assert ratios.mean() < 1
    assert ratios.max() < 1.1
