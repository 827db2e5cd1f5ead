"""One automatic network on 100,000 rows: what a second thread gains, and an interval's memory."""

import argparse
import multiprocessing
from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1

from benchmarks.machine import memory_added
from benchmarks.pages import markdown_table, publish
from benchmarks.tables import million_rows
from benchmarks.timing import interleaved
from growelm import AutoELMClassifier, AutoELMRegressor

N_ROWS = 100_000


def interval_memory(model: AutoELMRegressor, X) -> float:
    return memory_added(lambda: model.predict_interval(X))[0]


def row(name: str, kind: type, X, y) -> tuple[str, ...]:
    fits = {str(n): partial(kind(1, random_state=0, n_threads=n).fit, X, y) for n in (1, 2)}
    one, two = interleaved(fits, rounds=5).values()
    added = ""
    if kind is AutoELMRegressor:
        # In a new process, which has no freed memory to use again.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            added = f"{pool.apply(interval_memory, (kind(random_state=0).fit(X, y), X)):.0f}"
    return name, f"{one:.2f}", f"{one / two:.2f}", added


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md")
    mixed = million_rows(N_ROWS)
    X, y = make_friedman1(N_ROWS, n_features=20, noise=1, random_state=0)
    rows = [
        row("24 numbers and 6 text columns", AutoELMRegressor, mixed.X[:N_ROWS], mixed.y[:N_ROWS]),
        row("Friedman 1, with 20 columns", AutoELMRegressor, X, y),
        row("the same, in three classes", AutoELMClassifier, X, np.digitize(y, [12, 17])),
    ]
    header = "table", "fit seconds", "speed-up on two threads", "MiB for `predict_interval`"
    write = parser.parse_args().write
    publish("accuracy.md", {"one network": markdown_table(header, rows)}, write=write)


if __name__ == "__main__":
    main()
