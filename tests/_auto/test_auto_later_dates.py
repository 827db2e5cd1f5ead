"""Rows that come after those of training: trends, series, forward splits and their intervals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import TimeSeriesSplit

from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto import kalman

pytestmark = pytest.mark.filterwarnings("error")

N, DAYS = 1095, np.arange(1095 + 90)
NOISE = np.random.default_rng(1).normal(size=len(DAYS))


def dates(days):
    return pd.DataFrame({"date": pd.Timestamp("2020-03-01") + pd.to_timedelta(days, "D")})


def fitted(X, y, **parameters):
    return AutoELMRegressor(random_state=0, **parameters).fit(X, y)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def coverage(model, X, y):
    low, high = model.predict_interval(X).T
    return np.mean((low <= y) & (y <= high))


X, LINE = dates(DAYS), 0.1 * DAYS + NOISE


@pytest.mark.parametrize(
    "mean",
    [0.1 * DAYS, 0.1 * DAYS + 5 * np.sin(DAYS / 58.13), 0.1 * np.minimum(DAYS, 900), 0 * DAYS],
    ids=["line", "line and season", "line that ended", "none"],
)
def test_a_trend_goes_on_as_far_as_the_last_rows_support_it(mean):
    """To hold the level, or to go on where the line has ended, errs by 5."""
    model = fitted(X[:N], (mean + NOISE)[:N])
    assert rmse(model, X[N:], mean[N:]) < 1
    assert coverage(model, X[N:], (mean + NOISE)[N:]) > 0.82


def test_the_trend_is_damped_and_the_interval_widens_with_the_distance():
    model, later = fitted(X[:N], LINE[:N]), dates(N + 364 * np.array([0, 1, 3, 9, 18]))
    rises = np.diff(model.predict(later)) / np.diff(later.date).astype("m8[D]").astype(float)
    assert 0.1 > rises[0] > 0.08
    assert (np.diff(rises) < 0).all()
    assert rises[-1] > 0
    assert (np.diff(np.diff(model.predict_interval(later))[:, 0]) > 0).all()
    found = model.explain(later)
    assert_allclose(found.base_values + found.values[:, 0], model.predict(later)[:, None])


def test_the_interval_follows_a_random_walk():
    found = []
    for seed in range(8):
        walk = np.random.default_rng(seed).normal(size=len(DAYS)).cumsum()
        found.append(coverage(fitted(X[:N], walk[:N], n_networks=2), X[N:], walk[N:]))
    assert 0.75 < np.mean(found) < 0.99


def test_growth_under_a_log_link_passes_the_greatest_y():
    days = np.arange(400)
    y = np.exp(days / 80 + NOISE[:400] / 20)
    model = fitted(dates(days[:280]), y[:280])
    assert model.network_.link == "log"
    assert_allclose(model.predict(dates([360])), np.exp(360 / 80), rtol=0.2)


@pytest.mark.parametrize("keys", ["one text", "a number and a text"])
def test_each_series_keeps_its_own_level_and_slope(keys):
    rng = np.random.default_rng(0)
    week, series = np.divmod(np.arange(12 * 120), 12)
    mean = rng.normal(0, 10, 12)[series] + rng.normal(0, 0.3, 12)[series] * week
    frame = dates(7 * week).assign(name=[f"s{each}" for each in series])
    if keys != "one text":
        frame = frame.assign(name=np.array(["a", "b", "c"])[series % 3], shop=100 + series // 3)
    model = fitted(frame[week < 100], (mean + rng.normal(size=len(mean)))[week < 100])
    held = np.tile(mean[week == 99], 20)
    assert rmse(model, frame[week >= 100], mean[week >= 100]) < 0.3 * np.std(
        held - mean[week >= 100]
    )


def test_two_times_that_run_together_share_one_trend():
    frame = X.assign(sent=X.date + pd.to_timedelta(DAYS % 5, "D"))
    assert rmse(fitted(frame[:N], LINE[:N]), frame[N:], 0.1 * DAYS[N:]) < 1


def test_a_monotone_time_stays_monotone_after_the_last_date():
    model = fitted(X[:N], -np.abs(0.1 * DAYS - 80)[:N] + NOISE[:N], monotonic_cst={"date": 1})
    assert (np.diff(model.predict(X)) > -1e-9).all()


def test_a_drifting_class_goes_on_drifting():
    rng = np.random.default_rng(0)
    day, x = np.arange(15_000) // 50, rng.normal(size=15_000)
    chances, frame = expit(x + day / 60 - 3), dates(day).assign(x=x)
    y, later = rng.random(len(x)) < chances, day >= 240
    model = AutoELMClassifier(2, random_state=0).fit(frame[~later], y[~later])
    held = expit(x[later] + 240 / 60 - 3).mean()
    missed = model.predict_proba(frame[later])[:, 1].mean() - chances[later].mean()
    assert abs(missed) < 0.5 * abs(held - chances[later].mean())


@pytest.mark.parametrize("cv", [TimeSeriesSplit(5), TimeSeriesSplit(3, gap=30), 5], ids=str)
@pytest.mark.parametrize("time", ["dates", "numbers"])
def test_cv_does_not_spoil_a_trend(cv, time):
    table = X if time == "dates" else DAYS[:, None]
    assert rmse(fitted(table[:N], LINE[:N], cv=cv), table[:N], LINE[:N]) < 1.2


def test_forward_splits_leave_the_predictions_and_report_their_own_errors():
    """The rows are shuffled, so only the time column shows that the split runs forward."""
    order = np.random.default_rng(0).permutation(N)
    frame, y = X.iloc[order], NOISE.cumsum()[order]
    split = np.flatnonzero(order < 900), np.flatnonzero(order >= 900)
    model, plain = fitted(frame, y, cv=[split]), fitted(frame, y)
    assert_array_equal(model.predict(X), plain.predict(X))
    early = fitted(frame.iloc[split[0]], y[split[0]], n_networks=2)
    assert_allclose(model.validation_loss_, rmse(early, frame.iloc[split[1]], y[split[1]]))
    assert model.validation_loss_ > 2 * plain.validation_loss_


def test_forward_splits_temper_a_classifier_whose_rule_keeps_changing():
    rng = np.random.default_rng(0)
    era, x = np.arange(3000) // 500, rng.normal(size=(3000, 2))
    y = x[:, 0] + 2 * (-1) ** era * x[:, 1] > 0
    table = np.c_[x, era]
    losses = [
        log_loss(y[2500:], model.fit(table[:2500], y[:2500]).predict_proba(table[2500:]))
        for model in (
            AutoELMClassifier(2, random_state=0, cv=cv) for cv in (None, TimeSeriesSplit(4))
        )
    ]
    assert losses[1] < 0.9 < losses[0]


def test_later_rows_as_x_val_judge_the_finished_model():
    model = AutoELMRegressor(random_state=0).fit(X[:N], LINE[:N], X_val=X[N:], y_val=LINE[N:])
    assert rmse(model, X[:N], LINE[:N]) < 1.2
    assert_allclose(model.validation_loss_, rmse(model, X[N:], LINE[N:]))


def test_under_max_bytes_the_interval_makes_up_for_the_level_that_is_held():
    assert coverage(fitted(X[:N], LINE[:N], max_bytes=2048), X[N:], LINE[N:]) > 0.8


def test_the_filter_agrees_with_generalised_least_squares():
    rng, (shock, first, turn) = np.random.default_rng(0), (0.3, 2.0, 0.1)
    times, z, weights = rng.uniform(0.5, 2, 9).cumsum(), rng.normal(size=9), rng.random(9)
    # The last level and slope, and each value, as sums of the start and of the shocks.
    state, rows, variances = np.eye(2, 20), [], [shock * 9 + first * 81, first]
    for k, dt in enumerate(np.diff(times, prepend=times[0])):
        state = np.array([[1, dt], [0, 1]]) @ state + np.eye(2, 20, 2 + 2 * k)
        rows.append(state[0])
        variances += [shock * dt, turn * dt]
    A, prior = np.array(rows), np.diag(variances)
    expected = state @ prior @ A.T @ np.linalg.solve(A @ prior @ A.T + np.diag(1 / weights), z)
    cells = kalman.Cells(times, z[:, None], weights[:, None])
    found = kalman._filtered(cells, np.array([[shock, first, turn, 0]]))
    assert_allclose(np.array(found)[:, -1, 0, 0], expected)


@pytest.mark.parametrize("date", ["1970-01-01", "2024-09-15", "2099-01-01"])
def test_one_mistyped_date_does_not_end_the_trend(date):
    frame = X[:N].copy()
    frame.loc[500, "date"] = pd.Timestamp(date)
    assert rmse(fitted(frame, LINE[:N], loss="absolute_error"), X[N:], 0.1 * DAYS[N:]) < 1


def test_a_jump_in_the_last_week_is_kept():
    y = 100 + 20 * (DAYS >= 243) + NOISE
    model = fitted(X[:250], y[:250])
    assert rmse(model, X[250:300], y[250:300]) < 20 / 4
    assert coverage(model, X[250:300], y[250:300]) > 0.8


def test_a_date_of_birth_is_no_clock():
    ages = np.random.default_rng(0).integers(7000, 25_000, len(DAYS))
    frame, mean = X.assign(born=dates(-ages).date), 0.05 * DAYS + ages / 365
    assert rmse(fitted(frame[:N], (mean + NOISE)[:N]), frame[N:], mean[N:]) < 1


@pytest.mark.parametrize("y", [100.0 + DAYS // 14, 60 + 0.036 * DAYS + NOISE / 10])
def test_how_far_a_trend_has_come_is_no_ceiling(y):
    assert rmse(fitted(X[:1092], y[:1092]), X[N:], y[N:]) < 0.8


def test_forward_splits_do_not_erase_a_class_that_comes_late():
    x = np.random.default_rng(1).normal(size=(3600, 3))
    y = np.where((np.arange(3600) > 2500) & (x[:, 1] > 0.5), 2, x[:, 0] > 0)
    frame = pd.DataFrame(x).add_prefix("x").assign(date=dates(np.arange(3600) / 4).date)
    model = AutoELMClassifier(2, random_state=0, cv=TimeSeriesSplit(5)).fit(frame[:3000], y[:3000])
    assert log_loss(y[3000:], model.predict_proba(frame[3000:])) < 0.1


def three_shops():
    days, shops = np.tile(np.arange(400), 3), np.repeat(np.arange(3), 400)
    y = 50 * shops + 0.05 * days + np.random.default_rng(0).normal(size=1200)
    return dates(days).assign(shop=np.array(list("abc"))[shops]), y, days


@pytest.mark.parametrize("order", ["by shop", "newest first"])
@pytest.mark.parametrize("most", [None, 600])
def test_a_time_series_split_follows_the_dates_of_rows_that_are_otherwise_sorted(order, most):
    frame, y, days = three_shops()
    rows = np.arange(1200) if order == "by shop" else np.argsort(-days, kind="stable")
    cv = TimeSeriesSplit(3, test_size=90, max_train_size=most)
    model, by_date = (fitted(frame.iloc[r], y[r], cv=cv) for r in (rows, np.argsort(days)))
    assert model.validation_loss_ == pytest.approx(by_date.validation_loss_)
    assert rmse(model, frame, y) < 1.1


def test_a_time_series_split_tells_of_dates_in_no_order():
    frame, y, _ = three_shops()
    rows = np.random.default_rng(0).permutation(1200)
    with pytest.warns(UserWarning, match="'date' is not in order, but TimeSeriesSplit"):
        fitted(frame.iloc[rows], y[rows], cv=TimeSeriesSplit(2), n_networks=1)
