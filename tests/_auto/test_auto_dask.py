"""The automatic estimators on Dask. test_dask_cluster.py has those on real workers."""

import time
from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from model_zoo import messy_table, timed_table
from numpy.testing import assert_array_equal
from reference import assert_close
from sklearn.base import clone
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import KFold

from growelm import AutoELMClassifier, AutoELMRegressor, DataWarning
from growelm._auto import cluster, dask_sample

FRAME, Y, LABELS = messy_table(600)
SMALL = {"n_networks": 2, "max_nodes": 24, "random_state": 0}


def spread(frame, cuts=(0, 0, 3, 450)):
    """Uneven partitions, one of them empty."""
    ends = [*cuts, len(frame)]
    parts = [frame.iloc[first:end] for first, end in pairwise(ends)]
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=frame.iloc[:0])


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (AutoELMRegressor(**SMALL), Y),
        (AutoELMRegressor(**SMALL, loss="absolute_error"), np.exp(3 * Y)),
        (AutoELMRegressor(**SMALL, max_bytes=1500), Y),
        (AutoELMClassifier(**SMALL, class_weight="balanced"), LABELS),
    ],
)
def test_a_short_sorted_table_gives_the_model_in_memory(model, y):
    table = FRAME.assign(y=y, weight=np.arange(600) % 3, group=np.arange(600) // 5)
    table = table.sort_values(["y", "town"])
    lazy, columns = spread(table), list(FRAME)
    found, wanted = (
        clone(model).fit(each[columns], each.y, each.weight, groups=each.group)
        for each in (lazy, table)
    )
    assert found.columns_ == wanted.columns_
    for method in "predict", "predict_proba", "predict_interval":
        if hasattr(model, method):
            answer = getattr(found, method)(lazy[columns])
            assert isinstance(answer, da.Array)
            assert_array_equal(answer.compute(), getattr(wanted, method)(table[columns]))
    assert found.score(lazy[columns], lazy.y) == wanted.score(table[columns], table.y)


def test_times_and_categories_that_differ_by_partition():
    frame, y = timed_table()
    frame = frame.drop(columns="note").assign(y=y).sort_values("code")
    lazy = spread(frame, (0, 100, 250)).astype({"code": "category"})
    found = AutoELMRegressor(**SMALL).fit(lazy.drop(columns="y"), lazy.y)
    X = frame.drop(columns="y").astype({"code": "category"})
    assert [each.kind for each in found.columns_] == ["time", "category", "number"]
    wanted = AutoELMRegressor(**SMALL).fit(X, frame.y).predict(X)
    assert_array_equal(found.predict(lazy.drop(columns="y")).compute(), wanted)


def test_arrays_splitters_and_rows_to_judge_by():
    X = np.c_[FRAME["size"], np.sin(Y)]
    lazy = da.from_array(X, (250, 1))
    for cv in KFold(2), KFold(2).split(X):
        found = AutoELMRegressor(**SMALL, cv=cv).fit(lazy, Y)
        wanted = AutoELMRegressor(**SMALL, cv=KFold(2)).fit(X, Y)
        assert_array_equal(found.predict_interval(lazy).compute(), wanted.predict_interval(X))
    wanted = AutoELMRegressor(**SMALL).fit(X[:400], Y[:400], X_val=X[400:], y_val=Y[400:])
    for X_val in lazy[400:], X[400:]:
        found = AutoELMRegressor(**SMALL).fit(lazy[:400], Y[:400], X_val=X_val, y_val=Y[400:])
        assert_array_equal(found.predict(X), wanted.predict(X))


def test_warnings_and_errors_reach_the_caller():
    named = FRAME.assign(price=[f"{i},50" for i in range(600)])
    with pytest.warns(DataWarning, match="'price' .* looks like numbers"):
        model = AutoELMRegressor(**SMALL, time_limit=60, verbose=True).fit(spread(named), Y)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(spread(FRAME))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spread(FRAME), np.where(np.arange(600) == 500, np.nan, Y))


@pytest.fixture
def sampled(monkeypatch):
    monkeypatch.setattr(dask_sample, "rows_to_sample", lambda _: 3000)


def test_a_sample_is_fair_to_skewed_sorted_partitions(sampled):
    frame, y, _ = messy_table(21_000)
    table = frame.assign(y=y)[:20_000].sort_values("y")
    lazy = spread(table, (0, 50, 100, 17_000))
    model = AutoELMRegressor(2, random_state=0)
    found, wanted = (
        root_mean_squared_error(y[20_000:], each.predict(frame[20_000:]))
        for each in (
            clone(model).fit(lazy[list(frame)], lazy.y),
            clone(model).fit(frame[:3000], y[:3000]),
        )
    )
    assert found < 1.1 * wanted


def test_a_sample_keeps_rare_classes_at_their_true_weight(sampled):
    y = np.repeat(["common", "less so", "rare", "weightless"], [90_000, 10_000, 3, 1])
    weights = np.where(y == "less so", 2.0, y != "weightless")
    given = dask_sample.Given(da.zeros((len(y), 1), chunks=(30_000, 1)), y, weights)
    task, others = dask_sample.sample_on_workers(given, dask_sample.Given, 3000, 0, np.asarray)
    sample = task.compute()
    totals = pd.Series(sample.weights).groupby(sample.y).sum() * len(y) / 3000
    assert others and len(sample.X) == pytest.approx(3000, rel=0.06)
    np.testing.assert_allclose(totals, [90_000, 20_000, 3, 0], rtol=0.15)


def test_a_sample_keeps_heavy_rows_and_rare_counts(sampled):
    y, weights = np.zeros(100_000), np.ones(100_000)
    y[:40], weights[:40] = 1, 1e4
    X = da.zeros((len(y), 1), chunks=(30_000, 1))
    sample = dask_sample.sample_on_workers(
        dask_sample.Given(X, y, weights), dask_sample.Given, 3000, 0, None
    )
    _, drawn, factors, _ = sample[0].compute()
    assert np.average(drawn, weights=factors) == pytest.approx(np.average(y, weights=weights), 0.02)
    y[3:] = 0
    model = AutoELMRegressor(loss="poisson", **SMALL).fit(X, y)
    assert model.predict([[0.0]])[0] == pytest.approx(y.mean(), rel=0.1)


def test_slow_reading_leaves_time_to_grow(monkeypatch):
    """Reading takes an hour by this clock."""
    late, clock = [], time.perf_counter
    monkeypatch.setattr(time, "perf_counter", lambda: clock() + 3600 * len(late))
    lazy = spread(FRAME).map_partitions(lambda part: late.append(1) or part, meta=FRAME[:0])
    model = AutoELMRegressor(time_limit=1000, **SMALL).fit(lazy, Y)
    assert_close(model.predict(FRAME), AutoELMRegressor(**SMALL).fit(FRAME, Y).predict(FRAME))


def test_a_sampled_table_refuses_row_numbers_and_any_bad_target(sampled):
    X, y = da.zeros((50_000, 1)), np.ones(50_000)
    with pytest.raises(ValueError, match="cv cannot name its rows"):
        AutoELMRegressor(cv=[([0, 1], [2, 3])]).fit(X, y)
    y[123] = -1
    with pytest.raises(ValueError, match="negative y"):
        AutoELMRegressor(loss="poisson").fit(X, y)


def test_networks_of_a_table_that_was_prepared_anew_are_not_mixed(monkeypatch):
    """The first outline is of a table that a lost worker held."""
    marks, outline = iter(["lost"]), cluster._outline
    monkeypatch.setattr(
        cluster, "_outline", lambda m: outline(m)._replace(mark=next(marks, m.mark))
    )
    found = AutoELMRegressor(**SMALL).fit(spread(FRAME), Y)
    assert next(marks, None) is None
    assert_close(found.predict(FRAME), AutoELMRegressor(**SMALL).fit(FRAME, Y).predict(FRAME))
