"""`Network` against the formulas in NumPy."""

import copy
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import reference as ref
from reference import ACTIVATIONS, assert_close

from growelm import ELMClassifier, ELMRegressor, Network


@pytest.fixture(scope="module")
def fitted():
    X, Y = ref.regression(outputs=2)
    return ELMRegressor(20, random_state=0).fit(X, Y).network_, X


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-13), ("float32", 1e-5)])
@pytest.mark.parametrize("nodes", [1, 13, 201])
def test_outputs_follow_the_formulas_at_any_number_of_rows(activation, dtype, tolerance, nodes):
    X, Y = ref.regression(400, features=7, outputs=3)
    settings = {"activation": activation, "dtype": dtype, "n_candidates": 1, "random_state": 0}
    network = ELMRegressor(nodes, alpha=1, **settings).fit(X, Y).network_
    assert (network.weights.shape, network.biases.shape) == ((7, nodes), (nodes,))
    assert_close(network.encode(X), (X - X.mean(axis=0)) / X.std(axis=0), 1e-14)
    H = ref.hidden(network, X)
    for rows in (0, 1, 2, 13, 193, 400):
        assert_close(network.hidden(X[:rows]), H[:rows], 10 * tolerance)
        expected = H[:rows] @ network.coef + network.intercept
        assert_close(network.predict(X[:rows]), expected, tolerance)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_rows_far_outside_the_training_range(activation):
    X, y = ref.regression()
    network = ELMRegressor(10, activation=activation, random_state=0).fit(X, y).network_
    far = X * np.logspace(0, 5, 300)[:, None]
    assert_close(network.hidden(far), ref.hidden(network, far), 1e-8)
    assert np.isfinite(network.predict(1e30 * X)).all()
    with pytest.raises(ValueError, match="too large"):
        network.predict(1e300 * X)


def test_scaling_is_weighted_and_can_be_turned_off():
    X, y = ref.regression(1000)
    w = ref.row_weights(1000)
    mean = np.average(X, axis=0, weights=w)
    deviation = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=w))
    assert_close(ELMRegressor(1).fit(X, y, w).network_.encode(X), (X - mean) / deviation, 1e-14)
    assert_close(ELMRegressor(1, scale_inputs=False).fit(X, y).network_.encode(X), X, 0)


def test_it_is_immutable(fitted):
    network, _ = fitted
    with pytest.raises(AttributeError, match="immutable"):
        network.coef = 0
    with pytest.raises(AttributeError, match="immutable"):
        del network.coef
    for array in (network.coef, network.intercept, network.weights, network.biases):
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True
    with pytest.raises(TypeError, match="network_"):
        Network()


def test_copies_predict_the_same_and_hold_no_compiled_state(fitted):
    network, X = fitted
    assert b"_core_" not in pickle.dumps(network)
    for twin in (pickle.loads(pickle.dumps(network)), copy.deepcopy(network)):
        np.testing.assert_array_equal(twin.predict(X), network.predict(X))


@pytest.mark.parametrize("method", ["predict", "hidden", "encode"])
@pytest.mark.parametrize("rows", [1, 3000])
def test_bad_rows_are_refused_on_the_short_way_and_the_long(fitted, method, rows):
    call, X = getattr(fitted[0], method), np.ones((rows, 5))
    for cause, bad in {"4 features": X[:, :4], "2D": X[0]}.items():
        with pytest.raises(ValueError, match=cause):
            call(bad)
    for cause, value in {"NaN": np.nan, "infinity": -np.inf}.items():
        X[-1, 3] = value
        with pytest.raises(ValueError, match=f"{cause} in column 3"):
            call(X)


@pytest.mark.parametrize("columns", ["edcba", "abcdz"])
def test_reordered_or_renamed_columns_are_refused(columns):
    X, y = ref.classification()
    model = ELMClassifier(5).fit(pd.DataFrame(X, columns=list("abcde")), y)
    changed = pd.DataFrame(X, columns=list(columns))
    with pytest.raises(ValueError, match=r"\['a', 'b', 'c', 'd', 'e'\]"):
        model.network_.predict(changed)
    for call in (model.predict, model.predict_proba, model.staged_predict):
        with pytest.raises(ValueError, match=r"(?s)feature names should match.*'?e"):
            call(changed)


LARGE_PREDICTION = """
import resource
import numpy as np
import reference as ref
from growelm import ELMRegressor

X, y = ref.regression(2_200_000, features=3)
network = ELMRegressor(1000, n_candidates=1, alpha=1).fit(X[:1500], y[:1500]).network_
assert len(X) * len(network.coef) > 2**31
rows = np.s_[::-9973]
expected = ref.hidden(network, X[rows]) @ network.coef + network.intercept
ref.assert_close(network.predict(X)[rows], expected)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)
"""


@pytest.mark.slow
@pytest.mark.no_sanitizer
@pytest.mark.skipif(sys.platform != "linux", reason="the unit of ru_maxrss differs elsewhere")
def test_a_hidden_layer_of_more_than_2_to_the_31_values_is_never_held():
    assert float(ref.run_python("-c", LARGE_PREDICTION)) < 2  # GiB, where H would take 16


def test_changing_a_fitted_attribute_in_place_does_not_reach_the_model():
    X, y = ref.classification()
    model = ELMClassifier(10, random_state=0).fit(X, y)
    predicted, path = model.predict(X), model.train_error_path_.copy()
    model.classes_[:] = model.train_error_path_[:] = 7
    np.testing.assert_array_equal(model.predict(X), predicted)
    np.testing.assert_array_equal(model.truncate(10).train_error_path_, path)
