"""Models under max_bytes beside packed LightGBM trees and emlearn, on the real tool chain.

It takes every CSV file under the folder that has 800 rows or more, numbers alone, and a last column
called target. That holds classes if the accuracy benchmark says so or, for other tables, if it has
at most 30 whole values. The first split runs on the board and is timed, on one thread. The others
only add to the errors, and share the cores.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from examples import cortex_m4
from joblib import Parallel, delayed, parallel_config
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import growelm
from benchmarks.firmware import forests, packed_trees
from benchmarks.pages import DOCS, markdown_table, publish
from benchmarks.tables import REGRESSION, Split, load_split

BUDGETS, ALSO_DRAWN = (4096, 16384), (1536,)
OURS, TREES, FORESTS = "growelm", "LightGBM, packed", "emlearn"


def numeric_tables(folder: Path, seed: int):
    for path in sorted(folder.rglob("*.csv"), key=lambda path: path.stem):
        X = pd.read_csv(path)
        y = X.pop("target")
        if len(X) >= 800 and all(dtype.kind in "ifb" for dtype in X.dtypes):
            classes = path.stem not in REGRESSION and y.dtype.kind != "f" and y.nunique() <= 30
            yield path.stem, load_split(folder, path.stem, seed, classes=classes)


def arrays_of(split: Split):
    """X and y for training, and X for testing."""
    X, X_test = np.split(split.X.to_numpy(float), [split.n_training])
    return X, split.y[: split.n_training], X_test


def error_on(split: Split, predicted) -> float:
    y_test = split.y[split.n_training :]
    if split.classes:  # half a row keeps a ratio finite
        return max(np.sum(predicted != y_test), 0.5) / len(y_test)
    return float(np.sqrt(np.mean((predicted - y_test) ** 2)))


def model_for(split: Split, max_bytes: int | None, seed: int):
    kind = growelm.AutoELMClassifier if split.classes else growelm.AutoELMRegressor
    return kind(max_bytes=max_bytes, random_state=seed, n_threads=1)


def errors_at(split: Split, budget: int, seed: int) -> dict:
    """Ours in Python, and the packed trees'."""
    X, y, X_test = arrays_of(split)
    with warnings.catch_warnings(action="ignore"):
        ours = model_for(split, budget, seed).fit(X, y).predict(X_test)
        theirs = packed_trees.predict(split.classes, X, y, X_test, budget)
    return {f"error {budget}": error_on(split, ours), f"trees {budget}": error_on(split, theirs)}


def measure(split: Split, seed: int) -> tuple[dict, list[tuple[str, int, float]]]:
    """The figures, and a point (contender, bytes, error) for each model."""
    (X, y, X_test), error = arrays_of(split), partial(error_on, split)

    def on_the_board(max_bytes, n_rows=None):
        start = time.perf_counter()
        model = model_for(split, max_bytes, seed).fit(X, y)
        seconds, network = time.perf_counter() - start, model.network_
        source, rows = growelm.export.to_c(model, dtype="int16"), X_test[:n_rows]
        outputs, instructions = cortex_m4.run(source, network.codes(rows), len(network.intercept))
        exact = network.predict(rows)
        spread = exact.std() if split.classes else y.std()
        flash = max(
            cortex_m4.flash_bytes(source, flags)
            for flags in (cortex_m4.WITH_FPU, cortex_m4.WITHOUT_FPU)
        )
        predicted = outputs[:, 0]
        if split.classes:
            logits = np.c_[0 * predicted, predicted] if outputs.shape[1] == 1 else outputs
            predicted = model.classes_[logits.argmax(axis=1)]
        gap = np.sqrt(np.mean((outputs - exact) ** 2)) / spread
        return predicted, {"seconds": seconds, "flash": flash, "gap": gap}, instructions.max()

    _, whole, _ = on_the_board(None, 300)
    figures, points = {"whole gap": whole["gap"]}, []
    for budget in sorted(BUDGETS + ALSO_DRAWN):
        predicted, found, instructions = on_the_board(budget)
        ours = error(predicted)
        theirs = error(packed_trees.predict(split.classes, X, y, X_test, budget))
        points += [(OURS, found["flash"], ours), (TREES, budget, theirs)]
        found |= {"error": ours, "trees": theirs, "instructions": instructions}
        found["time"] = found["seconds"] / whole["seconds"]
        figures |= {f"{key} {budget}": value for key, value in found.items()}
    for size, predicted in forests.sizes_and_predictions(split.classes, X, y, X_test):
        points.append((FORESTS, size, error(predicted)))
    return figures, points


def summary(table: pd.DataFrame) -> str:
    """`table` has a row for each table, with the mean errors of its splits."""
    table = table.assign(
        **{f"ratio {each}": table[f"error {each}"] / table[f"trees {each}"] for each in BUDGETS}
    )

    def each(name, show):
        return "; ".join(show(table[f"{name} {budget}"]) for budget in BUDGETS)

    rows = [
        ("largest object, bytes", each("flash", lambda x: f"{x.max():.0f}")),
        (
            "error / the packed trees': mean",
            each("ratio", lambda x: f"{gmean(x.clip(2 / 3, 1.5)):.3f}"),
        ),
        ("the same: median", each("ratio", lambda x: f"{x.median():.3f}")),
        ("tables with the lower error", each("ratio", lambda x: f"{sum(x < 1)} of {len(x)}")),
        ("fit time with / without the limit: median", each("time", lambda x: f"{x.median():.1f}")),
        ("the same: worst", each("time", lambda x: f"{x.max():.1f}")),
        ("board − `predict`: worst", each("gap", lambda x: f"{x.max():.0e}")),
        ("the same for a model with no `max_bytes`", f"{table['whole gap'].max():.2%}"),
    ]
    if "segment" in table.index:
        error, instructions = table.loc["segment", ["error 4096", "instructions 4096"]]
        rows.append(("segment at 4096: accuracy", f"{1 - error:.3f}"))
        rows.append(("the same: instructions in the slowest row", f"{instructions:,.0f}"))
    return markdown_table(("figure", "at 4096; at 16384 bytes"), rows)


def draw(points: dict[str, list], path: Path) -> None:
    columns = 5
    figure = Figure((13, 2.3 * -(-(len(points) + 1) // columns)), layout="constrained")
    grid = figure.subplots(-(-(len(points) + 1) // columns), columns, squeeze=False).ravel()
    for ax, (name, found) in zip(grid, points.items(), strict=False):
        for contender in OURS, TREES, FORESTS:
            sizes, errors = zip(*(each[1:] for each in found if each[0] == contender), strict=True)
            ax.semilogx(np.divide(sizes, 1024), errors, "o-", label=contender, base=2)
        ax.set_title(name)
        ax.xaxis.set_major_formatter("{x:g}")
    for ax in grid[len(points) :]:
        ax.axis("off")
    grid[-1].legend(*grid[0].get_legend_handles_labels(), loc="center")
    figure.supxlabel("flash, KiB")
    figure.supylabel("test error: RMSE, or the share misclassified")
    figure.savefig(path, dpi=70)
    print(f"wrote {path.name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="update docs/accuracy.md and its plot")
    options = parser.parse_args()
    if not cortex_m4.IS_INSTALLED:
        raise SystemExit(f"This needs Debian's {cortex_m4.PACKAGES}.")
    warnings.simplefilter("ignore")
    figures, points = {}, {}
    with threadpool_limits(1):
        for name, split in numeric_tables(options.data, options.seed):
            if name in (options.tables or [name]):
                figures[name], points[name] = measure(split, options.seed)
                print(name, *(f"{key}: {value:.4g}," for key, value in figures[name].items()))
    if not figures:
        raise SystemExit(f"There is no such table under {options.data}.")
    others = [
        (name, delayed(errors_at)(split, budget, seed))
        for seed in range(options.seed + 1, options.seed + options.splits)
        for name, split in numeric_tables(options.data, seed)
        if name in figures
        for budget in BUDGETS
    ]
    with parallel_config("loky", n_jobs=-1, inner_max_num_threads=1):
        found = Parallel()(task for _, task in others)
    names = [*figures, *(name for name, _ in others)]
    table = pd.DataFrame([*figures.values(), *found], names).groupby(level=0).mean()
    print(table.filter(regex="error|trees").to_string())
    publish("accuracy.md", {"measured": summary(table)}, write=options.write)
    Path("build").mkdir(exist_ok=True)
    draw(points, (DOCS / "images" if options.write else Path("build")) / "firmware.png")


if __name__ == "__main__":
    main()
