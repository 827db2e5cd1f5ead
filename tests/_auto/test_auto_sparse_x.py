"""A sparse X, and a multi-label y, for the automatic estimators."""

import functools
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from host_compiler import run_in_c
from model_zoo import assert_same
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, normalize
from telling import small
from test_export_onnx import run

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor, export


def counts(n, width=1000, seed=0):
    """Fifteen words a row, and the sum of their effects."""
    rng, chances = np.random.default_rng(seed), 1 / np.arange(10, 1010)
    words = rng.choice(1000, (n, 15), p=chances / chances.sum())
    places = np.repeat(np.arange(n), 15), words.ravel() * (width // 1000)
    effects = np.random.default_rng(9).normal(0, 0.6, 1000)
    return sparse.csr_array((np.ones(15 * n), places), (n, width)), effects[words].sum(axis=1)


@functools.cache
def on_counts():
    return small().fit(*counts(2000))


@pytest.mark.extended
def test_classes_are_told_as_well_as_by_a_tuned_linear_model():
    X, sums = counts(5000)
    X, y = normalize(X), np.random.default_rng(0).logistic(sums) > 0
    tuned = LogisticRegressionCV(Cs=[1, 2, 4, 8, 16], scoring="neg_log_loss")
    ours, theirs = (
        log_loss(y[3000:], model.fit(X[:3000], y[:3000]).predict_proba(X[3000:]))
        for model in (AutoELMClassifier(random_state=0), tuned)
    )
    assert ours < 1.02 * theirs


def test_a_one_hot_pipeline_learns_its_ids_its_curves_and_its_gaps():
    rng = np.random.default_rng(0)
    ids, x, is_gap = rng.integers(300, size=5000), rng.normal(size=5000), rng.random(5000) < 0.1
    y = rng.normal(size=300)[ids] + np.where(is_gap, 3, np.cos(2 * x)) + rng.normal(0, 0.1, 5000)
    X = pd.DataFrame({"id": ids, "x": np.where(is_gap, np.nan, x)})
    one_hot = make_column_transformer((OneHotEncoder(), ["id"]), remainder="passthrough")
    model = make_pipeline(one_hot, AutoELMRegressor(2, random_state=0)).fit(X[:4000], y[:4000])
    assert sparse.issparse(one_hot.transform(X))
    assert model.score(X[4000:], y[4000:]) > 0.98


@pytest.mark.parametrize("n_ids", [20, 40, 150])
@pytest.mark.sampled(3)
def test_one_hot_rows_that_recur_are_learned(n_ids):
    rng = np.random.default_rng(0)
    ids, classes = rng.integers(n_ids, size=3000), rng.random(n_ids) < 0.5
    X = sparse.csr_array(np.eye(n_ids)[ids])
    assert AutoELMClassifier(2, random_state=0).fit(X, classes[ids]).score(X, classes[ids]) == 1


def test_wild_cells_and_stray_gaps_do_little_harm():
    (X, y), (X_val, y_val), (X_new, y_new) = (counts(2000, seed=seed) for seed in range(3))
    clean = small().fit(X, y, X_val=X_val, y_val=y_val).score(X_new, y_new)
    for rows in X, X_val, X_new:
        rows.data[7::6000], rows.data[11::600] = 1e6, np.nan
    assert small().fit(X, y, X_val=X_val, y_val=y_val).score(X_new, y_new) > clean - 0.04


@pytest.mark.extended
def test_noise_in_many_columns_is_not_learned():
    (X, _), (X_new, _) = counts(600), counts(600, seed=1)
    noise = np.random.default_rng(0).normal(size=(4, 600))
    models = [AutoELMRegressor(random_state=0).fit(X, y) for y in noise]
    assert np.mean([model.predict(X_new).var() for model in models]) < 0.01
    assert np.mean([model.validation_error_ for model in models]) > 0.97 * noise.std()


@pytest.mark.extended
def test_a_million_columns_are_never_made_dense(tmp_path):
    X, y = counts(2000, 2**20)
    tracemalloc.start()
    model = small().fit(X, y)
    growelm.save(model, tmp_path / "model")
    predicted, importances = model.predict(X), model.feature_importances_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert (tmp_path / "model").stat().st_size < 500e3
    assert np.corrcoef(predicted, y)[0, 1] > 0.98
    assert importances[:: 2**20 // 1000].sum() == pytest.approx(1)


def test_every_container_and_a_file_give_one_answer(tmp_path):
    model, (X, y) = on_counts(), counts(300, seed=1)
    expected, network = model.predict(X), model.network_
    assert model.score(X, y) > RidgeCV().fit(*counts(2000)).score(X, y) - 0.02
    for rows in sparse.coo_matrix(X), X.tocsc().astype(np.int8), X.toarray():
        assert_allclose(model.predict(rows), expected)
    assert_allclose(network.predict(X[[0]].toarray())[0], expected[0])
    assert_allclose((network.hidden(X) @ network.coef + network.intercept)[:, 0], expected)
    assert_allclose(model.predict_interval(X).mean(axis=1), expected, atol=2)
    growelm.save(model, tmp_path / "model")
    assert_same(model, growelm.load(tmp_path / "model"))
    assert_allclose(small().fit(X[::-1], y[::-1]).predict(X), small().fit(X, y).predict(X))
    blocks = da.from_array(sparse.csr_matrix(X), (100, -1), asarray=False)
    assert_allclose(model.predict(blocks).compute(), expected)
    assert_allclose(small().fit(blocks, y).predict(X), small().fit(X, y).predict(X))


def test_explanations_and_importances_cover_every_column():
    model, X = on_counts(), counts(2000)[0]
    found = model.explain(X)
    assert_allclose((found.base_values + found.values.sum(axis=1))[:, 0], model.predict(X))
    assert found.base_values[0] == pytest.approx(model.predict(X).mean(), abs=0.15)
    variances = found.values[:, :, 0].var(axis=0)
    assert np.abs(model.feature_importances_ - variances / variances.sum()).sum() < 0.15


@pytest.mark.filterwarnings("error::growelm.export.PrecisionWarning")
def test_exports_take_dense_rows(tmp_path):
    model, X = on_counts(), counts(40, seed=1)[0].toarray()
    X[0, [0, 999]], X[1, 300:310] = np.nan, 1e3
    expected = model.predict(X)
    assert_allclose(run_in_c(model, X, tmp_path)[:, 0], expected)
    assert_allclose(run(export.to_onnx(model), X.astype(np.float32))[0], expected, atol=1e-4)
    with pytest.raises(ValueError, match=r"int16.*sparse X"):
        export.to_c(model, dtype="int16")


def test_given_validation_rows_may_be_sparse_or_dense():
    (X, y), (X_val, y_val) = counts(1500), counts(400, seed=1)
    a, b = (small().fit(X, y, X_val=each, y_val=y_val) for each in (X_val, X_val.toarray()))
    assert_array_equal(a.predict(X), b.predict(X))
    assert a.score(X_val, y_val) > 0.7


def test_what_a_sparse_x_cannot_be_is_refused_by_name():
    X, y = counts(100)
    for name, value in ("max_bytes", 2000), ("column_kinds", {0: "category"}):
        with pytest.raises(ValueError, match=f"A sparse X takes .*{name}"):
            small(**{name: value}).fit(X, y)
    with pytest.raises(ValueError, match="the limit is 16,777,216"):
        small().fit(sparse.csr_array((100, 2**31)), y)
    X.data[-1] = np.inf
    for ask in lambda: small().fit(X, y), lambda: on_counts().predict(X):
        with pytest.raises(ValueError, match=f"infinity in column {X.indices[-1]}"):
            ask()


def test_columns_of_an_earlier_fit_do_not_linger():
    X, y = counts(100)
    assert not hasattr(small().fit(X[:, :3].toarray(), y).fit(X, y), "columns_")


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array, pd.DataFrame])
@pytest.mark.sampled(3)
def test_each_label_gets_its_own_probability(held):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 4))
    logits = np.c_[3 * X[:, 0], 3 * X[:, 0] * X[:, 1], 3 * X[:, 2] - 6, 0 * X[:, 0] - 1]
    y = np.c_[rng.random(logits.shape) < expit(logits), np.zeros(5000)].astype(int)
    model = AutoELMClassifier(random_state=0).fit(X[:3000], held(y[:3000]))
    chances, X, y = model.predict_proba(X[3000:]), X[3000:], y[3000:]
    for found, own, truth in zip(chances.T, y.T, expit(logits[3000:]).T, strict=False):
        assert log_loss(own, found) < log_loss(own, truth) + 0.03
    assert chances[:, 4].max() < 0.01
    assert_allclose(chances, expit(model.decision_function(X)))
    assert_array_equal(model.predict(X), chances > 0.5)
    assert model.classes_.tolist() == [0, 1, 2, 3, 4]
    assert model.validation_error_ == pytest.approx(1 - model.score(X, y), abs=0.04)
    assert model.validation_loss_ == pytest.approx(log_loss(y.ravel(), chances.ravel()), rel=0.1)


def test_labels_of_a_sparse_x_on_dask():
    X, sums = counts(2500)
    y = np.c_[sums > 0, X[:, [3]].toarray() > 0]
    blocks = da.from_array(sparse.csr_matrix(X[:2000]), (700, -1), asarray=False)
    model = AutoELMClassifier(2, random_state=0).fit(blocks, da.from_array(y[:2000], (700, -1)))
    assert ((model.predict(X[2000:]) == y[2000:]).mean(axis=0) > [0.75, 0.99]).all()
    with pytest.raises(ValueError, match="takes no class_weight"):
        AutoELMClassifier(class_weight="balanced").fit(X, y)
