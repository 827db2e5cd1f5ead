"""The automatic estimators as scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from growelm import AutoELMClassifier, AutoELMRegressor


@parametrize_with_checks([AutoELMRegressor(), AutoELMClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search():
    search = GridSearchCV(AutoELMClassifier(random_state=0), {"max_nodes": [1, 32]}, cv=3)
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    search.fit(X, X[:, 0] * X[:, 1] > 0)  # which no sum of links can tell
    assert search.best_params_ == {"max_nodes": 32}
    assert search.best_score_ > 0.92


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_networks", 0),
        ("n_networks", 1.5),
        ("max_nodes", -1),
        ("time_limit", 0),
        ("time_limit", np.nan),
        ("time_limit", "soon"),
        ("n_threads", 0),
        ("class_weight", "balance"),
    ],
)
def test_a_bad_parameter_is_named_and_the_model_stays(name, value):
    X, y = load_iris(return_X_y=True)
    model = AutoELMClassifier(max_nodes=8, random_state=0).fit(X, y)
    network = model.network_
    with pytest.raises(ValueError, match=name):
        model.set_params(**{name: value}).fit(X[:, :2], y)
    assert model.network_ is network
    assert model.n_features_in_ == 4
