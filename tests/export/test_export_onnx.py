"""Exported ONNX, run in ONNX Runtime."""

import json
import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from model_zoo import ACTIVATIONS, MAKERS, fitted, network_of, rows
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, make_friedman1
from sklearn.ensemble import VotingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from growelm import AutoELMClassifier, AutoELMRegressor, ELMClassifier, ELMRegressor
from growelm.export import PrecisionWarning, to_onnx

pytestmark = pytest.mark.filterwarnings("error::growelm.export.PrecisionWarning")


def run(exported, X):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported.SerializeToString(), options)
    return session.run(None, X if isinstance(X, dict) else {"X": X})


def assert_agrees(model, X, dtype="float32", tolerance=1e-3):
    outputs = run(to_onnx(model, dtype=dtype), network_of(model).codes(X).astype(dtype))
    expected = model.predict(X)
    if model is not network_of(model) and is_classifier(model):
        label, probabilities = outputs
        np.testing.assert_array_equal(label, expected)
        np.testing.assert_allclose(probabilities, model.predict_proba(X), rtol=0, atol=tolerance)
        return
    (prediction,) = outputs
    assert (prediction.shape, prediction.dtype) == (expected.shape, dtype)
    rounding = np.finfo(dtype).eps * np.abs(expected)  # all that a constant may be off by
    assert (np.abs(prediction - expected) <= tolerance * np.ptp(expected, axis=0) + rounding).all()


@pytest.mark.parametrize("name", MAKERS)
def test_onnx_agrees_with_predict(name):
    assert_agrees(*fitted(name), "float32", 2e-5)
    assert_agrees(*fitted(name), "float64", 2e-5 if name == "float32" else 1e-12)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_row_that_predict_refuses_gives_nan(activation):
    X = np.array([[np.nan, 5, 0], [0, np.inf, 0], [0, 5, 0]], np.float32)
    (prediction,) = run(to_onnx(fitted(f"regressor-{activation}")[0]), X)
    assert np.isnan(prediction).tolist() == [True, True, False]


def test_any_code_outside_the_categories_is_an_unknown_one():
    network = fitted("network-tanh")[0]
    codes = np.array([[1, code, 1] for code in (-1, 3, 1e30, -1e30, np.inf)], np.float32)
    expected = network.predict([[1, "never seen", 1]] * 5)
    np.testing.assert_allclose(run(to_onnx(network), codes)[0], expected, rtol=1e-5)


def test_the_graph_says_that_it_takes_category_codes():
    model = fitted("auto-classifier")[0]
    exported = to_onnx(model)
    metadata = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
    assert "category code" in exported.doc_string
    assert metadata["feature_names"] == ["size", "colour", "town", "is_new"]
    assert metadata["categories"][:2] == [None, ["grün", "red"]]
    assert metadata["classes"] == ["high", "low", "mid"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([-2.0, 0.0, 7.0], [-2, 0, 7]),
        ([0, 1, 2**53 + 1], [0, 1, 2**53 + 1]),
        (np.array([0, 1, 2**64 - 1], np.uint64), ["0", "1", str(2**64 - 1)]),
    ],
)
def test_labels_are_int64_if_that_holds_them(labels, expected):
    X, _, index = rows()
    model = ELMClassifier(20, random_state=0).fit(X, np.array(labels)[index])
    assert sorted(set(run(to_onnx(model), X.astype(np.float32))[0].tolist())) == expected


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("load", [load_diabetes, load_breast_cancer, load_digits, make_friedman1])
def test_ordinary_models_raise_no_alarm(load, activation):
    X, y = load(500, random_state=0) if load is make_friedman1 else load(return_X_y=True)
    kind = ELMRegressor if y.dtype.kind == "f" else ELMClassifier
    model = kind(activation=activation, random_state=0).fit(X, y)
    assert_agrees(model, X)
    assert_agrees(model.network_, X)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_a_model_that_found_no_signal_raises_no_alarm(kind):
    X, y = rows()[0], np.arange(240) % 3 + 5
    model = kind(3, alpha=1e9, random_state=0).fit(X, y)
    output = run(to_onnx(model), X.astype(np.float32))[-1]
    np.testing.assert_allclose(output, getattr(model, "predict_proba", model.predict)(X), 1e-6)


def interpolating_model():
    X = np.linspace(0, 1, 500)[:, None]
    return ELMRegressor(200, alpha=0, random_state=0).fit(X, np.sin(12 * X[:, 0])), X


def far_from_zero(x_offset, y_offset):
    X, y, _ = rows()
    X = pd.DataFrame(X + np.array([0, x_offset, 0]), columns=["a", "time", "c"])
    return ELMRegressor(30, random_state=0).fit(X, y + y_offset), X


@pytest.mark.parametrize("gives_rows", [False, True])
@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (interpolating_model, "larger alpha"),
        (lambda: far_from_zero(1e6, 0), "Column 'time' lies too far from zero"),
        (lambda: far_from_zero(0, 1e6), "subtract an offset from y"),
    ],
)
def test_the_warning_gives_the_error_and_its_cause(make, advice, gives_rows):
    model, X = make()
    with pytest.warns(PrecisionWarning, match=advice) as caught:
        exported = to_onnx(model, X if gives_rows else None)
    stated = float(re.search(r"expected error of up to (\S+),", str(caught[0].message))[1])
    error = np.abs(run(exported, np.asarray(X, np.float32))[0] - model.predict(X)).max()
    assert error > 1e-3 * np.ptp(model.predict(X))
    assert stated / 6 < error < 1.5 * stated
    assert caught[0].filename == __file__
    assert_agrees(model, X, "float64", 1e-6)


def test_large_weights_are_noticed_when_the_features_are_correlated():
    t = np.linspace(-1, 1, 400)
    X = np.c_[t, t**3, np.sin(2 * t)]
    model = ELMRegressor(alpha=0, random_state=0).fit(X, np.sign(t))
    with pytest.warns(PrecisionWarning):
        to_onnx(model.network_, X)
    with pytest.warns(PrecisionWarning):
        exported = to_onnx(model)
    assert np.abs(run(exported, X.astype(np.float32))[0] - model.predict(X)).max() > 2e-3


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_unscaled_inputs_are_located_from_the_nodes(activation):
    options = {"scale_inputs": False, "sampler": "data", "activation": activation}
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = np.sin(3 * X[:, 0]) + X[:, 1]
    assert_agrees(ELMRegressor(30, random_state=0, **options).fit(X / 1e4, y), X / 1e4)
    with pytest.warns(PrecisionWarning, match="too far from zero"):
        to_onnx(ELMRegressor(30, random_state=0, **options).fit(X + 1e6, y))


def test_large_inputs_that_float32_holds_exactly_lose_nothing():
    X = 1e7 + np.random.default_rng(0).integers(9, size=(200, 2))
    model = ELMRegressor(10, alpha=1.0, random_state=0).fit(X, np.sin(X[:, 0] / 2))
    (prediction,) = run(to_onnx(model, X), X.astype(np.float32))
    np.testing.assert_allclose(prediction, model.predict(X), atol=1e-5)


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e50, 1), (1e-60, 1), (1, 1e50), (1, 1e-60)])
def test_values_beyond_float32_are_warned_of(x_scale, y_scale):
    X, y, _ = rows()
    model = ELMRegressor(5, random_state=0).fit(X * x_scale, y * y_scale)
    with pytest.warns(PrecisionWarning, match="Rescale X and y"):
        to_onnx(model)


def test_bad_arguments():
    model, X = fitted("regressor-tanh")
    with pytest.raises(ValueError, match="dtype must be one of"):
        to_onnx(model, dtype="float16")
    with pytest.raises(ValueError, match="no rows"):
        to_onnx(model, X[:0])
    with pytest.raises(ValueError, match="2 features"):
        to_onnx(model, X[:, :2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", [ELMRegressor, AutoELMRegressor])
@pytest.mark.parametrize("opset", [13, None])
def test_a_regression_pipeline_converts(kind, dtype, opset):
    X, y, _ = rows()
    pipeline = make_pipeline(StandardScaler(), kind(max_nodes=20, random_state=0))
    pipeline.fit(X, np.c_[y, -y])
    X = X.astype(dtype)
    (prediction,) = run(skl2onnx.to_onnx(pipeline, X[:1], target_opset=opset), X)
    assert prediction.dtype == dtype
    tolerance = 1e-4 if dtype == "float32" else 1e-11
    np.testing.assert_allclose(prediction, pipeline.predict(X), atol=tolerance, rtol=0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("zipmap", [None, True, False, "columns"])
@pytest.mark.parametrize(
    ("kind", "labels"),
    [(ELMClassifier, ["b", "ä", "c"]), (ELMClassifier, [5, 5, 2]), (AutoELMClassifier, [3, 1, 2])],
)
def test_a_classification_pipeline_converts(kind, labels, zipmap, dtype):
    X, _, index = rows()
    pipeline = make_pipeline(StandardScaler(), kind(max_nodes=20, random_state=0))
    pipeline.fit(X, np.array(labels)[index])
    options = None if zipmap is None else {"zipmap": zipmap}
    exported = skl2onnx.to_onnx(pipeline, X[:1].astype(dtype), options=options)
    label, *rest = run(exported, X.astype(dtype))
    if zipmap in (None, True):
        rest = [[[row[name] for name in pipeline.classes_] for row in rest[0]]]
    np.testing.assert_array_equal(label, pipeline.predict(X))
    np.testing.assert_allclose(np.column_stack(rest), pipeline.predict_proba(X), atol=1e-4)


def test_the_options_for_class_labels():
    model, X = fitted("three-classes")
    X = X.to_numpy(np.float32)
    options = {"zipmap": False, "nocl": True}
    indices, probabilities = run(skl2onnx.to_onnx(model, X[:1], options=options), X)
    np.testing.assert_array_equal(indices, probabilities.argmax(axis=1))
    options = {"zipmap": False, "output_class_labels": True}
    *_, labels = run(skl2onnx.to_onnx(model, X[:1], options=options), X)
    np.testing.assert_array_equal(labels, model.classes_)


@pytest.mark.parametrize("name", ["labels", "two-labels"])
def test_a_multi_label_classifier_converts(name):
    model, X = fitted(name)
    labels, probabilities = run(skl2onnx.to_onnx(model, X[:1], options={"zipmap": False}), X)
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-6)
    with pytest.raises(ValueError, match="zipmap"):
        skl2onnx.to_onnx(model, X[:1])


def by_column(frame):
    return {name: frame[[name]].to_numpy() for name in frame}


def test_frames_text_encoders_and_ensembles_convert():
    X, y, index = rows()
    frame = pd.DataFrame(X.astype(np.float32), columns=["a", "b", "c"]).assign(count=index)
    alone = ELMRegressor(10, random_state=0).fit(frame, y)
    text = frame.assign(count=np.array(["few", "some", "many"], object)[index])
    columns = make_column_transformer((OneHotEncoder(), ["count"]), remainder=StandardScaler())
    members = [(f"elm{seed}", ELMRegressor(10, random_state=seed)) for seed in range(2)]
    pipeline = make_pipeline(columns, VotingRegressor(members)).fit(text, y)
    for model, data in ((alone, frame), (pipeline, text)):
        (prediction,) = run(skl2onnx.to_onnx(model, data[:1]), by_column(data))
        np.testing.assert_allclose(prediction[:, 0], model.predict(data), atol=1e-4)


def test_inputs_are_joined_by_name():
    X, y, _ = rows()
    frame = pd.DataFrame(X.astype(np.float32), columns=["a", "b", "c"])
    for model in ELMRegressor(10, random_state=0), AutoELMRegressor(max_nodes=9, random_state=0):
        exported = skl2onnx.to_onnx(model.fit(frame, y), frame[["c", "a", "b"]][:1])
        (prediction,) = run(exported, by_column(frame))
        np.testing.assert_allclose(prediction[:, 0], model.predict(frame), atol=1e-4)
    with pytest.raises(ValueError, match=r"columns of training.*'z'"):
        skl2onnx.to_onnx(model, frame.rename(columns={"b": "z"})[:1])


@pytest.mark.parametrize("kind", [ELMClassifier, AutoELMClassifier])
@pytest.mark.parametrize("labels", [[0, 1, 1], [4, 5, 6], ["x", "y", "z"]], ids=str)
def test_a_calibrated_classifier_converts(kind, labels):
    X, _, index = rows()
    X, y = X.astype(np.float32), np.array(labels)[index]
    model = CalibratedClassifierCV(kind(max_nodes=10, random_state=0), cv=2).fit(X, y)
    label, probabilities = run(skl2onnx.to_onnx(model, X[:1], options={"zipmap": False}), X)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-4)
    np.testing.assert_array_equal(label, model.predict(X))


def test_categories_that_are_numbers_are_not_taken_for_codes():
    frame = pd.DataFrame({"month": np.arange(120) % 12 + 1, "x": np.arange(120.0)})
    for X in frame, frame.to_numpy():
        model = AutoELMRegressor(max_nodes=9, column_kinds={0: "category"}).fit(X, frame.month == 3)
        with pytest.raises(ValueError, match=r"Column ('month'|0) holds categories"):
            skl2onnx.to_onnx(model, X[:1])


def test_whole_numbers_do_not_lie_on_the_edges_of_boxes():
    X = np.random.default_rng(0).integers(0, 600, (4000, 3))
    model = AutoELMRegressor(1, random_state=0).fit(X, X[:, 0] // 20 % 2 + X[:, 1] // 50 % 2)
    assert model.n_nodes_ - len(model.network_.biases) > 100
    assert_agrees(model, X)


def test_times_before_1970_and_after_training_convert():
    model, frame = fitted("auto-times")
    for years in -60, 15:
        codes = model.network_.codes(frame)
        codes[:, 0] += years * 365 * 86400 + 1234
        (prediction,) = run(to_onnx(model, dtype="float64"), codes)
        with pytest.warns(UserWarning) if years < 0 else np.errstate():
            np.testing.assert_allclose(prediction, model.network_.predict_codes(codes)[:, 0])
    metadata = {each.key: json.loads(each.value) for each in to_onnx(model).metadata_props}
    assert metadata["clocks"] == {"0": "Europe/Oslo"}


def test_float32_warns_where_it_moves_times_across_the_hour():
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(3000) * 997, "s")
    X = pd.DataFrame({"when": when})
    model = AutoELMRegressor(2, max_nodes=40, random_state=0).fit(X, when.hour % 2)
    for typical in None, X:
        with pytest.warns(PrecisionWarning, match="times of column 'when' only to 128 s"):
            to_onnx(model, typical)


def test_skl2onnx_warns_and_refuses_clearly():
    model, X = interpolating_model()
    with pytest.warns(PrecisionWarning):
        skl2onnx.to_onnx(model, X.astype(np.float32))
    with pytest.raises(ValueError, match="target_opset of at least 13"):
        skl2onnx.to_onnx(model, X, target_opset=12)
    model, frame = fitted("auto-regressor")
    with pytest.raises(ValueError, match="category code"):
        skl2onnx.to_onnx(model, frame[:1].astype({"colour": object, "town": object}))


@pytest.mark.parametrize(
    "imports",
    [
        "import skl2onnx, growelm",
        "import sys, growelm\n"
        "assert not {'onnx', 'skl2onnx', 'matplotlib'} & set(sys.modules)\n"
        "assert growelm.export.to_onnx and growelm.baselines\n"
        "import skl2onnx",
    ],
    ids=["skl2onnx first", "growelm first"],
)
@pytest.mark.extended
def test_registration_needs_no_call_in_either_order(imports):
    convert = (
        "import numpy\n"
        "X = numpy.eye(3, dtype='float32')\n"
        "skl2onnx.to_onnx(growelm.ELMRegressor(1).fit(X, [1, 2, 3]), X)"
    )
    subprocess.run([sys.executable, "-c", f"{imports}\n{convert}"], check=True)


def test_without_onnx_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'growelm\[onnx\]'"):
        to_onnx(fitted("no-nodes")[0])
