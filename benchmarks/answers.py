"""AutoELM's other losses and its intervals beside LightGBM's, and how good explanations are.

The folder is that of benchmarks/accuracy.py. All runs on one thread.
"""

import argparse
import math
import time
import warnings
from functools import partial
from pathlib import Path
from timeit import timeit
from unittest import mock

import numpy as np
import pandas as pd
from scipy.stats import gmean, spearmanr
from sklearn.metrics import mean_absolute_error, mean_pinball_loss, mean_tweedie_deviance
from threadpoolctl import threadpool_limits

from benchmarks import pricing, series
from benchmarks.accuracy import contender
from benchmarks.accuracy_report import LIGHTGBM, OURS
from benchmarks.pages import markdown_table, publish
from benchmarks.tables import Split, load_split
from benchmarks.timing import interleaved
from growelm._auto import finish

TABLES = (
    *("check_times", "computers", "deliveries", "doctor_visits", "flights", "gapminder"),
    *("gss_wages", "hotel_rates", "lecturers", "sacramento", "storms", "wankara"),
)
COVERAGE = 0.9
# Our parameters, LightGBM's, and the measure.
LOSSES = {
    "Poisson": (
        {"loss": "poisson"},
        {"objective": "poisson"},
        partial(mean_tweedie_deviance, power=1),
    ),
    "gamma": ({"loss": "gamma"}, {"objective": "gamma"}, partial(mean_tweedie_deviance, power=2)),
    "Tweedie": (
        {"loss": "tweedie"},
        {"objective": "tweedie"},
        partial(mean_tweedie_deviance, power=1.5),
    ),
    "absolute": ({"loss": "absolute_error"}, {"objective": "l1"}, mean_absolute_error),
    "pinball": (
        {"loss": "quantile", "quantile": 0.9},
        {"objective": "quantile", "alpha": 0.9},
        lambda y, predicted: mean_pinball_loss(y, predicted, alpha=0.9),
    ),
}
LEVELS, MONOTONE_COLUMNS = [0.1, 0.5, 0.9], 3
MAX_COLUMNS_FOR_SHAPLEY = 10


def fit(name: str, split: Split, seed: int, **parameters):
    """The fitted model, its test rows, and the processor's seconds."""
    model, X = contender(name, split, seed)
    start = time.process_time()
    model.set_params(**parameters).fit(X[: split.n_training], split.y[: split.n_training])
    return model, X[split.n_training :], time.process_time() - start


def predictions(name: str, split: Split, seed: int, **parameters) -> tuple[np.ndarray, float]:
    model, test, seconds = fit(name, split, seed, **parameters)
    return model.predict(test), seconds


def measure_losses(split: Split, seed: int, squared_seconds: float) -> dict[str, float]:
    y, result = split.y[split.n_training :], {}
    for loss, (ours, theirs, measure) in LOSSES.items():
        if loss != "gamma" or split.y.min() > 0:
            predicted, seconds = predictions(OURS, split, seed, **ours)
            peer = predictions(LIGHTGBM, split, seed, **theirs)[0]
            result[loss] = measure(y, predicted) / measure(y, peer)
            result[f"{loss} time"] = seconds / squared_seconds
    return result


def measure_quantiles(split: Split, seed: int) -> dict[str, float]:
    def loss(columns) -> float:
        y, pairs = split.y[split.n_training :], zip(columns, LEVELS, strict=True)
        return sum(mean_pinball_loss(y, each, alpha=level) for each, level in pairs)

    fits = (predictions(OURS, split, seed, loss="quantile", quantile=q) for q in [LEVELS, *LEVELS])
    (together, *apart), (seconds, *others) = zip(*fits, strict=True)
    return {"quantiles": loss(together.T) / loss(apart), "quantiles time": seconds / sum(others)}


def measure_constraints(split: Split, seed: int, free_seconds: float) -> dict[str, float]:
    training = split.X[: split.n_training].select_dtypes("number").reset_index(drop=True)
    ranks = training.corrwith(pd.Series(split.y[: split.n_training]), method="spearman").dropna()
    signs = np.sign(ranks[ranks.abs().nlargest(MONOTONE_COLUMNS).index]).astype(int).to_dict()
    model, test, seconds = fit(OURS, split, seed, monotonic_cst=signs)
    peer = fit(LIGHTGBM, split, seed, monotone_constraints=[signs.get(j, 0) for j in split.X])
    ratio = split.loss(model, test) / split.loss(*peer[:2])
    return {"monotone": ratio, "monotone time": seconds / free_seconds}


def winkler_score(y, low, high) -> float:
    return float(np.mean(high - low + 2 / (1 - COVERAGE) * np.abs(y - y.clip(low, high))))


def measure_intervals(bounds: np.ndarray, split: Split, seed: int) -> dict[str, float]:
    y, (low, high) = split.y[split.n_training :], bounds.T
    levels = (1 - COVERAGE) / 2, (1 + COVERAGE) / 2
    peer = [predictions(LIGHTGBM, split, seed, objective="quantile", alpha=a)[0] for a in levels]
    peer = np.sort(peer, axis=0)
    is_inside = (low <= y) & (y <= high)
    fifths = np.array_split(is_inside[np.argsort(peer[1] - peer[0], kind="stable")], 5)
    return {
        "coverage": is_inside.mean(),
        **{f"fifth {place}": fifth.mean() for place, fifth in enumerate(fifths)},
        "Winkler": winkler_score(y, low, high) / winkler_score(y, *peer),
    }


def exact_shapley(predict, rows: np.ndarray, background: np.ndarray) -> np.ndarray:
    """(rows, d), from all 2^d subsets. Absent columns take the background rows' values."""
    d = rows.shape[1]
    is_present = (np.arange(2**d)[:, None] >> np.arange(d)) % 2 == 1
    mixtures = (np.where(is_present[:, None], row, background).reshape(-1, d) for row in rows)
    worth = np.array([predict(mixed).reshape(2**d, -1).mean(axis=1) for mixed in mixtures])
    weight = np.array([1 / (d * math.comb(d - 1, min(k, d - 1))) for k in is_present.sum(axis=1)])
    values = np.empty(rows.shape)
    for j in range(d):
        without = np.flatnonzero(~is_present[:, j])
        values[:, j] = (worth[:, without + 2**j] - worth[:, without]) @ weight[without]
    return values


def measure_explanations(model, split: Split, seed: int) -> dict[str, float]:
    network, rng = model.network_, np.random.default_rng(0)
    training, test = split.X[: split.n_training], split.X[split.n_training :]
    codes, y = network.codes(test[:2000]), split.y[split.n_training :][:2000]

    def error_without(column: int) -> float:
        shuffled = codes.copy()
        rng.shuffle(shuffled[:, column])
        return float(np.mean((network.predict_codes(shuffled)[:, 0] - y) ** 2))

    permuted = [np.mean([error_without(j) for _ in range(5)]) for j in range(codes.shape[1])]
    result = {"importances": spearmanr(model.feature_importances_, permuted).statistic}
    calls = {"explain": lambda: model.explain(test), "predict": lambda: model.predict(test)}
    seconds = interleaved(calls, 5)
    result["explain time"] = seconds["explain"] / seconds["predict"]
    row = test.astype(object).iloc[0].to_dict()
    calls = {
        each: partial(timeit, partial(each.predict, row), number=100) for each in (model, network)
    }
    seconds = interleaved(calls, 5)
    result["row time"] = seconds[model] / seconds[network]
    if codes.shape[1] <= MAX_COLUMNS_FOR_SHAPLEY and seed == 0:  # half a million predictions
        exact = exact_shapley(network.predict_codes, codes[:16], network.codes(training[:40]))
        ours = model.explain(test[:16]).values
        result["Shapley"] = np.corrcoef(ours.ravel(), exact.ravel())[0, 1]
    return result


def fit_and_time_intervals(split: Split, seed: int):
    """As `fit`, and what the intervals added to the time, as a share."""
    learn, spent = finish.learn_intervals, []

    def timed(*arguments):
        start = time.process_time()
        intervals = learn(*arguments)
        spent.append(time.process_time() - start)
        return intervals

    with mock.patch.object(finish, "learn_intervals", timed):
        model, test, seconds = fit(OURS, split, seed)
    return model, test, seconds, spent[0] / (seconds - spent[0])


def measure(split: Split, seed: int) -> dict[str, float]:
    model, test, seconds, added = fit_and_time_intervals(split, seed)
    return (
        measure_losses(split, seed, seconds)
        | measure_quantiles(split, seed)
        | measure_constraints(split, seed, seconds)
        | measure_intervals(model.predict_interval(test, COVERAGE), split, seed)
        | {"interval time": 1 + added}
        | measure_explanations(model, split, seed)
    )


def report(results: pd.DataFrame) -> dict[str, str]:
    tables = results.groupby("table").mean()
    tables["worst fifth"] = tables.filter(like="fifth").min(axis=1)
    meanings = {
        **{loss: f"{loss} deviance / LightGBM's" for loss in ("Poisson", "gamma", "Tweedie")},
        "absolute": "absolute error / LightGBM's",
        "pinball": "pinball loss at 0.9 / LightGBM's",
        **{f"{loss} time": f"fit time, {loss} / squared error" for loss in LOSSES},
        "quantiles": "three quantiles in one fit / three fits: pinball loss",
        "quantiles time": "the same: fit time",
        "monotone": "three monotone columns: RMSE / LightGBM's under the same",
        "monotone time": "the same: fit time / without",
        "coverage": "coverage of the 90% interval",
        "worst fifth": "its coverage in the worst fifth of the rows",
        "Winkler": "its Winkler score / that of LightGBM's two quantile models",
        "interval time": "fit time with intervals / without",
        "Shapley": "`explain`'s correlation with exact Shapley values",
        "explain time": "`explain`'s time / `predict`'s",
        "row time": "one row as a dict: the estimator's time / its `Network`'s",
        "importances": "`feature_importances_`' rank correlation with permutation importance",
    }
    print(tables[list(meanings)].round(3).to_string())
    rows = []
    for name, meaning in meanings.items():
        values = tables[name].dropna()
        ends = (f"{values[table]:.2f} ({table})" for table in (values.idxmin(), values.idxmax()))
        rows.append([meaning, len(values), f"{gmean(values):.3f}", *ends])
    header = "figure", "tables", "geometric mean", "min", "max"
    return {"answers": markdown_table(header, rows)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="renew the figures in the docs")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        results = [
            {"table": table} | measure(load_split(options.data, table, seed), seed)
            for seed in range(options.splits)
            for table in TABLES
        ]
        prices = pricing.report(options.data, options.splits)
        forecasts = series.report(options.data, options.splits)
    publish("accuracy.md", report(pd.DataFrame(results)) | prices | forecasts, write=options.write)


if __name__ == "__main__":
    main()
