"""Links, limits, the gamma and Tweedie losses, wild targets and several quantiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import TweedieRegressor
from threadpoolctl import threadpool_limits

from growelm import AutoELMRegressor, DataWarning
from growelm._core import core
from growelm._targets.link import limits_of
from growelm.export import to_c

X = np.random.default_rng(0).normal(size=(6000, 4))
MEAN = np.exp(1 + X[:, 0] / 2 + np.sin(X[:, 1]) + (X[:, 2] > 0.5) / 2)
FAR = np.random.default_rng(1).normal(size=(2000, 4)) * 4
OLD, NEW = slice(2000), slice(2000, None)


def fit(y, weights=None, n_networks=2, **parameters):
    model = AutoELMRegressor(n_networks, random_state=0, **parameters)
    return model.fit(X[OLD], y[OLD], None if weights is None else weights[OLD])


@pytest.fixture
def rng():
    return np.random.default_rng(2)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_a_floor_of_zero_is_exported_where_numpy_raises_on_underflow(dtype):
    """Some libraries set that on import."""
    model = fit(np.maximum(X[:, 0], 0), max_bytes=1500)
    assert model.network_.limits[0] == 0
    with np.errstate(all="raise"):
        source = to_c(model, dtype=dtype)
    assert source == to_c(model, dtype=dtype)


def test_an_amount_whose_causes_multiply_gets_a_log_link_and_keeps_its_mean(rng):
    y = MEAN * rng.gamma(2, 1 / 2, len(X))  # its median is 0.84 of its mean
    model = fit(y)
    predicted, found = model.predict(X[NEW]), model.explain(X[NEW])
    assert model.network_.link == "log"
    assert predicted.mean() == pytest.approx(MEAN[NEW].mean(), rel=0.06)
    error = metrics.root_mean_squared_error(y[NEW], predicted)
    assert model.validation_loss_ == pytest.approx(error, rel=0.15)
    assert_allclose((found.base_values + found.values.sum(axis=1))[:, 0], predicted)
    assert found.base_values == pytest.approx(y.mean(), rel=0.1)
    assert model.predict(100 * FAR[:50].clip(-0.1, 0.1)).max() < 2 * y[OLD].max()


def test_an_amount_whose_causes_add_keeps_the_identity(rng):
    model = fit(20 + 3 * X[:, 0] + 2 * np.abs(X[:, 1]) + rng.normal(0, 0.3, len(X)))
    assert model.network_.link == "identity"
    assert model.network_.limits[:, 0].tolist() == [0, np.inf]


def test_an_explanation_under_a_chosen_link_adds_up_for_a_sparse_x(rng):
    rows = sparse.hstack([X[OLD], sparse.random(2000, 3000, 0.001, random_state=0)]).tocsr()
    model = AutoELMRegressor(2, random_state=0).fit(rows, rng.poisson(MEAN[OLD]))
    found = model.explain(rows[:20])
    assert model.network_.link == "log"
    assert_allclose(found.base_values + found.values.sum(axis=1), model.network_.predict(rows[:20]))


def test_a_panel_of_large_and_small_series_gets_no_negative_forecast(rng):
    series, month = np.divmod(np.arange(40 * 60), 60)
    y = rng.lognormal(3, 2, 40)[series] * (1 + month / 200 + rng.normal(0, 0.02, len(month)))
    frame = pd.DataFrame({"series": [f"s{each}" for each in series], "month": month})
    predicted = (
        AutoELMRegressor(2, random_state=0).fit(frame[month < 54], y[month < 54]).predict(frame)
    )
    assert predicted.min() > 0
    assert np.median(np.abs(predicted / y - 1)[month >= 54]) < 0.08


@pytest.mark.parametrize(
    ("shape", "limits"),
    [
        (lambda y: y.clip(-0.7, 1.1), (-0.7, 1.1)),
        (lambda y: -np.abs(y + 2), (-np.inf, 0)),
        (lambda y: 1 / (1 + np.exp(-3 * y)), (0, 1)),
        (lambda y: y, (-np.inf, np.inf)),
    ],
)
@pytest.mark.parametrize("loss", ["squared_error", "absolute_error"])
@pytest.mark.sampled(3)
def test_predictions_and_bounds_keep_within_the_limits_of_y(shape, limits, loss, rng):
    model = fit(shape(X[:, 0] + rng.normal(0, 0.3, len(X))), loss=loss)
    assert tuple(model.network_.limits[:, 0]) == limits
    rows, found = FAR.clip(-5, 5), model.explain(FAR.clip(-5, 5))
    for answers in model.predict(rows), model.predict_interval(rows):
        assert limits[0] <= answers.min() < answers.max() <= limits[1]
    total = found.base_values + found.values.sum(axis=1)
    assert_allclose(total[:, 0], model.predict(rows), atol=1e-9)


@pytest.mark.parametrize("strength", [0, 1])
def test_a_low_quantile_of_mostly_zeros_is_no_worse_than_zero(strength, rng):
    y = (strength * X[:, 0] + rng.logistic(size=len(X)) > 1.5) * rng.lognormal(size=len(X))
    predicted = fit(y, loss="quantile", quantile=0.05).predict(X[NEW])
    assert predicted.min() >= 0
    ours, of_zero = (
        metrics.mean_pinball_loss(y[NEW], p, alpha=0.05) for p in (predicted, 0 * y[NEW])
    )
    assert ours <= of_zero


def test_a_low_quantile_leaves_zero_where_y_surely_does(rng):
    y = (X[:, 0] > 0.85) * (5 + rng.random(len(X)))
    predicted = fit(y, loss="quantile", quantile=0.05).predict(X)
    assert np.median(predicted[X[:, 0] > 1.2]) == pytest.approx(5, abs=0.5)


@pytest.mark.parametrize("wild", [[999], [1e9], [700, 800, 900]])
@pytest.mark.parametrize("loss", ["poisson", "squared_error", "tweedie"])
@pytest.mark.sampled(4)
def test_a_few_wild_counts_do_little_harm(loss, wild, rng):
    y = rng.poisson(MEAN / 3).astype(float)
    spoilt = np.r_[wild, y[len(wild) :]]
    with pytest.warns(DataWarning, match=f"'y' has {len(wild)} of 2000 values far beyond"):
        model = fit(spoilt, loss=loss)
    with threadpool_limits(1):
        trees = HistGradientBoostingRegressor(loss="poisson").fit(X[OLD], y[OLD])
        ours, theirs = (
            metrics.root_mean_squared_error(y[NEW], m.predict(X[NEW])) for m in (model, trees)
        )
    assert ours < theirs


def test_a_few_far_values_that_a_column_tells_of_stay(rng):
    rows = np.c_[X[OLD], np.arange(2000) < 8]
    y = X[OLD, 0] + 1000 * rows[:, -1] + rng.normal(size=2000)
    model = AutoELMRegressor(random_state=0).fit(rows, y)
    assert model.predict(rows[:8]).mean() == pytest.approx(1000, rel=0.2)


def test_a_high_rate_over_a_short_exposure_is_not_wild(rng):
    exposure = np.r_[1e-3, np.ones(len(X) - 1)]
    y = np.r_[1000, rng.poisson(MEAN[1:] / 10)]
    predicted = fit(y, exposure, loss="poisson").predict(X[OLD])
    assert predicted @ exposure[OLD] == pytest.approx(y[OLD] @ exposure[OLD], rel=1e-4)


@pytest.mark.parametrize("power", [1.001, 1.5, 1.999, 2])
def test_the_core_has_half_the_deviance_and_its_slope(power, rng):
    y = rng.gamma(2, size=(50, 1)) * ((rng.random((50, 1)) < 0.6) | (power == 2))
    outputs, y, w = (np.float32(each) for each in (rng.normal(size=(50, 1)), y, rng.random(50)))
    value, gradient, _ = core.derivatives("tweedie", ([power], 1, 1), outputs, y, w)

    def half(shift):
        means = np.exp(outputs[:, 0] + shift * np.arange(50.0))
        given = {"sample_weight": np.float64(w), "power": power}
        return (
            metrics.mean_tweedie_deviance(np.float64(y[:, 0]), means, **given)
            * w.sum(dtype=float)
            / 2
        )

    assert value == pytest.approx(half(0), rel=1e-5)
    assert np.arange(50) @ gradient[:, 0] == pytest.approx(
        (half(1e-5) - half(-1e-5)) / 2e-5, rel=1e-3
    )


@pytest.mark.parametrize(("loss", "power"), [("gamma", None), ("tweedie", None), ("tweedie", 1.2)])
def test_gamma_and_tweedie_beat_a_linear_model_over_exposures(loss, power, rng):
    exposure = rng.uniform(0.2, 2, len(X))
    y = rng.gamma(2 * rng.poisson(MEAN * exposure / 3), 100) / exposure
    y = MEAN * rng.gamma(3 * exposure, 1 / exposure) if loss == "gamma" else y
    model, p = fit(y, exposure, loss=loss, power=power), power or (2 if loss == "gamma" else 1.5)
    linear = TweedieRegressor(power=p, alpha=0).fit(X[OLD], y[OLD], exposure[OLD])
    ours, theirs = (
        metrics.mean_tweedie_deviance(
            y[NEW], m.predict(X[NEW]), sample_weight=exposure[NEW], power=p
        )
        for m in (model, linear)
    )
    assert ours < theirs and model.validation_loss_ == pytest.approx(ours, rel=0.1)
    found = model.explain(X[:9])
    assert_allclose(
        np.exp(found.base_values + found.values.sum(axis=1))[:, 0], model.predict(X[:9])
    )
    low, high = model.predict_interval(X[NEW]).T
    is_inside = (low <= y[NEW]) & (y[NEW] <= high)
    assert low.min() >= 0 and np.average(is_inside, weights=exposure[NEW]) == pytest.approx(
        0.9, abs=0.04
    )


def test_several_quantiles_come_in_the_order_given_and_never_cross(rng):
    size, levels = np.exp(X[:, 1] / 2), [0.9, 0.1, 0.5, 0.51]
    y = X[:, 0] + size * rng.normal(size=len(X))
    model = fit(y, loss="quantile", quantile=levels)
    predicted = model.predict(X[NEW])
    assert_allclose(np.mean(y[NEW, None] <= predicted, axis=0), levels, atol=0.04)
    truth = X[NEW, :1] + np.outer(size[NEW], stats.norm.ppf(levels))
    assert np.abs(predicted - truth).mean() < 0.2
    rows, found = FAR.clip(-5, 5), model.explain(FAR.clip(-5, 5))
    assert (np.diff(model.predict(rows)[:, np.argsort(levels)]) >= 0).all()
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(rows), atol=1e-9)
    assert model.score(X[NEW], y[NEW]) == metrics.r2_score(y[NEW], predicted[:, 3])


def test_a_list_of_one_level_gives_one_column_and_takes_validation_rows():
    model = AutoELMRegressor(1, loss="quantile", quantile=(0.3,), max_nodes=9)
    assert model.fit(X[:99], MEAN[:99], X_val=X[-50:], y_val=MEAN[-50:]).predict(X[:5]).shape == (
        5,
        1,
    )


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"loss": "gamma"}, [1, 0, 2, 3], "y of 0, as row 1 has. Use loss='tweedie'"),
        ({"loss": "gamma"}, [1, -1, 2, 3], "negative y.*Use loss='squared_error'"),
        ({"loss": "tweedie"}, [1, -1, 2, 3], "negative y.*Use loss='squared_error'"),
        ({"loss": "tweedie", "power": 2}, [1, 1, 2, 3], "loss='gamma'"),
        ({"loss": "tweedie", "power": "1.5"}, [1, 1, 2, 3], "between 1 and 2"),
        ({"power": 1.5}, [1, 1, 2, 3], "power is read only under loss='tweedie'"),
        ({"quantile": 0.9}, [1, 1, 2, 3], "quantile is read only under loss='quantile'"),
        ({"loss": "quantile", "quantile": []}, [1, 1, 2, 3], "needs a quantile"),
        ({"loss": "quantile", "quantile": [0.5, 0.5]}, [1, 1, 2, 3], "twice"),
        ({"loss": "quantile", "quantile": [0.5, 90]}, [1, 1, 2, 3], "between 0 and 1"),
        ({"loss": "quantile", "quantile": [0.1, 0.9]}, [[1, 2]] * 4, "one column"),
    ],
)
def test_what_cannot_be_fitted_is_named(parameters, y, message):
    with pytest.raises(ValueError, match=message):
        AutoELMRegressor(**parameters).fit(X[:4], y)


def test_a_few_large_amounts_do_not_inflate_the_others_under_gamma(rng):
    is_large = np.arange(3000) < 15
    y = np.where(is_large, 1e5, 100) * np.exp(0.3 * X[:3000, 1]) * rng.gamma(2, 0.5, 3000)
    table = np.c_[is_large, X[:3000, :2]]
    predicted = AutoELMRegressor(random_state=0, loss="gamma").fit(table, y).predict(table)
    assert predicted[15:].sum() == pytest.approx(y[15:].sum(), rel=0.05)


def test_a_wild_count_in_y_val_does_little_harm(rng):
    y = rng.poisson(mean := np.exp(X[:3000, 0] / 2))

    def error(y_val):
        model = AutoELMRegressor(random_state=0, loss="poisson")
        model.fit(X[:2400], y[:2400], X_val=X[2400:3000], y_val=y_val)
        return np.std(model.predict(X[:3000]) - mean)

    with pytest.warns(UserWarning, match="y_val.*drawn in"):
        assert error(np.r_[999, y[2401:]]) < 1.5 * error(y[2400:])


def test_one_amount_forces_no_log_link_on_an_output_that_adds(rng):
    y = np.c_[
        np.exp(X[:, 0]) * rng.gamma(3, 1 / 3, 6000), 100 + 20 * X[:, 1] + rng.normal(size=6000)
    ]
    assert AutoELMRegressor(1, random_state=0).fit(X[:1000], y[:1000]).network_.link == "identity"


def test_a_limit_needs_a_pile_of_rows_and_survives_rounding(rng):
    products = np.outer(np.arange(1.0, 11), np.arange(11.0, 21)).repeat(20)
    zeros = np.r_[-1e-15, np.maximum(rng.normal(size=1999), 0)]
    assert limits_of(np.c_[products, zeros]).tolist() == [[0, 0], [np.inf, np.inf]]
