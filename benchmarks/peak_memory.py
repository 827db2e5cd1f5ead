"""The peak memory of one fit, in a process of its own. Linux only."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.timing import synthetic_table


def _status_bytes(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _fit(model, rows, features):
    X, y = synthetic_table(rows, features)
    model.fit(X[:2000], y[:2000])  # pages in the code
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status_bytes("VmRSS")
    model.fit(X, y)
    return (_status_bytes("VmHWM") - before) / 8 / (rows * model.n_nodes_)


def peak_in_matrices(model, rows, features):
    """What a fit adds to resident memory at its peak, in units of N·L float64 values."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_fit, model, rows, features).result()
