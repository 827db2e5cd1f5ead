"""Under alpha="auto", a rare class or label gets a scale and a bias on the outputs."""

import dask.array as da
import numpy as np
import pytest
import reference as ref
from numpy.testing import assert_array_equal
from reference import assert_close
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, recall_score

import growelm
from growelm import ELMClassifier

RNG = np.random.default_rng(0)
X = RNG.standard_normal((60_000, 6))
SCORE = X[:, 0] + X[:, 1]
MODEL = ELMClassifier(40, random_state=0)


def top(scores, share):
    return (scores > np.quantile(scores, 1 - share, axis=0)).astype(int)


TARGETS = {
    "two": top(SCORE, 0.02),
    "three": np.where(top(SCORE, 0.02), 2, X[:, 2] > 0),
    "labels": top(X @ RNG.standard_normal((6, 30)), 0.02),
}
every_kind = pytest.mark.parametrize("kind", TARGETS)


def f1_of_the_rare(model, y):
    y, found = y[40_000:], model.predict(X[40_000:])
    return f1_score(y, found, average="micro", labels=None if y.ndim == 2 else [y.max()])


@every_kind
def test_a_class_of_two_percent_is_found_and_all_answers_agree(kind):
    y = TARGETS[kind]
    model = clone(MODEL).fit(X[:3000], y[:3000])
    assert f1_of_the_rare(model, y) > 0.6
    network, rows = model.network_, X[:2000]
    logits = ref.hidden(network, rows) @ network.coef + network.intercept
    assert_close(model.decision_function(rows), logits.squeeze())
    wanted = softmax(logits, axis=1) if kind == "three" else expit(logits)
    assert_close(model.predict_proba(rows)[:, -logits.shape[1] :], wanted)
    predicted = logits.argmax(axis=1) if kind == "three" else logits.squeeze() > 0
    assert_array_equal(model.predict(rows), predicted)


def test_a_class_of_one_in_a_thousand():
    y = top(SCORE, 0.001)
    model = clone(MODEL).fit(X[:40_000], y[:40_000])
    assert recall_score(y[40_000:], model.predict(X[40_000:])) > 0.5
    assert model.score(X[40_000:], y[40_000:]) > 0.999


@pytest.mark.parametrize("noise", [1.5, 1000])
def test_probabilities_are_as_good_as_a_logistic_fit_to_new_rows(noise):
    y = top(SCORE + noise * np.random.default_rng(1).standard_normal(60_000), 0.03)
    model = clone(MODEL).fit(X[:5000], y[:5000])
    scores, truth = model.decision_function(X[40_000:])[:, None], y[40_000:]
    best = LogisticRegression(C=1e6).fit(scores, truth).predict_proba(scores)
    assert log_loss(truth, model.predict_proba(X[40_000:])) < 1.05 * log_loss(truth, best)
    assert model.score(X[40_000:], truth) > 0.965


def test_a_flag_that_marks_the_class_among_few_distinct_rows():
    flags = X[:5000, :3] > [2, 0, 0]
    assert clone(MODEL).fit(flags, flags[:, 0]).score(flags, flags[:, 0]) == 1


@pytest.mark.parametrize("parameters", [{"alpha": 0.1}, {"fit_intercept": False}], ids=str)
def test_a_given_alpha_or_no_intercept_leaves_least_squares(parameters):
    y = TARGETS["two"][:2000]
    model = clone(MODEL).set_params(**parameters).fit(X[:2000], y)
    ref.assert_is_one_solve(model, X[:2000], ref.codes(y, [0, 1]))


@every_kind
def test_sizes_and_files(kind, tmp_path):
    rows, y = X[:1500], TARGETS[kind][:1500]
    growelm.save(clone(MODEL).set_params(direct_links=True).fit(rows, y), tmp_path / "m")
    model = growelm.load(tmp_path / "m")
    stages = list(model.staged_predict(rows))
    for size in (3, 21, 40):
        assert_array_equal(stages[size - 1], model.truncate(size).predict(rows))
    assert_array_equal(stages[-1], model.predict(rows))
    assert f1_of_the_rare(model.truncate(30), TARGETS[kind]) > 0.6


@every_kind
@pytest.mark.parametrize("order", [0, 1, -1], ids=["random", "rare last", "rare first"])
def test_a_stream_in_any_order(kind, order):
    y, model = TARGETS[kind], clone(MODEL)
    key = order * y.reshape(len(y), -1)[300:4000, 0]
    for rows in np.split(np.r_[:300, 300 + np.argsort(key, kind="stable")], 20):
        model.partial_fit(X[rows], y[rows])
    assert f1_of_the_rare(model, y) > 0.6


def test_one_row_of_a_new_class_does_not_upset_the_others():
    y = X[:3000, :3].argmax(axis=1)
    model = clone(MODEL).fit(X[:3000], y)
    before = model.score(X[:3000], y)
    assert model.partial_fit(X[:1], [3]).score(X[:3000], y) > before - 0.01


@pytest.mark.parametrize("kind", ["two", "three"])
def test_a_target_that_was_reached_is_met(kind):
    rows, y, reached = X[:1500], TARGETS[kind][:1500], 0
    for target in np.geomspace(0.008, 0.08, 12):
        model = clone(MODEL).set_params(target_error=target).fit(rows, y)
        if model.stop_reason_ == "target_error":
            reached += 1
            assert 1 - model.score(rows, y) <= target + 1e-12
    assert reached > 1


def test_onnx_agrees():
    runtime = pytest.importorskip("onnxruntime")
    model = clone(MODEL).fit(X[:2000], TARGETS["three"][:2000])
    session = runtime.InferenceSession(growelm.export.to_onnx(model).SerializeToString())
    probabilities = session.run(["probabilities"], {"X": X[:2000].astype(np.float32)})[0]
    assert_close(probabilities, model.predict_proba(X[:2000]), 1e-3)


@every_kind
@pytest.mark.parametrize("how", ["sparse", "dask", "repeats"])
def test_every_container_gives_one_model(kind, how):
    rows, y, weights = X[:3000], TARGETS[kind][:3000], np.arange(3000) % 3
    expected = clone(MODEL).fit(rows, y, weights)
    if how == "repeats":
        found = clone(MODEL).fit(rows.repeat(weights, axis=0), y.repeat(weights, axis=0))
    else:
        given = sparse.csr_array(rows) if how == "sparse" else da.from_array(rows, (700, -1))
        found = clone(MODEL).fit(given, y, weights)
    ref.assert_same_model(found, expected, rows, 1e-7)
