"""The automatic estimators' limits on size and time, their threads, and stopping a fit."""

import os
import pickle

import numpy as np
import pytest
import reference as ref
from model_zoo import messy_table
from numpy.testing import assert_allclose, assert_array_equal

from growelm import AutoELMClassifier, AutoELMRegressor
from growelm._auto.base import AutoELM
from growelm._auto.networks import Run
from growelm._auto.time_budget import sample_for

X = np.random.default_rng(0).normal(size=(800, 4))
y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]


@pytest.mark.parametrize(
    ("n_networks", "max_nodes", "grown"),
    [(None, 1, 1), (6, 2, 2), (6, 20, 6), (1, 64, 1), (None, 200, 3), (9, 100, 9)],
)
def test_max_nodes_caps_the_total(n_networks, max_nodes, grown):
    model = AutoELMRegressor(n_networks, max_nodes=max_nodes, random_state=0).fit(X, y)
    n_links = model.network_.encode(X).shape[1]
    assert model.network_.hidden(X).shape[1] == n_links + model.n_nodes_
    assert 0.8 * max_nodes <= model.n_nodes_ <= max_nodes
    assert model.stop_reason_ == "max_nodes"
    assert len(np.unique(model._fitted.history.rounds[:, 0])) == grown


def test_a_time_limit_that_is_not_reached_changes_nothing():
    free, limited = (
        AutoELMRegressor(2, time_limit=limit, random_state=0).fit(X, y) for limit in (None, 1e300)
    )
    assert limited.stop_reason_ == "validation"
    assert_array_equal(limited.predict(X), free.predict(X))


def test_with_no_time_the_model_is_the_mean():
    model = AutoELMRegressor(time_limit=1e-9, random_state=0).fit(X, y + 10)
    assert (model.n_nodes_, model.stop_reason_) == (0, "time_limit")
    assert_allclose(model.predict(X), y.mean() + 10, atol=0.1)
    assert model.validation_error_ == pytest.approx(y.std(), rel=0.3)


def test_a_long_table_with_no_time_gives_the_commonest_class():
    labels = np.repeat(["common", "less so", "rare"], [70_000, 29_998, 2])
    long = np.random.default_rng(0).normal(size=(100_000, 2))
    model = AutoELMClassifier(time_limit=1e-9, random_state=0).fit(long, labels)
    assert_array_equal(model.classes_, ["common", "less so", "rare"])
    assert_array_equal(model.predict(long[:5]), "common")
    assert model.validation_error_ == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("what", ["classes", "outputs", "columns", "networks"])
@pytest.mark.sampled(4)
def test_a_time_limit_cuts_the_job_down_and_leaves_a_useful_model(what, monkeypatch):
    """The limit is planned for, and the clock is then ignored, so no load can fail the test."""
    prepare = AutoELM._prepare

    def without_a_clock(*given):
        monkeypatch.setattr(Run, "seconds", 1.0)
        prepared = prepare(*given)
        monkeypatch.setattr(Run, "seconds", np.inf)
        return prepared

    monkeypatch.setattr(AutoELM, "_prepare", without_a_clock)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 3000 if what == "columns" else 10))
    model, target = AutoELMRegressor(1000), rows[:, -1] + rows[:, -2] ** 2
    if what == "classes":
        model, target = AutoELMClassifier(), np.arange(3000) % 300
        rows += 6 * rng.normal(size=(300, 10))[target]
    elif what == "outputs":
        target = rows @ rng.normal(size=(10, 1000))
    model.set_params(time_limit=1, max_nodes=64 if what == "outputs" else 400, n_threads=1)
    model.set_params(random_state=0).fit(rows, target)
    assert model.stop_reason_ == "time_limit"
    assert model.score(rows, target) > 0.8
    assert model._fitted.history.rounds[:, 0].max() < 30
    assert sum(not column.unused for column in model.columns_) <= 200


def test_the_sample_for_a_short_time_keeps_rare_classes_and_their_shares():
    labels, weights = np.repeat([0, 1, 2], [200_000, 100_000, 5]), np.ones(300_005)
    weights[:100_000] = 0
    rows, kept = sample_for(0.1, 10, labels, weights, seed=0)
    assert len(rows) < 10_000
    assert rows.min() >= 100_000
    assert_allclose(np.bincount(labels[rows], kept), [100_000, 100_000, 5], rtol=0.06)


@pytest.mark.parametrize(("kind", "target"), [(AutoELMRegressor, y), (AutoELMClassifier, y > 0)])
def test_the_seed_decides_the_model_and_the_threads_do_not(kind, target):
    one, four, other = (
        kind(max_nodes=400, random_state=seed, n_threads=threads).fit(X, target).network_
        for seed, threads in [(0, 1), (0, 4), (1, 1)]
    )
    assert_array_equal(one.weights, four.weights)
    assert_array_equal(one.coef, four.coef)
    assert not np.array_equal(one.biases[:8], other.biases[:8])


def test_only_verbose_prints(capsys):
    model = AutoELMRegressor(2, max_nodes=40, random_state=0, n_threads=1)
    quiet = model.fit(X, y).predict(X)
    assert capsys.readouterr() == ("", "")
    assert_array_equal(model.set_params(verbose=True).fit(X, y).predict(X), quiet)
    last = capsys.readouterr().err.split("\r")[-1]
    assert "40/40 nodes" in last
    assert "validation error" in last


@pytest.mark.parametrize(
    ("target", "weights", "cause"),
    [
        (np.r_[np.nan, y[1:] > 0], None, "NaN"),
        (y[1:] > 0, None, "inconsistent"),
        (y > 1, np.zeros(800), "zero"),
        (y > 1, -np.ones(800), "Negative"),
    ],
)
@pytest.mark.parametrize("kind", [AutoELMRegressor, AutoELMClassifier])
def test_a_failed_fit_leaves_the_model(kind, target, weights, cause):
    model = kind(max_nodes=8).fit(X, np.arange(800) % 3)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.fit(X[:, :2], target, weights)
    assert pickle.dumps(model) == before


INTERRUPT = """
import os, pickle, signal, threading
import numpy as np
from growelm import AutoELMRegressor

signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(3000, 6))
for threads in 1, 2:
    model = AutoELMRegressor(max_nodes=8, n_threads=threads).fit(X[:, :2], X[:, 0])
    before = pickle.dumps(model.set_params(n_networks=300, max_nodes=None))
    threading.Timer(0.4, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        model.fit(X, np.sin(X).prod(axis=1))
    except KeyboardInterrupt:
        print(pickle.dumps(model) == before)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.extended
def test_ctrl_c_leaves_the_model():
    assert ref.run_python("-c", INTERRUPT, timeout=60).split() == ["True", "True"]


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_table_encoded_a_fold_at_a_time_gives_the_same_model(monkeypatch, n_threads):
    X, y, _ = messy_table()
    model = AutoELMRegressor(3, random_state=0, n_threads=n_threads)
    whole = model.fit(X, y).predict_interval(X)
    monkeypatch.setattr("growelm._auto.table._MAX_CELLS_HELD", 0)
    np.testing.assert_array_equal(model.fit(X, y).predict_interval(X), whole)
