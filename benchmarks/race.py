"""growelm beside hpelm, scikit-elm and NumPy. One thread and float64 on both sides, unless said."""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import growelm
from benchmarks import peers
from benchmarks.pages import markdown_table, publish, versions
from benchmarks.timing import best, interleaved, synthetic_table

SHAPES = {"small": (3500, 8, 300), "large": (20000, 32, 512)}
HPELM_BATCHES = (250, 500, 1000, 4000)


def model(nodes, **changes):
    settings = {"n_candidates": 1, "sampler": "uniform", "alpha": peers.ALPHA, "n_threads": 1}
    return growelm.ELMRegressor(nodes, random_state=0, **settings | changes)


def hpelm_fits(X, y, nodes):
    return {f"hpelm {b}": partial(peers.fit_hpelm, X, y, nodes, b) for b in HPELM_BATCHES}


def repeated(call, times):
    return lambda: [call() for _ in range(times)]


def row(work, ours, against, theirs, target):
    """`target` is the least speed-up asked for, if any."""
    verdict = (
        "" if target is None else f"{target:.3g}× {'met' if theirs / ours >= target else 'MISSED'}"
    )
    return (
        work,
        f"{ours * 1e3:.4g}",
        against,
        f"{theirs * 1e3:.4g}",
        f"{theirs / ours:.2f}×",
        verdict,
    )


def whole_path(rounds):
    for name, (rows, features, nodes) in SHAPES.items():
        X, y = synthetic_table(rows, features)
        contenders = {
            "ours": partial(model(nodes).fit, X, y),
            "float32": partial(model(nodes, dtype="float32").fit, X, y),
            "two": partial(model(nodes, n_threads=2).fit, X, y),
            "numpy": partial(peers.fit_numpy, X, y, nodes),
            **{f"skelm {b}": partial(peers.scikit_elm(nodes, b).fit, X, y) for b in (1000, rows)},
            **hpelm_fits(X, y, nodes),
        }
        t = interleaved(contenders, rounds)
        work, is_large = f"auto, k = 1, {name}", name == "large"
        yield row(work, t["ours"], "one hpelm fit", best(t, "hpelm"), 1 / 0.8)
        yield row(work, t["ours"], "one scikit-elm fit", best(t, "skelm"), None)
        yield row(work, t["ours"], "one NumPy fit", t["numpy"], None)
        yield row(f"float32, {name}", t["float32"], "float64", t["ours"], 1.7 if is_large else None)
        yield row(f"two threads, {name}", t["two"], "one", t["ours"], 1.6 if is_large else None)
    X, y = synthetic_table(200, 8)
    t = interleaved({n: partial(model(20, n_threads=n).fit, X, y) for n in (1, 2)}, 50 * rounds)
    yield row("two threads, N = 200, L = 20", t[2], "one", t[1], 1 / 1.1)


def greville(rounds):
    for name, solver, k, target in (
        ("small", "greville", 1, 3),
        ("large", "greville", 1, 5),
        ("small", "auto", 10, 5),
    ):
        rows, features, nodes = SHAPES[name]
        X, y = synthetic_table(rows, features)
        in_numpy = partial(peers.numpy_greville, X, y, nodes, k)
        contenders = {
            "ours": partial(model(nodes, solver=solver, n_candidates=k).fit, X, y),
            "numpy": partial(in_numpy, rank_one_blas=False),
            "dger": partial(in_numpy, rank_one_blas=True),
        }
        t = interleaved(contenders, max(1, rounds // (5 if name == "large" else 2)))
        work = f"{solver}, k = {k}, {name}"
        yield row(work, t["ours"], "NumPy Greville", t["numpy"], target)
        yield row(work, t["ours"], "the same with SciPy's `dger`", t["dger"], target)


def prediction(rounds):
    X, y = synthetic_table(20000, 16)
    ours = model(128).fit(X, y)
    theirs = {name: partial(fit().predict, X) for name, fit in hpelm_fits(X, y, 128).items()}
    t = interleaved({"ours": partial(ours.predict, X), **theirs}, 2 * rounds)
    yield row("predict, 20000 × 16, L = 128", t["ours"], "hpelm", best(t, "hpelm"), 3)

    mlp = MLPRegressor(hidden_layer_sizes=(128,), activation="logistic").partial_fit(X, y)
    calls = {"ours": ours.network_.predict, "mlp": mlp.predict}
    t = interleaved({n: repeated(partial(call, X[:1]), 500) for n, call in calls.items()}, rounds)
    yield row("`Network.predict`, one row", t["ours"] / 500, "`MLPRegressor`", t["mlp"] / 500, 25)


def efficiency(rounds):
    """Counts the multiplications that each method needs, leaving out the activation."""
    square = np.random.default_rng(0).standard_normal((2, 1024, 1024))
    for name, (rows, features, nodes) in SHAPES.items():
        tables = [synthetic_table(n, features) for n in (rows, 10 * rows)]
        for label, changes, k, sweeps in (
            ("auto, k = 1", {}, 1, 1),
            ("auto, k = 1, float32", {"dtype": "float32"}, 1, 1),
            ("auto, k = 10", {"n_candidates": 10}, 10, 10),
            ("greville, k = 1", {"solver": "greville"}, 1, 5),
        ):
            fitted = model(nodes, **changes)
            A, B = square.astype(fitted.dtype)
            contenders = {
                "gemm": partial(np.matmul, A, B),
                "fit": partial(fitted.fit, *tables[0]),
                "tall": partial(fitted.fit, *tables[1]),
            }
            t = interleaved(contenders, max(1, rounds // (10 if name == "large" else 3)))
            rate = rows * nodes * (sweeps * nodes + 2 * k * features) / t["fit"] / 1e9
            gemm = 2 * len(A) ** 3 / t["gemm"] / 1e9
            share, growth = f"{rate / gemm:.0%}", f"{t['tall'] / t['fit']:.1f}×"
            yield f"{label}, {name}", f"{rate:.0f}", f"{gemm:.0f}", share, growth


def main():
    parts = {"path": whole_path, "greville": greville, "predict": prediction}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", choices=[*parts, "efficiency"])
    parser.add_argument("--write", action="store_true", help="renew docs/benchmarks.md")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    sections = {"versions": f"{versions()}\n\nThe peers' OpenBLAS kernels: {', '.join(kernels)}."}
    chosen = [part for name, part in parts.items() if options.only in (None, name)]
    with threadpool_limits(1):
        if chosen:
            sections["race"] = markdown_table(
                ("work", "ms", "against", "ms", "speed-up", "target"),
                (line for part in chosen for line in part(options.rounds)),
            )
        if options.only in (None, "efficiency"):
            header = "fit", "GFLOP/s", "GEMM's", "share", "time at 10 × the rows"
            sections["efficiency"] = markdown_table(header, efficiency(options.rounds))
    publish("benchmarks.md", sections, write=options.write)


if __name__ == "__main__":
    main()
