"""The plain estimators among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
import reference as ref
from sklearn.datasets import load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from growelm import ELMClassifier, ELMRegressor, ELMTransformer


@parametrize_with_checks(
    [
        ELMRegressor(),
        ELMClassifier(),
        ELMTransformer(),
        ELMRegressor(20, direct_links=True),
        ELMRegressor(30, solver="greville", sampler="data"),
        ELMClassifier(30, solver="qr", activation="tanh", fit_intercept=False),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier, ELMTransformer])
def test_column_names(kind):
    check_dataframe_column_names_consistency(kind.__name__, kind(10))


def test_a_scaler_in_a_pipeline_equals_the_built_in_scaling():
    X, y = ref.regression()
    outside = make_pipeline(StandardScaler(), ELMRegressor(30, scale_inputs=False, random_state=0))
    scores = cross_val_score(ELMRegressor(30, random_state=0), X, y)
    ref.assert_close(cross_val_score(outside, X, y), scores)


def test_grid_search_prefers_enough_nodes():
    X, y = load_wine(return_X_y=True)
    grid = {"max_nodes": np.array([1, 20]), "activation": ["sigmoid", "relu"]}
    search = GridSearchCV(ELMClassifier(random_state=0), grid, error_score="raise").fit(X, y)
    assert search.best_params_["max_nodes"] == 20
    assert search.best_score_ > 0.93


def test_boosting_improves_on_one_small_network():
    X, y = ref.classification(classes=2)
    weak = ELMClassifier(3, random_state=0)
    boosted = AdaBoostClassifier(weak, n_estimators=40, random_state=0).fit(X, y)
    assert boosted.score(X, y) > weak.fit(X, y).score(X, y) + 0.1


@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_a_fitted_model_keeps_nothing_that_grows_with_the_rows(kind):
    X, y = ref.classification(10_000)
    few, many = (len(pickle.dumps(kind(10, random_state=0).fit(X[:n], y[:n]))) for n in (99, 9999))
    assert few == many


def test_a_subclass_may_own_resources():
    class Owner(ELMClassifier):
        def __del__(self):
            finalised.append(True)

    (X, y), finalised = ref.classification(), []
    model = Owner(10, random_state=0).fit(X, y)
    assert model.score(X, y) == ELMClassifier(10, random_state=0).fit(X, y).score(X, y)
    assert finalised == []


@pytest.mark.parametrize("name", ["classes_", "network_"])
def test_what_fit_sets_cannot_be_assigned(name):
    model = ELMClassifier(10, random_state=0).fit(*ref.classification())
    with pytest.raises(AttributeError, match=f"{name} is set by fit"):
        setattr(model, name, getattr(model, name))
