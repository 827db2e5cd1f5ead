"""Rows that are near copies of each other, and ids, with no `groups` to say so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import adjusted_rand_score, log_loss

from growelm import AutoELMClassifier, AutoELMRegressor, DataWarning
from growelm._auto.twins import twins_of

pytestmark = pytest.mark.filterwarnings("ignore:Column 'person' is mostly unknown")

RNG = np.random.default_rng(0)
TRAITS, EFFECTS = RNG.normal(size=(2000, 10)), RNG.normal(0, 1.7, 2000)
KNOWN, NEW = np.arange(800), np.arange(800, 2000)


def rows_of(who, *, named=False):
    rng = np.random.default_rng(len(who))
    X = pd.DataFrame(TRAITS[who] + rng.normal(0, 0.05, (len(who), 10))).add_prefix("x")
    y = TRAITS[who, 0] + np.sin(TRAITS[who, 1]) + EFFECTS[who] + rng.normal(0, 0.1, len(who))
    return X.assign(person=[f"p{each}" for each in who]) if named else X, y


@pytest.mark.parametrize("named", [False, True])
def test_a_classifier_serves_new_people_and_known_ones(named):
    X, y = rows_of(np.repeat(KNOWN, 3), named=named)
    with pytest.warns(DataWarning, match="near copies.*groups"):
        model = AutoELMClassifier(random_state=0).fit(X, y > 0)
    new, known = (
        log_loss(y > 0, model.predict_proba(X))
        for X, y in (rows_of(who, named=named) for who in (NEW, KNOWN))
    )
    trees = HistGradientBoostingClassifier(random_state=0).fit(X.filter(like="x"), y > 0)
    assert new < log_loss(rows_of(NEW)[1] > 0, trees.predict_proba(rows_of(NEW)[0]))
    assert model.validation_loss_ == pytest.approx(new, rel=0.25)
    assert known < 0.1


def test_a_regressor_covers_new_people_and_remembers_known_ones():
    with pytest.warns(DataWarning, match="near copies"):
        model = AutoELMRegressor(random_state=0).fit(*rows_of(np.repeat(KNOWN, 3)))
    (low, high), y = model.predict_interval(rows_of(NEW)[0]).T, rows_of(NEW)[1]
    assert 0.85 < np.mean((low <= y) & (y <= high)) < 0.96
    assert model.score(*rows_of(KNOWN)) > 0.96


@pytest.mark.parametrize("size", [2, 5, 25])
def test_the_clusters_are_the_people(size):
    who = np.random.default_rng(0).permutation(np.repeat(KNOWN[:200], size))
    X, y = rows_of(who)
    found = twins_of(list(X.to_numpy().T), np.arange(len(y)), y[:, None])
    assert adjusted_rand_score(who, found) > 0.95


@pytest.mark.parametrize("table", ["one column", "two columns", "a grid", "unrelated targets"])
def test_rows_that_are_close_by_chance_are_no_twins(table):
    rng = np.random.default_rng(0)
    X = {
        "one column": rng.random((2400, 1)),
        "two columns": rng.lognormal(size=(2400, 2)),
        "a grid": rng.integers(4, size=(2400, 5)) * 1.0,
        "unrelated targets": rows_of(np.repeat(KNOWN, 3))[0].to_numpy(),
    }[table]
    y = rng.normal(size=2400) if table == "unrelated targets" else X.sum(axis=1)
    rows = rng.permutation(2400)
    assert twins_of(list(X.T), rows, y[rows, None]) is None


@pytest.mark.filterwarnings("error")
def test_classes_and_the_series_of_a_panel_are_no_twins():
    AutoELMClassifier(1, max_nodes=50).fit(*make_blobs(1200, 8, centers=40, random_state=0))
    shop, week = np.divmod(np.arange(1200), 20)
    panel = pd.DataFrame(TRAITS[shop, :3]).add_prefix("x")
    panel["week"] = pd.Timestamp("2024") + pd.to_timedelta(7 * week, "D")
    assert AutoELMRegressor(1, random_state=0).fit(panel, EFFECTS[shop]).validation_loss_ < 0.5


def test_a_new_id_gets_the_average_probability_of_the_known_ones():
    rng = np.random.default_rng(0)
    who, x = np.arange(6000) // 30, rng.normal(size=6000)
    frame = pd.DataFrame({"person": pd.Categorical(who), "x": x})
    model = AutoELMClassifier(2, random_state=0).fit(frame, x + 2 * EFFECTS[who] > 0)
    for value in -2, 2:
        chance = model.predict_proba({"person": -5, "x": value})[0, 1]
        assert chance == pytest.approx(np.mean(value + 2 * EFFECTS[:200] > 0), abs=0.1)


def test_the_draws_for_a_new_id_stand_for_all_ids_at_any_x():
    who, x = np.arange(6000) // 30, np.random.default_rng(0).normal(size=6000)
    frame, gaps = pd.DataFrame({"person": pd.Categorical(who), "x": x}), []
    for seed in range(8):
        model = AutoELMClassifier(2, random_state=seed).fit(frame, x + 2 * EFFECTS[who] > 0)
        for value in range(-2, 3):
            known = model.predict_proba(pd.DataFrame({"person": np.arange(200), "x": value}))
            gaps.append(model.predict_proba({"person": -5, "x": value})[0, 1] - known[:, 1].mean())
    assert np.sqrt(np.mean(np.square(gaps))) < 0.4 / 16  # one of the 16 draws weighs 1 / 16


def test_few_groups_of_unrelated_rows_shrink_nothing():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = X[:, 0] + rng.normal(0, 2, 3000)
    model = AutoELMRegressor(2, random_state=0).fit(X, y, groups=np.arange(3000) % 30)
    assert np.std(model.predict(X) - X[:, 0]) < 0.25


def test_visits_may_differ_in_their_number_their_date_and_a_category():
    X, y = rows_of(np.repeat(KNOWN[:400], 3))
    rng = np.random.default_rng(0)
    X["visit"], X["ward"] = np.arange(1200) % 3, pd.Categorical(rng.integers(12, size=1200))
    X["date"] = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(700, size=1200), "D")
    with pytest.warns(DataWarning, match="near copies"):
        assert AutoELMRegressor(2, random_state=0).fit(X, y).validation_loss_ > 1.5


def test_the_many_rows_of_a_few_shops_keep_their_narrow_intervals():
    rng = np.random.default_rng(0)
    shop = rng.integers(80, size=1800)
    X, y = TRAITS[shop, :4], EFFECTS[shop] + rng.normal(0, 0.2, 1800)
    with pytest.warns(DataWarning, match="near copies"):
        model = AutoELMRegressor(random_state=0).fit(X[:1200], y[:1200])
    assert np.std(model.predict(X[1200:]) - y[1200:]) < 0.22
    assert np.diff(model.predict_interval(X[1200:])).mean() < 1
