"""AutoELM on a million synthetic rows, each fit in a process of its own. Linux only."""

import argparse
import multiprocessing

from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measure
from benchmarks.accuracy_report import LIGHTGBM, ONE, OURS
from benchmarks.machine import memory_added
from benchmarks.pages import markdown_table, publish
from benchmarks.tables import Split, million_rows, reviews

REVIEWS = (30_000, 30), (125_000, 30), (1_000_000, 15), (1_000_000, 30)  # rows, and words in each


def figures(name: str, split: Split) -> tuple[str, ...]:
    with threadpool_limits(1):
        added, result = memory_added(lambda: measure(name, split, 0))
    return f"{result['loss']:.4f}", f"{result['seconds']:.1f}", f"{added:.0f}"


def row(name: str) -> tuple[str, ...]:
    return name, *figures(name, million_rows())


def row_of_words(n_rows: int, n_words: int) -> tuple[str, ...]:
    return f"{n_rows:,}", str(n_words), *figures(OURS, reviews(n_rows, n_words))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="renew docs/accuracy.md")
    write = parser.parse_args().write
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(row, (LIGHTGBM, OURS, ONE), chunksize=1)
        of_words = pool.starmap(row_of_words, REVIEWS, chunksize=1)
    header = "RMSE", "fit seconds", "MiB beyond the data"
    tables = {
        "million": markdown_table(("model", *header), rows),
        "million words": markdown_table(("rows", "words a row", *header), of_words),
    }
    publish("accuracy.md", tables, write=write)


if __name__ == "__main__":
    main()
