"""Columns of many categories: a weight for each, and none where they do not help."""

import pickle

import numpy as np
import pandas as pd
import pytest
from host_compiler import run_in_c
from model_zoo import fitted
from numpy.testing import assert_allclose
from sklearn.metrics import root_mean_squared_error as rmse
from test_export_onnx import run

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor, export


def names(prefix, codes):
    return [f"{prefix}{code * 7919 % 100_003:x}" for code in codes]


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.sampled(3)
def test_the_levels_of_150_series_are_reproduced(loss):
    rng = np.random.default_rng(0)
    levels, ids = rng.lognormal(3, 1, 150), np.arange(15_000) % 150
    X = pd.DataFrame({"id": names("s", ids), "x": rng.normal(size=len(ids))})
    y = levels[ids] * rng.normal(1, 0.01, len(ids))
    model = AutoELMRegressor(loss=loss, random_state=0).fit(X, y)
    assert np.median(np.abs(model.predict(X[:150]) / levels - 1)) < 0.01


def test_an_effect_of_two_columns_together_is_learned():
    model, X = fitted("auto-pairs")
    rng = np.random.default_rng(0)
    shop, size = rng.integers(50, size=1500), rng.integers(5, size=1500)
    truth = rng.normal(size=50)[shop] + rng.normal(size=(50, 5))[shop, size]
    assert rmse(truth, model.predict(X)) < 0.2 * truth.std()


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
def test_exports_agree_on_cells_that_have_no_weight(dtype, tmp_path):
    model, _ = fitted("auto-pairs")
    sizes, shops = [np.nan, -1, 0, 0.5, 3, 4, 7, 60], [np.nan, -1, 0, 17, 48]
    codes = np.stack(np.meshgrid(sizes, shops), axis=-1).reshape(-1, 2)
    expected = model.network_.predict_codes(codes)
    tolerance = {"float64": 1e-12, "float32": 1e-4, "int16": 1e-2}[dtype]
    assert_allclose(run_in_c(model, codes, tmp_path, dtype), expected, atol=tolerance)
    if dtype != "int16":
        (found,) = run(export.to_onnx(model, dtype=dtype), codes.astype(dtype))
        assert_allclose(found, expected[:, 0], atol=tolerance)


def inspections(n_shops, seed):
    """Shops are visited in several years. Big chains share a name, and score worse."""
    rng = np.random.default_rng(seed)
    shop = np.repeat(np.arange(n_shops), rng.geometric(0.15, n_shops))
    is_cafe, year = rng.random(n_shops) < 0.4, rng.integers(2005, 2020, len(shop))
    kinds = np.where(is_cafe, " cafe", " grill")[shop]
    X = pd.DataFrame({"name": np.char.add(names(f"n{seed}", shop), kinds), "year": year})
    y = rng.normal(0, 1, n_shops)[shop] + is_cafe[shop] + (year - 2012) / 10
    return X, y + rng.normal(0, 1, len(y)), shop


@pytest.mark.filterwarnings("ignore:.*mostly unknown")
@pytest.mark.parametrize("knows_groups", [False, True])
def test_unseen_shops_get_an_answer_from_their_words_and_the_other_columns(knows_groups):
    (X, y, shop), (X_new, y_new, _) = inspections(500, 0), inspections(500, 1)
    model = AutoELMRegressor(random_state=0).fit(X, y, groups=shop if knows_groups else None)
    predicted, is_cafe = model.predict(X_new), X_new.name.str.endswith("cafe")
    assert rmse(y_new, predicted) < 0.96 * rmse(y_new, np.full(len(y_new), y.mean()))
    seen = pd.Series(y).groupby(X.name.str.endswith("cafe")).mean()
    assert predicted[is_cafe].mean() - predicted[~is_cafe].mean() > (seen[True] - seen[False]) / 3
    assert model.columns_["name"][1::3] == ("category", None)
    assert model.columns_["name"].words
    if knows_groups:  # no name is known, so an export would have nothing to go by
        with pytest.raises(ValueError, match="'name' is read by its words"):
            export.to_c(model)


@pytest.mark.parametrize("kind", [AutoELMRegressor, AutoELMClassifier])
@pytest.mark.parametrize("n_ids", [60, 600, 10**9])
@pytest.mark.sampled(5)
def test_ids_that_do_not_help_are_dropped_with_their_names(n_ids, kind, tmp_path):
    rng = np.random.default_rng(n_ids)
    X = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["a", "b"])
    X["id"] = names("customer-", rng.integers(n_ids, size=3000))
    y = X.a * X.b + rng.normal(0, 0.5, 3000)
    model = kind(random_state=0).fit(X, y if kind is AutoELMRegressor else y > 0)
    assert model.columns_["id"].unused == "it does not help to predict y"
    assert not model.network_.categories[2]
    assert "sparse" not in repr(model.network_)
    growelm.save(model, tmp_path / "model")
    onnx = export.to_onnx(model, dtype="float64").SerializeToString()
    saved, c = (tmp_path / "model").read_bytes(), export.to_c(model).encode()
    for data in saved, pickle.dumps(model), onnx, c:
        assert b"customer" not in data


@pytest.mark.extended
def test_small_effects_of_ids_are_found_behind_a_large_one():
    rng = np.random.default_rng(0)
    ids, x = rng.integers(300, size=8000), rng.normal(size=8000)
    X, truth = pd.DataFrame({"id": names("", ids), "x": x}), 100 * x + rng.normal(size=300)[ids]
    y = truth + rng.normal(0, 0.3, 8000)
    model = AutoELMRegressor(2, random_state=0).fit(X[:6000], y[:6000])
    assert rmse(truth[6000:], model.predict(X[6000:])) < 0.3
