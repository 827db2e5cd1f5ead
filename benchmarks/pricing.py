"""Prices motor policies: how often they claim, and what that costs a year.

The table is `beMTPL97` of R's CASdatasets, as motor_claims.csv.gz.
"""

import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.metrics import mean_tweedie_deviance

from benchmarks.pages import markdown_table
from growelm import AutoELMRegressor

# The column of totals, our loss, and its power.
TASKS = {"frequency": ("nclaims", "poisson", 1), "pure premium": ("amount", "tweedie", 1.5)}


def stopped_lightgbm(X: pd.DataFrame, y, exposure, loss: str, seed: int):
    """Small trees at a low rate, stopped early on a fifth of the rows."""
    model = lightgbm.LGBMRegressor(
        objective=loss, n_estimators=5000, learning_rate=0.03, num_leaves=7,
        min_child_samples=200, colsample_bytree=0.7, random_state=seed, n_jobs=1, verbose=-1,
    )  # fmt: skip
    n, stop = len(y) * 4 // 5, lightgbm.early_stopping(100, verbose=False)
    held = {"eval_set": [(X[n:], y[n:])], "eval_sample_weight": [exposure[n:]]}
    return model.fit(X[:n], y[:n], exposure[:n], callbacks=[stop], **held)


def ours(X: pd.DataFrame, y, exposure, loss: str, seed: int):
    return AutoELMRegressor(loss=loss, random_state=seed).fit(X, y, exposure)


def measure(path: Path, task: str, seed: int) -> list[float]:
    """For us and for LightGBM: deviance, predicted total over the true one, and seconds."""
    X, (column, loss, power) = pd.read_csv(path).sample(frac=1, random_state=seed), TASKS[task]
    exposure, n = X.expo.to_numpy(), len(X) * 3 // 4
    y, X = X[column].to_numpy() / exposure, X.drop(columns=["expo", "nclaims", "amount"])
    X, found = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), []
    for fit in ours, stopped_lightgbm:
        start = time.process_time()
        model = fit(X[:n], y[:n], exposure[:n], loss, seed)
        seconds, predicted = time.process_time() - start, model.predict(X[n:])
        deviance = mean_tweedie_deviance(y[n:], predicted, sample_weight=exposure[n:], power=power)
        found += [deviance, predicted @ exposure[n:] / (y[n:] @ exposure[n:]), seconds]
    return found


def report(folder: Path, splits: int) -> dict[str, str]:
    if (path := next(folder.rglob("motor_claims.csv.gz"), None)) is None:
        raise SystemExit(f"There is no motor_claims.csv.gz under {folder}.")
    rows = []
    for task in TASKS:
        own, peer = np.split(np.mean([measure(path, task, seed) for seed in range(splits)], 0), 2)
        cells = (f"{deviance:.5g} ({seconds:.1f} s)" for deviance, _, seconds in (own, peer))
        rows.append([task, *cells, f"{own[0] / peer[0]:.4f}", f"{own[1]:.3f}; {peer[1]:.3f}"])
    header = "y", "AutoELM", "LightGBM", "ratio", "predicted total / true, for each"
    return {"pricing": markdown_table(header, rows)}
