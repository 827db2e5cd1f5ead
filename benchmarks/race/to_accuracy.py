"""The time to reach hpelm's best test error, with each side's search for a size counted."""

import time

import numpy as np
from scipy.stats import gmean
from sklearn.preprocessing import StandardScaler

from benchmarks import peers
from benchmarks.pages import markdown_table
from benchmarks.papers.data import load
from benchmarks.race.contenders import SHAPES, defaults
from benchmarks.timing import synthetic_table

SIZES, RIDGES, SPLITS = 2 ** np.arange(4, 12), (1e-3, 0.1, 10), 3
BATCH = 1000  # hpelm's default


def _search(fit, X, y, goal=0):
    """Doubles the size until it meets the goal, or twice gains nothing: error, size, seconds."""
    start, best = time.perf_counter(), (np.inf, 0)
    for size in SIZES.tolist():
        error = np.sqrt(np.mean((fit(size).predict(X).reshape(y.shape) - y) ** 2))
        best = min(best, (error, size))
        if error <= goal or size >= 4 * best[1]:
            break
    return *best, time.perf_counter() - start


def _trial(X, y, X_test, y_test, seed):
    scaler = StandardScaler().fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    theirs = []
    for ridge in RIDGES:  # only the best one's search is counted
        np.random.seed(seed)  # noqa: NPY002
        theirs.append(
            _search(lambda size, a=ridge: peers.fit_hpelm(X, y, size, BATCH, a), X_test, y_test)
        )
    goal = min(theirs)
    ours = _search(
        lambda size: defaults(size, random_state=seed).fit(X, y), X_test, y_test, goal[0]
    )
    return *goal, *ours


def _row(name, split):
    trials = np.array([_trial(*split(seed), seed) for seed in range(SPLITS)])
    goal, size, seconds, error, own_size, own_seconds = gmean(trials)
    reached = f"{np.sum(trials[:, 3] <= trials[:, 0])} of {SPLITS}"
    cells = f"{1e3 * seconds:.0f} ({size:.0f})", f"{1e3 * own_seconds:.0f} ({own_size:.0f})"
    return name, *cells, f"**{own_seconds / seconds:.2f}**", f"{error / goal:.3f}", reached


def to_accuracy(folder):
    rows = []
    for name, table in load(folder)[0].items():
        own = table if table.is_regression else table._replace(y=np.eye(table.y.max() + 1)[table.y])
        rows.append(_row(name, lambda seed, own=own: own.split(len(own.y) * 2 // 3, seed)))
    for n, d in dict.fromkeys(shape[:2] for shape in SHAPES):
        split = *synthetic_table(n, d), *synthetic_table(n // 2, d, seed=1)
        rows.append(_row(f"{n:,} × {d}", lambda _, split=split: split))
    header = "table", "hpelm, ms (size)", "growelm", "time / hpelm's", "error / hpelm's", "reached"
    return markdown_table(header, rows)
