"""The papers' methods as estimators, and trials of them on random splits."""

import time
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

import growelm
from growelm import baselines

SOLVERS = {"EM-ELM": "schur", "QRI-ELM": "qr", "PDI-ELM": "greville"}


def grown(table, nodes, solver, *, intercept, k=1, stop=None):
    kind = growelm.ELMRegressor if table.is_regression else growelm.ELMClassifier
    return kind(
        nodes,
        n_candidates=k,
        target_error=stop,
        solver=solver,
        alpha=0,
        sampler="uniform",
        scale_inputs=False,
        fit_intercept=intercept,
        n_threads=1,
        screening=None,
    )


def baseline(table, method, nodes, *, intercept):
    """`method` is "BatchELM", "IELM" or "OPELM"."""
    kind = getattr(baselines, method + ("Regressor" if table.is_regression else "Classifier"))
    return kind(nodes, scale_inputs=False, fit_intercept=intercept)


def seeded(model, trial):
    return clone(model).set_params(random_state=trial)


def timed(call, *arguments):
    start = time.perf_counter()
    result = call(*arguments)
    return result, time.perf_counter() - start


def score(table, predicted, y):
    """RMSE, or accuracy."""
    return (
        np.sqrt(np.mean((predicted - y) ** 2)) if table.is_regression else np.mean(predicted == y)
    )


class Result(NamedTuple):
    nodes: float
    score: float
    deviation: float
    fit_seconds: float
    predict_seconds: float


def run_trials(table, train_rows, models, trials):
    """A Result for each model: means, but median times. The models take turns on each split."""
    measured = {name: [] for name in models}
    for trial in range(trials):
        X, y, X_test, y_test = table.split(train_rows, trial)
        for name, model in models.items():
            fitted, fit_seconds = timed(seeded(model, trial).fit, X, y)
            predicted, predict_seconds = timed(fitted.predict, X_test)
            measured[name].append(
                (fitted.n_nodes_, score(table, predicted, y_test), fit_seconds, predict_seconds)
            )
    results = {}
    for name, rows in measured.items():
        nodes, scores, *seconds = np.transpose(rows)
        results[name] = Result(nodes.mean(), scores.mean(), scores.std(), *np.median(seconds, 1))
    return results


def present(blocks, tables):
    """(name, table, block) for those of a paper's blocks whose data could be had."""
    return [(name, tables[name], block) for name, block in blocks.items() if name in tables]
