"""Exported C, compiled strictly and run."""

import json
import re
import subprocess

import numpy as np
import pytest
from host_compiler import COMPILE, quietly_to_c, run_in_c
from model_zoo import MAKERS, fitted, network_of, network_of_every_kind, rows
from scipy.special import expit, softmax
from sklearn.exceptions import NotFittedError

from growelm import ELMClassifier, ELMRegressor
from growelm.export import to_c

HOSTILE = ['"*/ #error /*', "??/\n#error\r", "\\", "猫\u202e\0\x7f $name ${x} %s {{ 1 }} {% if %}"]


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.sampled(3)
def test_c_agrees_with_predict(name, tmp_path):
    model, X = fitted(name)
    network = network_of(model)
    expected = network.predict(X)
    # Rounding is relative to the terms of the sum.
    size = np.abs(network.coef).sum(axis=0) + np.abs(expected).max(axis=0)
    error = np.abs(run_in_c(model, network.codes(X), tmp_path) - expected)
    assert (error <= 50 * np.finfo(network.dtype).eps * size).all()


@pytest.mark.parametrize("name", ["regressor-relu", "regressor-sigmoid", "no-nodes"])
def test_a_row_that_predict_refuses_gives_nan(name, tmp_path):
    codes = np.array([[np.nan, 5, 0], [0, np.inf, 0], [0, 5, -np.inf], [0, 1e6, 0]])
    outputs = run_in_c(fitted(name)[0], codes, tmp_path)
    assert np.isnan(outputs[:, 0]).tolist() == [True, True, True, False]


def test_any_code_outside_the_categories_is_an_unknown_one(tmp_path):
    codes = np.array([[1, code, 1] for code in (-1, 3, 1e30, -1e30, np.inf)], dtype=float)
    network = fitted("network-tanh")[0]
    expected = network.predict([[1, "never seen", 1]] * 5)
    np.testing.assert_allclose(run_in_c(network, codes, tmp_path), expected, rtol=1e-12)


def test_it_needs_only_the_maths_library_and_shares_a_file_with_another(tmp_path):
    source = to_c(fitted("network-sine")[0], "one") + to_c(fitted("two-classes")[0], "two")
    (tmp_path / "both.c").write_text(source)
    subprocess.run([*COMPILE, "-fno-stack-protector", "-c", "both.c"], cwd=tmp_path, check=True)
    symbols = subprocess.check_output(["nm", "-gP", "both.o"], cwd=tmp_path, text=True)
    names = {line.split()[0].lstrip("_") for line in symbols.splitlines()}
    assert names == {"one_predict", "two_predict", "asinh", "sin", "exp"}


def quoted_in_comment(source):
    comment = source[: source.index("*/")]
    return {json.loads(text) for text in re.findall(r'"(?:[^"\\]|\\.)*"', comment)}


def test_feature_and_category_names_stay_text(tmp_path):
    network, X = network_of_every_kind("tanh", tuple(HOSTILE[:3]), tuple(HOSTILE[1:]))
    outputs = run_in_c(network, network.codes(X), tmp_path)
    np.testing.assert_allclose(outputs, network.predict(X), atol=1e-12)
    assert quoted_in_comment(to_c(network)) == set(HOSTILE)
    assert "category code" in to_c(network)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_names_stay_text_and_the_comment_gives_the_probabilities(n_classes, tmp_path):
    X, y, _ = rows()
    labels = np.array(HOSTILE, object)[np.digitize(y, [0, 0.5, 1]) % n_classes]
    model = ELMClassifier(8, random_state=0).fit(X, labels)
    scores, source = run_in_c(model, X, tmp_path), to_c(model)
    assert quoted_in_comment(source) == set(HOSTILE[:n_classes])
    logits = float(re.search(r"([\d.]+) \* out", source)[1]) * scores
    probabilities = expit(np.c_[-logits, logits]) if n_classes == 2 else softmax(logits, axis=1)
    np.testing.assert_allclose(probabilities, model.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16"])
@pytest.mark.parametrize(
    "options", [{"legacy": "1.13"}, {"precision": 2, "sign": "+", "formatter": {"all": str}}]
)
def test_print_options_do_not_change_the_file(options, dtype):
    X, _, index = rows()
    long_labels = ELMClassifier(5, random_state=0).fit(X, index + 123456789012345.0)
    models = long_labels, *(fitted(name)[0] for name in ("labels", "auto-times", "network-sine"))
    usual = [quietly_to_c(model, dtype=dtype) for model in models]
    with np.printoptions(**options):
        assert [quietly_to_c(model, dtype=dtype) for model in models] == usual
    assert '"123456789012346.0"' in usual[0]


@pytest.mark.parametrize("name", ["", "1st", "a b", "a\n", "_a", "é", "a();", "a" * 51, None])
def test_a_name_must_be_an_identifier(name):
    with pytest.raises(ValueError, match="C identifier"):
        to_c(fitted("no-nodes")[0], name)


def test_only_fitted_models_are_exported():
    with pytest.raises(NotFittedError):
        to_c(ELMRegressor())
    with pytest.raises(TypeError, match="got str"):
        to_c("model.elm")
