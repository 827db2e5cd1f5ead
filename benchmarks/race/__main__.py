"""Prints the race, and draws test error against fit time."""

import argparse
import warnings
from pathlib import Path

from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks.pages import DOCS, publish, versions
from benchmarks.race import errors, grid, others, to_accuracy


def machine():
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return f"{versions()}\n\nThe peers' OpenBLAS kernels: {', '.join(kernels)}."


PARTS = {
    "versions": lambda options: machine(),
    "grid": lambda options: grid.grid(options.rounds),
    "rows": lambda options: grid.ten_times_the_rows(),
    "screening": lambda options: errors.screening(options.rounds),
    "rounding": lambda options: errors.rounding(options.data),
    "reach": lambda options: to_accuracy.to_accuracy(options.data),
    "others": lambda options: others.others(options.rounds),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", nargs="+", choices=[*PARTS, "figure"])
    parser.add_argument("--data", help="a folder with the papers' tables")
    parser.add_argument("--write", action="store_true", help="renew docs/benchmarks.md")
    options = parser.parse_args()
    chosen = options.only or [
        *(part for part in PARTS if options.data or part not in ("rounding", "reach")),
        "figure",
    ]
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in chosen:
            if part == "figure":
                folder = DOCS / "images" if options.write else Path("build")
                print(errors.plot_error_against_time(folder / "race.png"))
            else:
                publish("benchmarks.md", {part: PARTS[part](options)}, write=options.write)
                print(flush=True)


if __name__ == "__main__":
    main()
