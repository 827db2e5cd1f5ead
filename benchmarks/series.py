"""Forecasts the last tenth of the dates of some series. Each file has series, date and target."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import TimeSeriesSplit

from benchmarks.pages import markdown_table
from growelm import AutoELMRegressor

TABLES = "employment", "births"


def naive_error(past: pd.DataFrame, later: pd.DataFrame) -> float:
    """The better of each series' last value, and its value a year earlier."""
    last = later.series.map(past.groupby("series").target.last())
    before = pd.MultiIndex.from_arrays([later.series, later.date - pd.DateOffset(years=1)])
    earlier = past.set_index(["series", "date"]).target.reindex(before).to_numpy()
    both = last, np.where(np.isnan(earlier), last, earlier)
    return min(root_mean_squared_error(later.target, each) for each in both)


def measure(past: pd.DataFrame, later: pd.DataFrame, seed: int, cv=None) -> list[float]:
    """The RMSE, and the coverage of the 90% interval."""
    columns, y = ["series", "date"], later.target
    model = AutoELMRegressor(random_state=seed, cv=cv).fit(past[columns], past.target)
    low, high = model.predict_interval(later[columns]).T
    return [root_mean_squared_error(y, model.predict(later[columns])), y.between(low, high).mean()]


def report(folder: Path, seeds: int) -> dict[str, str]:
    rows = []
    for name in TABLES:
        if (path := next(folder.rglob(f"{name}.csv"), None)) is None:
            raise SystemExit(f"There is no {name}.csv under {folder}.")
        table = pd.read_csv(path, parse_dates=["date"]).sort_values("date", kind="stable")
        dates = table.date.unique()
        is_past = table.date < dates[len(dates) * 9 // 10]
        past, later, cells = table[is_past], table[~is_past], []
        for cv in None, TimeSeriesSplit(5):
            error, coverage = np.mean([measure(past, later, k, cv) for k in range(seeds)], axis=0)
            cells.append(f"{error:.1f} ({coverage:.1%})")
        rows.append([name, *cells, f"{naive_error(past, later):.1f}"])
    header = "table", "AutoELM", "with `cv=TimeSeriesSplit(5)`", "the better naive forecast"
    return {"series": markdown_table(header, rows)}
