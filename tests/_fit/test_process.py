"""Threads, forks, signals and leaks."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import reference as ref
from reference import SOLVERS, assert_same_model
from threadpoolctl import threadpool_limits

from growelm import AutoELMClassifier, ELMClassifier, ELMRegressor
from growelm._core import core
from growelm._core.threads import thread_count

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


@pytest.mark.usefixtures("_all_cpus")
def test_the_default_thread_count_obeys_the_limits(monkeypatch):
    with threadpool_limits(1):
        assert (thread_count(), thread_count(3)) == (1, 3)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
    assert thread_count(-2) == max(thread_count(-1) - 1, 1)


def test_python_threads_fit_and_predict_side_by_side():
    X, y = ref.regression(2000)
    shared = ELMRegressor(30, random_state=0, n_threads=2).fit(X, y)

    def work(seed):
        model = ELMRegressor(30, random_state=seed, n_threads=2).fit(X, y)
        return model.predict(X) + shared.predict(X + seed)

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

    monkeypatch.setattr(core, "fit_plain", watched(core.fit_plain))
    other = threading.Thread(target=lambda: other_ran.append(entered.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # from here on, only a call that gives up the GIL lets it run
    try:
        other.start()
        model.fit(X, y) if call == "fit" else watched(model.network_._layers.compiled.predict)(
            X, False, 1
        )
    finally:
        sys.setswitchinterval(interval)
        entered.set()
        other.join()
    assert overlapped == [True]


@pytest.fixture
def _eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("_eager_switching")
@pytest.mark.parametrize("kind", [ELMClassifier, AutoELMClassifier])
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
@pytest.mark.sampled(3)
def test_a_prediction_during_a_refit_is_the_old_models_or_the_new_ones(kind, method):
    X, y = ref.classification(400)
    labellings = y + 1, np.where(X[:, 0] > 3, 0, y + 1)  # the new class shifts the others' places
    model = kind(max_nodes=12, random_state=0)
    right = [getattr(model.fit(X, labels), method)(X[:50]).tolist() for labels in labellings]
    answers = []
    with ThreadPoolExecutor(1) as pool:
        refits = pool.submit(lambda: [model.fit(X, labels) for labels in labellings * 15])
        while not refits.done():
            answers.append(getattr(model, method)(X[:50]).tolist())
    refits.result()
    assert answers
    assert [answer for answer in answers if answer not in right] == []


@pytest.mark.usefixtures("_eager_switching")
@pytest.mark.parametrize("rows_so_far", [0, 300])
def test_batches_from_several_threads_all_count(rows_so_far):
    X, y = ref.regression(1500)
    model = ELMRegressor(15, alpha=0.1, random_state=0)
    if rows_so_far:
        model.fit(X[:rows_so_far], y[:rows_so_far])
    with ThreadPoolExecutor(4) as pool:
        batches = np.array_split(np.arange(rows_so_far, 1500), 40)
        list(pool.map(lambda rows: model.partial_fit(X[rows], y[rows]), batches))
    ref.assert_is_one_solve(model, X, y)


EXIT = """
import sys, threading, time
import numpy as np
import reference as ref
from growelm import AutoELMRegressor, ELMRegressor, GrowingPseudoinverse

X, y = ref.regression(20_000)
model = ELMRegressor(50, n_candidates=1).fit(X, y)
calls = [
    lambda: model.predict(X[:500]),
    lambda: model.network_.hidden(X),
    lambda: ELMRegressor(500, n_threads=2).fit(X, y),
    lambda: ELMRegressor(200, verbose=True).fit(X[:999], y[:999]),
    lambda: AutoELMRegressor(n_threads=2).fit(X, y),
    lambda: GrowingPseudoinverse(y, 5).append(X),
]

def repeat(call):
    while True:
        call()

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)  # so that each thread asks for the GIL while the interpreter is going down

for call in calls:
    threading.Thread(target=repeat, args=[call], daemon=True).start()
sys.slow_exit = SlowExit()
time.sleep(0.5)
print("leaving")
"""


@pytest.mark.extended
def test_the_interpreter_exits_cleanly_while_daemon_threads_are_in_the_core():
    assert ref.run_python("-c", EXIT, timeout=60).split() == ["leaving"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
@pytest.mark.usefixtures("_all_cpus")
def test_cpus_that_are_taken_away_or_given_back_after_import_are_followed(monkeypatch):
    allowed, before = os.sched_getaffinity(0), thread_count(-1)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert (thread_count(), thread_count(-1)) == (1, 1)
    finally:
        os.sched_setaffinity(0, allowed)
    assert thread_count(-1) == before
    for quota in (1, 64):  # joblib reads the container's quota
        monkeypatch.setattr(joblib, "cpu_count", lambda quota=quota: quota)
        assert thread_count(-1) == quota


@pytest.mark.skipif(sys.platform != "linux", reason="control groups are Linux's")
@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": 2**28}, 2**28),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": 2**27, "c/memory.max": 9}, 2**27),
        ("5:cpu:/\n4:memory:/docker/f00", {"memory/memory.limit_in_bytes": 2**28}, 2**28),
        ("4:cpu,memory:/job\n0::/", {"memory/job/memory.limit_in_bytes": 2**27}, 2**27),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
    ],
)
def test_the_memory_limit_is_the_containers_under_either_cgroup(groups, files, limit, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert core.memory_limit(str(tmp_path)) == (limit or machine)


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
    before = pickle.dumps(model.set_params(max_nodes=100, n_candidates=10**6))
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
from growelm import AutoELMClassifier, ELMClassifier, ELMRegressor, GrowingPseudoinverse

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
@pytest.mark.extended
def test_a_thousand_fits_leak_nothing():
    assert int(ref.run_python("-c", LEAK)) < 400  # KiB: less than one copy of y a fit
