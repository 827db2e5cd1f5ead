"""Every row of a long table counts, in memory and on Dask. Here, 3000 rows are long."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from model_zoo import grid_table
from numpy.testing import assert_array_equal
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_pinball_loss, root_mean_squared_error
from sklearn.model_selection import KFold, TimeSeriesSplit

import growelm
from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto import dask_sample, recipe, time_budget
from growelm._auto.other_rows import OtherRows

X, Y, TRUTH = grid_table(65_000, 16)
TEST = slice(60_000, None)


@pytest.fixture(autouse=True)
def small_sizes(monkeypatch):
    monkeypatch.setattr(recipe, "LONG_TABLE", 3000)
    monkeypatch.setattr(recipe, "TRAINING_ROWS", (2500, 3000))
    monkeypatch.setattr(recipe, "ROWS_OF_A_PIECE", 7000)
    monkeypatch.setattr(dask_sample, "rows_to_sample", lambda _: 20_000)


def regressor(**parameters):
    return AutoELMRegressor(2, random_state=0, **parameters)


def error(model):
    return root_mean_squared_error(TRUTH[TEST], model.predict(X[TEST]))


def on_dask(model, frame, y, **more):
    """The partitions are sorted by the first column."""
    table = frame.assign(y=y, **more).sort_values(
        frame.columns[0], kind="stable", ignore_index=True
    )
    lazy = dd.from_pandas(table, npartitions=5)
    return model.fit(lazy[list(frame)], lazy.y, **{name: lazy[name] for name in more})


@pytest.mark.extended
def test_a_grid_is_learned_about_as_well_as_by_large_boosted_trees():
    few, many = (AutoELMRegressor(random_state=0).fit(X[:n], Y[:n]) for n in (6000, 60_000))
    peer = HistGradientBoostingRegressor(max_iter=500, max_leaf_nodes=255, random_state=0)
    assert error(many) < min(0.6 * error(few), 1.2 * error(peer.fit(X[:60_000], Y[:60_000])))
    fresh = root_mean_squared_error(Y[TEST], many.predict(X[TEST]))
    assert many.validation_loss_ == pytest.approx(fresh, rel=0.04)
    lower, upper = many.predict_interval(X[TEST]).T
    assert np.mean((lower <= Y[TEST]) & (Y[TEST] <= upper)) == pytest.approx(0.9, abs=0.02)


def test_neither_threads_nor_a_memory_map_change_the_model(tmp_path):
    np.save(tmp_path / "X.npy", narrow := X[:9000].astype(np.float32))
    one = regressor(n_threads=1).fit(narrow.astype(np.float64), Y[:9000])
    three = regressor(n_threads=3).fit(np.load(tmp_path / "X.npy", mmap_mode="r"), Y[:9000])
    assert "deep trees" in repr(one.network_)
    assert_array_equal(one.predict(X[TEST]), three.predict(X[TEST]))


@pytest.mark.extended
@pytest.mark.parametrize("what", ["classes", "poisson", "quantile"])
def test_other_losses_gain_from_all_rows(what):
    counts = np.random.default_rng(0).poisson(np.exp(TRUTH))

    def loss(n):
        if what == "classes":
            labels = np.digitize(Y, [-0.6, 0.6])
            model = AutoELMClassifier(2, random_state=0).fit(X[:n], labels[:n])
            return log_loss(labels[TEST], model.predict_proba(X[TEST]))
        if what == "poisson":
            found = regressor(loss="poisson").fit(X[:n], counts[:n]).predict(X[TEST])
            assert found.mean() == pytest.approx(np.exp(TRUTH[TEST]).mean(), rel=0.04)
            return root_mean_squared_error(TRUTH[TEST], np.log(found))
        found = regressor(loss="quantile", quantile=0.8).fit(X[:n], Y[:n]).predict(X[TEST])
        assert np.mean(Y[TEST] < found) == pytest.approx(0.8, abs=0.04)
        return mean_pinball_loss(Y[TEST], found, alpha=0.8)

    assert loss(60_000) < 0.92 * loss(6000)


@pytest.mark.extended
def test_dask_learns_a_grid_from_the_rows_outside_its_sample():
    frame = pd.DataFrame(X).add_prefix("x")
    found, wanted, of_sample = (
        root_mean_squared_error(TRUTH[TEST], each.predict(frame[TEST]))
        for each in (
            on_dask(regressor(), frame[:60_000], Y[:60_000]),
            regressor().fit(frame[:60_000], Y[:60_000]),
            regressor().fit(frame[:20_000], Y[:20_000]),
        )
    )
    assert found < min(1.1 * wanted, 0.85 * of_sample)


@pytest.mark.extended
def test_an_unsampled_dask_table_gives_the_model_in_memory():
    frame = pd.DataFrame(X).add_prefix("x")
    found = on_dask(regressor(), frame[:15_000], Y[:15_000])
    wanted = regressor().fit(frame[:15_000], Y[:15_000])
    assert_array_equal(found.predict(frame[TEST]), wanted.predict(frame[TEST]))


def table_of_ids(n_ids, n=72_000):
    rng = np.random.default_rng(0)
    ids, levels, x = rng.integers(n_ids, size=n), rng.normal(size=n_ids), rng.normal(size=n)
    truth = levels[ids] + np.sin(x)
    return (
        pd.DataFrame({"x": x, "id": [f"c{i}" for i in ids]}),
        truth + rng.normal(0, 1.3, n),
        truth,
    )


@pytest.mark.extended
def test_dask_learns_many_categories_from_all_their_rows(tmp_path):
    frame, y, truth = table_of_ids(4000)
    model = on_dask(regressor(), frame, y)
    means = (
        pd.Series(y - np.sin(frame.x))
        .groupby(frame.id)
        .transform(lambda r: r.sum() / (len(r) + 1.69))
    )
    best = root_mean_squared_error(truth, means + np.sin(frame.x))
    assert root_mean_squared_error(truth, model.predict(frame)) < 1.15 * best
    assert model.columns_["id"].n_categories == 4000
    growelm.save(model, tmp_path / "model")
    assert_array_equal(growelm.load(tmp_path / "model").predict(frame), model.predict(frame))


@pytest.mark.extended
@pytest.mark.parametrize("how", ["twins", "groups", "cv"])
def test_rows_outside_the_sample_give_no_validation_row_away(how):
    """y is noise, which each row shares with nine others."""
    rng = np.random.default_rng(0)
    person = np.arange(80_000) // 10
    frame = pd.DataFrame(rng.normal(size=(8000, 3))[person]).add_prefix("x")
    frame += (how != "twins") * rng.normal(0, 1e-3, frame.shape)
    frame.insert(0, "order", person)
    model = regressor(cv=TimeSeriesSplit(2) if how == "cv" else None)
    more = {"groups": person} if how == "groups" else {}
    assert on_dask(model, frame, rng.normal(size=8000)[person], **more).validation_loss_ > 0.93


@pytest.mark.extended
def test_a_bad_cell_outside_the_sample_is_refused():
    frame = pd.DataFrame(X).add_prefix("x")
    for row in 1, 2, 3:
        with pytest.raises(ValueError, match="'x1'"):
            on_dask(
                regressor(max_nodes=50),
                frame.assign(x1=frame.x1.mask(frame.index == row, np.inf)),
                Y,
            )


@pytest.mark.extended
@pytest.mark.parametrize("how", ["plain", "X_val", "cv", "wild cell"])
def test_categories_from_outside_the_sample_are_validated(how):
    frame, y, truth = table_of_ids(8000, 110_000)
    y, model = truth + (y - truth) / 4, regressor(cv=5 if how == "cv" else None)
    if how == "wild cell":  # in three rows, one at least is outside the sample
        frame.loc[:2, "x"] = 1e6, 1e30, -1e6
    lazy = dd.from_pandas(frame.assign(y=y)[:100_000], npartitions=5)
    given = {"X_val": frame[100_000:105_000], "y_val": y[100_000:105_000]} if how == "X_val" else {}
    model.fit(lazy[list(frame)], lazy.y, **given)
    fresh = root_mean_squared_error(y[105_000:], model.predict(frame[105_000:]))
    assert fresh < 0.47  # the noise is 0.33, and the sample alone gives over 0.6
    assert how == "cv" or model.validation_loss_ == pytest.approx(fresh, rel=0.1)


@pytest.mark.extended
def test_rows_of_no_weight_may_be_all_that_a_sample_leaves_out():
    frame, y, _ = table_of_ids(100, 30_000)
    weights = 1.0 * (np.arange(30_000) < 15_000)
    found = on_dask(regressor(), frame, y, sample_weight=weights).predict(frame)
    assert root_mean_squared_error(y, found) < 1.33


@pytest.mark.extended
def test_a_time_limit_spares_dask_the_rows_that_it_has_no_time_for(monkeypatch):
    monkeypatch.setattr(time_budget, "rows_for", lambda *_: 30_000)
    monkeypatch.setattr(OtherRows, "pieces", None)
    model = on_dask(regressor(time_limit=1e4, max_nodes=40), pd.DataFrame(X).add_prefix("x"), Y)
    assert model.stop_reason_ == "time_limit"


@pytest.mark.extended
@pytest.mark.parametrize("how", ["few groups", "sorted classes", "rare class"])
def test_one_split_does_not_judge_alone_unless_it_can(how):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8000, 3))
    y = X[:, 0] + rng.normal(size=8000) > 0
    model, given, rows = AutoELMClassifier(random_state=0), {}, np.arange(4000)
    if how == "few groups":
        given["groups"] = rows % 100
    elif how == "sorted classes":
        model.cv, rows = KFold(5), np.argsort(y[:4000], kind="stable")
    else:
        y = np.arange(8000) % 4000 < 5
        X[y, 1] += 8
    found = model.fit(X[rows], y[rows], **given).predict_proba(X[4000:])
    assert log_loss(y[4000:], found) < 0.87 * log_loss(y, np.full(8000, y.mean()))


@pytest.mark.extended
def test_networks_with_folds_of_their_own_get_deep_trees_too():
    model = regressor().fit(X[:60_000], Y[:60_000], groups=np.arange(60_000) % 300)
    assert error(model) < 0.7 * error(regressor().fit(X[:6000], Y[:6000]))
    assert model.validation_loss_ > 0.98 * root_mean_squared_error(Y[TEST], model.predict(X[TEST]))


@pytest.mark.extended
def test_a_holiday_is_learned_from_the_date():
    rng = np.random.default_rng(0)
    dates = pd.Series(pd.Timestamp("2010") + pd.to_timedelta(rng.integers(3650, size=12_000), "D"))
    is_holiday = (dates.dt.strftime("%m%d") == "0704") | (dates.dt.day == 15)
    model = AutoELMRegressor(random_state=0).fit(
        dates.to_frame("day"), 3 * is_holiday + rng.normal(0, 0.3, 12_000)
    )
    later = pd.to_datetime(["2020-07-04", "2020-03-15", "2020-07-03", "2020-03-16"])
    assert model.predict(pd.DataFrame({"day": later})) == pytest.approx([3, 3, 0, 0], abs=0.8)
