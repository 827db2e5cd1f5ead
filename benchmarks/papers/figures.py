"""The papers' figures, measured again."""

import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from benchmarks.papers.protocol import SOLVERS, baseline, grown, score, seeded, timed
from benchmarks.papers.published import KASSANI_2016, LAN_2010

# The three solvers' errors coincide, so their lines differ in width and dashes.
_STYLES = {
    "ELM": {"color": "0.35"},
    "I-ELM": {"color": "C4"},
    "EM-ELM": {"color": "C1", "linewidth": 4},
    "QRI-ELM": {"color": "C2", "linewidth": 2.5, "linestyle": "--"},
    "PDI-ELM": {"color": "C0", "linestyle": "-."},
}


def time_and_error(tables, trials=10):
    """The 2016 paper's Figure 1. None without its data."""
    names = [name for name in ("pima", "ionosphere") if name in tables]
    if not names:
        return None
    figure = Figure(figsize=(11, 3.2 * len(names)), layout="constrained")
    for name, axes in zip(names, figure.subplots(len(names), 3, squeeze=False), strict=True):
        block = KASSANI_2016[name]
        sizes = np.array([1, *range(5, block.nodes + 1, 5)])
        runs = [_at_sizes(tables[name], block.train_rows, sizes, trial) for trial in range(trials)]
        for method, style in _STYLES.items():
            seconds, training, test = np.transpose([run[method] for run in runs], (2, 0, 1))
            curves = 1e3 * np.median(seconds, axis=0), training.mean(axis=0), test.mean(axis=0)
            for ax, curve in zip(axes, curves, strict=True):
                ax.plot(sizes, curve, label=method, **style)
            if method == "ELM":
                summed = np.cumsum(np.interp(np.arange(1, block.nodes + 1), sizes, curves[0]))
                axes[0].plot(sizes, summed[sizes - 1], ":", label="ELM, every size", **style)
        for ax, label in zip(axes, ("fit time, ms", "training MSE", "test MSE"), strict=True):
            ax.set(title=name, xlabel="nodes", ylabel=label)
            ax.grid(alpha=0.3)
        axes[0].set_yscale("log")
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper center", ncols=6, frameon=False)
    return figure


def _at_sizes(table, train_rows, sizes, trial):
    """For each method, a row (seconds, training MSE, test MSE) for each size; on ±1 codes."""
    X, y, X_test, y_test = table.split(train_rows, trial)
    measured = {method: [] for method in _STYLES}
    for size in sizes:
        models = {
            "ELM": baseline(table, "BatchELM", size, intercept=True),
            "I-ELM": baseline(table, "IELM", size, intercept=True),
            **{method: grown(table, size, s, intercept=True) for method, s in SOLVERS.items()},
        }
        for method, model in models.items():
            model, seconds = timed(seeded(model, trial).fit, X, y)
            errors = [
                np.mean((model.decision_function(rows) - (2 * labels - 1)) ** 2)
                for rows, labels in ((X, y), (X_test, y_test))
            ]
            measured[method].append((seconds, *errors))
    return measured


def error_by_k(tables, trials=20):
    """The 2010 paper's Figures 1 and 2. None without their data."""
    panels = {"abalone": (25, (1, 10)), "boston": (60, (1, 5, 10, 20))}
    names = [name for name in panels if name in tables]
    if not names:
        return None
    figure = Figure(figsize=(4.8 * len(names), 3.6), layout="constrained")
    for name, ax in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        (nodes, ks), table, block = panels[name], tables[name], LAN_2010[name]
        for k in ks:
            errors = []
            for trial in range(trials):
                X, y, X_test, y_test = table.split(block.train_rows, trial)
                model = seeded(grown(table, nodes, "schur", intercept=False, k=k), trial).fit(X, y)
                errors.append([score(table, p, y_test) for p in model.staged_predict(X_test)])
            color = {1: "C0", 5: "C4", 10: "C1", 20: "C2"}[k]
            ax.plot(range(1, nodes + 1), np.mean(errors, axis=0), color=color, label=f"k = {k}")
            if row := block.results.get(k):
                ax.plot(row.nodes, row.score, "o", color=color, markeredgecolor="black", zorder=3)
        ax.plot([], [], "o", color="white", markeredgecolor="black", label="the paper's Table 2")
        ax.set(title=name, xlabel="nodes", ylabel="test RMSE")
        ax.grid(alpha=0.3)
        ax.legend(frameon=False)
    return figure


def save(figure, path):
    """A PNG with a palette, which is far smaller."""
    rendered = io.BytesIO()
    figure.savefig(rendered, dpi=90, format="png")
    Image.open(rendered).convert("RGB").quantize(256).save(path, optimize=True)
