"""Several outputs in different units."""

import numpy as np
import pytest
from reference import rmse

from growelm import ELMRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1500, 6))
Y = np.c_[np.sin(2 * X[:, 0]), X[:, 4] * X[:, 5]] + RNG.normal(0, 0.1, (1500, 2))


@pytest.mark.parametrize("settings", [{}, {"solver": "qr"}, {"sampler": "uniform", "alpha": 0.1}])
def test_no_output_is_served_worse_for_its_units(settings):
    first, second = (
        ELMRegressor(40, random_state=0, **settings).fit(X, Y * units).predict(X) / units
        for units in ([1e4, 1], [1e-3, 10])
    )
    np.testing.assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_the_error_path_is_in_the_units_of_y(alpha):
    y = Y * [1, 30]
    model = ELMRegressor(20, alpha=alpha, random_state=0).fit(X, y)
    np.testing.assert_allclose(
        model.train_error_path_, [rmse(p, y) for p in model.staged_predict(X)]
    )


@pytest.mark.parametrize("alpha", [0.5, "auto"])
def test_so_is_the_target_error(alpha):
    y = Y * [1, 30]
    model = ELMRegressor(200, alpha=alpha, target_error=5, random_state=0).fit(X, y)
    assert model.stop_reason_ == "target_error"
    assert rmse(model.predict(X), y) <= 5 < model.train_error_path_[-2]


def test_an_output_that_varies_only_by_rounding_counts_for_nothing():
    constant = (X[:, 1] + 0.1) - X[:, 1]
    alone, both = (
        ELMRegressor(20, sampler="uniform", screening=None, random_state=0)
        .fit(X, y)
        .predict(X)[:, 0]
        for y in (Y[:, :1], np.c_[Y[:, 0], constant])
    )
    np.testing.assert_allclose(both, alone, atol=1e-8)
