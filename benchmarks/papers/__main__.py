"""Measure both papers' tables and figures again. Fails if a check does, or data is missing."""

import argparse
import sys
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.pages import DOCS, versions, write_sections
from benchmarks.papers import checks, data, figures, results

TABLES = {
    "2016": results.fixed_sizes,
    "2010": results.stopped_growth,
    "search": results.size_search,
    "hpelm": checks.against_hpelm,
    "auto": checks.auto_against_qr,
}
FIGURES = {"papers-2016.png": figures.time_and_error, "papers-2010.png": figures.error_by_k}


def _parse(arguments):
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of NAME.csv; without it, OpenML")
    parser.add_argument(
        "--figures", type=Path, default=Path("build/papers"), help="default: %(default)s"
    )
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--trials", type=int, help="splits for each row, in place of the papers'")
    length.add_argument(
        "--write", action="store_true", help="update docs/papers.md and its figures in docs/images"
    )
    options = parser.parse_args(arguments)
    if options.trials is not None and options.trials < 1:
        parser.error("--trials must be at least 1")
    if options.data is not None and not options.data.is_dir():
        parser.error(f"--data: {options.data} is not a folder")
    return options


def main(arguments=None):
    options = _parse(arguments)
    tables, missing = data.load(options.data)
    failures = [f"Could not get {name} ({reason})" for name, reason in missing.items()]
    if missing and options.write:
        sys.exit("\n".join([*failures, "The page needs all the data, so it was left as it is."]))
    if not tables:
        sys.exit("\n".join(failures))

    trials = {} if options.trials is None else {"trials": options.trials}
    folder = DOCS / "images" if options.write else options.figures
    folder.mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        sections = {"versions": versions()}
        print(sections["versions"])
        for name, measure in TABLES.items():
            sections[name] = report = measure(tables, **trials)
            failures += report.failures
            print(f"\n## {name}\n\n{report}", flush=True)
        for name, draw in FIGURES.items():
            if figure := draw(tables, **trials):
                figures.save(figure, folder / name)
                print(f"\nDrew {folder / name}")
    if options.write:
        write_sections("papers.md", sections)
    if failures:
        sys.exit("\n".join(failures))
    print("\nEvery check holds.")


if __name__ == "__main__":
    main()
