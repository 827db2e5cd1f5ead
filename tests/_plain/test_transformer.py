"""`ELMTransformer`."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reference as ref
from model_zoo import assert_same, transformer
from reference import assert_close
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import estimator_checks

import growelm
from growelm import ELMRegressor, ELMTransformer

X = ref.regression(400, 6)[0]
MODEL = ELMTransformer(12, alpha=0.01, random_state=0)


def test_it_is_a_regression_of_the_scaled_columns_on_themselves():
    model, scaled = clone(MODEL).fit(X), (X - X.mean(0)) / X.std(0)
    H = model.transform(X)
    assert_close(H, ELMRegressor(12, alpha=0.01, random_state=0).fit(X, scaled).network_.hidden(X))
    assert_close(model.inverse_transform(H), ref.fitted_values(H, X, 0.01))
    assert_close(model.train_error_path_[-1], ref.rmse(model.inverse_transform(H), X))


def test_units_do_not_matter():
    moved = X * [1, 3, 1e-6, 1e6, 1, 2] + 50
    assert_close(clone(MODEL).fit_transform(moved), clone(MODEL).fit_transform(X), 1e-6)


@pytest.mark.parametrize(
    "check",
    [
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
    ],
)
@pytest.mark.filterwarnings("ignore:X .* feature names")
def test_names_and_outputs(check):
    getattr(estimator_checks, f"check_{check}")("ELMTransformer", MODEL)


@pytest.mark.parametrize("held", [sparse.csr_array, lambda X: da.from_array(X, (150, 6))])
def test_other_sources(held):
    rows = X * (X > 1)
    model, dense = clone(MODEL).fit(held(rows)), clone(MODEL).fit(rows)
    ref.assert_same_model(model, dense, rows)
    assert_close(np.asarray(model.transform(held(rows))), dense.transform(rows))


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_array])
def test_batches_go_on_after_a_file(held, tmp_path):
    model = clone(MODEL)
    for first in range(0, 400, 50):
        growelm.save(
            model.partial_fit(held(X[first : first + 50])), tmp_path / "model.elm", keep_rows=True
        )
        model = growelm.load(tmp_path / "model.elm")
    ref.assert_is_one_solve(model, X, X)


def test_a_file_keeps_all_of_it(tmp_path):
    model, frame = transformer()
    growelm.save(model.set_output(transform="pandas"), tmp_path / "model.elm")
    loaded = growelm.load(tmp_path / "model.elm")
    assert_same(model, loaded)
    pd.testing.assert_frame_equal(loaded.transform(frame), model.transform(frame))
    assert list(loaded.truncate(2).transform(frame)) == ["elmtransformer0", "elmtransformer1"]
    assert_close(loaded.inverse_transform(loaded.transform(frame)), model.network_.predict(frame))


def test_no_nodes_give_the_mean_back():
    model = clone(MODEL).fit(X).truncate(0)
    assert_close(model.inverse_transform(model.transform(X[:3])), np.tile(X.mean(0), (3, 1)))


def test_refusals():
    model = clone(MODEL).fit(X)
    with pytest.raises(ValueError, match="each of the 12 nodes"):
        model.inverse_transform(X)
    for export in growelm.export.to_c, growelm.export.to_onnx:
        with pytest.raises(TypeError, match="Export its network_"):
            export(model)


def test_inverse_transform_checks_its_columns():
    rows = np.random.default_rng(0).normal(size=(100, 4))
    model = ELMTransformer(6, random_state=0).set_output(transform="pandas").fit(rows)
    hidden = model.transform(rows)
    np.testing.assert_allclose(*map(model.inverse_transform, (hidden, hidden.to_numpy())))
    with pytest.raises(ValueError, match="order"):
        model.inverse_transform(hidden.iloc[:, ::-1])
