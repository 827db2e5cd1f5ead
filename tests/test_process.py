"""Threads, forks, signals and leaks."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_same_model
from threadpoolctl import threadpool_limits

from growelm import ELMClassifier, ELMRegressor, _growth
from growelm._threads import thread_count

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", [ELMRegressor, ELMClassifier])
def test_one_seed_gives_one_model_on_any_number_of_threads(solver, kind):
    X, y = ref.classification(3000)
    settings = {"solver": solver, "n_candidates": 3, "target_error": 0, "random_state": 0}
    one, four, again = (kind(60, n_threads=n, **settings).fit(X, y) for n in (1, 4, 4))
    np.testing.assert_array_equal(four.network_.weights, one.network_.weights)
    assert_same_model(four, one, X)
    np.testing.assert_array_equal(four.network_.coef, again.network_.coef)


@pytest.mark.parametrize("threads", [3, 7])
def test_threads_agree_on_batches_by_qr_and_on_long_predictions(threads):
    X, y = ref.regression(30_000)
    model = ELMRegressor(40, solver="qr", n_threads=threads, random_state=0).fit(X[:99], y[:99])
    ref.assert_is_one_solve(model.partial_fit(X[99:], y[99:]), X, y)
    threaded = model.predict(X)
    np.testing.assert_array_equal(threaded, model.set_params(n_threads=1).predict(X))
    X[-1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.set_params(n_threads=threads).predict(X)


def test_the_default_thread_count_obeys_the_limits(monkeypatch):
    with threadpool_limits(1):
        assert (thread_count(), thread_count(3)) == (1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
    assert thread_count(-2) == max(thread_count(-1) - 1, 1)


def test_python_threads_fit_and_predict_side_by_side():
    X, y = ref.regression(2000)
    shared = ELMRegressor(30, random_state=0).fit(X, y)

    def work(seed):
        return ELMRegressor(30, random_state=seed).fit(X, y).predict(X) + shared.predict(X + seed)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(work, range(8))), list(map(work, range(8))))


@pytest.mark.parametrize("call", ["fit", "predict"])
def test_the_core_lets_other_python_threads_run(call, monkeypatch):
    X, y = ref.regression(30_000)
    model = ELMRegressor(300, n_candidates=1, alpha=1).fit(X[:99], y[:99])
    entered, other_ran, overlapped = threading.Event(), [], []

    def watched(function):
        def inside(*arguments, **options):
            entered.set()
            result = function(*arguments, **options)
            overlapped.append(bool(other_ran))
            return result

        return inside

    monkeypatch.setattr(_growth.core, "fit", watched(_growth.core.fit))
    other = threading.Thread(target=lambda: other_ran.append(entered.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, only a call that gives up the GIL lets it run
    try:
        other.start()
        model.fit(X, y) if call == "fit" else watched(model.network_._core.predict)(X, False, 1)
    finally:
        sys.setswitchinterval(interval)
        entered.set()
        other.join()
    assert overlapped == [True]


FORK = """
import os, signal
import reference as ref
from growelm import ELMRegressor

X, y = ref.regression(4000)
fit = lambda: ELMRegressor(60, n_threads=4, random_state=0).fit(X, y).predict(X)
expected = fit()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int((fit() != expected).any()))
print(os.wait()[1])
"""


@on_posix
def test_a_forked_child_fits_after_a_threaded_fit():
    assert ref.run_python("-c", FORK).split() == ["0"]


INTERRUPT = """
import os, pickle, signal, threading
import numpy as np
import reference as ref
from growelm import ELMRegressor, GrowingPseudoinverse

def is_interrupted(call, *arguments):
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        call(*arguments)
    except KeyboardInterrupt:
        return True

signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = ref.regression(2000)
for solver, threads in zip(ref.SOLVERS, [1, 2, 1, 2, 2]):
    model = ELMRegressor(5, solver=solver, n_threads=threads).fit(X, y)
    before = pickle.dumps(model.set_params(max_nodes=100, n_candidates=10**9))
    print(is_interrupted(model.fit, X[:, :4], y) and pickle.dumps(model) == before)
print(is_interrupted(GrowingPseudoinverse(y, 1).gains, np.broadcast_to(X[:, :1], (2000, 10**9))))
"""


@on_posix
def test_ctrl_c_ends_work_that_would_take_days_and_the_model_stays():
    assert ref.run_python("-c", INTERRUPT, timeout=60).split() == ["True"] * 6


LEAK = """
import contextlib, gc, re
import numpy as np
import reference as ref
from growelm import ELMClassifier, ELMRegressor, GrowingPseudoinverse

X, y = ref.classification(60)
def resident_after(fits):
    for i in range(fits):
        model = [ELMRegressor, ELMClassifier][i % 2](6, solver=ref.SOLVERS[i % 5], random_state=0)
        model.fit(X, y).network_.predict(X)
        with contextlib.suppress(ValueError):
            model.network_.predict(X * np.inf)
        p = GrowingPseudoinverse(y, 5)
        p.append(X)
        p.pinv
    gc.collect()
    return int(re.search(r"RssAnon:\\s*(\\d+)", open("/proc/self/status").read())[1])

settled = resident_after(100)
print(resident_after(1000) - settled)
"""


@pytest.mark.no_sanitizer
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_thousand_fits_leak_nothing():
    assert int(ref.run_python("-c", LEAK)) < 400  # KiB: less than one copy of y a fit
