"""How time and memory grow with the rows N, the nodes L and the candidates k. One thread."""

import sys
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchmarks.peak_memory import peak_in_matrices
from benchmarks.timing import synthetic_table
from growelm import ELMRegressor
from growelm.baselines import BatchELMRegressor

FEATURES = 32  # enough that no candidate is dependent
ROUNDS = 3
SOLVERS = ["greville", "schur", "qr", "cholesky"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def model(method, nodes, k=1, alpha=0):
    if method == "batch":
        return BatchELMRegressor(nodes, random_state=0)
    settings = {"sampler": "uniform", "n_threads": 1, "random_state": 0}
    return ELMRegressor(nodes, n_candidates=k, solver=method, alpha=alpha, **settings)


def fit(method, rows, nodes, k=1):
    X, y = synthetic_table(rows, FEATURES)

    def run():
        assert model(method, nodes, k).fit(X, y).n_nodes_ == nodes

    return run


@pytest.fixture
def seconds(benchmark):
    """The mean CPU time of fits that take turns. The least would favour the short ones."""

    def measure(fits):
        means = dict.fromkeys(fits, 0.0)

        def one_round():
            for key, run in fits.items():
                start = time.process_time()
                run()
                means[key] += (time.process_time() - start) / ROUNDS

        with threadpool_limits(1):
            benchmark.pedantic(one_round, rounds=ROUNDS)
        benchmark.extra_info["cpu_seconds"] = means
        return means

    return measure


def exponent(costs):
    """The slope of log cost against log size."""
    return np.polyfit(np.log(list(costs)), np.log(list(costs.values())), 1)[0]


@pytest.mark.parametrize("method", [*SOLVERS, "batch"])
def test_cost_of_a_step_in_nodes(method, seconds, finding):
    # A step also costs N·d for the new node, which hides N·L until L is in the hundreds.
    times = seconds({nodes: fit(method, 5000, nodes) for nodes in (384, 720, 1344)})
    if method == "batch":  # its step is a whole fit
        measured, low, high = exponent(times), 1.5, 2.4
    else:
        measured, low, high = exponent({n: t / n for n, t in times.items()}), 0.6, 1.4
    finding(f"{method}: a step against L", f"L^{measured:.2f}", f"{low} to {high}")
    assert low <= measured <= high


@pytest.mark.parametrize("method", [*SOLVERS, "batch"])
def test_time_is_linear_in_rows(method, seconds, finding):
    # H is too large for the cache at each size, or the slope would show it leaving.
    measured = exponent(seconds({n: fit(method, n, 32) for n in (125_000, 250_000, 500_000)}))
    finding(f"{method}: a fit against N", f"N^{measured:.2f}", "0.8 to 1.2")
    assert 0.8 <= measured <= 1.2


@pytest.mark.parametrize("solver", SOLVERS)
def test_time_is_at_most_linear_in_candidates(solver, seconds, finding):
    measured = exponent(seconds({k: fit(solver, 3000, 48, k) for k in (4, 16, 64, 256)}))
    finding(f"{solver}: a fit against k", f"k^{measured:.2f}", "at most 1.1")
    assert measured <= 1.1


def test_order_of_the_solvers(seconds, finding):
    """Beside Table 3 of Kassani and Kim (2016), at the size of their largest problem."""
    N, L = 3500, 300
    operations = {
        "qr": (2 * L + 3) * N,
        "greville": (4 * L + 2) * N,
        "schur": (5 * L + 2) * N,
        "batch": 2 * L**2 * N + L**3,
    }
    times = seconds({method: fit(method, N, L) for method in [*SOLVERS, "batch"]})
    # A growth's mean step is half its last, which is the one that the paper counts.
    step = {method: t if method == "batch" else 2 * t / L for method, t in times.items()}
    for method in sorted(step, key=step.get):
        counted = operations.get(method)
        expected = f"Table 3: {counted / operations['qr']:.3g}×" if counted else "not in Table 3"
        finding(f"{method}: a step ÷ qr's", f"{step[method] / step['qr']:.3g}×", expected)
    # Blocked, "greville" and "schur" do nearly the same products; their order is left open.
    pseudoinverses = step["greville"], step["schur"]
    assert step["cholesky"] < step["qr"] < min(pseudoinverses)
    assert max(pseudoinverses) < step["batch"]


@linux_only
@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("nodes", [100, 300])
def test_greville_keeps_little_but_H_and_its_pseudoinverse(nodes, k, finding):
    peak = peak_in_matrices(model("greville", nodes, k, "auto"), 60_000, FEATURES)
    finding(f"greville, L = {nodes}, k = {k}: peak memory", f"{peak:.2f}·N·L", "at most 2.3")
    assert 1.9 <= peak <= 2.3  # under 2, the measurement would have missed one of the two


@linux_only
def test_cholesky_keeps_no_tall_matrix(finding):
    peak = peak_in_matrices(model("cholesky", 300, 1, "auto"), 200_000, FEATURES)
    finding("cholesky, L = 300, k = 1: peak memory", f"{peak:.3f}·N·L", "at most 0.05")
    assert peak <= 0.05
