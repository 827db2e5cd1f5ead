"""Dask collections give the in-memory model, however they are chunked."""

import numpy as np
import pandas as pd
import pytest
import reference as ref
from reference import assert_close, assert_same_model
from sklearn.base import clone
from sklearn.metrics import r2_score

from growelm import ELMClassifier, ELMRegressor

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.filterwarnings("ignore:Dask currently has limited support")


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def of_unknown_size(array, chunks=130):
    lazy = da.from_array(array, chunks=(chunks, *array.shape[1:]))
    return lazy[da.ones(len(array), dtype=bool, chunks=chunks)]


def in_rows(*sizes):
    return lambda array: da.from_array(array, chunks=(sizes, *array.shape[1:]))


CHUNKINGS = {
    "one chunk": in_rows(600),
    "uneven": in_rows(1, 2, 450, 147),
    "empty chunks": in_rows(0, 300, 0, 0, 300, 0),
    "a deep tree": in_rows(*[30] * 20),
    "split columns": lambda array: da.from_array(array, chunks=(250, 1)[: array.ndim]),
    "unknown sizes": of_unknown_size,
}


@pytest.mark.parametrize("chunking", CHUNKINGS)
@pytest.mark.parametrize("others", ["alike", "chunked otherwise", "in memory"])
def test_any_chunking_gives_the_in_memory_model(chunking, others):
    X, Y = ref.regression(600, outputs=2)
    w = ref.row_weights(600)
    w[:3] = 0  # whole chunks of no weight
    chunk = CHUNKINGS[chunking]
    other = {"alike": chunk, "chunked otherwise": in_rows(77, 0, 523), "in memory": np.asarray}
    model = ELMRegressor(20, random_state=0).fit(chunk(X), other[others](Y), other[others](w))
    assert_same_model(model, clone(model).fit(X, Y, w), X)
    assert_close(model.predict(chunk(X)).compute(), model.predict(X), 1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "qr"},
        {"solver": "cholesky", "alpha": 0, "n_candidates": 1},
        {"sampler": "data"},
        {"activation": "gaussian", "fit_intercept": False},
        {"activation": "relu", "scale_inputs": False, "solver": "qr", "fit_intercept": False},
        {"target_error": 0.7, "step": 4},
        {"n_candidates": 500, "max_nodes": 3},
        {"dtype": "float32", "n_candidates": 1},
    ],
    ids=str,
)
def test_settings(settings):
    X, y = ref.regression(600)
    chunk = CHUNKINGS["uneven"]
    model = ELMRegressor(40, random_state=0).set_params(**settings).fit(chunk(X), chunk(y))
    assert_same_model(model, clone(model).fit(X, y), X, 1e-3 if "dtype" in settings else 1e-8)
    assert model.predict(chunk(X)).shape == (600,)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "settings", [{"class_weight": "balanced"}, {"target_error": 0.25}], ids=str
)
def test_frames_with_text_labels_that_no_one_partition_has_all_of(classes, settings):
    X, index = ref.classification(600, classes)
    frame = pd.DataFrame(X, columns=list("abcde")).astype({"b": "int32", "c": "Float64"})
    frame = frame.assign(d=frame.d > 1, w=ref.row_weights(600))
    frame = frame.assign(label=np.array(["x", "yy", "zzz"])[index]).sort_values("label")
    lazy = dd.from_pandas(frame.assign(row=range(600)).reset_index(drop=True), npartitions=5)
    lazy, frame = lazy[lazy.row >= 130], frame[130:]  # empties the first partition
    names = list("abcde")
    model = ELMClassifier(30, random_state=0, **settings).fit(lazy[names], lazy.label, lazy.w)
    expected = clone(model).fit(frame[names], frame.label, frame.w)
    assert_same_model(model, expected, frame[names])
    assert model.feature_names_in_.tolist() == names
    assert model.predict(lazy[names]).compute().tolist() == expected.predict(frame[names]).tolist()
    right = expected.predict(frame[names]) == frame.label
    score = model.score(lazy[names], lazy.label, lazy.w)
    assert score == pytest.approx(np.average(right, weights=frame.w))
    for method in ("predict_proba", "decision_function"):
        outputs = getattr(model, method)(lazy[names]).compute()
        assert_close(outputs, getattr(expected, method)(frame[names]), 1e-6)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[names[::-1]])


@pytest.mark.parametrize("dtype", ["category", "object", "string", "Int64", "boolean"])
def test_label_columns_of_pandas_types(dtype):
    X, y = ref.classification(200, 2)
    is_text = dtype in ("category", "object", "string")
    labels = pd.Series(np.array(["no", "yes"])[y] if is_text else y).astype(dtype)
    model = ELMClassifier(5, random_state=0)
    model.fit(da.from_array(X, chunks=(70, 5)), dd.from_pandas(labels, npartitions=2))
    assert_same_model(model, clone(model).fit(X, labels), X)


@pytest.mark.parametrize("k", [1, 3])
def test_a_progress_bar_changes_neither_the_work_nor_the_model(k):
    X, y = ref.regression(600)
    computed = []
    lazy = in_rows(600)(X).map_blocks(lambda block: computed.append(1) or block, meta=X[:0])
    quiet = ELMRegressor(100, n_candidates=k, random_state=0).fit(lazy, y)
    passes = len(computed)
    loud = clone(quiet).set_params(verbose=True).fit(lazy, y)
    assert len(computed) == 2 * passes
    assert_same_model(loud, quiet, X, 0)


def test_predict_is_lazy():
    X, y = ref.regression(600)
    computed = []

    def noted(block):
        computed.append(len(block))
        return block

    lazy = in_rows(200, 400)(X).map_blocks(noted, meta=X[:0])
    model = ELMRegressor(10, random_state=0).fit(X, y)
    expected, prediction = model.predict(X), model.predict(lazy)
    assert computed == []
    model.fit(X, -y)
    assert_close(prediction[:200].compute(), expected[:200], 1e-12)
    assert computed == [200]
    assert_close((prediction + model.predict(lazy)).compute(), expected + model.predict(X), 1e-12)


@pytest.mark.parametrize("k", [1, 3])
def test_ill_conditioned_rows_stay_accurate(k):
    X, y = ref.sine_wave(600)
    chunk = CHUNKINGS["uneven"]
    model = ELMRegressor(200, n_candidates=k, alpha=0, random_state=0).fit(chunk(X), chunk(y))
    assert np.linalg.cond(model.network_.hidden(X)) > 1e8
    assert ref.rmse(model.predict(X), y) < 1e-5
    ref.assert_is_one_solve(model, X, y, tolerance=1e-6)


def test_warm_start_and_partial_fit_go_on_from_a_dask_fit():
    X, y = ref.regression(600)
    chunk = CHUNKINGS["uneven"]
    model = ELMRegressor(10, warm_start=True, random_state=0).fit(chunk(X), chunk(y))
    model.set_params(max_nodes=20).fit(chunk(X), chunk(y), sample_weight=1)
    assert_same_model(model, clone(model).fit(X, y), X)
    model.partial_fit(X[:50], -y[:50])
    ref.assert_is_one_solve(model, np.r_[X, X[:50]], np.r_[y, -y[:50]])


def test_other_methods_compute_their_input():
    X, y = ref.regression(600)
    frame = pd.DataFrame(X, columns=list("abcde"))
    lazy, lazy_y = dd.from_pandas(frame, npartitions=3), CHUNKINGS["uneven"](y)
    model = ELMRegressor(10, random_state=0).partial_fit(lazy, lazy_y)
    assert_same_model(model, clone(model).fit(frame, y), frame)
    assert model.feature_names_in_.tolist() == list("abcde")
    assert model.score(lazy, lazy_y) == pytest.approx(r2_score(y, model.predict(frame)))
    assert_close(list(model.staged_predict(lazy))[-1], model.predict(frame))


def test_bad_collections_get_an_error_that_names_the_cause():
    X, y = ref.regression(600)
    chunk = CHUNKINGS["uneven"]
    model = ELMRegressor(5, random_state=0).fit(X, y)
    expected = model.predict(X)
    for cause, arguments in {
        "X contains NaN": (chunk(np.where(X > 6, np.nan, X)), y),
        "y contains infinity": (chunk(X), chunk(np.where(y > 6, np.inf, y))),
        "y contains NaN": (chunk(X), np.ma.masked_greater(y, 6)),
        "real numbers; column 0": (dd.from_pandas(pd.DataFrame(X + 1j), npartitions=2), y),
        "600 rows, but y has 599": (chunk(X), y[1:]),
        "600 rows, but y has 500": (of_unknown_size(X), of_unknown_size(y[100:])),
        "two dimensions": (chunk(y), y),
        "0 samples": (chunk(X)[:0], y[:0]),
        "requires y": (chunk(X), None),
        "weight is zero": (chunk(X), y, chunk(0 * y)),
    }.items():
        with pytest.raises(ValueError, match=cause):
            model.fit(*arguments)
    with pytest.raises(ValueError, match="one process"):
        model.set_params(solver="greville").fit(chunk(X), y)
    with pytest.raises(ValueError, match="4 features"):
        model.predict(chunk(X[:, :4]))
    np.testing.assert_array_equal(model.predict(X), expected)
