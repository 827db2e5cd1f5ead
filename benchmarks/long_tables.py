"""AutoELM on long tables: beside a large LightGBM, as the rows grow, and on Dask. Linux only."""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import dask.dataframe as dd
import distributed
import numpy as np
from threadpoolctl import threadpool_limits

import growelm
from benchmarks import tables
from benchmarks.accuracy import measure
from benchmarks.accuracy_report import LARGE, OURS
from benchmarks.large_data import ESTIMATE_ROWS, ESTIMATE_WORKERS, loopback_bytes
from benchmarks.machine import local_cluster, memory_added
from benchmarks.pages import markdown_table, publish

LONG = {
    "late flights": tables.late_flights,
    "births": tables.births,
    "grid": lambda: tables.grid(1_000_000),
}
MAPPED_ROWS, DASK_ROWS, PARTITIONS = (300_000, 3_000_000), 5_000_000, 20
# The tasks whose work grows with the rows. The others have a sample of a fixed size.
BY_ROWS = "other_pieces", "left_out", "routed", "moved", "drawn", "started"


def model():
    return growelm.AutoELMRegressor(random_state=0, n_threads=1)


def beside_lightgbm(name):
    split = LONG[name]()
    with threadpool_limits(1):
        ours, peer = (measure(each, split, 0) for each in (OURS, LARGE))
    cells = (f"{each['loss']:.4g} ({each['seconds']:.1f})" for each in (ours, peer))
    ratios = f"{ours['loss'] / peer['loss']:.3f}", f"{ours['seconds'] / peer['seconds']:.2f}"
    return name, f"{split.n_training:,}", *cells, *ratios


def mapped(n_rows):
    split = tables.grid(n_rows)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        np.save(path := Path(name) / "X.npy", X := split.X.to_numpy(np.float32))
        start, rows = time.perf_counter(), np.load(path, mmap_mode="r")[:n_rows]
        added, fitted = memory_added(lambda: model().fit(rows, split.y[:n_rows]))
        seconds = time.perf_counter() - start
        growelm.save(fitted, path := Path(name) / "model")
        sizes = f"{added:.0f}", f"{path.stat().st_size / 2**20:.1f}"
    return f"{n_rows:,}", f"{split.loss(fitted, X[n_rows:]):.3f}", f"{seconds:.1f}", *sizes


def fit_on_workers(split, workers):
    """The model, seconds, bytes moved, and the tasks."""
    table = split.X.assign(y=split.y)[: split.n_training]
    with local_cluster(workers) as cluster, cluster.get_client() as client:
        parts = [table[rows[0] : rows[-1] + 1] for rows in np.array_split(table.index, PARTITIONS)]
        lazy = dd.from_delayed(client.scatter(parts), meta=table[:0]).persist()
        distributed.wait(lazy)
        client.run(lambda: growelm.__version__)  # the workers import it
        start, sent = time.perf_counter(), loopback_bytes()
        with distributed.get_task_stream() as stream:
            fitted = model().fit(lazy.drop(columns="y"), lazy.y)
        return fitted, time.perf_counter() - start, loopback_bytes() - sent, stream.data


def on_dask():
    split = tables.grid(DASK_ROWS)
    start = time.perf_counter()
    with threadpool_limits(1):
        runs = {"in memory": (model().fit(split.X[:DASK_ROWS], split.y[:DASK_ROWS]),)}
    runs["in memory"] += time.perf_counter() - start, 0, []
    runs |= {"one worker": fit_on_workers(split, 1), "two workers": fit_on_workers(split, 2)}
    rows = []
    for name, (fitted, seconds, moved, _) in runs.items():
        error = split.loss(fitted, split.X[DASK_ROWS:])
        losses = f"{error:.3f}", f"{np.hypot(error, 1):.4f}"
        rows.append((name, *losses, f"{seconds:.1f}", f"{moved / 1e9:.2f}"))
    header = "", "error", "RMSE with the noise", "fit seconds", "GB moved"
    return (
        markdown_table(header, rows)
        + "\n\n"
        + estimate(*runs["one worker"][1::2], runs["two workers"][2])
    )


def estimate(seconds, tasks, moved):
    def spent(task):
        return sum(each["stop"] - each["start"] for each in task["startstops"])

    growing = sum(spent(task) for task in tasks if any(w in str(task["key"]) for w in BY_ROWS))
    rounds = sum("valued" in str(task["key"]) for task in tasks)
    total = seconds - growing + growing * ESTIMATE_ROWS / DASK_ROWS / ESTIMATE_WORKERS
    return (
        f"On one worker, {growing:.0f} s went to work that grows with the rows, in one reading and "
        f"{rounds} rounds of trees. **The estimate** for {ESTIMATE_ROWS:,} rows on "
        f"{ESTIMATE_WORKERS} workers is {total:.0f} s and {2 * moved / 1e9:.0f} GB moved."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md")
    write = parser.parse_args().write
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        peers, by_rows = pool.map(beside_lightgbm, LONG, 1), pool.map(mapped, MAPPED_ROWS, 1)
    sections = {
        "long": markdown_table(("table", "rows", OURS, LARGE, "loss ratio", "time ratio"), peers),
        "long mapped": markdown_table(
            ("rows", "error", "fit seconds", "MiB added", "MiB of the model's file"), by_rows
        ),
        "long dask": on_dask(),
    }
    publish("accuracy.md", sections, write=write)


if __name__ == "__main__":
    main()
