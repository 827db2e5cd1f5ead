"""The baselines against the SVD, explicit refits, brute force and scikit-learn's LARS."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, lars_path
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from growelm import baselines
from growelm.baselines import BatchELMRegressor, IELMRegressor, OPELMRegressor
from growelm.baselines._selection import rank_columns, standardised

ALL = [getattr(baselines, name) for name in baselines.__all__]
REGRESSORS = [kind for kind in ALL if not is_classifier(kind())]
both_intercepts = pytest.mark.parametrize("intercept", [True, False])


def table(rows=60, outputs=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 4))
    T = np.sin(X @ rng.uniform(-1, 1, (4, outputs))) + 0.1 * rng.standard_normal((rows, outputs))
    return X, T + 1


def scaled(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def sigmoids(X, nodes):
    return 1 / (1 + np.exp(-X @ nodes[:-1] - nodes[-1]))


def gaussians(X, nodes):
    return np.exp(-nodes[-1] * ((X[:, :, None] - nodes[:-1]) ** 2).sum(axis=1))


def ranked_by_brute_force(H, T):
    """A new least-squares fit at each step, and every pattern of signs tried."""
    signs = np.array(list(itertools.product([-1, 1], repeat=T.shape[1])))
    fit, order = np.zeros_like(T), []
    while True:
        waiting = [j for j in range(H.shape[1]) if j not in order]
        strengths = np.abs(H[:, waiting].T @ (T - fit)).sum(axis=1)
        order.append(waiting.pop(strengths.argmax()))
        if not waiting:
            return order
        move = H[:, order] @ np.linalg.lstsq(H[:, order], T, rcond=None)[0] - fit
        level, rest = strengths.max(), H[:, waiting]
        steps = (level - signs @ (T - fit).T @ rest) / (level - signs @ move.T @ rest)
        fit += steps[steps > 0].min() * move


@parametrize_with_checks([kind(random_state=0) for kind in ALL])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@both_intercepts
def test_batch_weights_are_the_pseudoinverse_solution(intercept):
    X, T = table()
    model = BatchELMRegressor(15, fit_intercept=intercept, random_state=0).fit(X, T)
    H = np.column_stack([np.full(len(X), float(intercept)), sigmoids(scaled(X), model.nodes_)])
    B = np.linalg.pinv(H) @ T
    assert_allclose(np.vstack([model.intercept_, model.coef_]), B, atol=1e-8)
    assert_allclose(model.predict(X), H @ B, atol=1e-9)


def test_sigmoid_nodes_are_uniform_and_nested():
    X, T = table()
    nodes = BatchELMRegressor(400, random_state=0).fit(X, T).nodes_
    assert_allclose(np.percentile(nodes, [0, 25, 50, 75, 100]), [-1, -0.5, 0, 0.5, 1], atol=0.06)
    assert_array_equal(IELMRegressor(7, random_state=0).fit(X, T).nodes_, nodes[:, :7])


@both_intercepts
def test_ielm_fits_each_node_alone_to_the_residual(intercept):
    X, T = table()
    model = IELMRegressor(12, fit_intercept=intercept, scale_inputs=False, random_state=0).fit(X, T)
    residual = T - T.mean(axis=0) if intercept else T
    for node, h in enumerate(sigmoids(X, model.nodes_).T):
        alone = LinearRegression(fit_intercept=False).fit(h[:, None], residual)
        residual = residual - alone.predict(h[:, None])
        assert_allclose(model.coef_[node], alone.coef_[:, 0], atol=1e-12)
        assert_allclose(model.train_error_path_[node], np.sqrt(np.mean(residual**2)))
    assert_allclose(model.predict(X), T - residual)


@pytest.mark.parametrize("seed", range(5))
def test_ranking_of_one_output_is_lars(seed):
    rng = np.random.default_rng(seed)
    H = standardised(rng.standard_normal((200, 15)), True)
    y = H @ rng.standard_normal(15) + 0.02 * rng.standard_normal(200)
    assert rank_columns(H, y[:, None]).tolist() == list(lars_path(H, y, method="lar")[1])


@both_intercepts
@pytest.mark.parametrize("outputs", [1, 2, 5])
def test_opelm_ranking_equals_brute_force(outputs, intercept):
    X, T = table(outputs=outputs, seed=outputs)
    model = OPELMRegressor(25, fit_intercept=intercept, random_state=0).fit(X, T)
    H = gaussians(scaled(X), model.candidates_)
    if intercept:
        H, T = H - H.mean(axis=0), T - T.mean(axis=0)
    assert model.ranking_.tolist() == ranked_by_brute_force(H / np.linalg.norm(H, axis=0), T)


def test_ranking_leaves_out_dependent_columns():
    X, T = table()
    H = np.column_stack([X, X[:, 0], X[:, 1] - X[:, 2], np.full(len(X), 0.1)])
    ranking = rank_columns(standardised(H, True), T - T.mean(axis=0))
    assert len(ranking) == np.linalg.matrix_rank(H[:, ranking] - H[:, ranking].mean(axis=0)) == 4


@both_intercepts
def test_opelm_cuts_where_explicit_refits_err_least(intercept):
    X, T = table(rows=24)
    model = OPELMRegressor(20, fit_intercept=intercept, random_state=0).fit(X, T)
    H = gaussians(scaled(X), model.candidates_)[:, model.ranking_]
    refit = LinearRegression(fit_intercept=intercept)
    others_mean = (T.sum(axis=0) - T) / (len(T) - 1)
    held_out = [others_mean * intercept]
    held_out += [cross_val_predict(refit, H[:, :n], T, cv=LeaveOneOut()) for n in range(1, 21)]
    errors = np.sqrt(np.mean((np.array(held_out) - T) ** 2, axis=(1, 2)))
    assert_allclose(model.loo_error_path_, errors, rtol=1e-6)
    assert 0 < model.n_nodes_ == errors.argmin() < 20
    kept = H[:, : model.n_nodes_]
    assert_allclose(model.predict(X), refit.fit(kept, T).predict(kept), atol=1e-8)


def test_opelm_with_more_nodes_than_rows_beats_the_mean():
    X, T = table(rows=240, outputs=1)
    model = OPELMRegressor(200, random_state=0).fit(X[:40], T[:40])
    assert model.n_nodes_ < 40
    assert model.score(X[40:], T[40:]) > 0


@pytest.mark.parametrize("labels", [["no", "yes"], [3, 7, 9]])
@pytest.mark.parametrize("method", ["BatchELM", "IELM", "OPELM"])
def test_classifiers_are_regressors_on_codes(method, labels):
    X, T = table(outputs=len(labels))
    y = np.array(labels)[T.argmax(axis=1)]
    codes = np.where(y[:, None] == labels, 1, -1)
    classifier = getattr(baselines, f"{method}Classifier")(20, random_state=0).fit(X, y)
    regressor = getattr(baselines, f"{method}Regressor")(20, random_state=0).fit(X, codes)
    outputs = regressor.predict(X)
    expected = outputs[:, 1] if len(labels) == 2 else outputs
    assert_allclose(classifier.decision_function(X), expected, atol=1e-8)
    assert_array_equal(classifier.predict(X), np.array(labels)[outputs.argmax(axis=1)])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", REGRESSORS)
def test_with_nothing_to_learn_the_prediction_is_the_mean(kind):
    X, T = table(outputs=1)
    y = T[:, 0]
    for rows, targets in [(X[:1], y[:1]), (X, np.full(len(X), 2.5)), (np.ones_like(X), y)]:
        assert_allclose(kind(random_state=0).fit(rows, targets).predict(X), targets.mean())


@pytest.mark.parametrize("kind", REGRESSORS)
def test_units_do_not_matter(kind):
    X, T = table()
    raw = X * [1e-3, 1, 1e3, 1e6] + 5
    expected = kind(15, random_state=0).fit(X, T).predict(X)
    assert_allclose(kind(15, random_state=0).fit(raw, T).predict(raw), expected, atol=1e-7)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("bad", [{"n_nodes": 0}, {"n_nodes": 2.5}, {"fit_intercept": "no"}])
def test_bad_parameters_are_named(kind, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        kind(**bad).fit(table()[0], np.arange(60) % 2)


@pytest.mark.parametrize("kind", ALL)
def test_a_failed_fit_changes_nothing(kind):
    X, y = table()[0], np.arange(60) % 3
    model = kind(10, random_state=0).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        model.fit(X[:, :2], y[:5] + 10)
    assert_array_equal(model.predict(X), before)
