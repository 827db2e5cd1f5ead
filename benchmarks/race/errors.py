"""What the fast modes cost in test error."""

import time
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import gmean

from benchmarks.pages import markdown_table
from benchmarks.papers.data import load
from benchmarks.race.contenders import (
    SHAPES,
    SMALL_SHAPES,
    defaults,
    hpelm_fits,
    label,
    rmse_on_new_rows,
    rounds_for,
)
from benchmarks.timing import interleaved, synthetic_table

SIZES = 32, 64, 128, 256, 512, 1024, 2048
MODES = {
    "k = 1": {"n_candidates": 1, "alpha": 1e-3},
    "k = 1, int16": {"n_candidates": 1, "alpha": 1e-3, "dtype": "int16"},
    "exact gains": {"screening": None},
    "the defaults": {},
    "the defaults, int16": {"dtype": "int16"},
    'sampler="data"': {"sampler": "data"},
}


def screening(seeds):
    def row(shape):
        X, y = synthetic_table(*shape[:2])
        found = {"auto": [], None: []}
        for seed in range(rounds_for(shape, seeds)):
            for how, runs in found.items():
                start = time.perf_counter()
                model = defaults(shape[2], screening=how, random_state=seed).fit(X, y)
                runs.append((time.perf_counter() - start, rmse_on_new_rows(model)))
        ratios = gmean(found["auto"]) / gmean(found[None])
        return label(shape), len(found[None]), *(f"{ratio:.3f}" for ratio in ratios)

    shapes = *SMALL_SHAPES, SHAPES[0], (7000, 8, 300), *SHAPES[1:]
    return markdown_table(("N × d, L", "seeds", "time", "test RMSE"), map(row, shapes))


def rounding(folder, splits=20):
    """Classes are fitted as 0/1 columns, so that they have an RMSE too."""

    def cell(table, nodes, k):
        if not table.is_regression:
            table = table._replace(y=np.eye(table.y.max() + 1)[table.y])
        ratios, n_rounded = [], 0
        for split in range(splits):
            X, y, X_test, y_test = table.split(len(table.y) * 2 // 3, split)
            rounded, exact = (
                defaults(nodes, n_candidates=k, dtype=dtype, random_state=split).fit(X, y)
                for dtype in ("int16", "float64")
            )
            errors = [np.linalg.norm(each.predict(X_test) - y_test) for each in (rounded, exact)]
            ratios.append(errors[0] / errors[1])
            n_rounded += rounded.dtype_ == "int16"
        return f"{gmean(ratios):.4f} ({n_rounded / splits:.0%})"

    settings = (100, 1), (100, 10), (300, 1)
    return markdown_table(
        ("table", *(f"L = {nodes}, k = {k}" for nodes, k in settings)),
        (
            (name, *(cell(table, *setting) for setting in settings))
            for name, table in load(folder)[0].items()
        ),
    )


def plot_error_against_time(path, rows=20000, features=32):
    X, y = synthetic_table(rows, features)
    X_test, y_test = synthetic_table(10000, features, seed=1)
    points = {name: [] for name in ("hpelm", *MODES)}
    for nodes in SIZES:
        fits = {name: partial(defaults(nodes, **mode).fit, X, y) for name, mode in MODES.items()}
        if nodes > 1024:
            del fits["exact gains"]
        fits |= hpelm_fits(X, y, nodes)
        models = {}
        t = interleaved(
            {name: partial(_keep, models, name, fit) for name, fit in fits.items()},
            3 if nodes <= 512 else 1,
        )
        quickest = min((name for name in t if name.startswith("hpelm")), key=t.get)
        t["hpelm"], models["hpelm"] = t[quickest], models[quickest]
        for name in points.keys() & t:
            errors = models[name].predict(X_test).ravel() - y_test
            points[name].append((t[name], np.sqrt(np.mean(np.square(errors)))))

    figure, axes = plt.subplots(figsize=(8, 4.2), layout="constrained")
    for (name, line), style in zip(
        points.items(), ["ks-", "o-", "o--", "v:", "D-", "D--", "^-"], strict=True
    ):
        axes.loglog(*zip(*line, strict=True), style, label=name, markersize=4)
    axes.set(xlabel="fit seconds, one thread", ylabel="test RMSE")
    axes.set_title(f"{rows:,} × {features}; each point doubles the nodes, from {SIZES[0]}")
    axes.minorticks_off()
    axes.set_xticks([0.01, 0.1, 1, 10], [0.01, 0.1, 1, 10])
    axes.set_yticks([0.1, 0.2, 0.5, 1], [0.1, 0.2, 0.5, 1])
    figure.legend(loc="outside right center")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
    return f"The figure is in {path.parent.name}/{path.name}."


def _keep(models, name, fit):
    models[name] = fit()
