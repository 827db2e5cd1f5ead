"""Labels, class weights and probabilities."""

import numpy as np
import pandas as pd
import pytest
import reference as ref
from reference import assert_close, assert_same_model
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss
from sklearn.utils.class_weight import compute_sample_weight

from growelm import ELMClassifier

LABELS = [
    [1, 2],
    [-1, 1],
    [False, True],
    ["no", "yes"],
    [0.0, 1.0],
    [-7, 0, 2**62],
    ["", "a b", "é\n"],
    np.array(["a", "b", "c"], object),
    np.array([3, 200, 255], np.uint8),
]


@pytest.mark.parametrize("labels", LABELS, ids=repr)
def test_any_labels_give_one_model_whose_outputs_all_agree(labels):
    labels = np.asarray(labels)
    X, index = ref.classification(classes=len(labels))
    model = ELMClassifier(20, random_state=0).fit(X, labels[index])
    np.testing.assert_array_equal(model.classes_, labels)
    ref.assert_is_one_solve(model, X, ref.codes(index, range(len(labels))))
    predicted, scores, odds = model.predict(X), model.decision_function(X), model.predict_proba(X)
    assert predicted.dtype == labels.dtype
    by_score = (scores > 0).astype(int) if len(labels) == 2 else scores.argmax(axis=1)
    np.testing.assert_array_equal(labels[by_score], predicted)
    np.testing.assert_array_equal(labels[odds.argmax(axis=1)], predicted)
    assert_close(odds.sum(axis=1), np.ones(300), 1e-14)


def test_more_classes_than_a_byte_holds():
    X, y = ref.classification(900, classes=300)
    ref.assert_is_one_solve(ELMClassifier(5, random_state=0).fit(X, y), X, ref.codes(y, range(300)))


def test_one_class():
    X, _ = ref.classification(20)
    model = ELMClassifier(5, random_state=0).fit(X, ["only"] * 20)
    assert model.predict(X).tolist() == ["only"] * 20
    assert model.predict_proba(X).tolist() == [[1.0]] * 20


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([0.5, 1.5, 2.5, 0.1], "continuous"),
        ([0, 1, np.nan, 1], "NaN"),
        (np.array(["a", None, "b", "a"]), "missing"),
        (pd.Series(["a", None, "b", "a"], dtype="string"), "missing"),
        (np.array(["a", 1, "b", 2], object), "all text or all numbers"),
        (2 * np.eye(4), "matrix of 0 and 1"),
    ],
)
def test_bad_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        ELMClassifier().fit(np.eye(4), y)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5, 2: 0.5}, {1: 0}])
def test_class_weights_are_sample_weights(class_weight):
    X, y = ref.classification(classes=6)
    y, settings = y.clip(0, 2), {"max_nodes": 20, "alpha": 0.5, "random_state": 0}
    expected = ELMClassifier(**settings).fit(X, y, compute_sample_weight(class_weight, y))
    assert_same_model(ELMClassifier(class_weight=class_weight, **settings).fit(X, y), expected, X)


def test_class_weights_are_looked_up_by_the_labels_as_they_are():
    X, y = ref.classification()
    model = ELMClassifier(10, class_weight={"1": 4}, random_state=0).fit(X, y.astype(str))
    expected = ELMClassifier(10, random_state=0).fit(X, y.astype(str), np.where(y == 1, 4, 1))
    assert_same_model(model, expected, X)
    with pytest.raises(ValueError, match=r"class_weight names \['1'\]"):
        model.fit(X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_sharpness_is_the_best_for_explicit_leave_one_out_refits(classes):
    X, y = ref.classification(80, classes)
    w, T = ref.row_weights(80), ref.codes(y, range(classes))
    model = ELMClassifier(12, alpha=0.1, random_state=0).fit(X, y, w)
    H = ref.hidden(model.network_, X)
    left_out = np.array(
        [ref.fitted_values(H, T, 0.1, w * (np.arange(80) != i))[i] for i in range(80)]
    ).clip(-3, 3)
    # Platt's softened labels.
    wanted = np.where(y[:, None] == np.arange(classes), 81 / 82, 1 / 82 / (classes - 1))

    def log_odds(sharpness, scores):
        logits = np.column_stack([0 * scores, scores]) if classes == 2 else scores
        return log_softmax(sharpness * logits, axis=1)

    best = minimize_scalar(lambda s: -w @ (wanted * log_odds(s, left_out)).sum(axis=1), (1, 3)).x
    assert_close(model.predict_proba(X), np.exp(log_odds(best, model.network_.predict(X))), 1e-6)


@pytest.mark.parametrize("classes", [2, 4])
def test_confidence_matches_accuracy_on_new_rows(classes):
    X, y = ref.classification(8000, classes, noise=0.7)
    model = ELMClassifier(60, random_state=0).fit(X[:3000], y[:3000])
    confidence = model.predict_proba(X[3000:]).max(axis=1)
    assert abs(confidence.mean() - model.score(X[3000:], y[3000:])) < 0.04


def test_digits():
    X, y = load_digits(return_X_y=True)
    model = ELMClassifier(200, n_candidates=3, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.94
    scores = model.decision_function(X[1::2])
    in_hindsight = min(log_loss(y[1::2], softmax(s * scores, axis=1)) for s in range(1, 15))
    assert log_loss(y[1::2], model.predict_proba(X[1::2])) < 1.1 * in_hindsight
