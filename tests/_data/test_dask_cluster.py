"""Fits on real worker processes, on the loopback interface."""

import pickle

import numpy as np
import pytest
import reference as ref
from model_zoo import grid_table, messy_table
from sklearn.base import clone

from growelm import AutoELMRegressor, ELMClassifier, ELMRegressor
from growelm._data import dask as _dask

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(
            n_workers=2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.extended
def test_only_small_summaries_leave_the_workers(client, monkeypatch):
    X = da.random.default_rng(0).standard_normal((60_000, 8), chunks=(7000, 8)).persist()
    y = (X[:, 0] * X[:, 1] > 0).persist()
    sizes, reduce = [], _dask.DaskSource.reduce

    def measured(*arguments):
        summary = reduce(*arguments)
        sizes.append(len(pickle.dumps(summary)))
        return summary

    monkeypatch.setattr(_dask.DaskSource, "reduce", measured)
    model = ELMClassifier(20, n_candidates=3, random_state=0).fit(X, y)
    assert sum(sizes) < X.nbytes / 10
    rows = X.compute()
    ref.assert_same_model(model, clone(model).fit(rows, y.compute()), rows)
    np.testing.assert_array_equal(model.predict(X).compute(), model.predict(rows))


@pytest.mark.extended
def test_a_worker_closed_during_a_fit_changes_nothing(client):
    X, y = ref.regression(4000)
    lazy = da.from_array(X, chunks=(500, 5)).map_blocks(np.copy).persist()
    distributed.wait(lazy)
    victim = max(client.has_what().items(), key=lambda item: len(item[1]))[0]

    class CloseInAPass(distributed.SchedulerPlugin):
        """Acts as the fourth pass over the rows hands out its first task."""

        finished = 0

        def start(self, scheduler):
            self.scheduler = scheduler

        def transition(self, key, start, finish, *args, **kwargs):
            self.finished += finish == "memory" and "merge" in str(key)
            if self.finished == 3 and finish == "processing":
                self.finished += 1
                self.scheduler.close_worker(victim)

    client.register_plugin(CloseInAPass())
    model = ELMRegressor(100, random_state=0).fit(lazy, y)
    assert victim not in client.scheduler_info()["workers"]
    ref.assert_same_model(model, clone(model).fit(X, y), X)


@pytest.mark.extended
def test_the_workers_grow_an_automatic_model_and_one_may_close(client, monkeypatch):
    frame, y, _ = messy_table(3000)
    model = AutoELMRegressor(4, max_nodes=200, random_state=0)
    wanted = clone(model).fit(frame, y).predict(frame)
    table = dd.from_pandas(frame.assign(y=y), npartitions=5).sort_values("y")

    class CloseAfterANetwork(distributed.SchedulerPlugin):
        """The worker that prepared the table, once the first network is grown."""

        victim = None

        def start(self, scheduler):
            self.scheduler = scheduler

        def transition(self, key, start, finish, *args, worker=None, **kwargs):
            if finish == "memory" and "prepare" in str(key) and self.victim is None:
                self.victim = worker
            if finish == "memory" and str(key).startswith("_grow") and self.victim:
                self.scheduler.close_worker(self.victim)
                self.victim = ""

    workers = set(client.nthreads())
    client.register_plugin(CloseAfterANetwork())
    for step in "growelm._auto.planning.prepare_table", "growelm._auto.plan.grow_networks":
        monkeypatch.setattr(step, None)  # in this process
    model.fit(table[list(frame)], table.y)
    assert len(workers - set(client.nthreads())) == 1
    np.testing.assert_array_equal(model.predict(frame), wanted)
    lazy = model.predict(dd.from_pandas(frame, npartitions=3))
    np.testing.assert_array_equal(lazy.compute(), wanted)


@pytest.mark.extended
def test_the_workers_boost_on_their_own_rows_and_one_may_close(client, monkeypatch):
    monkeypatch.setattr("growelm._auto.dask_sample.rows_to_sample", lambda _: 65_000)
    X, y, _ = grid_table(150_000, 24)
    X, y = da.from_array(X, (25_000, 5)), da.from_array(y, 25_000)
    model = AutoELMRegressor(1, random_state=0)
    with dask.config.set(scheduler="threads"):
        wanted = clone(model).fit(X, y)

    class CloseInARound(distributed.SchedulerPlugin):
        routed = 0

        def start(self, scheduler):
            self.scheduler = scheduler

        def transition(self, key, start, finish, *args, worker=None, **kwargs):
            if finish == "memory" and "routed" in str(key):
                self.routed += 1
                if self.routed == 4:
                    self.scheduler.close_worker(worker)

    workers = set(client.nthreads())
    client.register_plugin(CloseInARound())
    monkeypatch.setattr("growelm._deep.pieces.Slopes.by_leaf", None)  # in this process
    model.fit(X, y)
    assert len(workers - set(client.nthreads())) == 1 and "deep trees" in repr(model.network_)
    rows = X[:2000].compute()
    np.testing.assert_array_equal(model.predict(rows), wanted.predict(rows))
