"""The nine data sets: reading or fetching them, and the protocol's scaling."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml
from sklearn.preprocessing import minmax_scale


class Source(NamedTuple):
    openml_id: int
    rows: int
    features: int
    is_regression: bool


SOURCES = {
    "wbcd": Source(15, 699, 9, False),
    "ionosphere": Source(59, 351, 34, False),
    "pima": Source(37, 768, 8, False),
    "abalone": Source(183, 4177, 8, True),
    "auto_mpg": Source(196, 398, 7, True),
    "boston": Source(531, 506, 13, True),
    "machine_cpu": Source(230, 209, 6, True),
    "segment": Source(36, 2310, 19, False),
    "satellite": Source(182, 6435, 36, False),
}
_SEX = {"M": 1, "F": -1, "I": 0}


class Table(NamedTuple):
    X: np.ndarray  # in [−1, 1]
    y: np.ndarray  # in [0, 1], or class indices
    is_regression: bool

    def split(self, train_rows, trial):
        train, test = np.split(np.random.default_rng(trial).permutation(len(self.y)), [train_rows])
        return self.X[train], self.y[train], self.X[test], self.y[test]


def load(folder):
    """The tables that could be had, by name; and for each of the others, the reason."""
    tables, missing = {}, {}
    for name, source in SOURCES.items():
        try:
            tables |= _prepare(name, *_read(name, folder))
        except (OSError, ValueError) as error:
            place = Path(folder, f"{name}.csv") if folder else f"OpenML id {source.openml_id}"
            missing[name] = f"{place}: {error}"
    return tables, missing


def _read(name, folder):
    if folder is None:
        return fetch_openml(
            data_id=SOURCES[name].openml_id, as_frame=True, return_X_y=True, n_retries=1
        )
    frame = pd.read_csv(Path(folder, f"{name}.csv"))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def _prepare(name, features, target):
    _, rows, columns, is_regression = SOURCES[name]
    # Copies differ by a few rows: OpenML's satellite data lacks five.
    if features.shape[1] != columns or abs(len(features) - rows) > 0.02 * rows:
        raise ValueError(f"expected {rows} rows of {columns} features; got {features.shape}")
    if target.isna().any():
        raise ValueError("a target is missing")
    features = features.astype(object)
    if name == "abalone":
        features.iloc[:, 0] = [_SEX.get(sex, sex) for sex in features.iloc[:, 0]]
    features = features.astype(float)
    features = features.fillna(features.median())
    X = minmax_scale(features.loc[:, features.nunique() > 1].to_numpy(), (-1, 1))
    if not is_regression:
        return {name: Table(X, np.unique(target.to_numpy(), return_inverse=True)[1], False)}
    values = target.to_numpy(dtype=object).astype(float)
    tables = {name: Table(X, minmax_scale(values), True)}
    if name == "abalone":
        tables["abalone_classes"] = Table(X, np.digitize(values, [9, 11]), False)
    return tables
