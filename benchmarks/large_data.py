"""Memory maps, batches and Dask, beside hpelm on HDF5 and scikit-elm. For Linux."""

import argparse
import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import dask.array as da
import hpelm
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import growelm
from benchmarks import peers
from benchmarks.machine import local_cluster, memory_added, processor
from benchmarks.pages import markdown_table, publish
from benchmarks.timing import best, interleaved, synthetic_table

FEATURES, NODES, CANDIDATES = 16, 256, (1, 3)
HPELM_BATCHES, STREAM_BATCHES = (500, 1000, 4000), (1000, 10_000)
DASK_CHUNKS, ESTIMATE_ROWS, ESTIMATE_WORKERS = 4, 10**9, 100


def model(k):
    settings = {"sampler": "uniform", "alpha": peers.ALPHA, "n_threads": 1, "random_state": 0}
    return growelm.ELMRegressor(NODES, n_candidates=k, **settings)


def mapped(folder, rows):
    return (np.load(folder / f"{name}.npy", mmap_mode="r")[:rows] for name in "Xy")


def measure_mapped_fit(folder, rows, k):
    """Runs in a new process, so that the peak is its own."""

    def timed_fit_and_predict():
        start = time.perf_counter()
        fitted = model(k).fit(*mapped(folder, rows))
        seconds = time.perf_counter() - start
        fitted.predict(next(mapped(folder, rows)))
        return seconds

    return memory_added(timed_fit_and_predict)


def memory_maps(folder, rows):
    for k in CANDIDATES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            added, seconds = pool.submit(measure_mapped_fit, folder, rows, k).result()
        yield k, f"{added:.0f}", f"{seconds:.1f}"


def fit_hpelm_on_disk(folder, batch):
    peer = hpelm.HPELM(FEATURES, 1, norm=peers.ALPHA, batch=batch, tprint=np.inf)
    peer.add_neurons(NODES, "sigm")
    peer.train(str(folder / "X.h5"), str(folder / "y.h5"), "r")


def stream(make, X, y, batch, **unless_last):
    learner = make()
    for first in range(0, len(X), batch):
        options = unless_last if first + batch < len(X) else {}
        learner.partial_fit(X[first : first + batch], y[first : first + batch], **options)


def race(folder, rows, rounds):
    X, y = mapped(folder, rows)
    hpelm.make_hdf5(np.array(X), str(folder / "X.h5"))
    hpelm.make_hdf5(np.array(y)[:, None], str(folder / "y.h5"))
    contenders = {"fit": partial(model(1).fit, X, y)}
    contenders |= {f"hpelm {b}": partial(fit_hpelm_on_disk, folder, b) for b in HPELM_BATCHES}
    for b in STREAM_BATCHES:
        theirs = partial(stream, partial(peers.scikit_elm, NODES, 1000), X, y, b)
        contenders[f"ours {b}"] = partial(stream, partial(model, 1), X, y, b)
        contenders[f"each {b}"] = theirs
        contenders[f"once {b}"] = partial(theirs, compute_output_weights=False)
    t = interleaved(contenders, rounds)

    def row(work, ours, against, theirs):
        return work, f"{ours:.2f}", against, f"{theirs:.2f}", f"{theirs / ours:.2f}×"

    on_map, once = "`fit` on a memory map", "scikit-elm, solving only at the end"
    yield row(on_map, t["fit"], "hpelm on HDF5, best batch size", best(t, "hpelm"))
    yield row(on_map, t["fit"], f"{once}, best batch size", best(t, "once"))
    for b in STREAM_BATCHES:
        work, ours = f"`partial_fit`, batches of {b:,}", t[f"ours {b}"]
        yield row(work, ours, "scikit-elm, solving after each batch", t[f"each {b}"])
        yield row(work, ours, once, t[f"once {b}"])


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def measure_dask(rows, workers):
    """{k: (seconds, bytes moved)}, with the rows already on the workers."""
    with local_cluster(workers) as cluster, cluster.get_client():
        chunks = (rows // DASK_CHUNKS, FEATURES)
        X = da.random.default_rng(0).standard_normal((rows, FEATURES), chunks=chunks).persist()
        y = (da.sin(X[:, 0]) + X[:, 1] * X[:, 2]).persist()
        growelm.ELMRegressor(1).fit(X, y)  # the workers import growelm
        results = {}
        for k in CANDIDATES:
            start, sent = time.perf_counter(), loopback_bytes()
            model(k).fit(X, y)
            results[k] = time.perf_counter() - start, loopback_bytes() - sent
    return results


def dask_fits(rows):
    one, two = measure_dask(rows, 1), measure_dask(rows, 2)
    scale = ESTIMATE_ROWS / rows
    for k in CANDIDATES:
        measured = [f"{run[k][0]:.1f} s, {run[k][1] / 1e6:.1f} MB" for run in (one, two)]
        seconds, moved = two[k][0] * scale * 2 / ESTIMATE_WORKERS, two[k][1] * scale * 2
        yield k, *measured, f"{seconds:.0f} s, {moved / 1e9:.0f} GB"


def report(rows, rounds):
    yield processor()
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder = Path(name)
        for part, values in zip("Xy", synthetic_table(rows, FEATURES), strict=True):
            np.save(folder / f"{part}.npy", values)
        yield f"### A memory map of {rows:,} rows"
        header = ["k", "MiB added", "`fit`, s"]
        yield markdown_table(header, memory_maps(folder, rows))
        yield f"### Other libraries, on {rows // 30:,} rows with k = 1"
        header = ["growelm", "s", "against", "s", "speed-up"]
        yield markdown_table(header, race(folder, rows // 30, rounds))
    yield f"### Dask, on {rows // 3:,} rows in {DASK_CHUNKS} chunks: time and bytes moved"
    estimate = f"**estimate**: {ESTIMATE_ROWS:,} rows on {ESTIMATE_WORKERS} workers"
    yield markdown_table(["k", "one worker", "two workers", estimate], dask_fits(rows // 3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000, help="of the memory map")
    parser.add_argument("--rounds", type=int, default=3, help="of the race with other libraries")
    parser.add_argument("--write", action="store_true", help="renew docs/benchmarks.md")
    options = parser.parse_args()
    measured = "\n\n".join(report(options.rows, options.rounds))
    publish("benchmarks.md", {"measured": measured}, write=options.write)


if __name__ == "__main__":
    main()
