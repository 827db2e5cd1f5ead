"""Monotone columns hold for any row: by brute force, on random tables whose y breaks them."""

import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from host_compiler import run_in_c
from scipy import sparse
from scipy.optimize import lsq_linear
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto import recipe

pytestmark = pytest.mark.filterwarnings("ignore::growelm.DataWarning")  # rows far out
SETTINGS = [
    {},
    {"loss": "poisson"},
    {"loss": "quantile", "quantile": [0.2, 0.8]},
    {"max_bytes": 1500},
    {"classes": True},
    {"classes": True, "max_bytes": 1200},
    {"loss": "quantile", "quantile": [0.2, 0.8], "max_bytes": 2500},
    {"loss": "absolute_error", "max_nodes": 40},
]


def random_table(rng, n):
    """Each constrained column has a trend, with waves, steps and interactions against it."""
    z, shop = rng.normal(size=(n, 4)), rng.integers(30, size=n)
    signs = dict(zip(["plain", "tailed", "count"], rng.choice([-1, 1], 3).tolist(), strict=True))
    y = z[:, :3] @ list(signs.values()) + 2 * np.sin(3 * z[:, 0]) + z[:, 1] * z[:, 3]
    y += 2 * (z[:, 2] * z[:, 0] > 0.3) + rng.normal(size=(30, 2))[shop, 1 * (z[:, 2] > 0)]
    columns = z[:, 0], np.exp(2 * z[:, 1]), np.rint(2 * z[:, 2]).clip(-4) + 4, z[:, 3]
    frame = pd.DataFrame(dict(zip([*signs, "free"], columns, strict=True)))
    frame = frame.mask(rng.random(frame.shape) < 0.03).assign(shop=[f"s{k}" for k in shop])
    return frame, y + rng.normal(0, 0.2, n), signs


def assert_monotone(predict, codes, signs, rng, tolerance=1e-9):
    """Along each column, through training's values and far beyond, from rows near and far."""
    starts = np.vstack([codes[:15], codes[15:30] * [*rng.normal(0, 5, codes.shape[1] - 1), 1]])
    for j, sign in enumerate(signs.values()):
        known = rng.choice(codes[~np.isnan(codes[:, j]), j], 40)
        values = np.sort(np.r_[known, known * rng.normal(0, 10, 40)])
        rows = np.repeat(starts, len(values), axis=0)
        rows[:, j] = np.tile(values, len(starts))
        found = sign * predict(rows).reshape(len(starts), len(values), -1).astype(float)
        assert (np.diff(found, axis=1) >= -tolerance * np.abs(found).max(axis=1)[:, None]).all()


def fit(frame, y, classes=False, **parameters):
    model = (AutoELMClassifier if classes else AutoELMRegressor)(2, random_state=0, **parameters)
    y = np.exp(y / 4) if parameters.get("loss") == "poisson" else y > 1 if classes else y
    return model.fit(frame, y)


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.sampled(4)
def test_constraints_hold_on_random_tables_and_rows(seed):
    rng = np.random.default_rng(seed)
    frame, y, signs = random_table(rng, rng.choice([150, 1500]))
    network = fit(frame, y, monotonic_cst=signs, **SETTINGS[seed % len(SETTINGS)]).network_
    assert_monotone(network.predict_codes, network.codes(frame), signs, rng)
    assert np.corrcoef(network.predict(frame)[:, 0], y)[0, 1] > 0.4


def test_the_check_fails_without_constraints():
    frame, y, signs = random_table(rng := np.random.default_rng(0), 500)
    network = fit(frame, y).network_
    with pytest.raises(AssertionError):
        assert_monotone(network.predict_codes, network.codes(frame), signs, rng)


@pytest.mark.parametrize("seed", [0, 2, 3])
@pytest.mark.sampled(3)
@pytest.mark.no_sanitizer
@pytest.mark.filterwarnings("ignore::growelm.export.PrecisionWarning")
def test_constraints_hold_in_the_exports(seed, tmp_path):
    frame, y, signs = random_table(rng := np.random.default_rng(seed), 600)
    model = fit(frame, y, monotonic_cst=signs, **SETTINGS[seed])
    codes = model.network_.codes(frame)
    session = onnxruntime.InferenceSession(growelm.export.to_onnx(model).SerializeToString())
    assert_monotone(lambda x: session.run(None, {"X": np.float32(x)})[0], codes, signs, rng, 1e-5)
    assert_monotone(lambda x: run_in_c(model, x, tmp_path, "int16"), codes, signs, rng, 1e-5)


@pytest.mark.extended
def test_constraints_hold_with_deep_trees_on_dask(monkeypatch):
    monkeypatch.setattr(recipe, "LONG_TABLE", 5000)
    frame, y, signs = random_table(rng := np.random.default_rng(0), 30_000)
    y += 2 * rng.normal(size=300)[(frame.free.fillna(0) * 30).astype(int)]
    lazy = dd.from_pandas(frame.assign(y=y), npartitions=3)
    network = fit(lazy[list(frame)], lazy.y, monotonic_cst=signs).network_
    assert "deep trees" in repr(network)
    assert_monotone(network.predict_codes, network.codes(frame), signs, rng)


def test_a_time_is_monotone_through_its_cycles():
    hours, rng = np.arange(0, 2000, 2), np.random.default_rng(0)
    frame = pd.DataFrame({"when": pd.Timestamp("2024") + pd.to_timedelta(hours, "h")})
    y = np.sin(hours * np.pi / 12) - hours / 500 + rng.normal(0, 0.1, 1000)
    predicted = fit(frame, y, monotonic_cst={"when": -1}).predict(frame)
    assert np.diff(predicted).max() < 1e-12 and np.ptp(predicted) > 3


def test_the_weights_are_those_of_bounded_least_squares():
    """Column 1 stands in for column 0 unless it is held at zero, so to clip would be far off."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3)) @ [[1, 0.8, 0], [0, 0.6, 0], [0, 0, 1]]
    y = X @ [2, -1, 1] + rng.normal(0, 0.1, 4000)
    best = lsq_linear(X, y, (0, np.inf)).x
    predicted = fit(X, y, monotonic_cst=[1, 1, 1]).predict(X)
    assert root_mean_squared_error(X @ best, predicted) < 0.1


def test_it_beats_boosted_trees_under_the_same_constraints():
    frame, y, signs = random_table(np.random.default_rng(1), 5000)
    frame = frame.astype({"shop": "category"})
    with threadpool_limits(1):
        trees = HistGradientBoostingRegressor(monotonic_cst=signs).fit(frame[:2000], y[:2000])
        default = AutoELMRegressor(random_state=0, monotonic_cst=signs)
        models = default.fit(frame[:2000], y[:2000]), trees
        ours, theirs = (root_mean_squared_error(y[2000:], m.predict(frame[2000:])) for m in models)
    assert ours < theirs


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"shop": 1}, "'shop', which is read as a category"),
        ({"age": 1}, "monotonic_cst names 'age'"),
        ({"plain": 1, 0: -1}, "'plain' two signs"),
        ({"plain": 2}, "-1, 0 or 1"),
        ("plain", "-1, 0 or 1"),
        ([1, 0], "2 entries, but X has 5"),
    ],
)
def test_bad_constraints_are_named(constraints, message):
    with pytest.raises(ValueError, match=message):
        fit(*random_table(np.random.default_rng(0), 100)[:2], monotonic_cst=constraints)


def test_constraints_in_a_series_go_by_its_index_and_are_saved(tmp_path):
    frame, y, signs = random_table(np.random.default_rng(0), 200)
    first, second = (
        AutoELMRegressor(1, max_nodes=20, monotonic_cst=each, random_state=0).fit(frame, y)
        for each in (signs, pd.Series(signs)[::-1])
    )
    growelm.save(second, tmp_path / "model")
    loaded = growelm.load(tmp_path / "model")
    assert loaded.monotonic_cst == signs
    np.testing.assert_array_equal(loaded.predict(frame), first.predict(frame))


def test_a_series_of_booleans_is_saved_as_rising_or_free(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((100, 2)), columns=["a", "b"])
    model = AutoELMRegressor(1, monotonic_cst=pd.Series({"a": True, "b": False}), random_state=0)
    growelm.save(model.fit(frame, frame.b - frame.a), tmp_path / "model")
    loaded = growelm.load(tmp_path / "model")
    assert loaded.monotonic_cst == {"a": 1, "b": 0}
    assert (loaded.predict(frame.assign(a=1.0)) >= loaded.predict(frame.assign(a=0.0))).all()


def test_three_classes_and_a_sparse_x_are_refused():
    with pytest.raises(ValueError, match="two classes"):
        AutoELMClassifier(monotonic_cst=[1] * 3).fit(np.eye(3), [0, 1, 2])
    with pytest.raises(ValueError, match="monotonic_cst"):
        AutoELMRegressor(monotonic_cst=[1] * 3).fit(sparse.eye(3).tocsr(), [0, 1, 2])
