"""Each paper's Table 2, measured again and set beside the printed one."""

import numpy as np

from benchmarks.papers.protocol import (
    SOLVERS,
    baseline,
    grown,
    present,
    run_trials,
    score,
    seeded,
    timed,
)
from benchmarks.papers.published import KASSANI_2016, LAN_2010, NUMPY_NODES
from benchmarks.papers.report import Report, milliseconds

MAX_NODES = 600
NODE_TOLERANCE = 0.25


def fixed_sizes(tables, trials=50):
    report = Report((
        "data", "method", "nodes", "accuracy, paper", "growelm",
        "fit ms, paper", "growelm", "test ms, paper", "growelm",
    ))  # fmt: skip
    for name, table, block in present(KASSANI_2016, tables):
        models = {
            **{m: grown(table, block.nodes, s, intercept=True) for m, s in SOLVERS.items()},
            '`"auto"`': grown(table, block.nodes, "auto", intercept=True),
            "ELM": baseline(table, "BatchELM", block.nodes, intercept=True),
            "I-ELM": baseline(table, "IELM", block.nodes, intercept=True),
            "PDI-ELM, smaller": grown(table, block.fewer_nodes, "greville", intercept=True),
        }
        label = f"**{name.removesuffix('_classes')}**"
        for method, ours in run_trials(table, block.train_rows, models, trials).items():
            accuracy = fit = test = ""
            if printed := block.results.get(method):
                fit, test, accuracy = *map(milliseconds, printed[:2]), f"{printed[2]:.4f}"
            report.add(
                *(label, method, f"{ours.nodes:.4g}", accuracy, f"{ours.score:.4f}"),
                *(fit, milliseconds(ours.fit_seconds), test, milliseconds(ours.predict_seconds)),
            )
            label = ""
    return report


def stopped_growth(tables, trials=20):
    report = Report((
        "data, stop", "method", "nodes, paper", "growelm", "÷ NumPy",
        "test, paper", "growelm", "fit ms, paper", "growelm",
    ))  # fmt: skip
    for (name, stop), expected in NUMPY_NODES.items():
        if name not in tables:
            continue
        table, block = tables[name], LAN_2010[name]
        printed = block.results if stop == block.stop else {}
        models = {
            k: grown(table, MAX_NODES, "schur", intercept=False, k=k, stop=stop) for k in expected
        }
        if "ELM" in printed:
            models["ELM"] = baseline(table, "BatchELM", printed["ELM"].nodes, intercept=False)
        if "OP-ELM" in printed:
            models["OP-ELM"] = baseline(table, "OPELM", printed["OP-ELM"].nodes, intercept=True)
        label = f"**{name}**, " + (f"RMSE {stop}" if table.is_regression else f"{1 - stop:.0%}")
        for method, ours in run_trials(table, block.train_rows, models, trials).items():
            nodes = test = fit = ratio = ""
            if row := printed.get(method):
                nodes = f"{'≤ ' * (method == 'OP-ELM')}{row.nodes:g}"
                test, fit = _with_spread(row), milliseconds(row.seconds)
            if method in expected:
                share = ours.nodes / expected[method]
                ratio = f"{share:.2f}"
                method = "EM-ELM" if method == 1 else f"EEM-ELM({method})"
                report.require(
                    abs(share - 1) <= NODE_TOLERANCE,
                    f"{name}, stop {stop}, {method}: {ratio} times the NumPy node count",
                )
            report.add(
                *(label, method, nodes, f"{round(ours.nodes, 2):g}", ratio),
                *(test, _with_spread(ours), fit, milliseconds(ours.fit_seconds)),
            )
            label = ""
    return report


def _with_spread(result):
    return f"{result.score:.4f} ± {result.deviation:.4f}"


def size_search(tables, trials=3):
    """The 2010 paper's trial-and-error column: refitting on a grid, and then one growth instead."""
    report = Report((
        "data", "size, paper", "search ms, paper", "grid", "size, refits", "search ms",
        "size, one growth", "search ms",
    ))  # fmt: skip
    for name, table, block in present(LAN_2010, tables):
        step, most = (5, 100) if table.is_regression else (30, MAX_NODES)
        sizes, cells = range(step, most + 1, step), []
        splits = [table.split(block.train_rows, trial) for trial in range(trials)]
        for search in (_by_refits, _by_growth):
            runs = [timed(search, table, sizes, *trial) for trial in enumerate(splits)]
            reached = min(len(scores) for scores, _ in runs)  # growth may stop at the rank
            means = np.mean([scores[:reached] for scores, _ in runs], axis=0)
            best = sizes[means.argmin() if table.is_regression else means.argmax()]
            cells += [best, milliseconds(sum(seconds for _, seconds in runs))]
        printed = block.results["ELM"].nodes, f"{block.search_seconds * 1e3:.0f}"
        report.add(name, *printed, f"{step}, {2 * step}, …, {most}", *cells)
    return report


def _by_refits(table, sizes, trial, split):
    X, y, X_test, y_test = split
    models = (seeded(baseline(table, "BatchELM", size, intercept=False), trial) for size in sizes)
    return [score(table, model.fit(X, y).predict(X_test), y_test) for model in models]


def _by_growth(table, sizes, trial, split):
    X, y, X_test, y_test = split
    model = seeded(grown(table, sizes[-1], "auto", intercept=False), trial).fit(X, y)
    stages = enumerate(model.staged_predict(X_test), 1)
    return [score(table, predicted, y_test) for size, predicted in stages if size in sizes]
