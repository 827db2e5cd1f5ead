"""`explain` and `feature_importances_`, against brute force and known truths."""

import itertools

import numpy as np
import pandas as pd
import pytest
from model_zoo import ACTIVATIONS, MAKERS, fitted, network_of
from scipy.stats import spearmanr
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import permutation_importance

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor, ELMClassifier, ELMRegressor


@pytest.mark.parametrize("name", MAKERS)
def test_the_shares_add_up_and_survive_a_file(name, tmp_path):
    model, X = fitted(name)
    network, found = network_of(model), model.explain(X)
    outputs = network.predict(X)
    is_in_logs = getattr(model, "loss", None) in ("poisson", "gamma", "tweedie")
    outputs = np.log(outputs) if is_in_logs else outputs
    assert found.values.shape == (*X.shape, outputs.shape[1])
    error = np.abs(found.base_values + found.values.sum(axis=1) - outputs)
    assert (error <= 1e-10 * np.abs(outputs).max(axis=0)).all()
    if hasattr(X, "columns"):
        assert found.feature_names == list(X.columns)
    growelm.save(network, tmp_path / "network.elm")
    np.testing.assert_array_equal(
        growelm.load(tmp_path / "network.elm").explain(X).values, found.values
    )
    if model is not network:
        shares = model.feature_importances_
        assert shares.shape == (X.shape[1],) and (shares >= 0).all()
        assert shares.sum() == pytest.approx(1 if found.values.any() else 0)


def shapley_by_orders(predict, row, background):
    """The definition: a column's mean gain, over all orders in which the columns can arrive."""
    orders, values = list(itertools.permutations(range(len(row)))), np.zeros(len(row))
    for order in orders:
        mixed = background.copy()
        for column in order:
            before = predict(mixed).mean()
            mixed[:, column] = row[column]
            values[column] += predict(mixed).mean() - before
    return values / len(orders)


def steps_and_products(n=1200):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n, 4))
    y = np.sin(3 * X[:, 0]) + X[:, 1] * (X[:, 2] + 1) + (X[:, 3] > 0.3) * (1 + (X[:, 0] > 0))
    return X, y + rng.normal(0, 0.1, n)


@pytest.mark.parametrize(
    "model",
    [*(ELMRegressor(60, activation=name) for name in ACTIVATIONS), AutoELMRegressor(1)],
    ids=[*ACTIVATIONS, "automatic"],
)
def test_the_shares_are_close_to_shapley_values(model):
    X, y = steps_and_products()
    model.set_params(random_state=0).fit(X, y)
    exact = np.array([shapley_by_orders(model.network_.predict, row, X[:100]) for row in X[-10:]])
    ours = model.explain(X[-10:])
    assert np.corrcoef(ours.values.ravel(), exact.ravel())[0, 1] > 0.95
    assert ours.base_values[0] == pytest.approx(y.mean(), abs=0.1 * y.std())


def test_a_sum_of_terms_is_split_into_its_terms():
    X = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
    terms = np.c_[X[:, 0] ** 2, 2 * X[:, 1], np.sin(3 * X[:, 2])]
    model = ELMRegressor(150, random_state=0).fit(X, terms.sum(axis=1))
    np.testing.assert_allclose(
        model.explain(X).values[..., 0], terms - terms.mean(axis=0), atol=0.06
    )
    variances = terms.var(axis=0)
    np.testing.assert_allclose(model.feature_importances_, variances / variances.sum(), atol=0.02)


def test_a_row_gets_the_same_shares_alone_and_on_any_threads():
    model, X = fitted("auto-boxes")
    together = network_of(model).explain(pd.concat([X] * 4)).values
    np.testing.assert_allclose(model.explain(X[97:98]).values[0], together[len(X) + 97], atol=1e-12)


def test_unused_columns_get_exactly_zero():
    model, X = fitted("auto-times")
    assert not model.explain(X).values[:, 3].any() and model.feature_importances_[3] == 0
    assert model.explain(X).values[:, :3].any(axis=(0, 2)).all()
    X, y = steps_and_products(200)
    X[:, 1] = 7
    for model in ELMRegressor(10), ELMRegressor(10, activation="gaussian"), AutoELMRegressor(1):
        assert not model.fit(X, y).explain(X).values[:, 1].any()


def test_a_model_of_no_nodes_has_no_important_column():
    np.testing.assert_array_equal(fitted("no-nodes")[0].feature_importances_, [0, 0, 0])


def test_an_unfitted_model_has_neither():
    assert not hasattr(ELMRegressor(), "feature_importances_")
    with pytest.raises(NotFittedError):
        AutoELMClassifier().explain([[0]])


def graded_columns(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    return X, np.tanh(X) @ [0, 4, 0, 1, 0.5, 0, 2, 3] + rng.normal(0, 0.3, n)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier, AutoELMRegressor, AutoELMClassifier])
def test_importances_select_the_columns_that_matter(kind):
    X, y = graded_columns(800)
    y = y if "Regressor" in kind.__name__ else np.digitize(y, [-2, 2])
    model = kind(max_nodes=40, random_state=0)
    for selector in (
        SelectFromModel(model, threshold=0, max_features=3),
        RFE(model, n_features_to_select=3, step=2),
    ):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [1, 6, 7]


def test_importances_rank_as_permutation_does():
    X, y = graded_columns(2000)
    model = AutoELMRegressor(2, random_state=0).fit(X[:1000], y[:1000])
    permuted = permutation_importance(model, X[1000:], y[1000:], random_state=0).importances_mean
    assert spearmanr(model.feature_importances_, permuted).statistic > 0.9


@pytest.mark.parametrize("n_labels", [30, 400, 10**9])
def test_an_identifier_of_pure_noise_ranks_near_zero(n_labels):
    X, y = graded_columns(2000)
    labels = np.random.default_rng(1).integers(n_labels, size=2000)
    frame = pd.DataFrame(X).add_prefix("x").assign(ticket=[f"t{label}" for label in labels])
    shares = AutoELMRegressor(2, random_state=0).fit(frame, y).feature_importances_
    assert shares[-1] < shares[4] / 4  # the weakest true column


@pytest.mark.parametrize(
    ("kind", "as_text"),
    [(ELMRegressor, False), (AutoELMRegressor, False), (AutoELMRegressor, True)],
)
@pytest.mark.sampled(3)
def test_a_rare_flag_with_most_of_the_variance_ranks_first(kind, as_text):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(8000, 3)), columns=["a", "b", "c"])
    flag = np.arange(8000) % 1000 == 7
    X["flag"] = np.where(flag, "yes", "no") if as_text else flag * 1.0
    shares = kind(random_state=0).fit(X, X["a"] + 100 * flag).feature_importances_
    assert shares[3] > 0.75  # of the variance it has 0.91


@pytest.mark.parametrize("kind", [ELMRegressor, AutoELMRegressor])
def test_outputs_count_by_how_well_they_are_explained_and_not_by_their_units(kind):
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(1500, 4)), rng.normal(size=(1500, 3))
    Y = (X[:, :3] * [1, 1, 0] + noise * [0.1, 0.1, 1]) * [1, 1e4, 1e8]
    shares = kind(max_nodes=40, random_state=0).fit(X, Y).feature_importances_
    np.testing.assert_allclose(shares, [0.5, 0.5, 0, 0], atol=0.05)


def test_the_base_follows_weights_and_a_stream():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    weights = np.where(X[:, 0] > 0, 20.0, 1)
    model = ELMRegressor(20, random_state=0).fit(X, X[:, 0], weights)
    assert model.explain(X[:1]).base_values == pytest.approx(
        np.average(X[:, 0], weights=weights), abs=0.1
    )
    model = ELMRegressor(20, random_state=0)
    for batch in np.split(X, 10)[:5] + np.split(X + 1, 10)[5:]:
        model.partial_fit(batch, batch[:, 0])
    assert model.explain(X[:1]).base_values == pytest.approx(0.5, abs=0.2)
