"""Screening chooses nearly as well as exact gains, and keeps every promise that those keep."""

import dask.array as da
import numpy as np
import pytest
import reference as ref
from reference import assert_close, assert_same_model
from sklearn.base import clone

from growelm import ELMClassifier, ELMRegressor

X, Y = ref.regression(6000, features=8, outputs=2)
W = ref.row_weights(6000)


def screened(nodes=60, kind=ELMRegressor, **changes):
    return kind(nodes, **{"alpha": 1e-3, "random_state": 0} | changes)


def same_nodes(first, second):
    return np.array_equal(first.network_.biases, second.network_.biases)


@pytest.mark.parametrize("activation", ref.ACTIVATIONS)
@pytest.mark.parametrize("intercept", [True, False])
def test_the_weights_are_exact_and_the_error_is_near_that_of_exact_gains(activation, intercept):
    model = screened(activation=activation, fit_intercept=intercept).fit(X, Y, W)
    ref.assert_is_one_solve(model, X, Y, W)
    exact = clone(model).set_params(screening=None).fit(X, Y, W)
    assert not same_nodes(model, exact)
    assert model.train_error_path_[-1] < 1.05 * exact.train_error_path_[-1]


@pytest.mark.parametrize("k", [10, 170])
@pytest.mark.parametrize("tails", [lambda X: X, lambda X: np.exp(X / 1.5)], ids=["light", "heavy"])
@pytest.mark.sampled(3)
def test_each_winner_has_most_of_the_best_true_gain(k, tails):
    """The true gains come from refitting with each candidate, by SVD."""
    rows, settings, nodes = tails(X), {"alpha": 1e-3, "sampler": "uniform"}, 500 // k + 10
    model = screened(nodes, n_candidates=k, **settings).fit(rows, Y, W)
    draws = screened(1, n_candidates=1, **settings).fit(rows, Y, W)
    draws.set_params(max_nodes=nodes * k, warm_start=True, alpha=1e6).fit(rows[:20], Y[:20])
    root = np.sqrt(W)[:, None]
    C, H = (root * ref.hidden(each.network_, rows) for each in (draws, model))
    shares = []
    for step in range(nodes):
        offered = slice(step * k, (step + 1) * k)
        winner = draws.network_.biases[offered].tolist().index(model.network_.biases[step])
        Q = np.linalg.svd(np.c_[root, H[:, :step]], full_matrices=False)[0]
        c = C[:, offered] - Q @ (Q.T @ C[:, offered])
        gains = np.square(c.T @ (root * Y)).sum(axis=1) / np.square(c).sum(axis=0)
        shares.append(gains[winner] / gains.max())
    assert np.mean(shares) > 0.95


VARIANTS = [
    {},
    {"nodes": 290, "n_candidates": 3},
    {"sampler": "data", "activation": "relu"},
    {"sampler": "uniform", "activation": "gaussian", "n_candidates": 7, "fit_intercept": False},
    {"nodes": 12, "n_candidates": 333},
]


@pytest.fixture(scope="module", params=VARIANTS, ids=str)
def model(request):
    return screened(n_threads=1, **request.param).fit(X, Y, W)


def test_threads_chunks_order_and_maps_change_no_choice(model, tmp_path):
    np.save(tmp_path / "X.npy", X)
    for rows in (
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        da.from_array(X, chunks=((1, 2500, 0, 3499), 8)),
    ):
        assert_same_model(clone(model).set_params(n_threads=3).fit(rows, Y, W), model, X, 1e-7)
    assert_same_model(
        clone(model).set_params(n_threads=2).fit(X[::-1], Y[::-1], W[::-1]), model, X, 1e-7
    )


def test_truncate_and_warm_starts_equal_a_direct_fit(model):
    warm = clone(model).set_params(warm_start=True)
    for nodes in np.ceil(model.max_nodes * np.array([0.05, 0.45, 0.93, 1])).astype(int):
        direct = clone(model).set_params(max_nodes=nodes).fit(X, Y, W)
        assert_same_model(model.truncate(nodes), direct, X, 1e-7)
        assert_same_model(warm.set_params(max_nodes=nodes).fit(X, Y, W), direct, X, 1e-7)


def test_a_target_only_cuts_the_path_short(model):
    nodes = model.max_nodes * 2 // 3
    target = model.train_error_path_[nodes - 1 : nodes + 1].mean()
    stopped = clone(model).set_params(target_error=target).fit(X, Y, W)
    assert_same_model(stopped, model.truncate(nodes + 1), X, 1e-7)


def test_weights_equal_repeated_rows():
    counts, labels = np.random.default_rng(0).integers(1, 4, 6000), np.digitize(Y[:, 0], [3, 4])
    model = screened(kind=ELMClassifier, alpha="auto")
    repeated = clone(model).fit(X.repeat(counts, axis=0), labels.repeat(counts))
    assert_same_model(model.fit(X, labels, counts), repeated, X, 1e-7)


def test_skipped_draws_change_nothing_between_blocks():
    """On features far from zero, many relu nodes are zero on all rows."""
    model = screened(activation="relu", sampler="uniform", scale_inputs=False)
    whole = clone(model).fit(X / 2 + 6, Y)
    assert whole._fitted.growth.draws_used[-1] > 1.2 * 600
    for nodes in (7, 27, 60):
        model.set_params(max_nodes=nodes, warm_start=True).fit(X / 2 + 6, Y)
    assert_same_model(model, whole, X / 2 + 6, 1e-7)


def test_constant_features_give_no_nodes():
    model = screened().fit(np.ones((6000, 2)), Y)
    assert (model.n_nodes_, model.stop_reason_) == (0, "rank")
    assert_close(model.predict([[1, 1]])[0], Y.mean(axis=0))


EXACT = {
    "a named solver": ({"solver": "cholesky"}, X, Y, None),
    "no ridge": ({"alpha": 0}, X, Y, None),
    "few rows": ({}, X[:900], Y[:900], None),
    "few distinct rows": ({}, X[:900].repeat(6, axis=0), Y[:900].repeat(6, axis=0), None),
    "a few heavy rows": ({}, X, Y, np.where(np.arange(6000) < 30, 1e3, 1)),
    "large features": ({"scale_inputs": False}, np.r_[X[1:], [[1e20] * 8]], Y, None),
}


@pytest.mark.parametrize("case", EXACT)
def test_gains_stay_exact(case):
    changes, *rows = EXACT[case]
    assert same_nodes(*(screened(screening=how, **changes).fit(*rows) for how in ("auto", None)))


@pytest.mark.parametrize("value", [True, False, "none", 0, np.array(["auto"] * 2)], ids=repr)
def test_another_value_is_refused(value):
    with pytest.raises(ValueError, match="screening must be 'auto' or None"):
        screened(screening=value).fit(X, Y)


@pytest.mark.parametrize("seed", range(6))
def test_weights_equal_repeats_where_the_count_of_rows_is_in_doubt(seed):
    X = np.random.default_rng(seed).normal(size=(4950, 8))
    y, model = np.sin(X[:, 0]) + X[:, 1] * X[:, 2], ELMRegressor(40, random_state=0)
    weighted = model.fit(X, y, np.full(len(y), 2.0)).predict(X)
    np.testing.assert_allclose(
        model.fit(X.repeat(2, 0), y.repeat(2)).predict(X), weighted, atol=1e-8
    )


def test_the_first_nodes_of_a_noiseless_curve_are_chosen_well():
    """Each of them cuts the error severalfold, so estimates from an older residual mislead."""
    X = np.random.default_rng(0).normal(size=(8000, 1))
    y = np.sin(X[:, 0]) + X[:, 0] ** 2 / 2
    errors = [
        [
            ELMRegressor(8, screening=how, random_state=seed).fit(X, y).train_error_path_[-1]
            for seed in range(15)
        ]
        for how in ("auto", None)
    ]
    assert np.median(np.divide(*errors)) < 1.1
