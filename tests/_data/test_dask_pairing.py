"""X, y and the weights stay paired through any loader and any shuffle, or are refused."""

from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from dask.distributed import Client
from matplotlib.figure import Figure
from reference import assert_same_model
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from telling import small

from growelm import ELMClassifier, ELMRegressor, ELMTransformer, baselines, plot_growth

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(600, 2)), columns=["a", "b"])
TABLE = TABLE.assign(key=RNG.integers(12, size=600), y=TABLE.a - TABLE.b, w=1 + (TABLE.a > 0))
NAMES = ["a", "b"]
KEYS = pd.DataFrame({"key": range(12), "more": 1.0})
STEPS = {
    "set_index": lambda frame: frame.set_index("key"),
    "sort_values": lambda frame: frame.sort_values("key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, npartitions=4), broadcast=False),
    "a function": lambda frame: frame.map_partitions(lambda part: part.sample(frac=1)),
    "then more": lambda frame: frame.set_index("key").query("w > 0").repartition(npartitions=3),
}


@pytest.fixture(scope="module", params=["disk", "tasks", "p2p"])
def frame(request):
    with dask.config.set({"dataframe.shuffle.method": request.param}):
        if request.param != "p2p":
            yield dd.from_pandas(TABLE, npartitions=5)
            return
        with Client(
            processes=False,
            n_workers=2,
            threads_per_worker=2,
            dashboard_address=None,
            protocol="inproc",
        ):
            yield dd.from_pandas(TABLE, npartitions=5)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.sampled(7)
def test_rows_stay_paired(frame, step):
    lazy = STEPS[step](frame)
    given, local = (lazy[NAMES], lazy.y, lazy.w), (TABLE[NAMES], TABLE.y, TABLE.w)
    plain = ELMRegressor(8, n_candidates=1, random_state=0)
    expected = clone(plain).fit(*local)
    assert_same_model(clone(plain).fit(*given), expected, local[0])
    assert_same_model(clone(plain).partial_fit(*given), expected, local[0])
    for model in expected, small().fit(*given, groups=lazy.w + lazy.a.round()):
        assert model.score(*given) == pytest.approx(model.score(*local))
        assert model.score(*local) > 0.98


@pytest.mark.sampled(3)
def test_a_shuffle_that_only_feeds_a_number_is_no_obstacle(frame):
    X = frame[NAMES].fillna(frame.key.value_counts().max())
    assert ELMRegressor(8, random_state=0).fit(X, frame.y).score(X, frame.y) > 0.98


@pytest.mark.sampled(3)
def test_rows_that_cannot_be_paired_are_refused(frame):
    lazy = frame.set_index("key")
    model = ELMRegressor(8, random_state=0).fit(TABLE[NAMES], TABLE.y)
    for X, y in (
        (lazy[NAMES], lazy.y.compute()),
        (lazy[NAMES].compute(), lazy.y),
        (lazy[NAMES], frame.y),
        (lazy[NAMES].to_dask_array(), lazy.y.to_dask_array()),
    ):
        for call in clone(model).fit, clone(model).partial_fit, model.score, small().fit:
            with pytest.raises(ValueError, match=r"X and y cannot be paired.*persist"):
                call(X, y)
    kept = lazy.persist()
    assert_same_model(clone(model).fit(kept[NAMES], kept.y.compute()), model, TABLE[NAMES])


# Loaders that, as a query without ORDER BY, give the rows in a new order each time.


class Database:
    """Each run of three queries gives every row once. `ragged` also moves the partitions' ends."""

    def __init__(self, ragged=False):
        self.ragged, self.calls = ragged, [0, 0, 0]

    def __call__(self, part, columns=None):
        self.calls[part] += 1
        rng = np.random.default_rng(self.calls[part])
        ends = [0, *np.sort(rng.integers(1, 600, 2)), 600] if self.ragged else [0, 200, 400, 600]
        rows = TABLE[ends[part] : ends[part + 1]].sample(frac=1, random_state=rng)
        return rows.reset_index(drop=True)[list(TABLE) if columns is None else columns]

    def __dask_tokenize__(self):
        return id(self)


def by_delayed(load):
    return dd.from_delayed([dask.delayed(load, name="load")(i) for i in range(3)], meta=TABLE[:0])


def by_map(load):
    return dd.from_map(load, range(3), meta=TABLE[:0])


def as_columns(lazy):
    return lazy[NAMES], lazy.y, lazy.w


def as_slices(lazy):
    array = lazy.to_dask_array()
    return array[:, :2], array[:, 3], array[:, 4]


def as_derived(lazy):
    kept = lazy[lazy.w > 0]
    return kept[NAMES] - 0 * kept[NAMES].mean(), kept.a - kept.b, kept.w


@pytest.fixture
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def plain():
    return ELMRegressor(8, n_candidates=1, random_state=0)


@pytest.mark.usefixtures("_one_thread")
@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize("take", [as_columns, as_slices, as_derived])
@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("read", [by_delayed, by_map])
@pytest.mark.sampled(5)
def test_the_columns_of_one_frame_are_paired_from_any_loader(read, ragged, take):
    load, local = Database(ragged), as_columns(TABLE)
    given, expected = take(read(load)), plain().fit(*local)
    assert expected.score(*given) == pytest.approx(expected.score(*local))
    assert load.calls == [1, 1, 1]
    for model in plain().fit(*given), plain().partial_fit(*given):
        assert_same_model(model, expected, local[0])
    drawn, wanted = (
        plot_growth(expected, *each[:2], ax=Figure().subplots()).get_lines()[1].get_ydata()
        for each in (given, local)
    )
    np.testing.assert_allclose(drawn, wanted)


@pytest.mark.usefixtures("_one_thread")
@pytest.mark.parametrize("name", baselines.__all__)
def test_the_baselines_pair_their_rows_too(name):
    model = getattr(baselines, name)(20, random_state=0)
    lazy, local = (
        (rows[NAMES], rows.y > 0 if is_classifier(model) else rows.y, rows.w)
        for rows in (by_delayed(Database(ragged=True)), TABLE)
    )
    assert model.fit(*lazy[:2]).score(*local) > 0.8
    assert model.score(*lazy) == pytest.approx(model.score(*local))


@pytest.mark.usefixtures("_one_thread")
@pytest.mark.parametrize("read", [by_delayed, by_map])
def test_groups_validation_rows_and_classes_are_paired_too(read):
    lazy, X = read(Database(ragged=True)), TABLE[NAMES]
    assert small().fit(*as_columns(lazy), groups=lazy.key).score(X, TABLE.y) > 0.98
    for rows in lazy, TABLE:
        model = small().fit(rows[NAMES], rows.y, X_val=lazy[NAMES], y_val=lazy.y)
        assert model.validation_error_ < 0.2
    model = ELMClassifier(8, random_state=0).fit(lazy[NAMES], lazy.y > 0)
    assert model.score(X, TABLE.y > 0) > 0.95


@pytest.mark.usefixtures("_one_thread")
@pytest.mark.parametrize(
    "take",
    [
        lambda lazy: (lazy[NAMES], lazy.y.compute().to_numpy()),
        lambda lazy: (lazy[NAMES].compute(), lazy.y),
        lambda lazy: (lazy[NAMES], by_map(Database()).y),
        lambda lazy: (lazy[NAMES].to_dask_array(), lazy.y.to_dask_array()),
        lambda lazy: (lazy[NAMES], lazy.y, np.ones(600)),
    ],
)
def test_rows_in_no_fixed_order_are_not_paired_by_position(take):
    given, model = take(by_map(Database())), plain().fit(TABLE[NAMES], TABLE.y)
    for call in plain().fit, plain().partial_fit, model.score, small().fit:
        with pytest.raises(ValueError, match=r"X and y .*cannot be paired.*other rows.*persist"):
            call(*given)


def test_two_arrays_that_each_run_a_step_of_their_own_are_refused():
    lazy = STEPS["a function"](by_delayed(lambda i: TABLE[i::3]))
    for y in lazy.y, lazy.y.to_dask_array():
        with pytest.raises(ValueError, match="cannot be paired"):
            plain().fit(lazy[NAMES].to_dask_array(), y)


def test_a_frame_that_dask_has_sorted_is_not_paired_with_its_unsorted_y():
    mixed = TABLE.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="same labels in another order"):
        plain().fit(dd.from_pandas(mixed[NAMES], npartitions=3), mixed.y)
    kept = dd.from_pandas(mixed[NAMES], npartitions=3, sort=False)
    assert_same_model(plain().fit(kept, mixed.y), plain().fit(TABLE[NAMES], TABLE.y), mixed[NAMES])


def test_slices_that_are_shifted_or_indexed_are_paired_by_position():
    array, order = TABLE.to_numpy(float), np.random.default_rng(0).permutation(600)
    lazy = da.from_array(array, (200, 2))
    for take in lambda A: (A[1:, :2], A[:-1, 3]), lambda A: (A[order, :2], array[order, 3]):
        assert_same_model(plain().fit(*take(lazy)), plain().fit(*take(array)), array[:, :2])


def test_a_pipeline_keeps_the_rows_paired():
    for lazy in by_delayed(Database()), dd.from_pandas(TABLE, npartitions=3).shuffle("key"):
        steps = make_pipeline(ELMTransformer(8, random_state=0), plain())
        assert steps.fit(lazy[NAMES], lazy.y).score(TABLE[NAMES], TABLE.y) > 0.9


@pytest.mark.usefixtures("_one_thread")
def test_only_the_columns_in_use_are_read_from_parquet(tmp_path, monkeypatch):
    dd.from_pandas(TABLE, npartitions=2).to_parquet(tmp_path)
    lazy, read, asked = dd.read_parquet(tmp_path), pq.ParquetFile.read, set()

    def noted(self, columns=None, **options):
        asked.add(frozenset(columns) & frozenset(TABLE))
        return read(self, columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read", noted)
    model = plain().fit(lazy[NAMES], lazy.y)
    assert model.score(lazy[NAMES], lazy.y) > 0.98
    assert asked == {frozenset("aby")}
    asked.clear()
    model.predict(lazy[NAMES]).compute()
    assert asked == {frozenset("ab")}


def test_a_polars_lazy_frame_is_refused_beside_a_y():
    lazy = pl.from_pandas(TABLE).lazy().group_by("a").agg(pl.all().first())
    X, y, local = lazy.select(NAMES), lazy.collect()["y"], (TABLE[NAMES], TABLE.y)
    model, spread = plain().fit(*local), dd.from_pandas(TABLE, npartitions=2)
    for call in (
        *(plain().fit, plain().partial_fit, model.score, small().fit, partial(plot_growth, model)),
        lambda X, y: plain().fit(spread[NAMES], lazy.select("y")),
        lambda X, y: ELMTransformer().fit(X, sample_weight=TABLE.w),
        lambda X, y: small().fit(*local, X_val=X, y_val=y),
        lambda X, y: small().fit(spread[NAMES], spread.y, X_val=X, y_val=y),
    ):
        with pytest.raises(ValueError, match=r"is a lazy frame.*collect\(\)"):
            call(X, y)
    np.testing.assert_allclose(np.sort(model.predict(X)), np.sort(model.predict(local[0])))
