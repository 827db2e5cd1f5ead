"""AutoELM beside LightGBM on a million synthetic rows, each in a process of its own. Linux only."""

import argparse
import multiprocessing

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measure
from benchmarks.accuracy_report import LIGHTGBM, ONE, OURS
from benchmarks.machine import memory_added
from benchmarks.pages import markdown_table, publish
from benchmarks.tables import million_rows


def row(name: str) -> tuple[str, ...]:
    split = million_rows()
    with threadpool_limits(1):
        added, result = memory_added(lambda: measure(name, split, 0))
    return name, f"{result['loss']:.4f}", f"{result['seconds']:.1f}", f"{added:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md")
    write = parser.parse_args().write
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(row, (LIGHTGBM, OURS, ONE), chunksize=1)
    table = markdown_table(("model", "RMSE", "fit seconds", "MiB beyond the data"), rows)
    publish("accuracy.md", {"million": table}, write=write)


if __name__ == "__main__":
    main()
