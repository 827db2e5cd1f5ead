"""Rows in a mapped file give the model of the same rows in memory, and are not copied."""

import sys

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_close, assert_same_model

from growelm import ELMClassifier, ELMRegressor


@pytest.fixture
def mapped(tmp_path):
    def through_a_file(array, name="X", mode="r"):
        np.save(tmp_path / f"{name}.npy", array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode=mode)

    return through_a_file


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("k", [1, 3, 200])
def test_regression(mapped, solver, k):
    X, Y = ref.regression(1000, outputs=2)
    w = ref.row_weights(1000)
    settings = {"max_nodes": 8 if k > 3 else 60, "n_candidates": k, "random_state": 0}
    settings["screening"] = None  # as under a named solver
    on_disk = mapped(X), mapped(Y, "Y"), mapped(w, "w")
    model = ELMRegressor(solver=solver, **settings).fit(*on_disk)
    assert_same_model(model, ELMRegressor(**settings).fit(X, Y, w), X)
    assert_close(model.predict(on_disk[0]), model.predict(X), 0)


@pytest.mark.parametrize("sampler", ["auto", "data"])
def test_classification_to_a_target(mapped, sampler):
    X, y = ref.classification(1000)
    settings = {"target_error": 0.25, "sampler": sampler, "random_state": 0}
    model = ELMClassifier(**settings).fit(mapped(X), mapped(y, "y"))
    assert model.stop_reason_ == "target_error"
    assert_same_model(model, ELMClassifier(**settings).fit(X, y), X)


@pytest.mark.parametrize("k", [1, 3])
def test_ill_conditioned_rows_stay_accurate(mapped, k):
    X, y = ref.sine_wave()
    model = ELMRegressor(200, n_candidates=k, alpha=0, random_state=0).fit(mapped(X), y)
    assert ref.rmse(model.predict(X), y) < 1e-5
    ref.assert_is_one_solve(model, X, y, tolerance=1e-6)


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_dropping_pages_loses_no_changes_made_through_the_map(mapped, mode, order):
    X, y = ref.regression(150_000, features=16)  # large enough for pages to be dropped on the way
    X = X.astype(np.float32, order=order)
    on_disk = mapped(X, mode=mode)
    if mode != "r":
        on_disk[:, 0] = X[:, 0] = -X[:, 0]
    view = np.s_[:1000:-1, :15]
    model, expected = (
        ELMRegressor(3, n_candidates=1, random_state=0).fit(rows[view], y[view[0]])
        for rows in (on_disk, X)
    )
    assert_close(model.predict(on_disk[view]), expected.predict(X[view]))
    assert np.array_equal(on_disk, X)


PEAK = """
import re, sys
import numpy as np
from growelm import ELMRegressor

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

for mode in ("r", None):
    X = np.load(sys.argv[1], mmap_mode=mode)
    y = np.arange(len(X), dtype=np.float32) % 7
    before = peak()
    ELMRegressor(24, n_candidates=2, n_threads=1, random_state=0).fit(X, y).predict(X)
    print(peak() - before)
"""


@pytest.mark.no_sanitizer
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.extended
def test_many_rows_are_streamed_from_a_file_and_from_memory_alike(mapped):
    X = mapped(np.random.default_rng(0).random((800_000, 24)))  # H would be as large
    from_file, from_memory = map(float, ref.run_python("-c", PEAK, X.filename).split())
    assert max(from_file, from_memory) < X.nbytes / 2**20 / 2
