"""Exported C in float32 and in integers."""

import re
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
from host_compiler import WARNINGS, quietly_to_c, run_in_c
from model_zoo import MAKERS, fitted, network_of, rows
from random_networks import by_hand, random_network

from growelm import AutoELMRegressor, ELMRegressor
from growelm._model.network import network_from
from growelm._model.terms import Linear
from growelm.export import PrecisionWarning, to_c

NARROW = "float32", "int16"
pytestmark = pytest.mark.filterwarnings("ignore::growelm.DataWarning")


def numbers_in(source, array):
    return np.array(
        re.search(rf"_{array}\[\d+\] \w+ = {{(.*?)}}", source, re.S)[1].replace("f", "").split(","),
        float,
    )


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.sampled(5)
def test_it_agrees_with_predict(name, dtype, tmp_path):
    model, X = fitted(name)
    network = network_of(model)
    codes = network.codes(X).astype(np.float32)
    expected = network.predict_codes(codes)
    error = np.abs(run_in_c(model, codes, tmp_path, dtype) - expected)
    share = 1e-4 if dtype == "float32" or name.startswith("budget") else 1e-2
    assert (error <= share * expected.std(axis=0) + 1e-6 * np.abs(expected)).all()


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.sampled(12)
def test_any_mixture_of_parts_agrees_and_survives_any_input(seed, tmp_path):
    network, X = random_network(seed)
    X = X if network._layers.encoding.takes_missing else np.nan_to_num(X)
    expected = network._layers.run("predict", X)
    wild = np.random.default_rng(seed).choice([3e38, -3e38, 1e20, -1e9, 1e-40, 0], X.shape)
    for dtype, tolerance in ("float64", 1e-9), ("float32", 2e-4), ("int16", 3e-3):
        outputs = run_in_c(network, np.vstack([X, wild]), tmp_path, dtype)
        np.testing.assert_allclose(outputs[: len(X)], expected, tolerance, tolerance)
    assert np.isfinite(outputs).all()


@pytest.mark.parametrize("dtype", ["float64", *NARROW])
def test_it_is_also_cpp_and_two_models_share_a_file(dtype, tmp_path):
    names = "auto-times", "auto-boxes", "budget-poisson", "network-gaussian", "network-sine"
    sources = [quietly_to_c(fitted(name)[0], f"m{i}", dtype=dtype) for i, name in enumerate(names)]
    (tmp_path / "all.cpp").write_text("".join(sources))
    subprocess.run(["c++", "-std=c++11", *WARNINGS, "-c", "all.cpp"], cwd=tmp_path, check=True)
    assert ("double" in "".join(sources)) == (dtype == "float64")


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu", "sine", "gaussian"])
@pytest.mark.sampled(5)
def test_the_largest_sums_do_not_overflow_and_far_inputs_saturate(activation, tmp_path):
    network = by_hand(np.full((601, 600), 0.999), np.full((600, 1), 0.999), activation)
    x = np.outer([1e4, 1e30, 3e38, -1e4, -3e38], np.ones(600))
    outputs = run_in_c(network, x, tmp_path, "int16")[:, 0]
    assert outputs[0] == outputs[1] == outputs[2] and outputs[3] == outputs[4]
    if activation == "relu":
        assert outputs[0] > 600 * 600 * 60 and abs(outputs[3]) < 100
    elif activation != "sine":
        np.testing.assert_allclose(outputs, network.predict(x)[:, 0], atol=0.05)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("name", ["regressor-relu", "regressor-sigmoid", "no-nodes"])
def test_a_row_that_predict_refuses_gives_nan(name, dtype, tmp_path):
    codes = np.array([[np.nan, 5, 0], [0, np.inf, 0], [0, 5, -np.inf], [0, 1e6, 0]])
    outputs = run_in_c(fitted(name)[0], codes, tmp_path, dtype)
    assert np.isnan(outputs[:, 0]).tolist() == [True, True, True, False]


@pytest.mark.parametrize("dtype", NARROW)
def test_zeros_and_unused_features_are_not_stored(dtype):
    rng = np.random.default_rng(0)
    nodes = rng.uniform(0.5, 1, (41, 30)) * (rng.random((41, 30)) < 0.2)
    nodes[20:40] = 0
    source = quietly_to_c(by_hand(nodes, rng.uniform(1, 2, (30, 1))), dtype=dtype)
    assert numbers_in(source, "column").tolist() == np.flatnonzero(nodes[:-1].any(axis=1)).tolist()
    weights = numbers_in(source, "weights")
    assert weights.all() and len(weights) == np.count_nonzero(nodes[:-1])
    assert f"multiply-adds: {len(weights) + nodes[:-1].any(axis=0).sum()} a row" in source


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(("n_linked", "n_stored"), [(1, 1), (6, 6), (39, 40)])
def test_links_skip_their_zero_rows_where_that_saves_bytes(n_linked, n_stored, dtype, tmp_path):
    rng = np.random.default_rng(0)
    links = rng.uniform(0.5, 1, (40, 2)) * (rng.permutation(40) < n_linked)[:, None]
    layers = by_hand(rng.normal(size=(41, 3)), rng.normal(size=(3, 2)))._layers
    network, x = (
        network_from(layers.changed(terms=[Linear(links), layers.nodes])),
        rng.normal(size=(20, 40)),
    )
    np.testing.assert_allclose(run_in_c(network, x, tmp_path, dtype), network.predict(x), atol=3e-3)
    assert len(numbers_in(quietly_to_c(network, dtype=dtype), "links")) == 2 * n_stored


@pytest.mark.parametrize(
    "model",
    [
        ELMRegressor(300, random_state=0),
        ELMRegressor(60, activation="gaussian", scale_inputs=False, random_state=0),
        ELMRegressor(60, scale_inputs=False, sampler="data", random_state=0),
        AutoELMRegressor(2, random_state=0),
    ],
)
def test_integers_keep_an_ordinary_model_within_a_percent(model, tmp_path):
    X = np.random.default_rng(0).normal(size=(1500, 3)) * 30 + 10
    y = np.sin(X[:, 0] / 30) + X[:, 1] * X[:, 2] / 1000
    model.fit(X[:1000], y[:1000])
    error = run_in_c(model, X[1000:], tmp_path, "int16")[:, 0] - model.predict(X[1000:])
    assert np.sqrt(np.mean(error**2)) < 0.01 * y.std()


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize(
    ("x_shift", "y_shift", "y_scale", "cause"),
    [
        (1e8, 0, 1, "Column 0 lies too far"),
        (0, 1e7, 1, "outputs lie too far"),
        (0, 0, 1e60, "overflows"),
        (0, 0, 1e-60, "underflows"),
    ],
)
def test_it_warns_where_the_error_is_real(x_shift, y_shift, y_scale, cause, dtype, tmp_path):
    X, y, _ = rows()
    X = X / X.std(axis=0) + [x_shift, 0, 0]
    model = ELMRegressor(20, random_state=0).fit(X, y * y_scale + y_shift)
    with pytest.warns(PrecisionWarning, match=f"In {dtype} .*{cause}") as caught:
        to_c(model, dtype=dtype, X=X)
    assert [each.filename for each in caught] == [__file__]
    error = run_in_c(model, X, tmp_path, dtype)[:, 0] - model.predict(X)
    assert not np.abs(error).max() < 0.01 * y_scale


@pytest.mark.parametrize("dtype", NARROW)
def test_it_warns_of_weights_that_cancel(dtype):
    x = np.linspace(-10, 10, 400)[:, None]
    model = ELMRegressor(40, n_candidates=1, alpha=0, random_state=0).fit(x, np.sinc(x[:, 0]))
    assert np.abs(model.network_.coef).max() > 1e5
    with pytest.warns(PrecisionWarning, match="larger alpha"):
        to_c(model, dtype=dtype)


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("name", ["two-outputs", "three-classes", "auto-poisson", "budget-classes"])
def test_it_is_silent_on_an_ordinary_model(name, dtype):
    model, X = fitted(name)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert to_c(model, dtype=dtype) and to_c(model, dtype=dtype, X=X)


def test_it_warns_of_times_in_a_small_model_that_has_no_trend(tmp_path):
    seconds = np.random.default_rng(0).integers(0, 60 * 86400, 2000)
    X = pd.DataFrame({"when": pd.to_datetime(1.7e9 + seconds, unit="s")})
    model = AutoELMRegressor(1, max_bytes=1500, random_state=0).fit(X, X.when.dt.hour % 12)
    assert model.network_._layers.encoding.dials[:, 4].all()
    outputs = run_in_c(model, model.network_.codes(X), tmp_path, "int16")[:, 0]
    assert np.abs(outputs - model.predict(X)).max() > 0.2
    with pytest.warns(PrecisionWarning, match="times of column 'when'"):
        to_c(model, dtype="int16")


@pytest.mark.parametrize("is_given", [False, True])
def test_it_warns_of_one_far_row_that_saturates(is_given, tmp_path):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    X[1234, 0] = 1e7
    model = ELMRegressor(20, activation="relu", scale_inputs=False, random_state=0).fit(X, X[:, 0])
    error = run_in_c(model, X[1230:1240], tmp_path, "int16")[:, 0] - model.predict(X[1230:1240])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        to_c(model, dtype="int16", X=X if is_given else None)
    assert np.abs(error).max() < 1e7 * 4e-3 or caught


def test_unscaled_inputs_are_named_as_the_cause():
    X, y, _ = rows()
    model = ELMRegressor(60, scale_inputs=False, sampler="data", random_state=0).fit(X, y)
    with pytest.warns(PrecisionWarning, match="scale_inputs=True"):
        to_c(model, dtype="int16")


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="dtype must be one of"):
        to_c(fitted("no-nodes")[0], dtype="int8")
    with pytest.raises(ValueError, match="3 features"):
        to_c(fitted("no-nodes")[0], dtype="int16", X=np.ones((4, 2)))
    with pytest.raises(ValueError, match="at most 65535 nodes"):
        to_c(by_hand(np.ones((2, 2**16)), np.ones((2**16, 1))), dtype="int16")
