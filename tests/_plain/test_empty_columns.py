"""A column of zeros gets no feature, until a row fills it."""

import pickle
import tracemalloc

import numpy as np
import pytest
import reference as ref
from numpy.testing import assert_array_equal
from reference import assert_close
from scipy import sparse

import growelm
from growelm import ELMClassifier, ELMRegressor, ELMTransformer

COMPACT, Y = ref.regression(600)
FILLED = [1, 2, 4, 7, 8]
X = np.zeros((600, 12))
X[:, FILLED] = COMPACT


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"direct_links": True}, {"activation": "gaussian"}, {"scale_inputs": False}],
    ids=str,
)
def test_the_model_is_that_of_the_other_columns(held, parameters, tmp_path):
    growelm.save(ELMRegressor(20, random_state=0, **parameters).fit(held(X), Y), tmp_path / "m")
    model = growelm.load(tmp_path / "m")
    expected = ELMRegressor(20, random_state=0, **parameters).fit(COMPACT, Y)
    assert_close(model.predict(held(X + (X == 0))), expected.predict(COMPACT), 1e-7)
    shares = model.explain(held(X)).values
    assert_close(shares[:, FILLED], expected.explain(COMPACT).values, 1e-6)
    assert np.count_nonzero(shares.any(axis=(0, 2))) == 5
    assert_close(model.feature_importances_[FILLED], expected.feature_importances_, 1e-6)
    assert (model.n_features_in_, len(model.feature_importances_)) == (12, 12)


def test_the_exports_take_all_columns():
    runtime = pytest.importorskip("onnxruntime")
    model = ELMRegressor(10, alpha=1, random_state=0).fit(X, Y)
    for given in (None, X):
        session = runtime.InferenceSession(growelm.export.to_onnx(model, given).SerializeToString())
        assert_close(session.run(None, {"X": X.astype(np.float32)})[0], model.predict(X), 1e-4)
        assert "row of length 12" in growelm.export.to_c(model, dtype="int16", X=given)


def test_a_transformer_gives_back_the_empty_columns():
    model = ELMTransformer(30, random_state=0).fit(X)
    assert_close(model.inverse_transform(model.transform(X)), X, 0.05)


@pytest.mark.parametrize("held", ["dense", "sparse", "tensor"])
def test_an_empty_column_is_still_checked(held):
    model, bad = ELMRegressor(5).fit(X, Y), np.where(np.arange(12) == 5, np.nan, X)
    if held != "dense":
        bad = (
            sparse.csr_array(bad) if held == "sparse" else pytest.importorskip("torch").tensor(bad)
        )
    for method in (model.predict, model.explain):
        with pytest.raises(ValueError, match="NaN in column 5"):
            method(bad)
    with pytest.raises(ValueError, match="5 features"):
        model.network_.predict(COMPACT)


def test_a_far_value_is_told_by_its_own_column():
    model = ELMRegressor(5).fit(X, Y)
    for held in (np.asarray, sparse.csr_array):
        with pytest.warns(growelm.DataWarning, match="Column 7 has values far"):
            model.predict(held(X * np.where(np.arange(12) == 7, 1e6, 1)))


@pytest.mark.parametrize("how", ["partial_fit", "warm_start"])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"direct_links": True}, {"direct_links": True, "alpha": 0}, {"activation": "gaussian"}],
    ids=str,
)
def test_a_column_that_fills_later_is_learned(how, parameters, tmp_path):
    late = X.copy()
    late[300::3, [0, 5]] = 1000 * (np.random.default_rng(0).random((100, 2)) < 0.5)
    y = Y + late[:, 5] / 200
    model = ELMRegressor(60, warm_start=True, random_state=0, **parameters).fit(late[:300], y[:300])
    if how == "partial_fit":
        model.partial_fit(sparse.csr_array(late[300:450]), y[300:450])
        growelm.save(model, tmp_path / "m")
        model = growelm.load(tmp_path / "m").partial_fit(late[450:], y[450:])
    else:
        model.fit(late, y)
    ref.assert_is_one_solve(model, late, y, tolerance=1e-6)
    without = late * (np.arange(12) != 5)
    effect = (model.predict(late) - model.predict(without))[late[:, 5] > 0].mean()
    assert (2 if "activation" in parameters else 4) < effect < 6


def test_a_table_of_zeros_gives_the_mean():
    model = ELMRegressor(5).fit(0 * X, Y)
    assert_close(model.predict(0 * X), np.full(600, Y.mean()))


@pytest.mark.no_sanitizer
def test_a_million_hashed_columns(tmp_path):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(2000), 20), rng.integers(2**20, size=40_000)
    wide, y = sparse.csr_array((np.ones(40_000), places), (2000, 2**20)), rng.integers(2, size=2000)
    tracemalloc.start()
    model = ELMClassifier(10, n_candidates=2, random_state=0).fit(wide, y)
    growelm.save(model, tmp_path / "m")
    assert_array_equal(growelm.load(tmp_path / "m").predict(wide), model.predict(wide))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.network_.weights) == len(np.unique(places[1]))
    assert max((tmp_path / "m").stat().st_size, len(pickle.dumps(model))) < 2**24
    assert peak < 2**27
