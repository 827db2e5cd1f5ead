"""Multi-label y: a matrix of 0 and 1."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reference as ref
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import accuracy_score

from growelm import ELMClassifier

X, VALUES = ref.regression(500, outputs=3, noise=np.array([0.02, 0.3, 3]))
Y = (np.quantile(VALUES, 0.7, axis=0) < VALUES).astype(int)
MODEL = ELMClassifier(40, alpha=0.1, random_state=0)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("solver", ref.SOLVERS)
def test_it_is_least_squares_on_signs(solver, intercept):
    weights = ref.row_weights(500)
    model = clone(MODEL).set_params(solver=solver, fit_intercept=intercept).fit(X, Y, weights)
    ref.assert_is_one_solve(model, X, 2.0 * Y - 1, weights)
    assert_array_equal(model.classes_, [0, 1, 2])
    assert_array_equal(model.predict(X), model.decision_function(X) > 0)
    assert_array_equal(model.predict(X), model.predict_proba(X) > 0.5)
    assert model.score(X, Y) == (model.predict(X) == Y).all(axis=1).mean()


def test_each_label_is_calibrated_as_if_it_were_alone():
    model = clone(MODEL).set_params(n_candidates=1)
    together = model.fit(X, Y).predict_proba(X)
    alone = [clone(model).fit(X, y).predict_proba(X)[:, 1] for y in Y.T]
    ref.assert_close(together, np.transpose(alone), 1e-5)


@pytest.mark.parametrize(
    "held", [np.bool_, np.float32, pd.DataFrame, np.ndarray.tolist, sparse.csr_matrix]
)
def test_any_container_gives_the_same_model(held):
    model = clone(MODEL).fit(X, held(Y))
    ref.assert_same_model(model, clone(MODEL).fit(X, Y), X)
    assert model.score(X, held(Y)) == model.score(X, Y)


def test_sizes_batches_and_dask():
    model = clone(MODEL).fit(X, Y)
    ref.assert_same_model(model.truncate(9), clone(MODEL).set_params(max_nodes=9).fit(X, Y), X)
    assert_array_equal(list(model.staged_predict(X))[8], model.truncate(9).predict(X))
    lazy = da.from_array(X, (200, 5))
    ref.assert_same_model(clone(MODEL).fit(lazy, da.from_array(Y, (99, 2))), model, X)
    assert_array_equal(model.predict(lazy).compute(), model.predict(X))
    stream = clone(MODEL)
    for first in range(0, 500, 50):
        stream.partial_fit(X[first : first + 50], Y[first : first + 50], classes=[0, 1, 2])
    ref.assert_is_one_solve(stream, X, 2.0 * Y - 1)


def test_a_target_is_the_share_of_rows_with_any_label_wrong():
    errors = [1 - accuracy_score(Y, stage) for stage in clone(MODEL).fit(X, Y).staged_predict(X)]
    model = clone(MODEL).set_params(target_error=errors[15]).fit(X, Y)
    assert model.n_nodes_ == 1 + np.argmax(np.array(errors) <= errors[15])


def test_a_label_that_no_row_has_is_never_predicted():
    model = clone(MODEL).fit(X, Y * [1, 0, 1])
    assert model.predict_proba(X)[:, 1].max() < 0.01


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda model: model.fit(X, Y * [1, 2, 1]), "column 1 has 2.*MultiOutputClassifier"),
        (lambda model: model.fit(X, np.where(Y, Y, np.nan)), "column . has nan"),
        (lambda model: model.fit(X, np.where(Y, "a", "b")), "matrix of 0 and 1"),
        (lambda model: model.set_params(class_weight="balanced").fit(X, Y), "Use sample_weight"),
        (lambda model: model.partial_fit(X, Y[:, :2]), "matrix of 3 labels"),
        (lambda model: model.partial_fit(X, Y[:, 0]), "matrix of 3 labels"),
        (lambda model: model.partial_fit(X, Y, classes=["a", "b", "c"]), "column numbers"),
        (lambda model: clone(model).fit(X, Y.sum(1) % 3).partial_fit(X, Y), "earlier rows"),
    ],
)
def test_refusals(fit, message):
    model = clone(MODEL).fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        fit(model)
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("dtype", ["boolean", "Int64", object])
def test_score_takes_what_fit_takes(dtype):
    model, frame = ELMClassifier(10, random_state=0), pd.DataFrame(Y).astype(dtype)
    assert model.fit(X, frame).score(X, frame) == (model.predict(X) == Y).all(axis=1).mean()


@pytest.mark.parametrize("y", [[[0, 2], [1], []], [{0}, {1}, {2}], pd.Series([[0], [1], [2]])])
def test_collections_of_labels_are_sent_to_the_binarizer(y):
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        ELMClassifier().fit(np.eye(3), y)
