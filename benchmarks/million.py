"""AutoELM beside LightGBM on a million synthetic rows, each in a process of its own. Linux only."""

import argparse
import multiprocessing
import re
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measure
from benchmarks.accuracy_report import LIGHTGBM, ONE, OURS
from benchmarks.pages import markdown_table, publish
from benchmarks.tables import million_rows


def mebibytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def row(name: str) -> tuple[str, ...]:
    split = million_rows()
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before = mebibytes("VmRSS")
    with threadpool_limits(1):
        result = measure(name, split, 0)
    added = mebibytes("VmHWM") - before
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
